"""Шаблоны промптов: от str.format до цепочки, и то же самое через create_agent.

Главное правило: текст пользователя бывает значением, но никогда не шаблоном.

Запуск: python extra_templates.py
"""

from course_model import build_model
from langchain.agents import create_agent
from langchain.messages import HumanMessage
from langchain_core.prompts import ChatPromptTemplate, PromptTemplate

RULES = "Вы преподаёте {subject}. Отвечайте одним предложением."
SUBJECT = "Python"
QUESTION = "Что значит {name} в f-строке?"
CHAT = ChatPromptTemplate.from_messages([("system", RULES), ("human", "{question}")])


def three_ways() -> None:
    print("ТРИ СПОСОБА ПОДСТАВИТЬ ЗНАЧЕНИЕ")
    print("  str.format:    ", RULES.format(subject=SUBJECT))
    print("  PromptTemplate:", PromptTemplate.from_template(RULES).format(subject=SUBJECT))
    print("  ChatPromptTemplate ждёт:", CHAT.input_variables)

    # Вопрос попадает в HumanMessage как есть: скобки внутри значения ничего не значат.
    value = CHAT.invoke({"subject": SUBJECT, "question": QUESTION})
    print(f"    строкой: {value.to_string()!r}")
    print("    сообщениями:")
    for message in value.to_messages():
        print(f"      {type(message).__name__:<14} {message.text!r}")


def pitfalls() -> None:
    print("\nПРОПУЩЕНА ПЕРЕМЕННАЯ")
    try:
        CHAT.format(subject=SUBJECT)
    except KeyError as error:
        print("  KeyError:", error)

    print("\nСКОБКИ В САМОМ ШАБЛОНЕ УДВАИВАЮТ")
    json_prompt = PromptTemplate.from_template('Верните {{"topic": "{subject}"}}')
    print(" ", json_prompt.format(subject=SUBJECT))

    print("\nВОПРОС ВКЛЕЕН В ШАБЛОН: ТАК НЕЛЬЗЯ")
    glued = PromptTemplate.from_template(f"Ответьте: {QUESTION}")
    print("  шаблон теперь ждёт:", glued.input_variables)


def chain_and_agent() -> None:
    model = build_model(temperature=0, max_tokens=256)

    print("\nЦЕПОЧКА prompt | model")
    chain = CHAT | model
    print("  ответ:", chain.invoke({"subject": SUBJECT, "question": QUESTION}).text)

    # Модель получит те же два сообщения. Сам агент в промпт ничего не подставляет.
    print("\nТО ЖЕ ЧЕРЕЗ create_agent")
    agent = create_agent(model, system_prompt=RULES.format(subject=SUBJECT))
    print("  ответ:", agent.invoke({"messages": [HumanMessage(QUESTION)]})["messages"][-1].text)


def main() -> None:
    three_ways()
    pitfalls()
    chain_and_agent()


if __name__ == "__main__":
    main()
