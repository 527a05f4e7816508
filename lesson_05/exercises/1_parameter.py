"""Упражнение 1. Агент не создаётся.

Магазин запретил помощнику называть цены, и правило записали в промпт. Но до модели дело
не доходит. Найдите одну ошибку в make_agent и исправьте её.

Запуск: python 1_parameter.py
"""

from typing import Any

from check import check
from langchain.agents import create_agent
from langchain.chat_models import BaseChatModel

RULES = "Не называйте цен."


def make_agent(model: BaseChatModel) -> Any:
    return create_agent(model, prompt=RULES)


if __name__ == "__main__":
    check(1, make_agent)
