"""Упражнение 6. Примеры копятся.

Агент оценивает отзывы, а форму ответа ему показывают две пары сообщений. Проверка присылает
два отзыва в одном разговоре. Сделайте так, чтобы примеры не копились и не заслоняли вопрос.

Может пригодиться: from langchain.agents.middleware import wrap_model_call

Запуск: python 6_examples.py
"""

from typing import Any

from check import check
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import before_model
from langchain.chat_models import BaseChatModel
from langchain.messages import AIMessage, AnyMessage, HumanMessage
from langgraph.runtime import Runtime

INSTRUCTION = "Оцените отзыв одним словом."


def example_pairs() -> list[AnyMessage]:
    return [
        HumanMessage("всё пришло вовремя"),
        AIMessage("ХВАЛИТ"),
        HumanMessage("коробка помята"),
        AIMessage("РУГАЕТ"),
    ]


@before_model
def add_examples(state: AgentState, runtime: Runtime) -> dict[str, Any]:
    return {"messages": example_pairs()}


def make_agent(model: BaseChatModel) -> Any:
    return create_agent(model, system_prompt=INSTRUCTION, middleware=[add_examples])


if __name__ == "__main__":
    check(6, make_agent)
