"""Заготовка для задания. Сохраните её под именем prompt_report.py и пройдите по меткам R1–R7.

Условие лежит в README.md этой папки.

Запуск: python prompt_report.py
Что осталось сделать: python -m coursekit grade prompt_report.py
"""

from course_model import build_model
from langchain.agents import create_agent
from langchain.messages import HumanMessage

QUESTION = "Что сейчас с задачей 17?"

# R1. Опишите dataclass с ролью (viewer или editor) и названием проекта. Образец: пример 04.

# R2. В @dynamic_prompt верните базовые правила и строку о правах этой роли. Образец: пример 04.
#     system_prompt агенту не давайте: @dynamic_prompt заменит его целиком.

# R3. В @wrap_model_call допишите блок с проектом и сегодняшней датой. Образец: пример 05.

# R4. Напишите наблюдателя. Он печатает номер шага, все системные блоки, тип и первые 60 знаков
#     каждого сообщения и не падает без системного сообщения. Образцы: примеры 02 и 05.

# R5. Напишите один инструмент. Образец: пример 02.


def main() -> None:
    agent = create_agent(
        build_model(temperature=0, max_tokens=300),
        tools=[],  # R5
        middleware=[],  # R2, R3 и R4: порядок важен
        # R1. Назовите агенту свой dataclass.
    )
    for role in ("viewer", "editor"):
        print("РОЛЬ:", role)
        # R1. Передайте роль и проект в invoke.
        # R6. Вопрос у обеих ролей один и тот же. Посчитайте и напечатайте расход токенов этого
        #     прогона. Образец: пример 03 и упражнение exercises/7_usage.py.
        # R7. При сбое провайдера напечатайте тип исключения и не дайте скрипту упасть.
        #     Образец: упражнение exercises/8_failure.py.
        state = agent.invoke({"messages": [HumanMessage(QUESTION)]})
        print("  ответ:", state["messages"][-1].text)


if __name__ == "__main__":
    main()
