"""The offline model as a LangChain chat model."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool

from coursekit.base.errors import warn
from coursekit.base.tokens import CHARS_PER_TOKEN, estimate
from coursekit.offline.answers import answer_text
from coursekit.offline.request import Request
from coursekit.offline.tool_calls import choose_call

MODEL_NAME = "offline-simulated"
NOTICE = (
    "Офлайн-режим: ответы модели имитируются. "
    "Чтобы подключить настоящую, скопируйте .env.example в .env и заполните."
)


class OfflineModel(BaseChatModel):
    """Accepts and ignores the options of real models, such as `temperature`."""

    max_tokens: int | None = None

    @property
    def _llm_type(self) -> str:
        return MODEL_NAME

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        schemas = [convert_to_openai_tool(tool) for tool in tools]
        return self.bind(tools=schemas, tool_choice=tool_choice, **kwargs)

    def reply(self, messages: list[BaseMessage], stop: list[str] | None, **bound: Any) -> AIMessage:
        request = Request.read(messages)
        tools = bound.get("tools") or []
        call = choose_call(request, tools, bound.get("tool_choice"))
        text = "" if call else answer_text(request)
        for marker in filter(None, stop or []):
            text = text.partition(marker)[0]
        answer = AIMessage(text, tool_calls=[call] if call else [])

        finish_reason, used = "tool_calls" if call else "stop", estimate([answer])
        limit = bound.get("max_tokens") or self.max_tokens
        if limit and used > limit:
            used = limit
            if len(text) > limit * CHARS_PER_TOKEN:
                answer, finish_reason = AIMessage(text[: limit * CHARS_PER_TOKEN]), "length"
        received = estimate(messages, tools)
        answer.response_metadata = {"model_name": MODEL_NAME, "finish_reason": finish_reason}
        answer.usage_metadata = {
            "input_tokens": received,
            "output_tokens": used,
            "total_tokens": received + used,
        }
        return answer

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        answer = self.reply(messages, stop, **kwargs)
        return ChatResult(generations=[ChatGeneration(message=answer)])

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        answer = self.reply(messages, stop, **kwargs)
        for word in re.findall(r"\S+\s*|\s+", answer.text):
            yield ChatGenerationChunk(message=AIMessageChunk(content=word))
        last = AIMessageChunk(
            content="",
            tool_call_chunks=[
                tool_call_chunk(name=call["name"], args=json.dumps(call["args"]), id=call["id"])
                for call in answer.tool_calls
            ],
            usage_metadata=answer.usage_metadata,
            response_metadata=answer.response_metadata,
            chunk_position="last",
        )
        yield ChatGenerationChunk(message=last)


def offline_model(model_name: str | None = None, **kwargs: Any) -> OfflineModel:
    """Build the stand-in, and say that it is one."""
    warn(NOTICE)
    kwargs.setdefault("max_tokens", kwargs.get("max_completion_tokens"))
    return OfflineModel(**kwargs)
