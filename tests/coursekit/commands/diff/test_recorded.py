"""A lesson is recorded on a loopback server, and checked with the server gone."""

import json
import re
import shlex
import time
from pathlib import Path

import pytest
import time_machine

from tests.server import KEY, completion, events, tool_call

CODE = '''\
import datetime
from course_model import build_model
from langchain.agents import create_agent
from pydantic import BaseModel
def find_client(name: str) -> str:
    """Найти клиента."""
    return f"{name}: номер 41"
def get_debt(number: int) -> str:
    """Узнать долг."""
    return f"долг {number * 10}"
class Card(BaseModel):
    title: str
model = build_model()
prompt = f"Сегодня {datetime.date.today()}."
agent = create_agent(model, [find_client, get_debt], system_prompt=prompt)
state = agent.invoke({"messages": "Сколько должна Нина?"})
for message in state["messages"]: print(message.type, repr(message.text))
print("цена:", state["messages"][-1].usage_metadata["input_tokens"] * 0.002)
print([chunk.text for chunk in model.stream("Спой")])
print(model.with_structured_output(Card).invoke("Заполни"))
print("день", datetime.date.today().day)
'''
RECORDED_AT = 1_767_261_600  # the morning of 1 January 2026, in UTC


def author(body):
    """A model that takes a chain of two tools, the second as two parallel calls."""
    results = [message for message in body["messages"] if message["role"] == "tool"]
    if body.get("stream"):
        return events({"content": "Ля"}, {"content": "-ля"})
    if body.get("response_format"):
        return completion('{"title": "Карточка"}')
    if not body.get("tools") or len(results) > 1:
        return completion("Долгов два.\nОба малы.")
    if not results:
        return tool_call("find_client", '{"name": "Нина"}')
    reply = tool_call("get_debt", '{"number": 41}', "call_2")
    other = tool_call("get_debt", '{"number": 42}', "call_3")
    reply["choices"][0]["message"]["tool_calls"] += other["choices"][0]["message"]["tool_calls"]
    return reply


def example(code, output="", name="a.py"):
    return f"Пример {name}\n{code}# Вывод:\n{output}\n"


@pytest.fixture
def check(cli):
    def run(*options):
        code, out, _ = cli("diff", "--listings", "--json", "урок.md", *options)
        return code, [row["status"] for row in json.loads(out)]

    return run


@pytest.fixture
def record(check, provider, script):
    def run(text, *options):
        provider.reply = author
        path = script(text, "урок.md")
        with time_machine.travel(RECORDED_AT):
            assert check("--record", "--update", *options)[0] == 0
        return path.read_text(encoding="utf-8")

    return run


@pytest.mark.processes
def test_it_matches_on_another_day_with_the_server_gone(record, check, provider, cli):
    output = record(example(CODE)).partition("# Вывод:\n")[2].splitlines()
    assert output[:9] == [
        "# human 'Сколько должна Нина?'",
        *("# ai ''", "# tool 'Нина: номер 41'", "# ai ''"),
        *("# tool 'долг 410'", "# tool 'долг 420'", "# ai 'Долгов два.\\nОба малы.'"),
        *("# цена: 2.0", "# ['Ля', '-ля', '', '']"),
    ]
    assert output[9] == "# title='Карточка'"
    provider.stop()
    assert check() == (0, ["match"])
    out = cli("diff", "--listings", "урок.md").out
    assert "No difference found: 11 lines agree.\n" in out
    assert "Answers recorded from test-model on 20" in out
    stored = Path("урок.md.answers.json").read_text(encoding="utf-8")
    assert "Долгов два." in stored and KEY not in stored and "127.0.0.1" not in stored


CODE_EDITS = [
    ("Найти клиента", "Искать клиента"),
    ("номер 41", "номер 14"),
    ("number * 10", "number * 1000"),
    ("title: str", "title: str; pages: int = 1"),
    ("Сегодня", "Нынче"),
    ("[find_client, get_debt]", "[find_client]"),
    ("должна Нина", "должна Лена"),
    ("message.type,", "message.type.upper(),"),
    ("0.002", "0.2"),
    ("Спой", "Спляши"),
    ("Заполни", "Впиши"),
    (".day)", ".year)"),
]


def test_any_changed_line_of_code_or_output_fails(record, check, script):
    text = record(example(CODE))
    edited = [text.replace(old, new) for old, new in CODE_EDITS]
    for line in re.finditer(r"(?m)^# (?!Вывод).*\n", text):
        edited += [text[: line.end() - 1] + "!" + text[line.end() - 1 :]]
        edited += [text[: line.start()] + text[line.end() :]]
    # One lesson holds them all, so that they run on every core.
    file = Path("урок.md.answers.json")
    stored = json.loads(file.read_bytes())
    take = stored["scripts"]["a.py"]
    stored["scripts"] |= {f"a.py#{n}": take for n in range(2, len(edited) + 2)}
    file.write_text(json.dumps(stored), encoding="utf-8")
    script("".join([*edited, text]), "урок.md")
    code, (*statuses, untouched) = check()
    assert (code, untouched) == (1, "match")
    assert set(statuses[: len(CODE_EDITS)]) == {"drift", "needs_live"}
    assert statuses[8] == "drift" and set(statuses[len(CODE_EDITS) :]) == {"drift"}


ASK = "from course_model import build_model\nask = lambda text: build_model().invoke(text).text\n"


def test_an_unrecorded_request_is_never_a_match(record, cli, script):
    text = record(example(ASK + "print('ответ:', ask('Раз'))\n"))
    script(text.replace("Раз", "Два"), "урок.md")
    code, out, _ = cli("diff", "--listings", "урок.md")
    assert code == 1 and "needs_live" in out and "record again" in out
    script(text.replace("Раз", "Два").replace("'ответ:'", "'итог:'"), "урок.md")
    assert cli("diff", "--listings", "урок.md").code == 1


def test_reordered_calls_get_their_own_answers_and_repeats_keep_their_order(
    check, provider, script
):
    provider.reply = lambda body: completion(
        f"{body['messages'][0]['content']}{len(provider.bodies)}"
    )
    path = script(example(ASK + "for text in 'аба': print(ask(text))\n"), "урок.md")
    check("--record", "--update")
    script(path.read_text(encoding="utf-8").replace("'аба'", "'баа'"), "урок.md")
    assert check("--update") == (0, ["match"]) and len(provider.bodies) == 3
    assert path.read_text(encoding="utf-8").endswith("# б2\n# а1\n# а3\n\n")


def test_a_new_answer_gets_no_old_note_and_the_same_answer_keeps_it(record, check, script):
    code = ASK + "print('номер 7 готов')\nprint('ответ:', ask('?'))\nprint('всё')\n"
    noted = "# номер […] готов\n# ответ: Долгов два.\n# [вывод подрезан: дальше скучно]\n# всё\n"
    whole = noted.replace("[вывод подрезан: дальше скучно]", "Оба малы.")
    assert record(example(code, noted)) == example(code, whole)
    assert record(example(code, noted)) == example(code, noted)
    path = script(example(code.replace("ответ:", "ответы:"), noted), "урок.md")
    assert check("--update") == (0, ["match"])
    assert path.read_text("utf-8") == example(code, noted).replace("ответ:", "ответы:")
    script(example(code, noted.replace("Долгов два.", "Прежнее.")), "урок.md")
    assert check("--update") == (0, ["match"]) and path.read_text("utf-8") == example(code, whole)


def test_an_answer_with_conflict_markers_stays_text(check, provider, script):
    provider.reply = completion("<<<<<<< HEAD\nа\n=======\nб\n>>>>>>> other")
    path = script(
        f"## Пример a.py\n```python\n{ASK}print(ask('?'))\n```\n```text\nбыло\n```\n", "урок.md"
    )
    assert check("--record", "--update") == check() == (0, ["match"])
    assert "\n<<<<<<< HEAD\n" in path.read_text("utf-8")


def test_a_recorded_example_that_the_text_lost_fails_until_it_is_dropped(record, check, script):
    text = record(example(ASK + "print(ask('А'))\n") + example("print(1)\n", name="b.py"))
    script(text[text.index("Пример b.py") :], "урок.md")
    assert check() == (1, ["match", "missing"])
    assert check("--record") == check() == (0, ["match"])


def test_answers_recorded_for_the_listings_are_named_when_ours_are_run(record, cli):
    record(example(ASK + "ask('?')\n", name="01_system_prompt.py"))
    assert "was recorded with --listings" in cli("diff", "--only", "01", "урок.md").out


BUILDER = """\
import os
from langchain.chat_models import init_chat_model
def build_model(**kwargs):
    address, key = os.environ["MODEL_BASE_URL"], os.environ["OPENAI_API_KEY"]
    name = os.environ["MODEL_NAME"]
    return init_chat_model(name, model_provider="openai", base_url=address, api_key=key, **kwargs)
"""


@pytest.mark.parametrize("is_listing", [False, True])
@pytest.mark.processes
def test_the_lessons_own_course_model_is_run(record, check, script, is_listing):
    def use(builder, text):
        script(example(builder, name="course_model.py") + text if is_listing else text, "урок.md")
        if not is_listing:
            script(builder, "course_model.py")
        return Path("урок.md").read_text("utf-8")

    code = "from course_model import build_model\nprint(build_model(top_p=0.5).invoke('?').text)\n"
    text = record(use(BUILDER, example(code)))
    text = text[text.index("Пример a.py") :]
    for old, new, status in [
        ("", "", "match"),
        ("key, **kwargs", "key", "needs_live"),
        ("def ", "df ", "error"),
    ]:
        use(BUILDER.replace(old, new), text)
        assert check()[1][-1] == status


def test_a_fence_grows_around_an_answer_that_holds_one(check, provider, script):
    provider.reply = completion("Вот:\n````\nкод\n````")
    listing = f"## Пример a.py\n```python\n{ASK}print(ask('?'))\n```\n"
    path = script(f"{listing}```text\nбыло\n```\nДальше.\n", "урок.md")
    assert check("--record", "--update") == (0, ["match"])
    block = "`````text\nВот:\n````\nкод\n````\n`````\n"
    assert path.read_text(encoding="utf-8") == f"{listing}{block}Дальше.\n"


def test_exact_fails_once_the_answers_are_gone(record, check, cli):
    record(example(ASK + "print('ответ:', ask('?'))\n") + example("print(1)\n", name="b.py"))
    assert check("--exact") == (0, ["match", "match"])
    Path("урок.md.answers.json").unlink()
    assert check() == (1, ["partial", "match"])
    assert check("--no-exact") == (0, ["partial", "match"])


def test_the_advice_to_record_works_as_printed(cli, provider, script):
    text = example(ASK + "print(int(ask('?')))\n", "# 7\n")
    script(
        text + example(ASK + "print('ответ:', ask('!'))\n", "# ответ: да\n", "b.py"), "урок 2.md"
    )
    provider.reply = completion("8")
    advice = cli("diff", "--listings", "урок 2.md").out.partition("python -m coursekit ")[2]
    assert cli(*shlex.split(advice)).code == 0
    assert cli("diff", "--listings", "--exact", "урок 2.md").code == 0

    path = Path("урок 2.md")
    path.write_text(path.read_text("utf-8").replace("'!'", "'!!'"), "utf-8")
    advice = cli("diff", "--listings", path).out.partition("python -m coursekit ")[2]
    assert cli(*shlex.split(advice)).code == 0 and len(provider.bodies) == 3


def test_other_scripts_and_a_failed_run_keep_their_answers(record, check, provider):
    record(example(ASK + "print(ask('А'))\n") + example(ASK + "print(ask('Б'))\n", name="b.py"))
    provider.reply = completion("Новое.")
    assert check("--record", "--update", "--only", "b") == (0, ["match"])
    provider.reply = 401, {"error": "no"}
    assert check("--record") == (1, ["error", "error"])
    assert check() == (0, ["match", "match"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "повреждена"),
        ("[]", "повреждена"),
        ('{"format": 1, "scripts": {"a.py": {}}}', "повреждена"),
        ('{"format": 5}', "более новой версией"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_and_kept(cli, script, provider, content, cause):
    script(example(ASK + "ask('?')\n"), "урок.md")
    file = script(content, "урок.md.answers.json")
    for options in ([], ["--record"]):
        code, _, err = cli("diff", "--listings", "урок.md", *options)
        assert code == 2 and cause in err
    assert (file.read_text(), provider.bodies) == (content, [])


def test_recording_needs_a_provider(cli, script):
    code, _, err = cli("diff", "--record", script(example(""), "урок.md"))
    assert code == 2 and "--record needs a provider" in err


def test_our_scripts_are_recorded_too(cli, provider, script):
    path = script("Пример 05_append_context.py\n# Вывод:\n", "урок.md")
    assert cli("diff", "--record", "--update", "--only", "05", path).code == 0
    assert "# ОТВЕТ: Первая строка.\n#\n# Вторая строка." in path.read_text(encoding="utf-8")
    with time_machine.travel(time.time() + 99 * 86400):
        assert cli("diff", "--only", "05", path).code == 0
    assert len(provider.bodies) == 1


def test_a_trimmed_answer_is_recorded_again_and_stays_trimmed(check, provider, script):
    code = ASK + "print(ask('?'))\nprint('конец')\n"
    provider.reply = completion("Один.\nДва.\nТри.")
    path = script(example(code, "# Прежнее начало.\n# […]\n# конец\n"), "урок.md")
    assert check("--record", "--update") == (0, ["match"])
    assert path.read_text("utf-8") == example(code, "# Один.\n# […]\n# конец\n")

    provider.reply = completion("Иное.\nЕщё.")
    text = example(code.replace("'конец')", "'финал')\nprint(7)"), "# […]\n# конец\n# […]\n")
    script(text, "урок.md")
    assert check("--record", "--update") == (1, ["drift"]) and path.read_text("utf-8") == text


@pytest.mark.parametrize(("items", "code"), [("аб", 0), ("абв", 1), ("а", 1), ("б", 1)])
def test_new_answers_go_into_trimmed_sections_only_if_those_are_the_same(
    check, provider, script, items, code
):
    loop = (
        f"for n, q in enumerate('{items}'): print('вопрос:', q); print(ask(q)); print('цена:', n)\n"
    )
    shown = "# вопрос: а\n# {0}\n# […]\n# цена: {1}\n# вопрос: б\n# {0}\n# […]\n# цена: {2}\n"
    provider.reply = completion("Один.\nДва.\nТри.")
    old = example(ASK + loop, shown.format("Было.", 7, 8))
    path = script(old, "урок.md")
    assert check("--record", "--update")[0] == code
    assert path.read_text("utf-8") == (
        old if code else example(ASK + loop, shown.format("Один.", 0, 1))
    )


def test_a_value_that_the_author_hid_stays_hidden_beside_a_new_answer(record):
    code = ASK + "ask('?')\nprint('папка', '/home/nina', 'есть')\n"
    assert record(example(code, "# путь […] есть\n")) == example(code, "# папка […] есть\n")


def test_a_cut_answer_stays_cut_under_a_new_label_and_when_it_is_new(
    record, check, script, provider
):
    code = ASK + "print('ответ:', ask('?'))\n"
    record(example(code))
    path = script(example(code.replace("ответ:", "модель:"), "# ответ: Долгов […]\n"), "урок.md")
    assert check("--update") == (0, ["match"])
    assert path.read_text("utf-8").endswith("# Вывод:\n# модель: Долгов […]\n\n")
    provider.reply = completion("Иное.\nЕщё.")
    assert check("--record", "--update") == (0, ["match"])
    assert path.read_text("utf-8").endswith("# Вывод:\n# модель: Иное. […]\n\n")


def test_a_line_that_only_the_live_client_logs_stays_and_is_named(record, check, script, cli):
    code = "import logging\nlogging.basicConfig(level='INFO', force=True)\n"
    code += ASK + "logging.info('начало')\nprint('ответ:', ask('?')[:6])\n"
    shown = "# INFO:root:начало\n# INFO:httpx2:HTTP Request: POST […]\n# ответ: Долгов\n"
    assert record(example(code, shown)) == example(code, shown)
    assert "HTTP" not in Path("урок.md.answers.json").read_text("utf-8")
    path = script(example(code, shown.replace("ответ:", "итог:")), "урок.md")
    assert check("--update") == (0, ["match"]) and path.read_text("utf-8") == example(code, shown)
    assert "not compared in full: lines 9-10" in cli("diff", "--listings", path).out

    pasted = shown + "# INFO:httpx2:HTTP Request: […]\n"
    for text in (example(code, pasted), example(code.replace("начало", "пуск"), shown)):
        script(text, "урок.md")
        assert check() == (1, ["drift"])


def test_a_failure_below_a_block_that_grew_has_its_line_in_the_saved_file(cli, provider, script):
    text = example("print('1\\n2\\n3')\n") + example("x = 1\n1 / 0\n", name="b.py")
    path = script(text, "урок.md")
    rows = json.loads(cli("diff", "--listings", "--record", "--update", "--json", path).out)
    assert rows[1]["lines"] == [path.read_text("utf-8").splitlines().index("1 / 0") + 1] == [10]
