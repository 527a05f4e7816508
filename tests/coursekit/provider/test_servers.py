"""What today's servers ask of a client."""

import asyncio
import json
import shutil
import ssl
import subprocess
import threading
import time

import httpx2
import pytest
from course_model import build_model
from langchain.agents import create_agent
from langchain_core.exceptions import ModelError
from pydantic import create_model

from coursekit.base.errors import ROOT, SettingsError
from tests.server import DROP, KEY, Server, calls_its_tool, completion, events, tool_call

WAYS = [
    lambda model: model.invoke("Что?"),
    lambda model: list(model.stream("Что?")),
    lambda model: asyncio.run(model.ainvoke("Что?")),
]
SIGNATURE = {"google": {"thought_signature": "abc"}}
DETAILS = [{"type": "reasoning.text", "text": t, "format": "v1", "index": 0} for t in "ab"]


def ping():
    """Проверка."""
    return "pong"


def fine(body):
    return events({"content": "Да."}) if body.get("stream") else calls_its_tool(body)


def refusal(message):
    return 400, {"error": {"message": message}}


def test_a_temperature_that_the_profile_rules_out_is_left_out(cli, provider, monkeypatch):
    monkeypatch.setenv("MODEL_NAME", "gpt-6-astra")
    code, _, err = cli("run", "01")
    assert code == 0 and err.count("не принимает temperature") == 1
    assert ["temperature" in body for body in provider.bodies] == [False, False]


@pytest.mark.parametrize("way", WAYS)
def test_a_temperature_that_the_server_refuses_is_left_out(provider, way, capsys):
    no = refusal("Unsupported value: 'temperature' does not support 0.")
    provider.reply = lambda body: no if "temperature" in body else fine(body)
    assert way(build_model(temperature=0)) and len(provider.bodies) == 2
    assert "не принимает temperature" in capsys.readouterr().err


def test_a_gateway_gets_the_reasoning_effort_that_it_asks_for(cli, provider):
    no = refusal("Function tools with reasoning_effort are not supported. Use /v1/responses.")
    provider.reply = lambda body: fine(body) if body.get("reasoning_effort") == "none" else no
    assert cli("run", "02").code == 0 and set(provider.paths) == {"/v1/chat/completions"}


@pytest.mark.parametrize(("name", "requests"), [("gpt-5.5", 1), ("gpt-6-luna", 1), ("gpt-9", 2)])
def test_tools_go_to_responses_at_openais_own_address(monkeypatch, name, requests):
    text = {"type": "output_text", "text": "Да.", "annotations": []}
    answer = {"id": "r", "output": [{"type": "message", "id": "m", "content": [text]}]}
    paths = []

    def transport(request):
        paths.append(request.url.path)
        if request.url.path == "/v1/responses":
            return httpx2.Response(200, json=answer)
        return httpx2.Response(400, json=refusal("For tools, use /v1/responses.")[1])

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    model = build_model(name, http_client=httpx2.Client(transport=httpx2.MockTransport(transport)))
    assert model.bind_tools([ping]).invoke("Что?").text == "Да." and len(paths) == requests


@pytest.mark.parametrize("call_id", ["call_1", "", None])
@pytest.mark.parametrize("streamed", [False, True])
def test_fields_come_back_and_a_call_needs_no_id(provider, call_id, streamed):
    first = tool_call("ping", "{}", call_id, reasoning_details=DETAILS)
    (call,) = first["choices"][0]["message"]["tool_calls"]
    call["extra_content"] = SIGNATURE
    if streamed:
        deltas = [{"reasoning_details": [detail]} for detail in DETAILS]
        first = events(*deltas, {"tool_calls": [call | {"index": 0}]}, finish="tool_calls")
    provider.reply = lambda body: first if len(body["messages"]) == 1 else fine(body)
    create_agent(build_model(streaming=streamed), [ping]).invoke({"messages": "Что?"})
    _, asked, result = provider.bodies[1]["messages"]
    assert asked["reasoning_details"] == DETAILS
    assert asked["tool_calls"][0]["extra_content"] == SIGNATURE
    assert asked["tool_calls"][0]["id"] == result["tool_call_id"] not in ("", None)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("failure", [(429, "busy"), (500, "oops"), (502, "gateway"), DROP])
def test_a_passing_failure_is_retried_and_told(provider, way, failure, capsys, caplog):
    provider.reply = lambda body: failure if len(provider.bodies) == 1 else fine(body)
    assert way(build_model()) and capsys.readouterr().err.count("повторю через") == 1
    assert caplog.records == []


@pytest.mark.parametrize(
    ("seconds", "options", "waits"),
    [(60, {}, [60, 60]), (999, {}, []), (1, {"max_retries": 0}, [])],
)
def test_the_limits_of_waiting(provider, monkeypatch, capsys, seconds, options, waits):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    provider.headers, provider.reply = {"Retry-After": str(seconds)}, (429, "busy")
    with pytest.raises(Exception, match="статус 429") as caught:
        build_model(**options).invoke("Что?")
    assert slept == waits and f"подождите {seconds} с" in caught.value.advice
    assert capsys.readouterr().err.count("повторю через 60.0 с") == len(waits)


def test_a_batch_on_a_server_that_refuses_temperature(provider):
    all_sent = threading.Barrier(8)

    def reply(body):
        if "temperature" not in body:
            return fine(body)
        all_sent.wait(20)
        return refusal("Unsupported parameter: temperature")

    provider.reply = reply
    assert len(build_model(temperature=0).batch(["?"] * 8, {"max_concurrency": 8})) == 8


def test_a_refusal_that_nothing_mends_is_not_repeated_for_ever(provider):
    provider.reply = refusal("Unsupported parameter: temperature")
    with pytest.raises(Exception, match="статус 400"):
        build_model(extra_body={"temperature": 0}).invoke("?")
    assert len(provider.bodies) == 2


@pytest.mark.parametrize("words", ["Model Not Exist", "User location is not supported"])
def test_a_wrong_model_or_country_is_no_refusal_of_blocks(cli, provider, words):
    provider.reply = refusal(words)
    code, out, err = cli("run", "05")
    assert code == 1 and "ОТКАЗАЛ" not in out and "обычно" not in err


@pytest.mark.parametrize(
    ("text", "answer", "thought"),
    [
        ("\n<think>Так.\nИтак.</think>\n\nДа <think>", "Да <think>", "Так.\nИтак."),
        ("<think>Не успе", "", "Не успе"),
        ("<think></think>Да", "Да", None),
        ("<thing> да", "<thing> да", None),
        ("<", "<", None),
    ],
)
def test_reasoning_leaves_the_text(provider, text, answer, thought):
    pieces = events(*({"content": letter} for letter in text))
    provider.reply = lambda body: pieces if body.get("stream") else completion(text)
    for model in (build_model(), build_model(streaming=True)):
        for got in (model.invoke("?"), asyncio.run(model.ainvoke("?"))):
            assert (got.text, got.additional_kwargs.get("reasoning_content")) == (answer, thought)
    assert "".join(chunk.text for chunk in model.stream("?")) == answer
    model.invoke(["?", got, "?"])
    assert "reasoning_content" not in provider.bodies[-1]["messages"][1]


@pytest.mark.parametrize(("counted", "warnings"), [(1400, 1), (3000, 0), (0, 0)])
def test_a_prompt_that_the_server_has_cut(provider, capsys, counted, warnings):
    provider.reply = completion(usage={"prompt_tokens": counted, "completion_tokens": 1})
    build_model().batch(["Это длинный промпт. " * 650, "Это другой промпт. " * 700])
    assert capsys.readouterr().err.count("длину контекста") == warnings


def test_a_short_prompt_is_never_said_to_be_cut(provider, capsys):
    provider.reply = completion(usage={"prompt_tokens": 3, "completion_tokens": 1})
    build_model().invoke("-" * 200)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(("finish", "warnings"), [(None, 1), ("stop", 0)])
def test_a_stream_with_no_end(provider, capsys, finish, warnings):
    provider.reply = events({"content": "Нача"}, finish=finish)
    assert build_model(streaming=True).invoke("?").text == "Нача"
    assert capsys.readouterr().err.count("может быть оборван") == warnings


@pytest.mark.parametrize("streamed", [False, True])
def test_arguments_as_an_object(provider, streamed):
    provider.reply = reply = tool_call("ping", {"город": "Тула"})
    (call,) = reply["choices"][0]["message"]["tool_calls"]
    if streamed:
        provider.reply = events({"tool_calls": [call | {"index": 0}]}, finish="tool_calls")
    assert build_model(streaming=streamed).invoke("?").tool_calls[0]["args"] == {"город": "Тула"}


@pytest.mark.parametrize("strategy", ["ProviderStrategy", "build_model().with_structured_output"])
def test_cut_structured_output_names_the_limit(cli, provider, script, strategy):
    provider.reply = completion('{"text": "обор', "length")
    source = f"""
from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy
from pydantic import BaseModel
class Form(BaseModel):
    text: str
made = {strategy}(Form)
if isinstance(made, ProviderStrategy):
    create_agent(build_model(), response_format=made).invoke({{"messages": "Что?"}})
made.invoke("Что?")
"""
    code, _, err = cli("run", script(source))
    assert code == 1 and "Что сделать: увеличьте MODEL_MAX_TOKENS" in err and "Traceback" not in err


@pytest.mark.parametrize("scheme", ["socks", "socks5"])
def test_a_socks_proxy(provider, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://user:secret@127.0.0.1:1")
    assert build_model().invoke("Что?").text  # a local server needs no proxy
    with pytest.raises(SettingsError, match="ALL_PROXY") as caught:
        build_model(base_url=f"https://{scheme}.example/v1")
    assert "secret" not in str(caught.value)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_certificate_that_is_not_trusted(cli, provider, monkeypatch):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=x -keyout k.pem -out c.pem"
    if subprocess.run(make.split(), capture_output=True).returncode:
        pytest.skip("this openssl cannot make a certificate")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("c.pem", "k.pem")
    secure = Server()
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    monkeypatch.setenv("MODEL_BASE_URL", secure.url.replace("http", "https"))
    code, _, err = cli("run", "01")
    secure.stop()
    assert code == 1 and "SSL_CERT_FILE" in err


@pytest.mark.parametrize("variable", ["OPENAI_BASE_URL", "OPENAI_API_BASE"])
def test_the_shells_key_does_not_follow_openais_own_variables(
    server, env_file, monkeypatch, variable
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    env_file(f"MODEL_NAME=gpt-5.5\n{variable}={server.url}")
    build_model().bind_tools([ping]).invoke("Что?")
    assert (server.keys, server.paths) == (["no-key"], ["/v1/chat/completions"])


def test_leftover_tracing_is_told_and_the_checks_upload_nothing(server, env_file, python, tmp_path):
    env_file(f"LANGSMITH_TRACING=true\nLANGSMITH_ENDPOINT={server.url}\nLANGSMITH_API_KEY={KEY}")
    server.reply = {}

    def run(*args):
        return python("-m", "coursekit", *args, cwd=tmp_path, PYTHONPATH=str(ROOT))

    code, out, _ = run("doctor")
    assert code == 0 and f"уходят в LangSmith, на {server.url}" in out and "никуда" not in out
    assert run("diff", "--only", "02").code == 0
    assert run("grade", ROOT / "lesson_05" / "solution_prompt_report.py").code == 0
    assert server.paths == []


@pytest.mark.parametrize(
    ("address", "asks"),
    [
        ("https://api.openai.com/v1", True),
        ("https://api.deepseek.com", True),
        ("https://openrouter.ai/api/v1", True),
        ("https://generativelanguage.googleapis.com/v1beta/openai", True),
        ("http://localhost:11434/v1", True),
        ("https://gateway.example/v1", False),
        ("http://localhost:8090/v1", False),
    ],
)
def test_usage_in_a_stream_is_asked_of_known_servers_only(provider, monkeypatch, address, asks):
    assert f"={address}\n" in (ROOT / ".env.example").read_text(encoding="utf-8")
    monkeypatch.setenv("MODEL_BASE_URL", address)
    assert bool(build_model().stream_usage) == asks
    assert build_model(stream_usage=False).stream_usage is False


def test_the_responses_api_warns_of_a_cut_and_replays_its_blocks(
    cli, provider, script, monkeypatch
):
    text = {"type": "output_text", "text": "Нача", "annotations": []}
    provider.reply = {
        **{"id": "resp_1", "object": "response", "created_at": 1, "model": "test-model"},
        **{"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}},
        "output": [{"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}],
    }
    ask = "print(build_model(use_responses_api=True).invoke('?').content)"
    path = script(f"from course_model import build_model\n{ask}")
    _, live, err = cli("run", "--record", path)
    assert "оборван лимитом" in err and live.startswith("[{'type': 'text', 'text': 'Нача'")
    for name in ("MODEL_NAME", "MODEL_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(name)
    _, out, err = cli("run", path)
    assert out == live and "ещё при записи" in err and "Увеличьте" not in err


@pytest.mark.parametrize("totals", [[(80, 5), (80, 12), (80, 20)], [(90, 1), (80, 20)]])
def test_the_last_usage_of_a_stream_counts(provider, totals):
    chunks = [
        {
            "choices": [{"index": 0, "delta": {"role": "assistant", "content": "Да"}}],
            "usage": {"prompt_tokens": sent, "completion_tokens": got, "total_tokens": sent + got},
        }
        for sent, got in totals
    ]
    provider.reply = 200, "".join(f"data: {json.dumps(c)}\n\n" for c in chunks), "text/event-stream"
    usage = build_model(streaming=True).invoke("Что?").usage_metadata
    assert (usage["input_tokens"], usage["output_tokens"], usage["total_tokens"]) == (80, 20, 100)


def test_a_temperature_that_langchain_drops_is_announced(provider, capsys):
    build_model("gpt-5.4-mini", temperature=0).invoke("Что?")
    assert "temperature" not in provider.bodies[0]
    assert capsys.readouterr().err.count("не принимает temperature") == 1


@pytest.mark.parametrize("reason", ["content_filter", "blacklist"])
@pytest.mark.parametrize(
    ("call", "code"),
    [
        ("model.invoke('?')", 0),
        ("model.with_structured_output(Card).invoke('?')", 1),
        (
            "create_agent(model, response_format=ProviderStrategy(Card)).invoke({'messages': '?'})",
            1,
        ),
    ],
)
def test_a_filtered_answer_is_named(cli, script, provider, reason, call, code):
    provider.reply = completion("Не люблю менять тему.", reason)
    opening = (
        "from course_model import build_model\nfrom langchain.agents import create_agent\n"
        "from langchain.agents.structured_output import ProviderStrategy\nimport pydantic\n"
        "model, Card = build_model(), pydantic.create_model('Card', title=(str, ...))\n"
    )
    done = cli("run", script(opening + call))
    assert done.code == code and "фильтр провайдера" in done.err and "Traceback" not in done.err


def test_a_demanded_call_that_never_comes_is_a_loop(provider):
    provider.reply = completion("")
    agent = create_agent(build_model(), response_format=create_model("Card", title=(str, ...)))
    with pytest.raises(ModelError, match="зациклилась"):
        agent.invoke({"messages": "?"})
    assert len(provider.bodies) == 12


def test_a_certificate_file_that_is_not_there(provider, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "conda/ssl/cacert.pem")
    with pytest.raises(SettingsError, match="SSL_CERT_FILE указан файл conda/ssl/cacert.pem"):
        build_model(base_url="https://certificates.example/v1")  # the client is only built
    assert build_model().invoke("Что?").text  # a server on this computer needs no certificate


@pytest.mark.parametrize("host", ["192.168.1.20", "10.0.0.5", "host.docker.internal"])
def test_a_server_of_the_private_network_needs_no_key(host):
    """The client is only built."""
    model = build_model("qwen", base_url=f"http://{host}:11434/v1")
    assert model.openai_api_key.get_secret_value() == "no-key"


def test_a_model_named_in_create_agent_with_no_key(cli, script):
    path = script("from langchain.agents import create_agent\ncreate_agent('gpt-4.1-mini')")
    code, _, err = cli("run", path)
    assert code == 1 and "build_model()" in err and "Traceback" not in err


def test_a_configurable_model_has_the_same_client(provider):
    provider.reply = completion("<think>Хм</think>Да")
    model = build_model(max_tokens=50, configurable_fields=("temperature",))
    assert model.invoke("?", {"configurable": {"temperature": 0.5}}).text == "Да"
    assert (provider.bodies[0]["max_tokens"], provider.bodies[0]["temperature"]) == (50, 0.5)


@pytest.mark.parametrize(
    ("status", "words", "advice"),
    [
        (500, "tools param requires --jinja flag", "с флагом --jinja"),
        (404, "No models loaded. Please load a model.", "загрузите модель"),
    ],
)
def test_a_local_server_that_is_not_set_up(cli, provider, status, words, advice):
    provider.reply = status, {"error": {"message": words}}
    err = cli("run", "02").err
    assert words in err and advice in err and "MODEL_BASE_URL" not in err


def test_a_low_count_of_tokens_is_told_as_a_doubt(provider, capsys):
    build_model().invoke("слово " * 2000)
    assert "либо не считает взятые из кэша, либо обрезал" in capsys.readouterr().err
