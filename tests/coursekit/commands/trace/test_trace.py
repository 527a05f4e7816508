import re

import pytest
from rich.cells import cell_len

from tests.server import KEY

PRELUDE = """
import asyncio, sys
from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.middleware import *
from langchain.messages import *

def wrapper(name, edit=lambda request: request):
    class Wrapper(AgentMiddleware):
        def wrap_model_call(self, request, handler):
            return handler(edit(request))
        async def awrap_model_call(self, request, handler):
            return await handler(edit(request))
    return type(name, (Wrapper,), {})()

def system(name, new):
    return wrapper(name, lambda r: r.override(system_message=SystemMessage(new(r.system_message))))

look = wrapper("look")
append = system("append", lambda old: [*old.content_blocks, {"type": "text", "text": "Блок"}])
join = system("join", lambda old: old.text + " и ещё")
replace = system("replace", lambda old: "Новый")

def agent(*middleware, prompt="Старый", **options):
    return create_agent(build_model(), system_prompt=prompt, middleware=middleware, **options)

ask = {"messages": ["Раз", "Два"]}
"""
TALK = ["HumanMessage ← состояние", "│ Раз", "HumanMessage ← состояние", "│ Два"]


@pytest.fixture
def trace(cli, script):
    """Return the lines about the calls, without bars, headings and totals."""

    def run(code):
        out = cli("trace", script(PRELUDE + code)).out.partition("── ИТОГ")[0]
        lines = [re.sub("[█░].*", "", line).strip() for line in out.splitlines()]
        return [line for line in lines if line and not re.match("──|всего|за прогон", line)]

    return run


def test_04_shows_the_lost_static_prompt_after_the_scripts_own_output(cli, example):
    own = example("04")
    code, out, _ = cli("trace", "04")
    assert code == 0 and out.splitlines()[: len(own)] == own
    assert out.splitlines()[len(own) + 1 :][:9] == [
        "── ПРОГОН 1, ВЫЗОВ 1: что получила модель ──────────────────────────────────────",
        "  SystemMessage, блок 1 ← role_prompt                     ████████░░  79%    ≈48",
        "    │ Вы отвечаете на вопросы по разработке. Отвечайте по-русски, до трёх",
        "    │ предложений. Отвечайте технически, термины не расшифровывайте.",
        "  HumanMessage ← состояние                                ██░░░░░░░░  21%    ≈13",
        "    │ Зачем нужна очередь задач?",
        "  всего токенов: ≈61",
        "  ПОТЕРЯНО: SystemMessage ← system_prompt; заменил role_prompt",
        "    │ СТАТИЧЕСКИЙ ПРОМПТ, ЗАДАННЫЙ ПРИ СОЗДАНИИ АГЕНТА",
    ]
    assert "вызовов: 2, входных токенов: ≈120" in out


def test_tools_and_totals_with_a_provider(cli, provider):
    out = cli("trace", "02").out
    steps = [int(number) for number in re.findall(r"всего токенов: ≈(\d+)", out)]
    assert out.count("инструмент get_weather ← tools") == len(provider.bodies) == 2
    assert f"за прогон 1, токенов: ≈{sum(steps)}" in out


def test_injected_messages(cli):
    assert cli("trace", "07").out.count("Message ← inject_examples") == 18


@pytest.mark.parametrize(
    "call", ["a.invoke(ask)", "asyncio.run(a.ainvoke(ask))", "[*a.stream(ask)]"]
)
def test_extended_and_appended_blocks(trace, call):
    assert trace(f"a = agent(join, append, look)\n{call}") == [
        *("SystemMessage, блок 1 ← system_prompt + join", "│ Старый и ещё"),
        *("SystemMessage, блок 2 ← append", "│ Блок", *TALK),
    ]


def test_a_block_erased_by_order(trace):
    assert trace("agent(append, replace).invoke(ask)")[-2:] == [
        "ПОТЕРЯНО: SystemMessage ← append; заменил replace",
        "│ Блок",
    ]


def test_an_early_observer_gets_a_note(trace):
    assert "ПОРЯДОК: look ничего не меняет и стоит раньше, чем append." in " ".join(
        trace("agent(look, append).invoke(ask)")
    )


def test_a_middleware_that_switches_the_model_is_no_observer(trace):
    code = "agent(wrapper('w', lambda r: r.override(model=build_model())), append).invoke(ask)"
    assert "ПОРЯДОК" not in "".join(trace(code))


def test_hooks_that_edit_state(trace):
    code = """
@before_model
def swap(state, runtime):
    return {"messages": [RemoveMessage(state["messages"][0].id), HumanMessage("Три")]}
agent(swap, prompt=None).invoke(ask)
"""
    assert trace(code) == [
        *(*TALK[2:], "HumanMessage ← swap", "│ Три"),
        *("ПОТЕРЯНО: HumanMessage ← состояние; заменил swap", "│ Раз"),
    ]


def test_a_call_with_no_agent(trace):
    assert trace("build_model().invoke('Раз')") == ["HumanMessage ← прямой вызов", "│ Раз"]


def test_text_stays_text_within_80_columns(cli, script, provider):
    prompt = f"[red]:smile:\x1b[2J\r {KEY} " + "漢" * 100
    code = f"agent(system('я' * 90, lambda old: {prompt!r})).invoke(ask)"
    out = cli("trace", script(PRELUDE + code)).out
    assert "│ [red]:smile:\\x1b[2J\\r ***" in out
    assert out.count("漢") == 100 and max(map(cell_len, out.splitlines())) == 80


def test_arguments_and_exit_code_are_the_scripts_own(cli, script):
    code, out, _ = cli("trace", script("import sys\nprint(sys.argv[1:])\nsys.exit(7)"), "-x", "1")
    assert (code, out) == (7, "['-x', '1']\n\nСкрипт не обращался к модели, показывать нечего.\n")


def test_a_failed_call_is_shown_and_explained(cli, provider):
    provider.reply = 401, {"error": "no"}
    code, out, err = cli("trace", "04")
    assert code == 1 and "ВЫЗОВ НЕ УДАЛСЯ: OpenAIAuthenticationError" in out and "401" in err


def test_a_wrapper_that_returns_nothing_is_named(cli, script):
    code = "@wrap_model_call\ndef forgets(r, h):\n    h(r)\nagent(look, forgets).invoke(ask)"
    assert "\nforgets вернул None" in cli("trace", script(PRELUDE + code)).out
