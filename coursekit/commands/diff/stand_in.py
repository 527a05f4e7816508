"""With no recording: runs a script again with other answers, and masks what those change."""

import re
import time
import zlib
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage

from coursekit.base.text import Json, shown_lines
from coursekit.commands.diff.expected import MORE_ANSWER, Line, Mask
from coursekit.harness.patches import Build
from coursekit.harness.repeatable import PLACEHOLDERS, run_on
from coursekit.harness.scripts import Workspace
from coursekit.harness.watch import ScriptRun
from coursekit.offline.chat_model import FunctionModel
from coursekit.offline.model import usage
from coursekit.offline.request import Request
from coursekit.recording.clock import LATER, LONG_TICK, Clock

# It shares no word with any real text. It is long, has two lines, and changes a repr's quotes.
WORD = "ъх"
PLACEHOLDER_ANSWER = f"{WORD}\n{WORD}'" + WORD * 200
LINE_BREAK = "\ue001"  # inside an answer, which so stays in one line
_TOKEN = re.compile(r"\w{8}(?:-\w{4}){3}-\w{12}|\d+(?:[-.,:/]\d+)*(?!\w)|\w+|\s+|.")


class Span(NamedTuple):
    start: int
    end: int
    mask: Mask


def run_with(
    workspace: Workspace, build: Build, clock: Clock, name: str, seed: int = 0
) -> ScriptRun:
    variables = PLACEHOLDERS if workspace.has_own_builder else {}
    return run_on(workspace, build, clock, variables | {"MODEL_NAME": name}, seed)


def expectations(
    workspace: Workspace, first: ScriptRun, simulated: ScriptRun
) -> Iterator[list[Line]]:
    """Yield the lines of the first run as they are, and then with more of them masked each time."""
    lines = _with_answers_in_one_line(first)
    spans: list[list[Span]] = [[] for _ in lines]
    yield [Line((text,)) for text in first.lines]
    # The simulated answer to the next question is well formed, for a script that parses it.
    texts = [str(answer.text) for answer in simulated.journal.answers if not answer.tool_calls]
    for seed, answers in enumerate([[PLACEHOLDER_ANSWER], texts[1:] + texts[:1] or [""]], start=1):
        model = _OtherModel(first, answers, varies_forms=seed == 1)
        other = run_with(workspace, model.build, Clock(time.time() + LATER, LONG_TICK), "zq", seed)
        for index, other_line in _paired(lines, other):
            spans[index] += _changed_spans(lines[index], other_line)
        expected: list[Line] = []
        for line in map(_masked, lines, spans):
            if line.literals != ("", "") or line.masks != (Mask.ANSWER,):
                expected.append(line)
            if Mask.ANSWER in line.masks and expected[-1:] != [MORE_ANSWER]:
                expected.append(MORE_ANSWER)
        yield expected


class _OtherModel:
    """Takes the first run's steps, with other texts, name and usage."""

    def __init__(self, first: ScriptRun, answers: list[str], varies_forms: bool) -> None:
        self._calls, self._answers, self._varies_forms = first.journal.calls, answers, varies_forms
        self._count = self._texts_given = 0

    def build(self, model_name: str | None = None, **options: object) -> FunctionModel:
        name = f"{WORD}{zlib.crc32(str(model_name).encode())}"
        own = {"model": model_name or WORD, "function": lambda request: self._reply(request, name)}
        return FunctionModel.model_validate(options | own)

    def _reply(self, request: Request, name: str) -> AIMessage:
        number, self._count = self._count, self._count + 1
        was = self._calls[number].answer if number < len(self._calls) else None
        text = self._answers[self._texts_given % len(self._answers)]
        answer = AIMessage(text, response_metadata={"model_name": name}, id=f"{WORD}-{number}")
        if not was or was.usage_metadata:
            answer.usage_metadata = usage(91_234 + 1111 * number**2, 17_777 + 313 * number)
            answer.usage_metadata["input_token_details"] = {"cache_read": 911}
            answer.usage_metadata["output_token_details"] = {"reasoning": 377}
        if not was or not was.tool_calls:
            self._texts_given += 1
            return answer
        answer.content = text if was.text else ""
        schemas = {tool.name: tool.parameters for tool in request.tools}
        for call in was.tool_calls:
            args = call["args"]
            if self._varies_forms and request.tool_choice:  # a filled form is an answer too
                args = _varied(args, schemas.get(call["name"], {}))
            answer.tool_calls.append({**call, "args": args, "id": f"{WORD}{call['id']}"})
        return answer


def _varied(value: object, schema: Json) -> Any:
    """Return another value that fits the schema."""
    if isinstance(value, dict):
        return {
            key: _varied(value[key], schema.get("properties", {}).get(key, {})) for key in value
        }
    if isinstance(value, list):
        return [_varied(item, schema.get("items", {})) for item in value or [""]]
    if options := schema.get("enum"):
        return next((option for option in options if option != value), value)
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value - 1 if value >= schema.get("maximum", value + 1) else value + 1
    return f"{WORD}'" if isinstance(value, str) else value


def _with_answers_in_one_line(run: ScriptRun) -> list[str]:
    text = "\n".join(run.lines)
    for answer in {"\n".join(shown_lines(answer.text.strip())) for answer in run.journal.answers}:
        text = text.replace(answer, answer.replace("\n", LINE_BREAK))
    return text.split("\n")


def _paired(lines: list[str], other: ScriptRun) -> Iterator[tuple[int, str]]:
    """Yield the index of each line, with the other run's form of it."""
    others = _with_answers_in_one_line(other)
    if other.outcome.exit_code:  # it shows only as much as it printed
        yield from zip(range(len(lines)), others[:-1], strict=False)
    elif len(lines) == len(others):
        yield from enumerate(others)
    else:
        for _, start, end, first, last in SequenceMatcher(None, lines, others).get_opcodes():
            if end - start == last - first:
                yield from enumerate(others[first:last], start=start)
            else:  # the answers decide how many lines there are
                yield from ((index, LINE_BREAK) for index in range(start, end))


def _changed_spans(line: str, other: str) -> Iterator[Span]:
    old, new = _TOKEN.findall(line), _TOKEN.findall(other)
    places = [0, *accumulate(map(len, old))]
    changes: list[tuple[int, int, int, int]] = []
    for action, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        if action == "equal":
            continue
        if changes and _are_one_value(old, changes[-1][:2], (start, end)):
            start, _, first, _ = changes.pop()
        changes.append((start, end, first, last))
    for start, end, first, last in changes:
        was, now = "".join(old[start:end]), "".join(new[first:last])
        if LINE_BREAK in now or LINE_BREAK in line[places[start] :]:
            yield Span(places[start], len(line), Mask.ANSWER)
            return
        narrowest = next(
            mask for mask in Mask if re.fullmatch(mask, was) and re.fullmatch(mask, now)
        )
        yield Span(places[start], places[end], narrowest)


def _are_one_value(tokens: list[str], left: tuple[int, int], right: tuple[int, int]) -> bool:
    """Tell whether only a space or a stray mark, shared by chance, stands between two changes."""
    are_numbers = all(re.fullmatch(Mask.PADDED, "".join(tokens[a:b])) for a, b in (left, right))
    between = "".join(tokens[left[1] : right[0]])
    return not are_numbers and (not between.strip() or len(between) < 2)


def _masked(text: str, spans: list[Span]) -> Line:
    literals, masks, cursor = [], list[Mask](), 0
    for start, end, mask in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not masks or start > cursor:
            literals.append(text[cursor:start])
            masks.append(mask)
        elif (
            masks[-1] is not Mask.QUOTED or end >= cursor
        ):  # the wider kind wins, but not inside quotes
            masks[-1] = max(masks[-1], mask, key=list(Mask).index)
        cursor = max(cursor, end)
    return Line((*literals, text[cursor:]), tuple(masks))
