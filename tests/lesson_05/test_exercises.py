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
SHOWS = "request.system_message.text if request.system_message else None"
AGENT = "    agent = create_agent(model, tools"
SUM = 'sum(tokens["input_tokens"] for tokens in usage.usage_metadata.values())'
CATCH = "    except ModelInvalidRequestError as error:\n"
PARENT = "ModelInvalidRequestError.__bases__"
FAILURE = CATCH + '        print("сбой провайдера:", type(error).__name__)'
ANY_FAILURE = f"    except {PARENT} as error:\n        "
AS_TEXT = "INSTRUCTION + ' '.join(m.text for m in example_pairs())"

REPAIRS = [
    (1, "prompt=RULES", "system_prompt=RULES"),
    (
        1,
        "prompt=RULES",
        "system_prompt=__import__('check_rules').SystemMessage('Вы гид. ' + RULES)",
    ),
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
    (7, AGENT, f"    usage = UsageMetadataCallbackHandler()\n{AGENT}"),
    (7, AGENT, f"    usage.usage_metadata.clear()\n{AGENT}"),
    (8, "ModelInvalidRequestError", "ModelError"),
    (8, FAILURE, f"{ANY_FAILURE}print(repr(error), file=__import__('sys').stderr)"),
    (
        8,
        CATCH,
        f"    except Exception as error:\n        if not isinstance(error, {PARENT}): raise\n",
    ),
]
# Each with what the check must say. The hint stays only while the first mistake does.
FALSE_REPAIRS = [
    (1, ", prompt=RULES", "", "нет «Не называйте цен.»"),
    (1, "prompt=RULES", 'system_prompt="RULES"', "нет «Не называйте цен.»"),
    (2, "[project_prompt]", "[]", "нет «Маяк»"),
    (2, PROJECT, "RULES + ' Маяк, Компас'", "чужой проект"),
    (2, PROJECT, f"str(request.system_message) + {PROJECT}", "запись объекта"),
    (3, "[show_system, project_prompt]", "[project_prompt]", "напечатано не то"),
    (3, "[show_system, project_prompt]", "[show_system], system_prompt=RULES", "нет «Маяк»"),
    (3, SHOWS, f"RULES, {PROJECT}", "в печати её нет.\nПодсказка"),
    (4, "[add_project]", "[]", "нет «Маяк»"),
    (4, OVERRIDE, "    return handler(request.override(system_prompt=text))", "нет «Не назыв"),
    (4, OVERRIDE, "    return handler(request.override(messages=[message]))", "только вопрос"),
    (5, 'role = "viewer"', 'role = "editor"', "одни и те же права.\nПодсказка"),
    (4, OVERRIDE, "    return request.override(system_message=message)", "вернула запрос"),
    (4, OVERRIDE, "    handler(request.override(system_message=message))", "ничего не вернула"),
    (5, "RIGHTS[role]", "RIGHTS", "запись объекта"),
    (
        5,
        "    return f",
        "    role = globals()['role']\n"
        "    globals()['role'] = 'editor' if role == 'viewer' else 'viewer'\n    return f",
        "запуск 3 был от editor",
    ),
    (6, HOOK, WRAPPER.replace("return handler(", "return ("), "вернула запрос"),
    (6, "[add_examples]", "[]", "обе пары примеров"),
    (6, "pairs()}", "pairs() if len(state['messages']) < 2 else []}", "в состоянии.\nПодсказка"),
    (6, HOOK, WRAPPER.replace("*request.messages", "request.messages[-1]"), "всем разговором"),
    (7, SUM, f"{SUM} // 2", "прогон 1 потратил"),
    (7, ", tools=[count_tasks]", "", "два запроса"),
    (8, CATCH, "    except Exception as error:\n", "спрятал"),
    (8, CATCH, CATCH + "        return\n", "не напечатан его тип"),
    (
        8,
        "except ModelInvalidRequestError",
        "except (ModelInvalidRequestError, TimeoutError)",
        "не пойман.\nПодсказка",
    ),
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
        (7, "прогон 2 потратил "),
        (8, "в строке 19. ModelTimeoutError: так задумано"),
    ],
)
def test_as_it_is_it_shows_what_was_wanted_and_received_and_a_hint(run, number, seen):
    code, out, _ = run(number)
    assert code == 1 and "Нужно: " in out and seen in out and "Подсказка: " in out


@pytest.mark.parametrize(("number", "old", "new"), REPAIRS)
def test_a_repair_passes_and_names_what_comes_next(run, number, old, new):
    code, out, _ = run(number, old, new)
    following = f"упражнение: {number + 1}_" if number < 8 else "prompt_report_starter.py"
    assert code == 0 and "Верно" in out and following in out, out


@pytest.mark.parametrize(("number", "old", "new", "told"), FALSE_REPAIRS)
def test_a_false_repair_fails_and_is_told_what_differs(run, number, old, new, told):
    code, out, _ = run(number, old, new)
    assert code == 1 and "Модель " in out and told in out
    assert ("Подсказка" in out) == ("Подсказка" in told)


def test_it_runs_as_a_student_runs_it_and_asks_no_provider(python, provider):
    code, out, err = python("2_lost_rules.py", cwd=FOLDER, PYTHONIOENCODING="cp866")
    assert (code, err, provider.bodies) == (1, "", []) and "«Не называйте цен.»" in out


def test_a_failure_may_be_told_through_logging(python, script):
    source = (FOLDER / "8_failure.py").read_text("utf-8")
    source = source.replace(FAILURE, f"{ANY_FAILURE}logging.info('сбой %r', error)")
    path = script(f"import logging\nlogging.basicConfig(level='INFO')\n{source}")
    code, out, _ = python(path, PYTHONPATH=str(FOLDER))
    assert code == 0 and "  INFO:root:сбой ModelTimeoutError" in out
