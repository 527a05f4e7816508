"""Проверка упражнений: даёт агенту модель, которая запоминает запросы, и смотрит, что в них.

Этот файл править не нужно. Ответов на упражнения в нём нет.
"""

import logging
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path

# course_model лежит папкой выше. Его импорт включает понятные сообщения об ошибках.
sys.path.append(str(Path(__file__).resolve().parent.parent))
import_module("course_model")

from check_model import printed, received
from check_rules import EXERCISES, NotYet, Solution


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


def show_crash(error: BaseException, solution: Solution) -> None:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename == solution.__code__.co_filename]
    where = f" в строке {own[-1].lineno}" if own else ""
    name = type(error).__name__
    print(f"Ваш код упал{where}. {name}: {str(error).removeprefix(f'{name}: ')}")


def listen_to_logging() -> None:
    """Обработчики logging, созданные до проверки, помнят настоящий экран и пишут мимо неё."""
    for logger in (logging.root, *logging.root.manager.loggerDict.values()):
        for handler in getattr(logger, "handlers", []):
            if getattr(handler, "stream", None) in (sys.stdout, sys.stderr):
                handler.setStream(printed)


def check(number: int, solution: Solution) -> None:
    judge, wanted = EXERCISES[number]
    print(f"Упражнение {number}. Нужно: {wanted}")
    print("Вместо модели здесь имитация, она только запоминает запросы.\n", flush=True)
    listen_to_logging()
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            judge(solution)
    except NotYet as verdict:
        show_what_happened()
        if verdict.__cause__:
            show_crash(verdict.__cause__, solution)
        print(f"\nПока не так: {verdict}")
        if verdict.hint:
            print(f"Подсказка: {verdict.hint}")
        sys.exit(1)
    except Exception as error:
        show_what_happened()
        show_crash(error, solution)
        print("\nПока не так: сначала исправьте эту ошибку.")
        sys.exit(1)

    show_what_happened()
    following = list(Path(__file__).parent.glob(f"{number + 1}_*.py"))
    if following:
        print(f"\nВерно! Следующее упражнение: {following[0].name}")
    else:
        print("\nВерно, и это было последнее! Дальше задание, а заготовка к нему лежит папкой")
        print("выше: prompt_report_starter.py")
