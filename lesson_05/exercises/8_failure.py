"""Упражнение 8. Один сбой пойман, а другой роняет скрипт.

Отказ в запросе функция переживает, а на таймауте падает. Сделайте так, чтобы при любом сбое
провайдера она печатала его тип. Ошибку в самом скрипте прятать нельзя.

Запуск: python 8_failure.py
"""

from check import check
from langchain.agents import create_agent
from langchain.chat_models import BaseChatModel
from langchain.messages import HumanMessage
from langchain_core.exceptions import ModelInvalidRequestError


def print_answer(model: BaseChatModel, question: str) -> None:
    agent = create_agent(model)
    try:
        state = agent.invoke({"messages": [HumanMessage(question)]})
    except ModelInvalidRequestError as error:
        print("сбой провайдера:", type(error).__name__)
        return
    print("ответ:", state["messages"][-1].text)


if __name__ == "__main__":
    check(8, print_answer)
