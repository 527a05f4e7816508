"""The ways to compare a lesson, and what a comparison says of one example."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from coursekit.commands.diff.compare import Comparison
from coursekit.offline.recording import ScriptAnswers


class Method(StrEnum):
    """How a lesson is compared. That follows from where its blocks came from."""

    GUIDE = "guide"
    """The offline model printed them, so one offline run must print the same."""
    RECORDED = "recorded"
    """A real model did, and its answers were kept, so a replay must print the same."""
    PUBLISHED = "published"
    """Our scripts take the lesson's steps, so only what a model decides may differ."""
    UNRECORDED = "unrecorded"
    """The lesson's own listings: the author's model may also have taken other steps."""
    LIVE = "live"
    """The provider answers anew, so what a model decides may differ."""


class Status(StrEnum):
    MATCH = "match"
    DRIFT = "drift"
    MISSING = "missing"
    ERROR = "error"
    SKIPPED = "skipped"
    NEEDS_LIVE = "needs_live"
    REFUSED = "refused"
    TOOL_SKIPPED = "tool_skipped"
    TOOL_CALLS_DIFFER = "tool_calls_differ"
    NO_USAGE = "no_usage"
    EMPTY_ANSWER = "empty_answer"


FAILING = (Status.DRIFT, Status.MISSING, Status.ERROR)


class MayUpdate(Enum):
    """What `--update` may do. The less is known of the true output, the less that is."""

    ANYTHING = auto()  # the whole output is known
    RENAME_OR_ADD_LINES = auto()  # its lines are, but not the masked values in them
    RENAME = auto()  # the author's model may have called tools in another way
    NOTHING = auto()


@dataclass(frozen=True)
class Draft:
    """What `--record` got from a live run, and has not saved yet."""

    key: str
    recorded: ScriptAnswers
    lines: list[str]  # what that run printed


@dataclass
class Result:
    example: str
    status: Status
    detail: str = ""
    comparisons: list[Comparison] = field(default_factory=list)
    may_update: MayUpdate = MayUpdate.NOTHING
    error_line: int | None = None
    warnings: list[str] = field(default_factory=list)
    source: str = ""
    """The script, for `--update` to tell its words from a model's."""
    opening: str = ""
    """What it printed before its first request, on which no model had any effect."""
    draft: Draft | None = None

    @property
    def is_exact(self) -> bool:
        return self.may_update is MayUpdate.ANYTHING

    @property
    def lines(self) -> list[int]:
        at_error = [self.error_line] if self.error_line else []
        return at_error + [number for item in self.comparisons for number in item.lines]
