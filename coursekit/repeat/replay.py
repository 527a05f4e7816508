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

from coursekit.answers import older_formats
from coursekit.answers.difference import Difference, RequestPart
from coursekit.answers.file import RecordedAnswer, ScriptAnswers
from coursekit.answers.fingerprint import Fingerprint
from coursekit.answers.model import RecordedModel, given_chunks, given_message
from coursekit.base.environment import PLACEHOLDERS, offline_environment
from coursekit.base.request import Request
from coursekit.base.secrets import HIDDEN, hide_logins
from coursekit.base.settings import ADDRESS, KEY, NAME, Settings
from coursekit.observe.clients import Outgoing, sent_through
from coursekit.observe.patches import CLIENT_NAMES, check_names, models_from
from coursekit.provider.connect import connect
from coursekit.provider.guard import finish_reasons
from coursekit.repeat.clock import Clock, as_local_timestamp, time_zone
from coursekit.repeat.order import Turns
from coursekit.repeat.repeatable import run_repeatably
from coursekit.runner.scripts import Workspace

# A client reports these in `generation_info`, and all other metadata in `llm_output`.
OF_A_GENERATION = ("finish_reason", "logprobs", "normalized_finish_reason")


class NoAnswer(BaseException):
    """Ends a script at a request that was not recorded. `except Exception` does not catch it."""


class ReplayRun:
    """One run on the script's own clients, which send their requests here."""

    def __init__(
        self, workspace: Workspace, recorded: ScriptAnswers, skew: float = 0, late: float = 0
    ) -> None:
        """`skew` is the clock's. `late` starts it that many seconds after the recording did."""
        self.recorded, self.index = recorded, older_formats.index_of(recorded)
        self.miss: Difference | None = None  # what is new in the first request with no answer
        self.requests: set[str] = set()  # the hash of each, answered or not
        self._turns, self._late = Turns(recorded.answers), late
        self._in_order = iter(recorded.answers) if skew else None
        with time_zone(recorded.zone, recorded.recorded_at):
            self.clock = Clock(as_local_timestamp(recorded.recorded_at) + late, skew)
            variables = self._variables(workspace)
            with self._models(workspace) as keys:
                self.run = run_repeatably(workspace, self.clock, variables)
        self.keys = keys or []
        for key in self.keys:  # one from a file, which a replay can read too
            self.run = replace(self.run, text=self.run.text.replace(key, HIDDEN))
        if not older_formats.shows_logins(recorded):
            self.run = replace(self.run, text=hide_logins(self.run.text))

    def generate(self, outgoing: Outgoing) -> ChatResult:
        answer = self._answer_to(outgoing)
        for pause in self._pauses(answer):
            time.sleep(pause)
        return _result(answer, outgoing)

    async def agenerate(self, outgoing: Outgoing) -> ChatResult:
        answer = self._answer_to(outgoing)
        for pause in self._pauses(answer):
            await asyncio.sleep(pause)
        return _result(answer, outgoing)

    def stream(self, outgoing: Outgoing) -> Iterator[ChatGenerationChunk]:
        answer = self._answer_to(outgoing)
        yield from self._chunks(answer, outgoing)
        for pause in self._pauses(answer):
            time.sleep(pause)

    async def astream(self, outgoing: Outgoing) -> AsyncIterator[ChatGenerationChunk]:
        answer = self._answer_to(outgoing)
        for chunk in self._chunks(answer, outgoing):
            yield chunk
        for pause in self._pauses(answer):
            await asyncio.sleep(pause)

    def _models(self, workspace: Workspace) -> AbstractContextManager[list[str] | None]:
        return sent_through(self, workspace)

    def _variables(self, workspace: Workspace) -> dict[str, str]:
        recorded = self.recorded
        variables = {NAME: recorded.model, KEY: HIDDEN}
        for provider in recorded.providers:
            variables[f"{provider.partition('_')[0].upper()}_API_KEY"] = HIDDEN
        is_unknown = older_formats.lacks_its_address(recorded, workspace.has_own_builder)
        if is_unknown and recorded.providers <= {"openai"}:
            variables |= PLACEHOLDERS
        return variables | recorded.variables

    def _answer_to(self, outgoing: Outgoing) -> RecordedAnswer:
        return self._find(
            Fingerprint(outgoing.request, body=outgoing.body(), built_with=outgoing.arguments())
        )

    def _find(self, own: Fingerprint) -> RecordedAnswer:
        self.requests.add(own.request)
        in_order = next(self._in_order, None) if self._in_order else None
        found = self.index.find(own) or in_order  # a skewed clock changes a time in the prompt
        if not found:
            self._stop(self.index.difference(own))
        self._turns.ask(found)
        return found

    def _stop(self, miss: Difference) -> NoReturn:
        self.miss = self.miss or miss
        raise NoAnswer

    def _pauses(self, answer: RecordedAnswer) -> Iterator[float]:
        yield from self._turns.pauses(answer)
        # Live, the answer took a minute, and the next prompt said 12:01. It must say so again.
        self.clock.move_to(as_local_timestamp(answer.at) + self._late)

    def _chunks(self, answer: RecordedAnswer, outgoing: Outgoing) -> Iterator[ChatGenerationChunk]:
        for chunk in given_chunks(answer, outgoing.request):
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
    """Build a client now, so that the processes which are forked later need not import openai."""
    with offline_environment():
        connect(Settings("model", PLACEHOLDERS[ADDRESS]))
    check_names(CLIENT_NAMES)


def replay(workspace: Workspace, recorded: ScriptAnswers) -> ReplayRun:
    replayed = ReplayRun(workspace, recorded)
    if (files := without_keys(workspace.files, replayed.keys)) != workspace.files:
        workspace.files = files
        replayed = ReplayRun(workspace, recorded)
    miss = replayed.miss
    if miss and workspace.has_own_builder and older_formats.lacks_option_of_builder(recorded, miss):
        del workspace.files["course_model.py"]
        return ReplayRun(workspace, recorded)
    return replayed


def without_keys(files: dict[str, bytes], keys: list[str]) -> dict[str, bytes]:
    """Put stars in place of a client's key, or a script could print a part of it in a replay."""
    for key in keys:
        files = {name: data.replace(key.encode(), b"*" * len(key)) for name, data in files.items()}
    return files


def _result(answer: RecordedAnswer, outgoing: Outgoing) -> ChatResult:
    message = given_message(answer, outgoing.request)
    details = message.response_metadata
    own = {key: value for key, value in details.items() if key in OF_A_GENERATION}
    totals = {key: value for key, value in details.items() if key not in OF_A_GENERATION}
    generation = ChatGeneration(message=message, generation_info=own)
    return ChatResult(generations=[generation], llm_output=totals)
