import sys
from pathlib import Path

import pytest

from coursekit.base.errors import ROOT
from coursekit.runner.examples import find_example


def test_all_seven_run_and_give_the_same_bytes_twice(cli):
    first = cli("run")
    assert first.code == 0 and "Выполнено: 7 из 7" in first.err
    assert first.err.count("имитируются") == 1
    assert cli("run").out == first.out


@pytest.mark.parametrize("name", ["2", "02", "02_window", "02_window.py"])
def test_one_example_prints_its_own_output_only(cli, example, name):
    assert cli("run", name).out.splitlines() == example("02")


def test_an_unknown_name_lists_the_examples(cli):
    code, _, err = cli("run", "99")
    assert code == 2 and "02_window" in err


@pytest.mark.parametrize("source", ["1 / 0", "raise SystemExit(3)", "def ("])
def test_a_failure_does_not_stop_the_rest(cli, script, source):
    code, out, err = cli("run", script(source), "01")
    assert code == 1 and "С ошибкой: mine.py" in err and "КЛЮЧИ СОСТОЯНИЯ" in out


def test_nothing_is_carried_between_scripts(cli, script):
    script("seen = []", "helper.py")
    path = script(
        "import os, helper\n"
        "print(helper.seen, os.getenv('LEFT'))\n"
        "helper.seen.append(1); os.environ['LEFT'] = '1'; os.chdir('..')\n"
    )
    before = Path.cwd(), sys.argv[:], sys.path[:]
    assert cli("run", path, path).out.count("[] None") == 2
    assert (Path.cwd(), sys.argv, sys.path) == before


def test_the_clone_one_stands_in_wins_over_the_installed_copy(script, tmp_path):
    assert find_example("02").parent == ROOT / "lesson_05"
    for name in ("coursekit/cli.py", "lesson_05/course_model.py", "lesson_05/02_window.py"):
        script("", name)
    assert find_example("02").parent == tmp_path / "lesson_05"
