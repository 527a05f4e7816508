"""The report for people: a unified diff with the lesson's line numbers, and a summary."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from rich.console import Console

from coursekit.base.text import printable
from coursekit.commands.diff.check import FAILING, Result
from coursekit.commands.diff.compare import Row
from coursekit.commands.diff.lesson import Lesson
from coursekit.commands.terminal import show

CONTEXT = 2
COLOURS = {"-": "red", "+": "green", " ": ""}


def as_row(path: str, lesson: Lesson, result: Result) -> dict[str, object]:
    return {
        "lesson": path,
        "example": result.example,
        "status": result.status,
        "lines": [lesson.number(line) for line in result.lines],
        "expected": [printable(text) for text in result.texts("-")],
        "actual": [printable(text) for text in result.texts("+")],
    }


def print_diff(console: Console, path: str, lesson: Lesson, result: Result) -> None:
    show(console, f"--- {path}\n+++ {result.example}", "bold")
    for comparison in result.comparisons:
        for start, hunk in _hunks(comparison.rows):
            old = sum(row.sign != "+" for row in hunk)
            new = sum(row.sign != "-" for row in hunk)
            show(console, f"@@ -{lesson.number(hunk[0].number)},{old} +{start},{new} @@", "cyan")
            for row in hunk:
                show(
                    console,
                    f"{row.sign}{comparison.block.margin.lstrip()}{row.text}".rstrip(),
                    COLOURS[row.sign],
                )


def print_summary(
    console: Console, path: str, lesson: Lesson, results: list[Result], listings: bool
) -> None:
    show(console, path, "bold")
    for result in results:
        numbers = ", ".join(str(lesson.number(line)) for line in result.lines)
        detail = ": ".join(filter(None, [f"lines {numbers}" * bool(numbers), result.detail]))
        colour = "red" if result.status in FAILING else "green" if not detail else "yellow"
        show(console, f"  {result.example:<26} {result.status:<8} {detail}".rstrip(), colour)
    rows = [row for r in results for c in r.comparisons for row in c.rows if row.sign != "+"]
    compared = [row for row in rows if row.compared or not row.masked]
    statuses = Counter(result.status for result in results)
    show(
        console,
        f"  {', '.join(f'{count} {status}' for status, count in statuses.items())}; "
        f"{len(compared)} lines compared ({sum(row.masked for row in compared)} masked in part), "
        f"{len(rows) - len(compared)} masked",
    )
    if not listings:
        show(
            console,
            "  The scripts of lesson_05 were run. Listings were not checked: see --listings.",
        )


def _hunks(rows: list[Row]) -> Iterator[tuple[int, list[Row]]]:
    """Yield each run of changes with its context, and its first line's number in the output."""

    def near_a_change(index: int) -> bool:
        return any(row.sign != " " for row in rows[max(0, index - CONTEXT) : index + CONTEXT + 1])

    start = 1
    for shown, indexes in groupby(range(len(rows)), near_a_change):
        hunk = [rows[index] for index in indexes]
        if shown:
            yield start, hunk
        start += sum(row.sign != "-" for row in hunk)
