import re

from coursekit.base.errors import ROOT


def test_no_arguments_print_the_help(cli):
    code, out, _ = cli()
    assert code == 2 and "Run the seven examples" in out


def test_the_version(cli):
    code, out, _ = cli("--version")
    assert code == 0 and re.fullmatch(r"coursekit \d+\.\d+\.\d+\n", out)


def test_the_commands_work_in_the_lessons_folder(python, example):
    code, out, _ = python("-m", "coursekit", "run", "02_window.py", cwd=ROOT / "lesson_05")
    assert (code, out.splitlines()) == (0, example("02"))
