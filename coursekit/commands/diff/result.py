"""Where a lesson's answers come from, and what the check says of one example."""

from dataclasses import dataclass, field
from enum import StrEnum

from coursekit.commands.diff.compare import Comparison


class Method(StrEnum):
    GUIDE = "guide"
    """What a student with no key gets."""
    RECORDED = "recorded"
    PUBLISHED = "published"
    """A stand-in, with our scripts."""
    UNRECORDED = "unrecorded"
    """A stand-in, with the lesson's own code."""
    LIVE = "live"


class Status(StrEnum):
    MATCH = "match"
    PARTIAL = "partial"
    DRIFT = "drift"
    MISSING = "missing"
    ERROR = "error"
    SKIPPED = "skipped"
    NEEDS_LIVE = "needs_live"


@dataclass
class Result:
    example: str
    status: Status
    detail: str = ""
    error_line: int | None = None
    output: Comparison | None = None
    listing: Comparison | None = None
    """The listing against its file, under `--scripts`."""
    is_known: bool = False
    """The lines that differ are known exactly, so `--update` may write them."""
    warnings: list[str] = field(default_factory=list)

    @property
    def comparisons(self) -> list[Comparison]:
        return [item for item in (self.listing, self.output) if item]

    @property
    def lines(self) -> list[int]:
        at_error = [self.error_line] if self.error_line else []
        return at_error + [number for item in self.comparisons for number in item.lines]
