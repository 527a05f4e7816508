"""`--scripts`: a course that keeps its scripts as files, and prints them in its text."""

import json
from pathlib import Path

import pytest

from tests.server import completion

CODE = "from course_model import GREETING\nitems = [...]\nprint(GREETING, len(items))\n"
FORMS = {
    "fence": "## Пример 01_a.py\n\n```python\n{code}\n# Вывод:\n# {output}\n```\n",
    "two fences": "## Пример 01_a.py\n```python\n{code}```\n\n```text\n{output}\n```\n",
    "plain": "Пример 01_a.py\n\n{code}\n# Вывод:\n# {output}\n",
}


@pytest.fixture
def check(cli, script):
    script("GREETING = 'привет'\n", "lesson_09/course_model.py")
    script(CODE, "lesson_09/01_a.py")
    script(FORMS["fence"].format(code=CODE, output="привет 1"), "урок.md")

    def run(*options):
        code, out, _ = cli("diff", "урок.md", "--scripts", "lesson_09", "--json", *options)
        return code, [(row["status"], row["lines"]) for row in json.loads(out)]

    return run


def test_the_files_run_with_their_own_course_model(check, script):
    assert check() == (0, [("match", [])])
    script("GREETING = 1 / 0\n", "lesson_09/course_model.py")
    assert check() == (1, [("error", [1])])


def test_a_listing_that_differs_from_its_file_is_drift(check, script):
    script(CODE.replace("[...]", "[7]"), "lesson_09/01_a.py")
    assert check() == (1, [("drift", [5])])


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_update_copies_the_file_and_its_output_into_the_text(check, script, form):
    script(form.format(code=CODE, output="привет 1"), "урок.md")
    code = f"import os\n\n{CODE.replace('[...]', '[1, 2]')}"
    script(code, "lesson_09/01_a.py")
    assert check("--update") == (0, [("match", [])])
    assert Path("урок.md").read_text("utf-8") == form.format(code=code, output="привет 2")


def test_a_file_with_no_example_and_an_example_with_no_file_fail(check, script):
    script("1 / 0", "lesson_09/02_b.py")
    assert check() == (1, [("match", []), ("missing", [])])
    Path("lesson_09/01_a.py").unlink()
    assert check() == (1, [("error", [1])])


def test_it_records_as_listings_do(check, script, provider, cli):
    Path("lesson_09/course_model.py").unlink()
    asks = "from course_model import build_model\nprint(build_model().invoke('?').text)\n"
    script(f"{asks}items = [...]\n", "lesson_09/01_a.py")
    provider.reply = completion("Да.")
    assert check("--record", "--update") == check() == (0, [("match", [])])
    assert cli("diff", "--listings", "урок.md").code == 0 and len(provider.bodies) == 1


def test_an_include_in_place_of_the_listing_is_left_alone(check, script):
    text = FORMS["two fences"].format(code='--8<-- "lesson_09/01_a.py"\n', output="привет 0")
    path = script(text, "урок.md")
    assert check("--update") == (1, [("drift", [3])])
    assert path.read_text("utf-8") == text.replace("привет 0", "привет 1")
    script(text.replace("```python", "<!-- coursekit: skip -->\n```python"), "урок.md")
    assert check("--update") == (0, [("match", [])])
