"""The report for people: a unified diff with the lesson's line numbers, and a summary."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from rich.console import Console

from coursekit.commands.diff.check import FAILING, Result
from coursekit.commands.diff.compare import Row
from coursekit.commands.terminal import show

CONTEXT = 2
COLOURS = {"-": "red", "+": "green", " ": ""}


def print_diff(console: Console, lesson: str, result: Result) -> None:
    show(console, f"--- {lesson}\n+++ {result.example}", "bold")
    for comparison in result.comparisons:
        for start, hunk in _hunks(comparison.rows):
            old = sum(row.sign != "+" for row in hunk)
            new = sum(row.sign != "-" for row in hunk)
            show(console, f"@@ -{hunk[0].number},{old} +{start},{new} @@", "cyan")
            for row in hunk:
                show(console, f"{row.sign}# {row.text}".rstrip(), COLOURS[row.sign])


def print_summary(console: Console, lesson: str, results: list[Result]) -> None:
    show(console, lesson, "bold")
    for result in results:
        numbers = ", ".join(map(str, result.lines))
        detail = f"lines {numbers}" if numbers else result.detail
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
