import ast
import subprocess
import sys

import pytest

from coursekit.base.errors import ROOT

FLOORS = {
    "base": 0,
    "provider": 1,
    "offline": 1,
    "answers": 2,
    "runner": 3,
    "observe": 4,
    "repeat": 5,
    "commands": 6,
    "cli": 7,
}
FILES = sorted((ROOT / "coursekit").glob("*/**/*.py"))


def imported(path):
    """The floors that a file imports, from inside functions too."""
    names = []
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"a relative import in {path}"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return {name.split(".")[1] for name in names if name.startswith("coursekit.")}


@pytest.mark.parametrize("floor", list(FLOORS)[:-1])
def test_imports_run_down(floor):
    files = [path for path in FILES if path.relative_to(ROOT).parts[1] == floor]
    upward = [
        (path.name, other)
        for path in files
        for other in imported(path)
        if other != floor and FLOORS[other] >= FLOORS[floor]
    ]
    assert files and upward == []


def test_the_examples_stand_on_course_model_and_it_on_the_lowest_four():
    assert imported(ROOT / "course_model.py") == {"base", "provider", "offline", "answers"}
    assert [path.name for path in (ROOT / "lesson_05").glob("*.py") if imported(path)] == []


def test_importing_any_part_leaves_the_process_alone(tmp_path):
    (tmp_path / ".env").write_text("FROM_THE_FILE=1")
    modules = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in FILES]
    source = f"""
import os, sys, langchain.agents, langchain_openai
from langchain_core.tracers.context import _configure_hooks as hooks
del os.environ["PYTHON_DOTENV_DISABLED"]
sys.path.insert(0, {str(ROOT)!r})
sys.stdout.reconfigure(encoding="cp1251")
def state():
    agents = langchain.agents
    return sys.excepthook, sys.stdout.encoding, dict(os.environ), hooks[:], agents.create_agent
before = state()
for name in {modules!r}:
    __import__(name)
assert state() == before
import course_model
assert [a == b for a, b in zip(state(), before)] == [False, False, False, False, True]
"""
    done = subprocess.run([sys.executable, "-"], input=source.encode(), cwd=tmp_path)
    assert done.returncode == 0


def test_the_clock_does_not_load_pytest_and_leaves_it_importable():
    source = "import sys, coursekit.repeat.clock; assert 'pytest' not in sys.modules; import pytest"
    assert subprocess.run([sys.executable, "-c", source], cwd=ROOT).returncode == 0
