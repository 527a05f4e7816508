"""Files in `released/` were written by earlier releases, and are never changed."""

import json
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded")  # the test's server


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
    assert (new["format"], new["scripts"]["b.py"]["format"], new["scripts"]["a.py"]) == (3, 3, old)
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
        f"{builder}def build_model(**kwargs): return init_chat_model('m', {options})",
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
