"""What a student with no key sees: the shipped answers, on any day."""

import shutil
import time

import pytest
import time_machine

from coursekit.base.errors import ROOT, warned
from coursekit.runner.examples import find_example
from scripts.record_answers import RECORDED, guide_edits
from tests.shipped import ANSWERS, skip_if_recorded_for_a_class

EDITS = list(guide_edits())


@pytest.fixture
def run(cli, script):
    shutil.copy(ROOT / "lesson_05" / "recorded_answers.json", ".")

    def run(name, old="", new=""):
        path = find_example(name)
        source = path.read_text(encoding="utf-8")
        assert old in source
        warned.clear()
        with time_machine.travel(time.time() + 40 * 86400):
            done = cli("run", script(source.replace(old, new), path.name))
        assert done.code == 0
        assert "Офлайн-модель" not in done.err
        return done

    return run


@pytest.mark.parametrize("name", RECORDED[:-1])  # the last needs MCP, and `diff` checks it
def test_an_example_gets_only_recorded_answers_and_says_so(run, name):
    assert "Ответы записаны заранее: модель " in run(name).err


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit.example)
def test_each_suggested_edit_is_recorded_and_does_what_the_guide_says(run, edit):
    shown = [edit.text in done.out for done in (run(edit.example), run(*edit[:3]))]
    skip_if_recorded_for_a_class(edit.example)
    assert shown == ([False, True] if edit.change == "Появится" else [True, False])


def test_every_item_of_the_guide_is_read():
    assert len(EDITS) == (ROOT / "lesson_05" / "README.md").read_text("utf-8").count("- Замените")


def test_the_readme_shows_the_output_of_02(run):
    skip_if_recorded_for_a_class("02")
    assert f"```text\n{run('02').out}```" in (ROOT / "README.md").read_text("utf-8")


def test_a_simulated_answer_does_not_carry_the_recorded_models_name(cli, run, script):
    source = find_example("03").read_text(encoding="utf-8").replace("4412", "777")
    assert cli("run", script(source)).out.count("  offline-simulated: вход") == 2


def test_a_students_own_script_gets_the_offline_models_name_and_profile(cli, run, script):
    code = "from course_model import build_model as b\n"
    code += "print(b().model_name, b().profile['max_input_tokens'])"
    assert cli("run", script(code)).out == "offline-simulated 128000\n"


@pytest.mark.parametrize("old", ["Роль.", "Вы помощник."])
def test_an_edited_prompt_of_03_gets_no_price_beside_the_other(cli, run, script, old):
    source = find_example("03").read_text(encoding="utf-8").replace(old, "Ваша роль.")
    _, out, err = cli("run", script(source))
    lines = out.splitlines()
    assert " вход " in lines[3] and lines[8].startswith("  цена неизвестна: оценку имитации")
    assert (out + err).count("MODEL_NAME=offline") == 1


@pytest.mark.parametrize("name", ["01", "06"])
def test_a_copy_answers_as_its_original_does(cli, run, script, name):
    source = find_example(name).read_text(encoding="utf-8")
    assert cli("run", script(source)).out == run(name).out


def test_a_new_ticket_in_07_is_left_out_of_the_totals(cli, run, script):
    skip_if_recorded_for_a_class("07")
    source = find_example("07").read_text("utf-8").replace("TICKETS = [", "TICKETS = ['где чек?',")
    lines = cli("run", script(source, "07_few_shot.py")).out.splitlines()
    assert [line[-6:] for line in lines if "ИТОГ" in line] == ["0 из 3", "1 из 3", "2 из 3"]


def test_the_lessons_listings_are_recorded():
    listed = [name[:2] for name in ANSWERS if name.endswith("the lesson's listing")]
    assert listed == ["01", "02", "03", "06", "07"]  # 04 and 05 ask what ours do


def test_a_copy_of_07_that_cuts_no_answer_keeps_its_table_after_an_edit(cli, run, script):
    skip_if_recorded_for_a_class("07")
    source = find_example("07").read_text(encoding="utf-8").replace("shorten(answer)!r", "answer!r")
    out = cli("run", script(source.replace("Вы сортируете", "Вы разбираете"))).out
    assert out.count("-> '[имитация]'                 имитация, не в счёт\n") == 9


def test_the_trace_of_a_copy_names_the_recorded_model(cli, run, script):
    out = cli("trace", script(find_example("04").read_text(encoding="utf-8"))).out
    assert "ответ записан заранее" in out and "offline-simulated" not in out
