"""What a script shows on stderr, and how it ends. Needs no package outside Python itself."""

import atexit
import errno
import functools
import io
import os
import sys
import traceback
from pathlib import Path
from types import TracebackType

from coursekit.base.keys import redact

INTERRUPTED = 130
PACKAGES = {"langchain", "langchain_core", "langchain_openai", "langgraph", "openai"}
PACKAGES |= {"dotenv", "charset_normalizer", "rich"}


def install() -> None:
    """Make any text printable, and explain the errors that a script does not catch."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    sys.excepthook = _excepthook
    atexit.register(_flush_stdout)


@functools.cache
def warn(line: str) -> None:
    """Print a line on stderr, once however often it comes up."""
    print(line, file=sys.stderr)


def describe(error: BaseException) -> str:
    """Return the cause and the fix of a known failure, and the traceback of any other."""
    explanation = _explain(error)
    if explanation and os.environ.get("COURSE_DEBUG") != "1":
        return explanation
    return redact("".join(traceback.format_exception(error))) + explanation


def reader_left(error: BaseException) -> bool:
    """Tell whether the error is a closed pipe, as after `| head`."""
    if os.name == "nt" and isinstance(error, OSError) and error.filename is None:
        return error.errno in (errno.EPIPE, errno.EINVAL)
    return isinstance(error, BrokenPipeError)


def _explain(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):  # async code wraps what a task raised
        parts = [_explain(inner) for inner in error.exceptions]
        return "".join(dict.fromkeys(parts)) if all(parts) else ""
    if isinstance(error, ModuleNotFoundError) and error.name in PACKAGES:
        requirements = Path(__file__).resolve().parents[2] / "requirements.txt"
        return (
            f"Ошибка: в этом Python нет пакета {error.name}.\n"
            "Что сделать: включите виртуальное окружение или установите зависимости:\n"
            f'  python -m pip install -r "{requirements}"\n'
        )
    if advice := getattr(error, "advice", None):
        return f"Ошибка: {error}\nЧто сделать: {advice}\n"
    return ""


def _excepthook(_: type[BaseException], error: BaseException, __: TracebackType | None) -> None:
    if isinstance(error, KeyboardInterrupt) and os.environ.get("COURSE_DEBUG") != "1":
        sys.exit(INTERRUPTED)
    if reader_left(error):
        sys.exit(0)
    _flush_stdout()
    sys.stderr.write(describe(error))


def _flush_stdout() -> None:
    try:
        if sys.stdout and not sys.stdout.closed:
            sys.stdout.flush()
    except OSError as error:
        if reader_left(error):  # Python flushes once more at exit, and would complain
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
