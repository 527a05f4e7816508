"""Промпт из состояния: чем длиннее разговор, тем короче просим отвечать.

Один вопрос задаётся дважды: сам по себе и после долгой переписки.

Запуск: python 06_state_prompt.py
"""

from collections.abc import Callable

from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, ModelResponse, dynamic_prompt, wrap_model_call
from langchain.messages import AIMessage, AnyMessage, HumanMessage

# В HISTORY ровно столько сообщений, так что с новым вопросом порог будет превышен.
LONG_TALK = 6

BASE = "Вы помощник службы поддержки. Отвечайте по-русски."
QUESTION = "Как отменить заказ?"
HISTORY: list[AnyMessage] = [
    HumanMessage("Здравствуйте, я жду заказ 4412."),
    AIMessage("Здравствуйте! Заказ 4412 собирают на складе."),
    HumanMessage("Когда его привезут?"),
    AIMessage("Курьер приедет в пятницу."),
    HumanMessage("А раньше нельзя? В четверг я уезжаю."),
    AIMessage("К сожалению, раньше пятницы не получится."),
]

Handler = Callable[[ModelRequest], ModelResponse]


@dynamic_prompt
def length_aware_prompt(request: ModelRequest) -> str:
    if len(request.state["messages"]) > LONG_TALK:
        return f"{BASE} Разговор затянулся, отвечайте одним предложением."
    return f"{BASE} Отвечайте подробно, с примером."


@wrap_model_call
def show_system(request: ModelRequest, handler: Handler) -> ModelResponse:
    text = request.system_message.text if request.system_message else None
    print("  сообщений в состоянии:", len(request.state["messages"]))
    print(f"  промпт: {text!r}")
    return handler(request)


def main() -> None:
    agent = create_agent(
        build_model(temperature=0, max_tokens=1024),
        middleware=[length_aware_prompt, show_system],
    )

    print("КОРОТКИЙ РАЗГОВОР")
    state = agent.invoke({"messages": [HumanMessage(QUESTION)]})
    print("  ответ:", state["messages"][-1].text)

    print("\nДЛИННЫЙ РАЗГОВОР")
    state = agent.invoke({"messages": [*HISTORY, HumanMessage(QUESTION)]})
    print("  ответ:", state["messages"][-1].text)


if __name__ == "__main__":
    main()
