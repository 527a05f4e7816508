"""Контекстное окно: что уходит в модель на каждом шаге.

Модель ничего не помнит, поэтому агент каждый раз отправляет ей всё заново:
системный промпт, историю и описания инструментов.

Запуск: python 02_window.py
"""

from collections.abc import Callable

from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, ModelResponse, wrap_model_call
from langchain.messages import AIMessage, AnyMessage, HumanMessage
from langchain.tools import tool

SYSTEM_PROMPT = "Вы помощник. Отвечайте кратко."
QUESTION = "Какая погода в Сан-Франциско?"

Handler = Callable[[ModelRequest], ModelResponse]


@tool
def get_weather(city: str) -> str:
    """Возвращает погоду в городе. Название города передавайте по-русски, как в вопросе."""
    return f"В городе {city} всегда солнечно!"


def show(message: AnyMessage) -> str:
    text = message.text.replace("\n", " ")
    if len(text) > 60:
        text = text[:57] + "..."
    line = f"{type(message).__name__:<14} {text!r}"
    if isinstance(message, AIMessage) and message.tool_calls:
        line += f"  tool_calls={[call['name'] for call in message.tool_calls]}"
    return line


@wrap_model_call
def window(request: ModelRequest, handler: Handler) -> ModelResponse:
    # Системное сообщение лежит отдельно от остальных, а без промпта равно None.
    sent = list(request.messages)
    if request.system_message is not None:
        sent.insert(0, request.system_message)

    # Каждый прошлый шаг оставил после вопроса один ответ модели.
    history = request.state["messages"]
    step = 1
    for message in history:
        if isinstance(message, HumanMessage):
            step = 1
        elif isinstance(message, AIMessage):
            step += 1

    # Встроенный инструмент провайдера задаётся словарём, и .name у него нет.
    tools = [t.get("name", t.get("type")) if isinstance(t, dict) else t.name for t in request.tools]

    print(f"--- шаг {step}, в модель уходит ---")
    for number, message in enumerate(sent, start=1):
        print(f"  {number}. {show(message)}")
    print("  сообщений в запросе:", len(sent))
    print("  сообщений в состоянии:", len(history))
    print("  инструменты в запросе:", tools)
    return handler(request)


def main() -> None:
    agent = create_agent(
        build_model(temperature=0, max_tokens=256),
        tools=[get_weather],
        system_prompt=SYSTEM_PROMPT,
        middleware=[window],
    )
    messages = agent.invoke({"messages": [HumanMessage(QUESTION)]})["messages"]

    print("\nСОСТОЯНИЕ ПОСЛЕ ПРОГОНА:", [type(message).__name__ for message in messages])
    print("ОТВЕТ:", messages[-1].text)


if __name__ == "__main__":
    main()
