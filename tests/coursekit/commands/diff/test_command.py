import json
import shutil

import pytest

from coursekit.base.errors import ROOT
from tests.coursekit.commands.diff.sample import TEXT, number_of
from tests.server import calls_its_tool, completion


def calls_its_tool_in_russian(body):
    return json.loads(json.dumps(calls_its_tool(body)).replace("San Francisco", "Сан-Франциско"))


def calls_its_tool_twice(body):
    return calls_its_tool(
        body | {"messages": body["messages"][: -1 if len(body["messages"]) == 4 else None]}
    )


def test_json(cli, lesson):
    path = lesson(TEXT.replace("30 знаков", "31 знак"))
    code, out, _ = cli("diff", path, "--json", "--only", "02,3")
    assert code == 1
    common = {"lesson": str(path), "compared": "published", "warnings": [], "not_run": []}
    assert json.loads(out) == [
        {**common, "example": "02_window.py", "status": "partial", "lines": [], "detail": ""}
        | {"not_compared": [number_of("Зонт")], "expected": [], "actual": []},
        {**common, "example": "03_prompt_price.py", "status": "drift", "lines": [60]}
        | {"detail": "The author's model may have taken other steps; a recording would tell."}
        | {
            "expected": ["  длина промпта: 31 знак"],
            "actual": ["  длина промпта: 30 знаков"],
            "not_compared": [],
        },
    ]


def test_the_report_of_a_difference(cli, lesson):
    path = lesson(TEXT.replace("30 знаков", "[red]31\u202e"))
    assert cli("diff", path, "--only", "03").out.splitlines()[:5] == [
        f"--- {path}",
        "+++ 03_prompt_price.py",
        "@@ line 60 @@",
        "-#   длина промпта: [red]31\\u202e",
        "+#   длина промпта: 30 знаков",
    ]


def test_only_a_full_check_passes_and_a_published_text_is_not_to_be_updated(cli, lesson):
    code, out, _ = cli("diff", lesson(TEXT), "--only", "03")
    assert code == 1 and "partial  not compared in full: lines 62, 67" in out
    assert "No difference found: 6 lines agree, and 2 were not compared in full" in out
    assert "--update" not in out and out.endswith(
        "The code's 6 lines agree. The model's 2 were not compared, so this fails; "
        "--no-exact accepts that.\n"
    )
    drifted = cli("diff", lesson(TEXT.replace("30 знаков", "31 знак")), "--only", "03").out
    assert "--update" not in drifted and "Correct what differs by hand" in drifted
    assert cli("diff", lesson(TEXT), "--only", "03", "--exact").code == 1
    assert cli("diff", lesson(TEXT), "--only", "03", "--no-exact").code == 0


def test_offline_whatever_the_settings_say(diff, provider):
    assert diff(TEXT) == (0, {}) and provider.bodies == []


def test_a_failed_script_is_an_error(diff, script, tmp_path):
    script("", "coursekit/cli.py")
    shutil.copytree(ROOT / "lesson_05", tmp_path / "lesson_05")
    script("1 / 0", "lesson_05/02_window.py")
    assert diff(TEXT, "--only", "02") == (
        1,
        {"02": ("error", [number_of("Пример 02_window.py упомянут") + 30])},
    )


@pytest.mark.parametrize("options", [["--only", "99"], ["--live"]])
def test_unusable_options(cli, lesson, options):
    code, _, err = cli("diff", lesson(TEXT), *options)
    assert code == 2 and err.startswith(options[0])


def test_live_with_a_capable_model(cli, lesson, provider):
    provider.reply = calls_its_tool_in_russian
    code, out, _ = cli("diff", lesson(TEXT), "--live")
    assert code == 0 and "7 partial" in out, out
    assert len(provider.bodies) == 22


@pytest.mark.parametrize(
    ("number", "reply", "status"),
    [
        ("02", completion(), "drift"),
        ("05", (400, {"error": "content must be a string"}), "error"),
        ("03", lambda body: calls_its_tool(body) | {"usage": None}, "drift"),
        ("01", completion(""), "error"),
        ("03", calls_its_tool_twice, "drift"),
    ],
)
def test_live_passes_no_refusal_and_no_other_steps(diff, provider, number, reply, status):
    provider.reply = reply
    code, found = diff(TEXT, "--live", "--only", number)
    assert (code, found[number][0]) == (1, status)


def test_a_bad_key_is_an_error(diff, provider):
    provider.reply = 401, {"error": "no"}
    assert diff(TEXT, "--live", "--only", "05") == (1, {"05": ("error", [number_of("Пример 05")])})


def test_an_ascii_locale(python, script):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert (
        python("-m", "coursekit", "diff", "--no-exact", script(TEXT, "a.txt"), **ascii_only).code
        == 0
    )
