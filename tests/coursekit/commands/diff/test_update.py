from pathlib import Path

import pytest

from tests.coursekit.commands.diff.sample import TEXT

pytestmark = pytest.mark.usefixtures("cached_runs")

EDITS = [
    ("# С СИСТЕМНЫМ ПРОМПТОМ", "# С СИСТЕМНЫМ ПРОМТОМ"),
    ("#   сообщений в запросе: 4\n", ""),
    ("#   шагов: 2\n", "#   шагов: 2\n#   лишняя строка\n"),
    ("вход 511, выход", "вход 511; выход"),
    ("выход 80, $", "выхлоп 80, $"),
    ("  ответ: Она", "  ответы: Она"),
    ("ОТВЕТ: Зонт", "ОТВЕТ:Зонт"),
    ("  ответ: Уже", "  ответ модели: Уже"),
    ("блок 3: {", "блок 4: {"),
    ("ИТОГ: код из таблицы 2 из 3", "ИТОГ: код из таблицы 2 из 4"),
    ("4412?              -> 'Не", "4413?              -> 'Не"),
]
DRIFTED = TEXT
for old, new in EDITS:
    assert old in DRIFTED
    DRIFTED = DRIFTED.replace(old, new)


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
def test_the_authors_file_comes_back_byte_for_byte(cli, lesson, encoding, bom, end):
    def saved(text):
        return (bom + text.replace("Урок о", "Урок\u00a0о").rstrip().replace("\n", end)).encode(
            encoding
        )

    path = lesson(saved(DRIFTED))
    assert cli("diff", path, "--update").code == 0
    assert path.read_bytes() == saved(TEXT)
    written = path.stat()
    assert "Updated" not in cli("diff", path, "--update").out
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)


def test_a_lost_answer_gets_a_placeholder_and_not_a_simulated_one(cli, lesson):
    path = lesson(TEXT.replace("# ОТВЕТ: Зонт не понадобится.\n", ""))
    assert cli("diff", path, "--update").code == 0
    assert path.read_text(encoding="utf-8") == TEXT.replace("Зонт не понадобится.", "[…]")


def test_only_the_picked_example_is_rewritten(cli, lesson):
    path = lesson(DRIFTED)
    cli("diff", path, "--update", "--only", "05")
    assert path.read_text(encoding="utf-8") == DRIFTED.replace("блок 4: {", "блок 3: {")


def test_a_failed_write_leaves_the_file_whole(cli, lesson, monkeypatch):
    path = lesson(DRIFTED)

    def disk_full(self, data):
        self.write_text("half")
        raise OSError("disk full")

    monkeypatch.setattr(Path, "write_bytes", disk_full)
    code, _, err = cli("diff", path, "--update")
    assert code == 2 and "is unchanged: disk full" in err
    assert path.read_text(encoding="utf-8") == DRIFTED and list(path.parent.iterdir()) == [path]


def test_the_file_must_be_named(cli):
    assert cli("diff", "--update").code == 2
