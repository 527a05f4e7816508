import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import psutil
import pytest

from coursekit.base.errors import ROOT
from coursekit.commands.grade import submissions
from coursekit.commands.grade.likeness import fingerprint
from coursekit.runner import files, isolation
from tests.coursekit.commands.grade.edits import BASE, FATAL, WRONG, edited

STARTER = "prompt_report_starter.py"
MAGICS = "%pip install x \\\n  y\n!pip list\nfrom __future__ import annotations"
RIGHT = sorted(Path(__file__).with_name("right").glob("*.py"))


class DosName(zipfile.ZipInfo):
    """A name as Windows Explorer writes it."""

    def _encodeFilenameFlags(self):
        return self.filename.encode("cp866"), self.flag_bits & ~0x800  # the flag of UTF-8


def zipped(entries, name=str):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in entries.items():
            archive.writestr(name(path), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def notebook(*cells):
    shape = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [shape | {"source": cell} for cell in cells]
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells})


def own(number, *edits):
    """A solution that is nobody else's."""
    return edited(*edits).replace("задачей 17", f"задачей {number}")


def forty():
    """Each student's status and files."""
    reads = (f'"{BASE}"', "open('rules.txt', encoding='utf-8').read()")
    imports = (f'BASE_RULES = "{BASE}"', "from lib.texts import BASE_RULES")
    constant = ("import build_model", "import build_model, LIMIT", "=300", "=LIMIT")
    awaits = ("def main()", "async def main()", "agent.invoke", "await agent.ainvoke")
    plain = own(9).replace("@wrap_model_call\ndef", "@wrap_model_call\nasync def")
    plain = plain.replace("return handler", "return await handler").replace(*awaits[:2])
    plain = plain.replace(*awaits[2:]).replace("\n    main()", "\n    await main()")
    nested = zipped({"prompt_report.py": own(20)})
    for _ in range(5):
        nested = zipped({"a.zip": nested})
    lesson = {p.name: p.read_bytes() for p in (ROOT / "lesson_05").glob("*.py")}
    for path in (ROOT / "lesson_05" / "exercises").glob("*.py"):
        lesson[f"exercises/{path.name}"] = path.read_bytes()
    renamed = own(2).replace("usage = U", "spent = U").replace("[usage]", "[spent]")
    renamed = renamed.replace("usage.usage", "spent.usage").replace("add_project", "extra") + "# я"
    handed = {
        "Авдеева": ("passed", {"prompt_report.py": edited()}),
        "Белов": ("passed", {"prompt_report.py": own(2)}),
        "Волков": ("passed", {"моё решение.py": renamed}),
        "Глебова": ("passed", {"prompt_report.py": own(4, *reads), "rules.txt": BASE}),
        "Дёмин": ("passed", {"main.py": own(5, *imports), "lib/texts.py": f"BASE_RULES={BASE!r}"}),
        "Ежова": ("passed", {"дз.ipynb": notebook(MAGICS, own(6))}),
        "Жуков": ("passed", {"prompt_report.py.txt": own(7)}),
        "Зуева": ("passed", {"a.py": own(8, *constant), "course_model.py": "LIMIT = 9"}),
        "Ильин": ("passed", {"prompt_report.ipynb": notebook("%%bash\nls -l", plain)}),
        "Козлов": ("passed", {"дз.zip": zipped({"дз\\решение.py": own(10)}, DosName)}),
        "Лосева": ("passed", {"hw.py": own(11), **lesson}),
        "Мухин": (
            "passed",
            {**lesson, STARTER: own(12), ".venv/big.py": "#" * 30_000_000, ".env": "A=1"},
        ),
        "Носова": ("passed", {"x.zip": zipped({"../../a.py": own(13), "__MACOSX/._a.py": "\0"})}),
        "=1+1": ("passed", {"prompt_report (1).py": own(14)}),
        "Орлов": ("review", {"a.py": own(15), "b.py": own(16)}),
        "Панова": ("review", {"дз.zip": b"PK\3\4 cut"}),
        "Рогов": ("review", {"дз.ipynb": "<html>"}),
        "Седова": ("review", {"prompt_report.py": bytes(range(256))}),
        "Титов": ("review", {"дз.zip": nested}),
        "Усова": ("review", {"дз.zip": zipped({"a.py": "#" * 30_000_000})}),
        "Фомин": ("review", {"дз.docx": "PK"}),
        "Хомякова": ("review", {"prompt_report.py": own(22, *reads)}),
        "Царёв": ("missing", {"": ""}),
        "Чернова": ("missing", {"README.md": "Не успела.", "prompt_report.py": ""}),
        "Шубин": ("missing", lesson),
        "Щукина": ("failed", {"prompt_report.py": own(26, *FATAL["syntax"][1:])}),
        "Юдин": ("failed", {"дз.ipynb": notebook("x = 1", "1 / 0")}),
    }
    wrong = ["typed_date", "different_questions", "override_discarded", "no_tool", "not_cut"]
    wrong += ["step_is_the_length", "one_handler", "type_not_printed", "no_observer"]
    wrong += ["handler_twice"]
    for number, name in enumerate(wrong, 30):
        handed[f"Яшин {number}"] = "failed", {"prompt_report.py": own(number, *WRONG[name][1:])}
    for path in RIGHT:
        handed[f"Ёлкина {path.stem}"] = "passed", {path.name: path.read_bytes()}
    return handed


@pytest.mark.processes
def test_a_class_of_forty_in_one_archive(cli, tmp_path):
    handed = forty()
    entries = {
        f"Группа 1/{student}_{number}_assignsubmission_file_/{path}": content
        for number, (student, (_, contents)) in enumerate(handed.items())
        for path, content in contents.items()
    }
    Path("класс.zip").write_bytes(zipped(entries, DosName))
    options = "--json", "--csv", "g.csv", "--feedback", "pages", "--timeout", 60
    code, out, _ = cli("grade", "--class", "класс.zip", *options)
    rows = {row["student"]: row for row in json.loads(out)}
    assert code == 1 and len(json.loads(out)) == 40
    assert {name: row["status"] for name, row in rows.items()} == {
        name: status for name, (status, _) in handed.items()
    }
    assert {name: row["same_as"] for name, row in rows.items() if row["same_as"]} == {
        "Авдеева": ["solution_prompt_report.py"],
        "Белов": ["Волков"],
        "Волков": ["Белов"],
    }
    assert "в ячейке 2" in rows["Юдин"]["checks"][0]["hint"]
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["g.csv", "pages", "класс.zip"]

    table = Path("g.csv").read_bytes()
    book = {row[0]: row for row in csv.reader(table.decode().splitlines(), delimiter=";")}
    assert table.startswith(b"\xef\xbb\xbf") and len(book) == 41
    assert book["'=1+1"][1:3] == ["passed", "12"] and book["Панова"][1:4] == ["review", "", ""]
    pages = {page.stem: page.read_text(encoding="utf-8") for page in Path("pages").glob("*.txt")}
    assert pages.keys() == rows.keys()
    assert "В другой день" in pages["Яшин 30"] and "Итог: не зачтено." in pages["Яшин 30"]
    assert "0 из 12" not in pages["Панова"] and "Белов" not in pages["Волков"]


def test_a_folder_as_moodle_exports_it_without_subfolders(cli, script):
    reads = own(1, f'"{BASE}"', "open('rules.txt', encoding='utf-8').read()")
    script(reads, "g/all/Ли Ан_1_assignsubmission_file_a.py")
    script(BASE, "g/all/Ли Ан_1_assignsubmission_file_rules.txt")
    script("1 / 0", "g/all/Ли Ан_2_assignsubmission_file_a.py")
    script(own(3), "g/all/Ким И.И..py")
    script("", "g/all/Цой В.Р/.gitkeep")
    lines = cli("grade", "--class", "g").out.splitlines()
    assert [" ".join(line.split()) for line in lines[1:5]] == [
        "Ким И.И. " + "✓ " * 12 + "12/12",
        "Ли Ан (1) " + "✓ " * 12 + "12/12",
        "Ли Ан (2) " + "✗ " * 12 + "0/12",
        "Цой В.Р " + "- " * 12 + "missing",
    ]


@pytest.mark.parametrize("name", ["a.ipynb", "a.zip", "a.py.txt"])
def test_one_file_of_any_kind(cli, name):
    content = {"a.ipynb": notebook(edited()).encode(), "a.zip": zipped({"a.py": edited()})}
    Path(name).write_bytes(content.get(name, edited().encode()))
    assert cli("grade", name).code == 0


@pytest.mark.processes
def test_a_solution_runs_wholly_in_its_copy(cli, script, tmp_path):
    script("KEY=secret", "g/.env")
    helper = "import dotenv, pathlib\nassert not dotenv.dotenv_values()\n"
    script(helper + "pathlib.Path(__file__).with_name('log').touch()", "g/lib/helper.py")
    script("import lib.helper\n" + edited(), "g/a.py")
    before = sorted(tmp_path.rglob("*"))
    assert cli("grade", "g/a.py").code == 0 and sorted(tmp_path.rglob("*")) == before


def test_a_large_neighbour_that_only_shares_a_word_is_left_out(cli, script):
    script("#" * (files.MAX_BYTES + 1), "report.pdf")
    assert cli("grade", script(edited())).code == 0


def test_too_many_files(cli, script, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILES", 3)
    for number in range(4):
        script("", f"g/Ким/{number}.txt")
    for number in range(3):
        script("", f"g/Ли/папка/{number}.txt")
    out = cli("grade", "--class", "g").out
    assert "Ким: Работа слишком велика" in out and "Ли: Файла с решением нет" in out


def is_gone(pid):
    for _ in range(200):
        if not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
            return True
        time.sleep(0.05)
    return False


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("how", [None, "SIGTERM", "SIGKILL", "SIGINT"])
@pytest.mark.processes
def test_nothing_is_left_behind(script, tmp_path, how):
    note, temporary = (
        tmp_path / "pids",
        tmp_path / ("too long for the path of a socket " * 3).strip(),
    )
    temporary.mkdir()
    source = f"""
import os, subprocess, sys
waits = [sys.executable, "-c", "import time; time.sleep(99)"]
child = subprocess.Popen(waits, start_new_session=True)
open("pids", "w").write(f"{{os.getpid()}} {{child.pid}}")
moves = [sys.executable, "-c", "import os, sys; os.replace(*sys.argv[1:])"]
subprocess.run([*moves, "pids", {str(note)!r}])  # the solution itself may not write there
while {bool(how)}: pass
"""
    start = (
        f"from coursekit.runner import isolation as i; i.START_METHOD = {isolation.START_METHOD!r}"
    )
    start += "; from coursekit.cli import start; start()"
    command = [sys.executable, "-c", start, "grade", script(source), "--timeout", "60"]
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | {"TMPDIR": str(temporary)}) as run:
        while not note.exists() and run.poll() is None:
            time.sleep(0.05)
        if how:
            for _ in range(50 if how == "SIGINT" else 1):  # an impatient hand on Ctrl-C
                run.send_signal(getattr(signal, how))
                time.sleep(0.001)
        run.wait(60)
    assert all(is_gone(int(pid)) for pid in note.read_text().split())
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize("args", [["a.py"], ["absent"], [".", "."], [".", "--csv", "a.py"]])
def test_unusable_input(cli, script, args):
    script("", "a.py")
    code, out, err = cli("grade", "--class", *args)
    assert (code, out, err.count("\n")) == (2, "", 1)


@pytest.mark.parametrize("line", ["v = !python -V", "print?", "ls"])
def test_a_line_that_only_jupyter_knows_is_for_review(cli, line):
    Path("g").mkdir()
    Path("g/Ли.ipynb").write_text(notebook(line, edited()))
    assert json.loads(cli("grade", "--class", "g", "--json").out)[0]["status"] == "review"


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    ("names", "students", "told"),
    [
        (["prompt_report.py", "prompt_report(1).py", "Иванов.py"], 3, "без --class"),
        (["prompt_report.py", "Иванов.py"], 1, "укажите в --class её саму"),
    ],
)
def test_a_doubtful_grouping_is_told(cli, script, packed, names, students, told):
    for name in names:
        script("1 / 0", f"g/Загрузки/{name}")
    _, out, err = cli("grade", "--class", shutil.make_archive("g", "zip", "g") if packed else "g")
    assert f"из {students}." in out and told in err


def test_each_file_of_a_large_hand_in_is_read_once(monkeypatch):
    read, imported = [], submissions.imported
    monkeypatch.setattr(submissions, "imported", lambda data: read.append(1) or imported(data))
    handed = {f"Ли/m{n}.py": f"import m{n + 1}".encode() for n in range(600)}
    assert submissions._candidates(handed) == ["Ли/m0.py"] and len(read) == 600


def test_a_division_by_an_instant_answers_time_is_for_a_person(cli, script):
    script(edited() + "\nprint(100 / round(0.001))\n", "g/Ли.py")
    assert json.loads(cli("grade", "--class", "g", "--json").out)[0]["status"] == "review"


def test_a_renamed_field_is_the_same_code():
    code = "class Who:\n    {0}: str\nprint(Who({0}='{1}').{0})"
    first, renamed, other = (
        fingerprint([code.format(*names).encode()]) for names in ("ax", "bx", "ay")
    )
    assert first == renamed != other


def test_an_oversized_archive_is_refused_unread():
    with pytest.raises(files.Unreadable, match="архивы до 200 МБ"):
        files.load([files.Item(("дз.zip",), files.MAX_ARCHIVES + 1, pytest.fail)])


def statuses(cli, path="g"):
    _, out, err = cli("grade", "--class", "--json", path)
    return {row["student"]: row["status"] for row in json.loads(out)}, err


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_two_different_files_at_one_path_are_for_review(cli):
    with zipfile.ZipFile("g.zip", "w") as archive:
        archive.writestr("Ли_101_2026_prompt_report.py", "1 / 0")
        archive.writestr("Ли_101_2027_prompt_report.py", "2 / 0")
        archive.writestr("Ким/a.py", "1 / 0")
        archive.writestr("Ким/a.py", "2 / 0")
    assert statuses(cli, "g.zip")[0] == {"Ким": "review", "Ли": "review"}


def test_a_helper_that_canvas_has_numbered_is_imported_under_its_own_name(cli, script):
    script("import my_tools\nopen('data-2.txt')\n1 / 0", "g/kim_101_9001_prompt_report-1.py")
    for number, name in enumerate(["my_tools-1.py", "data-2.txt", "shot-1.png", "shot-2.png"]):
        script(f"# {number}", f"g/kim_101_800{number}_{name}")
    assert statuses(cli)[0] == {"kim": "failed"}  # it got as far as its division


def test_a_copy_of_course_model_is_nobodys_solution(cli, script):
    script("1 / 0", "g/prompt_report - Ли Ан.py")
    shutil.copy(ROOT / "course_model.py", "g/course_model - Ли Ан.py")
    found, err = statuses(cli)
    assert list(found) == ["prompt_report - Ли Ан"] and "course_model - Ли Ан.py» пропущен" in err


def test_an_untouched_fork_is_missing(cli, script):
    script("1 / 0", "g/Ким.py")
    for name in ("coursekit", "docs", "lesson_05", "scripts", "tests"):
        shutil.copytree(
            ROOT / name, f"g/Ли/{name}", ignore=shutil.ignore_patterns("__*", "prompt_report.py")
        )
    assert statuses(cli)[0]["Ли"] == "missing"
