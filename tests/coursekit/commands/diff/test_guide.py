"""Our own scripts get no excuses: each break fails against the guide, which is compared exactly."""

import json
import shutil
import time

import pytest
import time_machine

from coursekit.base.errors import ROOT
from tests.coursekit.commands.diff.sample import TEXT, number_of
from tests.shipped import skip_if_recorded_for_a_class

BREAKS = [
    ("01", "ровно одним предложением", "ровно одним словом"),
    ("01", "create_agent(model, system_prompt=SYSTEM_PROMPT)", "create_agent(model)"),
    ("01", "create_agent(model)", "create_agent(model, system_prompt=SYSTEM_PROMPT)"),
    ("01", 'state["messages"][-1].text', 'state["messages"][0].text'),
    ("01", "sorted(state)", "len(state)"),
    ("02", "всегда солнечно", "всегда сыро"),
    ("02", "step += 1", "step += 2"),
    ("02", "call['name']", "call['label']"),
    ("02", "tools=[get_weather]", "tools=[]"),
    ("02", "messages[-1].text", "messages[1].text"),
    ("02", "len(history)", "len(sent)"),
    ("03", "/ 1_000_000", "/ 100_000"),
    ("03", "steps += 1", "steps += 2"),
    ("03", "    run(LONG_PROMPT)\n", ""),
    ("03", 'sent, received = tokens["input_tokens"]', 'sent, received = tokens["total_tokens"]'),
    ("03", 'config={"callbacks": [usage]}', "config={}"),
    ("04", "[role_prompt, show_system]", "[show_system, role_prompt]"),
    ("04", 'state["messages"][-1].text', 'state["messages"][0].text'),
    ("04", "context=Context(role)", 'context=Context("expert")'),
    ("04", "request.runtime.context", "request.context"),
    ("05", "add_project_facts, add_today", "add_today, add_project_facts"),
    ("05", "{date.today()}", "2020-02-02"),
    ("05", "date.today()", "date.today().year"),
    (
        "05",
        "    return handler(request)",
        "    return handler(request.override(system_message=None))",
    ),
    ("06", "LONG_TALK = 6", "LONG_TALK = 7"),
    ("06", "Курьер приедет в пятницу", "Курьер приедет в среду"),
    ("06", "*HISTORY, ", "*HISTORY[::-1], "),
    ("06", 'state["messages"][-1].text', '"Готово."'),
    ("07", "queue == QUEUES[category]", "queue != QUEUES[category]"),
    ("07", "sort_tickets(WITH_EXAMPLES)", "sort_tickets(INSTRUCTION)"),
    ("07", "verdicts.count('код из таблицы')", "len(verdicts)"),
    ("07", "len(fields) != 3", "len(fields) != 2"),
]


@pytest.fixture
def edit(script, tmp_path):
    """Stand in a copy of the repository, and edit a file of its `lesson_05`."""
    script("", "coursekit/cli.py")
    shutil.copytree(ROOT / "lesson_05", tmp_path / "lesson_05")
    shutil.copy(ROOT / "course_model.py", tmp_path)

    def replace(name, old, new):
        (path,) = (tmp_path / "lesson_05").glob(f"{name}*")
        source = path.read_text(encoding="utf-8")
        assert old in source
        path.write_text(source.replace(old, new, 1), encoding="utf-8")
        return path

    return replace


@pytest.mark.parametrize(("name", "old", "new"), BREAKS)
def test_a_break_fails(cli, edit, name, old, new):
    skip_if_recorded_for_a_class(name)
    edit(name, old, new)
    code, out, _ = cli("diff", "--only", name, "--json")
    assert code == 1 and json.loads(out)[0]["status"] in ("drift", "error")


def test_the_guide_matches_on_any_day(cli, shipped_answers):
    with time_machine.travel(time.time() + 500 * 86400):
        code, out, _ = cli("diff", "--exact", ROOT / "lesson_05" / "README.md")
    assert code == 0 and "7 match" in out


def test_a_named_page_is_the_guide_and_its_copy_is_not(cli, edit):
    edit("03", "/ 1_000_000", "/ 100_000")
    shutil.copy("lesson_05/README.md", "copy.md")
    out = cli("diff", "--json", "--only", "03", "lesson_05/../lesson_05/README.md", "copy.md").out
    found = [(row["compared"], row["status"]) for row in json.loads(out)]
    assert found == [("guide", "drift"), ("published", "partial")]


def test_update_writes_the_true_output_and_keeps_the_guides_date(cli, edit, tmp_path):
    guide = tmp_path / "lesson_05" / "README.md"
    before = guide.read_text(encoding="utf-8")
    edit("05", "блок {number}", "часть {number}")
    with time_machine.travel(time.time() + 500 * 86400):
        assert cli("diff", "--update", "--only", "05", guide).code == 0
    assert guide.read_text(encoding="utf-8") == before.replace("#   блок ", "#   часть ")


def test_a_crash_is_an_error_against_a_published_lesson_too(cli, edit):
    edit("02", "call['name']", "call['label']")
    shutil.copy("lesson_05/README.md", "copy.md")
    code, out, _ = cli("diff", "--only", "02", "copy.md")
    assert code == 1 and "KeyError: 'label'" in out


def test_a_missing_package_passes_in_the_guide_alone(cli, edit):
    edit("02", "def main", "raise SystemExit('нет пакета') from ImportError()\ndef main")
    shutil.copy("lesson_05/README.md", "copy.md")
    guide, copy = cli("diff", "--only", "02"), cli("diff", "--only", "02", "--no-exact", "copy.md")
    assert (
        (guide.code, copy.code) == (0, 1) and "1 skipped" in guide.out and "1 skipped" in copy.out
    )


def test_a_prompt_that_lost_its_examples_drifts_against_a_published_lesson(cli, edit, script):
    edit("07", "sort_tickets(WITH_EXAMPLES)", "sort_tickets(INSTRUCTION)")
    code, out, _ = cli("diff", "--json", "--no-exact", "--only", "07", script(TEXT, "урок.txt"))
    (row,) = json.loads(out)
    assert (code, row["status"]) == (1, "drift") and number_of("2 из 3") in row["lines"]


def test_prompts_that_changed_places_drift_against_a_published_lesson(cli, edit, script):
    calls = 'sort_tickets({})\n    print("\\nПРИМЕРЫ ТЕКСТОМ")\n    sort_tickets({})'
    prompts = ["INSTRUCTION", "WITH_EXAMPLES"]
    edit("07", calls.format(*prompts), calls.format(*reversed(prompts)))
    code, out, _ = cli("diff", "--json", "--no-exact", "--only", "07", script(TEXT, "урок.txt"))
    (row,) = json.loads(out)
    assert (code, row["status"]) == (1, "drift") and number_of("2 из 3") in row["lines"]
