"""Упражнение 3. Наблюдатель показывает не то.

Промпт собран верно, а в отладочной печати стоит другой. Сделайте так, чтобы наблюдатель
печатал то, что уходит в модель.

Запуск: python 3_observer.py
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from check import check
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, ModelResponse, dynamic_prompt, wrap_model_call
from langchain.chat_models import BaseChatModel

RULES = "Не называйте цен."


@dataclass
class Context:
    """Данные одного запуска. Их передаёт проверка."""

    project: str


Request = ModelRequest[Context]


@dynamic_prompt
def project_prompt(request: Request) -> str:
    return f"{RULES} Проект: {request.runtime.context.project}."


@wrap_model_call
def show_system(request: Request, handler: Callable[[Request], ModelResponse]) -> ModelResponse:
    print("наблюдатель видит:", request.system_message.text if request.system_message else None)
    return handler(request)


def make_agent(model: BaseChatModel) -> Any:
    return create_agent(model, middleware=[show_system, project_prompt], context_schema=Context)


if __name__ == "__main__":
    check(3, make_agent)
