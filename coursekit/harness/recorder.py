"""Records a real model's answers while a script runs."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import LLMResult

from coursekit.base import process
from coursekit.base.errors import SettingsError
from coursekit.base.private import hide_private, remember_model
from coursekit.base.settings import load_settings
from coursekit.base.text import Json, one_line
from coursekit.harness.scripts import script_context
from coursekit.offline.fingerprint import Fingerprint
from coursekit.offline.recording import FORMAT, RecordedAnswer, ScriptAnswers
from coursekit.offline.request import Request
from coursekit.provider.connect import connect
from coursekit.provider.guard import answers_in, is_cut

# What is kept beside the text. Anything else might hold a header or an address.
KEPT_DETAILS = {"model_name", "model_provider", "finish_reason", "stop_reason", "token_usage", "id"}
KEPT_DETAILS |= {"system_fingerprint", "service_tier", "logprobs", "refusal", "reasoning_content"}
KEPT_DETAILS |= {"normalized_finish_reason", "status", "incomplete_details", "output_version"}
NOT_KEPT = "[…]"

Message = TypeVar("Message", bound=AIMessage)


@dataclass
class Session:
    recorded: ScriptAnswers
    has_failures: bool = False  # a request failed, and a replay could not fail in the same way
    pending: dict[UUID, RecordedAnswer] = field(default_factory=dict)
    beginnings: set[str] = field(default_factory=set)

    @property
    def has_empty_answer(self) -> bool:
        return any(map(_is_empty, self.recorded.answers))

    @property
    def has_cut_answer(self) -> bool:
        return any(is_cut(answer.message) for answer in self.recorded.answers)


def no_answers_yet(script: Path) -> ScriptAnswers:
    """Describe the model that the script will get. No request is sent."""
    with script_context(script):
        settings = load_settings()
        if settings.offline:
            advice = "задайте MODEL_NAME, как показано в .env.example."
            raise SettingsError("для записи нужна настоящая модель.", advice)
        profile = connect(settings).profile
    remember_model(settings.name)
    return ScriptAnswers(
        format=FORMAT,
        model=settings.name,
        recorded_at=_now(),
        zone=_now().tzname() or "",
        profile=dict(profile) if profile else None,
    )


@contextmanager
def recording(empty: ScriptAnswers) -> Iterator[Session]:
    """Fill a copy of `empty` with the answers that come inside the block."""
    remember_model(empty.model)
    recorder = _recorder()
    session = Session(empty.model_copy(update={"recorded_at": _now(), "answers": []}))
    recorder.session = session
    try:
        yield session
    finally:
        recorder.session = None
        session.recorded.model = hide_private(empty.model)
        session.recorded.beginnings = sorted(session.beginnings)
        for answer in session.pending.values():
            if "simulation" not in answer.message.response_metadata:
                session.recorded.answers.append(answer)


@functools.cache
def _recorder() -> "Recorder":
    recorder = Recorder()
    process.watch_every_run(recorder)
    return recorder


class Recorder(BaseCallbackHandler):
    """It cleans each answer as it ends, while the script's variables are still set."""

    run_inline = True
    session: Session | None = None

    def on_chat_model_start(
        self, serialized: object, messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        if not self.session:
            return
        sent = messages[0]
        earlier = [[m.content, m.tool_calls] for m in sent if isinstance(m, AIMessage)]
        if hide_private(earlier) != earlier:  # a replay will send them back as they were stored
            sent = [_cleaned(m) if isinstance(m, AIMessage) else m for m in sent]
        own = Fingerprint(Request(sent, kwargs.get("invocation_params") or {}))
        self.session.beginnings.update(own.beginnings)
        self.session.pending[run_id] = RecordedAnswer(
            request=own.request,
            parts=own.parts,
            asked=one_line(sent[-1].text, 80) if sent else "",
            at=_now(),
            message=AIMessage(""),
        )

    def on_llm_new_token(self, token: object, *, run_id: UUID, **kwargs: Any) -> None:
        chunk = getattr(kwargs.get("chunk"), "message", None)
        if not self.session or not isinstance(chunk, AIMessageChunk):
            return
        is_last = chunk.response_metadata.get("finish_reason")
        kept: str | AIMessageChunk
        if chunk.text and chunk.text == chunk.content and not (chunk.tool_call_chunks or is_last):
            kept = str(chunk.text)
        else:
            calls, position = chunk.tool_call_chunks, chunk.chunk_position
            kept = AIMessageChunk(**_fields(chunk), tool_call_chunks=calls, chunk_position=position)
        self.session.pending[run_id].chunks.append(kept)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: object) -> None:
        if not self.session or not (answer := self.session.pending.get(run_id)):
            return
        got = answers_in(response)[0]
        remember_model(str(got.response_metadata.get("model_name")))
        calls: Json = {"tool_calls": got.tool_calls, "invalid_tool_calls": got.invalid_tool_calls}
        answer.message = AIMessage(**_fields(got), **calls, id=got.id)
        answer.at = _now()
        if "".join(chunk.text for chunk in _as_messages(answer.chunks)) != got.text:
            answer.chunks = []  # they were reported before the client took the reasoning out
        _clean(answer)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: object) -> None:
        if self.session and isinstance(error, Exception):
            self.session.has_failures = True
        elif self.session and run_id in self.session.pending:  # a stream that was left unread
            _clean(self.session.pending[run_id])


def _fields(message: AIMessage) -> Json:
    details, extras = message.response_metadata, message.additional_kwargs
    return {
        "content": message.content,
        "usage_metadata": message.usage_metadata,
        # Every key stays, so that a replay which prints them shows what the provider sent.
        "response_metadata": {k: v if k in KEPT_DETAILS else NOT_KEPT for k, v in details.items()},
        "additional_kwargs": {k: v for k, v in extras.items() if k in KEPT_DETAILS},
    }


def _clean(answer: RecordedAnswer) -> None:
    """A secret that is split over chunks or tokens is whole again when they are joined."""
    message, chunks = answer.message, _as_messages(answer.chunks)
    joined = [
        [message.content, message.tool_calls, message.additional_kwargs],
        "".join(chunk.text for chunk in chunks),
        "".join(call["args"] or "" for chunk in chunks for call in chunk.tool_call_chunks),
        "".join(chunk.additional_kwargs.get("reasoning_content", "") for chunk in chunks),
    ]
    if hide_private(joined) != joined:
        answer.chunks = []
        message.response_metadata.pop("logprobs", None)
    answer.message = _cleaned(message)
    answer.chunks = [
        chunk if isinstance(chunk, str) else _cleaned(chunk) for chunk in answer.chunks
    ]


def _cleaned(message: Message) -> Message:
    return message.model_copy(update=hide_private(dict(message))).model_copy(deep=True)


def _is_empty(answer: RecordedAnswer) -> bool:
    pieces = [answer.message, *_as_messages(answer.chunks)]
    return not any(m.text.strip() or m.tool_calls or m.invalid_tool_calls for m in pieces)


def _as_messages(chunks: list[str | AIMessageChunk]) -> list[AIMessageChunk]:
    return [AIMessageChunk(content=chunk) if isinstance(chunk, str) else chunk for chunk in chunks]


def _now() -> datetime:
    return datetime.now().astimezone()
