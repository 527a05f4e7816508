"""Follows each part of a request through the layers: who wrote it, edited it or dropped it."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from coursekit.harness.recording import SYSTEM, TOOL, Call, Layer, Part, Run, is_dynamic_prompt

STATIC, STATE, TOOLS, FORMAT = "system_prompt", "состояние", "tools", "response_format"
DIRECT = "прямой вызов"
NEAR = 20  # how many of a layer's last changes are searched for old text inside new


class Signed(NamedTuple):
    part: Part
    author: str
    editors: tuple[str, ...] = ()


class Loss(NamedTuple):
    signed: Signed
    by: str
    replaced: bool  # as opposed to only removed


@dataclass
class Story:
    """What reached the model, or what stood in state after a hook, and what was lost on the way."""

    parts: list[Signed]
    losses: list[Loss] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Authors:
    """Is told a recording's hooks and calls in their order."""

    def __init__(self) -> None:
        self.rewrites: list[tuple[str, str]] = []
        # What a hook writes stays in state: for the run, or for the thread if there is one.
        self._written: dict[Any, dict[Any, Signed]] = defaultdict(dict)

    def of_hook(self, run: Run, layer: Layer) -> Story:
        if layer.after is layer.before:
            return Story([])
        story = Story([self._origin(run, part) for part in layer.before])
        old = set(story.parts)
        self._pass(story, layer.after, layer)
        for signed in story.parts:
            if signed not in old:
                self._state(run)[signed.part.id] = self._state(run)[signed.part] = signed
        story.parts = [signed for signed in story.parts if signed not in old]
        return story

    def of_call(self, call: Call) -> Story:
        if not call.by_agent:
            return Story([Signed(part, call.owner or DIRECT) for part in call.received])
        first = call.layers[0].before if call.layers else call.received
        static = _static_blocks(call.run)
        story = Story(
            [
                Signed(part, STATIC) if index < static else self._origin(call.run, part)
                for index, part in enumerate(first)
            ]
        )
        for layer in call.layers:
            self._pass(story, layer.after, layer)
            story.notes += [
                f"ИЗМЕНЕНО: {key}: {old} → {new}; изменил {layer.name}"
                for key, (old, new) in layer.changes.items()
            ]
        if call.layers:  # structured output adds its tool after the last middleware
            self._pass(story, call.received)
        return story

    def _state(self, run: Run) -> dict[Any, Signed]:
        return self._written[run if run.thread is None else (id(run.agent), run.thread)]

    def _origin(self, run: Run, part: Part) -> Signed:
        if part.kind == TOOL:
            return Signed(part, _tool_owner(run, part.text))
        written = self._state(run)
        # A message that a hook gave as a dict or a tuple gets its id later.
        known = written.get(part.id) if part.id else None
        known = known or written.get(part)
        if not known or known.part != part:
            return Signed(part, STATE)
        return known._replace(part=part)

    def _pass(self, story: Story, after: list[Part], layer: Layer | None = None) -> None:
        """Sign what one layer passed on; with no layer, what the model finally got."""
        name = layer.name if layer else FORMAT
        dynamic = layer and is_dynamic_prompt(layer.middleware)
        before = story.parts
        source = _match([signed.part for signed in before], after, not (layer and layer.hook))
        taken = set(source.values())
        gone = [signed for index, signed in enumerate(before) if index not in taken]
        absorbed, written = set(), set()
        story.parts = []
        for index, part in enumerate(after):
            if index in source:
                old = before[source[index]]
                edited = old.part != part or (part.kind == TOOL and old.part.marks != part.marks)
                self.rewrites += [(old.part.text, part.text)] * (old.part != part)
                signed = Signed(part, old.author, old.editors + (name,) * bool(edited and layer))
                inside = [old]
            else:
                near = [old for old in gone[-NEAR:] if old.part.kind == part.kind != TOOL]
                self.rewrites += [
                    (old.part.text, part.text) for old in near if index > len(after) - NEAR
                ]
                inside = [
                    old
                    for old in near
                    if old.part.text.strip() and old.part.text.strip() in part.text
                ]
                signed = Signed(
                    part, " + ".join(dict.fromkeys([*(o.author for o in inside), name]))
                )
                absorbed.update(inside)
                written.add(part.kind)
            if dynamic and part.kind == SYSTEM and not (index in source and source[index]):
                signed = Signed(part, name)
                story.notes += [
                    f"ЗАМЕНА: {name} заменил промпт от {old.author}, а прежний текст повторил сам"
                    for old in inside
                ]
            story.parts.append(signed)
            dropped = {mark for old in inside for mark in old.part.marks} - set(part.marks)
            if dropped and part.kind != TOOL:
                story.notes.append(
                    f"ПОТЕРЯНО: {', '.join(sorted(dropped))} у {part.kind}; убрал {name}"
                )
        story.losses += [
            Loss(old, name, replaced=old.part.kind in written)
            for old in gone
            if old not in absorbed
        ]


def _match(before: list[Part], after: list[Part], by_position: bool) -> dict[int, int]:
    """Map each part that was kept or edited to its old place: by id, by text, then by position."""
    ids = {part.id: index for index, part in enumerate(before) if part.id}
    source = {new: ids.pop(part.id) for new, part in enumerate(after) if part.id in ids}
    taken = set(source.values())
    places = defaultdict(list)
    for index, part in enumerate(before):
        if index not in taken:
            places[part].append(index)
    # From the end: injected examples go first, and one of them may repeat the question.
    for new in reversed(range(len(after))):
        if new not in source and places[after[new]]:
            source[new] = places[after[new]].pop()
    taken = set(source.values())
    old_talk, new_talk = (
        [index for index, part in enumerate(parts) if part.kind not in (SYSTEM, TOOL)]
        for parts in (before, after)
    )
    kinds = [before[index].kind for index in old_talk]
    if by_position and kinds == [after[index].kind for index in new_talk]:
        pairs = zip(new_talk, old_talk, strict=True)
        fresh = {new: old for new, old in pairs if old not in taken}
        source = fresh | source
    return source


def _static_blocks(run: Run) -> int:
    prompt = run.agent.get("system_prompt")
    content = getattr(prompt, "content", prompt)
    return (
        len([block for block in content if block]) if isinstance(content, list) else bool(content)
    )


def _tool_owner(run: Run, name: str) -> str:
    for middleware in run.agent.get("middleware", ()):
        if any(tool.name == name for tool in getattr(middleware, "tools", ())):
            return str(middleware.name)
    given = run.agent.get("tools") or ()
    named = any(
        name in (getattr(t, "name", 0), getattr(t, "__name__", 0))
        or isinstance(t, dict)
        and name in str(t)
        for t in given
    )
    return TOOLS if named or not run.agent.get("response_format") else FORMAT
