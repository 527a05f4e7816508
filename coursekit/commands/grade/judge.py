"""Gives one solution its verdict. It runs in a process that is thrown away afterwards."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from coursekit.base.environment import PLACEHOLDERS, environment
from coursekit.commands.grade import crashes
from coursekit.commands.grade import observer_checks as observer
from coursekit.commands.grade import output_checks as output
from coursekit.commands.grade import prompt_checks as prompts
from coursekit.commands.grade.experiments import Solution
from coursekit.commands.grade.verdict import Fault, Verdict
from coursekit.observe.diagnosis import MistakeKind, mistakes
from coursekit.runner.scripts import Workspace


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
# A dropped `override` is told under R3, and so on. Other mistakes go under the first failed check.
BREAKS = {MistakeKind.OVERRIDE: "R3", MistakeKind.ORDER: "R3", MistakeKind.TWICE: "R4"}
# For scripts that refuse to start without their settings. Some look at how the key begins.
SETTINGS = PLACEHOLDERS | {"MODEL_NAME": "offline", "OPENAI_API_KEY": "sk-placeholder"}


def judge(workspace: Workspace) -> Verdict:
    if fault := crashes.unreadable(workspace.script):
        return Verdict(fatal=fault)
    with environment(**SETTINGS):
        verdict = _verdict(Solution(workspace))
    if workspace.stray_write:  # it may have caught the error, and gone another way
        return Verdict(fatal=Fault(workspace.stray_write, "Запустите файл сами.", unsure=True))
    return verdict


def _verdict(solution: Solution) -> Verdict:
    if fault := crashes.unfinished(solution.normal):
        return Verdict(fatal=fault)
    faults = {check.id: fault for check in CHECKS if (fault := check.run(solution))}
    for mistake in mistakes(solution.runs):
        if faults:
            name = BREAKS.get(mistake.kind, "")
            tip = f"В прогоне видна частая ошибка. {mistake.cause} {mistake.fix}"
            if name not in faults:  # it may not be why this check failed, so its own tip stays
                name = next(iter(faults))
                tip = f"{tip} {faults[name].tip}".strip()
            faults[name] = replace(faults[name], tip=tip)
        elif mistake.kind is MistakeKind.TWICE:  # no requirement forbids it, and nobody means it
            faults["R4"] = Fault(mistake.cause, mistake.fix, unsure=True)
    return Verdict(faults)
