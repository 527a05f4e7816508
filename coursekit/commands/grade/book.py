"""The gradebook's file: a table that a teacher edits and a spreadsheet saves."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from coursekit.base.errors import UnusableInput
from coursekit.base.text import decode
from coursekit.commands.grade.stamps import Stamp, plain
from coursekit.commands.grade.verdict import CHECK_IDS, Status

STUDENT, STATUS, SCORE = "Студент", "Статус", "Баллы"
REASON, COPIES, FILE = "Причина", "Тот же код", "Файл"
OWN_COLUMNS = STAMP, ATTEMPT, CODE = "Отпечаток работы", "Попытка", "Отпечаток кода"
ANSWER = "В итог"  # only the teacher writes here
HEADER = [STUDENT, STATUS, SCORE, *CHECK_IDS, REASON, COPIES, FILE, *OWN_COLUMNS, ANSWER]
EXPORT_ID = "ID в выгрузке"  # a column of the final marks, which are no gradebook
NUMBER = re.compile(r"-?\d+([.,]\d+)?")
MAX_BYTES = 5 * 2**20


@dataclass(eq=False)
class Row:
    cells: list[str]
    columns: dict[str, int]
    place: int  # in the file

    def __getitem__(self, column: str) -> str:
        index = self.columns.get(plain(column))
        return "" if index is None else self.cells[index].strip()

    @property
    def stamp(self) -> Stamp | None:
        return Stamp.read(self[STAMP])

    @property
    def attempt(self) -> int:
        """Return 0 for a row with no number, such as one from before 3.0.0."""
        found = re.fullmatch(r"(\d{1,4})([.,]0+)?", self[ATTEMPT])
        return int(found[1]) if found else 0

    @property
    def points(self) -> float | None:
        return _number(self[SCORE])

    @property
    def checks_passed(self) -> float:
        return sum(_number(self[check]) or 0 for check in CHECK_IDS)

    @property
    def status(self) -> str:
        return plain(self[STATUS])

    @property
    def answer(self) -> str:
        return plain(self[ANSWER]).replace(" ", "")

    @property
    def rank(self) -> tuple[object, ...]:
        """Return what is greatest for the best attempt: among equals a pass, then the later."""
        score = self.points is not None, self.points or 0
        standing = self.status == Status.PASSED, self.status != Status.MISSING
        return score, standing, self.attempt, self[STAMP], self.place

    def is_earlier_than(self, other: "Row") -> bool:
        """Attempts are numbered under one name and id. The order of the rows tells nothing."""
        own, others = self.stamp, other.stamp
        is_one_series = own and others and (own.name, own.number) == (others.name, others.number)
        return bool(is_one_series) and 0 < self.attempt < other.attempt

    def fill(self, values: dict[str, str]) -> None:
        for column, value in values.items():
            if plain(column) in self.columns and not self[column]:
                self.cells[self.columns[plain(column)]] = value


def _number(cell: str) -> float | None:
    text = cell.lstrip("'")
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else None


def best_of(rows: list[Row]) -> Row:
    return max(rows, key=lambda row: row.rank)


class Book:
    def __init__(self, path: Path) -> None:
        """Read the file as a spreadsheet saves it, or start an empty gradebook."""
        check_name(path)
        data = b""
        if path.exists():
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        # In Russia, Excel splits at semicolons.
        table = parse(data) if data else ([list(HEADER)], 0, ";")
        if not table:
            raise UnusableInput(
                f"{path} не читается как ведомость. Нужен CSV до 5 МБ со столбцами "
                f"«{STUDENT}», «{STATUS}» и «{SCORE}». Исправьте файл или укажите другое имя."
            )
        self.table, header_at, self.delimiter = table
        self.as_read = [list(cells) for cells in self.table]
        self.header, below = self.table[header_at], self.table[header_at + 1 :]
        if EXPORT_ID in self.header and STAMP not in self.header:
            raise UnusableInput(f"В {path} итоговые оценки, а нужна ведомость из grade --csv.")
        self.header += [""] * (max(map(len, self.table)) - len(self.header))
        self.lacked = [n for n in (*OWN_COLUMNS, ANSWER) if plain(n) not in map(plain, self.header)]
        self.header += self.lacked
        self.columns = {plain(name): n for n, name in reversed(list(enumerate(self.header)))}
        ours = {self.columns.get(plain(name)) for name in HEADER}
        self.teachers_columns = [index for index in range(len(self.header)) if index not in ours]
        self.rows = [self._row(cells, place) for place, cells in enumerate(below, header_at + 1)]

    def new_row(self) -> Row:
        row = self._row([], len(self.table))
        self.table.append(row.cells)
        return row

    def _row(self, cells: list[str], place: int) -> Row:
        cells += [""] * (len(self.header) - len(cells))
        return Row(cells, self.columns, place)


def check_name(path: Path) -> None:
    is_other_kind = path.suffix.lower() in (".py", ".zip", ".ipynb", ".xlsx")
    if is_other_kind or (path.exists() and not path.is_file()):
        raise UnusableInput(f"{path} не подходит: нужен файл CSV, например grades.csv.")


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
            if set(map(plain, (STUDENT, STATUS, SCORE))) <= set(map(plain, cells)):
                return table, index, delimiter
    return None


def as_csv(table: list[list[str]], delimiter: str) -> bytes:
    text = io.StringIO()
    # LibreOffice splits at commas too, unless the cell is quoted.
    csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(table)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the BOM


def as_text(value: str) -> str:
    """Keep a spreadsheet from reading a formula, a number or a date."""
    return f"'{value}" if re.match(r"[=+\-@]|[\d.,:/ eE-]+$", value) else value


@contextmanager
def explained_if_unwritable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnusableInput(
            f"Не удалось записать {error.filename or 'файл'}: {error.strerror or error}. "
            "Прежний файл цел. Если он открыт в Excel, закройте его."
        ) from None
