"""Runs a script: on recorded answers, or on models that differ in all that a model decides."""

import re
import time
import warnings
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from coursekit.base import process
from coursekit.base.text import Json, one_line
from coursekit.commands.diff.expected import Line
from coursekit.commands.diff.masks import ODD, TWO_LINES, answer_spans, changed_spans, masked_lines
from coursekit.harness.follower import current
from coursekit.harness.patches import Build
from coursekit.harness.scripts import Workspace
from coursekit.harness.watch import Watched, watch_script
from coursekit.offline.chat_model import FunctionModel
from coursekit.offline.model import OfflineModel, offline_model, usage
from coursekit.offline.request import Request, calls_in

if TYPE_CHECKING:
    from time_machine import Traveller

SECONDS_FOR_AN_ANSWER = 77.7
DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
# Returns the text of the answer with this number.
AnswerText = Callable[[int], str]


def run(workspace: Workspace, build: Build | None, name: str = "offline", seed: int = 0) -> Watched:
    """Run on models from `build` and with no keys, or else on the configured provider."""
    with (
        process.offline_environment(MODEL_NAME=name) if build else process.without_tracing(),
        process.seeded(seed, _running_tool),
        warnings.catch_warnings(record=True) as caught,
    ):
        seen = watch_script(workspace, build)
    notices = [
        f"{item.category.__name__}: {one_line(str(item.message))}"
        for item in caught
        if issubclass(item.category, DEPRECATIONS)
    ]
    return replace(seen, deprecations=tuple(dict.fromkeys(notices)))


def _running_tool() -> str:
    frame = current.get()
    return f"{frame.use.name} {frame.use.args}" if frame and frame.use else ""


class Script:
    """One of our scripts or a listing. Its runs serve any number of lessons."""

    def __init__(self, workspace: Workspace, is_listing: bool = False) -> None:
        self.workspace, self.is_listing = workspace, is_listing
        self.name = workspace.script.name

    @cached_property
    def source(self) -> str:
        return self.workspace.script.read_text(encoding="utf-8", errors="replace")

    @cached_property
    def offline(self) -> "Runs":
        return Runs(self, live=False)

    @cached_property
    def live(self) -> "Runs":
        return Runs(self, live=True)


class Runs:
    """A script's first run, and the other runs that show what to mask. Each is made once."""

    def __init__(self, script: Script, live: bool) -> None:
        self._workspace, self.source, self.is_live = script.workspace, script.source, live
        self.builds_a_model = live
        self.started_on = date.today()
        self.first = run(self._workspace, None if live else self._build)
        calls = self.first.journal.calls
        self.opening = self.first.text[: calls[0].printed_before] if calls else self.first.text
        self._spans = list(answer_spans(self.first))
        self._others: list[Watched] = []
        self._expected = [masked_lines(self.first.text, self._spans)]

    def others(self) -> Iterator[Watched]:
        """Yield runs that take the first one's steps. Each is made only when it is asked for."""
        texts = [str(a.text) for a in self.first.journal.answers if not a.tool_calls] or [""]
        quoted = re.findall(r'"([^"\n]*)"', self.source) + re.findall(r"'([^'\n]*)'", self.source)
        kinds_of_text: list[AnswerText] = [
            lambda _: f"{TWO_LINES}'" + ODD * 200,  # long, and it changes the quotes of a repr
            lambda number: texts[-1 - number % len(texts)],  # well formed, for another question
            lambda _: ODD,
            lambda _: " ".join(" ".join(quoted).split()),  # all that the script may look for
        ]
        for order, text_for in enumerate(kinds_of_text):
            if order == len(self._others):
                with process.clock_at(time.time() + process.LATER) as clock:
                    model = _OtherModel(self.first, text_for, clock, varies_calls=order == 2)
                    other = run(self._workspace, model.build, "zq", seed=order + 1)
                self._others.append(other)
                self._spans += changed_spans(self.first, other)
                self._expected.append(masked_lines(self.first.text, self._spans))
            yield self._others[order]

    def expectations(self) -> Iterator[list[Line]]:
        """Yield the expected lines, with more of them masked each time."""
        yield self._expected[0]
        for order, _ in enumerate(self.others(), start=1):
            yield self._expected[order]

    @cached_property
    def with_other_steps(self) -> list[Watched]:
        """A run in which no tool is called, and one in which each is called twice."""
        return [run(self._workspace, kind.build) for kind in (_WithoutTools, _Repeating)]

    def _build(self, model_name: str | None = None, **options: object) -> BaseChatModel:
        self.builds_a_model = True
        return offline_model(model_name, **options)


class _WithoutTools(OfflineModel):
    def answer(self, request: Request) -> AIMessage:
        choice = request.tool_choice or "none"
        return super().answer(Request(request.messages, request.options | {"tool_choice": choice}))


class _Repeating(OfflineModel):
    def answer(self, request: Request) -> AIMessage:
        answer = super().answer(request)
        steps = [message for message in request.since_question if calls_in([message])]
        if len(steps) == 1:
            answer.tool_calls = [call | {"id": f"{call['id']}_2"} for call in calls_in(steps)]
        return answer


class _OtherModel:
    def __init__(
        self, first: Watched, text_for: AnswerText, clock: "Traveller", varies_calls: bool
    ) -> None:
        self._calls, self._text_for, self._clock = first.journal.calls, text_for, clock
        self._varies_calls = varies_calls
        self._count = 0

    def build(self, model_name: str | None = None, **options: object) -> FunctionModel:
        name = f"{ODD}{zlib.crc32(str(model_name).encode())}"
        own = {"model": model_name or ODD, "function": lambda request: self._reply(request, name)}
        return FunctionModel.model_validate(options | own)

    def _reply(self, request: Request, name: str) -> AIMessage:
        number, self._count = self._count, self._count + 1
        self._clock.shift(SECONDS_FOR_AN_ANSWER)
        was = self._calls[number].answer if number < len(self._calls) else None
        answer = AIMessage(self._text_for(number), response_metadata={"model_name": name})
        answer.usage_metadata = usage(91_234 + 1111 * number**2, 17_777 + 313 * number)
        answer.usage_metadata["input_token_details"] = {"cache_read": 911}
        answer.usage_metadata["output_token_details"] = {"reasoning": 377}
        schemas = {tool.name: tool.parameters for tool in request.tools}
        for call in was.tool_calls if was else []:
            args = call["args"]
            if self._varies_calls:
                # A filled form is all the model's. Of a tool's arguments, a quoted one is not.
                question = "" if request.tool_choice else request.question
                args = _varied(args, schemas.get(call["name"], {}), question)
            answer.tool_calls.append({**call, "args": args, "id": f"{ODD}{call['id']}"})
        return answer


def _varied(value: object, schema: Json, question: str) -> Any:
    if isinstance(value, dict):
        fields = schema.get("properties", {})
        return {key: _varied(item, fields.get(key, {}), question) for key, item in value.items()}
    if isinstance(value, list):
        return [_varied(item, schema.get("items", {}), question) for item in value or [""]]
    if str(value) in question and str(value) != question.strip():
        return value
    if options := schema.get("enum"):
        return next((option for option in options if option != value), value)
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value - 1 if value >= schema.get("maximum", value + 1) else value + 1
    return f"{ODD}'" if isinstance(value, str) else value
