"""A replay runs the real client in real time: if the real output would differ, it fails."""

import json
import time

import pytest

from tests.coursekit.repeat.lesson import ANSWERS, LESSON, UNCHANGED, edit, output
from tests.server import calls_its_tool, completion, events

CLIENT = """\
from course_model import gateway_kwargs
from langchain.chat_models import init_chat_model
from langchain.messages import AIMessage, HumanMessage, ToolMessage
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
print(model.with_structured_output(Book, method="json_schema").invoke('!'))
init_chat_model('own', **gateway_kwargs() | {"model_provider": "openai"}).invoke('Ещё')
tuned = build_model(max_retries=1, configurable_fields=("temperature",))
tuned.invoke('Раз', {"configurable": {"temperature": 0.5}})
"""


BREAKS = [
    ("Книга.", "Журнал.", "needs_live"),
    ("invoke('Ещё')", "invoke('Ещё', response_format={'type': 'json_object'})", "needs_live"),
    (".invoke('Ещё')", ".stream('Ещё').__next__()", "needs_live"),
    ('"json_schema"', '"jsonschema"', "error"),
    ('"openai"', '"opnai"', "error"),
    ('"openai"', '"openai", "api_key": "other"', "needs_live"),
    ('"openai"', '"openai", "base_url": "http://localhost/v2"', "needs_live"),
    ("HumanMessage('?')", "HumanMessage('?', name='guest')", "needs_live"),
    ("role='user'", "role='system'", "needs_live"),
    ("'id': name}", "'id': 'b' if name == 'a' else 'a'}", "needs_live"),
    ("[find]", "[find, {'type': 'web_search'}]", "needs_live"),
    ('= "а"', '= "б"', "needs_live"),
    ("0.5", "0.9", "needs_live"),
    ("max_retries=1", "max_retries=0", "needs_live"),
    ("model = build_model()", "model = build_model(output_version='v1')", "needs_live"),
    ("model = build_model()", "model = build_model(stream_chunk_timeout=0.001)", "needs_live"),
    ("model = build_model()", "model = build_model(include_response_headers=True)", "needs_live"),
    ("'own', ", "'own', openai_api_base='http://localhost/v2', ", "needs_live"),
]


@pytest.mark.processes
def test_a_changed_request_or_a_crash_fails(record, check_edits, provider):
    provider.reply = completion('{"title": "Да"}')
    assert record(CLIENT)["status"] == "match"
    rows = check_edits(*((old, new) for old, new, _ in BREAKS))
    assert [(*edit[:2], row["status"]) for edit, row in zip(BREAKS, rows, strict=True)] == BREAKS


@pytest.mark.parametrize(
    "value",
    [
        "create_agent(model, [find]).invoke({'messages': '?'})",
        "asyncio.run(create_agent(model, [find]).ainvoke({'messages': '?'}))",
        "list(create_agent(model, [find]).stream({'messages': '?'}))",
        "list(model.stream('?'))",
        "list((model | {'a': lambda m: m.text, 'b': lambda m: m.type}).stream('?'))",
        "model.with_structured_output(Book, include_raw=True).invoke('?')",
        "list(model.with_structured_output(Book).stream('?'))",
        "[list(m.text) for m in create_agent(model).stream_events({'messages': '?'}, "
        "version='v3').messages]",
        "build_model(output_version='v1').invoke('?').content",
        "__import__('langchain_core').language_models.FakeListChatModel(responses=['да'])"
        ".invoke('?').text",
    ],
)
def test_a_whole_printed_result_needs_no_wildcard(record, check, provider, value):
    def reply(body):
        if body.get("stream"):
            return events({"content": '{"title": '}, {"content": '"Да"}'})
        return calls_its_tool(body) if body.get("tools") else completion('{"title": "Да"}')

    provider.reply = reply
    opening = "class Book(BaseModel):\n    title: str\ndef find(name: str):\n    'Найти.'\n"
    row = record(f"{opening}print({value})")
    assert row["status"] == check()["status"] == "match" and "[…]" not in output()[0], row


JOBS = """\
async def job(name, seconds):
    await asyncio.sleep(seconds)
    print(name)
async def main():
    await asyncio.gather(job("долгий", 0.3), job("быстрый", 0.1))
    try:
        await asyncio.wait_for(asyncio.sleep(3), 0.05)
    except TimeoutError:
        print("не дождались")
asyncio.run(main())
from langchain_core.runnables import RunnableLambda
RunnableLambda(lambda pause: time.sleep(pause) or print(pause)).batch([0.3, 0.2, 0.1])
"""


def test_pauses_are_real_with_a_recording_and_without(record, check):
    assert record(JOBS + "del model")["status"] == "match"
    ANSWERS.unlink()
    assert output() == ["быстрый", "долгий", "не дождались", "0.1", "0.2", "0.3"]
    assert check()["status"] == "match"


@pytest.mark.parametrize(
    "code",
    [
        "async def ask(text): print('жду', text); print((await model.ainvoke(text)).text)\n"
        "async def main(): await asyncio.gather(*map(ask, '312'))\nasyncio.run(main())",
        "from langchain_core.runnables import RunnableLambda as R\n"
        "R(lambda text: print('жду', text) or print(model.invoke(text).text)).batch(list('312'))",
    ],
)
def test_answers_in_flight_together_come_back_as_they_did(record, check_edits, provider, code):
    def slowly(body):
        text = body["messages"][0]["content"]
        time.sleep(int(text) * 0.2)
        return completion(text)

    provider.reply = slowly
    record(code)
    assert output() == ["жду 3", "жду 1", "жду 2", "1", "2", "3"]
    assert [row["status"] for row in check_edits(*[UNCHANGED] * 3)] == ["match"] * 3


TIMED = """\
async def main():
    return await asyncio.gather(*(model.ainvoke(text) for text in 'абв'))
began = {0}
print('ответов', len(asyncio.run(main())))
print('ушло', {0} - began)
"""


@pytest.mark.parametrize("clock", ["time.perf_counter()", "time.time()", "datetime.datetime.now()"])
def test_a_duration_is_tied_to_the_scripts_text(record, check, clock, monkeypatch):
    monkeypatch.setattr("coursekit.repeat.order.PATIENCE", 0.2)  # the last check waits it out
    row, text = record(TIMED.format(clock)), LESSON.read_text("utf-8")
    assert (row["status"], row["not_compared"]) == ("match", [text.count("\n") - 1])
    edit(output()[1], "ушло 0.5")
    assert check()["status"] == "drift"
    assert check("--update")["status"] == "match" and LESSON.read_text("utf-8") == text
    edit("await asyncio.gather(*(model.ainvoke(text) for text in 'абв'))", "[1] * 5")
    edit("[1] * 5", "[await model.ainvoke(text) for text in 'абв']")
    assert check("--update")["status"] == "needs_live"


def test_so_is_a_word_that_follows_a_duration(record, check):
    record("began = time.time()\nmodel.invoke('?')\nprint(time.time() - began < 30)")
    edit("began = ", "# засекаем\nbegan = ")
    assert check()["status"] == "needs_live"


def test_a_date_ties_nothing(record, check):
    record("print('год', datetime.date.today().year, model.invoke('?').type)")
    edit("'год'", "'сейчас'")
    assert check("--update")["status"] == "match" and output()[0].startswith("сейчас 20")


def test_a_request_with_the_time_to_the_second_is_refused(record):
    assert "not recorded" in record("model.invoke(time.strftime('%X'))")["detail"]


def test_a_line_that_only_the_author_reaches_is_marked(record, check, monkeypatch):
    monkeypatch.setenv("CITY", "Тула")
    row = record("print('начало')\nif os.getenv('CITY'): print('в городе')\nprint('конец')")
    assert output() == ["начало", "[…]", "конец"] and len(row["not_compared"]) == 1
    edit("'конец'", "'финал'")
    assert check()["status"] == "drift"


def test_a_stream_that_is_read_further_than_it_was_is_a_miss(record, check, provider):
    provider.reply = events({"content": "Раз"}, {"content": "Два"})
    assert record("for chunk in model.stream('?'): print(chunk.text); break")["status"] == "match"
    edit("; break", "")
    assert check("--update")["status"] == "needs_live"


@pytest.mark.processes
def test_a_child_gets_only_what_is_allowed(record, check, cli, script, monkeypatch):
    for name in ("DATABASE_URL", "POSTGRES_USER", "GIGACHAT_CREDENTIALS"):
        monkeypatch.setenv(name, "postgres")
    monkeypatch.setenv("GIGACHAT_CREDENTIALS", "YWJjZDplZmdo")
    names = "[n for n in os.environ if n[:4] in ('DATA', 'POST', 'GIGA')]"
    record(f"print('postgres', {names})\nassert {names} in ([], ['GIGA' + 'CHAT_CREDENTIALS'])")
    assert output() == ["postgres [[…]]"]  # the live run had the provider's variable
    edit("[[…]]", "иное")
    ANSWERS.unlink()
    (row,) = json.loads(cli("diff", "--listings", "--json", LESSON).out)
    assert row["actual"] == ["postgres []"]
    solution = script(f"import os\nraise ValueError({names})")
    assert "ValueError в строке 2: []" in cli("grade", solution).out


def test_the_answers_are_saved_though_the_lesson_cannot_take_them(cli, record, provider):
    record("print(model.invoke('?').text)")
    text = LESSON.read_text("utf-8")
    LESSON.write_text(text, "cp1251")
    provider.reply = completion("***Да*** 🙂")
    code, _, err = cli("diff", "--listings", "--record", "--update", LESSON)
    assert code == 2 and "Save the file as UTF-8" in err
    LESSON.write_text(text, "utf-8")
    assert cli("diff", "--listings", "--update", LESSON).code == 0
    assert (output(), len(provider.bodies)) == (["***Да*** 🙂"], 2)


def test_the_guide_and_a_students_run_do_not_import_openai(python):
    code = "import sys; from coursekit.cli import main; main(['run', '07']); "
    code += "main(['diff', '--only', '02']); assert 'openai' not in sys.modules"
    assert python("-c", code, MODEL_NAME="").code == 0


def test_a_client_with_no_body_is_looked_up_by_the_parts(record, check):
    record(
        "from langchain_core.language_models import BaseChatModel\n"
        "from langchain_core.outputs import ChatGeneration, ChatResult\n"
        "from langchain.messages import AIMessage\n"
        "class Other(BaseChatModel):\n"
        "    __module__, _llm_type = 'langchain_other', 'other'\n"
        "    def _generate(self, messages, stop=None, run_manager=None):\n"
        "        text = os.urandom(4).hex()\n"
        "        return ChatResult(generations=[ChatGeneration(message=AIMessage(text))])\n"
        "print(Other(top_k=1).invoke('?').text)"
    )
    assert check()["status"] == "match"
    edit("top_k=1", "top_k=2")
    assert "The option top_k now reads: 2" in check()["detail"]
