"""From what a run printed to an example's status."""

from dataclasses import replace

from coursekit.commands.diff.compare import compare
from coursekit.commands.diff.expected import Line, exact_lines
from coursekit.commands.diff.parse import Example
from coursekit.commands.diff.result import Result, Status
from coursekit.observe.watch import ScriptRun


def exactly(example: Example, lines: list[str], answers: list[str], allows_notes: bool) -> Result:
    """Compare the block with output that is known in full."""
    return replace(verdict(example, exact_lines(lines, answers), allows_notes), is_exact=True)


def of_run(example: Example, run: ScriptRun, lines: list[str]) -> Result:
    if run.outcome.exit_code:
        return failure(example, run)
    answers = [answer.text.strip() for answer in run.journal.answers]
    result = exactly(example, lines, answers, allows_notes=True)
    changed = "\n".join(result.output.new_lines) if result.output else ""
    for answer in answers:
        opening = answer.partition("\n")[0]
        if opening in changed and opening not in example.output:  # a note is about the old answer
            result = exactly(example, lines, answers, allows_notes=False)
            break
    return replace(result, warnings=list(run.deprecations))


def verdict(example: Example, expected: list[Line], allows_notes: bool = True) -> Result:
    if example.block:
        output = compare(example.block, expected, allows_notes)
        return Result(example.name, Status.DRIFT if output.changes else Status.MATCH, output=output)
    if any(line.text for line in expected):
        return Result(example.name, Status.MISSING, "it prints, and has no '# Вывод:' after it")
    return Result(example.name, Status.MATCH)


def failure(example: Example, run: ScriptRun) -> Result:
    status = Status.SKIPPED if run.outcome.skipped else Status.ERROR
    return Result(example.name, status, *run.failure, warnings=list(run.deprecations))
