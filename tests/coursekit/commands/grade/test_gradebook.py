"""Nothing of the instructor's is lost. `released/` holds files in the first stored format."""

import csv
import errno
import io
import random
import shutil
import sys
import threading
from pathlib import Path

import pytest

from coursekit.base.startup import ReaderLeft
from coursekit.commands.grade import command, pages, report
from coursekit.commands.grade.gradebook import Gradebook
from coursekit.commands.grade.stamps import checksum
from coursekit.commands.grade.verdict import Fault, Graded, Verdict
from tests.coursekit.commands.grade.edits import edited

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


def listed(delimiter=";"):
    text = io.StringIO(BOOK.read_bytes().decode("utf-8-sig"), newline="")
    return list(csv.DictReader(text, delimiter=delimiter))


def rows(delimiter=";"):
    """Each student's last row."""
    return {row["Студент"]: row for row in listed(delimiter)}


def page_names():
    return sorted(path.stem for path in Path("pages").glob("*.txt"))


def save_as_a_teacher(table, encoding="utf-8-sig", delimiter=";"):
    """With the rows and the columns in reverse."""
    with BOOK.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(table["Ли"])[::-1], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(list(table.values())[::-1])


def files():
    return {path: path.read_bytes() for path in Path().rglob("[!.]*") if path.is_file()}


def test_a_full_disk_leaves_the_old_gradebook(cli, students, monkeypatch):
    write = Path.write_bytes

    def full(path, data):
        write(path, data[:9] if path.name.startswith(".coursekit-") else data)
        if path.name.startswith(".coursekit-"):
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
    assert grade().err == "" and files() == before

    script("1 / 0", "late/Пак.py")
    script("2 / 0", "late/Ли.py")
    err = grade("late").err
    *old, second, late = listed(delimiter)
    assert old == [{"Заметка": ""} | row for row in table.values()][::-1]
    assert [(row["Студент"], row["Попытка"]) for row in (second, late)] == [
        ("Ли", "2"),
        ("Пак", "1"),
    ]
    assert "Ли: попытка 2, failed 0. Лучшая из прежних: failed 3.\n" in err
    assert Path("pages/Ли.txt").read_text("utf-8") == "Зайдите ко мне."
    assert "ZeroDivisionError" in Path("pages/Ли, попытка 2.txt").read_text("utf-8")
    before = files()
    assert grade().err == "" and files() == before  # the first archive again


def test_a_gradebook_with_no_stamps_keeps_its_rows_and_takes_other_attempts(grade, students):
    BOOK.write_bytes(TABLE)
    Path("pages").mkdir()
    for name, status in PAGES.items():
        shutil.copy(RELEASED / f"{status}.txt", f"pages/{name}.txt")
    old, before = listed(), files()
    grade()
    new = listed()
    assert all(row.items() < kept.items() for row, kept in zip(old, new, strict=False))
    assert [row["Студент"] for row in new[:4] if row["Отпечаток работы"]] == ["Ли"]
    assert [row["Студент"] for row in new[4:]] == ["Иванов", "Ким", "Цой"]
    assert all(files()[path] == data for path, data in before.items() if path != BOOK)
    assert len(page_names()) == 7 and "Ли, попытка 2" not in page_names()


def test_the_files_of_version_2_take_the_same_hand_ins_with_no_new_row(grade):
    shutil.copytree(RELEASED / "version_2", ".", dirs_exist_ok=True)
    old, names = listed(), page_names()
    assert "Ким: неизвестно, те же ли это файлы" in grade().err
    assert all(row.items() < kept.items() for row, kept in zip(old, listed(), strict=True))
    assert page_names() == names


VERSION_3 = {
    "first/Ли_101_assignsubmission_file_/a.txt": "Не успела.",
    "first/Ли_102_assignsubmission_file_/a.py": "1 / 0",
    "first/Ким_103_assignsubmission_file_/a.py": "2 / 0",
    "first/Цой_104_assignsubmission_file_/a.py": "import absent",
    "second/Ли_101_assignsubmission_file_/a.py": "3 / 0",
    "second/Пак_103_assignsubmission_file_/a.py": "4 / 0",
}


VERSION_4 = {
    "first/Ли_101_assignsubmission_file_/a.py": "1 / 0",
    "first/Ли_102_assignsubmission_file_/a.py": "2 / 0",
    "first/Ким_103_assignsubmission_file_/a.py": "import absent",
    "first/Цой_104_assignsubmission_file_/a.txt": "Не успел.",
    "second/Ли_101_assignsubmission_file_/a.py": "3 / 0",
    "second/Пак_103_assignsubmission_file_/a.py": "4 / 0",
}


@pytest.mark.parametrize(("version", "hand_ins"), [(3, VERSION_3), (4, VERSION_4)])
def test_the_files_of_later_versions_take_the_same_hand_ins_and_keep_every_cell(
    grade, script, version, hand_ins
):
    shutil.copytree(RELEASED / f"version_{version}", ".", dirs_exist_ok=True)
    for name, text in hand_ins.items():
        script("", name).write_bytes(f"{text}\n".encode())
    before, old = files(), listed()
    assert grade("second").err == grade("first").err == ""
    assert listed() == [row | {"В итог": ""} for row in old]
    assert files() | {BOOK: b""} == before | {BOOK: b""}


def test_a_deleted_row_is_judged_again_and_another_verdict_gets_a_page(cli, grade, script):
    script("import time\nwhile time.process_time() < 1: pass\n1 / 0", "g/Ли.py")
    script("1 / 0", "g/Ким.py")
    cli("grade", "--class", "g", "--csv", BOOK, "--feedback", "pages", "--timeout", 0.3)
    assert "Ли: сейчас выходит failed 0." in grade().err and page_names() == ["Ким", "Ли"]
    BOOK.write_bytes(BOOK.read_bytes().splitlines(keepends=True)[0])
    cli("grade", "--class", "g", "--csv", BOOK)
    grade()
    assert rows()["Ли"]["Статус"] == "failed" and page_names() == ["Ким", "Ли", "Ли, отзыв 2"]


def test_another_unreadable_archive_of_the_same_name_is_another_attempt(grade, script):
    for content in ("Rar 1", "Rar 1", "Rar 2"):
        script(content, "g/Ли/hw.rar")
        grade()
    assert [(row["Статус"], row["Попытка"]) for row in listed()] == [("review", n) for n in "12"]


def test_the_id_decides_who_it_is(grade, script):
    script("1 / 0", "g/Ли_101_assignsubmission_file_/a.py")
    script("1 / 0", "same/Ким_101_assignsubmission_file_/a.py")
    script("2 / 0", "other/Ким_101_assignsubmission_file_/a.py")
    for folder in ("g", "same", "other"):
        grade(folder)
    assert [(row["Студент"], row["Попытка"]) for row in listed()] == [("Ли", "1"), ("Ким", "2")]


def test_any_other_id_joins_no_two_names(grade, script):
    script("1 / 0", "g/Иванов_101_2026_prompt_report.py")
    script("2 / 0", "g/Петров_101_2026_prompt_report.py")
    script("1 / 0", "late/Ким_101_2026_prompt_report.py")
    script("3 / 0", "moodle/Ли_101_assignsubmission_file_a.py")
    assert "номер у них один: Иванов (101), Петров (101)" in grade().err
    assert "Ким (101)" in grade("late").err and "Ли (101)" in grade("moodle").err
    assert [row["Попытка"] for row in listed()] == ["1"] * 4
    assert page_names() == ["Иванов", "Ким", "Ли", "Петров"]


def test_a_note_beside_the_same_code_does_not_undo_a_corrected_mark(grade, script):
    script("import absent\nabsent.run()", "g/Ли/a.py")
    script("1 / 0", "g/Ким.py")
    grade()
    table = rows()
    table["Ли"] |= {"Статус": "failed", "Баллы": "1"}
    save_as_a_teacher(table)
    script("Спасибо!", "g/Ли/note.txt")
    before = files()
    assert grade().err == "" and files() == before


def test_an_attempt_that_differs_only_in_its_imports_gets_its_row_and_page(grade, script):
    script("absent.run()", "g/Ли.py")
    grade()
    script("import absent\nabsent.run()", "g/Ли.py")
    grade()
    first, second = listed()
    assert first["Отпечаток кода"] == second["Отпечаток кода"]
    assert (first["Статус"], second["Статус"]) == ("failed", "review")
    assert page_names() == ["Ли", "Ли, попытка 2"]


def test_nobody_is_advised_to_delete_a_row_that_has_an_answer(grade, students):
    grade()
    table = rows()
    table["Ли"] |= {"R1": "1", "В итог": "да"}
    table["Ким"] |= {"R1": "1"}
    save_as_a_teacher(table)
    assert grade().err.splitlines() == [
        "Ким: сейчас выходит failed 0. Чтобы проверить попытку заново, удалите её строку.",
        "Ли: сейчас выходит failed 0.",
    ]


def test_two_ids_of_moodles_stay_one_student_after_a_third_attempt(cli, grade, script):
    script("1 / 0", "g/Ли_101_assignsubmission_file_/a.py")
    script("2 / 0", "g/Ли_102_assignsubmission_file_/a.py")
    grade()
    BOOK.write_bytes(BOOK.read_bytes().replace('"Ли (102)";'.encode(), '"Ли (101)";'.encode()))
    script("3 / 0", "late/Ли_102_assignsubmission_file_/a.py")
    assert "разными" not in grade("late").err
    code, out, err = cli("marks", BOOK)
    assert (code, out.splitlines()[1].split(), err) == (0, ["Ли", "101", "failed", "0", "3"], "")
    assert "Студентов: 1." in out


def test_a_gradebook_that_is_open_in_excel_is_refused_before_the_grading(
    grade, students, monkeypatch
):
    def shared_for_reading(path, mode="r", *args, real=Path.open, **kwargs):
        if path.name == BOOK.name and mode != "rb":
            raise PermissionError(errno.EACCES, "Файл занят")
        return real(path, mode, *args, **kwargs)

    BOOK.write_bytes(TABLE)
    monkeypatch.setattr(command, "grade", None)
    monkeypatch.setattr(Path, "open", shared_for_reading)
    code, _, err = grade()
    assert code == 2 and "book.csv: Файл занят" in err and "Excel" in err


def test_with_no_columns_of_checks_the_same_code_is_not_taken_for_the_same_attempt(grade, script):
    BOOK.write_text("Студент;Статус;Баллы\n", "utf-8")
    script(edited("message.text[", "message.txt["), "g/Ли.py")
    grade()
    script(edited(), "g/Ли.py")  # an attribute's name does not count in the code's checksum
    grade()
    assert [row["Баллы"] for row in listed()] == ["0", "12"]


@pytest.mark.parametrize(("score", "scores"), [("5", ["5", "12"]), ("12", ["12"])])
def test_with_no_columns_of_checks_a_row_with_no_stamp_needs_the_same_score(
    grade, script, score, scores
):
    BOOK.write_text(f"Студент;Статус;Баллы\nЛи;passed;{score}\n", "utf-8")
    script(edited(), "g/Ли.py")
    grade()
    assert [row["Баллы"] for row in listed()] == scores


def test_a_second_run_waits_and_keeps_the_rows_of_the_first(grade, students, monkeypatch):
    has_read, write = threading.Event(), Gradebook.write

    def first_run():
        with command.locked(BOOK):
            book = Gradebook(BOOK)
            has_read.set()
            has_written.wait(0.3)  # in vain, as the second run waits for this one
            write(book, [Graded("Пак", "a.py", checksum="0" * 10)])

    def start_the_first(*_):
        first.start()
        has_read.wait()
        return [Graded("Ли", "a.py", checksum="1" * 10)]

    first, has_written = threading.Thread(target=first_run), threading.Event()
    monkeypatch.setattr(command, "grade", start_the_first)
    grade()
    has_written.set()
    first.join()
    assert list(rows()) == ["Пак", "Ли"]


def test_the_next_run_completes_the_pages_after_ctrl_c(grade, students, script, monkeypatch):
    def save(path, data, real=pages.save):
        if path.stem == "Ли":
            raise KeyboardInterrupt
        real(path, data)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pages, "save", save)
        grade()
    script("2 / 0", "g/Ким.py")
    grade()
    assert page_names() == ["Иванов", "Ким", "Ким, попытка 2", "Ли", "Цой"]


def test_what_an_interrupted_save_leaves_is_no_student(cli, students, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", lambda *_: None)
        command.check_writable(Path("g/book.csv"))
    assert len(list(Path("g").iterdir())) == 5
    assert "Зачтено: 0 из 4.\n" in cli("grade", "--class", "g").out


def test_a_copy_of_earlier_work_is_found_and_five_are_named(grade, script):
    for number in range(7):
        script(f"x{number} = 1 / 0", f"g/Ли {number}.py")
    script("y = 1 / 0  # моё", "late/Пак.py")
    grade()
    grade("late")
    assert rows()["Пак"]["Тот же код"] == "Ли 0, Ли 1, Ли 2, Ли 3, Ли 4 и ещё 2"


def test_every_cell_is_quoted_and_any_case_of_the_header_is_read(grade, students):
    grade()
    text = BOOK.read_text("utf-8-sig")
    assert text.startswith('"Студент";"Статус";') and '"failed";"0";' in text
    header, _, rest = text.partition("\n")
    BOOK.write_text(f"{header.upper()}\n{rest}".replace('"w', '"?w', 1), "utf-8")
    before = files()
    assert "Иванов: «Отпечаток работы» не читается" in grade().err and files() == before


def test_a_gradebook_beside_a_solution_is_no_part_of_it(cli, script):
    script("book = 1 / 0", "a.py")
    for _ in range(3):
        cli("grade", "a.py", "--csv", BOOK)
    assert len(listed()) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="the patch reaches only a forked process")
@pytest.mark.parametrize("where", ["copy", "hand-in", "solution"])
def test_the_teachers_own_failure_is_no_verdict(grade, students, script, monkeypatch, where):
    def fail(path, *_):
        if path.name != "Ли.py":
            return real(path, *_)
        raise OSError(errno.ENOSPC if where == "copy" else errno.EACCES, "Нельзя", str(path))

    monkeypatch.setattr("coursekit.runner.isolation.START_METHOD", "fork")
    if where == "solution":
        script(f"raise OSError({errno.ENOSPC}, 'Нельзя', 'Ли.py')", "g/Ли.py")
    else:
        method = "write_bytes" if where == "copy" else "read_bytes"
        real = getattr(Path, method)
        monkeypatch.setattr(Path, method, fail)
    code, _, err = grade()
    assert code == 2 and "Ли.py" in err and not BOOK.exists() and page_names() == []


def test_one_page_that_cannot_be_written_costs_no_other(grade, students, monkeypatch):
    def save(path, data, real=pages.save):
        if path.stem == "Ким":
            raise OSError(errno.EACCES, "Нельзя", str(path))
        real(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(pages, "save", save)
        code, _, err = grade()
    assert (code, page_names()) == (2, ["Иванов", "Ли", "Цой"]) and "Ким.txt" in err
    grade()
    assert page_names() == sorted(PAGES)


@pytest.mark.parametrize("seed", range(20))
def test_no_week_changes_what_is_written_or_lists_an_attempt_twice(seed):
    chance = random.Random(seed)
    people = [("Ли", "101"), ("Ли", "102"), ("Ким", "103"), ("=Цой", ""), ("Пак, Юна", "")]
    handed, paged = set(), set()
    Path("pages").mkdir()

    def hand_in(name, number, version):
        faults = {f"R{n + 1}": Fault("Не так, совсем; «да»") for n in range(version % 3)}
        own = checksum([f"{name}{number}{version}".encode()])
        return Graded(name, "a.py", number, own, verdict=Verdict(faults))

    for _ in range(12):
        table = listed() if BOOK.exists() else []
        texts = {path: path.read_bytes() for path in Path("pages").glob("*.txt")}
        archive = [hand_in(*who, chance.randrange(4)) for who in chance.sample(people, 3)]
        attempts = Gradebook(BOOK).write(archive)
        handed |= {item.checksum for item in archive}
        if chance.random() < 0.7:
            pages.Pages(Path("pages")).write(attempts)
            paged |= {item.checksum for item in archive}
        assert listed()[: len(table)] == table
        assert all(path.read_bytes() == data for path, data in texts.items())
        assert sorted(row["Отпечаток работы"][-10:] for row in listed()) == sorted(handed)
        assert len(page_names()) == len(paged)

        table = listed()
        column = chance.choice([name for name in table[0] if name != "Отпечаток работы"])
        chance.choice(table)[column] = chance.choice(["", "7", "missing", 'а;б,"в"\nг', "Ким"])
        chance.shuffle(table)
        with BOOK.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.DictWriter(
                file, chance.sample(list(table[0]), len(table[0])), delimiter=";"
            )
            writer.writeheader()
            writer.writerows(table)
        if texts:
            chance.choice(sorted(texts)).write_text("Зайдите ко мне.", "utf-8")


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
    assert "имя у них одно: Ли (101), Ли (102)" in grade("late").err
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
