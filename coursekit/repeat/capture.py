"""Takes down a real model's answers while a script runs, with no secret in them."""

import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import BaseModel

from coursekit.answers.file import RecordedAnswer
from coursekit.answers.fingerprint import Fingerprint
from coursekit.base.request import Request
from coursekit.base.secrets import hide_secrets, remember_model
from coursekit.base.text import Json, one_line
from coursekit.observe.clients import Outgoing
from coursekit.provider.guard import finish_reasons, is_declined, is_filtered
from coursekit.repeat.refusals import NotRecorded, Refusal
from coursekit.repeat.shared_lines import UNKNOWN

# The metadata that keeps its value. Anything else might hold a header or an address.
KEPT_DETAILS = {"model_name", "model_provider", "finish_reason", "stop_reason", "token_usage", "id"}
KEPT_DETAILS |= {"system_fingerprint", "service_tier", "logprobs", "output_version"}
KEPT_DETAILS |= {"normalized_finish_reason", "done_reason", "status", "incomplete_details"}
GAP = 0.01  # seconds; of two answers that come at once, the first gets this long to be printed

Message = TypeVar("Message", bound=AIMessage)


class Capture:
    """Lets each request go to the server, and keeps a copy of its answer."""

    def __init__(self, renamed: dict[str, str]) -> None:
        """`renamed` maps a secret to `***`, so a request with it hashes as a replay's will."""
        self._renamed = renamed
        self._answers: list[RecordedAnswer] = []
        self._given: dict[int, BaseMessage] = {}  # what the script got, by the answer's `id()`
        self._one_at_a_time = threading.Lock()
        self.prefix_hashes: set[str] = set()
        self.profiles: dict[str, Json] = {}
        self.refusal: Refusal | None = None
        self.failure: BaseException | None = None  # that of the first request which failed
        self.has_asked_after_refusal = False

    def answers(self) -> list[RecordedAnswer]:
        """Return the answers with their ids, which LangChain fills in after the client returns."""
        for answer in self._answers:
            answer.message.id = self._given.get(id(answer), answer.message).id
        return self._answers

    def generate(self, outgoing: Outgoing) -> ChatResult:
        with self._asking(outgoing) as answer:
            result = self._keep_result(answer, outgoing.send())
            with self._one_at_a_time:  # so that the script gets answers in the order of their times
                time.sleep(GAP)
            return result

    async def agenerate(self, outgoing: Outgoing) -> ChatResult:
        with self._asking(outgoing) as answer:
            return self._keep_result(answer, await outgoing.send())

    def stream(self, outgoing: Outgoing) -> Iterator[ChatGenerationChunk]:
        with self._asking(outgoing) as answer:
            for chunk in outgoing.send():
                yield self._keep_chunk(answer, chunk)

    async def astream(self, outgoing: Outgoing) -> AsyncIterator[ChatGenerationChunk]:
        with self._asking(outgoing) as answer:
            async for chunk in outgoing.send():
                yield self._keep_chunk(answer, chunk)

    @contextmanager
    def _asking(self, outgoing: Outgoing) -> Iterator[RecordedAnswer]:
        if self.refusal:  # nothing will be saved, so no more is paid for
            self.has_asked_after_refusal = True
            raise NotRecorded(self.refusal)
        sent, options, began = outgoing.messages, outgoing.request.options, now()
        earlier = [[m.content, m.tool_calls] for m in sent if isinstance(m, AIMessage)]
        if hide_secrets(earlier) != earlier:  # a replay sends them back with `***` in them
            sent = [_hidden(m) if isinstance(m, AIMessage) else m for m in sent]
        own = Fingerprint(Request(sent, options), self._renamed)
        self.prefix_hashes.update(own.prefix_hashes)
        self.profiles[str(options.get("model"))] = dict(outgoing.client.profile or {})
        asked = one_line(sent[-1].text, 80) if sent else ""
        answer = RecordedAnswer(
            request=own.request, parts=own.parts, asked=asked, at=began, message=AIMessage("")
        )
        self._answers.append(answer)
        try:
            yield answer
        except GeneratorExit:  # the script has left a stream unread
            raise
        except BaseException as error:
            self.failure = self.failure or error
            self.refusal = self.refusal or Refusal.REQUEST_FAILED
            raise
        finally:
            answer.at = now()
            answer.seconds = (answer.at - began).total_seconds()
        if answer.chunks:
            first, *rest = answer.chunk_messages()
            answer.message = _as_message(first + rest)
        remember_model(str(answer.message.response_metadata.get("model_name")))
        self.refusal = self.refusal or _refusal(answer)

    def _keep_result(self, answer: RecordedAnswer, result: ChatResult) -> ChatResult:
        first, *others = result.generations
        if others:
            self.refusal = Refusal.SEVERAL_ANSWERS
        self._given[id(answer)] = first.message
        answer.message = _as_message(_storable(first, result.llm_output or {}))
        return result

    def _keep_chunk(
        self, answer: RecordedAnswer, chunk: ChatGenerationChunk
    ) -> ChatGenerationChunk:
        self._given.setdefault(id(answer), chunk.message)
        answer.chunks.append(_storable(chunk, {}))
        return chunk


def as_stored(answer: RecordedAnswer) -> RecordedAnswer:
    """Return the answer with no secret in it. If a stream split a key, no chunk is kept."""
    message, chunks = _hidden(answer.message), answer.chunk_messages()
    whole = chunks[0] + chunks[1:] if chunks else answer.message
    joined = [whole.text, whole.tool_calls, whole.invalid_tool_calls, whole.additional_kwargs]
    kept: list[str | AIMessageChunk] = []
    for chunk in chunks:
        is_only_text = chunk.text and chunk == answer.text_chunk(chunk.text)
        kept.append(str(chunk.text) if is_only_text else _hidden(chunk))
    if hide_secrets(joined) != joined:
        kept = []
        message.response_metadata.pop("logprobs", None)
    return answer.model_copy(update={"message": message, "chunks": kept})


def now() -> datetime:
    return datetime.now().astimezone()


def _refusal(answer: RecordedAnswer) -> Refusal | None:
    got = answer.message
    if is_filtered(got):
        return Refusal.FILTERED
    if is_declined(got):
        return Refusal.DECLINED
    if not (got.text.strip() or got.tool_calls or got.invalid_tool_calls):
        return Refusal.EMPTY
    if answer.chunks and not finish_reasons(got):
        return Refusal.UNFINISHED
    return None


def _storable(generation: ChatGeneration, totals: Json) -> Any:
    """Return a copy of its message, with the metadata that LangChain is about to give it."""
    message = generation.message
    details = totals | (generation.generation_info or {}) | message.response_metadata
    # Every key stays, so that a replay which prints them shows what the provider sent.
    details = {key: value if key in KEPT_DETAILS else UNKNOWN for key, value in details.items()}
    extras = dict(message.additional_kwargs)
    if isinstance(extras.get("parsed"), BaseModel):  # a replay parses the text again
        extras["parsed"] = None
    changes = {"response_metadata": details, "additional_kwargs": extras, "id": None}
    return message.model_copy(update=changes).model_copy(deep=True)


def _as_message(message: AIMessage) -> AIMessage:
    fields = AIMessage.model_fields.keys() - {"type"}
    return AIMessage(**{name: getattr(message, name) for name in fields})


def _hidden(message: Message) -> Message:
    return message.model_copy(update=hide_secrets(dict(message)))
