"""The gradebook has a row for each attempt. Rows are only added, and a written cell stays."""

from collections import defaultdict
from pathlib import Path

from coursekit.base.errors import say
from coursekit.base.saving import save
from coursekit.base.text import one_line, spelled_out
from coursekit.commands.grade.book import (
    ANSWER,
    ATTEMPT,
    CODE,
    COPIES,
    FILE,
    REASON,
    SCORE,
    STAMP,
    STATUS,
    STUDENT,
    Book,
    Row,
    as_csv,
    as_text,
    best_of,
)
from coursekit.commands.grade.roster import Roster, doubts, name_and_id
from coursekit.commands.grade.stamps import Stamp, plain
from coursekit.commands.grade.verdict import CHECK_IDS, Attempt, Graded, Mark, Status

POINTS = {Mark.PASSED: "1", Mark.FAILED: "0"}
MAX_COPIES = 5
AGAIN = "Чтобы проверить попытку заново, удалите её строку."


class Gradebook:
    def __init__(self, path: Path) -> None:
        self._path, self._book = path, Book(path)
        self._roster = Roster(self._book.rows)
        self._alike: dict[str, list[Row]] = defaultdict(list)  # by a checksum of code or of files
        self._ids: dict[str, set[str]] = defaultdict(set)  # by a name's hash
        self._notes: list[str] = []
        for row in self._book.rows:
            self._index(row)
            if row[STAMP] and not row.stamp:
                self._notes.append(
                    f"{row[STUDENT]}: «{STAMP}» не читается, строка ищется по имени."
                )

    def write(self, graded: list[Graded]) -> list[Attempt]:
        told = set(self._doubts())
        attempts = [attempt for item in graded if (attempt := self._enter(item))]
        if self._book.table != self._book.as_read:
            save(self._path, as_csv(self._book.table, self._book.delimiter))
        for note in self._notes + [line for line in self._doubts() if line not in told]:
            say(spelled_out(note))
        return attempts

    def _doubts(self) -> list[str]:
        return doubts((item.name, item.number) for item in self._roster.students())

    def _index(self, row: Row) -> None:
        self._alike[row[CODE]].append(row)
        if stamp := row.stamp:
            self._alike[stamp.files].append(row)
            self._ids[stamp.name].add(stamp.number)

    def _enter(self, item: Graded) -> Attempt | None:
        own = self._roster.rows_of(item)
        if item.is_from_moodle and not own:  # an older row may not show that its id is Moodle's
            own = [row for row in self._alike[item.checksum] if name_and_id(row)[1] == item.number]
        if item.code:
            others = [
                row for row in self._alike[item.code] + self._alike[item.checksum] if row not in own
            ]
            names = [row[STUDENT].lstrip("'") for row in others]
            item.same_as = list(dict.fromkeys([*item.same_as, *names]))
        row = self._row_of_its_files(item, own) or self._row_of_its_verdict(item, own)
        if not row and own and not item.has_files:
            return None
        row = row or self._add(item, own)
        is_settled = not row.attempt or _differs_from_today(row, item)
        return Attempt(item, row.stamp.files if row.stamp else "", row.attempt, is_settled)

    def _row_of_its_files(self, item: Graded, own: list[Row]) -> Row | None:
        for row in own:
            if row.stamp and row.stamp.files in item.checksums:
                advice = "" if row[ANSWER] else f" {AGAIN}"
                if row.stamp.files != item.checksum and not item.verdict.missing:
                    self._notes.append(f"{item.student}: неизвестно, те же ли это файлы.{advice}")
                elif _differs_from_today(row, item):
                    self._notes.append(f"{item.student}: сейчас выходит {_result(item)}.{advice}")
                return row
        return None

    def _row_of_its_verdict(self, item: Graded, own: list[Row]) -> Row | None:
        """Return a row that a new one would only repeat, as after a note beside the same code."""
        today = _verdict_cells(item)
        for row in own:
            differing = {column for column, cell in today.items() if row[column] != cell}
            is_the_same = differing <= {STATUS, SCORE}  # the teacher may have corrected these two
            if row.stamp and is_the_same and item.code and row[CODE] == item.code:
                return row
            # A row with no stamp is an older version's, which worded its reasons otherwise.
            shown = {column for column in differing if plain(column) in row.columns}
            if not row.stamp and (is_the_same or shown <= {REASON}):
                self._roster.stamp(row, {STAMP: str(Stamp.of(item))})
                self._index(row)
                return row
        return None

    def _add(self, item: Graded, own: list[Row]) -> Row:
        stamp = Stamp.of(item)
        name = item.name_beside(self._ids[stamp.name])
        number = max([len(own), *(row.attempt for row in own)]) + 1
        if own:
            best = best_of(own)
            before = f"{best[STATUS]} {best[SCORE]}".strip()
            self._notes.append(
                f"{name}: попытка {number}, {_result(item)}. Лучшая из прежних: {before}."
            )

        copies = ", ".join(item.same_as[:MAX_COPIES])
        if len(item.same_as) > MAX_COPIES:
            copies += f" и ещё {len(item.same_as) - MAX_COPIES}"
        row = self._book.new_row()
        row.fill(_verdict_cells(item))
        row.fill({STUDENT: _cell(name), COPIES: _cell(copies), FILE: _cell(item.file)})
        row.fill({STAMP: str(stamp), ATTEMPT: str(number), CODE: item.code})
        self._roster.add(row)
        self._index(row)
        return row


def _verdict_cells(item: Graded) -> dict[str, str]:
    verdict = item.verdict
    cells = {check: POINTS.get(verdict.mark(check), "") for check in CHECK_IDS}
    cells |= {STATUS: verdict.status, SCORE: "" if verdict.score is None else str(verdict.score)}
    return cells | {REASON: _cell(one_line(verdict.reason, 1000))}


def _cell(text: str) -> str:
    return as_text(spelled_out(" ".join(text.split())))


def _differs_from_today(row: Row, item: Graded) -> bool:
    """A check that is in doubt today may hold anything: a person may have decided it."""
    if row.status == Status.MISSING and not item.verdict.missing:
        return True
    today = _verdict_cells(item)
    shown = [check for check in CHECK_IDS if today[check] and plain(check) in row.columns]
    return any(row[check] != today[check] for check in shown)


def _result(item: Graded) -> str:
    status, score = item.verdict.status, item.verdict.score
    return status if score is None else f"{status} {score}"
