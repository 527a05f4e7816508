"""`--update` changes the lines that drifted, and no other byte of the author's file."""

from pathlib import Path

import pytest

from coursekit.commands.diff import lesson_check

pytestmark = pytest.mark.usefixtures("in_this_process")

TEXT = """\
Урок\u00a0о счёте\x20\x20

Пример a.py
for n in (1, 2, 3): print("шаг", n)
print("итог: шесть, и это много")
# Вывод:
# шаг 1
# шаг 2
# шаг 3
# итог: […] много

Пример b.py
print("всё")
# Вывод:
# всё"""
DRIFTED = (
    TEXT.replace("# шаг 2\n", "").replace("# шаг 3", "# ход 3").replace("# всё", "# нет\n# да")
)


@pytest.fixture
def update(cli):
    return lambda *args: cli("diff", "--listings", "--update", *args)


@pytest.mark.parametrize(
    ("encoding", "bom", "end"),
    [
        ("utf-8", "", "\n"),
        ("utf-8", "\ufeff", "\r\n"),
        ("utf-16-le", "\ufeff", "\r\n"),
        ("utf-16-be", "\ufeff", "\n"),
        ("cp1251", "", "\r\n"),
    ],
)
def test_the_authors_file_comes_back_byte_for_byte(update, lesson, encoding, bom, end):
    def saved(text):
        return (bom + text.replace("\n", end)).encode(encoding)

    path = lesson(saved(DRIFTED))
    assert update(path).code == 0
    assert path.read_bytes() == saved(TEXT)
    assert Path(f"{path}.bak").read_bytes() == saved(DRIFTED)
    written = path.stat()
    assert "Updated" not in update(path).out
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)


def test_only_the_picked_example_is_rewritten_and_no_backup_is_lost(update, lesson):
    path = lesson(DRIFTED)
    update(path, "--only", "b")
    half = DRIFTED.replace("# нет\n# да", "# всё")
    assert path.read_text("utf-8") == half
    update(path)
    assert [Path(f"{path}{n}.bak").read_text("utf-8") for n in ("", ".2")] == [DRIFTED, half]


def test_a_failed_write_leaves_the_file_whole(update, lesson, monkeypatch):
    path, write = lesson(DRIFTED), Path.write_bytes

    def disk_full(file, data):
        write(file, data[:9] if file.name.startswith(".coursekit-") else data)
        if file.name.startswith(".coursekit-"):
            raise OSError("disk full")

    monkeypatch.setattr(Path, "write_bytes", disk_full)
    code, _, err = update(path)
    assert code == 2 and "is unchanged: disk full" in err
    assert path.read_text(encoding="utf-8") == DRIFTED and list(path.parent.iterdir()) == [path]


def test_the_file_must_be_named(cli):
    assert cli("diff", "--update").code == 2


def test_a_file_saved_meanwhile_is_left_as_saved(update, lesson, monkeypatch):
    path = lesson(DRIFTED)
    monkeypatch.setattr(lesson_check.report, "print_diffs", lambda *_: lesson("Новое"))
    code, _, err = update(path)
    assert code == 2 and "was saved" in err and path.read_text(encoding="utf-8") == "Новое"


def test_colour_codes_are_neither_compared_nor_written(update, lesson):
    text = "Пример a.py\nprint('\\x1b[1;32mда\\x1b[0m\\x00\\x1b')\n# Вывод:\n# {}\n"
    path = lesson(text.format("нет"))
    assert update(path).code == 0 and path.read_text("utf-8") == text.format("да")
