"""Упражнение 2. Правило пропало.

Агент соблюдал правило о ценах, пока ему не стали сообщать название проекта.
Сделайте так, чтобы модель получала и то и другое.

Запуск: python 2_lost_rules.py
"""

from dataclasses import dataclass
from typing import Any

from check import check
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, dynamic_prompt
from langchain.chat_models import BaseChatModel

RULES = "Не называйте цен."


@dataclass
class Context:
    """Данные одного запуска. Их передаёт проверка."""

    project: str


@dynamic_prompt
def project_prompt(request: ModelRequest[Context]) -> str:
    return f"Проект: {request.runtime.context.project}."


def make_agent(model: BaseChatModel) -> Any:
    return create_agent(
        model,
        system_prompt=RULES,
        middleware=[project_prompt],
        context_schema=Context,
    )


if __name__ == "__main__":
    check(2, make_agent)
