"""Nothing of the instructor's is lost. `released/` holds files in the first stored format."""

import csv
import errno
import io
import shutil
from pathlib import Path

import pytest

from coursekit.base.startup import ReaderLeft
from coursekit.commands.grade import command, report

RELEASED = Path(__file__).with_name("released")
PAGES = {"Иванов": "passed", "Ли": "failed", "Ким": "review", "Цой": "missing"}
TABLE = (RELEASED / "grades.csv").read_bytes()
BOOK = Path("book.csv")


@pytest.fixture
def students(script):
    for name in PAGES:
        script("1 / 0", f"g/{name}.py")


@pytest.fixture
def grade(cli):
    return lambda folder="g": cli("grade", "--class", folder, "--csv", BOOK, "--feedback", "pages")


def rows(delimiter=";"):
    text = io.StringIO(BOOK.read_bytes().decode("utf-8-sig"), newline="")
    return {row["Студент"]: row for row in csv.DictReader(text, delimiter=delimiter)}


def save_as_a_teacher(table, encoding="utf-8-sig", delimiter=";"):
    """With the rows and the columns in reverse."""
    with BOOK.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(table["Ли"])[::-1], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(list(table.values())[::-1])


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_full_disk_leaves_the_old_gradebook(cli, students, monkeypatch):
    write = Path.write_bytes

    def full(path, data):
        write(path, data[:9] if path.name == "draft" else data)
        if path.name == "draft":
            raise OSError(errno.ENOSPC, "No space left on device")

    Path("book.csv").write_bytes(TABLE)
    before = files()
    monkeypatch.setattr(Path, "write_bytes", full)
    code, out, err = cli("grade", "g/Ли.py", "--csv", "book.csv")
    assert code == 2 and "No space left" in err and "0 из 12" in out
    assert files() == before


def test_files_are_written_though_nobody_reads_the_report(cli, students, monkeypatch):
    def closed(*args):
        raise ReaderLeft

    monkeypatch.setattr(report, "print_one", closed)
    with pytest.raises(ReaderLeft):
        cli("grade", "g/Ли.py", "--csv", "book.csv")
    assert "failed" in Path("book.csv").read_text("utf-8")


def test_pages_for_long_paths_have_short_distinct_names(cli, script):
    folder = "/".join(["длинное имя папки"] * 6)
    for name in "аб":
        script("", f"{folder}/{name}/prompt_report.py")
    for _ in range(2):
        assert cli("grade", folder, "--feedback", "pages").code == 1
    names = sorted(path.name for path in Path("pages").glob("*.txt"))
    assert [name[-32:-13] for name in names] == ["_а_prompt_report.py", "_б_prompt_report.py"]
    assert max(map(len, names)) < 60


@pytest.mark.parametrize(
    ("encoding", "delimiter"),
    [("utf-8-sig", ";"), ("cp1251", ";"), ("utf-8", ","), ("utf-16", "\t")],
)
def test_a_teachers_week(grade, students, script, encoding, delimiter):
    grade()
    table = rows()
    table["Ли"] |= {"Заметка": "пересдаст;\nв мае", "Баллы": "3"}
    table["Ким"] |= {"Заметка": "=1+1", "Баллы": "7", "Студент": "Ким Юна"}
    save_as_a_teacher(table, encoding, delimiter)
    for name in ("Ли", "Ким"):
        script("Зайдите ко мне.", f"pages/{name}.txt")
    before = files()
    assert "даёт другое (Ким: failed 0, Ли: failed 0)" in grade().err and files() == before

    script("1 / 0", "late/Пак.py")
    script("2 / 0", "late/Ли.py")
    err = grade("late").err
    after = rows(delimiter)
    assert (
        list(after) == ["Цой", "Ли", "Ким Юна", "Иванов", "Пак"]
        and after["Ким Юна"] == table["Ким"]
    )
    assert (after["Ли"]["Баллы"], after["Ли"]["Заметка"]) == ("0", "пересдаст;\nв мае")
    assert "заново: Ли. Прежняя ведомость: book.csv.bak" in err and "заново: Ли. Прежний:" in err
    assert Path("book.csv.bak").read_bytes() == before[BOOK]
    assert [Path("pages", name).read_text("utf-8") for name in ("Ким.txt", "Ли.txt.bak")] == [
        "Зайдите ко мне."
    ] * 2
    assert "ZeroDivisionError" in Path("pages/Ли.txt").read_text("utf-8")


def test_released_files_lose_nothing_and_take_a_second_attempt(grade, students, script):
    BOOK.write_bytes(TABLE)
    Path("pages").mkdir()
    for name, status in PAGES.items():
        shutil.copy(RELEASED / f"{status}.txt", f"pages/{name}.txt")
    old = rows()
    err = grade().err
    assert "даёт другое (Иванов: failed 0, Ким: failed 0)" in err and "заново: Цой." in err
    for name in ("Иванов", "Ким", "Ли"):
        assert old[name].items() < rows()[name].items()
        assert (
            Path(f"pages/{name}.txt").read_bytes() == (RELEASED / f"{PAGES[name]}.txt").read_bytes()
        )
    script("2 / 0", "g/Ким.py")
    assert "заново: Ким." in grade().err and rows()["Ким"]["Статус"] == "failed"


def test_a_row_that_was_cleared_is_written_again(grade, students):
    grade()
    table = rows()
    table["Ли"] |= {"Статус": "", "Баллы": ""}
    save_as_a_teacher(table)
    assert "заново: Ли." in grade().err and rows()["Ли"]["Статус"] == "failed"


def test_what_is_saved_during_the_grading_stays(grade, students, script, monkeypatch):
    grade()
    table, run = rows(), command.grade
    table["Ли"]["Заметка"] = "только что"
    monkeypatch.setattr(command, "grade", lambda *args: save_as_a_teacher(table) or run(*args))
    script("1 / 0", "g/Пак.py")
    grade()
    assert rows()["Ли"]["Заметка"] == "только что" and "Пак" in rows()


def test_a_late_namesake_and_an_empty_folder_replace_nobody(grade, script):
    script("1 / 0", "g/Ли_101_assignsubmission_file_/a.py")
    script("2 / 0", "late/Ли_102_assignsubmission_file_/a.py")
    Path("late/Ли_101_assignsubmission_file_").mkdir()
    grade()
    first = rows()["Ли"]
    grade("late")
    assert list(rows()) == ["Ли", "Ли (102)"] and rows()["Ли"] == first
    assert sorted(path.name for path in Path().glob("pages/Ли*")) == ["Ли (102).txt", "Ли.txt"]


@pytest.mark.parametrize("name", [" Ли", "sk-ivanov-2024", "=Ли", "007"])
def test_any_name_finds_its_row_and_its_page_again(grade, script, name):
    script("1 / 0", f"g/{name}.py")
    grade()
    before = files()
    assert grade().err == "" and files() == before
    assert [student.lstrip("'") for student in rows()] == [name.strip()]


@pytest.mark.parametrize(
    "content", ["Студент;Оценка\r\n".encode(), b"PK\x03\x04\0", TABLE + b'"open']
)
def test_a_file_that_is_no_gradebook_is_refused_before_the_grading(
    grade, students, monkeypatch, content
):
    monkeypatch.setattr(command, "grade", None)
    BOOK.write_bytes(content)
    before = files()
    code, out, err = grade()
    assert (code, out) == (2, "") and "book.csv не читается" in err and files() == before


@pytest.mark.parametrize("pages", ["g", "g/Ли.py/pages"])
def test_so_is_a_folder_that_cannot_take_pages(cli, students, monkeypatch, pages):
    monkeypatch.setattr(command, "grade", None)
    assert cli("grade", "--class", "g", "--feedback", pages).code == 2


def test_an_earlier_gradebook_and_folder_of_pages_are_no_students(cli, students):
    cli("grade", "--class", "g", "--csv", "g/book.csv", "--feedback", "g/отзывы")
    shutil.make_archive("class", "zip", ".", "g")
    assert all(
        "Зачтено: 0 из 4.\n" in cli("grade", "--class", path).out for path in ("g", "class.zip")
    )
