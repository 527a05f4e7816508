"""Gives one solution its verdict. It runs in a process that is thrown away afterwards."""

from collections.abc import Callable
from dataclasses import dataclass

from coursekit.base.environment import environment
from coursekit.commands.grade import crashes
from coursekit.commands.grade import observer_checks as observer
from coursekit.commands.grade import output_checks as output
from coursekit.commands.grade import prompt_checks as prompts
from coursekit.commands.grade.experiments import Solution
from coursekit.commands.grade.verdict import Fault, Verdict
from coursekit.harness.diagnosis import NO_CONTEXT, MistakeKind, mistakes
from coursekit.harness.scripts import Workspace


@dataclass(frozen=True)
class Check:
    id: str
    title: str
    run: Callable[[Solution], Fault | None]


CHECKS = [
    Check("R1", "роль и проект приходят через контекст", prompts.through_context),
    Check("R2", "@dynamic_prompt даёт базовые правила и строку о правах", prompts.dynamic_prompt),
    Check("R3", "отдельная обёртка дописывает блок с проектом и датой", prompts.appended_block),
    Check("R4", "наблюдатель стоит последним и печатает запрос", observer.observer),
    Check("R5", "у агента один инструмент", prompts.one_tool),
    Check(
        "R6", "прогон для каждой роли, и у каждого свой расход токенов", output.usage_of_each_run
    ),
    Check("R7", "сбой провайдера напечатан, а скрипт не падает", output.provider_failure),
    Check("C1", "системное сообщение одно и то же на всех шагах", prompts.same_at_every_step),
    Check("C2", "блоков два или больше, и в первом базовые правила", prompts.base_comes_first),
    Check("C3", "у ролей общая основа и разные права", prompts.roles_differ),
    Check("C4", "в состоянии нет системного сообщения", prompts.clean_state),
    Check("C5", "наблюдатель в начале списка не видит ни прав, ни даты", observer.observer_first),
]
# The checks that each common mistake may fail, in the same order.
CONSEQUENCES = {
    MistakeKind.CONTEXT: ["R1", "R2", "R3", "R6", "C2", "C3"],
    MistakeKind.OVERRIDE: ["R2", "R3", "R4", "C2", "C3", "C5"],
    MistakeKind.ORDER: ["R3", "C2"],
    MistakeKind.TWICE: ["R4", "R6", "C1"],
}
# For scripts that refuse to start without their settings. There is no network to use them on.
PLACEHOLDERS = {"OPENAI_API_KEY": "sk-placeholder", "MODEL_BASE_URL": "http://localhost/v1"}


def judge(workspace: Workspace) -> Verdict:
    if fault := crashes.unreadable(workspace.script):
        return Verdict(fatal=fault)
    with environment(**PLACEHOLDERS):
        solution = Solution(workspace)
        if fault := crashes.unfinished(solution.normal):
            return Verdict(fatal=fault)
        faults = {check.id: fault for check in CHECKS if (fault := check.run(solution))}
    return Verdict(faults | _by_first_cause(faults, solution))


def _by_first_cause(faults: dict[str, Fault], solution: Solution) -> dict[str, Fault]:
    """Name a common mistake once, at the first check that it fails. The others point there."""
    found = mistakes(solution.runs)
    if any(run.context is None for run in solution.runs):
        found.append(NO_CONTEXT)
    if not found:
        return {}
    mistake = found[0]
    related = CONSEQUENCES.get(mistake.kind, [])
    if failed := [name for name in related if name in faults]:
        same = dict.fromkeys(failed, Fault(f"Причина та же, что в {failed[0]}."))
        return same | {failed[0]: Fault(mistake.cause, mistake.fix)}
    if mistake.kind is MistakeKind.TWICE:  # no requirement forbids it, and nobody means it
        return {related[0]: Fault(mistake.cause, mistake.fix, unsure=True)}
    return {}
