"""`coursekit marks`: from a gradebook's attempts to one mark for each student."""

from pathlib import Path

from rich.table import Table

from coursekit.base.errors import UnusableInput, say
from coursekit.base.saving import back_up, save
from coursekit.base.text import spelled_out
from coursekit.commands.grade import book
from coursekit.commands.grade.book import ATTEMPT, SCORE, STATUS, STUDENT, Book, Row
from coursekit.commands.grade.roster import Roster, doubts, name_and_id
from coursekit.commands.grade.stamps import plain
from coursekit.commands.grade.verdict import CHECK_IDS, Status
from coursekit.commands.terminal import make_console, paragraph

COLUMNS = [STUDENT, book.EXPORT_ID, STATUS, SCORE, ATTEMPT, "Что проверить"]


def command(gradebook: Path, csv: Path | None) -> int:
    try:
        gradebook.stat()
        source = Book(gradebook)
    except OSError as error:
        raise UnusableInput(f"Файл {gradebook} не открывается: {error.strerror}.") from None
    attempts = []
    for row in source.rows:
        if row.stamp or row[STATUS]:
            attempts.append(row)
        elif label := row[STUDENT] or row[SCORE]:  # such as a total
            say(spelled_out(f"Строка «{label}» пропущена. Если это студент, впишите «{STATUS}»."))
    students = Roster(attempts).students()
    if not students:
        raise UnusableInput(f"В {gradebook} нет ни одного студента.")
    students.sort(key=lambda rows: [plain(part) for part in name_and_id(rows[-1])])
    marks = list(map(_mark, students))
    if csv:
        _write(csv, gradebook, source, students, marks)

    console, table = make_console(), Table(*COLUMNS, box=None, padding=(0, 1, 0, 0))
    for column in table.columns:
        column.overflow = "fold"
    for mark in marks:
        table.add_row(*map(spelled_out, mark))
    console.print(table)
    for line in doubts(name_and_id(rows[-1]) for rows in students):
        say(spelled_out(line))
    unsettled = len([mark for mark in marks if mark[-1]])
    paragraph(
        console, f"Студентов: {len(marks)}. Оценок, которые надо проверить: {unsettled}.", "bold"
    )
    if unsettled:
        paragraph(console, f"Впишите в ведомость их «{SCORE}» и «{STATUS}»: passed или failed.")
    return 1 if unsettled else 0


def _mark(rows: list[Row]) -> list[str]:
    """Return the cells of COLUMNS for one student."""
    numbers = _numbers(rows)
    best = book.best_of(rows)
    export_id = max(name_and_id(row)[1] for row in rows)
    faults = [f"попытка {numbers[row]}: {fault}" for row in rows if (fault := _unsettled(row))]
    name = name_and_id(rows[-1])[0]
    return [name, export_id, best[STATUS], best[SCORE], str(numbers[best]), "; ".join(faults)]


def _numbers(rows: list[Row]) -> dict[Row, int]:
    return {row: row.attempt or place for place, row in enumerate(rows, start=1)}


def _unsettled(row: Row) -> str:
    """Say why the attempt's score is not final, or return nothing."""
    status, checks = row[STATUS].lower(), [row[check] for check in CHECK_IDS]
    if row[SCORE] and row.points is None:
        return f"вместо баллов «{row[SCORE]}»"
    if status == Status.REVIEW:
        return "нужна ручная проверка"
    if row.points is None and status != Status.MISSING:
        return "нет баллов"
    # A failed attempt may have a check in doubt too, which is worth a point if it holds.
    undecided = [check for check in CHECK_IDS if plain(check) in row.columns and not row[check]]
    if status == Status.FAILED and undecided and "0" in checks and row.points == checks.count("1"):
        return f"не решён пункт {undecided[0]}, впишите в него 0 или 1"
    return ""


def _write(
    path: Path, gradebook: Path, source: Book, students: list[list[Row]], marks: list[list[str]]
) -> None:
    book.check_name(path)
    if path.exists() and path.samefile(gradebook):
        raise UnusableInput(f"--csv: в {path} сама ведомость. Дайте оценкам другое имя.")
    ours = {source.columns.get(plain(name)) for name in book.HEADER}
    teachers = [index for index in range(len(source.header)) if index not in ours]
    table = [COLUMNS + [_as_left(source.header[index]) for index in teachers]]
    for rows, (name, *rest) in zip(students, marks, strict=True):
        cells = rest + [_teachers_cell(rows, index) for index in teachers]
        table.append([book.as_text(name), *map(_as_left, cells)])
    data = book.as_csv(table, source.delimiter)
    with book.explained_if_unwritable():
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and (old := path.read_bytes()) != data:
            say(spelled_out(f"Прежний {path} сохранён как {back_up(path, old)}."))
        save(path, data)


def _teachers_cell(rows: list[Row], index: int) -> str:
    """Return the cell of the attempt that counts, or else the others', each with its number."""
    if (own := book.best_of(rows).cells[index]).strip():
        return own
    written = {row.cells[index].strip(): number for row, number in _numbers(rows).items()}
    return "; ".join(f"{text} (попытка {number})" for text, number in written.items() if text)


def _as_left(cell: str) -> str:
    """Keep a teacher's number or date as it is, and a formula as text."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not book.NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
