"""Ordinary edits after recording: new names, and a changed file of data."""

import json
from pathlib import Path

import pytest

from tests.coursekit.repeat.lesson import ANSWERS, LESSON, output
from tests.server import completion

TIMED = "began = time.time()\nprint(f'{time.time() - began:.5f} с')\n"
recorded = {}


@pytest.fixture
def lesson(cli, provider, script):
    """Record three examples, of which two ask the same. Return a function that checks an edit."""
    provider.reply = lambda _: completion(f"Ответ {len(provider.bodies)}")
    examples = [("01.py", "Раз", ""), ("02.py", "Раз", ""), ("03.py", "Три", TIMED)]
    text = "".join(
        f"Пример {name}\n# Запуск: python {name}\nimport time, course_model\n{more}"
        f"print('ответ:', course_model.build_model().invoke('{question}').text)\n# Вывод:\n\n"
        for name, question, more in examples
    )
    if not recorded:
        cli("diff", "--listings", "--record", "--update", script(text, LESSON.name))
        recorded.update({path: path.read_bytes() for path in (LESSON, ANSWERS)})
    for path, data in recorded.items():
        path.write_bytes(data)

    def check(change, *options):
        LESSON.write_text(change(LESSON.read_text("utf-8")), "utf-8")
        rows = json.loads(cli("diff", "--listings", "--json", LESSON, *options).out)
        return [row["status"] for row in rows]

    return check


def answers():
    scripts = json.loads(ANSWERS.read_bytes())["scripts"]
    return {name: scripts[name]["answers"][0]["message"]["content"][-1] for name in scripts}


def renumbered(text):
    return text.replace("03.py", "04.py").replace("02.py", "03.py").replace("01.py", "02.py")


def test_renumbered_examples_find_their_answers_and_update_files_them(lesson):
    assert lesson(renumbered) == ["match"] * 3 and list(answers()) == ["01.py", "02.py", "03.py"]
    text = LESSON.read_bytes()
    assert lesson(str, "--update") == lesson(str) == ["match"] * 3
    assert answers() == {"02.py": "1", "03.py": "2", "04.py": "3"} and LESSON.read_bytes() == text


def test_where_two_recordings_fit_and_neither_agrees_nothing_is_written(lesson):
    def edited(text):
        return text.replace("01.py", "a.py").replace("02.py", "b.py").replace("'ответ:'", "'да'", 2)

    before = answers()
    assert lesson(edited, "--update")[:3] == ["needs_live", "needs_live", "match"]
    assert answers() == before and "# ответ: Ответ 1" in LESSON.read_text("utf-8")


def test_a_copy_takes_no_answers_from_an_example_that_uses_them(lesson):
    def with_a_copy(text):
        first = text.partition("Пример 02")[0]
        return text.replace("'ответ:'", "'да'", 1) + first.replace("01.py", "05.py")

    before = answers()
    assert lesson(with_a_copy, "--update") == ["match", "match", "match", "needs_live"]
    assert answers() == before


def test_an_example_whose_name_another_has_taken_is_missing(lesson):
    def without_the_second(text):
        third = text[text.index("Пример 03") :]
        return text.partition("Пример 02")[0] + third.replace("03.py", "02.py")

    before = answers()
    assert lesson(without_the_second, "--update") == ["match", "match", "missing"]
    assert answers() == before


def test_a_duration_is_tied_to_the_files_that_the_script_gets(record, check):
    Path("count.txt").write_bytes(b"7\n")
    reads = "print(int(open('count.txt').read()), time.time() - began)"
    record(f"# урок\nbegan = time.time()\n{reads}")
    Path("count.txt").write_bytes(b"7\r\n")
    assert output()[0].startswith("7 ") and check()["status"] == "match"
    Path("count.txt").write_bytes(b"8\n")
    row = check("--update")
    assert row["status"] == "needs_live" and "count.txt has changed" in row["detail"]
