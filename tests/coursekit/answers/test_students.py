"""An instructor records answers with `run --record`, and a student with no key gets them."""

import json
import shutil
import time
from datetime import datetime
from pathlib import Path

import pytest
import time_machine

from coursekit.base.errors import ROOT, warned
from coursekit.repeat.record import STUDENTS_HASH_SEEDS
from tests.conftest import read_answers
from tests.server import calls_its_tool, completion, events

OPENING = """
import asyncio
from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy
from langchain.agents.middleware import SummarizationMiddleware
from langchain.messages import HumanMessage
from langchain_core.caches import InMemoryCache
from pydantic import BaseModel
from typing_extensions import TypedDict
class Card(BaseModel):
    title: str
    note: str | None = None
class Plain(TypedDict):
    title: str
model = build_model()
ask = {'messages': '?'}
"""


@pytest.fixture
def record(cli, provider, monkeypatch):
    def run(path):
        live = cli("run", "--record", path)
        assert live.code == 0, live.err
        for name in ("MODEL_NAME", "MODEL_BASE_URL", "OPENAI_API_KEY"):
            monkeypatch.delenv(name)
        return live.out

    return run


@pytest.fixture
def window(tmp_path):
    return Path(shutil.copy(ROOT / "lesson_05" / "02_window.py", tmp_path))


@pytest.mark.processes
def test_the_same_text_with_one_line_that_says_it_is_recorded(cli, record, window):
    live = record(window)
    _, out, err = cli("run", window)
    assert out == live and "San Francisco" in out
    assert err.count("записаны заранее: модель test-model, 20") == 1 and "флайн" not in err


def test_an_edit_leaves_the_recording_behind(cli, record, window):
    record(window)
    window.write_bytes(window.read_bytes().replace("солнечно".encode(), "сыро".encode()))
    _, out, err = cli("trace", window)
    assert "Такого запроса в записи нет: отличается сообщение 4. Офлайн-модель" in err
    first, second = out.split("ВЫЗОВ")[1:]
    assert "записан заранее: test-model" in first and "имитация" not in first
    assert "имитация" in second and "записан" not in second


def test_a_copy_under_another_name_finds_the_answers_and_offline_ignores_them(
    cli, record, window, monkeypatch
):
    live = record(window)
    assert cli("run", shutil.copy(window, "mine.py")).out == live
    warned.clear()
    monkeypatch.setenv("MODEL_NAME", "offline")
    _, out, err = cli("run", window)
    assert "San Francisco" not in out and "записаны" not in err


@pytest.mark.parametrize(
    "call",
    [
        "model.with_structured_output(Card).invoke('?')",
        "model.with_structured_output(Plain).invoke('?')",
        "model.with_structured_output(Card, include_raw=True).invoke('?')['parsed']",
        "model.with_structured_output(Card, method='function_calling').invoke('?')",
        "model.with_structured_output(Card, method='json_mode').invoke('?')",
        "create_agent(model, response_format=Card).invoke(ask)['structured_response']",
        "create_agent(model, response_format=ProviderStrategy(Card))"
        ".invoke(ask)['structured_response']",
        "[answer.text for answer in model.batch(['а', 'б'])]",
        "asyncio.run(model.ainvoke('?')).usage_metadata",
        "model.generate([[HumanMessage('а')], [HumanMessage('б')]])"
        ".llm_output['token_usage']['total_tokens']",
        "model.invoke('?', response_format=Card).additional_kwargs['parsed']",
        "[c.additional_kwargs.get('reasoning_content') for c in model.stream('?')]",
        "[cached.invoke('?').text for cached in [build_model(cache=InMemoryCache())] * 2]",
        "build_model('gpt-4.1').profile['max_input_tokens'], create_agent(build_model('gpt-4.1'), "
        "response_format=Card).invoke(ask)['structured_response']",
        "len(create_agent(model, middleware=[SummarizationMiddleware(model, "
        "trigger=('tokens', 500), "
        "keep=('messages', 1))]).invoke({'messages': ['а', model.invoke('а'), 'б']})['messages'])",
        "[m.text for m, _ in create_agent(model).stream(ask, stream_mode='messages')]",
    ],
)
def test_each_way_of_asking_finds_its_answer(cli, record, provider, script, call):
    def reply(body):
        if body.get("stream"):
            return events({"content": "Д", "reasoning_content": "Хм"}, {"content": "а"})
        return calls_its_tool(body) if body.get("tools") else completion('{"title": "Да"}')

    provider.reply = reply
    path = script(f"{OPENING}print({call})")
    live = record(path)
    _, out, err = cli("run", path)
    assert out == live and "записаны заранее" in err and "флайн" not in err


def test_a_failed_request_saves_nothing_even_if_the_script_goes_on(cli, provider, script):
    provider.reply = 400, {"error": "no"}
    code, _, err = cli("run", "--record", script(f"{OPENING}try: model.invoke('?')\nexcept: pass"))
    assert code == 1 and "не записаны" in err and not Path("recorded_answers.json").exists()


def test_recording_needs_a_provider(cli, window):
    code, out, err = cli("run", "--record", window)
    assert (code, out) == (2, "") and "нужна настоящая модель" in err


def test_a_damaged_file_is_explained(cli, window, script):
    script("<<<<<<< HEAD", "recorded_answers.json")
    code, _, err = cli("run", window)
    assert code == 1 and "повреждена" in err and "Traceback" not in err


def test_format_1_as_first_released(cli, script):
    script(
        (ROOT / "tests/coursekit/repeat/released/format_1.json").read_text("utf-8"),
        "recorded_answers.json",
    )
    path = script(f"{OPENING}print(model.bind_tools([Card]).invoke('Раз').tool_calls[0]['args'])")
    assert cli("run", path).out == "{'title': 'San Francisco', 'note': 'San Francisco'}\n"


def test_the_date_example_replays_on_a_later_day_with_todays_date_in_the_answer(
    cli, record, provider
):
    today = time.strftime("%Y-%m-%d")
    provider.reply = completion(time.strftime("Сегодня %Y-%m-%d, то есть %d.%m.%Y."))
    path = Path(shutil.copy(ROOT / "lesson_05" / "05_append_context.py", Path.cwd()))
    record(path)
    with time_machine.travel(datetime(2099, 3, 10, 12).timestamp()):
        _, out, err = cli("run", path)
    assert "'text': 'Сегодня 2099-03-10.'" in out
    assert "ОТВЕТ: Сегодня 2099-03-10, то есть 10.03.2099." in out
    assert f"Дата записи, {today}, заменена на сегодняшнюю" in err and "флайн" not in err

    path.write_text(path.read_text("utf-8").replace("=300", "=200"), "utf-8")
    assert "отличается параметр max_tokens." in cli("run", path).err


def test_all_misses_get_one_notice_of_two_lines(cli, record, script):
    source = f"{OPENING}for text in 'абвгде': model.invoke(text)"
    record(script(source))
    err = cli("run", script(source.replace("абвгде", "абЯЯдЮ"))).err
    recorded, miss, tokens = err.partition("\n\n")[0].splitlines()
    assert recorded.startswith("Ответы записаны") and miss.startswith("Такого запроса в записи нет")
    assert "MODEL_NAME=offline" in tokens


@pytest.mark.parametrize(
    ("name", "texts", "with_usage"),
    [
        ("mine.py", "Яа", [False, True]),
        ("copy.py", "аЯ", [True, False]),
        ("copy.py", "Яа", [True, False]),
        ("copy.py", "ЯЮ", [True, True]),
    ],
)
def test_an_estimate_never_stands_beside_a_count(cli, record, script, name, texts, with_usage):
    source = f"{OPENING}print([bool(model.invoke(text).usage_metadata) for text in 'аб'])"
    record(script(source))
    assert cli("run", script(source.replace("аб", texts), name)).out == f"{with_usage}\n"


def test_a_part_is_named_only_if_nothing_else_differs(cli, record, script):
    source = f"{OPENING}model.invoke([('system', 'Раз'), 'Два'])"
    record(script(source))
    source = source.replace("Раз", "Три")
    assert "нет: отличается системное сообщение." in cli("run", script(source)).err
    script(source.replace("Два", "Пять"))
    read_answers.cache_clear()  # as in a new process
    assert "Такого запроса в записи нет. " in cli("run", "mine.py").err


def test_model_max_tokens_cuts_a_simulated_answer(cli, record, window, script, monkeypatch):
    record(window)
    monkeypatch.setenv("MODEL_MAX_TOKENS", "4")
    assert cli("run", script(f"{OPENING}print(model.invoke('?').text)")).out == "[имитация] В\n"


def test_a_students_own_limit_and_a_repeat_are_no_miss(cli, record, script, monkeypatch):
    source = f"{OPENING}for _ in range(1): print(build_model(max_tokens=9).invoke('?').text[:6])"
    record(script(source))
    monkeypatch.setenv("MODEL_MAX_TOKENS", "4096")
    assert cli("run", script(source.replace("(1)", "(2)"))).out == "Первая\nПервая\n"


@pytest.mark.parametrize(
    ("code", "reply", "cause"),
    [
        ("import uuid; model.invoke(str(uuid.uuid4()))", completion(), "при новом запуске"),
        ("import time; model.invoke(time.strftime('%B'))", completion(), "в другой день"),
        ("model.invoke('?')", completion(""), "пустой ответ"),
        ("import os; build_model(os.environ['MODEL_NAME'])", completion(), "MODEL_NAME"),
        ("import os; os.getenv('AUTHORS_CITY') and print('да')", completion(), "часть строк"),
        ("model.invoke(input())", completion(), "ждёт ввода"),
        ("import os; os.environ['AUTHORS_CITY']", completion(), "падает. KeyError: 'AUTHORS_CITY'"),
        ("import os; print('в', os.getenv('AUTHORS_CITY'))", completion(), "другим: в None"),
        ("list(model.stream('?'))", events({"content": "Нача"}, finish=None), "без finish_reason"),
    ],
)
def test_what_a_student_could_not_replay_is_not_saved(
    cli, provider, script, monkeypatch, code, reply, cause
):
    monkeypatch.setenv("AUTHORS_CITY", "Тула")
    provider.reply = reply
    status, _, err = cli("run", "--record", script(OPENING + code))
    assert status == 1 and cause in err and not Path("recorded_answers.json").exists()


def test_a_profile_from_a_newer_langchain_gives_no_warning(cli, record, script, recwarn):
    path, file = script(f"{OPENING}print(model.profile)"), Path("recorded_answers.json")
    record(path)
    data = json.loads(file.read_bytes())
    data["scripts"]["mine.py"]["profile"] = {"tool_calling": True, "reads_minds": True}
    file.write_text(json.dumps(data), "utf-8")
    assert cli("run", path).out == "{'tool_calling': True}\n"
    assert not [warning for warning in recwarn if "reads_minds" in str(warning.message)]


def test_a_duration_is_no_reason_to_refuse(cli, record, script):
    code = "import time\nbegan = time.time()\nmodel.invoke('?')\nprint(time.time() - began)"
    assert float(record(script(OPENING + code))) > 0


def test_a_script_that_was_never_recorded_gets_only_the_offline_models_line(
    cli, record, window, script
):
    record(window)
    err = cli("run", script(f"{OPENING}model.invoke('?')")).err
    assert (
        err.splitlines()[0].startswith("Офлайн-модель: ответы имитируются") and "запис" not in err
    )


def test_an_instructors_answers_win_over_the_shipped_ones(cli, record, window):
    shutil.copy(ROOT / "lesson_05" / "recorded_answers.json", ".")
    with time_machine.travel(time.time() + 86400 * 999):
        live = record(window)
    assert cli("run", window).out == cli("run", shutil.copy(window, "mine.py")).out == live


def test_a_prompt_joined_from_a_set_is_refused(cli, provider, script, monkeypatch):
    monkeypatch.setattr("coursekit.repeat.record.STUDENTS_HASH_SEEDS", STUDENTS_HASH_SEEDS[:2])
    source = f"{OPENING}model.invoke(' '.join(set('абвгдежз')))"
    code, _, err = cli("run", "--record", script(source))
    assert code == 1 and "или set?" in err and not Path("recorded_answers.json").exists()


TALK = """
from langchain.messages import AIMessage, ToolMessage
from langchain_core.messages import ChatMessage
class Book(BaseModel):
    "Книга."
    title: str
def find(name: str = "а"):
    "Найти."
calls = [{'name': 'find', 'args': {'name': name}, 'id': name} for name in 'ab']
talk = [HumanMessage('?'), AIMessage('', tool_calls=calls)]
talk += [ToolMessage('да', tool_call_id='a'), ToolMessage('нет', tool_call_id='b')]
model.bind_tools([find]).invoke([*talk, ChatMessage('!', role='user')])
model.with_structured_output(Book).invoke('!')
model.invoke('Ещё')
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Книга.", "Журнал."),
        ("invoke('Ещё')", "invoke('Ещё', response_format={'type': 'json_object'})"),
        ("HumanMessage('?')", "HumanMessage('?', name='guest')"),
        ("role='user'", "role='system'"),
        ("'id': name}", "'id': 'b' if name == 'a' else 'a'}"),
        ("[find]", "[find, {'type': 'web_search'}]"),
        ('= "а"', '= "б"'),
    ],
)
def test_what_the_parts_leave_out_is_a_miss(cli, record, provider, script, old, new):
    provider.reply = completion('{"title": "Да"}')
    source = OPENING + TALK
    record(script(source))
    assert "флайн" not in cli("run", "mine.py").err
    assert "Такого запроса" in cli("run", script(source.replace(old, new))).err


def test_a_stream_of_an_answer_that_was_recorded_whole_says_so_once(cli, record, script):
    record(script(f"{OPENING}model.invoke('?')"))
    assert "записан целиком" not in cli("run", "mine.py").err
    err = cli("run", script(f"{OPENING}for _ in 'ab': list(model.stream('?'))")).err
    assert err.count("записан целиком") == 1
