import re

import pytest
from rich.cells import cell_len

from coursekit.commands.trace import masked, report
from coursekit.offline import rules
from tests.server import KEY

TALK = ["HumanMessage ← состояние", "│ Раз", "HumanMessage ← состояние", "│ Два"]


@pytest.fixture
def trace(traced):
    """Return the lines about the calls, without bars, headings and totals."""

    def run(code):
        out = traced(code).out.partition("── ИТОГ")[0].partition("ОТВЕТ")[0]
        lines = [re.sub("[█░].*", "", line).strip() for line in out.splitlines()]
        return [line for line in lines if line and not re.match("──|всего", line)]

    return run


def test_04_shows_the_lost_static_prompt_after_the_scripts_own_output(cli, example):
    own = example("04")
    code, out, _ = cli("trace", "04")
    assert code == 0 and out.splitlines()[: len(own)] == own
    assert out.splitlines()[len(own) + 1 :][:13] == [
        "── ПРОГОН 1, ВЫЗОВ 1: что получила модель ──────────────────────────────────────",
        "  SystemMessage, блок 1 ← role_prompt                     ████████░░  79%    ≈48",
        "    │ Вы отвечаете на вопросы по разработке. Отвечайте по-русски, до трёх",
        "    │ предложений. Отвечайте технически, термины не расшифровывайте.",
        "  HumanMessage ← состояние                                ██░░░░░░░░  21%    ≈13",
        "    │ Зачем нужна очередь задач?",
        "  всего токенов: ≈61; offline-simulated, temperature=0.0, max_tokens=300",
        "  ПОТЕРЯНО: role_prompt заменил SystemMessage от system_prompt",
        "    │ СТАТИЧЕСКИЙ ПРОМПТ, ЗАДАННЫЙ ПРИ СОЗДАНИИ АГЕНТА",
        "  ОТВЕТ: [имитация] В запросе: система «Вы отвечаете на вопросы по разработке.",
        "  Отвечайте по-русски, до трёх предложений. Отвечайте технически, термины не",
        "  расшифровывайте.»; вы «Зачем нужна очередь задач?» Смысл промпта я не учла.",
        "  имитация: вместо ответа по существу показан запрос",
    ]
    assert "вызовов: 2, входных токенов: ≈120" in out and len(out.splitlines()) <= 39


def test_tools_and_totals_with_a_provider(cli, provider):
    out = cli("trace", "02").out
    steps = [int(number) for number in re.findall(r"всего токенов: ≈(\d+)", out)]
    assert out.count("инструмент get_weather ← tools") == len(provider.bodies) == 2
    assert f"за прогон токенов: ≈{sum(steps)}" in out
    assert out.count("по счёту провайдера") == 2 and "имитация" not in out


def test_injected_messages(cli):
    out = cli("trace", "07").out
    assert out.count("Message ← inject_examples") == 6
    assert out.count("ещё сообщений: 6, они есть выше ← inject_examples") == 2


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
        "ПОТЕРЯНО: replace заменил SystemMessage от append",
        "│ Блок",
    ]


def test_hooks_that_edit_state(trace):
    code = """
@before_model
def swap(state, runtime):
    return {"messages": [RemoveMessage(state["messages"][0].id), HumanMessage("Три")]}
agent(swap, prompt=None).invoke(ask)
"""
    assert trace(code) == [
        "swap.before_model: добавил HumanMessage",
        *("ПОТЕРЯНО: swap заменил HumanMessage из состояния", "│ Раз"),
        *(*TALK[2:], "HumanMessage ← swap", "│ Три"),
    ]


def test_a_call_with_no_agent(trace):
    assert trace("build_model().invoke('Раз')") == ["HumanMessage ← прямой вызов", "│ Раз"]


def test_text_stays_text_within_80_columns(traced, provider):
    prompt = f"[red]:smile:\x1b[2J\r {KEY} " + "漢" * 100
    code = f"agent(system('я' * 90, lambda old: {prompt!r})).invoke(ask)"
    out = traced(code).out
    assert "│ [red]:smile:\\x1b[2J\\r ***" in out
    assert out.count("漢") == 100 and max(map(cell_len, out.splitlines())) == 80


def test_arguments_and_exit_code_are_the_scripts_own(cli, script):
    code, out, _ = cli("trace", script("import sys\nprint(sys.argv[1:])\nsys.exit(7)"), "-x", "1")
    nothing = "В этом процессе скрипт не обращался к модели через LangChain."
    assert (code, out) == (7, f"['-x', '1']\n\n{nothing}\n")


def test_a_failed_call_is_shown_and_explained(cli, provider):
    provider.reply = 401, {"error": "no"}
    code, out, err = cli("trace", "04")
    assert code == 1 and "ВЫЗОВ НЕ УДАЛСЯ: OpenAIAuthenticationError" in out and "401" in err


@pytest.mark.parametrize(
    ("override", "shown"),
    [
        ("model=build_model('big')", "model: offline-simulated → big"),
        ("model_settings={'temperature': 1}", "model_settings.temperature: None → 1"),
        ("tool_choice='none'", "tool_choice: None → none"),
        ("response_format=ProviderStrategy(Form)", "response_format: None → Form"),
    ],
)
def test_a_changed_option_is_shown_and_is_no_observing(told, override, shown):
    code = "class Form(BaseModel):\n    text: str\n"
    out = told(f"{code}agent(wrapper('w', lambda r: r.override({override})), append).invoke(ask)")
    assert f"ИЗМЕНЕНО: {shown}; изменил w" in out and "ПОРЯДОК" not in out


def test_only_a_users_own_observer_is_told_to_move(told):
    code = """
@wrap_model_call
def retry(request, handler):
    try:
        return handler(request)
    except TimeoutError:
        return handler(request)
@wrap_model_call
def show(request, handler):
    print(request.system_message)
    return handler(request)
agent(retry, ModelRetryMiddleware(), show, append).invoke(ask)
"""
    assert re.findall(r"ПОРЯДОК: (\w+) .*? чем (\w+)", told(code)) == [("show", "append")]


@pytest.mark.parametrize("middleware", ["", "look, "])
def test_structured_output_brings_its_own_tool(told, middleware):
    code = "class Form(BaseModel):\n    text: str\n"
    out = told(f"{code}agent({middleware}tools=[find], response_format=Form).invoke(ask)")
    assert "инструмент find ← tools" in out and "инструмент Form ← response_format" in out


def test_a_dropped_block_attribute(told):
    block = {"type": "text", "text": "А", "cache_control": {"type": "ephemeral"}}
    start = f"prompt = SystemMessage([{block}])\n"
    assert "блок 1 [cache_control] ←" in told(start + "agent(append, prompt=prompt).invoke(ask)")
    out = told(start + "agent(system('flat', lambda old: old.text), prompt=prompt).invoke(ask)")
    assert "ПОТЕРЯНО: flat убрал cache_control у SystemMessage" in out


@pytest.mark.parametrize("text", ["Старый", "Старый и новый"])
def test_a_dynamic_prompt_always_replaces(told, text):
    out = told(f"@dynamic_prompt\ndef role(r):\n    return {text!r}\nagent(role).invoke(ask)")
    assert "блок 1 ← role │" in out and "ЗАМЕНА: role заменил промпт от system_prompt" in out


def test_a_refused_call_is_not_sent(told, monkeypatch):
    monkeypatch.setenv("MODEL_MAX_CALLS", "2")
    forget = "wrapper('w', lambda r: r.override(messages=r.messages[:1]))"
    out = told(f"agent({forget}, tools=[find]).invoke(task)")
    assert "ВЫЗОВ 3: не отправлен" in out and "вызовов: 2," in out


def test_authors_do_not_leak_between_agents(told):
    code = """
@before_agent
def greet(state, runtime):
    return {"messages": [HumanMessage("Привет")]}
def expert(number: int):
    "Найти заявку."
    agent(greet, prompt="Внутренний").invoke(ask)
    return "Есть."
agent(tools=[expert]).invoke(task)
agent().invoke({"messages": "Привет"})
"""
    inner, _, last = told(code).partition("ПРОГОН 2")[2].partition("ПРОГОН 3")
    assert "(внутри: инструмент expert)" in inner and "HumanMessage ← greet" in inner
    assert "«Привет» ← состояние" in last


def test_a_model_inside_a_tool_is_under_the_tools_name(told):
    code = "def think(n: int):\n    'Найти заявку.'\n    return build_model().invoke('Ну?').text\n"
    out = told(code + "agent(tools=[think]).invoke(task)")
    assert "ВЫЗОВ 2: для себя, инструмент think" in out
    assert "инструмент think" in out.partition("ИТОГ")[2] and "вызовов: 3," in out


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ("ToolMessage('Нельзя', tool_call_id=r.tool_call['id'])", "guard не дал вызвать"),
        ("h(r.override(tool_call=r.tool_call | {'args': {'number': 8}}))", 'find({"number": 8})'),
        ("h(r) and h(r)", "guard повторил вызов"),
        ("h(r).model_copy(update={'content': 'Иначе'})", "guard изменил результат → Иначе"),
    ],
)
def test_what_a_tool_wrapper_did(told, body, shown):
    code = f"@wrap_tool_call\ndef guard(r, h):\n    return {body}\n"
    out = told(code + "agent(guard, tools=[find]).invoke(task)")
    assert 'ИНСТРУМЕНТ find({"number": 7})' in out and shown in out


@pytest.mark.parametrize("secret", ["Анна Петрова", "+7 900 111-22-33"])
def test_a_value_masked_by_a_users_wrapper_is_not_printed(told, secret):
    edit = f"[HumanMessage(m.text.replace({secret!r}, '***')) for m in r.messages]"
    code = f"w = wrapper('w', lambda r: r.override(messages={edit}))\n"
    code += f"agent(w).invoke({{'messages': 'Это {secret}, да'}})\n"
    out = told(code + f"agent().invoke({{'messages': 'Где {secret}?'}})")
    assert "HumanMessage ← состояние, изменил w │ Это ***, да" in out
    assert secret not in out and "Где <скрыто>?" in out


def test_a_long_history_is_folded(traced):
    out = traced("agent(look).invoke({'messages': [f'Я {n}' for n in range(2000)]})").out
    assert "ещё сообщений: 1961, не показаны" in out and len(out.splitlines()) < 100


def test_recording_changes_neither_the_graph_nor_the_traceback(traced, tmp_path, python):
    code = "a = agent(look, tools=[find])\nprint(a.get_graph().edges, vars(look))\n"
    _, out, err = traced(code + "agent(wrapper('w', lambda r: 1 / 0)).invoke(ask)")
    plain = python(tmp_path / "mine.py", PYTHONPATH=".")
    assert out.startswith(plain.out) and re.findall("File .*", err) == re.findall(
        "File .*", plain.err
    )


def test_each_rule_of_the_offline_model_is_said_in_russian():
    assert list(report.RULES) == list(rules.RULES)


@pytest.mark.parametrize(
    "edit", ["answer.result[0].content = 'Иначе'", "setattr(answer.result[0], 'content', 'Иначе')"]
)
def test_a_wrapper_that_edits_only_the_answer_is_no_observer(told, edit):
    code = f"@wrap_model_call\ndef mine(r, h):\n    answer = h(r)\n    {edit}\n    return answer\n"
    out = told(code + "agent(mine, append).invoke(ask)")
    assert "ОТВЕТ: [имитация]" in out and "mine изменил ответ модели: «Иначе»" in out
    assert "ПОРЯДОК" not in out


def test_a_second_system_message_is_a_message_of_its_own(trace):
    code = "@before_model\ndef note(s, r):\n    return {'messages': [SystemMessage('Ещё')]}\n"
    assert trace(code + "agent(note).invoke(ask)")[-2:] == [
        "SystemMessage №2, отдельное ← note",
        "│ Ещё",
    ]


@pytest.mark.parametrize("address", ["nina@example.org", "8 900 111 22 33"])
def test_an_address_that_was_only_cut_out_is_hidden_too(told, address):
    edit = f"[HumanMessage(m.text.replace({address!r}, '')) for m in r.messages]"
    code = f"w = wrapper('w', lambda r: r.override(messages={edit}))\n"
    code += f"text = {{'messages': 'Пишите мне вот сюда, на {address} и ждите ответа'}}\n"
    out = told(code + "agent(w).invoke(text)\nagent().invoke(text)")
    assert address not in out and "на <скрыто> и ждите" in out


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("На складе осталось семь коробок.", "[cleared]", "На складе осталось семь коробок."),
        ("Где мой стол?", "Итог беседы: [кратко] всё решено", "Где мой стол?"),
        ("Звоните в любое время: 8900111223", "[нельзя]", "Звоните в любое время: <скрыто>"),
        ("Анна Петрова", "[NAME]", "<скрыто>"),
        ("Аня, Боря, Вера, Гена, Даша", "***, ***, ***, ***, ***", ", ".join(["<скрыто>"] * 5)),
    ],
)
def test_a_masked_value_is_hidden_and_a_cleared_passage_is_not(old, new, shown):
    assert masked.MaskedValues([(old, new)]).hide(old) == shown


def test_a_simulated_summary_hides_nothing(cli, script):
    code = """\
from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
shorten = SummarizationMiddleware(build_model(), trigger=("messages", 4), keep=("messages", 2))
talk = []
for n in range(8):
    talk += [f"Расскажи мне про задачу номер {n} в проекте", ("ai", f"Задача {n} сейчас в работе.")]
create_agent(build_model(), middleware=[shorten]).invoke({"messages": [*talk, "Что дальше?"]})
"""
    out = cli("trace", script(code)).out
    assert "│ Расскажи мне про задачу номер 0" in out and "скрыто" not in out


def test_an_address_is_looked_for_once_in_a_word():
    assert masked._PRIVATE.search("long@example.org", 1) is None


def test_only_a_variable_that_the_scripts_files_name_is_hidden(cli, script, monkeypatch):
    monkeypatch.setenv("POSTGRES_USER", "postgres")
    monkeypatch.setenv("SHOP_LOGIN", "tula-shop-7")
    script("import os\nLOGIN = os.environ['SHOP_LOGIN']", "shop_settings.py")
    code = "import shop_settings\nfrom course_model import build_model\n"
    out = cli("trace", script(code + "build_model().invoke('postgres ' + shop_settings.LOGIN)")).out
    assert "postgres ***" in out and "tula" not in out
