"""Валютный агент: три реплики в одном разговоре, и промпт меняется по ходу дела.

Историю между запусками хранит checkpointer. Без него счёт конвертаций всегда начинался бы с нуля.

Запуск: python extra_currency.py
"""

from typing import Literal

from course_model import build_model
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import ModelRequest, after_model, dynamic_prompt
from langchain.messages import AIMessage, HumanMessage, ToolMessage
from langchain.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.runtime import Runtime

Currency = Literal["USD", "EUR", "RUB"]

# Учебные курсы в рублях, не настоящие.
RATES = {"USD": 80, "EUR": 100, "RUB": 1}
BASE_PROMPT = "Вы пересчитываете валюту, только через инструмент convert."
# По числу сделанных конвертаций. Последний стиль действует и дальше.
STYLES = [
    "Поздоровайтесь.",
    "Предупредите, что курс учебный.",
    "Называйте только сумму.",
]
QUESTIONS = ["Сколько будет 100 USD в RUB?", "А 50 EUR в USD?", "Переведи 2000 RUB в EUR."]


@tool
def convert(amount: float, source: Currency, target: Currency) -> str:
    """Пересчитать сумму из валюты source в валюту target."""
    return f"{amount:.2f} {source} = {amount * RATES[source] / RATES[target]:.2f} {target}"


@dynamic_prompt
def prompt_for_progress(request: ModelRequest) -> str:
    # Длина истории не годится: одна конвертация добавляет в неё четыре сообщения.
    done = sum(
        isinstance(message, ToolMessage) and message.status == "success"
        for message in request.state["messages"]
    )
    style = STYLES[min(done, len(STYLES) - 1)]
    print(f"  конвертаций: {done}, стиль: {style!r}")
    return f"{BASE_PROMPT} {style}"


@after_model
def log_usage(state: AgentState, runtime: Runtime) -> None:
    answer = state["messages"][-1]
    if isinstance(answer, AIMessage) and (usage := answer.usage_metadata):
        print(f"    токены: вход {usage['input_tokens']}, выход {usage['output_tokens']}")
    else:
        print("    провайдер не сообщил расход токенов")


def main() -> None:
    agent = create_agent(
        build_model(temperature=0, max_tokens=256),
        tools=[convert],
        middleware=[prompt_for_progress, log_usage],
        checkpointer=InMemorySaver(),
    )
    for question in QUESTIONS:
        print("ВОПРОС:", question)
        state = agent.invoke(
            {"messages": [HumanMessage(question)]}, config={"configurable": {"thread_id": "1"}}
        )
        print("  ответ:", state["messages"][-1].text)
    print("СООБЩЕНИЙ В РАЗГОВОРЕ:", len(state["messages"]))


if __name__ == "__main__":
    main()
