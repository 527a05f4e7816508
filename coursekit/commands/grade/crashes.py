"""A solution that did not run to its end fails only if it would on any machine."""

import ast
import importlib.util
import re
import sys
import traceback
from pathlib import Path

from coursekit.base.text import one_line
from coursekit.commands.grade.slips import fix_for
from coursekit.commands.grade.trial import Trial
from coursekit.commands.grade.verdict import Fault
from coursekit.observe.diagnosis import mistakes, set_up_mistake
from coursekit.runner.scripts import is_notebook, line_of_error, place

RUN_IT = "Запустите файл сами и прочитайте сообщение."
MAY_BE_OURS = (
    "Запустите файл сами. Если у вас он работает, дело в проверке: она идёт без сети, без ключей, "
    "без терминала и ввода, на другой системе и только со сданными файлами."
)
# Python defines these on Windows or in Jupyter.
DEFINED_ELSEWHERE = ("WindowsError", "get_ipython", "display")
_NEEDS_3_12 = r"f-string|^\s*(type \w+|(def|class) \w+\[)|\bf([\"']).*\{[^}]*\3"


def unreadable(script: Path) -> Fault | None:
    source = script.read_bytes()
    try:
        importlib.util.decode_source(source)
    except (SyntaxError, UnicodeDecodeError):
        return Fault("Python не прочтёт этот файл: он не в UTF-8.", "Сохраните его в UTF-8.", True)
    if b"\0" in source:
        return Fault("Это не текст программы: в файле есть нулевые байты.", unsure=True)
    try:
        compile(source, script.name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    except SyntaxError as error:
        seen = f"{type(error).__name__}{place(script, error.lineno or 1)}: {error.msg}."
        if is_notebook(source):
            return Fault(seen, "Возможно, это команда Jupyter, которой проверка не знает.", True)
        if sys.version_info < (3, 12) and re.search(_NEEDS_3_12, f"{error.text} {error.msg}"):
            return Fault(seen, "Возможно, решение написано для Python 3.12 или новее.", True)
        return Fault(seen, RUN_IT)
    return None


def unfinished(normal: Trial) -> Fault | None:
    error, is_complete = normal.outcome.error, len(normal.finished) >= 2
    known = mistakes([run for run in normal.journal.runs if run.error])
    if known and not is_complete:
        return Fault(f"{known[0].cause} {normal.described(normal.errors[0])}", known[0].fix)
    if error and not isinstance(error, SystemExit):
        seen = f"Скрипт упал. {normal.described(error)}"
        if mistake := set_up_mistake(error, normal.journal):
            return Fault(f"{seen} {mistake.cause}", mistake.fix)
        return _crash(seen, error, normal, RUN_IT)
    if normal.errors and not is_complete:
        hidden = normal.errors[0]
        seen = f"except скрыл не сбой провайдера, а ошибку скрипта. {normal.described(hidden)}"
        return _crash(
            seen, hidden, normal, "Исправьте её и подумайте, какие исключения стоит ловить."
        )
    if error and (normal.outcome.exit_code or not is_complete):
        return _early_exit(error, normal)
    return _little_to_judge(normal)


def _crash(seen: str, error: BaseException, normal: Trial, tip_if_certain: str) -> Fault:
    if fix := fix_for(error):
        return Fault(seen, fix)
    if _is_certain(error, normal):
        return Fault(seen, tip_if_certain)
    return Fault(seen, MAY_BE_OURS, unsure=True)


def _early_exit(error: BaseException, normal: Trial) -> Fault:
    where = place(normal.script, line_of_error(normal.script, error))
    seen = (
        f"Скрипт вышел через sys.exit(){where} с кодом {normal.outcome.exit_code}, "
        f"сделав прогонов: {len(normal.finished)}. {one_line(normal.outcome.message)}"
    )
    return Fault(seen.strip(), MAY_BE_OURS, unsure=True)


def _little_to_judge(normal: Trial) -> Fault | None:
    """Return a fault if the script ended well, but ran no agent or printed nothing readable."""
    if not normal.finished:
        seen = "Агент из create_agent ни разу не обратился к модели."
        files = [path for path in normal.script.parent.rglob("*.py") if path.is_file()]
        has_agent = any(b"create_agent" in path.read_bytes() for path in files)
        if has_agent and (normal.output.strip() or normal.inputs):  # it may have said why it left
            return Fault(seen, MAY_BE_OURS, unsure=True)
        return Fault(seen, "Доходит ли дело до invoke, и все ли обёртки вызывают handler?")
    if normal.inputs and len(normal.finished) < 2:
        return Fault("Скрипт спрашивает через input(), и прогон был один.", MAY_BE_OURS, True)
    if "\ufffd" in normal.output:
        return Fault("Скрипт печатает не в UTF-8, и его вывод не прочесть.", MAY_BE_OURS, True)
    return None


def _is_certain(error: BaseException, normal: Trial) -> bool:
    if isinstance(error, NameError):
        return _is_never_defined(error.name, normal.script.read_bytes())
    if isinstance(error, ZeroDivisionError):  # `tokens / seconds` fails only on our instant model
        return not normal.journal.answers
    if type(error) not in (TypeError, ValueError, NotImplementedError):
        return False
    # LangChain's own complaint about how it is used, such as a tool with no docstring.
    modules = [frame.f_globals["__name__"] for frame, _ in traceback.walk_tb(error.__traceback__)]
    is_langchains = bool(modules) and modules[-1].startswith(("langchain.", "langchain_core."))
    return is_langchains or str(error).startswith("create_agent()")


def _is_never_defined(name: str | None, source: bytes) -> bool:
    """Tell whether nothing sets the name. A `try: import` may have failed only here."""
    if name is None or name in DEFINED_ELSEWHERE or is_notebook(source):
        return False
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id == name:
            return False
        if isinstance(node, ast.alias):
            imported = node.asname or node.name.partition(".")[0]
            if imported in (name, "*"):
                return False
    return True
