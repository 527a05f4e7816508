"""Runs one example and gives its block a status. It may happen in another process."""

import re
from datetime import date, datetime

from coursekit.commands.diff import stand_in
from coursekit.commands.diff.parse import Example
from coursekit.commands.diff.recorded import on_recording
from coursekit.commands.diff.result import Case, Method, Result, Status
from coursekit.commands.diff.verdicts import failure, of_run, verdict, with_facts_of
from coursekit.observe.watch import ScriptRun
from coursekit.repeat.clock import Clock
from coursekit.repeat.repeatable import run_live, run_repeatably
from coursekit.runner.scripts import Workspace

OTHER_STEPS = "The author's model may have taken other steps; a recording would tell."


def check(method: Method, for_update: bool, case: Case, workspace: Workspace) -> Result:
    workspace.order = case.order
    if case.recorded:
        return on_recording(case, case.recorded, for_update, workspace)
    if method is Method.GUIDE:
        return _as_a_student(case.example, workspace)
    if method is Method.LIVE:
        return _live(case.example, workspace)
    return _on_a_stand_in(case.example, method, workspace)


def _as_a_student(example: Example, workspace: Workspace) -> Result:
    """Run with no settings, on the day that the block shows."""
    day = re.search(r"\d{4}-\d\d-\d\d", example.output)
    noon = datetime.fromisoformat(f"{day[0] if day else date.today()} 12:00")
    run = run_repeatably(workspace, Clock(noon.timestamp()))
    return of_run(example, run, run.lines)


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
    elif result.status is Status.ERROR and method is Method.RECORDED:
        result.detail += "\n    It is not in the recording, so it ran without your settings."
    if result.output and not models:
        result.is_exact = not any(line.is_masked for line in result.output.added)
    return result


def _with_masks(
    example: Example, workspace: Workspace, run: ScriptRun, simulated: ScriptRun
) -> Result:
    if run.outcome.exit_code:
        return failure(example, run)
    for expected in stand_in.expectations(workspace, run, simulated):
        result = verdict(example, expected, run.logged)
        if result.status is not Status.DRIFT:
            break
    is_whole = not run.journal.calls and not any(line.is_masked for line in expected)
    if result.status is Status.MATCH and not is_whole:
        result.status = Status.PARTIAL
    return with_facts_of(run, result)
