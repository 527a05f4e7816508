"""The report for people: a unified diff with the lesson's line numbers, and a summary."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

from rich.console import Console

from coursekit.base.text import printable
from coursekit.commands.diff.check import Plan
from coursekit.commands.diff.compare import Row
from coursekit.commands.diff.expected import WILDCARDS
from coursekit.commands.diff.lesson import Lesson
from coursekit.commands.diff.result import FAILING, Method, Result, Status
from coursekit.commands.terminal import show

CONTEXT = 2
METHODS = {
    Method.GUIDE: "Compared exactly, with the offline model's output",
    Method.RECORDED: "Compared exactly, with answers recorded from {origins}, in {file}",
    Method.PUBLISHED: "Compared with masks for what a model decides: no answers in {file}",
    Method.UNRECORDED: "Compared with masks for what a model decides: no answers in {file}",
    Method.LIVE: "Compared with masks for what a model decides, on the provider's new answers",
}


def as_row(path: str, lesson: Lesson, method: Method, result: Result) -> dict[str, object]:
    rows = [row for item in result.comparisons for row in item.differences]
    return {
        "lesson": path,
        "example": result.example,
        "status": result.status,
        "lines": [lesson.number(line) for line in result.lines],
        "expected": [printable(row.old) for row in rows if row.old is not None],
        "actual": [printable(row.new) for row in rows if row.new is not None],
        "compared": method,
        "detail": printable(result.detail),
        "warnings": result.warnings,
    }


def print_diffs(console: Console, lesson: Lesson, results: list[Result]) -> None:
    for result in results:
        if not any(comparison.lines for comparison in result.comparisons):
            continue
        doubt = "" if result.status is Status.DRIFT else f" ({result.status}: may be no fault)"
        show(console, f"--- {lesson.path}\n+++ {result.example}{doubt}", "bold")
        for comparison in result.comparisons:
            margin = comparison.block.margin.lstrip()
            for start, hunk in _hunks(comparison.rows):
                old, new = sum(row.old is not None for row in hunk), _printed_lines(hunk)
                show(
                    console, f"@@ -{lesson.number(hunk[0].number)},{old} +{start},{new} @@", "cyan"
                )
                for row in hunk:
                    if row.agrees:
                        show(console, f" {margin}{row.old}".rstrip())
                        continue
                    if row.old is not None:
                        show(console, f"-{margin}{row.old}".rstrip(), "red")
                    if row.new is not None:
                        show(console, f"+{margin}{row.new}".rstrip(), "green")


def print_summary(console: Console, lesson: Lesson, results: list[Result]) -> None:
    show(console, str(lesson.path), "bold")
    for result in results:
        masked = [row.number for item in result.comparisons for row in item.rows if row.is_masked]
        details = [result.detail] if result.detail else []
        if result.lines:
            details.insert(0, f"lines {', '.join(str(lesson.number(n)) for n in result.lines)}")
        colour = "red" if result.status in FAILING else "yellow"
        if result.status is Status.MATCH:
            colour = "green"
            details = [f"masked: lines {_ranges(lesson, masked)}"] if masked else []
        line = f"  {result.example:<26} {result.status:<8} {': '.join(details)}"
        show(console, line.rstrip(), colour)
    rows = [row for r in results for c in r.comparisons for row in c.rows if row.old is not None]
    compared = [row for row in rows if not row.is_skipped]
    in_part = sum(row.is_masked for row in compared)
    statuses = Counter(result.status for result in results)
    show(
        console,
        f"  {', '.join(f'{count} {status}' for status, count in statuses.items())}; "
        f"{len(compared)} lines compared ({in_part} masked in part), "
        f"{len(rows) - len(compared)} masked",
    )


def print_warnings(console: Console, results: list[Result]) -> None:
    examples = defaultdict(list)
    for result in results:
        for warning in result.warnings:
            examples[warning].append(result.example)
    for warning, names in examples.items():
        show(console, f"  Warning in {', '.join(names)}: {warning}", "yellow")


def print_method(console: Console, lesson: Lesson, plan: Plan) -> None:
    origins = sorted({f"{r.model} on {r.recorded_at.date()}" for r in plan.recorded.values()})
    told = METHODS[plan.method].format(origins=", ".join(origins), file=lesson.answers_file)
    show(console, f"  {told}")


def note_wildcards(lesson: Lesson, result: Result) -> None:
    """Name the lines that have `[…]` after a recording."""
    rows = [row for item in result.comparisons for row in item.rows]
    if numbers := [row.number for row in rows if WILDCARDS.search(row.old or "")]:
        result.warnings.append(f"[…] stands for what varies, in lines {_ranges(lesson, numbers)}")


def _ranges(lesson: Lesson, numbers: list[int]) -> str:
    """Write 3, 4, 5, 9 as 3-5, 9."""
    parts = []
    for _, group in groupby(enumerate(numbers), key=lambda item: item[1] - item[0]):
        run = [lesson.number(number) for _, number in group]
        parts.append(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]))
    return ", ".join(parts)


def _hunks(rows: list[Row]) -> Iterator[tuple[int, list[Row]]]:
    """Yield each run of changes with its context, and its first line's number in the output."""

    def is_near_a_change(index: int) -> bool:
        return not all(row.agrees for row in rows[max(0, index - CONTEXT) : index + CONTEXT + 1])

    start = 1
    for is_shown, indexes in groupby(range(len(rows)), is_near_a_change):
        hunk = [rows[index] for index in indexes]
        if is_shown:
            yield start, hunk
        start += _printed_lines(hunk)


def _printed_lines(rows: list[Row]) -> int:
    return sum(row.agrees or row.line is not None for row in rows)
