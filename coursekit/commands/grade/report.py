"""Prints verdicts: in full for one solution, as a table for many, or as JSON."""

import json
from collections import Counter

from rich.console import Console
from rich.table import Table
from rich.text import Text

from coursekit.base.text import one_line, printable
from coursekit.commands.grade.judge import CHECKS
from coursekit.commands.grade.verdict import JUDGED, Fault, Graded, Mark, Status
from coursekit.commands.terminal import paragraph

STATUSES = {
    Status.PASSED: "зачтено",
    Status.FAILED: "не зачтено",
    Status.REVIEW: "нужна ручная проверка",
    Status.MISSING: "не сдано",
}
MARKS = {
    Mark.PASSED: Text("✓", "green"),
    Mark.FAILED: Text("✗", "red"),
    Mark.UNSURE: Text("?", "yellow"),
    Mark.ABSENT: Text("-", "dim"),
}


def print_json(rows: list[Graded]) -> None:
    described = []
    for row in rows:
        status = row.verdict.status
        faults = {check.id: row.verdict.fault(check.id) for check in CHECKS}
        checks = [
            {"id": name, "passed": not fault, "hint": printable(str(fault or ""))}
            for name, fault in faults.items()
        ]
        item = {"student": row.student, "file": row.file, "status": status, "same_as": row.same_as}
        described.append(item | {"passed": status is Status.PASSED, "checks": checks})
    print(json.dumps(described, ensure_ascii=False, indent=2))


def print_one(console: Console, row: Graded) -> None:
    def explain(fault: Fault) -> None:
        paragraph(console, fault.seen, margin=" " * 7)
        if fault.tip:
            paragraph(console, f"Подсказка: {fault.tip}", "yellow", " " * 7)

    verdict, points = row.verdict, row.verdict.score
    paragraph(console, row.student, "bold")
    if not verdict.fatal:
        for check in CHECKS:
            mark = MARKS[verdict.mark(check.id)]
            console.print(Text.assemble("  ", mark, f" {check.id} {check.title}"))
            if check.id in verdict.faults:
                explain(verdict.faults[check.id])
    else:
        explain(verdict.fatal)
        if not verdict.fatal.unsure:
            paragraph(console, "Решение не дошло до конца, поэтому не зачтён ни один пункт.", "red")
    if points is not None:
        paragraph(console, f"Выполнено: {points} из {len(CHECKS)}.", "bold")
    if verdict.status not in JUDGED:
        paragraph(console, f"Итог: {STATUSES[verdict.status]}.", "bold")


def print_table(console: Console, rows: list[Graded], as_class: bool) -> None:
    table = Table(box=None, padding=(0, 1, 0, 0))
    table.add_column("Студент" if as_class else "Решение", overflow="fold")
    for name in (*(check.id for check in CHECKS), "Итог"):
        table.add_column(name, no_wrap=True)
    for row in rows:
        marks = [MARKS[row.verdict.mark(check.id)] for check in CHECKS]
        status = row.verdict.status
        total = f"{row.verdict.score}/{len(CHECKS)}" if status in JUDGED else status
        table.add_row(one_line(row.student), *marks, total)
    console.print(table)
    for row in rows:
        if row.verdict.fatal or row.verdict.status is Status.REVIEW:
            paragraph(console, f"{row.student}: {row.verdict.reason}", "yellow")
    copies = [tuple(sorted([row.student, *row.same_as])) for row in rows if row.same_as]
    for group in dict.fromkeys(copies):
        paragraph(console, f"Одинаковый код: {', '.join(group)}.")
    counts = Counter(row.verdict.status for row in rows)
    summary = f"Зачтено: {counts[Status.PASSED]} из {len(rows)}."
    for status in (Status.REVIEW, Status.MISSING):
        if counts[status]:
            summary += f" {STATUSES[status].capitalize()}: {counts[status]}."
    paragraph(console, summary, "bold")
    if counts[Status.FAILED]:
        paragraph(console, "Подсказки даёт --feedback ПАПКА или проверка одного файла.")
