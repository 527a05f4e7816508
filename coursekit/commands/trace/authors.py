"""Follows each part of a request through the layers: who wrote it, edited it or dropped it."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from coursekit.observe.journal import SYSTEM, TOOL, Agent, Call, Layer, Part, Run, is_dynamic_prompt
from coursekit.offline.request import LABEL

STATIC, STATE, TOOLS, FORMAT = "system_prompt", "состояние", "tools", "response_format"
DIRECT = "прямой вызов"
NEAR = 20  # how many of a layer's last changes are searched for old text inside new


class AuthoredPart(NamedTuple):
    part: Part
    author: str
    editors: tuple[str, ...] = ()


class Loss(NamedTuple):
    authored: AuthoredPart
    by: str
    replaced: bool = False  # as opposed to only removed
    marks: tuple[str, ...] = ()  # if given, the part itself stayed and only these were lost


@dataclass
class RequestOrigin:
    """What reached the model, or what a hook put in state, and what was lost on the way."""

    parts: list[AuthoredPart]
    losses: list[Loss] = field(default_factory=list)
    # Each dynamic prompt that repeated the text which it replaced, with that text's author.
    restated: list[tuple[str, str]] = field(default_factory=list)


class Authors:
    """Give it the hooks and calls in their order: what a hook wrote shows in later calls."""

    def __init__(self) -> None:
        self.rewrites: list[tuple[str, str]] = []
        self._written: dict[object, dict[object, AuthoredPart]] = defaultdict(dict)

    def of_hook(self, run: Run, layer: Layer) -> RequestOrigin:
        if layer.after is layer.before:
            return RequestOrigin([])
        origin = RequestOrigin([self._first_author(run, part) for part in layer.before])
        old = set(origin.parts)
        self._pass(origin, layer.after, layer)
        origin.parts = [authored for authored in origin.parts if authored not in old]
        for authored in origin.parts:
            self._state(run)[authored.part.id] = self._state(run)[authored.part] = authored
        return origin

    def of_call(self, call: Call) -> RequestOrigin:
        if not call.by_agent:
            return RequestOrigin(
                [AuthoredPart(part, call.owner or DIRECT) for part in call.received]
            )
        first = call.layers[0].before if call.layers else call.received
        static = _static_blocks(call.run.agent)
        origin = RequestOrigin([AuthoredPart(part, STATIC) for part in first[:static]])
        origin.parts += [self._first_author(call.run, part) for part in first[static:]]
        for layer in call.layers:
            self._pass(origin, layer.after, layer)
        if call.layers:  # structured output adds its tool after the last middleware
            self._pass(origin, call.received)
        return origin

    def _state(self, run: Run) -> dict[object, AuthoredPart]:
        """Return what hooks have written to the state of this run, or of its thread."""
        return self._written[run if run.thread is None else (run.agent, run.thread)]

    def _first_author(self, run: Run, part: Part) -> AuthoredPart:
        if part.kind == TOOL:
            return AuthoredPart(part, _tool_owner(run.agent, part.text))
        written = self._state(run)
        # A message that a hook gave as a dict or a tuple gets its id later.
        known = written.get(part.id) if part.id else None
        known = known or written.get(part)
        if not known or known.part != part:
            return AuthoredPart(part, STATE)
        return known._replace(part=part)

    def _pass(self, origin: RequestOrigin, after: list[Part], layer: Layer | None = None) -> None:
        """Sign what one layer passed on; with no layer, what the model finally got."""
        name = layer.name if layer else FORMAT
        is_dynamic = layer and is_dynamic_prompt(layer.middleware)
        is_hook = layer and layer.hook
        before = origin.parts
        source = _match([authored.part for authored in before], after, by_position=not is_hook)
        taken = set(source.values())
        gone = [authored for index, authored in enumerate(before) if index not in taken]
        absorbed, written_kinds = set(), set()
        origin.parts = []
        for index, part in enumerate(after):
            if index in source:
                inside = [before[source[index]]]
                authored = self._kept(inside[0], part, layer)
            else:
                near = [old for old in gone[-NEAR:] if _may_become(old.part, part)]
                if index > len(after) - NEAR:
                    self.rewrites += [(old.part.text, part.text) for old in near]
                inside = [old for old in near if _contains(part, old.part)]
                authors = dict.fromkeys([*(old.author for old in inside), name])
                authored = AuthoredPart(part, " + ".join(authors))
                absorbed.update(inside)
                written_kinds.add(part.kind)
            # A dynamic prompt replaces the first message, even with the same text.
            if is_dynamic and part.kind == SYSTEM and source.get(index, 0) == 0:
                authored = AuthoredPart(part, name)
                origin.restated += [(name, old.author) for old in inside]
            origin.parts.append(authored)
            dropped = {mark for old in inside for mark in old.part.marks} - set(part.marks)
            if dropped and part.kind != TOOL:
                origin.losses.append(Loss(authored, name, marks=tuple(sorted(dropped))))
        lost = [old for old in gone if old not in absorbed]
        origin.losses += [Loss(old, name, old.part.kind in written_kinds) for old in lost]

    def _kept(self, old: AuthoredPart, part: Part, layer: Layer | None) -> AuthoredPart:
        if old.part != part:
            self.rewrites.append((old.part.text, part.text))
        is_edited = old.part != part or (part.kind == TOOL and old.part.marks != part.marks)
        if is_edited and layer:
            return AuthoredPart(part, old.author, (*old.editors, layer.name))
        return AuthoredPart(part, old.author, old.editors)


def _may_become(old: Part, new: Part) -> bool:
    # A simulated summary quotes the talk, but is no edit of it: its brackets would pass for masks.
    is_a_summary = LABEL in new.text and new.kind != "AIMessage"
    return old.kind == new.kind and new.kind != TOOL and not is_a_summary


def _contains(new: Part, old: Part) -> bool:
    return bool(old.text.strip()) and old.text.strip() in new.text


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
    old_talk, new_talk = _talk(before), _talk(after)
    if by_position and list(old_talk.values()) == list(new_talk.values()):
        for new, old in zip(new_talk, old_talk, strict=True):
            if old not in taken:
                source.setdefault(new, old)
    return source


def _talk(parts: list[Part]) -> dict[int, str]:
    """Return the kind of each message of the conversation, by its place."""
    return {n: part.kind for n, part in enumerate(parts) if part.kind not in (SYSTEM, TOOL)}


def _static_blocks(agent: Agent) -> int:
    content = getattr(agent.system_prompt, "content", agent.system_prompt)
    blocks = content if isinstance(content, list) else [content]
    return len([block for block in blocks if block])


def _tool_owner(agent: Agent, name: str) -> str:
    for middleware in agent.middleware:
        if any(tool.name == name for tool in getattr(middleware, "tools", ())):
            return middleware.name
    for tool in agent.tools:
        if name in (getattr(tool, "name", None), getattr(tool, "__name__", None)):
            return TOOLS
        if isinstance(tool, dict) and name in str(tool):
            return TOOLS
    return FORMAT if agent.response_format else TOOLS
