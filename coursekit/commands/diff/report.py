"""The report: the lines that differ, with the lesson's line numbers, and a summary."""

from collections import Counter, defaultdict
from itertools import chain, groupby

from rich.console import Console

from coursekit.base.secrets import hide_secrets
from coursekit.base.text import printable, spelled_out
from coursekit.commands.diff.lesson import Lesson
from coursekit.commands.diff.result import Method, Result, Status
from coursekit.commands.terminal import show

COLOURS = {Status.MATCH: "green", Status.PARTIAL: "yellow", Status.SKIPPED: "yellow"}


def as_row(path: str, lesson: Lesson, method: Method, result: Result) -> dict[str, object]:
    items = result.differences
    return {
        "lesson": path,
        "example": result.example,
        "status": result.status,
        "lines": list(map(lesson.number, result.lines)),
        "not_compared": list(map(lesson.number, result.not_compared)),
        "not_run": [lesson.number(lines.start) for lines in lesson.not_run],
        "expected": [_shown(line) for item in items for line in item.old_lines],
        "actual": [_shown(line) for item in items for line in item.new_lines],
        "compared": method,
        "detail": printable(_detail(lesson, result)),
        "warnings": result.warnings,
    }


def print_diffs(console: Console, lesson: Lesson, results: list[Result]) -> None:
    for result in results:
        for item in result.differences:
            show(console, f"--- {lesson.path}\n+++ {result.example}", "bold")
            for old, new in item.changes:
                show(console, f"@@ line {lesson.number(item.block.first + old.start)} @@", "cyan")
                removed = [("-", "red", item.block.lines[index]) for index in old]
                for sign, colour, text in removed + [("+", "green", str(line)) for line in new]:
                    line = _shown(f"{sign}{item.block.margin.lstrip()}{text}".rstrip())
                    console.print(line, style=colour, soft_wrap=True)


def print_summary(
    console: Console, lesson: Lesson, results: list[Result], advice: list[str]
) -> None:
    show(console, str(lesson.path), "bold")
    warned = defaultdict(list)
    for result in results:
        detail = _detail(lesson, result)
        details = [detail] if detail else []
        if result.lines:
            details.insert(0, _ranges(lesson, result.lines))
        elif result.not_compared:
            details.insert(0, f"not compared in full: {_ranges(lesson, result.not_compared)}")
        line = f"  {result.example:<26} {result.status:<8} {': '.join(details)}"
        show(console, line.rstrip(), COLOURS.get(result.status, "red"))
        for warning in result.warnings:
            warned[warning].append(result.example)

    statuses = Counter(result.status for result in results)
    total = ", ".join(f"{count} {status}" for status, count in statuses.items())
    if statuses.keys() <= {Status.MATCH, Status.PARTIAL}:
        agreeing, left = _line_counts(results)
        if agreeing:
            total += f". No difference found: {_counted(agreeing, 'line agrees', 'lines agree')}"
            total += f", and {_counted(left, 'was', 'were')} not compared in full" if left else ""
        else:
            total += ". No whole line was compared" if left else ". Nothing was compared"
    show(console, f"  {total}.")
    if lesson.not_run:
        blocks = _counted(len(lesson.not_run), "block was", "blocks were")
        where = _ranges(lesson, list(chain.from_iterable(lesson.not_run)))
        show(console, f"  {blocks} neither run nor compared: {where}.", "yellow")
    for warning, names in warned.items():
        show(console, f"  Warning in {', '.join(names)}: {warning}", "yellow")
    for line in advice:
        show(console, f"  {line}")


def of_published_text(results: list[Result], exact: bool) -> str:
    """Return the last word on a text whose model's answers nobody has recorded."""
    if not all(result.agrees for result in results):
        return "Correct what differs by hand: the answers in this text are its author's model's."
    agreeing, left = _line_counts(results)
    told = f"The code's {agreeing} lines agree. The model's {left} were not compared"
    return f"{told}, so this fails; --no-exact accepts that." if exact else f"{told}."


def _line_counts(results: list[Result]) -> tuple[int, int]:
    """Return how many lines with text agree, and how many were not compared in full."""
    lines = [line for r in results if r.output for line in r.output.block.lines if line]
    left = sum(len(result.not_compared) for result in results)
    return len(lines) - left, left


def _detail(lesson: Lesson, result: Result) -> str:
    if not result.output or not result.output.logged:
        return result.detail
    logged = f"the script writes {_ranges(lesson, result.output.logged)} to stderr"
    return f"{logged}; {result.detail}" if result.detail else logged


def _shown(line: str) -> str:
    """Return a line for the screen, with the same secrets hidden as in a file."""
    return spelled_out(hide_secrets(line))


def _counted(count: int, one: str, many: str) -> str:
    return f"{count} {one if count == 1 else many}"


def _ranges(lesson: Lesson, numbers: list[int]) -> str:
    """Write 3, 4, 5, 9 as "lines 3-5, 9"."""
    parts = []
    for _, group in groupby(enumerate(numbers), key=lambda item: item[1] - item[0]):
        run = [lesson.number(number) for _, number in group]
        parts.append(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]))
    return f"{'line' if len(numbers) == 1 else 'lines'} {', '.join(parts)}"
