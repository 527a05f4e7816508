"""An example to check, where its answers come from, and what the check says of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from coursekit.answers.file import ScriptAnswers
from coursekit.commands.diff.compare import Comparison
from coursekit.commands.diff.parse import Example


class Method(StrEnum):
    GUIDE = "guide"  # what a student with no key gets
    RECORDED = "recorded"
    STAND_IN_FOR_OURS = "published"  # lesson_05's scripts, on a simulated model
    UNRECORDED = "unrecorded"  # the lesson's own code, on a simulated model
    LIVE = "live"


class Status(StrEnum):
    MATCH = "match"
    PARTIAL = "partial"
    DRIFT = "drift"
    MISSING = "missing"
    ERROR = "error"
    SKIPPED = "skipped"
    NEEDS_LIVE = "needs_live"


@dataclass(frozen=True)
class Case:
    example: Example
    key: str  # its name in a recording
    recorded: ScriptAnswers | None
    doubt: str = ""  # says which fences may be its listing. It may then pass, and is not rewritten
    borrowed: str = ""  # the key of `recorded`, if that is another name's
    order: int = 0  # in which its threads start; a rerun takes another of `ORDERS`
    changed_files: tuple[str, ...] = ()  # since it was recorded; known only if it prints a duration


@dataclass
class Result:
    example: str
    status: Status
    detail: str = ""
    error_line: int | None = None
    output: Comparison | None = None
    listing: Comparison | None = None  # against its file, under `--scripts`
    is_exact: bool = False  # the new lines are known exactly, so `--update` may write them
    warnings: list[str] = field(default_factory=list)
    requests: frozenset[str] = frozenset()  # by their hashes a renamed example finds its answers
    is_side_by_side: bool = False  # so another run may print its lines in another order

    @property
    def agrees(self) -> bool:
        return self.status in (Status.MATCH, Status.PARTIAL)

    @property
    def differences(self) -> list[Comparison]:
        return [item for item in (self.listing, self.output) if item and item.changes]

    @property
    def lines(self) -> list[int]:
        at_error = [self.error_line] if self.error_line else []
        return at_error + [number for item in self.differences for number in item.lines]

    @property
    def not_compared(self) -> list[int]:
        return self.output.not_compared if self.output else []


RunCases = Callable[[list[Case]], list[Result]]
