"""Упражнение 5. У всех одни и те же права.

Агент один, а пользователи разные: viewer только читает, editor может править. Проверка
запускает агента от каждого. Сделайте так, чтобы каждый получал свои права.
Первую фразу промпта оставьте как есть.

Запуск: python 5_role.py
"""

from dataclasses import dataclass
from typing import Any

from check import check
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, dynamic_prompt
from langchain.chat_models import BaseChatModel

RIGHTS = {"viewer": "только чтение", "editor": "можно править"}

role = "viewer"


@dataclass
class Context:
    """Данные одного запуска. Их передаёт проверка."""

    role: str


@dynamic_prompt
def rights_prompt(request: ModelRequest[Context]) -> str:
    return f"Вы помощник команды. Права пользователя: {RIGHTS[role]}."


def make_agent(model: BaseChatModel) -> Any:
    return create_agent(model, middleware=[rights_prompt], context_schema=Context)


if __name__ == "__main__":
    check(5, make_agent)
