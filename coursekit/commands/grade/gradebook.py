"""The gradebook is the teacher's. A row is written only for a new or a changed hand-in."""

import csv
import io
import re
from pathlib import Path

from coursekit.base.errors import UnusableInput, say
from coursekit.base.text import back_up, decode, one_line, save, spelled_out
from coursekit.commands.grade.judge import CHECKS
from coursekit.commands.grade.report import score
from coursekit.commands.grade.stamps import Register, has_changed, stamp
from coursekit.commands.grade.verdict import Graded, Mark, Status

STUDENT, STATUS, SCORE, STAMP = "Студент", "Статус", "Баллы", "Отпечаток работы"
TEXTS = "Причина", "Тот же код", "Файл"
HEADER = [STUDENT, STATUS, SCORE, *(check.id for check in CHECKS), *TEXTS, STAMP]
POINTS = {Mark.PASSED: "1", Mark.FAILED: "0"}
MAX_BYTES = 5 * 2**20
KEPT = (
    "Строки оставлены как были, хотя проверка сейчас даёт другое ({}). "
    f"Чтобы записать строку заново, очистите в ней «{STATUS}» и «{SCORE}»."
)


class Gradebook:
    def __init__(self, path: Path) -> None:
        """Read the file as a spreadsheet saves it, or start an empty gradebook."""
        self._path, self._data = path, b""
        is_other_kind = path.suffix.lower() in (".py", ".zip", ".ipynb", ".xlsx")
        if is_other_kind or (path.exists() and not path.is_file()):
            raise UnusableInput(f"--csv: {path} не подходит, нужно имя файла вроде grades.csv.")
        if path.exists():
            with path.open("rb") as file:
                self._data = file.read(MAX_BYTES + 1)
        # In Russia, Excel splits at semicolons.
        table = parse(self._data) if self._data else ([list(HEADER)], 0, ";")
        if not table:
            raise UnusableInput(
                f"--csv: {path} не читается как ведомость. Нужен CSV до 5 МБ со столбцами "
                f"«{STUDENT}», «{STATUS}» и «{SCORE}». Исправьте файл или укажите другое имя."
            )
        self._table, self._header_at, self._delimiter = table

    def write(self, graded: list[Graded]) -> list[Graded]:
        """Add the new students, and return those whose rows were replaced."""
        before = [list(cells) for cells in self._table]
        columns, rows = self._columns(), self._table[self._header_at + 1 :]
        register = Register((cells[columns[STUDENT]], cells[columns[STAMP]]) for cells in rows)
        replaced, differing = [], []
        for row in graded:
            new, place = _cells(row), register.take(row, row.student)
            if place is None:
                cells = [""] * len(self._table[self._header_at])
                new[STUDENT] = _as_text(register.new_name(row, row.student))
                self._table.append(cells)
            else:
                cells = rows[place]
                status, points, stored = (cells[columns[name]] for name in (STATUS, SCORE, STAMP))
                has_arrived = status == Status.MISSING and not stored and not row.verdict.missing
                if has_changed(row, stored) or has_arrived or not (status or points):
                    replaced.append(row)
                else:
                    if (status, points) != (new[STATUS], new[SCORE]):
                        differing.append(f"{row.student}: {new[STATUS]} {new[SCORE]}".strip())
                    new = {STAMP: stored or new[STAMP]}
            for name in new.keys() & columns.keys():
                cells[columns[name]] = new[name]

        backup = back_up(self._path, self._data) if replaced else None
        if self._table != before:
            text = io.StringIO()
            csv.writer(text, delimiter=self._delimiter).writerows(self._table)
            save(self._path, text.getvalue().encode("utf-8-sig"))  # Excel needs the BOM
        if replaced:
            names = ", ".join(row.student for row in replaced)
            say(spelled_out(f"Строки записаны заново: {names}. Прежняя ведомость: {backup}"))
        if differing:
            say(spelled_out(KEPT.format(", ".join(differing))))
        return replaced

    def _columns(self) -> dict[str, int]:
        """Return each column's place. Rows are made equally long, and given a stamp's column."""
        header = self._table[self._header_at]
        width = max(map(len, self._table))
        if STAMP not in map(str.strip, header):
            header += [""] * (width - len(header)) + [STAMP]
        for cells in self._table[self._header_at :]:
            cells += [""] * (len(header) - len(cells))
        return {name.strip(): place for place, name in reversed(list(enumerate(header)))}


def parse(data: bytes) -> tuple[list[list[str]], int, str] | None:
    """Return a gradebook's rows, the index of its header, and its delimiter. None if it is none."""
    text = str(decode(data) or "") if len(data) <= MAX_BYTES else ""
    for delimiter in ";,\t":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
        try:
            table = list(reader)
        except csv.Error:
            continue
        for index, cells in enumerate(table):
            if {STUDENT, STATUS, SCORE} <= set(map(str.strip, cells)):
                return table, index, delimiter
    return None


def _cells(row: Graded) -> dict[str, str]:
    verdict, points = row.verdict, score(row.verdict)
    cells = {STATUS: str(verdict.status), SCORE: "" if points is None else str(points)}
    cells |= {check.id: POINTS.get(verdict.mark(check.id), "") for check in CHECKS}
    texts = one_line(verdict.reason, 1000), ", ".join(row.same_as), row.file
    return cells | dict(zip(TEXTS, map(_as_text, texts), strict=True)) | {STAMP: stamp(row)}


def _as_text(value: str) -> str:
    """Keep a spreadsheet from reading a formula, a number or a date."""
    line = spelled_out(" ".join(value.split()))
    return f"'{line}" if re.match(r"[=+\-@]|[\d.,:/ eE-]+$", line) else line
