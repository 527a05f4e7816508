"""Gives one solution its verdict. It runs in a process that is thrown away afterwards."""

import importlib.util
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import FrameType

from coursekit.base.text import one_line
from coursekit.commands.grade import output_checks, prompt_checks
from coursekit.commands.grade.attempt import Attempt, Solution
from coursekit.commands.grade.verdict import Fault, Verdict
from coursekit.commands.grade.work import Work

CHECKS = {
    "R1": prompt_checks.r1_context,
    "R2": prompt_checks.r2_dynamic_prompt,
    "R3": prompt_checks.r3_appended_block,
    "R4": output_checks.r4_observer,
    "R5": prompt_checks.r5_one_tool,
    "R6": output_checks.r6_usage,
    "R7": output_checks.r7_provider_failure,
    "C1": prompt_checks.c1_same_at_every_step,
    "C2": prompt_checks.c2_base_comes_first,
    "C3": prompt_checks.c3_roles_differ,
    "C4": prompt_checks.c4_clean_state,
    "C5": output_checks.c5_observer_first,
}
RUN_IT = "Запустите файл сами и прочитайте сообщение."
USE_BUILDER = f"{RUN_IT} Учтите: при проверке есть только модель из course_model.build_model."


def judge(solution: Solution) -> Verdict:
    if fault := _unreadable(solution.path):
        return Verdict(fatal=fault)
    work = Work(solution)
    if fault := _unfinished(work.normal, solution.path):
        return Verdict(fatal=fault)
    return Verdict({name: fault for name, check in CHECKS.items() if (fault := check(work))})


def line_in(path: Path, frames: Iterable[tuple[FrameType, int]]) -> str:
    """Return " в строке N" for the first of the frames that is the solution's own."""
    own = (line for frame, line in frames if frame.f_code.co_filename == str(path))
    return next((f" в строке {line}" for line in own), "")


def _unreadable(path: Path) -> Fault | None:
    source = path.read_bytes()
    try:
        importlib.util.decode_source(source)
    except (SyntaxError, UnicodeDecodeError):
        return Fault("Python не прочтёт этот файл: он не в UTF-8.", "Сохраните его в UTF-8.")
    try:
        compile(source, path.name, "exec")
    except SyntaxError as error:
        return Fault(f"{type(error).__name__} в строке {error.lineno or 1}: {error.msg}.", RUN_IT)
    return None


def _unfinished(normal: Attempt, path: Path) -> Fault | None:
    def line(error: BaseException) -> str:
        return line_in(path, reversed(list(traceback.walk_tb(error.__traceback__))))

    def described(error: BaseException) -> str:
        return f"{type(error).__name__}{line(error)}: {one_line(str(error), 200).rstrip('.')}."

    error, complete = normal.outcome.error, len(normal.finished) >= 2
    if normal.record.returned_none:
        where = f" {described(normal.errors[0])}" if normal.errors else ""
        return Fault(
            f"Обёртка {normal.record.returned_none[0]} вернула None.{where}",
            "Что агент ждёт от обёртки в ответ?",
        )
    if error and not isinstance(error, SystemExit):
        own_client = b"build_model" not in path.read_bytes()
        return Fault(f"Скрипт упал. {described(error)}", USE_BUILDER if own_client else RUN_IT)
    if normal.errors and not complete:
        return Fault(
            f"except скрыл не сбой провайдера, а ошибку скрипта. {described(normal.errors[0])}",
            "Исправьте её и подумайте, какие исключения стоит ловить.",
        )
    if error and (normal.outcome.exit_code or not complete):
        return Fault(
            f"Скрипт вышел через sys.exit(){line(error)} с кодом {normal.outcome.exit_code}, "
            f"сделав прогонов: {len(normal.finished)}. {one_line(normal.outcome.message)}".strip(),
            "Он должен выполнить прогоны для обеих ролей и закончиться без ошибки.",
        )
    if not normal.finished:
        return Fault(
            "Агент из create_agent ни разу не обратился к модели.",
            "Доходит ли дело до invoke, и все ли обёртки вызывают handler?",
        )
    return None
