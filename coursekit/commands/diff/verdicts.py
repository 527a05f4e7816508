"""From what a run printed to an example's status."""

from collections.abc import Sequence
from dataclasses import replace

from coursekit.commands.diff.compare import compare
from coursekit.commands.diff.expected import Line, exact_lines
from coursekit.commands.diff.parse import Example
from coursekit.commands.diff.result import Result, Status
from coursekit.observe.watch import ScriptRun


def of_run(example: Example, run: ScriptRun, lines: list[str]) -> Result:
    """Compare the block with output that is known in full."""
    if run.outcome.exit_code:
        return failure(example, run)
    answers = [answer.text.strip() for answer in run.journal.answers]
    result = exact_verdict(example, exact_lines(lines, answers), run.logged, answers)
    return with_facts_of(run, result)


def exact_verdict(
    example: Example,
    expected: list[Line],
    logged: list[str],
    answers: list[str],
    are_new: bool = False,
) -> Result:
    """An answer is new also if the block lacks its first line. A note is then about the old one."""
    result = verdict(example, expected, logged, allows_notes=not are_new)
    changed = "\n".join(result.output.new_lines) if result.output else ""
    openings = [answer.strip().partition("\n")[0] for answer in answers]
    if not are_new and any(line in changed and line not in example.output for line in openings):
        result = verdict(example, expected, logged, allows_notes=False)
    return replace(result, is_exact=True)


def verdict(
    example: Example, expected: list[Line], logged: Sequence[str], allows_notes: bool = True
) -> Result:
    if example.block:
        output = compare(example.block, expected, allows_notes, logged)
        return Result(example.name, Status.DRIFT if output.changes else Status.MATCH, output=output)
    if any(line.text for line in expected):
        return Result(example.name, Status.MISSING, "it prints, and has no '# Вывод:' after it")
    return Result(example.name, Status.MATCH)


def failure(example: Example, run: ScriptRun) -> Result:
    status = Status.SKIPPED if run.outcome.skipped else Status.ERROR
    return with_facts_of(run, Result(example.name, status, *run.failure))


def with_facts_of(run: ScriptRun, result: Result) -> Result:
    is_side_by_side = run.journal.is_side_by_side
    return replace(result, warnings=list(run.deprecations), is_side_by_side=is_side_by_side)
