"""The report: the lines that differ, with the lesson's line numbers, and a summary."""

from collections import Counter, defaultdict
from itertools import groupby

from rich.console import Console

from coursekit.base.secrets import hide_secrets
from coursekit.base.text import printable, spelled_out
from coursekit.commands.diff.lesson import Lesson
from coursekit.commands.diff.result import Method, Result, Status
from coursekit.commands.terminal import show

COLOURS = {Status.MATCH: "green", Status.PARTIAL: "yellow", Status.SKIPPED: "yellow"}


def as_row(path: str, lesson: Lesson, method: Method, result: Result) -> dict[str, object]:
    changes = [(item.block, old, new) for item in result.comparisons for old, new in item.changes]
    return {
        "lesson": path,
        "example": result.example,
        "status": result.status,
        "lines": [lesson.number(line) for line in result.lines],
        "not_compared": [lesson.number(line) for line in _skipped(result)],
        "expected": [_shown(block.lines[index]) for block, old, _ in changes for index in old],
        "actual": [_shown(str(line)) for _, _, new in changes for line in new],
        "compared": method,
        "detail": printable(result.detail),
        "warnings": result.warnings,
    }


def print_diffs(console: Console, lesson: Lesson, results: list[Result]) -> None:
    for result in results:
        changes = [
            (item.block, old, new) for item in result.comparisons for old, new in item.changes
        ]
        if changes:
            show(console, f"--- {lesson.path}\n+++ {result.example}", "bold")
        for block, old, new in changes:
            show(console, f"@@ line {lesson.number(block.first + old.start)} @@", "cyan")
            removed = [("-", "red", block.lines[index]) for index in old]
            for sign, colour, text in removed + [("+", "green", str(line)) for line in new]:
                line = _shown(f"{sign}{block.margin.lstrip()}{text}".rstrip())
                console.print(line, style=colour, soft_wrap=True)


def print_summary(console: Console, lesson: Lesson, results: list[Result]) -> None:
    show(console, str(lesson.path), "bold")
    examples = defaultdict(list)
    for result in results:
        details = [result.detail] if result.detail else []
        if result.lines:
            details.insert(0, f"lines {_ranges(lesson, result.lines)}")
        elif _skipped(result):
            details.append(f"not compared in full: lines {_ranges(lesson, _skipped(result))}")
        line = f"  {result.example:<26} {result.status:<8} {': '.join(details)}"
        show(console, line.rstrip(), COLOURS.get(result.status, "red"))
        for warning in result.warnings:
            examples[warning].append(result.example)

    statuses = Counter(result.status for result in results)
    agreeing = [result.output for result in results if result.output and not result.output.changes]
    skipped = {number for item in agreeing for number in item.skipped}
    lines = [pair for item in agreeing for pair in enumerate(item.block.lines, item.block.first)]
    total = ", ".join(f"{count} {status}" for status, count in statuses.items())
    if statuses.keys() <= {Status.MATCH, Status.PARTIAL}:
        total += f". No difference found: {len(lines) - len(skipped)} lines agree"
        if skipped:
            whose = (
                "depend on the author's model or clock"
                if statuses[Status.PARTIAL]
                else "are cut by the author"
            )
            total += f", and {len(skipped)} {whose}"
    show(console, f"  {total}.")
    for warning, names in examples.items():
        show(console, f"  Warning in {', '.join(names)}: {warning}", "yellow")


def _skipped(result: Result) -> list[int]:
    return result.output.skipped if result.output else []


def _shown(line: str) -> str:
    """Return a line for the screen, with the same secrets hidden as in a file."""
    return spelled_out(hide_secrets(line))


def _ranges(lesson: Lesson, numbers: list[int]) -> str:
    """Write 3, 4, 5, 9 as 3-5, 9."""
    parts = []
    for _, group in groupby(enumerate(numbers), key=lambda item: item[1] - item[0]):
        run = [lesson.number(number) for _, number in group]
        parts.append(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]))
    return ", ".join(parts)
