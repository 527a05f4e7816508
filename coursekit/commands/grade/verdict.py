"""A fault, and the result for one solution."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from coursekit.base.text import one_line

CHECK_IDS = ("R1", "R2", "R3", "R4", "R5", "R6", "R7", "C1", "C2", "C3", "C4", "C5")


def quoted(text: str, limit: int = 100) -> str:
    """Return evidence for a hint: something that the student's own run printed or sent."""
    return f"«{one_line(text, limit)}»"


@dataclass(frozen=True)
class Fault:
    seen: str
    tip: str = ""  # where to look
    unsure: bool = False  # a person has to decide

    def __str__(self) -> str:
        return f"{self.seen.strip()} {self.tip}".strip()


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    REVIEW = "review"
    MISSING = "missing"


JUDGED = (Status.PASSED, Status.FAILED)


class Mark(Enum):
    """The result of one check."""

    PASSED = auto()
    FAILED = auto()
    UNSURE = auto()
    ABSENT = auto()


@dataclass(frozen=True)
class Verdict:
    faults: dict[str, Fault] = field(default_factory=dict)
    fatal: Fault | None = None  # the solution did not run to its end, so no check passes
    missing: bool = False

    @property
    def status(self) -> Status:
        faults = [self.fatal] if self.fatal else list(self.faults.values())
        if self.missing:
            return Status.MISSING
        if not faults:
            return Status.PASSED
        return Status.REVIEW if all(fault.unsure for fault in faults) else Status.FAILED

    @property
    def score(self) -> int | None:
        """Return the number of checks passed, or None if nothing could be judged."""
        if self.fatal and self.fatal.unsure:
            return None
        return sum(not self.fault(check) for check in CHECK_IDS)

    @property
    def reason(self) -> str:
        """Return the first cause, in one line."""
        first = next((f"{name}: {fault}" for name, fault in self.faults.items()), "")
        return str(self.fatal or first)

    def fault(self, check: str) -> Fault | None:
        return self.fatal or self.faults.get(check)

    def mark(self, check: str) -> Mark:
        fault = self.fault(check)
        if self.missing:
            return Mark.ABSENT
        if not fault:
            return Mark.PASSED
        return Mark.UNSURE if fault.unsure else Mark.FAILED


@dataclass(eq=False)
class Graded:
    student: str
    file: str
    number: str = ""  # the student's id in Moodle or Canvas
    checksum: str = ""  # of the hand-in's files
    error_checksum: str = ""  # of the error's text: 2.0.0 stamped an unreadable hand-in so
    has_files: bool = True
    verdict: Verdict = field(default_factory=Verdict)
    code: str = ""  # the same for solutions that differ only in names and layout
    same_as: list[str] = field(default_factory=list)
    is_from_moodle: bool = False

    @property
    def checksums(self) -> tuple[str, ...]:
        return self.checksum, self.error_checksum

    @property
    def name(self) -> str:
        return self.student.removesuffix(f" ({self.number})")

    def name_beside(self, ids: set[str]) -> str:
        """Return the name, with the id if it is a namesake's. `ids` are of all who bear it."""
        has_namesake = self.number and ids - {self.number}
        return f"{self.name} ({self.number})" if has_namesake else self.student


@dataclass(frozen=True)
class Attempt:
    """The gradebook's word on a hand-in. With no gradebook, each set of files is an attempt."""

    graded: Graded
    checksum: str  # of its row's files, which may lack a note that came later
    number: int = 0
    is_settled: bool = False  # an older version or the teacher has judged it, and not this run
