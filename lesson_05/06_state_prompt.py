"""Промпт из состояния: чем длиннее разговор, тем короче просим отвечать.

Один вопрос задаётся дважды: сам по себе и после долгой переписки.

Запуск: python 06_state_prompt.py
"""

from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, dynamic_prompt
from langchain.messages import AIMessage, AnyMessage, HumanMessage

# В HISTORY ровно столько сообщений, так что с новым вопросом порог будет превышен.
LONG_TALK = 6

BASE_PROMPT = "Вы помощник службы поддержки. Отвечайте по-русски."
QUESTION = "Как отменить заказ?"
HISTORY: list[AnyMessage] = [
    HumanMessage("Здравствуйте, я жду заказ 4412."),
    AIMessage("Здравствуйте! Заказ 4412 собирают на складе."),
    HumanMessage("Когда его привезут?"),
    AIMessage("Курьер приедет в пятницу."),
    HumanMessage("А раньше нельзя? В четверг я уезжаю."),
    AIMessage("К сожалению, раньше пятницы не получится."),
]


@dynamic_prompt
def prompt_for_length(request: ModelRequest) -> str:
    count = len(request.state["messages"])
    if count > LONG_TALK:
        prompt = f"{BASE_PROMPT} Разговор затянулся, отвечайте одним предложением."
    else:
        prompt = f"{BASE_PROMPT} Отвечайте подробно, с примером."
    print("  сообщений в состоянии:", count)
    print(f"  промпт: {prompt!r}")
    return prompt


def main() -> None:
    agent = create_agent(
        build_model(temperature=0, max_tokens=1024),
        middleware=[prompt_for_length],
    )

    print("КОРОТКИЙ РАЗГОВОР")
    state = agent.invoke({"messages": [HumanMessage(QUESTION)]})
    print("  ответ:", state["messages"][-1].text)

    print("\nДЛИННЫЙ РАЗГОВОР")
    state = agent.invoke({"messages": [*HISTORY, HumanMessage(QUESTION)]})
    print("  ответ:", state["messages"][-1].text)


if __name__ == "__main__":
    main()
