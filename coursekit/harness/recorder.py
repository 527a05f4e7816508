"""Records a real model's answers while a script runs."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import LLMResult

from coursekit.base import process
from coursekit.base.errors import SettingsError
from coursekit.base.settings import load_settings
from coursekit.base.text import Json, one_line
from coursekit.harness.scripts import script_context
from coursekit.offline.recording import RecordedAnswer, Take, fingerprint
from coursekit.offline.request import Request
from coursekit.provider.connect import connect
from coursekit.provider.guard import answers_in

# What is kept beside the text. Anything else might hold a header or an address.
KEPT_DETAILS = {"model_name", "model_provider", "finish_reason", "stop_reason", "token_usage", "id"}
KEPT_DETAILS |= {"system_fingerprint", "service_tier", "logprobs", "refusal", "reasoning_content"}


@dataclass
class Session:
    take: Take
    has_failures: bool = False  # a request failed, so a replay would go differently
    pending: dict[UUID, RecordedAnswer] = field(default_factory=dict)


def empty_take(script: Path) -> Take:
    """Describe the model that the script will get. No request is sent."""
    with script_context(script):
        settings = load_settings()
        if settings.offline:
            advice = "задайте MODEL_NAME, как показано в .env.example."
            raise SettingsError("для записи нужна настоящая модель.", advice)
        profile = connect(settings).profile
    return Take(model=settings.name, recorded_at=_now(), profile=dict(profile) if profile else None)


@contextmanager
def recording(empty: Take) -> Iterator[Session]:
    """Fill a copy of `empty` with the answers that come inside the block."""
    recorder = _recorder()
    session = Session(empty.model_copy(update={"recorded_at": _now(), "answers": []}))
    recorder.session = session
    try:
        yield session
    finally:
        recorder.session = None
        answers = session.pending.values()
        session.take.answers = [
            a for a in answers if "simulation" not in a.message.response_metadata
        ]


@functools.cache
def _recorder() -> "Recorder":
    recorder = Recorder()
    process.watch_every_run(recorder)
    return recorder


class Recorder(BaseCallbackHandler):
    run_inline = True
    session: Session | None = None

    def on_chat_model_start(
        self, serialized: object, messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        if not self.session:
            return
        request = Request(messages[0], kwargs.get("invocation_params") or {})
        asked = one_line(messages[0][-1].text, 80) if messages[0] else ""
        self.session.pending[run_id] = RecordedAnswer(
            request=fingerprint(request), asked=asked, at=_now(), message=AIMessage("")
        )

    def on_llm_new_token(self, token: object, *, run_id: UUID, **kwargs: Any) -> None:
        chunk = getattr(kwargs.get("chunk"), "message", None)
        if not self.session or not isinstance(chunk, AIMessageChunk):
            return
        kept: str | AIMessageChunk = str(chunk.text)
        if not chunk.text or chunk.tool_call_chunks or chunk.response_metadata.get("finish_reason"):
            calls, position = chunk.tool_call_chunks, chunk.chunk_position
            kept = AIMessageChunk(**_fields(chunk), tool_call_chunks=calls, chunk_position=position)
        self.session.pending[run_id].chunks.append(kept)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: object) -> None:
        if self.session and (answer := self.session.pending.get(run_id)):
            got = answers_in(response)[0]
            calls: Json = {
                "tool_calls": got.tool_calls,
                "invalid_tool_calls": got.invalid_tool_calls,
            }
            answer.message = AIMessage(**_fields(got), **calls, id=got.id).model_copy(deep=True)
            answer.at = _now()

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: object) -> None:
        if self.session and isinstance(error, Exception):  # not a stream that was left unread
            self.session.has_failures = True


def _fields(message: AIMessage) -> Json:
    def kept(details: Json) -> Json:
        return {key: value for key, value in details.items() if key in KEPT_DETAILS}

    return {
        "content": str(message.text),
        "usage_metadata": message.usage_metadata,
        "response_metadata": kept(message.response_metadata),
        "additional_kwargs": kept(message.additional_kwargs),
    }


def _now() -> datetime:
    return datetime.now().astimezone()
