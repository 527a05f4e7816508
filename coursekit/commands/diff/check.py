"""Runs a script, and gives the blocks of its output a status."""

from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from functools import cached_property

from langchain_core.exceptions import ModelInvalidRequestError

from coursekit.base.errors import explanation
from coursekit.base.text import hide_real_keys
from coursekit.commands.diff.compare import Comparison, compare
from coursekit.commands.diff.doubts import doubt, failed_for_the_model, offers_tools
from coursekit.commands.diff.examples import Block
from coursekit.commands.diff.expected import exact_lines
from coursekit.commands.diff.runs import Replayed, Runs, run
from coursekit.harness.journal import Journal
from coursekit.harness.recorder import recording
from coursekit.harness.scripts import Workspace, line_of_error
from coursekit.harness.watch import Watched
from coursekit.offline.recording import Take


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
LIVE_OUTCOMES = {
    Status.REFUSED: "the provider refused the request as invalid, as some do a list of blocks",
    Status.TOOL_SKIPPED: "the model did not call the tool",
    Status.TOOL_CALLS_DIFFER: "the model called tools in another way",
    Status.NO_USAGE: "the provider reported no usage or no model name",
    Status.EMPTY_ANSWER: "the model gave an empty answer; raise MODEL_MAX_TOKENS",
}
NOT_RECORDED = "a request is not in the recording: record again, with --record --update"


class Known(Enum):
    """How much of the true output the expected lines are."""

    ALL = auto()
    LINES = auto()  # all but the masked values
    SOME_LINES = auto()  # another model may take other steps
    NOTHING = auto()


@dataclass(frozen=True)
class Plan:
    """Where the answers come from. By default, from the offline model."""

    live: bool = False
    to_record: Take | None = None  # an empty take: run live, and fill a copy of it
    takes: dict[str, Take] = field(default_factory=dict)  # recorded answers, by script


@dataclass
class Result:
    example: str
    status: Status
    detail: str = ""
    comparisons: list[Comparison] = field(default_factory=list)
    known: Known = Known.NOTHING
    error_line: int | None = None
    recorded: dict[str, Take] = field(default_factory=dict)  # what this run has recorded

    @property
    def lines(self) -> list[int]:
        at_error = [self.error_line] if self.error_line else []
        return at_error + [number for item in self.comparisons for number in item.lines]


class Checker:
    """Checks one script against any number of lessons."""

    def __init__(self, workspace: Workspace, is_listing: bool = False) -> None:
        self._workspace, self._is_listing = workspace, is_listing
        self._name = workspace.script.name

    def check(self, blocks: list[Block], plan: Plan, key: str = "") -> Result:
        """`key` is the script's name in the recording."""
        if plan.to_record:
            return self._record(blocks, plan.to_record, key)
        if plan.live:
            return self._check_live(blocks)
        if plan.takes:
            return self._check_recorded(blocks, plan.takes.get(key))
        return self._check_masked(blocks, self._offline)

    @cached_property
    def _offline(self) -> Runs:
        return Runs(self._workspace, live=False)

    @cached_property
    def _live(self) -> Runs:
        return Runs(self._workspace, live=True)

    def _record(self, blocks: list[Block], empty: Take, key: str) -> Result:
        with recording(empty) as session:
            seen = run(self._workspace, None)
        if seen.outcome.exit_code:
            return self._failure(seen)
        if session.has_failures:
            return Result(self._name, Status.ERROR, "not recorded: one of its requests failed")
        return replace(self._check_exactly(blocks, seen), recorded={key: session.take})

    def _check_recorded(self, blocks: list[Block], take: Take | None) -> Result:
        if take:
            replayed = Replayed(self._workspace, take)
            if replayed.missed_at is None:
                return self._check_exactly(blocks, replayed.seen)
            printed = replayed.seen.text[: replayed.missed_at].rpartition("\n")[0]
            opening = exact_lines(printed, [a.text for a in replayed.seen.journal.answers])
            comparisons = [compare(block, opening, only_opening=True) for block in blocks]
            if any(item.lines for item in comparisons):
                return Result(self._name, Status.DRIFT, NOT_RECORDED, comparisons)
        result = self._check_masked(blocks, self._offline)
        if not self._offline.first.journal.calls and not take:
            return result
        if result.status is Status.DRIFT:
            return replace(result, detail=NOT_RECORDED, known=Known.NOTHING)
        if result.status in (Status.MATCH, Status.NEEDS_LIVE):
            return Result(self._name, Status.NEEDS_LIVE, NOT_RECORDED)
        return result

    def _check_exactly(self, blocks: list[Block], seen: Watched) -> Result:
        if seen.outcome.exit_code:
            return self._failure(seen)
        expected = exact_lines(hide_real_keys(seen.text), [a.text for a in seen.journal.answers])
        return self._result(seen, [compare(block, expected) for block in blocks], Known.ALL)

    def _check_masked(self, blocks: list[Block], runs: Runs, vary: bool = True) -> Result:
        if runs.first.outcome.exit_code:
            failure = self._failure(runs.first)
            if not runs.is_live and failed_for_the_model(runs):
                return self._needs_live(f"it fails with {failure.detail.splitlines()[-1][:100]}")
            return failure
        for expected in runs.expectations():
            comparisons = [compare(block, expected) for block in blocks]
            if not any(item.lines for item in comparisons):
                return self._result(runs.first, comparisons, Known.LINES)
            if not vary:
                break
        if why := doubt(runs, expected, comparisons):
            return self._needs_live(why)
        if offers_tools(runs.first.journal):
            return self._result(runs.first, comparisons, Known.SOME_LINES)
        has_values = runs.builds_a_model or any(line.masks for line in expected)
        return self._result(runs.first, comparisons, Known.LINES if has_values else Known.ALL)

    def _check_live(self, blocks: list[Block]) -> Result:
        reason = _live_outcome(self._live.first.journal, self._offline.first.journal)
        # Other runs would mask all that a refusal or an empty answer has changed.
        live = self._check_masked(blocks, self._live, reason in (None, Status.TOOL_CALLS_DIFFER))
        if live.status not in (Status.DRIFT, Status.NEEDS_LIVE):
            return live
        # The model may have taken another road, so the offline run judges the code's lines.
        offline = self._check_masked(blocks, self._offline)
        if offline.status is Status.MATCH and reason:
            return Result(self._name, reason, LIVE_OUTCOMES[reason], offline.comparisons)
        if offline.status in (Status.MATCH, Status.DRIFT):
            return offline
        if live.status is Status.DRIFT and reason in (None, Status.TOOL_CALLS_DIFFER):
            return live
        reason = reason or Status.TOOL_CALLS_DIFFER
        return Result(self._name, reason, LIVE_OUTCOMES[reason])

    def _result(self, seen: Watched, comparisons: list[Comparison], known: Known) -> Result:
        if not comparisons and seen.text.strip():
            return Result(self._name, Status.MISSING, "it prints, and has no output after it")
        status = Status.DRIFT if any(item.lines for item in comparisons) else Status.MATCH
        return Result(self._name, status, "", comparisons, known)

    def _needs_live(self, why: str) -> Result:
        detail = f"not checked, try --record. On the offline model {why}"
        return Result(self._name, Status.NEEDS_LIVE, detail)

    def _failure(self, seen: Watched) -> Result:
        outcome, error = seen.outcome, seen.outcome.error
        detail = outcome.message.strip() or f"exit code {outcome.exit_code}"
        if outcome.skipped:
            return Result(self._name, Status.SKIPPED, detail)
        if not self._is_listing or error is None:
            return Result(self._name, Status.ERROR, detail)
        # A listing's traceback would name a temporary file. Its line is the lesson's.
        if not isinstance(error, SystemExit) and not explanation(error):
            detail = f"{type(error).__name__}: {getattr(error, 'msg', error)}"
        return Result(
            self._name, Status.ERROR, detail, error_line=line_of_error(seen.script, error)
        )


def _live_outcome(live: Journal, offline: Journal) -> Status | None:
    """Name what the provider did that would change the output."""

    def calls(journal: Journal) -> list[object]:
        return [(a.text, c["name"], c["args"]) for a in journal.answers for c in a.tool_calls]

    if any(isinstance(call.error, ModelInvalidRequestError) for call in live.calls):
        return Status.REFUSED
    if len(calls(live)) < len(calls(offline)):
        return Status.TOOL_SKIPPED
    if not all(a.usage_metadata and a.response_metadata.get("model_name") for a in live.answers):
        return Status.NO_USAGE
    if not all(a.text.strip() or a.tool_calls for a in live.answers):
        return Status.EMPTY_ANSWER
    return Status.TOOL_CALLS_DIFFER if calls(live) != calls(offline) else None
