"""What is checked, and the result for one solution."""

from dataclasses import dataclass, field

TITLES = {
    "R1": "роль и проект приходят через контекст",
    "R2": "@dynamic_prompt даёт базовые правила и строку о правах",
    "R3": "отдельная обёртка дописывает блок с проектом и датой",
    "R4": "наблюдатель стоит последним и печатает запрос",
    "R5": "у агента один инструмент",
    "R6": "прогон для каждой роли, и у каждого свой расход токенов",
    "R7": "сбой провайдера напечатан, а скрипт не падает",
    "C1": "системное сообщение одно и то же на всех шагах",
    "C2": "блоков два или больше, и в первом базовые правила",
    "C3": "у ролей общая основа и разные права",
    "C4": "в состоянии нет системного сообщения",
    "C5": "наблюдатель в начале списка не видит ни прав, ни даты",
}


@dataclass(frozen=True)
class Fault:
    seen: str
    tip: str  # where to look, never the code to write

    def __str__(self) -> str:
        return f"{self.seen} {self.tip}"


@dataclass(frozen=True)
class Verdict:
    faults: dict[str, Fault] = field(default_factory=dict)
    fatal: Fault | None = None  # the solution did not run to its end, which fails every check

    @property
    def passed(self) -> bool:
        return not (self.fatal or self.faults)

    def fault(self, check: str) -> Fault | None:
        return self.fatal or self.faults.get(check)
