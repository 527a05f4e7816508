"""Gives a script's blocks a status, by the method that was chosen for their lesson."""

import re
from dataclasses import dataclass, field, replace
from datetime import date

from langchain_core.exceptions import ModelInvalidRequestError

from coursekit.base.errors import explanation
from coursekit.commands.diff.compare import Comparison, compare
from coursekit.commands.diff.doubts import doubt, failed_for_the_model, offers_tools
from coursekit.commands.diff.examples import Block
from coursekit.commands.diff.expected import exact_lines
from coursekit.commands.diff.replayed import Replayed
from coursekit.commands.diff.result import MayUpdate, Method, Result, Status
from coursekit.commands.diff.runs import Runs, Script
from coursekit.commands.diff.varying import as_output, with_wildcards
from coursekit.harness.journal import Journal
from coursekit.harness.scripts import line_of_error
from coursekit.harness.watch import Watched
from coursekit.offline.recording import ScriptAnswers

LIVE_OUTCOMES = {
    Status.REFUSED: "the provider refused the request as invalid, as some do a list of blocks",
    Status.TOOL_SKIPPED: "the model did not call the tool",
    Status.TOOL_CALLS_DIFFER: "the model called tools in another way",
    Status.NO_USAGE: "the provider reported no usage or no model name",
    Status.EMPTY_ANSWER: "the model gave an empty answer; raise MODEL_MAX_TOKENS",
}


@dataclass(frozen=True)
class Case:
    """A script, and the blocks of a lesson that should be its output."""

    script: Script
    blocks: list[Block]
    key: str = ""  # its name in a recording


@dataclass(frozen=True)
class Plan:
    method: Method
    recorded: dict[str, ScriptAnswers] = field(default_factory=dict)

    def check(self, case: Case) -> Result:
        match self.method:
            case Method.GUIDE:
                return _against_guide(case)
            case Method.RECORDED:
                return _against_recording(case, self.recorded.get(case.key))
            case Method.PUBLISHED | Method.UNRECORDED:
                return _with_masks(case, case.script.offline)
            case Method.LIVE:
                return _against_provider(case)


def exactly(case: Case, seen: Watched) -> Result:
    if seen.outcome.exit_code:
        return failure(case, seen)
    expected = exact_lines(seen.text, [a.text for a in seen.journal.answers])
    comparisons = [compare(block, expected) for block in case.blocks]
    return _verdict(case, seen, comparisons, MayUpdate.ANYTHING)


def _against_guide(case: Case) -> Result:
    """The one thing that may differ is the day on which the block was printed."""
    runs = case.script.offline
    shown = "\n".join(line for block in case.blocks for line in block.lines)
    text = runs.first.text
    if printed_on := re.search(r"\d{4}-\d\d-\d\d", shown):
        for today in (runs.started_on, date.today()):  # midnight may have come between them
            text = text.replace(str(today), printed_on[0])
    return exactly(case, replace(runs.first, text=text))


def _against_recording(case: Case, recorded: ScriptAnswers | None) -> Result:
    if not recorded:
        result = _with_masks(case, case.script.offline)
        if not case.script.offline.first.journal.calls:
            return result
        return _unrecorded(result, "it is not in the recording")
    replayed = Replayed(case.script.workspace, recorded)
    if not replayed.missed:
        return _against_replay(case, replayed)
    why = f"a request is not in the recording, so record again. {replayed.miss}"
    # If only options have changed, the old answers still show a change in the code's own lines.
    answers = [answer.model_copy(update={"options": None}) for answer in recorded.answers]
    loosely = Replayed(case.script.workspace, recorded.model_copy(update={"answers": answers}))
    if not loosely.missed:
        return _unrecorded(_against_replay(case, loosely), why)
    printed = replayed.seen.text[: replayed.printed_before_miss].rpartition("\n")[0]
    opening = exact_lines(printed, [answer.text for answer in replayed.seen.journal.answers])
    comparisons = [compare(block, opening, only_opening=True) for block in case.blocks]
    if any(item.lines for item in comparisons):
        return Result(case.script.name, Status.DRIFT, why, comparisons)
    # The answers are not known, but masks may still show that the code's own lines have changed.
    return _unrecorded(_with_masks(case, case.script.offline), why)


def _against_replay(case: Case, replayed: Replayed) -> Result:
    result = exactly(case, replayed.seen)
    if result.status is not Status.DRIFT:
        return result
    # What is shown, and written by `--update`, must hold no value that only a replay prints.
    rows = [row for item in result.comparisons for row in item.rows]
    agreeing = {str(row.line) for row in rows if row.agrees and row.line}
    lines, again = replayed.output_of_two_runs()
    texts = []
    for line, steady in zip(lines, with_wildcards(lines, again), strict=True):
        true = replayed.recorded.unlike_live.get(steady, steady)
        texts.append(line if line in agreeing else true)
    return exactly(case, replace(replayed.seen, text=as_output(texts)))


def _unrecorded(result: Result, why: str) -> Result:
    """A script that sends a request with no recorded answer is never a match."""
    if result.status not in (Status.MATCH, Status.DRIFT, Status.NEEDS_LIVE):
        return result
    status = Status.NEEDS_LIVE if result.status is Status.MATCH else result.status
    return replace(result, status=status, detail=why, may_update=MayUpdate.NOTHING)


def _with_masks(case: Case, runs: Runs, vary: bool = True) -> Result:
    """Only a listing is given the benefit of a doubt: our scripts' steps are known."""
    first, may_doubt = runs.first, case.script.is_listing
    if first.outcome.exit_code:
        result = failure(case, first)
        if may_doubt and not runs.is_live and failed_for_the_model(runs):
            return _unchecked(result, f"it fails with {result.detail.splitlines()[-1][:100]}")
        return result
    for expected in runs.expectations():
        comparisons = [compare(block, expected) for block in case.blocks]
        if not vary or not any(item.lines for item in comparisons):
            break
    if offers_tools(first.journal):
        may_update = MayUpdate.RENAME
    elif runs.builds_a_model or first.journal.calls or any(line.masks for line in expected):
        may_update = MayUpdate.RENAME_OR_ADD_LINES
    else:
        may_update = MayUpdate.ANYTHING
    result = _verdict(case, first, comparisons, may_update)
    result.opening = runs.opening
    if may_doubt and result.status is Status.DRIFT and (why := doubt(runs, expected, comparisons)):
        return _unchecked(result, why)
    return result


def _against_provider(case: Case) -> Result:
    script = case.script
    reason = _live_outcome(script.live.first.journal, script.offline.first.journal)
    has_answered = reason in (None, Status.TOOL_CALLS_DIFFER)
    # Other runs would mask all that a refusal or an empty answer has changed.
    live = _with_masks(case, script.live, vary=has_answered)
    if live.status not in (Status.DRIFT, Status.NEEDS_LIVE):
        return live
    # The model may have taken other steps, so the offline run judges the code's lines.
    offline = _with_masks(case, script.offline)
    if offline.status is Status.MATCH and reason:
        return replace(offline, status=reason, detail=LIVE_OUTCOMES[reason])
    if offline.status in (Status.MATCH, Status.DRIFT) or not script.is_listing:
        return offline
    if live.status is Status.DRIFT and has_answered:
        return live
    status = reason or Status.TOOL_CALLS_DIFFER
    return replace(live, status=status, detail=LIVE_OUTCOMES[status], may_update=MayUpdate.NOTHING)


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


def _verdict(
    case: Case, seen: Watched, comparisons: list[Comparison], may_update: MayUpdate
) -> Result:
    result = Result(case.script.name, Status.MATCH, "", comparisons, may_update)
    result.warnings, result.source = list(seen.deprecations), case.script.source
    if result.lines:
        result.status = Status.DRIFT
    elif not comparisons and seen.text.strip():
        result.status, result.detail = Status.MISSING, "it prints, and has no output after it"
    return result


def _unchecked(result: Result, why: str) -> Result:
    detail = f"not checked. On the offline model {why}"
    return replace(result, status=Status.NEEDS_LIVE, detail=detail, may_update=MayUpdate.NOTHING)


def failure(case: Case, seen: Watched) -> Result:
    outcome, error = seen.outcome, seen.outcome.error
    detail = outcome.message.strip() or f"exit code {outcome.exit_code}"
    result = Result(case.script.name, Status.ERROR, detail, warnings=list(seen.deprecations))
    if outcome.skipped:
        result.status = Status.SKIPPED
    elif case.script.is_listing and error:
        # A listing's traceback would name a temporary file. Its line is the lesson's.
        result.error_line = line_of_error(seen.script, error)
        if not isinstance(error, SystemExit) and not explanation(error):
            result.detail = f"{type(error).__name__}: {getattr(error, 'msg', error)}"
    return result
