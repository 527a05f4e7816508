import csv
import shutil
from pathlib import Path

import pytest

from coursekit.base.errors import ROOT
from coursekit.commands.grade.stamps import name_hash

RELEASED = ROOT / "tests/coursekit/commands/grade/released"
HEADER = "Студент;Статус;Баллы;Попытка;Отпечаток работы;Заметка"


def row(name, status, score, attempt, number="", note="", stamped_as=None):
    stamp = f"w{name_hash(stamped_as or name)}-{number}-{attempt:010}"
    return f"{name};{status};{score};{attempt};{stamp};{note}"


@pytest.fixture
def marks(cli):
    """Return the exit code, the rows written, and stderr."""

    def run(*lines, header=HEADER):
        if lines:
            Path("book.csv").write_text("\n".join([header, *lines]), "cp1251")
        before = Path("book.csv").read_bytes()
        code, _, err = cli("marks", "book.csv", "--csv", "marks.csv")
        assert Path("book.csv").read_bytes() == before
        text = Path("marks.csv").read_text("utf-8-sig").splitlines()
        return code, list(csv.reader(text[1:], delimiter=";")), err

    return run


def test_the_highest_score_counts_as_it_was_left_and_among_equals_the_later(marks):
    code, found, _ = marks(
        row("Ли", "passed", "11,5", 1, "101", "сам"),
        row("Ли", "failed", 9, 2, "101", "иное"),
        row("Ким", "failed", 7, 2, note="=1+1"),
        row("Ким", "failed", 7, 1),
        row("Цой", "missing", "", 1, note="болел"),
        row("Цой", "failed", 0, 2),
        row("Юн", "missing", "", 1),
        ";;;;;",
    )
    assert (code, found) == (
        0,
        [
            ["Ким", "", "failed", "7", "2", "", "'=1+1"],
            ["Ли", "101", "passed", "11,5", "1", "", "сам"],
            ["Цой", "", "failed", "0", "2", "", "болел (попытка 1)"],
            ["Юн", "", "missing", "", "1", "", ""],
        ],
    )


@pytest.mark.parametrize(
    ("status", "score", "told"),
    [
        ("review", "", "нужна ручная проверка"),
        ("Review", "11", "нужна ручная проверка"),
        ("failed", "зачёт", "вместо баллов «зачёт»"),
        ("failed", "11.05.2027", "вместо баллов «11.05.2027»"),
        ("passed", "", "нет баллов"),
    ],
)
def test_an_attempt_that_is_not_settled_is_named(marks, status, score, told):
    code, (found,), _ = marks(row("Ли", status, score, 1), row("Ли", "passed", 12, 2))
    assert (code, found[3:6]) == (1, ["12", "2", f"попытка 1: {told}"])


@pytest.mark.parametrize(("cells", "code"), [("1;1;;0", 1), ("1;1;0;0", 0), ("2;1;;0", 0)])
def test_so_is_a_failed_one_with_a_check_in_doubt(marks, cells, code):
    assert marks(f"Ли;failed;{cells}", header="Студент;Статус;Баллы;R1;R2;R3")[0] == code


def test_in_doubt_they_are_two_until_the_teacher_gives_both_one_name_and_id(marks):
    first = row("Ли", "failed", 3, 1, "101")
    _, found, err = marks(first, row("Ли", "passed", 12, 1), row("Ким", "failed", 5, 1, "101"))
    assert len(found) == 3 and "имя у них одно: Ли, Ли (101)" in err and "номер у них один" in err
    _, found, err = marks(first, row("Ли (101)", "passed", 12, 1, stamped_as="Ли"))
    assert [cells[:4] for cells in found] == [["Ли", "101", "passed", "12"]] and "разн" not in err


@pytest.mark.parametrize(("ids", "students"), [(["101"], 1), (["101", "102"], 3)])
def test_a_row_with_no_stamp_goes_to_the_only_student_of_its_name(marks, ids, students):
    rows = [row("Ли", "failed", 3, 2, number) for number in ids]
    assert len(marks("Ли;passed;12;;;", *rows)[1]) == students


@pytest.mark.parametrize(
    ("book", "expected"),
    [
        ("grades.csv", "Иванов 12, Ким, Ли 0, Цой"),
        ("version_2/book.csv", "Ким 102, Ли 101 0, Цой 103"),
        ("version_3/book.csv", "Ли 101 0, Ли 102 0, Пак 103 0, Цой 104"),
        ("version_4/book.csv", "Ли 101 0, Ли 102 0, Пак 103 0, Цой 104"),
    ],
)
def test_the_gradebook_of_each_release(marks, book, expected):
    shutil.copy(RELEASED / book, "book.csv")
    code, found, _ = marks()
    assert code == 1  # each has an attempt to look at
    assert ", ".join(" ".join(filter(None, (c[0], c[1], c[3]))) for c in found) == expected


def test_the_marks_of_version_4_are_no_gradebook(cli):
    code, _, err = cli("marks", RELEASED / "version_4/marks.csv")
    assert code == 2 and "итоговые оценки" in err


def test_a_folder_of_moodles_around_the_whole_class_joins_nobody(marks):
    path = "Ли_7_assignsubmission_file_/a.py"
    rows = [row(name, "failed", 3, 1, note=path) for name in ("Ли", "Ким")]
    assert len(marks(*rows, header=HEADER.replace("Заметка", "Файл"))[1]) == 2


def test_a_row_of_totals_is_no_student_and_a_line_says_so(marks):
    code, found, err = marks(row("Ли", "failed", 3, 1), "Итого;;3;;;")
    assert (code, len(found)) == (0, 1) and "«Итого» пропущена" in err


def test_marks_that_differ_are_kept_as_a_backup(marks):
    marks(row("Ли", "failed", 3, 1))
    first = Path("marks.csv").read_bytes()
    assert marks()[2] == "" and "marks.csv.bak" in marks(row("Ли", "failed", 4, 1))[2]
    assert [path.read_bytes() for path in Path().glob("*.bak")] == [first]


@pytest.mark.parametrize(
    "args",
    [
        ["marks", "absent.csv", "--csv", "new.csv"],
        ["marks", "other.csv", "--csv", "new.csv"],
        ["marks", "empty.csv", "--csv", "new.csv"],
        ["marks", ".", "--csv", "new.csv"],
        ["marks", "marks.csv", "--csv", "new.csv"],
        ["marks", "book.csv", "--csv", "./book.csv"],
        ["marks", "book.csv", "--csv", "new.xlsx"],
        ["grade", "a.py", "--csv", "marks.csv"],
    ],
)
def test_a_file_that_is_not_what_it_should_be_is_refused(cli, marks, script, args):
    marks(row("Ли", "failed", 3, 1))
    for name, text in [("other.csv", "Имя;Оценка"), ("empty.csv", ""), ("a.py", "")]:
        script(text, name)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, out, err = cli(*args)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_it_does_not_import_langchain(python):
    code = f"import sys, coursekit.cli as c; c.main(['marks', {str(RELEASED / 'grades.csv')!r}]); "
    code += "assert not [name for name in sys.modules if name.startswith('lang')]"
    assert python("-c", code).code == 0
