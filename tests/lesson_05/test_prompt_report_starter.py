import json

from coursekit.base.errors import ROOT

STARTER = ROOT / "lesson_05" / "prompt_report_starter.py"


def test_it_runs(cli):
    code, out, _ = cli("run", STARTER)
    assert code == 0 and out.startswith("РОЛЬ: viewer\n  ответ: [имитация]")


def test_grade_lists_every_requirement_as_still_to_do(cli):
    (row,) = json.loads(cli("grade", "--json", STARTER).out)
    hints = {check["id"]: check["hint"] for check in row["checks"] if check["id"][0] == "R"}
    assert row["status"] == "failed" and len(set(hints.values()) - {""}) == 7
    assert all(f"# {name}" in STARTER.read_text("utf-8") for name in hints)
