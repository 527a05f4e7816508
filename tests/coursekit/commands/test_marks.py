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
    assert (code, found[3:5]) == (1, ["12", "2"])
    assert found[5].startswith(f"попытка 1: {told}, впишите")


def attempts(marks, *cells):
    """Each is a status, a score, «В итог», and R1 and R2. Return the exit code and the mark."""
    lines = []
    for number, text in enumerate(cells, start=1):
        status, score, answer, *checks = (*text.split("|"), "", "")
        lines.append(row("Ли", status, score, number, note=f"{answer};{checks[0]};{checks[0]}"))
    header = HEADER.replace("Заметка", "в ИТОГ;R1;R2")
    code, (found,), _ = marks(*lines, header=header)
    assert marks(*reversed(lines), header=header)[:2] == (code, [found])
    return code, " ".join(found[2:5]), found[5]


@pytest.mark.parametrize(
    ("cells", "mark"),
    [
        (["passed|11", "failed|11"], "passed 11 1"),
        (["failed|7||0"], "failed 7 1"),
        (["failed|0| Д а |1"], "failed 0 1"),
        (["passed|85|да", "passed|12"], "passed 85 1"),
        (["review|", "pased|115", "passed|12", "failed|3|да"], "failed 3 4"),
        (["failed|0|да|1", "passed|12|НЕТ"], "failed 0 1"),
        (["failed|5", "review||нет"], "failed 5 1"),
        (["passed|9|да", "failed|9", "missing|"], "passed 9 1"),
    ],
)
def test_a_mark_is_final_where_the_rows_can_be_read_in_one_way(marks, cells, mark):
    assert attempts(marks, *cells) == (0, mark, "")


@pytest.mark.parametrize(
    ("cells", "asked"),
    [
        (["pased|12"], "1: в «Статус» стоит «pased»"),
        (["|12"], "1: в «Статус» стоит «»"),
        (["passed|13"], "1: баллов 13 из 12"),
        (["passed|115"], "1: баллов 115, впишите число от 0 до 12"),
        (["failed|-1"], "1: баллов -1"),
        (["failed|12"], "1: failed при 12"),
        (["missing|12"], "1: missing, а баллов 12"),
        (["failed|0||1", "passed|12"], "1: баллов 0, а зачтённых пунктов 2"),
        (["passed|9", "failed|11"], "1: она зачтена"),
        (["failed|0|да", "failed|1"], "2: она лучше"),
        (["failed|11|да", "passed|9"], "2: она лучше"),
        (["passed|12|да", "review|"], "2: нужна ручная проверка"),
        (["failed|3|да", "failed|5|да"], "1: «да» стоит не только у неё"),
        (["failed|3|нет", "failed|5|нет"], "2: «нет» стоит у всех"),
        (["failed|3|+", "failed|5|да"], "1: в столбце «В итог» стоит «+»"),
        (["review|11|да"], "1: у неё стоит «да», впишите"),
        (["passed|46153|да"], "1: у неё стоит «да», впишите"),
    ],
)
def test_otherwise_it_asks(marks, cells, asked):
    code, _, question = attempts(marks, *cells)
    assert code == 1 and question.startswith(f"попытка {asked}") and "добавьте" not in question


def test_an_attempts_number_may_have_been_saved_with_decimals(marks):
    rows = row("Ли", "passed", 12, 1), row("Ли", "failed", 3, 2, note="да")
    with_decimals = [text.replace(";w", ",00;w") for text in rows]
    code, (found,), _ = marks(*with_decimals, header=HEADER.replace("Заметка", "В итог"))
    assert (code, found[2:5]) == (0, ["failed", "3", "2"])


def test_a_question_says_to_add_the_column_if_there_is_none(marks):
    assert "столбец «В итог» добавьте" in marks(row("Ли", "failed", 12, 1))[1][0][5]


def test_a_question_names_the_file_where_two_attempts_have_one_number(marks):
    rows = (
        row("Ли", "failed", 3, 1, "101", "a.py"),
        row("Ли (101)", "review", "", 1, "", "b.py", "Ли"),
    )
    (found,) = marks(*rows, header=HEADER.replace("Заметка", "Файл"))[1]
    assert found[5].startswith("попытка 1 (b.py): нужна")


def test_an_attempt_under_another_id_is_never_earlier(marks):
    rows = row("Ли", "failed", 3, 2, "101", "да"), row("Ли (101)", "passed", 12, 1, "102", "", "Ли")
    code, (found,), _ = marks(*rows, header=HEADER.replace("Заметка", "В итог"))
    assert (code, found[:4]) == (1, ["Ли", "101", "failed", "3"])


def test_a_number_that_no_export_gave_joins_no_two_ids(marks):
    rows = [row("Ли (214)", "failed", 3, 1, number, stamped_as="Ли") for number in ("101", "102")]
    _, found, err = marks(*rows)
    assert [cells[:2] for cells in found] == [["Ли (214)", "101"], ["Ли (214)", "102"]]
    assert "имя у них одно" in err


def test_it_joins_two_rows_with_no_id(marks):
    rows = [row("Ли (7)", "failed", 3, 1, stamped_as=name) for name in ("Ли", "li")]
    assert [cells[:2] for cells in marks(*rows)[1]] == [["Ли (7)", ""]]


def test_a_corrected_name_outlasts_a_second_attempt(marks):
    rows = row("Ли Анна", "failed", 3, 1, stamped_as="li"), row("li", "passed", 12, 2)
    assert [cells[:4] for cells in marks(*rows)[1]] == [["Ли Анна", "", "passed", "12"]]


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
