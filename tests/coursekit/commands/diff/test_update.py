import random
import re
from pathlib import Path

import pytest

from coursekit.base.errors import ROOT
from coursekit.commands.diff import check
from tests.coursekit.commands.diff.sample import MARKED, TEXT

pytestmark = pytest.mark.usefixtures("cached_runs")

EDITS = [
    ("# С СИСТЕМНЫМ ПРОМПТОМ", "# С СИСТЕМНЫМ ПРОМТОМ"),
    ("выход 80, $", "выхлоп 80, $"),
    ("  ответ: Она", "  ответы: Она"),
    ("ОТВЕТ: Зонт", "ИТОГ: Зонт"),
    ("#   сообщений в состоянии: 7\n", ""),
    ("блок 2: {", "блок 4: {"),
    ("#   возврат    Q-22", "#   возврат    Q-21"),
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
    assert Path(f"{path}.bak").read_bytes() == saved(DRIFTED)
    written = path.stat()
    assert "Updated" not in cli("diff", path, "--update").out
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)


def test_a_lost_answer_gets_a_placeholder_and_not_a_simulated_one(cli, lesson):
    answer = "На календаре 29 февраля, а пишем мы на Python."
    path = lesson(TEXT.replace(f"# ОТВЕТ: {answer}\n", ""))
    assert cli("diff", path, "--update").code == 0
    assert path.read_text(encoding="utf-8") == TEXT.replace(answer, "[…]")


def test_only_the_picked_example_is_rewritten(cli, lesson):
    path = lesson(DRIFTED)
    cli("diff", path, "--update", "--only", "05")
    assert path.read_text(encoding="utf-8") == DRIFTED.replace("блок 4: {", "блок 2: {")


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


def test_renamed_labels_never_cost_the_author_a_value(cli, lesson):
    chance = random.Random(13)
    values = re.findall("⟦(.+?)⟧", "\n".join(MARKED))
    labelled = [n for n, line in enumerate(MARKED) if line.startswith("# ") and "Вывод" not in line]
    restored = 0
    for _ in range(60):
        lines = MARKED[:]
        for number in chance.sample(labelled, 4):
            pieces = re.split("(⟦.*?⟧)", lines[number])
            new = chance.choice(["итог", "на входе", "REPLY", "Ответ модели", "цена:", ""])
            pieces[::2] = [
                re.sub(r"[^\W\d]+", lambda word, new=new: chance.choice([word[0], new]), piece)
                for piece in pieces[::2]
            ]
            lines[number] = "".join(pieces)
        text = re.sub("[⟦⟧]", "", "\n".join(lines)) + "\n"
        path = lesson(text)
        cli("diff", path, "--update")
        after = path.read_text(encoding="utf-8")
        assert [v for v in values if after.count(v.strip()) < TEXT.count(v.strip())] == [], text
        assert not re.search(r"offline|имитация|ъх|\[…\]", after), text
        restored += after != text
    assert restored > 20


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("вход 511,", "принято 511,"),
        ("'Сегодня ", "'Дата "),
        ("  ответ: Она", "  реплика: Она"),
    ],
)
def test_the_label_changes_and_the_values_stay(cli, lesson, old, new):
    path = lesson(TEXT.replace(old, new))
    assert old in TEXT and cli("diff", path, "--update").code == 0
    assert path.read_text(encoding="utf-8") == TEXT


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("вход 511, выход 72", "выход 72, вход 511"),
        ("вход 511, выход 72", "принято 511, отдано 72"),
        ("вход 511, выход 72,", "всего 583,"),
        ("ОТВЕТ: На календаре", "Вот совет: на календаре"),
        ("# РОЛЬ: beginner\n", "# РОЛЬ: beginner\n#   секунд: 3\n"),
        ("# дойдут руки.\n#\n# КЛЮЧИ СОСТОЯНИЯ ВТОРОГО", "# дойдут руки.\n# Ключи состояния"),
    ],
)
def test_a_block_is_left_alone_when_unsure(cli, lesson, old, new):
    text = TEXT.replace(old, new)
    code, _, err = cli("diff", path := lesson(text), "--update", "--strict")
    assert code == 1 and path.read_text(encoding="utf-8") == text


@pytest.mark.parametrize("whole", [True, False])
def test_a_label_changed_in_the_listing_too_is_left_alone(cli, lesson, whole):
    source = (ROOT / "lesson_05" / "03_prompt_price.py").read_text(encoding="utf-8")
    heading = "Пример 03_prompt_price.py\n"
    listing = source if whole else 'print(f"  шагов: {steps}")\n'
    text = TEXT.replace(heading, heading + listing).replace("шагов", "ходов")
    code, _, err = cli("diff", path := lesson(text), "--update")
    assert code == 1 and "Left alone: 03_prompt_price.py" in err
    assert "--listings" in err and path.read_text(encoding="utf-8") == text


def test_a_recording_of_our_script_is_written_whatever_the_listing_says(cli, lesson, provider):
    path = lesson('Пример 03_prompt_price.py\nprint(f"  ходов: {steps}")\n# Вывод:\n#   ходов: 2\n')
    assert cli("diff", path, "--only", "03", "--record", "--update").code == 0
    assert path.read_text(encoding="utf-8").count("#   шагов: 2\n") == 2


def test_a_file_saved_meanwhile_is_left_as_saved(cli, lesson, monkeypatch):
    path, compare = lesson(DRIFTED), check.compare
    monkeypatch.setattr(check, "compare", lambda *args: lesson("Новое") and compare(*args))
    code, _, err = cli("diff", path, "--update")
    assert code == 2 and "was saved" in err and path.read_text(encoding="utf-8") == "Новое"
