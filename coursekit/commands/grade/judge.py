"""Gives one solution its verdict. It runs in a process that is thrown away afterwards."""

import ast
import importlib.util
import re
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from coursekit.base.text import one_line
from coursekit.commands.grade import output_checks as output
from coursekit.commands.grade import prompt_checks as prompts
from coursekit.commands.grade.attempt import Attempt
from coursekit.commands.grade.experiments import Work
from coursekit.commands.grade.verdict import Fault, Verdict
from coursekit.harness.child import NoNetworkError
from coursekit.harness.diagnosis import NO_CONTEXT, Kind, mistakes
from coursekit.harness.scripts import Workspace, line_of_error, place


@dataclass(frozen=True)
class Check:
    id: str
    title: str
    run: Callable[[Work], Fault | None]


CHECKS = [
    Check("R1", "роль и проект приходят через контекст", prompts.through_context),
    Check("R2", "@dynamic_prompt даёт базовые правила и строку о правах", prompts.dynamic_prompt),
    Check("R3", "отдельная обёртка дописывает блок с проектом и датой", prompts.appended_block),
    Check("R4", "наблюдатель стоит последним и печатает запрос", output.observer),
    Check("R5", "у агента один инструмент", prompts.one_tool),
    Check(
        "R6", "прогон для каждой роли, и у каждого свой расход токенов", output.usage_of_each_run
    ),
    Check("R7", "сбой провайдера напечатан, а скрипт не падает", output.provider_failure),
    Check("C1", "системное сообщение одно и то же на всех шагах", prompts.same_at_every_step),
    Check("C2", "блоков два или больше, и в первом базовые правила", prompts.base_comes_first),
    Check("C3", "у ролей общая основа и разные права", prompts.roles_differ),
    Check("C4", "в состоянии нет системного сообщения", prompts.clean_state),
    Check("C5", "наблюдатель в начале списка не видит ни прав, ни даты", output.observer_first),
]
# The checks that each common mistake may fail, in the same order.
CONSEQUENCES = {
    Kind.CONTEXT: ["R1", "R2", "R3", "R6", "C2", "C3"],
    Kind.OVERRIDE: ["R2", "R3", "R4", "C2", "C3", "C5"],
    Kind.ORDER: ["R3", "C2"],
    Kind.TWICE: ["R4", "R6", "C1"],
}
RUN_IT = "Запустите файл сами и прочитайте сообщение."


def judge(workspace: Workspace) -> Verdict:
    if fault := _unreadable(workspace.script):
        return Verdict(fatal=fault)
    work = Work(workspace)
    if fault := _unfinished(work.normal, work.normal.script):
        return Verdict(fatal=fault)
    faults = {check.id: fault for check in CHECKS if (fault := check.run(work))}
    return Verdict(faults | _by_first_cause(faults, work))


def _by_first_cause(faults: dict[str, Fault], work: Work) -> dict[str, Fault]:
    """Name a common mistake once, at the first check that it fails. The others point there."""
    found = mistakes(work.runs)
    if any(run.context is None for run in work.runs):
        found.append(NO_CONTEXT)
    if not found:
        return {}
    mistake = found[0]
    related = CONSEQUENCES.get(mistake.kind, [])
    if failed := [name for name in related if name in faults]:
        same = dict.fromkeys(failed, Fault(f"Причина та же, что в {failed[0]}."))
        return same | {failed[0]: Fault(mistake.cause, mistake.fix)}
    if mistake.kind is Kind.TWICE:  # no requirement forbids it, and nobody means it
        return {related[0]: Fault(mistake.cause, mistake.fix, unsure=True)}
    return {}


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
        return place(script, line_of_error(script, error))

    def described(error: BaseException) -> str:
        text = str(error).replace(f"{script.parent}", ".")
        return f"{type(error).__name__}{where(error)}: {one_line(text, 200).rstrip('.')}."

    error, complete = normal.outcome.error, len(normal.finished) >= 2
    found = mistakes([run for run in normal.journal.runs if run.error])
    if found and not complete:
        return Fault(f"{found[0].cause} {described(normal.errors[0])}", found[0].fix)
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
        "она идёт без сети": NoNetworkError.__name__ in told,
        "на input() она отвечает пустой строкой": normal.inputs,
        "она не передаёт аргументов": re.search(r"argv|argparse", code),
        "она идёт без ключей и .env": re.search(
            r"API_KEY|\.env\b|MODEL_NAME", told + (normal.output if left_early else "")
        )
        or re.search(r"environ|getenv", code),
    }
    return next((text for text, applies in lacks.items() if applies), "")
