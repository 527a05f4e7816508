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
