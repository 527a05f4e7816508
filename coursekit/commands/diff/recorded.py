"""Checks an example against its recording."""

import re
from bisect import insort
from dataclasses import replace

from coursekit.answers import older_formats
from coursekit.answers.file import ScriptAnswers
from coursekit.base.environment import PLACEHOLDERS
from coursekit.commands.diff import live_log
from coursekit.commands.diff.compare import Comparison
from coursekit.commands.diff.expected import NUMBER, WILDCARDS, exact_lines
from coursekit.commands.diff.parse import Example
from coursekit.commands.diff.result import Case, Result, Status
from coursekit.commands.diff.verdicts import failure, of_run, verdict, with_facts_of
from coursekit.observe.watch import ScriptRun
from coursekit.repeat import durations
from coursekit.repeat.clock import SKEW
from coursekit.repeat.replay import ReplayRun, replay
from coursekit.repeat.shared_lines import UNKNOWN, words
from coursekit.runner.scripts import Workspace

FEWER = "it sends fewer requests than were recorded, so record again"
TIMED = "its output follows the clock and {} has changed, so record again"
LIVE_FIGURES = "their figures are the recorded run's"
OLD_FIGURES = "this recording is too old to vouch for a duration"
OTHER_LINES = "a replay does not print all that the live run did; --record writes […] for that"


def on_recording(
    case: Case, recorded: ScriptAnswers, for_update: bool, workspace: Workspace
) -> Result:
    hashes = [durations.source_hash(workspace, name) for name in {"", recorded.recorded_as}]
    is_same_text = recorded.source in hashes
    replayed = replay(workspace, recorded)
    result = _unless_the_recording_fits(case, replayed, is_same_text)
    result = result or _compared(case.example, replayed, is_same_text, for_update, workspace)
    return replace(result, requests=frozenset(replayed.requests))


def _unless_the_recording_fits(
    case: Case, replayed: ReplayRun, is_same_text: bool
) -> Result | None:
    """Return the result of a run that failed, or that is no longer the recorded one."""
    recorded = replayed.recorded
    if replayed.miss:
        why = f"a request is not in the recording, so record again. {replayed.miss.in_english()}"
    elif replayed.run.outcome.exit_code:
        return failure(case.example, replayed.run)
    elif replayed.index.unasked and (case.borrowed or older_formats.needs_each_request(recorded)):
        why = FEWER
    elif recorded.follows_the_clock and not is_same_text:
        why = TIMED.format("its text")
    elif case.changed_files:
        why = TIMED.format(case.changed_files[0])
    else:
        return None
    return Result(case.example.name, Status.NEEDS_LIVE, why)


def _compared(
    example: Example,
    replayed: ReplayRun,
    is_same_text: bool,
    for_update: bool,
    workspace: Workspace,
) -> Result:
    recorded = replayed.recorded
    run = live_log.added_to(replayed.run, example, recorded)
    result = of_run(example, run, durations.with_live_figures(run.lines, recorded.timed_lines))

    # A run on a skewed clock shows which lines hold a duration, or anything else that varies.
    may_be_timed = replayed.clock.was_read or older_formats.may_have_hidden_a_duration(recorded)
    may_be_timed = may_be_timed and not is_same_text
    skewed = run.lines
    if may_be_timed or for_update:
        skewed = ReplayRun(workspace, recorded, skew=SKEW).run.lines
    if may_be_timed and words(skewed) != words(run.lines):
        if not older_formats.lacks_durations(recorded):
            return Result(example.name, Status.NEEDS_LIVE, TIMED.format("its text"))
        if of_run(example, run, skewed).output != result.output:  # no […] covers the duration
            return _without_figures(example, run, skewed)

    timed, output = set(recorded.timed_lines.values()), result.output
    if output and result.status is Status.MATCH and timed:
        _name_live_figures(output, timed)
        result.detail = LIVE_FIGURES
    elif output and result.status is Status.DRIFT:
        result.is_exact = _holds_live_too(output, timed.union(skewed))
        differed = older_formats.differs_from_live(recorded)
        if differed and (is_same_text or not _has_hidden_what_differs(output)):
            result.detail, result.is_exact = OTHER_LINES, False
    return result


def _name_live_figures(output: Comparison, timed: set[str]) -> None:
    for number, line in enumerate(output.block.lines, start=output.block.first):
        if line in timed and number not in output.not_compared:
            insort(output.not_compared, number)


def _holds_live_too(output: Comparison, steady: set[str]) -> bool:
    """Tell whether the new lines are the same in each run, and have no placeholder in them."""
    new = output.added
    by_the_code = "\n".join(line.in_full for line in new if not line.from_model)
    has_placeholder = any(value in by_the_code for value in (UNKNOWN, *PLACEHOLDERS.values()))
    return steady.issuperset(line.in_full for line in new) and not has_placeholder


def _has_hidden_what_differs(output: Comparison) -> bool:
    """Tell whether the block has its `[…]`, and the lines to rewrite are other ones."""
    has_wildcard = any(map(WILDCARDS.search, output.block.lines))
    return has_wildcard and not any(map(WILDCARDS.search, output.old_lines))


def _without_figures(example: Example, run: ScriptRun, skewed: list[str]) -> Result:
    """Compare all but the numbers of the lines that follow the clock."""
    steady, expected = set(skewed), []
    for line in exact_lines(run.lines, [answer.text for answer in run.journal.answers]):
        masked = re.sub(rf"( ?) *{durations.FIGURE}", rf"\g<1>{NUMBER}", line.text)
        expected.append(line if line.text in steady else replace(line, text=masked))
    result = with_facts_of(run, verdict(example, expected, run.logged))
    if result.status is Status.MATCH:
        result.status, result.detail = Status.PARTIAL, OLD_FIGURES
    return result
