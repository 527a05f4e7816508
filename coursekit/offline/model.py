"""The offline model as a LangChain chat model."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.language_models.model_profile import ModelProfile
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall
from langchain_core.messages.ai import UsageMetadata
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import ConfigDict, Field, PrivateAttr

from coursekit.base.errors import warn
from coursekit.base.text import as_json, one_line
from coursekit.base.tokens import CHARS_PER_TOKEN, estimate
from coursekit.offline import answers
from coursekit.offline.request import Answer, Request

MODEL_NAME = "offline-simulated"
NOTICE = (
    "Офлайн-режим: ответы модели имитируются. "
    "Чтобы подключить настоящую, скопируйте .env.example в .env и заполните."
)
PROFILE = ModelProfile(max_input_tokens=128_000, tool_calling=True, tool_choice=True)
ADMISSIONS = 4  # lines on stderr for one model; the rest is in each answer's metadata


class OfflineModel(BaseChatModel):
    """Keeps the options of real models, such as `temperature`; only limits have an effect."""

    model_config = ConfigDict(populate_by_name=True)

    model_name: str = Field(default=MODEL_NAME, alias="model")
    temperature: float | None = None
    max_tokens: int | None = None
    max_retries: int | None = None
    request_timeout: Any = Field(default=None, alias="timeout")
    stop: list[str] | str | None = Field(default=None, alias="stop_sequences")
    profile: ModelProfile | None = Field(default_factory=PROFILE.copy, exclude=True)
    # Asked before the rules. Commands use it to run a script against answers of their own.
    reply: Callable[[Request], Answer | None] | None = Field(default=None, exclude=True)
    _admitted: set[str] = PrivateAttr(default_factory=set)

    @property
    def _llm_type(self) -> str:
        return MODEL_NAME

    def get_num_tokens(self, text: str) -> int:
        return -(-len(text) // CHARS_PER_TOKEN)

    def get_token_ids(self, text: str) -> list[int]:
        return [ord(letter) for letter in text[::CHARS_PER_TOKEN]]

    def get_num_tokens_from_messages(
        self, messages: list[BaseMessage], tools: Sequence[Any] | None = None
    ) -> int:
        return estimate(messages, [convert_to_openai_tool(tool) for tool in tools or []])

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        schemas = [convert_to_openai_tool(tool) for tool in tools]
        return self.bind(tools=schemas, tool_choice=tool_choice, **kwargs)

    def answer(
        self, messages: list[BaseMessage], stop: list[str] | None, **bound: Any
    ) -> AIMessage:
        if isinstance(schema := bound.get("response_format"), type):
            schema = convert_to_openai_tool(schema)["function"]["parameters"]
            bound["response_format"] = {"json_schema": {"schema": schema}}
        request = Request(messages, **bound)
        if given := self.reply and self.reply(request):
            rule, found, text, ignored = "scripted", given, given.exact or "", []
        else:
            rule, found, text = answers.respond(request)
            ignored = answers.ignored(request, found, text)
        if not self.reply:
            self._admit(request, ignored, found.guesses)

        markers = stop or self.stop or []
        for marker in filter(None, [markers] if isinstance(markers, str) else markers):
            text = text.partition(marker)[0]
        calls = [
            ToolCall(
                name=name, args=args, id=f"call{found.name}_{len(messages)}" + f"_{n}" * bool(n)
            )
            for n, (name, args) in enumerate(found.calls)
        ]
        message = AIMessage(text, tool_calls=calls)
        finish_reason, used = "tool_calls" if calls else "stop", estimate([message])
        limit = bound.get("max_tokens") or self.max_tokens
        if limit and used > limit:
            used = limit
            if len(text) > limit * CHARS_PER_TOKEN:
                message, finish_reason = AIMessage(text[: limit * CHARS_PER_TOKEN]), "length"
        name = bound.get("model") or self.model_name
        message.response_metadata = {
            "model_name": found.name
            or (name if name in (MODEL_NAME, "offline") else f"{MODEL_NAME}:{name}"),
            "finish_reason": finish_reason,
            "simulation": {"rule": rule, "ignored": ignored, "guessed": found.guesses},
        }
        received, used = found.tokens or (estimate(messages, bound.get("tools") or []), used)
        counts = {"input_tokens": received, "output_tokens": used, "total_tokens": received + used}
        message.usage_metadata = cast(UsageMetadata, counts | found.details)
        return message

    def _admit(self, request: Request, ignored: list[str], guesses: list[str]) -> None:
        if fault := request.fault():
            warn(f"Офлайн-модель: настоящий провайдер отклонит этот запрос: {fault}.")
        lines = {guess: f"Офлайн-модель угадывала: {one_line(guess)}." for guess in guesses[:1]}
        if ignored:
            rest = f" (и ещё инструкций: {len(ignored) - 1})" if ignored[1:] else ""
            quote = one_line(ignored[0], 120).rstrip(".")
            lines[request.system] = f"Офлайн-модель не выполнила: «{quote}»{rest}."
        for subject, line in lines.items():
            if subject not in self._admitted and len(self._admitted) <= ADMISSIONS:
                self._admitted.add(subject)
                last = "Офлайн-модель: дальше такие признания только в response_metadata."
                warn(last if len(self._admitted) > ADMISSIONS else line)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        answer = self.answer(messages, stop, **kwargs)
        return ChatResult(generations=[ChatGeneration(message=answer)])

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        answer = self.answer(messages, stop, **kwargs)
        for word in re.findall(r"\S+\s*|\s+", answer.text):
            yield ChatGenerationChunk(message=AIMessageChunk(content=word))
        for index, call in enumerate(answer.tool_calls):
            parts = [tool_call_chunk(name=call["name"], args="", id=call["id"], index=index)]
            parts += [
                tool_call_chunk(args=part, index=index)
                for part in re.findall(r".{1,8}", as_json(call["args"]))
            ]
            for part in parts:
                yield ChatGenerationChunk(
                    message=AIMessageChunk(content="", tool_call_chunks=[part])
                )
        last = AIMessageChunk(
            content="",
            usage_metadata=answer.usage_metadata,
            response_metadata=answer.response_metadata,
            chunk_position="last",
        )
        yield ChatGenerationChunk(message=last)


def offline_model(model_name: str | None = None, **kwargs: Any) -> OfflineModel:
    """Build the stand-in, and say that it is one."""
    warn(NOTICE)
    kwargs.setdefault("max_tokens", kwargs.get("max_completion_tokens"))
    return OfflineModel(**{"model": model_name or MODEL_NAME, **kwargs})
