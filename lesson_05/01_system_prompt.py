"""Системный промпт: параметр агента, а не часть разговора.

Два агента получают один вопрос. Промпт меняет ответ, но в состояние не попадает.

Запуск: python 01_system_prompt.py
"""

from course_model import build_model
from langchain.agents import create_agent
from langchain.messages import HumanMessage

QUESTION = "Что такое очередь задач?"
SYSTEM_PROMPT = "Вы преподаёте программирование. Отвечайте по-русски, ровно одним предложением."


def main() -> None:
    model = build_model(temperature=0, max_tokens=1024)

    print("БЕЗ СИСТЕМНОГО ПРОМПТА")
    plain_agent = create_agent(model)
    state = plain_agent.invoke({"messages": [HumanMessage(QUESTION)]})
    print(state["messages"][-1].text)

    print("\nС СИСТЕМНЫМ ПРОМПТОМ")
    prompted_agent = create_agent(model, system_prompt=SYSTEM_PROMPT)
    state = prompted_agent.invoke({"messages": [HumanMessage(QUESTION)]})
    print(state["messages"][-1].text)

    # SystemMessage здесь нет: агент добавляет его к каждому запросу заново и не хранит.
    print("\nКЛЮЧИ СОСТОЯНИЯ ВТОРОГО АГЕНТА:", sorted(state))
    print("ТИПЫ СООБЩЕНИЙ В СОСТОЯНИИ:", [type(message).__name__ for message in state["messages"]])


if __name__ == "__main__":
    main()
