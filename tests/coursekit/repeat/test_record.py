"""What `--record` accepts replays anywhere, holds no secret, and explains a miss."""

import os
import re
import time
from pathlib import Path

import pytest

from coursekit.base.environment import environment
from tests.coursekit.repeat.lesson import ANSWERS, LESSON, UNCHANGED, edit, output
from tests.server import KEY, calls_its_tool, completion, events, tool_call


def calls_its_tool_twice_at_once(body):
    reply = calls_its_tool(body)
    calls = reply["choices"][0]["message"].get("tool_calls", [])
    if calls:
        second = tool_call(calls[0]["function"]["name"], '{"room": "7"}', "call_2")
        calls += second["choices"][0]["message"]["tool_calls"]
    return reply


@pytest.mark.processes
def test_the_lesson_gets_the_live_line_and_no_wildcard(record, check):
    row = record(
        "began = time.perf_counter()\n"
        "question, answer = create_agent(model).invoke({'messages': 'Эй'})['messages']\n"
        "print(question.content, 'с номером', question.id)\n"
        "print(f'ушло {time.perf_counter() - began:.6f} с')\n"
        "print('клиент', type(model).__name__, 'и файл', __file__, model.request_timeout)\n"
        "print(json.dumps({'client': hasattr(model, 'root_client') and [1, 2]}, indent=1))"
    )
    assert re.fullmatch(r"Эй с номером [\w-]{36}\nушло \d+\.\d{6} с", "\n".join(output()[:2]))
    assert output()[2] == f"клиент GatewayModel и файл .{os.sep}a.py 120.0"
    assert output()[3:] == ["{", ' "client": [', "  1,", "  2", " ]", "}"]
    assert row["status"] == check()["status"] == "match"

    edit("build_model()", "build_model(timeout=5)")
    row = check("--update")
    assert row["status"] == "needs_live" and "The field timeout now reads: 5" in row["detail"]
    assert "120.0" in output()[2]


@pytest.mark.parametrize(
    ("value", "status"),
    [
        ("model.openai_api_base", "drift"),
        ("os.getenv('OPENAI_API_KEY')", "drift"),
        ("os.urandom(4).hex()", "drift"),
        ("round(time.time() - time.time(), 1)", "needs_live"),
    ],
)
def test_a_later_update_writes_no_value_that_only_a_replay_prints(record, check, value, status):
    record("answer = model.invoke('?')")
    edit("# Вывод:", "print(answer.usage_metadata['output_tokens'])\n# Вывод:")
    assert (check("--update")["status"], output()) == ("match", ["5"])
    edit("# Вывод:", f"print('новое', {value})\n# Вывод:")
    assert (check("--update")["status"], output()) == (status, ["5"])


def test_what_varies_between_runs_is_marked_and_the_authors_own_mark_stays(record, check):
    row = record("print({'ключ': 'к-' + os.urandom(8).hex(), 'вес': 5})")
    assert output() == ["{'ключ': '[…]', 'вес': 5}"] and len(row["not_compared"]) == 1
    edit("'[…]'", "'к-[…]'")
    assert check("--record", "--update")["status"] == check()["status"] == "match"
    assert output() == ["{'ключ': 'к-[…]', 'вес': 5}"]


def test_a_rate_limiter_cannot_be_removed_unseen(record, check):
    row = record(
        "from langchain.rate_limiters import InMemoryRateLimiter as Limiter\n"
        "slow = build_model(rate_limiter=Limiter(requests_per_second=4))\nbegan = time.time()\n"
        "for _ in 'ab': slow.invoke('?'); print(f'{time.time() - began:.1f} с')"
    )
    assert float(output()[1].split()[0]) >= 0.5 and row["status"] == "match"
    edit("rate_limiter=Limiter(requests_per_second=4)", "")
    assert check()["status"] == "needs_live"


@pytest.mark.parametrize(
    ("tool", "run"),
    [
        ("def wait(room: str):\n    'Ждать.'\n    time.sleep(0.2)", "agent.invoke(ask, config)"),
        (
            "async def wait(room: str):\n    'Ждать.'\n    await asyncio.sleep(0.2)",
            "asyncio.run(agent.ainvoke(ask, config))",
        ),
    ],
)
def test_parallel_tools_cannot_be_made_serial_unseen(record, check_edits, provider, tool, run):
    provider.reply = calls_its_tool_twice_at_once
    record(
        f"{tool}\nagent, ask, config = create_agent(model, [wait]), {{'messages': '?'}}, {{}}\n"
        f"began = time.perf_counter()\n{run}\nprint(f'{{time.perf_counter() - began:.2f}} с')"
    )
    rows = check_edits(*[UNCHANGED] * 3, ("'?'}, {}", "'?'}, {'max_concurrency': 1}"))
    assert [row["status"] for row in rows] == ["match"] * 3 + ["needs_live"]


def test_the_name_of_a_model_is_a_part_of_the_request(record, check):
    record("print(build_model('strong').invoke('?').text)")
    edit("'strong'", "'strng'")
    assert 'The field model now reads: "strng"' in check()["detail"]


def test_a_configurable_model_replays_with_each_calls_settings(record, check):
    row = record(
        "from langchain.chat_models import init_chat_model\n"
        "from course_model import gateway_kwargs\n"
        "fields = 'model', 'max_tokens'\n"
        "router = init_chat_model(configurable_fields=fields, **gateway_kwargs())\n"
        "print(router.invoke('?', {'configurable': {'model': 'big', 'max_tokens': 9}}).text)"
    )
    edit("'max_tokens': 9", "'max_tokens': 90")
    assert (row["status"], check()["status"]) == ("match", "needs_live")


def test_a_lesson_saved_during_the_run_stays_and_the_answers_are_kept(record, cli, provider):
    record("print(model.invoke('?').text)")
    provider.reply = lambda _: LESSON.write_text("Новое", "utf-8") and completion("Иное.")
    code, _, err = cli("diff", "--listings", "--record", "--update", LESSON)
    assert code == 2 and "was saved" in err and LESSON.read_text("utf-8") == "Новое"
    assert "Иное." in ANSWERS.read_text("utf-8")


def test_nothing_more_is_asked_once_it_is_refused(record, provider):
    provider.reply = completion("")
    assert "no text" in record("for _ in range(5): model.invoke('?')")["detail"]
    assert len(provider.bodies) == 1


def test_a_replay_has_every_key_of_the_metadata_and_no_header(record, provider):
    provider.headers = {"x-account": "ivan"}
    record("print(build_model(include_response_headers=True).invoke('?').response_metadata)")
    assert "'headers': […]" in output()[0] and "'finish_reason': 'stop'" in output()[0]
    assert "ivan" not in LESSON.read_text("utf-8") + ANSWERS.read_text("utf-8")


def test_a_printed_line_number_does_not_depend_on_the_text_above(record, check):
    record("import sys\nprint(sys._getframe().f_lineno)")
    edit("Пример", "Новое вступление.\n\nПример")
    assert output() == ["7"] and check()["status"] == "match"


@pytest.mark.parametrize(
    ("code", "reply", "cause"),
    [
        ("model.invoke('код ' + os.urandom(4).hex())", completion(), "Message 1 now reads: код "),
        ("assert '127' in model.openai_api_base", completion(), "its replay fails: AssertionError"),
        ("'127' in model.openai_api_base and model.invoke('?')", completion(), "leaves out some"),
        ("list(model.stream('?'))", events({"content": "Нача"}, finish=None), "no finish_reason"),
        ("model.invoke('?')", completion("Не могу.", "content_filter"), "filter"),
        ("model.invoke('?')", completion("Не могу.", "blacklist"), "filter"),
        (
            "model.invoke('?', n=2)",
            completion(choices=completion()["choices"] * 2),
            "several answers",
        ),
        ("model.invoke('?')", completion("", "length"), "no text and no call"),
        ("list(model.stream('?'))", events({"reasoning_content": "Хм"}), "no text and no call"),
        ("model.invoke('?')", completion(None, message={"refusal": "Нет."}), "model refused"),
        ("model.with_retry(wait_exponential_jitter=False).invoke('?')", (404, {}), "goes on after"),
        ("model.with_fallbacks([model]).invoke('?')", (404, {}), "goes on after a failed request"),
        ("model.invoke('?')", (401, {}), "сверьте OPENAI_API_KEY"),
        (
            "model.root_client.embeddings.create(model='m', input='?')",
            {"data": [{"embedding": [1.0]}]},
            "as embeddings do",
        ),
    ],
)
def test_what_cannot_replay_is_an_error_and_the_old_answers_stay(
    record, check, provider, code, reply, cause
):
    record("print(model.invoke('?').text)")
    edit("print(model.invoke('?').text)", code)
    before = LESSON.read_bytes(), ANSWERS.read_bytes()
    provider.reply = reply
    row = check("--record", "--update")
    assert row["status"] == "error" and "not recorded" in row["detail"] and cause in row["detail"]
    assert (LESSON.read_bytes(), ANSWERS.read_bytes()) == before


@pytest.mark.processes
def test_a_variable_of_the_env_file_is_not_there_in_the_proof(record, env_file):
    env_file("CITY=Тула\n")
    assert "now reads: нигде" in record("model.invoke(os.getenv('CITY', 'нигде'))")["detail"]


def test_a_cut_answer_is_kept_with_a_warning(record, provider):
    provider.reply = completion("Нача", "length")
    row = record("print(model.invoke('?').text)")
    assert (row["status"], output()) == ("match", ["Нача"]) and "cut short" in row["warnings"][0]


def test_the_indentation_of_a_docstring_does_not_count(record, check):
    record(
        'class Form(BaseModel):\n    size: int = Field(0, description="Раз,\\n    два")\n'
        'def find(name: str):\n    """Найти.\\n\\n    Быстро."""\n'
        "print(model.bind_tools([find, Form]).invoke('?').tool_calls[0]['name'])"
    )
    edit("\\n    Быстро", "\\nБыстро")
    edit("\\n    два", "\\nдва")
    assert check()["status"] == "match"


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="Windows cannot change its zone")
@pytest.mark.parametrize("zone", ["MSK-3", "NST3:30"])
@pytest.mark.processes
def test_it_replays_in_another_zone(record, check, zone):
    moments = "datetime.datetime.now(datetime.UTC), datetime.datetime.now().astimezone()"
    with environment(TZ=zone):
        row = record(f"model.invoke([f'{{m:%F %H %z %Z}}' for m in ({moments})])")
    assert f'"zone": "{zone[:3]}"' in ANSWERS.read_text("utf-8")
    with environment(TZ="JST-9"):
        assert row["status"] == check()["status"] == "match"


def test_parallel_tools_that_return_ids_replay(record, check, provider):
    provider.reply = calls_its_tool_twice_at_once
    record(
        "class Slot(BaseModel):\n    id: uuid.UUID = Field(default_factory=uuid.uuid4)\n"
        "def book(room: str):\n    'Занять.'\n    print('беру', room)\n"
        "    return f'{uuid.uuid4().hex[:6]} {Slot().id.hex[:6]}'\n"
        "for m in create_agent(model, [book]).invoke({'messages': '?'})['messages'][2:4]:\n"
        "    print(m.text)"
    )
    assert output()[:2] == ["беру San Francisco", "беру 7"]
    assert len(set(" ".join(output()[2:]).split())) == 4 and check()["status"] == "match"


@pytest.mark.parametrize(
    "ask",
    [
        "model.batch(['?'] * 6)",
        "asyncio.run(model.abatch(['?'] * 6))",
        "dict(model.batch_as_completed(['?'] * 6)).values()",
    ],
)
def test_equal_requests_of_a_batch_get_their_answers_in_one_order(
    record, check_edits, provider, ask
):
    numbers = iter("абвгде")
    provider.reply = lambda _: completion(next(numbers))
    record(f"import sys\nsys.setswitchinterval(1e-6)\nfor answer in {ask}: print(answer.text)")
    assert set(output()) == set("абвгде")
    assert [row["status"] for row in check_edits(*[UNCHANGED] * 4)] == ["match"] * 4


CHAT = """\
def find(name: str):
    "Найти."
def count(name: str):
    "Сосчитать."
hot = build_model(temperature=1.5, timeout=9).bind_tools([find, count], tool_choice="any")
build_model(temperature=0).invoke("Иное")
talk = [("system", "Будьте кратки."), ("user", "Раз"), ("ai", "Да"), ("user", "Два")]
for _ in range(1): hot.invoke(talk, stop=["."], max_tokens=50)
"""


def test_a_miss_names_the_part_that_changed(record, check_edits):
    misses = {
        ("кратки", "добры"): "The system message now reads: Будьте добры.",
        ('("system", "Будьте кратки."), ', ""): "The system message is now absent",
        ('"Да"', '"Нет"'): "Message 3 now reads: Нет",
        (', ("user", "Два")', ""): "Message 4 is now absent",
        ("Найти", "Искать"): 'The tool find now reads: {"description": "Искать."',
        ("[find, count]", "[find]"): 'The list of tools now reads: ["find"]',
        ("[find, count]", "[count, find]"): 'The list of tools now reads: ["count", "find"]',
        ('"any"', '"find"'): 'The form of the answer now reads: ["find"',
        ("=1.5", "=0"): "The field temperature now reads: 0",
        ("=50", "=60"): "The field max_tokens now reads: 60",
        (' stop=["."],', ""): "The field stop is now absent",
        ("timeout=9", "timeout=0.001"): "The field timeout now reads: 0.001",
        ("timeout=9", "timeout=9, top_p=0.5"): "The field top_p now reads: 0.5",
        ("range(1)", "range(2)"): "It is sent more often",
        ("range(1)", "range(0)"): "it sends fewer requests",
    }
    same = [("=0)", "=0.0)"), ("max_tokens", "max_completion_tokens")]
    with environment(MODEL_MAX_TOKENS="777"):
        record(CHAT)
    rows = check_edits(*misses, *same)
    assert [row["status"] for row in rows] == ["needs_live"] * len(misses) + ["match"] * len(same)
    for row, told in zip(rows, misses.values(), strict=False):
        assert told in row["detail"]


def test_after_a_miss_nothing_passes_and_nothing_is_written(record, check):
    record("print(build_model(temperature=1).invoke('?').usage_metadata['input_tokens'] * 2)")
    edit("temperature=1", "temperature=0")
    assert check()["status"] == "needs_live"
    edit("* 2", "* 20")
    assert (check("--update")["status"], output()) == ("needs_live", ["2000"])


def test_the_file_grows_as_a_conversation_does(record):
    def size(turns):
        record(
            f"talk = []\nfor n in range({turns}): talk += [str(n)]; talk += [model.invoke(talk)]"
        )
        return ANSWERS.stat().st_size

    assert size(60) < 3.1 * size(20)


@pytest.mark.parametrize(
    ("variable", "secret"),
    [
        ("OPENAI_API_KEY", KEY),
        ("BOT_TOKEN", "123456:abcDEF"),
        ("APP_SECRET", 'two"parts\\here'),
        ("DB_PASSWORD", "qw3rty"),
        ("DB_PASS", "pr0stoParol"),
        ("GIGACHAT_CREDENTIALS", "YWJjZDplZmdo=="),
        ("OPENAI_API_KEY_2", "second-0123"),
        ("DATABASE_URL", "pa55word!"),
        ("MODEL_BASE_URL", "pa55word!"),
    ],
)
def test_a_secret_reaches_neither_file(record, check, provider, monkeypatch, variable, secret):
    address = provider.url.replace("://", f"://ivan:{secret}@")
    monkeypatch.setenv(variable, address if variable.endswith("_URL") else secret)
    head, tail = secret[:4], secret[4:]
    stream = events({"content": f"Вот {head}"}, {"content": f"{tail} ."})
    provider.reply = lambda body: stream if body.get("stream") else completion(f"Это {secret} .")
    row = record(
        "first = model.invoke('?')\n"
        "print(first.text, repr(first.text))\n"
        "print([chunk.text for chunk in model.stream(['?', first, 'Ещё'])])\n"
        f"print(os.getenv('{variable}'))"
    )
    written = LESSON.read_text("utf-8") + ANSWERS.read_text("utf-8")
    assert output()[0] == "Это *** . 'Это *** .'" and f"Вот {head}" not in written
    assert tail not in written and "ivan" not in written
    assert row["warnings"][-1] == f"*** hides the value of {variable}"
    monkeypatch.delenv(variable)
    assert row["status"] == check()["status"] == "match"


@pytest.mark.processes
def test_a_secret_in_a_request_replays_and_the_screen_shows_what_is_written(
    cli, record, check, env_file
):
    env_file("DATABASE_URL=postgresql://app:pa55word@db/shop\n")
    record("")
    edit(
        "# Вывод:",
        "model.invoke(os.environ['DATABASE_URL'])\n"
        "print(os.environ['DATABASE_URL'], 'ftp://a:bc@d')\n# Вывод:",
    )
    out = cli("diff", "--listings", "--record", "--update", LESSON).out
    assert output() == ["*** ftp://***@d"] and f"+# {output()[0]}\n" in out
    assert "pa55word" not in ANSWERS.read_text("utf-8") + out and check()["status"] == "match"


def test_a_later_update_writes_no_secret(record, cli, monkeypatch):
    record("")
    edit("# Вывод:", "print('пароль', 'qw3' + 'rty12')\n# Вывод:")
    monkeypatch.setenv("DB_PASSWORD", "qw3rty12")
    code, out, err = cli("diff", "--listings", "--update", LESSON)
    assert (code, output()) == (1, []) and "holds a secret" in err and "qw3rty" not in out


@pytest.mark.parametrize("path", ["/home/ivan/models/tiny.gguf", "C:\\Users\\ivan\\tiny.gguf"])
def test_a_models_folders_are_left_out(record, provider, monkeypatch, path):
    monkeypatch.setenv("MODEL_NAME", path.replace("tiny", "asked"))
    provider.reply = completion(model=path)
    record("print([model.invoke('?').response_metadata['model_name'], model.model_name])")
    assert output() == ["['tiny.gguf', 'asked.gguf']"] and "ivan" not in ANSWERS.read_text("utf-8")


@pytest.mark.parametrize("locked", [LESSON, ANSWERS])
def test_a_file_that_cannot_be_written_costs_no_request(record, cli, provider, monkeypatch, locked):
    record("model.invoke('?')")
    monkeypatch.setattr(os, "access", lambda path, _: Path(path).name != locked.name)
    code, _, err = cli("diff", "--listings", "--record", "--update", LESSON)
    assert (code, len(provider.bodies)) == (2, 1) and "read-only" in err


def test_a_key_of_several_lines_is_hidden_whole(record, monkeypatch):
    monkeypatch.setenv("SIGNER", "BEGIN\nTUlJRXZR\nEND")
    record("print(os.environ['SIGNER'])")
    assert output() == ["***"] and "TUlJRXZR" not in ANSWERS.read_text("utf-8")
