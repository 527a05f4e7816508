"""The files that an instructor keeps or sends: the gradebook, and a page for each student."""

import csv
import io
import os
import re
import sys
import zlib
from pathlib import Path

from rich.console import Console

from coursekit.base.errors import UnusableInput
from coursekit.base.text import back_up, one_line, printable, save
from coursekit.commands.grade.judge import CHECKS
from coursekit.commands.grade.report import JUDGED, STATUSES, print_one, score
from coursekit.commands.grade.verdict import Graded, Mark, Status

HEADER = ["Студент", "Статус", "Баллы", *(c.id for c in CHECKS), "Причина", "Тот же код", "Файл"]
POINTS = {Mark.PASSED: 1, Mark.FAILED: 0}
MAX_BYTES = 5 * 2**20  # no gradebook is larger
# The stored format of a page. Released pages have it, so it may grow but not change.
_PAGE = re.compile(
    r"\ufeff(?P<student>(?:\S.*\n){1,50}?)"
    r"(?:(?:  [✓✗?] [RC]\d .*| {7}.*|Решение не дошло до конца.*|Выполнено: \d+ из \d+\.)\n)+"
    r"Итог: (?:зачтено|не зачтено|нужна ручная проверка|не сдано)\.\n"
)
_RESERVED = r"(?i)^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))"  # names that Windows refuses


def check_targets(students: list[str], table: Path | None, pages: Path | None) -> None:
    """Refuse, before the grading, to replace any file that `grade` did not write."""
    if table and (table.is_dir() or table.suffix.lower() in (".py", ".zip", ".ipynb", ".xlsx")):
        raise UnusableInput(f"--csv: {table} не подходит, нужно имя файла вроде grades.csv.")
    if table and (old := _content(table)) and not _is_table(old):
        raise _in_the_way("--csv", table, "Укажите другое имя файла.")
    if pages and pages.exists() and not pages.is_dir():
        raise UnusableInput(f"--feedback: {pages} не папка.")
    if pages:
        for student, name in zip(students, _page_names(students), strict=True):
            if (old := _content(pages / name)) and not _is_page_of(student, old):
                raise _in_the_way("--feedback", pages / name, "Укажите для отзывов другую папку.")


def is_ours(data: bytes) -> bool:
    """Tell whether the file is a gradebook or a page, of this release or an earlier one."""
    return _is_table(data) or bool(_PAGE.fullmatch(_as_text(data)))


def write(rows: list[Graded], table: Path | None, pages: Path | None) -> None:
    files = {table: _table(rows)} if table else {}
    if pages:
        names = _page_names([row.student for row in rows])
        files |= {pages / name: _page(row) for name, row in zip(names, rows, strict=True)}
    for path, text in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if path == table:
                _keep_other_students(path, rows)
            save(path, text.encode("utf-8-sig"))  # Excel needs the BOM to see UTF-8
        except OSError as error:
            raise UnusableInput(
                f"Не удалось записать {path}: {error.strerror or error}. Прежний файл цел. "
                "Если он открыт в Excel, закройте его."
            ) from None


def _keep_other_students(table: Path, rows: list[Graded]) -> None:
    if not table.exists():
        return
    old = table.read_bytes()
    listed = {row[0] for row in csv.reader(_as_text(old).splitlines()[1:], delimiter=";") if row}
    if others := listed - {_cell(row.student) for row in rows}:
        kept = f"Прежняя ведомость сохранена как {back_up(table, old)}"
        print(
            printable(f"{kept}: в этой проверке нет её студентов ({len(others)})."), file=sys.stderr
        )


def _table(rows: list[Graded]) -> str:
    file = io.StringIO()
    writer = csv.writer(file, delimiter=";")  # in Russia, Excel splits at semicolons
    writer.writerow(HEADER)
    for row in rows:
        verdict = row.verdict
        marks = [POINTS.get(verdict.mark(check.id)) for check in CHECKS]
        texts = map(_cell, [verdict.reason, ", ".join(row.same_as), row.file])
        writer.writerow([_cell(row.student), verdict.status, score(verdict), *marks, *texts])
    return file.getvalue()


def _cell(value: str) -> str:
    """Keep a spreadsheet from reading a formula, a number or a date."""
    line = one_line(value, 1000)
    return f"'{line}" if re.match(r"[=+\-@]|[\d.,:/ eE-]+$", line) else line


def _page(row: Graded) -> str:
    page = io.StringIO(newline=os.linesep)
    print_one(Console(file=page, width=80, color_system=None, legacy_windows=False), row)
    if row.verdict.status in JUDGED:
        page.write(f"Итог: {STATUSES[row.verdict.status]}.\n")
    return page.getvalue()


def _page_names(students: list[str]) -> list[str]:
    names: dict[str, str] = {}  # by their letters, as a disk may not tell cases apart
    for student in students:
        name = re.sub(r'[<>:"/\\|?*]', "_", one_line(student, 10_000))
        if len(name) > 100 or len(name.encode()) > 200:  # paths differ at their ends
            name = f"{name[-40:].lstrip('. ')}-{zlib.crc32(name.encode()):08x}"
        name = re.sub(_RESERVED, "_", name)
        while name.casefold() in names:
            name += "_"
        names[name.casefold()] = f"{name}.txt"
    return list(names.values())


def _content(path: Path) -> bytes:
    """Return nothing if there is nothing to lose."""
    try:
        if path.exists() and not path.is_file():
            raise UnusableInput(f"{path} не обычный файл, записать на его место нельзя.")
        with path.open("rb") as file:
            return file.read(MAX_BYTES)
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise UnusableInput(f"Файл {path} не открывается: {error.strerror}.") from None


def _is_table(data: bytes) -> bool:
    text = _as_text(data)
    if not text.startswith(f"\ufeff{';'.join(HEADER)}\n"):
        return False
    try:
        _, *rows = csv.reader(text.splitlines(), delimiter=";")
    except csv.Error:
        return False
    return all(len(row) == len(HEADER) and row[1] in list(Status) for row in rows)


def _is_page_of(student: str, data: bytes) -> bool:
    """A page to which the instructor has added a line is no longer ours."""
    page = _PAGE.fullmatch(_as_text(data))
    if page is None:
        return False
    # A long name is wrapped on the page.
    return "".join(page["student"].split()) == "".join(printable(student).split())


def _as_text(data: bytes) -> str:
    return data.decode(errors="replace").replace("\r\n", "\n")


def _in_the_way(flag: str, path: Path, advice: str) -> UnusableInput:
    return UnusableInput(f"{flag}: файл {path} записала не проверка, или его правили. {advice}")
