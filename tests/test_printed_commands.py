"""Runs the commands that the guide and the README print, in a copy of the repository."""

import re
import shutil
import zipfile

import pytest

from coursekit.base.errors import ROOT
from tests.coursekit.commands.diff.sample import TEXT

LESSON = """\
## Пример 01_hello.py

```python
from course_model import build_model

print("ответ:", build_model().invoke("Привет").text)
# Вывод:
# ответ: Здравствуйте.
```
"""


@pytest.fixture
def clone(tmp_path):
    clone = tmp_path / "clone"
    for name in ("coursekit", "lesson_05"):
        skipped = shutil.ignore_patterns(".env")
        shutil.copytree(ROOT / name, clone / name, ignore=skipped)
    for name in ("course_model.py", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, clone)
    return clone


def printed(page):
    """Return the page's `cd` and `python` commands in order, less those that install packages."""
    text = (ROOT / page).read_text(encoding="utf-8")
    found = re.findall(r"(?m)^(cd \S+|python .*)$|`(python [^`…]+)`", text)
    commands = dict.fromkeys(line or inline for line, inline in found)
    return [command.split() for command in commands if " pip " not in command]


def test_the_guides_commands_work_in_the_folder_that_it_names(clone, python):
    shutil.copy(clone / "lesson_05/solution_prompt_report.py", clone / "lesson_05/prompt_report.py")
    commands = printed("lesson_05/README.md") + printed("lesson_05/extras.md")
    assert {"02_window.py", "trace", "grade", "doctor"} <= {w for c in commands for w in c}
    folder = clone
    for program, *args in commands:
        if program == "cd":
            folder /= args[0]
        else:
            done = python(*args, cwd=folder)
            expected = 1 if args[0].startswith("exercises/") else 0  # it is still to be repaired
            assert done.code == expected, (args, done)


def test_the_readmes_commands_work_in_the_root(clone, cli, provider, monkeypatch):
    (clone / "lesson.md").write_text(LESSON, encoding="utf-8")
    with zipfile.ZipFile(clone / "moodle.zip", "w") as archive:
        archive.write(clone / "lesson_05/solution_prompt_report.py", "student.py")
    (clone / "lesson.txt").write_text(TEXT, encoding="utf-8")
    monkeypatch.chdir(clone)
    for command in printed("README.md") + printed("docs/recordings.md"):
        assert command[:3] == ["python", "-m", "coursekit"]
        done = cli(*command[3:])
        assert done.code == 0, (command, done)
    made = ["lesson.md.answers.json", "grades.csv", "pages"]
    assert [name for name in made if not (clone / name).exists()] == []
