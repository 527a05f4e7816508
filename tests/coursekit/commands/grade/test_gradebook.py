"""Nothing of the instructor's is lost. `released/` holds files in the first stored format."""

import errno
import shutil
from pathlib import Path

import pytest

from coursekit.base.startup import ReaderLeft
from coursekit.commands.grade import command, report

RELEASED = Path(__file__).with_name("released")
PAGES = {"Иванов": "passed", "Ли": "failed", "Ким": "review", "Цой": "missing"}
PAGE, TABLE = (RELEASED / "passed.txt").read_bytes(), (RELEASED / "grades.csv").read_bytes()


@pytest.fixture
def students(script):
    for name in PAGES:
        script("1 / 0", f"g/{name}.py")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g/Иванов.txt", b"from course_model import build_model"),
        ("g/Иванов.txt", "Иванов\nПересдаст в мае.\nИтог: не зачтено.\n".encode("utf-8-sig")),
        ("g/Иванов.txt", PAGE + "Молодец!\n".encode()),
        ("g/Иванов.txt", PAGE.replace(b"\n", "\nМолодец!\n".encode(), 1)),
        ("book.csv", "Студент;Оценка\r\n".encode("utf-8-sig")),
        ("book.csv", TABLE.replace(b"\r\n", ";Заметка\r\n".encode())),
        ("book.csv", TABLE + "Итого;3\r\n".encode()),
    ],
    ids=range(7),
)
def test_any_other_file_is_refused_before_the_grading(cli, students, monkeypatch, name, content):
    monkeypatch.setattr(command, "grade", None)
    Path(name).write_bytes(content)
    before = files()
    code, out, err = cli("grade", "--class", "g", "--feedback", "g", "--csv", "book.csv")
    assert (code, out) == (2, "") and Path(name).name in err and files() == before


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_our_own_files_are_replaced_and_are_no_students(cli, students, line_end):
    for folder in ("g", "g/прошлые отзывы"):
        Path(folder).mkdir(exist_ok=True)
        for name, status in PAGES.items():
            page = (RELEASED / f"{status}.txt").read_bytes().replace(b"\n", line_end)
            Path(folder, f"{name}.txt").write_bytes(page)
    for name in ("g/прошлая.csv", "g/book.csv"):
        Path(name).write_bytes(TABLE)
    shutil.make_archive("class", "zip", ".", "g")
    assert "Зачтено: 0 из 4.\n" in cli("grade", "--class", "class.zip").out
    for _ in range(2):
        code, out, _ = cli("grade", "--class", "g", "--feedback", "g", "--csv", "g/book.csv")
        assert code == 1 and "Зачтено: 0 из 4.\n" in out
    assert "Иванов;failed" in Path("g/book.csv").read_text("utf-8")
    assert "ZeroDivisionError" in Path("g/Цой.txt").read_text("utf-8")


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
    assert code == 2 and "book.csv: No space left" in err and "0 из 12" in out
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
    names = sorted(path.name for path in Path("pages").iterdir())
    assert [name[-32:-13] for name in names] == ["_а_prompt_report.py", "_б_prompt_report.py"]
    assert max(map(len, names)) < 60


def test_a_late_student_does_not_erase_the_class(cli, students, script):
    cli("grade", "--class", "g", "--csv", "book.csv", "--feedback", "pages")
    whole = Path("book.csv").read_bytes()
    again = cli("grade", "--class", "g", "--csv", "book.csv", "--feedback", "pages")
    assert (again.code, again.err, list(Path().glob("*.bak"))) == (1, "", [])

    script("1 / 0", "late/Ли.py")
    err = cli("grade", "--class", "late", "--csv", "book.csv", "--json").err
    assert "сохранена как book.csv.bak: в этой проверке нет её студентов (3)" in err
    script("1 / 0", "later/Пак.py")
    assert "book.csv.2.bak" in cli("grade", "--class", "later", "--csv", "book.csv").err
    assert Path("book.csv.bak").read_bytes() == whole
