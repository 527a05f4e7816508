"""The files that an instructor keeps or sends: the gradebook, and a page for each student."""

import csv
import io
import re
from pathlib import Path

from rich.console import Console

from coursekit.base.errors import UnusableInput
from coursekit.base.text import one_line
from coursekit.commands.grade.judge import CHECKS
from coursekit.commands.grade.report import JUDGED, STATUSES, print_one, score
from coursekit.commands.grade.verdict import Graded, Mark

HEADER = ["Студент", "Статус", "Баллы", *(c.id for c in CHECKS), "Причина", "Тот же код", "Файл"]
POINTS = {Mark.PASSED: 1, Mark.FAILED: 0}
_RESERVED = r"(?i)^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))"  # names that Windows refuses


def check_targets(table: Path | None, pages: Path | None) -> None:
    """Refuse before the grading, not after it."""
    if table and (table.is_dir() or table.suffix.lower() in (".py", ".zip", ".ipynb", ".xlsx")):
        raise UnusableInput(f"--csv: {table} не подходит, нужно имя файла вроде grades.csv.")
    if pages and pages.exists() and not pages.is_dir():
        raise UnusableInput(f"--feedback: {pages} не папка.")


def write(rows: list[Graded], table: Path | None, pages: Path | None) -> None:
    try:
        if pages:
            _write_pages(rows, pages)
        if table:
            _write_table(rows, table)
    except OSError as error:
        cause = f"Не удалось записать {error.filename}: {error.strerror}."
        raise UnusableInput(f"{cause} Если файл открыт в Excel, закройте его.") from None


def _write_table(rows: list[Graded], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Excel needs the BOM to see UTF-8, and in Russia it splits at semicolons.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerow(HEADER)
        for row in rows:
            verdict = row.verdict
            marks = [POINTS.get(verdict.mark(check.id)) for check in CHECKS]
            texts = map(_text, [verdict.reason, ", ".join(row.same_as), row.file])
            writer.writerow([_text(row.student), verdict.status, score(verdict), *marks, *texts])


def _text(value: str) -> str:
    """Keep a spreadsheet from reading a formula, a number or a date."""
    line = one_line(value, 1000)
    return f"'{line}" if re.match(r"[=+\-@]|[\d.,:/ eE-]+$", line) else line


def _write_pages(rows: list[Graded], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()
    for row in rows:
        name = re.sub(_RESERVED, "_", re.sub(r'[<>:"/\\|?*]', "_", one_line(row.student, 100)))
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        page = io.StringIO()
        print_one(Console(file=page, width=80, color_system=None, legacy_windows=False), row)
        if row.verdict.status in JUDGED:
            page.write(f"Итог: {STATUSES[row.verdict.status]}.\n")
        (folder / f"{name}.txt").write_text(page.getvalue(), encoding="utf-8-sig")
