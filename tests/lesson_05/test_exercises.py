"""Each exercise fails as it is, passes with either repair, and fails with a false one."""

import shutil
import sys

import pytest

from coursekit.base.errors import ROOT

FOLDER = ROOT / "lesson_05" / "exercises"
PROJECT = 'f"Проект: {request.runtime.context.project}."'
OVERRIDE = "    request.override(system_message=message)\n    return handler(request)"
HOOK = """@before_model
def add_examples(state: AgentState, runtime: Runtime) -> dict[str, Any]:
    return {"messages": example_pairs()}"""
WRAPPER = """from langchain.agents.middleware import wrap_model_call
@wrap_model_call
def add_examples(request, handler):
    return handler(request.override(messages=[*example_pairs(), *request.messages]))"""
AS_TEXT = "INSTRUCTION + ' '.join(m.text for m in example_pairs())"

REPAIRS = [
    (1, "prompt=RULES", "system_prompt=RULES"),
    (1, "prompt=RULES", "system_prompt=__import__('check').SystemMessage('Вы гид. ' + RULES)"),
    (2, PROJECT, f"RULES + {PROJECT}"),
    (2, PROJECT, f"{PROJECT} + request.system_message.text"),
    (3, "[show_system, project_prompt]", "[project_prompt, show_system]"),
    (3, "[show_system, project_prompt]", "(project_prompt, show_system)"),
    (4, OVERRIDE, "    return handler(request.override(system_message=message))"),
    (4, "    request.override(", "    request = request.override("),
    (5, "RIGHTS[role]", "RIGHTS[request.runtime.context.role]"),
    (5, "    return f", "    role = request.runtime.context.role\n    return f"),
    (6, HOOK, WRAPPER),
    (6, "INSTRUCTION, middleware=[add_examples]", AS_TEXT),
]
FALSE_REPAIRS = [
    (1, ", prompt=RULES", ""),
    (2, "[project_prompt]", "[]"),
    (2, PROJECT, "RULES + ' Маяк, Компас'"),
    (3, "[show_system, project_prompt]", "[project_prompt]"),
    (3, "[show_system, project_prompt]", "[show_system], system_prompt=RULES"),
    (4, "[add_project]", "[]"),
    (4, OVERRIDE, "    return handler(request.override(system_message=SystemMessage(text)))"),
    (5, 'role = "viewer"', 'role = "editor"'),
    (5, "RIGHTS[role]", "RIGHTS"),
    (6, "[add_examples]", "[]"),
    (6, "example_pairs()}", "example_pairs() if len(state['messages']) < 2 else []}"),
]


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    def run(number, old="", new=""):
        folder = shutil.copytree(FOLDER, tmp_path / "exercises")
        (path,) = folder.glob(f"{number}_*.py")
        source = path.read_text(encoding="utf-8")
        assert old in source
        path.write_text(source.replace(old, new), encoding="utf-8")
        monkeypatch.delitem(sys.modules, "check", raising=False)
        return cli("run", path)

    return run


@pytest.mark.parametrize(
    ("number", "seen"),
    [
        (1, "в строке 19. TypeError: create_agent() got an unexpected keyword argument 'prompt'"),
        (2, "  SystemMessage  'Проект: Маяк.'\n"),
        (3, "Ваш код напечатал:\n  наблюдатель видит: None\n"),
        (4, "  SystemMessage  'Не называйте цен.'\n"),
        (5, "запросе 2:\n  SystemMessage  'Вы помощник команды. Права пользователя: только чтение"),
        (6, "  HumanMessage   'спасибо за подарок'\n  HumanMessage   'всё пришло вовремя'\n"),
    ],
)
def test_as_it_is_it_shows_what_was_wanted_and_received_and_a_hint(run, number, seen):
    code, out, _ = run(number)
    assert code == 1 and "Нужно: " in out and seen in out and "Подсказка: " in out


@pytest.mark.parametrize(("number", "old", "new"), REPAIRS)
def test_a_repair_passes_and_names_what_comes_next(run, number, old, new):
    code, out, _ = run(number, old, new)
    following = f"упражнение: {number + 1}_" if number < 6 else "prompt_report_starter.py"
    assert code == 0 and "Верно" in out and following in out, out


@pytest.mark.parametrize(("number", "old", "new"), FALSE_REPAIRS)
def test_a_false_repair_fails_on_what_the_model_received(run, number, old, new):
    code, out, _ = run(number, old, new)
    assert code == 1 and "Модель получила" in out and "упал" not in out


def test_it_runs_as_a_student_runs_it_and_asks_no_provider(python, provider):
    code, out, err = python("2_lost_rules.py", cwd=FOLDER, PYTHONIOENCODING="cp866")
    assert (code, err, provider.bodies) == (1, "", []) and "«Не называйте цен.»" in out
