"""A check, a fault, and the result for one solution."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Fault:
    seen: str
    tip: str = ""  # where to look
    unsure: bool = False  # a person has to decide

    def __str__(self) -> str:
        return f"{self.seen} {self.tip}".strip()


@dataclass(frozen=True)
class Check:
    id: str
    title: str
    run: Callable[[Any], Fault | None]
    caused_by: list[str]  # the kinds of common mistake that make it fail


def check(id: str, title: str, caused_by: str = "") -> Callable[[Any], Check]:
    return lambda run: Check(id, title, run, caused_by.split())


@dataclass(frozen=True)
class Verdict:
    faults: dict[str, Fault] = field(default_factory=dict)
    fatal: Fault | None = None  # the solution did not run to its end, so no check passes
    missing: bool = False

    @property
    def status(self) -> str:
        faults = [self.fatal] if self.fatal else list(self.faults.values())
        if self.missing or not faults:
            return "missing" if self.missing else "passed"
        return "review" if all(fault.unsure for fault in faults) else "failed"

    @property
    def reason(self) -> str:
        """The first cause, in one line."""
        first = next((f"{name}: {fault}" for name, fault in self.faults.items()), "")
        return str(self.fatal or first)

    def fault(self, check: str) -> Fault | None:
        return self.fatal or self.faults.get(check)


@dataclass
class Row:
    student: str
    file: str
    verdict: Verdict = field(default_factory=Verdict)
    fingerprint: str | None = None
    same_as: list[str] = field(default_factory=list)
