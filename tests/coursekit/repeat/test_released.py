"""Files in `released/` were written by earlier releases, and are never changed."""

import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def released(isolated):
    shutil.copytree(Path(__file__).with_name("released"), ".", dirs_exist_ok=True)


def test_format_1_replays_as_it_did_also_beside_new_answers(cli, provider):
    lesson, file = Path("format_1.md"), Path("format_1.md.answers.json")
    old = json.loads(file.read_bytes())["scripts"]["a.py"]
    text = lesson.read_text("utf-8")
    lesson.write_text(text.replace("temperature=0", "temperature=1"), "utf-8")
    assert cli("diff", "--listings", "--exact", lesson).code == 0
    assert cli("diff", "--listings", "--record", "--update", "--only", "b", lesson).code == 0
    new = json.loads(file.read_bytes())
    assert (new["format"], new["scripts"]["b.py"]["format"], new["scripts"]["a.py"]) == (4, 4, old)
    assert cli("diff", "--listings", "--exact", lesson).code == 0

    lesson.write_text(text.replace("Где ключ", "Где замок"), "utf-8")
    assert "format 1 does not tell" in cli("diff", "--listings", "--only", "a", lesson).out


def test_format_2_replays_as_it_did_also_beside_new_answers(cli, provider):
    lesson, file = Path("format_2.md"), Path("format_2.md.answers.json")
    old = json.loads(file.read_bytes())["scripts"]["a.py"]
    assert cli("diff", "--listings", lesson).code == 0
    assert cli("diff", "--listings", "--record", "--only", "b", lesson).code == 0
    assert json.loads(file.read_bytes())["scripts"]["a.py"] == old
    assert cli("diff", "--listings", lesson).code == 0
    lesson.write_text(lesson.read_text("utf-8").replace("temperature=0", "temperature=1"), "utf-8")
    assert "The option temperature now reads: 1" in cli("diff", "--listings", lesson).out


@pytest.mark.parametrize(
    ("options", "code"), [("**kwargs", 0), ("top_p=0.9, **kwargs", 0), ("", 1)]
)
def test_format_2_beside_a_course_model_of_the_lessons_own(cli, script, options, code):
    builder = "from langchain.chat_models import init_chat_model\n"
    script(
        f"{builder}def build_model(**kwargs): return init_chat_model('openai:m', {options})",
        "course_model.py",
    )
    assert cli("diff", "--listings", "--only", "a", "format_2.md").code == code


def test_a_students_recording_of_format_2(cli):
    shutil.copy("format_2.json", "recorded_answers.json")
    _, out, err = cli("run", shutil.copy("format_2_script.txt", "student.py"))
    assert "флайн" not in err and out.splitlines()[2:] == [
        "tool 'San Francisco: ячейка 7'",
        "ai 'Первая строка.\\n\\nВторая строка.'",
        "['Ля', '-ля', '', '']",
        "title='Карточка'",
    ]


def statuses(cli, *options):
    rows = json.loads(cli("diff", "--listings", "--json", "format_3.md", *options).out)
    return [row["status"] for row in rows]


def test_format_3_replays_and_a_duration_is_partial_until_it_is_recorded_again(cli, provider):
    file = Path("format_3.md.answers.json")
    old = json.loads(file.read_bytes())["scripts"]["a.py"]
    assert statuses(cli) == ["match", "partial", "match"]
    assert "--record --update --only b.py" in cli("diff", "--listings", "format_3.md").out
    statuses(cli, "--record", "--update", "--only", "b")
    assert statuses(cli) == ["match"] * 3
    assert json.loads(file.read_bytes())["scripts"]["a.py"] == old


@pytest.mark.parametrize(
    ("example", "old", "new", "status"),
    [
        ("a", "max_tokens=99", "max_tokens=9", "needs_live"),
        ("a", '"big"', '"small"', "needs_live"),
        ("a", '"json_mode"', '"jsonmode"', "error"),
        ("a", "timeout=30", "timeout=3", "drift"),
        ("b", "tokens * 2", "tokens * 3", "drift"),
        ("b", 'f"ушло', 'f"прошло', "drift"),
        ("c", "max_tokens=50", "max_tokens=5", "needs_live"),
    ],
)
def test_format_3_still_catches_a_break_and_writes_nothing(cli, example, old, new, status):
    lesson = Path("format_3.md")
    text = lesson.read_text("utf-8").replace(old, new)
    lesson.write_text(text, "utf-8")
    assert statuses(cli, "--update", "--only", example) == [status]
    assert lesson.read_text("utf-8") == text


def test_format_4_as_first_released(cli):
    lesson = Path("format_4.md")
    text = lesson.read_text("utf-8")
    assert cli("diff", "--listings", "--update", lesson).code == 0
    assert lesson.read_text("utf-8") == text
    edited = text.replace("=30", "=3").replace("* 2", "* 3").replace("[:6]", "[:5]")
    lesson.write_text(edited, "utf-8")
    rows = json.loads(cli("diff", "--listings", "--json", lesson).out)
    assert [row["status"] for row in rows] == ["needs_live", "needs_live", "drift"]


def test_format_4_with_the_fields_of_4_0_0(cli):
    lesson = Path("format_4_in_4.0.0.md")
    text = lesson.read_text("utf-8")
    assert cli("diff", "--listings", "--update", lesson).code == 0
    assert lesson.read_text("utf-8") == text
    Path("weights.txt").write_text("4")
    lesson.write_text(text.replace('"v0"', '"v1"').replace('"итого", 5', '"итого", 6'), "utf-8")
    rows = json.loads(cli("diff", "--listings", "--json", lesson).out)
    assert [row["status"] for row in rows] == ["needs_live", "needs_live", "drift"]


@pytest.mark.parametrize(("number", "lines"), [(3, 10), (4, 6), ("4_in_4.0.0", 6)])
def test_a_students_recording_prints_what_the_lesson_shows(cli, number, lines):
    shutil.copy(f"format_{number}.json", "recorded_answers.json")
    _, out, err = cli("run", shutil.copy(f"format_{number}_script.txt", "student.py"))
    block = Path(f"format_{number}.md").read_text("utf-8").partition("# Вывод:\n")[2]
    assert "флайн" not in err
    assert out.splitlines() == [line[2:] for line in block.split("\n")[:lines]]


@pytest.mark.parametrize(
    ("number", "example", "old", "new"),
    [(2, "a", "message.type,", "message.type[0],"), (4, "c", '"ответ:"', '"модель:"')],
)
def test_a_line_beside_a_hidden_value_is_rewritten(cli, number, example, old, new):
    lesson = Path(f"format_{number}.md")
    text = lesson.read_text("utf-8")
    lesson.write_text(text.replace(old, new), "utf-8")
    assert cli("diff", "--listings", "--update", "--only", example, lesson).code == 0
    hidden = [line for line in text.splitlines() if "[…]" in line]
    assert [line for line in lesson.read_text("utf-8").splitlines() if "[…]" in line] == hidden


def test_the_line_with_the_hidden_value_is_not(cli):
    lesson = Path("format_4.md")
    text = lesson.read_text("utf-8").replace('"метка:", os.urandom(4).hex()', '"знак:", None')
    lesson.write_text(text, "utf-8")
    assert cli("diff", "--listings", "--update", lesson).code == 1
    assert lesson.read_text("utf-8") == text
