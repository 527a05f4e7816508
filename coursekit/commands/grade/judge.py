"""Gives one solution its verdict. It runs in a process that is thrown away afterwards."""

import ast
import importlib.util
import re
import sys
import traceback
from dataclasses import replace
from pathlib import Path

from coursekit.base.text import one_line
from coursekit.commands.grade import output_checks, prompt_checks
from coursekit.commands.grade.attempt import Attempt
from coursekit.commands.grade.experiments import Work
from coursekit.commands.grade.verdict import Check, Fault, Verdict
from coursekit.harness.diagnosis import NO_CONTEXT, mistakes
from coursekit.harness.isolation import NO_NETWORK, Console
from coursekit.harness.scripts import place, place_in

_FOUND = [
    c
    for part in (prompt_checks, output_checks)
    for c in vars(part).values()
    if isinstance(c, Check)
]
CHECKS = sorted(_FOUND, key=lambda check: (check.id[0] == "C", check.id))
RUN_IT = "Запустите файл сами и прочитайте сообщение."


def judge(script: Path, console: Console) -> Verdict:
    if fault := _unreadable(script):
        return Verdict(fatal=fault)
    work = Work(script, console)
    if fault := _unfinished(work.normal, script):
        return Verdict(fatal=fault)
    faults = {check.id: fault for check in CHECKS if (fault := check.run(work))}
    return Verdict(_by_first_cause(faults, work))


def _by_first_cause(faults: dict[str, Fault], work: Work) -> dict[str, Fault]:
    """Name a common mistake once, at the first check that it fails. The others point there."""
    no_context = [NO_CONTEXT] * any(run.context is None for run in work.runs)
    for mistake in (mistakes(work.runs) or no_context)[:1]:
        related = [check.id for check in CHECKS if mistake.kind in check.caused_by]
        if failed := [name for name in related if name in faults]:
            first, *others = failed
            faults[first] = Fault(mistake.cause, mistake.fix)
            faults |= dict.fromkeys(others, Fault(f"Причина та же, что в {first}."))
        elif mistake.kind == "twice":  # no requirement forbids it, and nobody means it
            faults[related[0]] = Fault(mistake.cause, mistake.fix, unsure=True)
    return faults


def _unreadable(script: Path) -> Fault | None:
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
        newer = r"f-string|^\s*(type \w+|(def|class) \w+\[)|\bf([\"']).*\{[^}]*\3"
        if sys.version_info < (3, 12) and re.search(newer, f"{error.text} {error.msg}"):
            return Fault(seen, "Возможно, решение написано для Python 3.12 или новее.", True)
        return Fault(seen, RUN_IT)
    return None


def _unfinished(normal: Attempt, script: Path) -> Fault | None:
    fault = _failure(normal, script)
    if fault and (lack := _lack(normal, script)):
        return replace(fault, tip=f"Возможно, дело в проверке: {lack}.", unsure=True)
    return fault


def _failure(normal: Attempt, script: Path) -> Fault | None:
    def where(error: BaseException) -> str:
        return place_in(script, reversed(list(traceback.walk_tb(error.__traceback__))))

    def described(error: BaseException) -> str:
        text = str(error).replace(f"{script.parent}", ".")
        return f"{type(error).__name__}{where(error)}: {one_line(text, 200).rstrip('.')}."

    error, complete = normal.outcome.error, len(normal.finished) >= 2
    if normal.errors and not complete:
        for mistake in mistakes([run for run in normal.record.runs if run.error])[:1]:
            return Fault(f"{mistake.cause} {described(normal.errors[0])}", mistake.fix)
    if error and not isinstance(error, SystemExit):
        return Fault(f"Скрипт упал. {described(error)}", RUN_IT)
    if normal.errors and not complete:
        return Fault(
            f"except скрыл не сбой провайдера, а ошибку скрипта. {described(normal.errors[0])}",
            "Исправьте её и подумайте, какие исключения стоит ловить.",
        )
    if error and (normal.outcome.exit_code or not complete):
        return Fault(
            f"Скрипт вышел через sys.exit(){where(error)} с кодом {normal.outcome.exit_code}, "
            f"сделав прогонов: {len(normal.finished)}. {one_line(normal.outcome.message)}".strip(),
            "Он должен выполнить прогоны для обеих ролей и закончиться без ошибки.",
        )
    if not normal.finished:
        return Fault(
            "Агент из create_agent ни разу не обратился к модели.",
            "Доходит ли дело до invoke, и все ли обёртки вызывают handler?",
        )
    return None


def _lack(normal: Attempt, script: Path) -> str:
    """Name what the student's machine may have had and this process has not."""
    errors = [*filter(None, [normal.outcome.error]), *normal.errors]
    told = " ".join(line for error in errors for line in traceback.format_exception(error))
    source = script.read_text(encoding="utf-8", errors="replace")
    left_early = all(isinstance(error, SystemExit) for error in errors)
    lines = [
        frame.line or "" for error in errors for frame in traceback.extract_tb(error.__traceback__)
    ]
    code = source if errors and left_early else "".join(lines)
    lacks = {
        "здесь нет этого пакета или модуля": any(isinstance(e, ModuleNotFoundError) for e in errors)
        or "from 'course_model'" in told,
        "среди сданного нет этого файла": any(isinstance(e, FileNotFoundError) for e in errors),
        "она идёт без сети": NO_NETWORK in told,
        "на input() она отвечает пустой строкой": normal.inputs,
        "она не передаёт аргументов": re.search(r"argv|argparse", code),
        "она идёт без ключей и .env": re.search(
            r"API_KEY|\.env\b|MODEL_NAME", told + normal.output * left_early
        )
        or re.search(r"environ|getenv", code),
    }
    return next((text for text, applies in lacks.items() if applies), "")
