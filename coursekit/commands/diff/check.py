"""Runs one example and gives its block a status. It may happen in another process."""

import re
from dataclasses import replace
from datetime import date, datetime

from coursekit.answers.file import ScriptAnswers
from coursekit.answers.live_lines import as_printed_live
from coursekit.commands.diff import stand_in
from coursekit.commands.diff.compare import compare
from coursekit.commands.diff.expected import Line, exact_lines
from coursekit.commands.diff.matcher import Matcher
from coursekit.commands.diff.parse import Example
from coursekit.commands.diff.result import Case, Method, Result, Status
from coursekit.observe.watch import ScriptRun
from coursekit.repeat.clock import Clock
from coursekit.repeat.repeatable import lines_of_any_client, replay, run_as_a_student, run_live
from coursekit.runner.scripts import Workspace

OTHER_STEPS = "The author's model may have taken other steps; a recording would tell."
OTHER_REPLAY = "its replay is not as it was: record it again, or write […] for what always varies"


def check(method: Method, for_update: bool, case: Case, workspace: Workspace) -> Result:
    if case.recorded:
        return _on_recording(case.example, case.recorded, for_update, workspace)
    if method is Method.GUIDE:
        return _as_a_student(case.example, workspace)
    if method is Method.LIVE:
        return _live(case.example, workspace)
    return _on_a_stand_in(case.example, method, workspace)


def exactly(example: Example, lines: list[str], answers: list[str], allows_notes: bool) -> Result:
    """Compare the block with output that is known in full."""
    return replace(_verdict(example, exact_lines(lines, answers), allows_notes), is_exact=True)


def _on_recording(
    example: Example, recorded: ScriptAnswers, for_update: bool, workspace: Workspace
) -> Result:
    replayed = replay(workspace, recorded)
    if replayed.miss:
        why = f"a request is not in the recording, so record again. {replayed.miss.in_english()}"
        return Result(example.name, Status.NEEDS_LIVE, why)
    lines, pairs_hold = as_printed_live(replayed.run.lines, recorded.live_lines)
    result = _of_run(example, replayed.run, lines)
    if result.status is Status.DRIFT and not pairs_hold:
        result.detail, result.is_exact = OTHER_REPLAY, False
    elif result.status is Status.DRIFT and result.output and for_update:
        doubtful = set(replayed.run.lines) - lines_of_any_client(workspace, recorded)
        result.is_exact = doubtful.isdisjoint(result.output.new_lines)
    return result


def _as_a_student(example: Example, workspace: Workspace) -> Result:
    """Run with no settings, on the day that the block shows."""
    day = re.search(r"\d{4}-\d\d-\d\d", example.output)
    noon = datetime.fromisoformat(f"{day[0] if day else date.today()} 12:00")
    run = run_as_a_student(workspace, Clock(noon.timestamp()))
    return _of_run(example, run, run.lines)


def _live(example: Example, workspace: Workspace) -> Result:
    run = run_live(workspace)
    for call in run.journal.calls:
        if call.error or (call.answer and not call.answer.text and not call.answer.tool_calls):
            return Result(example.name, Status.ERROR, f"no answer: {call.error or 'it is empty'}")
    return _with_masks(
        example, workspace, run, stand_in.run_with(workspace, stand_in.StandIn.build)
    )


def _on_a_stand_in(example: Example, method: Method, workspace: Workspace) -> Result:
    models = []

    def build(model_name: str | None = None, **options: object) -> stand_in.StandIn:
        models.append(stand_in.StandIn.build(model_name, **options))
        return models[-1]

    run = stand_in.run_with(workspace, build)
    if run.journal.calls and method is Method.RECORDED:
        return Result(example.name, Status.NEEDS_LIVE, "it is not in the recording")
    result = _with_masks(example, workspace, run, run)
    if run.journal.calls and result.status in (Status.DRIFT, Status.ERROR):
        result.detail = f"{result.detail}\n    {OTHER_STEPS}".strip()
    if result.output and not models:
        result.is_exact = "[…]" not in "".join(result.output.new_lines)
    return result


def _of_run(example: Example, run: ScriptRun, lines: list[str]) -> Result:
    if run.outcome.exit_code:
        return _failure(example, run)
    answers = [answer.text.strip() for answer in run.journal.answers]
    result = exactly(example, lines, answers, allows_notes=True)
    changed = "\n".join(result.output.new_lines) if result.output else ""
    for answer in answers:
        opening = answer.partition("\n")[0]
        if opening in changed and opening not in example.output:  # a note is about the old answer
            result = exactly(example, lines, answers, allows_notes=False)
            break
    return replace(result, warnings=list(run.deprecations))


def _with_masks(
    example: Example, workspace: Workspace, run: ScriptRun, simulated: ScriptRun
) -> Result:
    if run.outcome.exit_code:
        return _failure(example, run)
    for expected in stand_in.expectations(workspace, run, simulated):
        if not example.block or Matcher(example.block.lines, expected).matches_whole():
            break
    result = _verdict(example, expected)
    is_whole = not run.journal.calls and not any(line.is_masked for line in expected)
    if result.status is Status.MATCH and not is_whole:
        result.status = Status.PARTIAL
    return replace(result, warnings=list(run.deprecations))


def _verdict(example: Example, expected: list[Line], allows_notes: bool = True) -> Result:
    if example.block:
        output = compare(example.block, expected, allows_notes)
        return Result(example.name, Status.DRIFT if output.changes else Status.MATCH, output=output)
    if any(line.text for line in expected):
        return Result(example.name, Status.MISSING, "it prints, and has no '# Вывод:' after it")
    return Result(example.name, Status.MATCH)


def _failure(example: Example, run: ScriptRun) -> Result:
    status = Status.SKIPPED if run.outcome.skipped else Status.ERROR
    return Result(example.name, status, *run.failure, warnings=list(run.deprecations))
