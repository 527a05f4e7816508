"""`coursekit marks`: from a gradebook's attempts to one mark for each student."""

from pathlib import Path

from rich.table import Table

from coursekit.base.errors import UnusableInput, say
from coursekit.base.saving import back_up, save
from coursekit.base.text import spelled_out
from coursekit.commands.grade import book
from coursekit.commands.grade.book import ANSWER, ATTEMPT, SCORE, STATUS, STUDENT, Book, Row
from coursekit.commands.grade.final import decide
from coursekit.commands.grade.roster import Roster, Student, doubts
from coursekit.commands.grade.stamps import plain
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
        if row.stamp or row[STATUS] or row[ANSWER]:
            attempts.append(row)
        elif label := row[STUDENT] or row[SCORE]:  # such as a total
            say(spelled_out(f"Строка «{label}» пропущена. Если это студент, впишите «{STATUS}»."))
    students = sorted(Roster(attempts).students(), key=lambda s: (plain(s.name), s.number))
    if not students:
        raise UnusableInput(f"В {gradebook} нет ни одного студента.")
    marks = [_mark(student, source) for student in students]
    if csv:
        _write(csv, gradebook, source, marks)

    console, table = make_console(), Table(*COLUMNS, box=None, padding=(0, 1, 0, 0))
    for column in table.columns:
        column.overflow = "fold"
    for mark in marks:
        table.add_row(*map(spelled_out, mark[: len(COLUMNS)]))
    console.print(table)
    for line in doubts((student.name, student.number) for student in students):
        say(spelled_out(line))
    unsettled = len([mark for mark in marks if mark[len(COLUMNS) - 1]])
    paragraph(
        console, f"Студентов: {len(marks)}. Оценок, которые надо проверить: {unsettled}.", "bold"
    )
    if unsettled:
        paragraph(console, "Ответьте на вопросы в ведомости и запустите marks снова.")
    return 1 if unsettled else 0


def _mark(student: Student, source: Book) -> list[str]:
    """Return the cells of COLUMNS, and then those of the teacher's own columns."""
    numbers = {row: row.attempt or place for place, row in enumerate(student.rows, start=1)}
    best, questions = decide(student.rows)
    asked = "; ".join(f"{_named(row, numbers)}: {question}" for row, question in questions)
    if ANSWER in asked and ANSWER in source.lacked:
        asked += f"; столбец «{ANSWER}» добавьте в ведомость сами"
    cells = [student.name, student.number, best[STATUS], best[SCORE], str(numbers[best]), asked]
    return cells + [_teachers_cell(best, numbers, index) for index in source.teachers_columns]


def _named(row: Row, numbers: dict[Row, int]) -> str:
    """A student who was joined from two has two first attempts."""
    if list(numbers.values()).count(numbers[row]) == 1:
        return f"попытка {numbers[row]}"
    return f"попытка {numbers[row]} ({row[book.FILE] or row[book.STAMP]})"


def _write(path: Path, gradebook: Path, source: Book, marks: list[list[str]]) -> None:
    book.check_name(path)
    if path.exists() and path.samefile(gradebook):
        raise UnusableInput(f"--csv: в {path} сама ведомость. Дайте оценкам другое имя.")
    table = [COLUMNS + [_as_left(source.header[index]) for index in source.teachers_columns]]
    table += [[book.as_text(name), *map(_as_left, rest)] for name, *rest in marks]
    data = book.as_csv(table, source.delimiter)
    with book.explained_if_unwritable():
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and (old := path.read_bytes()) != data:
            say(spelled_out(f"Прежний {path} сохранён как {back_up(path, old)}."))
        save(path, data)


def _teachers_cell(best: Row, numbers: dict[Row, int], index: int) -> str:
    """Return the cell of the attempt that counts, or else the others', each with its number."""
    if (own := best.cells[index]).strip():
        return own
    written = {row.cells[index].strip(): number for row, number in numbers.items()}
    return "; ".join(f"{text} (попытка {number})" for text, number in written.items() if text)


def _as_left(cell: str) -> str:
    """Keep a teacher's number or date as it is, and a formula as text."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not book.NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
