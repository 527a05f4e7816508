"""Проверка упражнений: даёт агенту модель, которая запоминает запросы, и смотрит, что в них.

Этот файл править не нужно. Ответов на упражнения в нём нет.
"""

import io
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

# course_model лежит папкой выше. Его импорт включает понятные сообщения об ошибках.
sys.path.append(str(Path(__file__).resolve().parent.parent))
import_module("course_model")

from langchain.chat_models import BaseChatModel
from langchain.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

RULES = "Не называйте цен."
received: list[list[BaseMessage]] = []
printed = io.StringIO()


class Listener(BaseChatModel):
    """Имитация модели: запоминает каждый запрос и всегда отвечает одно и то же."""

    _llm_type = "listener"

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        received.append(list(messages))
        return ChatResult(generations=[ChatGeneration(message=AIMessage("[имитация] Приняла."))])


def prompt_for(agent: Any, **context: str) -> str:
    """Задать вопрос и вернуть текст системных сообщений, которые дошли до модели."""
    before = len(received)
    agent.invoke({"messages": [HumanMessage("Что нового?")]}, context=context or None)
    sent = received[-1] if len(received) > before else []
    return " ".join(message.text for message in sent if isinstance(message, SystemMessage))


def has_rules(agent: Any) -> bool:
    return RULES in prompt_for(agent)


def has_rules_and_project(agent: Any) -> bool:
    first, second = prompt_for(agent, project="Маяк"), prompt_for(agent, project="Компас")
    each_has_its_own = "Маяк" in first and "Компас" in second
    each_lacks_the_other = "Компас" not in first and "Маяк" not in second
    return RULES in first and RULES in second and each_has_its_own and each_lacks_the_other


def prints_what_is_sent(agent: Any) -> bool:
    if not has_rules_and_project(agent):
        return False
    shown = printed.getvalue()
    return shown.count(RULES) >= 2 and "Маяк" in shown and "Компас" in shown


def rights_follow_the_role(agent: Any) -> bool:
    viewer, editor = prompt_for(agent, role="viewer"), prompt_for(agent, role="editor")
    reading, editing = "только чтение", "можно править"
    viewer_is_right = reading in viewer and editing not in viewer
    return viewer_is_right and editing in editor and reading not in editor


def examples_come_once(agent: Any) -> bool:
    questions = ["курьер опоздал", "спасибо за подарок"]
    state: list[BaseMessage] = []
    for question in questions:
        state = agent.invoke({"messages": [*state, HumanMessage(question)]})["messages"]
    if [request[-1].text for request in received] != questions:
        return False
    for request in received:
        text = " ".join(message.text for message in request)
        for example in ("всё пришло вовремя", "ХВАЛИТ", "коробка помята", "РУГАЕТ"):
            if text.count(example) != 1:
                return False
    return len(state) == 2 * len(questions)


class Exercise(NamedTuple):
    is_solved: Callable[[Any], bool]
    wanted: str
    hint: str


EXERCISES = {
    1: Exercise(
        has_rules,
        f"модель получает правило «{RULES}» в системном сообщении.",
        "сравните вызов create_agent с примером 01. Какими именами там названы аргументы?",
    ),
    2: Exercise(
        has_rules_and_project,
        f"в системном сообщении есть и правило «{RULES}», и проект этого запуска.",
        "что стало со статическим промптом в примере 04? Чем оказалась строка из @dynamic_prompt?",
    ),
    3: Exercise(
        prints_what_is_sent,
        "модель получает правило и проект этого запуска, и то же самое печатает наблюдатель.",
        "запрос идёт по списку middleware слева направо. Что с ним уже было, когда его печатают?",
    ),
    4: Exercise(
        has_rules_and_project,
        f"в системном сообщении есть и правило «{RULES}», и проект этого запуска.",
        "какой запрос получает handler? Прочитайте в примере 05 комментарий про override.",
    ),
    5: Exercise(
        rights_follow_the_role,
        "первый запуск, от viewer, получает «только чтение», а второй, от editor, «можно править».",
        "роль приходит с каждым запуском. Откуда её берёт промпт в примере 04, а откуда ваш?",
    ),
    6: Exercise(
        examples_come_once,
        "каждый пример приходит модели по одному разу, вопрос стоит последним, "
        "а в состоянии примеров нет.",
        "то, что вернул хук, остаётся в состоянии. Как пример 07 меняет только один запрос?",
    ),
}


def show_what_happened() -> None:
    if not received:
        print("Модель не получила ни одного запроса.")
    for number, request in enumerate(received, start=1):
        print(f"Модель получила в запросе {number}:")
        for message in request:
            print(f"  {type(message).__name__:<14} {message.text!r}")
    if printed.getvalue():
        print("Ваш код напечатал:")
        for line in printed.getvalue().splitlines():
            print(f"  {line}")


def check(number: int, make_agent: Callable[[BaseChatModel], Any]) -> None:
    exercise = EXERCISES[number]
    print(f"Упражнение {number}. Нужно: {exercise.wanted}")
    print("Вместо модели здесь имитация, она только запоминает запросы.\n", flush=True)
    try:
        with redirect_stdout(printed):
            is_solved = exercise.is_solved(make_agent(Listener()))
    except Exception as error:
        is_solved = False
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename == make_agent.__code__.co_filename]
        where = f" в строке {own[-1].lineno}" if own else ""
        print(f"Агент упал{where}. {type(error).__name__}: {error}")
    show_what_happened()
    if not is_solved:
        print(f"\nПока не так. Подсказка: {exercise.hint}")
        sys.exit(1)

    following = list(Path(__file__).parent.glob(f"{number + 1}_*.py"))
    if following:
        print(f"\nВерно! Следующее упражнение: {following[0].name}")
    else:
        print("\nВерно, и это было последнее! Дальше задание, а заготовка к нему лежит папкой")
        print("выше: prompt_report_starter.py")
