"""With no recording: runs a script again with other answers, and masks what those change."""

import re
import time
import zlib
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage

from coursekit.base.environment import PLACEHOLDERS
from coursekit.base.text import Json, shown_lines
from coursekit.commands.diff.expected import (
    ANSWER,
    ANY_MASK,
    MASKS,
    MORE_ANSWER,
    NUMBER,
    TEXT,
    Line,
)
from coursekit.observe.patches import Build, models_from
from coursekit.observe.watch import ScriptRun
from coursekit.offline.chat_model import FunctionModel
from coursekit.offline.model import OfflineModel, usage
from coursekit.offline.request import OfflineRequest
from coursekit.repeat.clock import SKEW, TO_ANOTHER_YEAR, Clock
from coursekit.repeat.repeatable import run_repeatably
from coursekit.runner.scripts import Workspace

# An answer unlike any real one. It is long, has two lines, and changes the quotes of a `repr`.
WORD = "ъх"
PLACEHOLDER_ANSWER = f"{WORD}\n{WORD}'" + WORD * 200
LINE_BREAK = "\6"  # stands for a line break in an answer, so that two runs have as many lines
_TOKEN = re.compile(r"\w{8}(?:-\w{4}){3}-\w{12}|\d+(?:[-.,:/]\d+)*(?!\w)|\w+|\s+|.")


class StandIn(OfflineModel):
    """Answers with the request's last example: the last AI message, or the prompt's last word.

    In 07 that is `возврат|низкая|Q-22`, so the score depends on the answers and is masked. If the
    script loses its examples, the score is 0 on any answer, and differs from the lesson's.
    """

    def answer(self, request: OfflineRequest) -> AIMessage:
        answer = super().answer(request)
        earlier = [m.text for m in request.history if isinstance(m, AIMessage) and m.text]
        samples = earlier or request.prompt.split()
        # The lesson shows a real model's run, so 07 must score these answers as it would those.
        is_a_quote = answer.response_metadata.pop("simulation")["rule"] == "show_request"
        if samples and is_a_quote and not request.wants_any_json:
            answer.content = str(samples[-1])
        return answer


def run_with(workspace: Workspace, build: Build, seed: int = 0) -> ScriptRun:
    """Run on a stand-in. With a seed, the day, the durations and the model's name differ too."""
    clock = Clock(time.time() + TO_ANOTHER_YEAR, SKEW) if seed else Clock(time.time())
    variables = {"MODEL_NAME": "other" if seed else "offline"}
    if workspace.has_own_builder:
        variables |= PLACEHOLDERS
    models = models_from(build, workspace, configurable=True)
    return run_repeatably(workspace, clock, variables, models, seed)


def expectations(
    workspace: Workspace, first: ScriptRun, simulated: ScriptRun
) -> Iterator[list[Line]]:
    """Yield the lines of the first run as they are, and then with more of them masked each time."""
    yield list(map(Line, first.lines))
    lines = _with_answers_in_one_line(first)
    masked = [[*_TOKEN.findall(line), ""] for line in lines]
    # The stand-in's answers are well formed, for a script that parses them.
    texts = [str(answer.text) for answer in simulated.journal.answers if not answer.tool_calls]
    trials = [[PLACEHOLDER_ANSWER], _reordered(texts) or [""]]
    if simulated is not first:  # under --live, the first run had the provider's answers
        trials.insert(1, texts or [""])
    for seed, answers in enumerate(trials, start=1):
        other = run_with(workspace, _OtherModel(first, answers).build, seed)
        for index, other_line in _paired(lines, other):
            _mask(masked[index], _TOKEN.findall(lines[index]), _TOKEN.findall(other_line))
        expected: list[Line] = []
        for tokens in masked:
            before, answer, _ = re.sub(f"{TEXT}+", TEXT, "".join(tokens)).partition(ANSWER)
            if before or not answer:
                expected.append(Line(before + answer))
            if answer and expected[-1:] != [MORE_ANSWER]:
                expected.append(MORE_ANSWER)
        yield expected


def _reordered(texts: list[str]) -> list[str]:
    """Return the answers last to first, so that no question keeps its own."""
    others = texts[::-1]
    if len(texts) % 2:  # the middle one has stayed in its place
        middle = len(texts) // 2
        others[middle - 1], others[middle] = others[middle], others[middle - 1]
    return others


class _OtherModel:
    """Calls the same tools as the first run's model, with other texts, name and token counts."""

    def __init__(self, first: ScriptRun, answers: list[str]) -> None:
        self._steps, self._answers = iter(first.journal.answers), answers
        self._count = self._texts_given = 0

    def build(self, model_name: str | None = None, **options: object) -> FunctionModel:
        name = f"{WORD}{zlib.crc32(str(model_name).encode())}"
        own = {"model": model_name or WORD, "function": partial(self._reply, name)}
        return FunctionModel.model_validate(options | own)

    def _reply(self, name: str, request: OfflineRequest) -> AIMessage:
        was = next(self._steps, AIMessage(""))
        text = self._answers[self._texts_given % len(self._answers)]
        self._count += 1
        if not was.tool_calls:
            self._texts_given += 1
        elif not was.text:
            text = ""
        calls = [call | {"id": f"{WORD}{call['id']}"} for call in was.tool_calls]
        if request.tool_choice and request.tools:  # a filled form is an answer too
            calls = [
                call | {"args": _varied(call["args"], request.tools[-1].parameters)}
                for call in calls
            ]
        answer = AIMessage(text, tool_calls=calls, response_metadata={"model_name": name})
        if was.usage_metadata:
            answer.usage_metadata = usage(91_234 + 1111 * self._count**2, 17_777 + self._count)
            answer.usage_metadata["input_token_details"] = {"cache_read": 911}
            answer.usage_metadata["output_token_details"] = {"reasoning": 377}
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
    if other.outcome.exit_code or len(lines) == len(others):  # a crashed run, as far as it got
        yield from enumerate(others[:-1][: len(lines)])
        return
    for _, start, end, first, last in SequenceMatcher(None, lines, others).get_opcodes():
        for index in range(start, end):
            # Where the answers decide how many lines there are, any lines may stand.
            yield (
                index,
                others[first + index - start] if end - start == last - first else LINE_BREAK,
            )


def _mask(masked: list[str], old: list[str], new: list[str]) -> None:
    """Put a mask in `masked` in place of each stretch of tokens that the other run changed."""
    changes: list[tuple[int, int, int, int]] = []
    for action, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        if action != "equal":
            if changes and _are_one_value(old, changes[-1][:2], (start, end)):
                start, _, first, _ = changes.pop()
            changes.append((start, end, first, last))
    for start, end, first, last in changes:
        was, now = "".join(old[start:end]), "".join(new[first:last])
        fitting = [
            mask
            for mask in MASKS
            if re.fullmatch(MASKS[mask], was) and re.fullmatch(MASKS[mask], now)
        ]
        mask = ANSWER if LINE_BREAK in now + "".join(old[start:]) else fitting[0]
        if start == end:  # only the other run has text here
            masked[start] = mask + masked[start]
        elif masked[start:end] == old[start:end]:
            masked[start:end] = [mask, *[""] * (end - start - 1)]
        else:  # an earlier run has masked a part of it
            for index in range(start, end):
                if masked[index] and not ANY_MASK.search(masked[index]):
                    masked[index] = ANSWER if mask == ANSWER else TEXT


def _are_one_value(tokens: list[str], left: tuple[int, int], right: tuple[int, int]) -> bool:
    """Tell whether two changes are one value: «Париж, да» and «Рим, нет» share only a comma."""
    are_numbers = all(re.fullmatch(MASKS[NUMBER], "".join(tokens[a:b])) for a, b in (left, right))
    between = "".join(tokens[left[1] : right[0]])
    return not are_numbers and (not between.strip() or len(between) < 2)
