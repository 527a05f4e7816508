"""The gradebook has a row for each attempt. Rows are only added, and a written cell stays."""

from collections import defaultdict
from pathlib import Path

from coursekit.base.errors import say
from coursekit.base.saving import save
from coursekit.base.text import one_line, spelled_out
from coursekit.commands.grade.book import (
    ATTEMPT,
    CODE,
    SCORE,
    STAMP,
    STATUS,
    STUDENT,
    TEXTS,
    Book,
    Row,
    as_csv,
    as_text,
    best_of,
)
from coursekit.commands.grade.roster import Roster, doubts, name_and_id
from coursekit.commands.grade.stamps import Stamp, plain
from coursekit.commands.grade.verdict import CHECK_IDS, Graded, Mark, Status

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

    def write(self, graded: list[Graded]) -> None:
        told = set(self._doubts())
        for item in graded:
            self._enter(item)
        if self._book.table != self._book.as_read:
            save(self._path, as_csv(self._book.table, self._book.delimiter))
        for note in self._notes + [line for line in self._doubts() if line not in told]:
            say(spelled_out(note))

    def _doubts(self) -> list[str]:
        return doubts(name_and_id(rows[-1]) for rows in self._roster.students())

    def _index(self, row: Row) -> None:
        self._alike[row[CODE]].append(row)
        if stamp := row.stamp:
            self._alike[stamp.files].append(row)
            self._ids[stamp.name].add(stamp.number)

    def _enter(self, item: Graded) -> None:
        own = self._roster.rows_of(item)
        if item.is_from_moodle and not own:  # an older row may not show that its id is Moodle's
            own = [row for row in self._alike[item.checksum] if name_and_id(row)[1] == item.number]
        if item.code:
            others = [
                row for row in self._alike[item.code] + self._alike[item.checksum] if row not in own
            ]
            names = [row[STUDENT].lstrip("'") for row in others]
            item.same_as = list(dict.fromkeys([*item.same_as, *names]))
        if found := self._row_of(item, own):
            item.attempt = found.attempt
            item.has_settled_row = not item.attempt or not _has_checks_of(found, item)
            item.checksum_in_row = found.stamp.files if found.stamp else ""
        elif item.has_files or not own:
            self._add(item, own)

    def _row_of(self, item: Graded, own: list[Row]) -> Row | None:
        for row in own:
            if row.stamp and row.stamp.files in item.checksums:
                if row.stamp.files != item.checksum and not item.verdict.missing:
                    self._notes.append(f"{item.student}: неизвестно, те же ли это файлы. {AGAIN}")
                elif not _has_checks_of(row, item):
                    self._notes.append(f"{item.student}: сейчас выходит {_result(item)}. {AGAIN}")
                return row
        for row in own:
            if not _has_result_of(row, item):
                continue
            if not row.stamp:
                self._roster.stamp(row, {STAMP: str(Stamp.of(item))})
                self._index(row)
                return row
            if item.code and row[CODE] == item.code:
                return row  # the same solution, now with a note beside it
        return None

    def _add(self, item: Graded, own: list[Row]) -> None:
        stamp, verdict = Stamp.of(item), item.verdict
        name = item.name_beside(self._ids[stamp.name])
        item.attempt = max([len(own), *(row.attempt for row in own)]) + 1
        if own:
            best = best_of(own)
            before = f"{best[STATUS]} {best[SCORE]}".strip()
            self._notes.append(
                f"{name}: попытка {item.attempt}, {_result(item)}. Лучшая из прежних: {before}."
            )

        copies = ", ".join(item.same_as[:MAX_COPIES])
        if len(item.same_as) > MAX_COPIES:
            copies += f" и ещё {len(item.same_as) - MAX_COPIES}"
        texts = name, one_line(verdict.reason, 1000), copies, item.file
        row = self._book.new_row()
        for column, text in zip((STUDENT, *TEXTS), texts, strict=True):
            row.fill({column: as_text(spelled_out(" ".join(text.split())))})
        row.fill({check: POINTS.get(verdict.mark(check), "") for check in CHECK_IDS})
        row.fill(
            {STATUS: verdict.status, SCORE: "" if verdict.score is None else str(verdict.score)}
        )
        row.fill({STAMP: str(stamp), ATTEMPT: str(item.attempt), CODE: item.code})
        self._roster.add(row)
        self._index(row)


def _has_result_of(row: Row, item: Graded) -> bool:
    """Where the teacher has deleted a column of checks, the score must agree too."""
    shows_all = all(plain(check) in row.columns for check in CHECK_IDS)
    return _has_checks_of(row, item) and (shows_all or row.points == item.verdict.score)


def _has_checks_of(row: Row, item: Graded) -> bool:
    verdict = item.verdict
    if row[STATUS] == Status.MISSING and not verdict.missing:
        return False
    has_same_code = bool(item.code) and row[CODE] == item.code
    for check in CHECK_IDS:
        allowed = [POINTS.get(verdict.mark(check), "")]
        if verdict.mark(check) is Mark.UNSURE and (has_same_code or not verdict.fatal):
            allowed += POINTS.values()  # a person may have decided it
        if plain(check) in row.columns and row[check] not in allowed:
            return False
    return True


def _result(item: Graded) -> str:
    status, score = item.verdict.status, item.verdict.score
    return status if score is None else f"{status} {score}"
