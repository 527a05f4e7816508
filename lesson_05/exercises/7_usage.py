"""Упражнение 7. Каждый следующий прогон дороже.

Функция задаёт агенту вопрос и возвращает число входных токенов. Вопросы похожи, а второй
выходит вдвое дороже первого. Сделайте так, чтобы она считала только свой прогон, и весь.

Запуск: python 7_usage.py
"""

from check import check
from langchain.agents import create_agent
from langchain.chat_models import BaseChatModel
from langchain.messages import HumanMessage
from langchain.tools import tool
from langchain_core.callbacks import UsageMetadataCallbackHandler

usage = UsageMetadataCallbackHandler()


@tool
def count_tasks() -> str:
    """Узнать, сколько задач открыто."""
    return "Открыто три задачи."


def input_tokens(model: BaseChatModel, question: str) -> int:
    agent = create_agent(model, tools=[count_tasks])
    agent.invoke({"messages": [HumanMessage(question)]}, config={"callbacks": [usage]})
    # Ключи в usage_metadata — имена моделей, а расход лежит в значениях.
    return sum(tokens["input_tokens"] for tokens in usage.usage_metadata.values())


if __name__ == "__main__":
    check(7, input_tokens)
