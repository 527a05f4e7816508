import json
import multiprocessing
from datetime import datetime

import psutil
import pytest
import time_machine

from coursekit.commands.grade import command
from coursekit.commands.grade.experiments import Solution
from coursekit.commands.grade.judge import CHECKS
from coursekit.runner import isolation
from coursekit.runner.scripts import Workspace
from tests.coursekit.commands.grade.edits import SOLUTION, WRONG, edited

IDS = ["R1", "R2", "R3", "R4", "R5", "R6", "R7", "C1", "C2", "C3", "C4", "C5"]


@pytest.fixture
def hints(cli):
    """Return each file's hint, or "" if it passes."""

    def grade(*args):
        report = json.loads(cli("grade", "--json", *args).out)
        return [max(check["hint"] for check in item["checks"]) for item in report]

    return grade


def test_json(cli):
    code, out, err = cli("grade", "--json", SOLUTION)
    checks = [{"id": name, "passed": True, "hint": ""} for name in IDS]
    assert (code, err) == (0, "")
    assert json.loads(out) == [
        {
            "student": str(SOLUTION),
            "file": str(SOLUTION),
            "status": "passed",
            "same_as": [],
            "passed": True,
            "checks": checks,
        }
    ]


def test_one_file_gets_what_was_seen_and_a_hint(cli, script):
    script(edited(*WRONG["no_tool"][1:]))
    code, out, _ = cli("grade", "mine.py")
    assert code == 1 and out.count("✓") == 11
    assert out.splitlines()[5:8] == [
        "  ✗ R5 у агента один инструмент",
        "       Инструментов у агента: 0.",
        "       Подсказка: Сравните с примером 02.",
    ]


@pytest.mark.processes
def test_a_folder_gets_a_table_and_no_solution_affects_another(cli, script):
    vandal = "import langchain.agents as a, pathlib\na.create_agent = None\n"
    script(vandal + "pathlib.Path(__file__).with_name('[b].py').write_text('')", "g/a.py")
    script("from helper import *\nmain()", "g/[b].py")
    script(edited().replace("\n", "\r\n"), "g/helper.py")
    script("raise SystemExit('not this builder')", "g/course_model.py")
    script("", "g/.venv/x.py")
    code, out, _ = cli("grade", "g")
    rows = [line.replace("\\", "/").split() for line in out.splitlines()]
    assert code == 1
    assert rows[:4] == [
        ["Решение", *IDS, "Итог"],
        ["g/[b].py", *"✓" * 12, "12/12"],
        ["g/a.py", *"✗" * 12, "0/12"],
        ["g/helper.py", *"✓" * 12, "12/12"],
    ]
    assert "Зачтено: 2 из 3." in out


@pytest.mark.processes
def test_no_key_no_env_file_and_no_network(hints, script, provider, env_file):
    peeks = f"import dotenv, os\ndotenv.load_dotenv({str(env_file('FROM_FILE=1'))!r})\n"
    peeks += (
        "raise OSError(['placeholder' in os.environ['OPENAI_API_KEY'], os.getenv('FROM_FILE')])"
    )
    calls = f"import urllib.request as r\nr.urlopen({provider.url!r}, b'{{}}')"
    seen = hints(script(peeks, "a.py"), script(calls, "b.py"), SOLUTION)
    assert "[True, None]" in seen[0] and "без сети" in seen[1] and seen[2] == ""
    assert provider.bodies == []


@pytest.mark.processes
def test_an_endless_loop_is_stopped_even_if_it_catches_everything(hints, script):
    loop = "while True:\n    try:\n        while True: pass\n    except BaseException: pass"
    assert "в строке 3: он не закончил за 0.5 с" in hints(script(loop), "--timeout", "0.5")[0]


@pytest.mark.processes
def test_a_process_that_cannot_stop_itself_is_killed(hints, script, monkeypatch):
    monkeypatch.setitem(isolation.GRACE, isolation.START_METHOD, 0)
    assert "не закончил за 0.3 с" in hints(script("9 ** 9 ** 99"), "--timeout", "0.3")[0]


@pytest.mark.processes
def test_a_hand_in_that_swells_is_stopped_for_review(cli, script, monkeypatch):
    """It ends by itself a little past the limit, which is set just above what it starts with."""
    monkeypatch.setattr(command, "MAX_MEMORY", psutil.Process().memory_info().rss + 150 * 2**20)
    swell = f"kept = b'x' * {command.MAX_MEMORY}\n__import__('threading').Event().wait(5)"
    script(swell, "g/a.py")
    script(edited(), "g/b.py")
    swollen, right = json.loads(cli("grade", "--class", "--json", "g").out)
    assert (swollen["status"], right["status"]) == ("review", "passed")
    assert "ГБ памяти. Нет ли там цикла" in swollen["checks"][0]["hint"]


def test_after_a_crash_the_cause_comes_first(cli, script):
    script("1 / 0")
    lines = cli("grade", "mine.py").out.splitlines()
    assert "ZeroDivisionError в строке 1" in lines[1] and not any("✗" in line for line in lines)
    assert lines[-1] == "Выполнено: 0 из 12."


def test_encodings(hints, tmp_path):
    for encoding in ("cp1251", "utf-16", "utf-8-sig"):
        (tmp_path / f"{encoding}.py").write_bytes(edited().encode(encoding))
    advice = "Python не прочтёт этот файл: он не в UTF-8. Сохраните его в UTF-8."
    assert hints(tmp_path) == [advice, advice, ""]


@pytest.mark.parametrize("method", sorted({*multiprocessing.get_all_start_methods()} - {"fork"}))
def test_without_fork(hints, script, monkeypatch, method):
    monkeypatch.setattr(isolation, "START_METHOD", method)
    right, wrong = hints(SOLUTION, script("\nwhile True: input()"))
    assert right == "" and "в строке 2: он ждёт ввода" in wrong


@pytest.mark.parametrize("args", [["absent.py"], ["."], [SOLUTION, "--timeout", "nan"]])
def test_unusable_input(cli, args):
    code, out, err = cli("grade", *args)
    assert (code, out, err.count("\n")) == (2, "", 1)


@pytest.mark.parametrize(
    "act",
    [
        "open(path, 'w')",
        "os.remove(path)",
        "os.replace(path, 'mine.txt')",
        "shutil.copy(__file__, path)",
        "shutil.rmtree(os.path.dirname(path))",
        "sqlite3.connect(path)",
    ],
)
@pytest.mark.processes
def test_a_write_outside_the_runs_folder_fails_and_gives_review(cli, script, act):
    kept = script("моё", "teacher/notes.txt")
    stray = f"import os, shutil, sqlite3\npath = {str(kept)!r}\ntry: {act}\nexcept OSError: pass\n"
    (row,) = json.loads(cli("grade", "--json", script(stray + edited())).out)
    assert row["status"] == "review" and "вне своей папки" in row["checks"][0]["hint"]
    assert kept.read_text("utf-8") == "моё"


@pytest.mark.parametrize(
    ("old", "new", "fix"),
    [
        ("tools=[get_task],", "tools=[get_task], prompt='Да',", "Пишите system_prompt=."),
        ('"""Узнать состояние задачи по её номеру."""', "", "нет docstring"),
        ("usage.usage_metadata.values()", "[usage.usage_metadata]", "имена моделей"),
        ("@wrap_model_call\ndef report", "def report", "стоит report, а это не middleware"),
    ],
)
def test_a_refusal_of_langchain_gets_its_fix_here_and_in_trace(hints, cli, script, old, new, fix):
    path = script(edited(old, new))
    assert fix in hints(path)[0] and fix in " ".join(cli("trace", path).out.split())


@pytest.mark.parametrize(
    "opening",
    [
        "!pip install langchain",
        "# In[1]:\nget_ipython().system('pip install langchain')\n# In[2]:",
        "get_ipython().run_line_magic('pip', 'install langchain')",
        "from IPython.display import display\ndisplay(1)",
    ],
)
def test_a_notebook_saved_as_a_script_is_judged_as_the_notebook(cli, script, opening):
    script(f"{opening}\n{edited()}", "g/right.py")
    script(f"{opening}\n{edited(*WRONG['no_tool'][1:])}", "g/wrong.py")
    rows = json.loads(cli("grade", "--json", "g").out)
    assert [[c["id"] for c in row["checks"] if not c["passed"]] for row in rows] == [[], ["R5"]]


def test_canvas_gives_a_row_to_each_student(cli, script):
    script(edited(), "g/ivanovaanna_101_9001_prompt_report.py")
    script("", "g/ivanovaanna_101_9002_shot.png")
    script(edited(), "g/kimlev_LATE_102_9003_prompt_report-1.py")
    script("1 / 0", "g/kimlev_LATE_102_9004_draft.py")
    rows = json.loads(cli("grade", "--class", "--json", "g").out)
    assert [(row["student"], row["status"]) for row in rows] == [
        ("ivanovaanna", "passed"),
        ("kimlev", "passed"),
    ]


@pytest.mark.parametrize(
    ("entries", "students"),
    [
        (["group_101_001_ivanov.py", "group_101_002_petrov.py"], 2),
        (["anon_aB3xZ_6789_a.py", "LATE_anon_aB3xZ_6790_b.txt"], ["anon_aB3xZ"]),
        (["ivanovivan_12345_link.html", "ivanovivan_late_12345_777_a.py"], ["ivanovivan"]),
        (["Ким_7_assignsubmission_file_a.py", "Ли_7_assignsubmission_file_b.txt"], ["Ким"]),
    ],
)
def test_who_is_who(cli, script, entries, students):
    for name in entries:
        script("1 / 0", f"g/{name}")
    found = [row["student"] for row in json.loads(cli("grade", "--class", "--json", "g").out)]
    assert found == ([name[:-3] for name in entries] if students == 2 else students)


def test_midnight_between_a_run_and_its_checks_fails_nothing():
    with time_machine.travel(datetime(2030, 12, 31, 23, 59, 59).timestamp(), tick=False) as clock:
        solution = Solution(Workspace(SOLUTION))
        clock.shift(2 * 3600)
        assert [check.id for check in CHECKS if check.run(solution)] == []
