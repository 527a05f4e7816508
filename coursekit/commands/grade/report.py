"""Prints verdicts: in full for one solution, as a table for many, or as JSON."""

import json
from collections import Counter

from rich.console import Console
from rich.table import Table
from rich.text import Text

from coursekit.base.text import one_line, printable
from coursekit.commands.grade.judge import CHECKS
from coursekit.commands.grade.verdict import Fault, Row, Verdict
from coursekit.commands.terminal import paragraph

STATUSES = {
    "passed": "зачтено",
    "failed": "не зачтено",
    "review": "нужна ручная проверка",
    "missing": "не сдано",
}
_COLOURS = {"✓": "green", "✗": "red", "?": "yellow", "-": "dim"}


def print_json(rows: list[Row], as_class: bool) -> None:
    def described(row: Row) -> dict[str, object]:
        faults = {check.id: row.verdict.fault(check.id) for check in CHECKS}
        checks = [
            {"id": name, "passed": not fault, "hint": printable(str(fault or ""))}
            for name, fault in faults.items()
        ]
        status = row.verdict.status
        more = {"student": row.student, "status": status, "same_as": row.same_as}
        return {"file": row.file, "passed": status == "passed", "checks": checks} | (
            more if as_class else {}
        )

    print(json.dumps([described(row) for row in rows], ensure_ascii=False, indent=2))


def print_one(console: Console, row: Row) -> None:
    def explain(fault: Fault) -> None:
        paragraph(console, fault.seen, margin=" " * 7)
        if fault.tip:
            paragraph(console, f"Подсказка: {fault.tip}", "yellow", " " * 7)

    verdict = row.verdict
    paragraph(console, row.student, "bold")
    for check in CHECKS if score(verdict) is not None else []:
        console.print(
            Text.assemble("  ", _coloured(verdict, check.id), f" {check.id} {check.title}")
        )
        if check.id in verdict.faults:
            explain(verdict.faults[check.id])
    if verdict.fatal:
        if not verdict.fatal.unsure:
            paragraph(console, "Решение не дошло до конца, поэтому не зачтён ни один пункт.", "red")
        explain(verdict.fatal)
    if score(verdict) is not None:
        paragraph(console, f"Выполнено: {score(verdict)} из {len(CHECKS)}.", "bold")
    if verdict.status in ("review", "missing"):
        paragraph(console, f"Итог: {STATUSES[verdict.status]}.", "bold")


def print_table(console: Console, rows: list[Row], as_class: bool) -> None:
    table = Table(box=None, padding=(0, 1, 0, 0))
    table.add_column("Студент" if as_class else "Решение", overflow="fold")
    for name in (*(check.id for check in CHECKS), "Итог"):
        table.add_column(name, no_wrap=True)
    for row in rows:
        marks, points = [_coloured(row.verdict, c.id) for c in CHECKS], score(row.verdict)
        status = row.verdict.status
        total = f"{points}/{len(CHECKS)}" if status in ("passed", "failed") else status
        table.add_row(one_line(row.student), *marks, total)
    console.print(table)
    for row in rows:
        if row.verdict.fatal or row.verdict.status == "review":
            paragraph(console, f"{row.student}: {row.verdict.reason}", "yellow")
    for group in dict.fromkeys(tuple(sorted([row.student, *row.same_as])) for row in rows):
        if group[1:]:
            paragraph(console, f"Одинаковый код: {', '.join(group)}.")
    counts = Counter(row.verdict.status for row in rows)
    others = "".join(
        f" {STATUSES[s].capitalize()}: {counts[s]}." for s in ("review", "missing") if counts[s]
    )
    paragraph(console, f"Зачтено: {counts['passed']} из {len(rows)}.{others}", "bold")
    if counts["failed"]:
        paragraph(console, "Подсказки даёт --feedback ПАПКА или проверка одного файла.")


def mark(verdict: Verdict, check: str) -> str:
    fault = verdict.fault(check)
    return "-" if verdict.missing else "✓" if not fault else "?" if fault.unsure else "✗"


def score(verdict: Verdict) -> int | None:
    """None if nothing could be judged: that is no zero."""
    if verdict.fatal and verdict.fatal.unsure:
        return None
    return sum(not verdict.fault(check.id) for check in CHECKS)


def _coloured(verdict: Verdict, check: str) -> Text:
    return Text(mark(verdict, check), _COLOURS[mark(verdict, check)])
