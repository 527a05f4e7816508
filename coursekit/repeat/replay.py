"""Runs a script on recorded answers, on the day and in the zone of the recording."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import NoReturn

from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

from coursekit.answers.difference import Difference, RequestPart
from coursekit.answers.file import RecordedAnswer, ScriptAnswers
from coursekit.answers.fingerprint import Fingerprint
from coursekit.answers.index import AnswerIndex
from coursekit.answers.model import RecordedModel, given_chunks, given_message
from coursekit.base.environment import PLACEHOLDERS, offline_environment
from coursekit.base.secrets import HIDDEN, hide_logins
from coursekit.base.settings import ADDRESS, KEY, NAME, Settings
from coursekit.observe.clients import Call, sent_through
from coursekit.observe.patches import models_from
from coursekit.offline.request import Request
from coursekit.provider.connect import connect
from coursekit.provider.guard import finish_reasons
from coursekit.repeat.clock import Clock, as_local_timestamp, time_zone
from coursekit.repeat.order import Turns
from coursekit.repeat.repeatable import run_repeatably
from coursekit.runner.scripts import Workspace

# The metadata that a client reports for each generation. The rest is of the whole response.
OF_A_GENERATION = ("finish_reason", "logprobs", "normalized_finish_reason")


class NoAnswer(BaseException):
    """Ends a script at a request that is not in the recording, past its `except Exception`."""


class ReplayRun:
    """One run on the script's own clients, which send their requests here."""

    def __init__(
        self, workspace: Workspace, recorded: ScriptAnswers, skew: float = 0, late: float = 0
    ) -> None:
        """A run with a `skew` shows what follows the clock. One that is `late` starts later."""
        self.recorded, self.index = recorded, AnswerIndex(recorded)
        self.miss: Difference | None = None  # what is new in the first request with no answer
        self._turns, self._late = Turns(recorded.answers), late
        self._in_order = iter(recorded.answers) if skew else None
        with time_zone(recorded.zone, recorded.recorded_at):
            self.clock = Clock(as_local_timestamp(recorded.recorded_at) + late, skew)
            variables = self._variables(workspace)
            self.run = run_repeatably(workspace, self.clock, variables, self._models(workspace))
        if recorded.format > 2:  # the lesson has the live lines, in which these were hidden
            self.run = replace(self.run, text=hide_logins(self.run.text))

    def generate(self, call: Call) -> ChatResult:
        answer = self._answer_to(call)
        for pause in self._pauses(answer):
            time.sleep(pause)
        return _result(answer, call)

    async def agenerate(self, call: Call) -> ChatResult:
        answer = self._answer_to(call)
        for pause in self._pauses(answer):
            await asyncio.sleep(pause)
        return _result(answer, call)

    def stream(self, call: Call) -> Iterator[ChatGenerationChunk]:
        answer = self._answer_to(call)
        yield from self._chunks(answer, call)
        for pause in self._pauses(answer):
            time.sleep(pause)

    async def astream(self, call: Call) -> AsyncIterator[ChatGenerationChunk]:
        answer = self._answer_to(call)
        for chunk in self._chunks(answer, call):
            yield chunk
        for pause in self._pauses(answer):
            await asyncio.sleep(pause)

    def _models(self, workspace: Workspace) -> AbstractContextManager[None]:
        return sent_through(self)

    def _variables(self, workspace: Workspace) -> dict[str, str]:
        recorded = self.recorded
        variables = {NAME: recorded.model, KEY: HIDDEN}
        for provider in recorded.providers:
            variables[f"{provider.partition('_')[0].upper()}_API_KEY"] = HIDDEN
        tells_its_address = recorded.format > 3 or (
            recorded.format == 3 and workspace.has_own_builder
        )
        if not tells_its_address and recorded.providers <= {"openai"}:
            variables |= PLACEHOLDERS
        return variables | recorded.variables

    def _answer_to(self, call: Call) -> RecordedAnswer:
        request, body = call.request, call.body()  # a client that cannot make it fails here
        if self.recorded.format > 3:
            return self._find(Fingerprint(request, body=body))
        # A client adds this option to a forced call, and older formats have only the script's.
        options = {k: v for k, v in request.options.items() if k != "parallel_tool_calls"}
        if request.tool_choice and request.options.get("parallel_tool_calls") is False:
            return self._find(Fingerprint(request), Fingerprint(Request(call.messages, options)))
        return self._find(Fingerprint(request))

    def _find(self, *forms: Fingerprint) -> RecordedAnswer:
        in_order = next(self._in_order, None) if self._in_order else None
        found = next(filter(None, map(self.index.find, forms)), None)
        found = found or in_order  # on a skewed clock, a request may hold another time
        if not found:
            self._stop(self.index.difference(forms[-1]))
        self._turns.ask(found)
        return found

    def _stop(self, miss: Difference) -> NoReturn:
        self.miss = self.miss or miss
        raise NoAnswer

    def _pauses(self, answer: RecordedAnswer) -> Iterator[float]:
        yield from self._turns.pauses(answer)
        # A later request may hold the time of day, which the model's slowness has moved on.
        self.clock.move_to(as_local_timestamp(answer.at) + self._late)

    def _chunks(self, answer: RecordedAnswer, call: Call) -> Iterator[ChatGenerationChunk]:
        for chunk in given_chunks(answer, call.request):
            chunk.id = answer.message.id
            yield ChatGenerationChunk(message=chunk)
        was_left_unread = not answer.message.text and not finish_reasons(answer.message)
        if answer.chunks and was_left_unread:
            self._stop(Difference(RequestPart.REPEAT))
        if not chunk.chunk_position:  # LangChain would add this one, with a new id
            empty = type(chunk.content)()
            last = AIMessageChunk(content=empty, chunk_position="last", id=answer.message.id)
            yield ChatGenerationChunk(message=last)


class StudentsReplayRun(ReplayRun):
    """One run on the model that a student gets, which builds no client."""

    def _models(self, workspace: Workspace) -> AbstractContextManager[None]:
        build = partial(RecordedModel.over, self.recorded, self._answer_at_once)
        return models_from(build, workspace, configurable=True)

    def _variables(self, workspace: Workspace) -> dict[str, str]:
        return {}

    def _answer_at_once(self, request: Request) -> RecordedAnswer:
        return self._find(Fingerprint(request))


def load_client() -> None:
    """Build one, so that the processes which are forked after it need not import openai."""
    with offline_environment():
        connect(Settings("model", PLACEHOLDERS[ADDRESS]))


def replay(workspace: Workspace, recorded: ScriptAnswers) -> ReplayRun:
    replayed = ReplayRun(workspace, recorded)
    miss = replayed.miss
    has_new_option = miss and miss.part is RequestPart.OPTION and miss.now
    if has_new_option and recorded.format == 2 and workspace.has_own_builder:
        del workspace.files["course_model.py"]  # format 2 lacks the options that this file adds
        return ReplayRun(workspace, recorded)
    return replayed


def _result(answer: RecordedAnswer, call: Call) -> ChatResult:
    message = given_message(answer, call.request)
    details = message.response_metadata
    own = {key: value for key, value in details.items() if key in OF_A_GENERATION}
    totals = {key: value for key, value in details.items() if key not in OF_A_GENERATION}
    generation = ChatGeneration(message=message, generation_info=own)
    return ChatResult(generations=[generation], llm_output=totals)
