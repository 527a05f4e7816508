import shutil

from coursekit.base.errors import ROOT


def test_a_script_runs_from_elsewhere_under_a_cyrillic_path(python, example, tmp_path):
    clone = tmp_path / "Мои уроки" / "урок 5"
    for folder in ("lesson_05", "coursekit"):
        shutil.copytree(ROOT / folder, clone / folder)
    shutil.copy(ROOT / "course_model.py", clone)
    script = clone / "lesson_05" / "02_window.py"
    code, out, err = python("-X", "importtime", script, cwd=tmp_path, PYTHONIOENCODING="cp1252")
    assert (code, out.splitlines()) == (0, example("02"))
    imports = [line for line in err.splitlines() if line.startswith("import time:")]
    assert "openai" not in [line.split("|")[-1].strip() for line in imports]
    notice, call = [line for line in err.splitlines() if line not in imports]
    assert "имитируются" in notice and ".env" in notice and "get_weather" in call


def test_a_copy_in_another_folder_says_what_to_do(python, script, tmp_path):
    mine = script("from course_model import build_model", "моё/a.py")
    shutil.copy(ROOT / "lesson_05" / "course_model.py", mine.parent)
    code, _, err = python(mine, cwd=tmp_path, PYTHONIOENCODING="utf-8")
    assert code == 1 and "перенесите свой скрипт в lesson_05" in err and "Traceback" not in err
