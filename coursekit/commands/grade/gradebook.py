"""The gradebook has a row for each attempt. Rows are only added, and a written cell stays."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

from coursekit.base.errors import UnusableInput, say
from coursekit.base.text import decode, one_line, save, spelled_out
from coursekit.commands.grade.judge import CHECKS
from coursekit.commands.grade.report import score
from coursekit.commands.grade.stamps import Stamp, plain
from coursekit.commands.grade.verdict import Graded, Mark, Status

STUDENT, STATUS, SCORE = "Студент", "Статус", "Баллы"
TEXTS = "Причина", "Тот же код", "Файл"
OWN_COLUMNS = STAMP, ATTEMPT, CODE = "Отпечаток работы", "Попытка", "Отпечаток кода"
HEADER = [STUDENT, STATUS, SCORE, *(check.id for check in CHECKS), *TEXTS, *OWN_COLUMNS]
POINTS = {Mark.PASSED: "1", Mark.FAILED: "0"}
MAX_BYTES, MAX_COPIES = 5 * 2**20, 5
AGAIN = "Чтобы проверить попытку заново, удалите её строку."


@dataclass(eq=False)
class Row:
    cells: list[str]
    columns: dict[str, int]
    stamp: Stamp | None = None

    def __getitem__(self, column: str) -> str:
        place = self.columns.get(plain(column))
        return "" if place is None else self.cells[place].strip()

    @property
    def attempt(self) -> int:
        """Return 0 for a row with no number, such as one from before version 3."""
        return int(self[ATTEMPT]) if re.fullmatch(r"\d{1,4}", self[ATTEMPT]) else 0

    def fill(self, values: dict[str, str]) -> None:
        for column, value in values.items():
            if plain(column) in self.columns and not self[column]:
                self.cells[self.columns[plain(column)]] = value
        self.stamp = Stamp.read(self[STAMP])

    def has_checks_of(self, graded: Graded) -> bool:
        verdict = graded.verdict
        if self[STATUS] == Status.MISSING and not verdict.missing:
            return False
        for check in CHECKS:
            allowed = [POINTS.get(verdict.mark(check.id), "")]
            if verdict.mark(check.id) is Mark.UNSURE and not verdict.fatal:
                allowed += POINTS.values()  # a person may have decided it
            if plain(check.id) in self.columns and self[check.id] not in allowed:
                return False
        return True


class Gradebook:
    def __init__(self, path: Path) -> None:
        """Read the file as a spreadsheet saves it, or start an empty gradebook."""
        self._path, data = path, b""
        is_other_kind = path.suffix.lower() in (".py", ".zip", ".ipynb", ".xlsx")
        if is_other_kind or (path.exists() and not path.is_file()):
            raise UnusableInput(f"--csv: {path} не подходит, нужно имя файла вроде grades.csv.")
        if path.exists():
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        # In Russia, Excel splits at semicolons.
        table = parse(data) if data else ([list(HEADER)], 0, ";")
        if not table:
            raise UnusableInput(
                f"--csv: {path} не читается как ведомость. Нужен CSV до 5 МБ со столбцами "
                f"«{STUDENT}», «{STATUS}» и «{SCORE}». Исправьте файл или укажите другое имя."
            )
        self._table, header_at, self._delimiter = table
        self._as_read = [list(cells) for cells in self._table]
        self._header, below = self._table[header_at], self._table[header_at + 1 :]
        self._header += [""] * (max(map(len, self._table)) - len(self._header))
        self._header += [
            name for name in OWN_COLUMNS if plain(name) not in map(plain, self._header)
        ]
        self._columns = {plain(name): n for n, name in reversed(list(enumerate(self._header)))}
        self._rows = [self._row(cells) for cells in below]
        self._notes: list[str] = []

    def write(self, graded: list[Graded]) -> None:
        for row in self._rows:
            if row[STAMP] and not row.stamp:
                self._notes.append(
                    f"{row[STUDENT]}: «{STAMP}» не читается, строка ищется по имени."
                )
        for item in graded:
            self._enter(item)
        if self._table != self._as_read:
            text = io.StringIO()
            # LibreOffice splits at commas too, unless the cell is quoted.
            writer = csv.writer(text, delimiter=self._delimiter, quoting=csv.QUOTE_ALL)
            writer.writerows(self._table)
            save(self._path, text.getvalue().encode("utf-8-sig"))  # Excel needs the BOM
        for note in self._notes:
            say(spelled_out(note))

    def _row(self, cells: list[str]) -> Row:
        cells += [""] * (len(self._header) - len(cells))
        row = Row(cells, self._columns)
        row.stamp = Stamp.read(row[STAMP])
        return row

    def _enter(self, item: Graded) -> None:
        stamp, names = Stamp.of(item), {plain(item.student), plain(item.with_number)}
        own = []
        for row in self._rows:
            if row.stamp.is_same_student(stamp) if row.stamp else plain(row[STUDENT]) in names:
                own.append(row)
            elif item.code and (row[CODE] == item.code or row[STAMP].endswith(stamp.files)):
                item.same_as = list(dict.fromkeys([*item.same_as, row[STUDENT].lstrip("'")]))
        if found := self._row_of(item, own):
            item.attempt = found.attempt
            item.has_settled_row = not item.attempt or not found.has_checks_of(item)
        elif item.has_files or not own:
            self._add(item, own)

    def _row_of(self, item: Graded, own: list[Row]) -> Row | None:
        for row in own:
            if row.stamp and row.stamp.files in item.checksums:
                if row.stamp.files != item.checksum and not item.verdict.missing:
                    self._notes.append(f"{item.student}: неизвестно, те же ли это файлы. {AGAIN}")
                elif not row.has_checks_of(item):
                    self._notes.append(f"{item.student}: сейчас выходит {_result(item)}. {AGAIN}")
                return row
        for row in own:
            if not row.stamp and row.has_checks_of(item):
                row.fill({STAMP: str(Stamp.of(item))})
                return row
        return None

    def _add(self, item: Graded, own: list[Row]) -> None:
        name, stamp, verdict = item.student, Stamp.of(item), item.verdict
        if any(row.stamp and row.stamp.name == stamp.name and row not in own for row in self._rows):
            name = item.with_number
            if not own:
                self._notes.append(f"{name}: имя знакомое, а номер новый: считаю, что это тёзка.")
        item.attempt = max([len(own), *(row.attempt for row in own)]) + 1
        if own:
            last = max(own, key=lambda row: row.attempt)
            before = f"{last[STATUS]} {last[SCORE]}".strip()
            self._notes.append(
                f"{name}: попытка {item.attempt}, было {before}, стало {_result(item)}."
            )

        copies = ", ".join(item.same_as[:MAX_COPIES])
        if len(item.same_as) > MAX_COPIES:
            copies += f" и ещё {len(item.same_as) - MAX_COPIES}"
        texts = name, one_line(verdict.reason, 1000), copies, item.file
        row, points = self._row([]), score(verdict)
        row.fill(dict(zip((STUDENT, *TEXTS), map(_as_text, texts), strict=True)))
        row.fill({check.id: POINTS.get(verdict.mark(check.id), "") for check in CHECKS})
        row.fill({STATUS: verdict.status, SCORE: "" if points is None else str(points)})
        row.fill({STAMP: str(stamp), ATTEMPT: str(item.attempt), CODE: item.code})
        self._table.append(row.cells)
        self._rows.append(row)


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


def _result(item: Graded) -> str:
    points = score(item.verdict)
    return item.verdict.status if points is None else f"{item.verdict.status} {points}"


def _as_text(value: str) -> str:
    """Keep a spreadsheet from reading a formula, a number or a date."""
    line = spelled_out(" ".join(value.split()))
    return f"'{line}" if re.match(r"[=+\-@]|[\d.,:/ eE-]+$", line) else line
