"""Follows each part of a request through the layers: who wrote it, and who dropped it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from coursekit.harness.recording import TOOL, Call, Layer, Part, Recording

STATIC, STATE, TOOLS = "system_prompt", "состояние", "tools"
# Structured output adds a tool after the last middleware.
LANGCHAIN = "create_agent"
DIRECT = "прямой вызов"


class Signed(NamedTuple):
    part: Part
    author: str


class Loss(NamedTuple):
    signed: Signed
    by: str
    replaced: bool  # as opposed to only removed


@dataclass(frozen=True)
class Story:
    call: Call
    parts: list[Signed]
    losses: list[Loss]
    early_observers: list[tuple[str, str]]  # a layer that never edits, and an editor after it


def stories(record: Recording) -> Iterator[Story]:
    layers = [layer for call in record.calls for layer in call.layers]
    layers += [layer for run in record.runs for layer in run.last_hooks]
    editors = {(layer.name, layer.hook) for layer in layers if layer.edits}
    # What a hook writes stays in state, for later steps and later runs.
    hooked = {
        part: layer.name
        for layer in layers
        if layer.hook
        for part in Counter(layer.after) - Counter(layer.before)
    }
    for call in record.calls:
        parts, losses = _follow(call, hooked)
        yield Story(call, parts, losses, list(_early_observers(call.layers, editors)))


def _follow(call: Call, hooked: dict[Part, str]) -> tuple[list[Signed], list[Loss]]:
    if not call.by_agent:
        return [Signed(part, DIRECT) for part in call.received], []
    middleware = call.run.agent.get("middleware", ())
    owners = {tool.name: item.name for item in middleware for tool in getattr(item, "tools", ())}

    def origin(part: Part) -> Signed:
        if part.kind == TOOL:
            return Signed(part, owners.get(part.text, TOOLS))
        return Signed(part, STATIC if part in call.static else hooked.get(part, STATE))

    losses: list[Loss] = []
    for layer in call.layers:
        if layer.hook:
            losses += _pass(list(map(origin, layer.before)), layer.after, layer.name)[1]
    signed = list(map(origin, call.wrappers[0].before if call.wrappers else call.received))
    for layer in call.wrappers:
        signed, lost = _pass(signed, layer.after, layer.name)
        losses += lost
    return _pass(signed, call.received, LANGCHAIN)[0], losses


def _pass(before: list[Signed], after: list[Part], name: str) -> tuple[list[Signed], list[Loss]]:
    """Sign what one layer passed on. Old text that lives on inside new text is not lost."""
    gone = list(before)
    kept: dict[int, str] = {}
    # From the end: injected examples go first, and one of them may repeat the question.
    for index, part in reversed(list(enumerate(after))):
        if same := next((old for old in reversed(gone) if old.part == part), None):
            gone.remove(same)
            kept[index] = same.author

    signed, absorbed = [], set()
    for index, part in enumerate(after):
        inside = [] if index in kept else [old for old in gone if _holds(part, old.part)]
        absorbed.update(inside)
        authors = dict.fromkeys([*(old.author for old in inside), name])
        signed.append(Signed(part, kept.get(index) or " + ".join(authors)))
    written = {part.kind for index, part in enumerate(after) if index not in kept}
    return signed, [
        Loss(old, name, replaced=old.part.kind in written) for old in gone if old not in absorbed
    ]


def _holds(new: Part, old: Part) -> bool:
    text = old.text.strip()
    return new.kind == old.kind != TOOL and bool(text) and text in new.text


def _early_observers(
    layers: list[Layer], editors: set[tuple[str, str]]
) -> Iterator[tuple[str, str]]:
    for index, layer in enumerate(layers):
        later = [item for item in layers[index + 1 :] if item.edits and item.hook == layer.hook]
        if later and (layer.name, layer.hook) not in editors:
            yield layer.name, later[-1].name
