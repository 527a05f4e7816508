"""Errors that carry a fix, and how an error or a warning is told.

`str(error)` is the cause in one line, and `error.advice` is what to do about it.
This file needs no package outside Python itself, so it can report a missing one.
"""

import os
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from coursekit.base.secrets import redact

ROOT = Path(__file__).resolve().parents[2]
DISTRIBUTION = "langchain-lesson-05"
# The names under which the project's dependencies are imported.
PACKAGES = {"langchain", "langchain_core", "langchain_openai", "langgraph", "langsmith", "openai"}
PACKAGES |= {"dotenv", "pydantic", "charset_normalizer", "rich", "markdown_it", "nbformat"}
PACKAGES |= {"psutil", "time_machine", "pymorphy3", "filelock"}
RAISE_LIMIT = "увеличьте MODEL_MAX_TOKENS в .env."
FILTER_REASONS = {"content_filter", "blacklist"}  # OpenAI's `finish_reason`, and GigaChat's
FILTERED = "фильтр провайдера оборвал или заменил ответ."
REWORD = "переформулируйте запрос или смените модель."
RESTORE_BUILDER = (
    "если поверх него сохранён одноимённый файл из урока, верните прежний: "
    "git restore lesson_05/course_model.py. Ваш .env подойдёт и к нему."
)

E = TypeVar("E", bound=BaseException)
warned: set[object] = set()


class SettingsError(ValueError):
    """The settings cannot work."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(cause)
        self.advice = advice


class UnusableInput(Exception):
    """A command was given a file or a name that it cannot use."""


def advise(error: E, advice: str) -> E:
    """Attach the fix to any exception; it is then reported without a traceback."""
    vars(error)["advice"] = advice
    return error


def say(line: str) -> None:
    """Print a line on stderr, in its place among the script's own lines even in a pipe."""
    if sys.stdout and not sys.stdout.closed:
        sys.stdout.flush()
    print(line, file=sys.stderr)


def warn(line: str) -> None:
    """Print a line on stderr, once however often it comes up."""
    if line not in warned:
        warned.add(line)
        say(line)


def describe(error: BaseException) -> str:
    """Return the cause and the fix of a known failure, and the traceback of any other."""
    told = explanation(error)
    if told and os.environ.get("COURSE_DEBUG") != "1":
        return told
    return redact("".join(traceback.format_exception(error))) + told


def causes(error: BaseException | None) -> list[BaseException]:
    """Return the error, the one that led to it, and so on."""
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def shadowing(files: Iterable[Path], names: Iterable[str] = PACKAGES) -> SettingsError | None:
    """Return the error for a user's file that Python would import in place of a package."""
    for file in files:
        if file.stem in names and file.suffix == ".py":
            return SettingsError(
                f"файл {file} назван как пакет {file.stem}, и Python берёт его вместо пакета.",
                f"переименуйте файл, например в my_{file.name}.",
            )
    return None


def explanation(error: BaseException) -> str:
    """Return the cause and the fix, or nothing if the failure is not a known one."""
    if isinstance(error, BaseExceptionGroup):  # async code wraps what a task raised
        parts = [explanation(inner) for inner in error.exceptions]
        return "".join(dict.fromkeys(parts)) if all(parts) else ""
    known = _recognised(error) or error
    advice = getattr(known, "advice", None)
    return f"Ошибка: {known}\nЧто сделать: {advice}\n" if advice else ""


def _recognised(error: BaseException) -> SettingsError | None:
    """Name the cause of an error that was raised by code that knows nothing of this project."""
    answer = getattr(getattr(error, "ai_message", None), "response_metadata", {})
    if answer.get("finish_reason") == "length" or type(error).__name__ == "LengthFinishReasonError":
        return SettingsError("структурированный ответ оборван лимитом токенов.", RAISE_LIMIT)
    if (
        answer.get("finish_reason") in FILTER_REASONS
        or type(error).__name__ == "ContentFilterFinishReasonError"
    ):
        return SettingsError(FILTERED, REWORD)
    files = [Path(frame.f_code.co_filename) for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, KeyError) and "course_model.py" in [file.name for file in files[-2:]]:
        return SettingsError(f"course_model.py требует переменную {error}.", RESTORE_BUILDER)
    if isinstance(error, KeyError) and error.args == ("MODEL_NAME",):
        return SettingsError(
            "скрипт сам читает переменную MODEL_NAME, а она не задана.",
            "впишите в .env имя модели или, для работы без ключа, MODEL_NAME=offline.",
        )
    if type(error).__name__ == "OpenAIError" and "OPENAI_API_KEY" in str(error):
        return SettingsError(
            "скрипт сам создаёт клиент OpenAI, а ключа нет.",
            "передайте агенту build_model() из course_model вместо имени модели.",
        )
    if isinstance(error, ImportError | AttributeError):
        return _faulty_package(error, files)
    return None


def _faulty_package(error: ImportError | AttributeError, files: list[Path]) -> SettingsError | None:
    """Name a missing, old or shadowed package. `files` are the traceback's, the script first."""
    name = error.name if isinstance(error, ImportError) else getattr(error.obj, "__name__", "")
    package = str(name).partition(".")[0]
    if package not in PACKAGES:
        return None
    if files and (mistake := shadowing(files[0].parent.glob(f"{package}.py"))):
        return mistake
    if isinstance(error, ModuleNotFoundError) and name == package:
        cause = f"в этом Python нет пакета {package}."
    elif isinstance(error, ImportError) and (wrong := _too_old(package) or _inside(files, error)):
        cause = f"пакет {package} не той версии или повреждён: {wrong}."
    else:  # a student's own misspelt import keeps its traceback
        return None
    return SettingsError(
        cause,
        "включите виртуальное окружение или установите зависимости:\n"
        f'  python -m pip install -r "{ROOT / "requirements.txt"}"',
    )


def _too_old(package: str) -> str:
    version = str(getattr(sys.modules.get(package), "__version__", ""))
    old = package.startswith("langchain") and version.startswith("0.")
    return f"установлена {version}, а нужна 1.4 или новее" if old else ""


def _inside(files: list[Path], error: ImportError) -> str:
    """Quote an import that failed in a library or in this project, not in the user's file."""
    libraries = {"coursekit", "site-packages", "dist-packages"}
    return str(error).partition(" (")[0] if files and libraries & set(files[-1].parts) else ""
