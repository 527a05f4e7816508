"""Takes down a real model's answers while a script runs, with no secret in them."""

from datetime import datetime
from typing import Any, TypeVar
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import LLMResult

from coursekit.answers.file import RecordedAnswer
from coursekit.answers.fingerprint import Fingerprint
from coursekit.base.secrets import hide_secrets, remember_key, remember_model
from coursekit.base.text import Json, one_line
from coursekit.offline.request import Request
from coursekit.provider.guard import answers_in, finish_reasons, is_filtered
from coursekit.repeat.refusals import NotRecorded, Refusal

# What is kept beside the text. Anything else might hold a header or an address.
KEPT_DETAILS = {"model_name", "model_provider", "finish_reason", "stop_reason", "token_usage", "id"}
KEPT_DETAILS |= {"system_fingerprint", "service_tier", "logprobs", "refusal", "reasoning_content"}
KEPT_DETAILS |= {"normalized_finish_reason", "status", "incomplete_details", "output_version"}
NOT_KEPT = "[…]"

Message = TypeVar("Message", bound=AIMessage)


class Capture(BaseCallbackHandler):
    raise_error = run_inline = True

    def __init__(self, renamed: dict[str, str]) -> None:
        """`renamed` has the values of variables that a replay will know under other values."""
        self._renamed = renamed
        self.answers: dict[UUID, RecordedAnswer] = {}
        self.prefix_hashes: set[str] = set()
        self.model_names: set[str] = set()
        self.refusal: Refusal | None = None

    def on_chat_model_start(
        self, serialized: object, messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        if self.refusal:  # nothing will be saved, so no more is paid for
            raise NotRecorded(self.refusal)
        sent, options = messages[0], kwargs.get("invocation_params") or {}
        earlier = [[m.content, m.tool_calls] for m in sent if isinstance(m, AIMessage)]
        if hide_secrets(earlier) != earlier:  # a replay will send them back as they were stored
            sent = [_hidden(m) if isinstance(m, AIMessage) else m for m in sent]
        own = Fingerprint(Request(sent, options), self._renamed)
        self.prefix_hashes.update(own.prefix_hashes)
        self.model_names.add(str(options.get("model")))
        asked = one_line(sent[-1].text, 80) if sent else ""
        self.answers[run_id] = RecordedAnswer(
            request=own.request, parts=own.parts, asked=asked, at=now(), message=AIMessage("")
        )

    def on_llm_new_token(self, token: object, *, run_id: UUID, **kwargs: Any) -> None:
        chunk = getattr(kwargs.get("chunk"), "message", None)
        if not isinstance(chunk, AIMessageChunk):
            return
        fields, calls = _fields(chunk), chunk.tool_call_chunks
        has_more = calls or chunk.usage_metadata or chunk.additional_kwargs or finish_reasons(chunk)
        kept: str | AIMessageChunk = str(chunk.text)
        if has_more or not chunk.text or chunk.text != chunk.content:
            kept = AIMessageChunk(
                **fields, tool_call_chunks=calls, chunk_position=chunk.chunk_position
            )
        self.answers[run_id].chunks.append(kept)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: object) -> None:
        got, *others = answers_in(response)
        answer = self.answers[run_id]
        is_from_cache = dict(got.usage_metadata or {}).get("total_cost") == 0
        if is_from_cache or "simulation" in got.response_metadata:
            del self.answers[run_id]
            return
        if others:
            self.refusal = Refusal.SEVERAL_ANSWERS
        elif is_filtered(got):
            self.refusal = Refusal.FILTERED
        elif not (got.text.strip() or got.tool_calls or got.invalid_tool_calls):
            self.refusal = Refusal.EMPTY
        elif answer.chunks and not finish_reasons(got):
            self.refusal = Refusal.UNFINISHED
        remember_model(str(got.response_metadata.get("model_name")))
        calls: Json = {"tool_calls": got.tool_calls, "invalid_tool_calls": got.invalid_tool_calls}
        answer.message = AIMessage(**_fields(got), **calls, id=got.id).model_copy(deep=True)
        answer.at = now()
        if "".join(chunk.text for chunk in answer.chunk_messages()) != got.text:
            answer.chunks = []  # they were reported before the client took the reasoning out

    def on_llm_error(self, error: BaseException, **kwargs: object) -> None:
        if isinstance(error, Exception):  # and not a stream that was left unread
            self.refusal = self.refusal or Refusal.REQUEST_FAILED


def without_secrets(answer: RecordedAnswer) -> RecordedAnswer:
    """Return the answer to store. It loses its chunks if a secret is split over them."""
    message, chunks = _hidden(answer.message), answer.chunk_messages()
    joined = [
        [answer.message.content, answer.message.tool_calls, answer.message.additional_kwargs],
        "".join(chunk.text for chunk in chunks),
        "".join(call["args"] or "" for chunk in chunks for call in chunk.tool_call_chunks),
        "".join(chunk.additional_kwargs.get("reasoning_content", "") for chunk in chunks),
    ]
    kept = [chunk if isinstance(chunk, str) else _hidden(chunk) for chunk in answer.chunks]
    if hide_secrets(joined) != joined:
        kept = []
        message.response_metadata.pop("logprobs", None)
    return answer.model_copy(update={"message": message, "chunks": kept})


def now() -> datetime:
    return datetime.now().astimezone()


def _fields(message: AIMessage) -> Json:
    details, extras = message.response_metadata, message.additional_kwargs
    if headers := details.get("headers"):  # they may name the account, and a script may print them
        for value in (repr(headers), *headers.values()):
            remember_key(value, "response headers")
    return {
        "content": message.content,
        "usage_metadata": message.usage_metadata,
        # Every key stays, so that a replay which prints them shows what the provider sent.
        "response_metadata": {k: v if k in KEPT_DETAILS else NOT_KEPT for k, v in details.items()},
        "additional_kwargs": {k: v for k, v in extras.items() if k in KEPT_DETAILS},
    }


def _hidden(message: Message) -> Message:
    return message.model_copy(update=hide_secrets(dict(message)))
