import json
import shutil

import pytest

from coursekit.base.errors import ROOT
from tests.coursekit.commands.diff.sample import TEXT, number_of
from tests.server import calls_its_tool, completion


def calls_its_tool_twice(body):
    return calls_its_tool(
        body | {"messages": body["messages"][: -1 if len(body["messages"]) == 4 else None]}
    )


def test_json(cli, lesson):
    path = lesson(TEXT.replace("30 знаков", "31 знак"))
    code, out, _ = cli("diff", path, "--json", "--only", "02,3")
    assert code == 1
    common = {"lesson": str(path), "compared": "published", "detail": "", "warnings": []}
    assert json.loads(out) == [
        {**common, "example": "02_window.py", "status": "match", "lines": []}
        | {"expected": [], "actual": []},
        {**common, "example": "03_prompt_price.py", "status": "drift", "lines": [62]}
        | {"expected": ["  длина промпта: 31 знак"], "actual": ["  длина промпта: 30 знаков"]},
    ]


def test_the_report(cli, lesson):
    path = lesson(TEXT.replace("30 знаков", "[red]31\x1b[2J"))
    assert cli("diff", path, "--only", "03").out.splitlines() == [
        f"--- {path}",
        "+++ 03_prompt_price.py",
        "@@ -61,4 +1,4 @@",
        " # КОРОТКИЙ ПРОМПТ",
        "-#   длина промпта: [red]31\\x1b[2J",
        "+#   длина промпта: 30 знаков",
        " #   шагов: 2",
        " #   vendor/tiny:7b: вход 511, выход 72, $0.000120",
        str(path),
        "  03_prompt_price.py         drift    lines 62",
        "  1 drift; 9 lines compared (2 masked in part), 0 masked",
        f"  Compared with masks for what a model decides: no answers in {path}.answers.json",
        "  The scripts of lesson_05 were run. Listings were not checked: see --listings.",
    ]


def test_scripts_run_once_however_many_files(cli, script, received):
    cli("diff", script(TEXT, "a.txt"), "--only", "02")
    for_one = len(received)
    assert cli("diff", script(TEXT, "a.txt"), script(TEXT, "b.txt"), "--only", "02").code == 0
    assert len(received) == 2 * for_one


def test_offline_whatever_the_settings_say(diff, provider):
    assert diff(TEXT) == (0, {}) and provider.bodies == []


def test_a_failed_script_is_an_error(diff, script, tmp_path):
    script("", "coursekit/cli.py")
    shutil.copytree(ROOT / "lesson_05", tmp_path / "lesson_05")
    script("1 / 0", "lesson_05/02_window.py")
    assert diff(TEXT, "--only", "02") == (1, {"02": ("error", [])})


@pytest.mark.parametrize("options", [["--only", "99"], ["--live"]])
def test_unusable_options(cli, lesson, options):
    code, _, err = cli("diff", lesson(TEXT), *options)
    assert code == 2 and err.startswith(options[0])


def test_live_with_a_capable_model(diff, provider):
    assert diff(TEXT, "--live") == (0, {})
    assert len(provider.bodies) == 22


@pytest.mark.parametrize(
    ("number", "reply", "status"),
    [
        ("02", completion(), "tool_skipped"),
        ("05", (400, {"error": "content must be a string"}), "refused"),
        ("03", lambda body: calls_its_tool(body) | {"usage": None}, "no_usage"),
        ("01", completion(""), "empty_answer"),
        ("03", calls_its_tool_twice, "tool_calls_differ"),
    ],
)
def test_what_the_provider_decides_is_not_drift(diff, provider, number, reply, status):
    provider.reply = reply
    assert diff(TEXT, "--live", "--only", number) == (0, {number: (status, [])})


def test_real_drift_shows_through_a_skipped_tool(diff, provider):
    provider.reply = completion()
    result = diff(TEXT.replace("30 знаков", "31 знак"), "--live", "--only", "03")
    assert result == (1, {"03": ("drift", [number_of("30 знаков")])})


def test_a_bad_key_is_an_error(diff, provider):
    provider.reply = 401, {"error": "no"}
    assert diff(TEXT, "--live", "--only", "05") == (1, {"05": ("error", [])})


def test_an_ascii_locale(python, script):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert python("-m", "coursekit", "diff", script(TEXT, "a.txt"), **ascii_only).code == 0
