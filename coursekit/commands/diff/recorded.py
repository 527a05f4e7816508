"""Checks an example against its recording."""

from dataclasses import replace

from coursekit.answers import older_formats
from coursekit.answers.file import ScriptAnswers
from coursekit.base.environment import PLACEHOLDERS
from coursekit.commands.diff.expected import NUMBER, exact_lines
from coursekit.commands.diff.parse import Example
from coursekit.commands.diff.result import Result, Status
from coursekit.commands.diff.verdicts import failure, of_run, verdict
from coursekit.observe.watch import ScriptRun
from coursekit.repeat import durations
from coursekit.repeat.capture import NOT_KEPT
from coursekit.repeat.clock import SKEW
from coursekit.repeat.replay import ReplayRun, replay
from coursekit.runner.scripts import Workspace

FEWER = "it sends fewer requests than were recorded, so record again"
TIMED = "its output follows the clock and its text has changed, so record again"
LIVE_FIGURES = "their figures are the recorded run's"
OLD_FIGURES = "this recording is too old to vouch for a duration"
OTHER_LINES = "a replay does not print all that the live run did: write […] for what differs"


def on_recording(
    example: Example, recorded: ScriptAnswers, for_update: bool, workspace: Workspace
) -> Result:
    is_same_text = recorded.source == durations.source_hash(workspace)
    replayed = replay(workspace, recorded)
    run, is_older = replayed.run, older_formats.is_older(recorded)
    if replayed.miss:
        why = f"a request is not in the recording, so record again. {replayed.miss.in_english()}"
        return Result(example.name, Status.NEEDS_LIVE, why)
    if run.outcome.exit_code:
        return failure(example, run)
    if replayed.index.unasked and not is_older:
        return Result(example.name, Status.NEEDS_LIVE, FEWER)
    if recorded.follows_the_clock and not is_same_text:
        return Result(example.name, Status.NEEDS_LIVE, TIMED)

    may_be_timed = replayed.clock.was_read or (
        is_older and older_formats.differs_from_live(recorded)
    )
    may_be_timed = may_be_timed and not is_same_text
    skewed = run.lines
    if may_be_timed or for_update:
        skewed = ReplayRun(workspace, recorded, skew=SKEW).run.lines
    if may_be_timed and skewed != run.lines:
        if is_older:
            return _without_figures(example, run, skewed)
        return Result(example.name, Status.NEEDS_LIVE, TIMED)

    timed = set(recorded.timed_lines.values())
    result = of_run(example, run, durations.with_live_figures(run.lines, recorded.timed_lines))
    if result.output and result.status is Status.MATCH and timed:
        block, left_out = result.output.block, result.output.not_compared
        left_out += [n for n, line in enumerate(block.lines, start=block.first) if line in timed]
        left_out.sort()
        result.detail = LIVE_FIGURES
    elif result.status is Status.DRIFT and older_formats.differs_from_live(recorded):
        result.detail, result.is_exact = OTHER_LINES, False
    elif result.output and result.status is Status.DRIFT:
        new = [line for _, lines in result.output.changes for line in lines]
        by_the_code = "\n".join(line.text for line in new if not line.from_model)
        has_stand_in = any(value in by_the_code for value in (NOT_KEPT, *PLACEHOLDERS.values()))
        is_steady = timed.union(skewed).issuperset(line.text for line in new)
        result.is_exact = is_steady and not has_stand_in
    return result


def _without_figures(example: Example, run: ScriptRun, skewed: list[str]) -> Result:
    """Compare all but the numbers of the lines that follow the clock."""
    results = [of_run(example, run, lines) for lines in (run.lines, skewed)]
    if all(result.status is Status.MATCH for result in results):  # the lesson has […] there
        return results[0]
    steady, expected = set(skewed), []
    for line in exact_lines(run.lines, [answer.text for answer in run.journal.answers]):
        masked = replace(line, text=durations.NUMBER.sub(NUMBER, line.text))
        expected.append(line if line.text in steady else masked)
    result = verdict(example, expected)
    if result.status is Status.MATCH:
        result.status, result.detail = Status.PARTIAL, OLD_FIGURES
    return result
