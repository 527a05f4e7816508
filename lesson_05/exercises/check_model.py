"""Имитация модели для проверки упражнений. Этот файл править не нужно."""

import io
import random
from typing import Any

from langchain.chat_models import BaseChatModel
from langchain.messages import AIMessage, ToolMessage, UsageMetadata
from langchain_core.messages import BaseMessage
from langchain_core.messages.tool import tool_call
from langchain_core.outputs import ChatGeneration, ChatResult

ANSWER = "[имитация] Приняла."

received: list[list[BaseMessage]] = []
counted: list[int] = []  # входные токены каждого ответа
printed = io.StringIO()  # вывод вашего кода


class Listener(BaseChatModel):
    """Запоминает каждый запрос, один раз вызывает инструмент и всегда отвечает одно и то же."""

    _llm_type = "listener"
    failure: Exception | None = None  # если он задан, им кончается каждый запрос

    def bind_tools(self, tools: Any, **kwargs: Any) -> Any:
        return self.bind(tool_name=tools[0].name)

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        received.append(list(messages))
        if self.failure:
            raise self.failure
        answer = AIMessage(ANSWER, response_metadata={"model_name": "listener"})
        if "tool_name" in kwargs and not isinstance(messages[-1], ToolMessage):
            answer.tool_calls = [tool_call(name=kwargs["tool_name"], args={}, id="1")]
        # Числа случайные: подогнать под них ответ не выйдет.
        sent = 50 * len(messages) + random.randint(1, 99)
        counted.append(sent)
        answer.usage_metadata = UsageMetadata(
            input_tokens=sent, output_tokens=5, total_tokens=sent + 5
        )
        return ChatResult(generations=[ChatGeneration(message=answer)])
