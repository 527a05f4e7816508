"""Prints verdicts: in full for one solution, as a table for a class, or as JSON."""

import json
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from coursekit.base.text import one_line, printable
from coursekit.commands.grade.verdict import TITLES, Fault, Verdict
from coursekit.commands.terminal import paragraph


def print_json(verdicts: dict[Path, Verdict]) -> None:
    def check(name: str, fault: Fault | None) -> dict[str, object]:
        return {"id": name, "passed": not fault, "hint": printable(str(fault or ""))}

    report = [
        {
            "file": str(path),
            "passed": verdict.passed,
            "checks": [check(name, verdict.fault(name)) for name in TITLES],
        }
        for path, verdict in verdicts.items()
    ]
    print(json.dumps(report, ensure_ascii=False, indent=2))


def print_one(console: Console, path: Path, verdict: Verdict) -> None:
    def explain(fault: Fault) -> None:
        paragraph(console, fault.seen, margin=" " * 7)
        paragraph(console, f"Подсказка: {fault.tip}", "yellow", " " * 7)

    paragraph(console, str(path), "bold")
    for name, title in TITLES.items():
        console.print(Text.assemble("  ", _mark(verdict, name), f" {name} {title}"))
        if name in verdict.faults:
            explain(verdict.faults[name])
    if verdict.fatal:
        paragraph(console, "Решение не дошло до конца, поэтому не зачтён ни один пункт.", "red")
        explain(verdict.fatal)
    paragraph(console, f"Выполнено: {_score(verdict)} из {len(TITLES)}.", "bold")


def print_class(console: Console, verdicts: dict[Path, Verdict]) -> None:
    table = Table(box=None, padding=(0, 1, 0, 0))
    table.add_column("Решение", overflow="fold")
    for name in (*TITLES, "Итог"):
        table.add_column(name, no_wrap=True)
    for path, verdict in verdicts.items():
        marks = [_mark(verdict, name) for name in TITLES]
        table.add_row(one_line(str(path)), *marks, f"{_score(verdict)}/{len(TITLES)}")
    console.print(table)
    for path, verdict in verdicts.items():
        if verdict.fatal:
            paragraph(console, f"{path}: {verdict.fatal.seen}", "red")
    passed = sum(verdict.passed for verdict in verdicts.values())
    paragraph(console, f"Зачтено: {passed} из {len(verdicts)}.", "bold")
    if passed < len(verdicts):
        paragraph(console, "Чтобы увидеть подсказки, запустите проверку для одного файла.")


def _mark(verdict: Verdict, name: str) -> Text:
    return Text("✗", "red") if verdict.fault(name) else Text("✓", "green")


def _score(verdict: Verdict) -> int:
    return sum(not verdict.fault(name) for name in TITLES)
