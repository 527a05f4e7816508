"""Упражнение 4. Блок дописан, но не дошёл.

Обёртка дописывает к промпту блок с проектом. Ошибок нет, а модель о проекте не знает.
Найдите, где блок теряется.

Запуск: python 4_lost_block.py
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from check import check
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, ModelResponse, wrap_model_call
from langchain.chat_models import BaseChatModel
from langchain.messages import SystemMessage

RULES = "Не называйте цен."


@dataclass
class Context:
    """Данные одного запуска. Их передаёт проверка."""

    project: str


Request = ModelRequest[Context]


@wrap_model_call
def add_project(request: Request, handler: Callable[[Request], ModelResponse]) -> ModelResponse:
    blocks = request.system_message.content_blocks if request.system_message else []
    text = f"Проект: {request.runtime.context.project}."
    message = SystemMessage(content_blocks=[*blocks, {"type": "text", "text": text}])
    request.override(system_message=message)
    return handler(request)


def make_agent(model: BaseChatModel) -> Any:
    return create_agent(
        model, system_prompt=RULES, middleware=[add_project], context_schema=Context
    )


if __name__ == "__main__":
    check(4, make_agent)
