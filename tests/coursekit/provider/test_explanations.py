import asyncio
import json

import openai
import pytest
from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy
from langchain_core.exceptions import ContextOverflowError, ModelError
from pydantic import BaseModel, ValidationError

from tests.server import DROP, HANG, KEY, completion, events


def status(code, message):
    return code, {"error": {"message": f"{message} {KEY}"}}


CASES = {
    "400": (status(400, "bad temperature"), ["статус 400", "bad temperature"]),
    "401": (status(401, "wrong key"), ["статус 401", "OPENAI_API_KEY"]),
    "402": (status(402, "pay"), ["статус 402", "баланс", "MODEL_MAX_TOKENS"]),
    "403": (status(403, "region"), ["статус 403", "доступ запрещён"]),
    "404 model": (status(404, "model not found"), ["статус 404", "не знает модель test-model"]),
    "404 address": ((404, "404 page not found"), ["статус 404", "нет API", "MODEL_BASE_URL"]),
    "422": ((422, {"detail": [{"msg": "not a string", "input": KEY}]}), ["422", "not a string"]),
    "429 rate": (status(429, "slow down"), ["статус 429", "подождите"]),
    "429 daily": (status(429, "Limit of requests per day"), ["подождите и сверьте", "суточным"]),
    "400 vllm": (status(400, "It requires --enable-auto-tool-choice"), ["перезапустите его"]),
    "429 credit": (status(429, "insufficient_quota"), ["статус 429", "баланс"]),
    "502": ((502, f"<html>\n{KEY}\n</html>"), ["статус 502", "HTML", "повторите позже"]),
    "200 html": ((200, f"<html>{KEY}</html>"), ["статус 200", "HTML", "MODEL_BASE_URL"]),
    "200 broken json": ((200, "{oops", "application/json"), ["статус 200", "MODEL_BASE_URL"]),
    "200 error object": (status(200, "upstream down"), ["статус 200", "upstream down"]),
    "200 error string": ({"error": f"no route {KEY}"}, ["статус 200", "no route"]),
    "200 null choices": (completion(choices=None), ["статус 200", "choices"]),
    "200 empty choices": (completion(choices=[]), ["статус 200", "choices"]),
    "200 no message": (completion(choices=[{}]), ["статус 200", "непонятные данные"]),
    "200 finish error": (completion(finish="error"), ["статус 200", "finish_reason"]),
    "500 memory": (
        status(500, "model requires more system memory"),
        ["не хватает памяти", "поменьше"],
    ),
    "408": (status(408, "slow"), ["статус 408", "повторите запуск"]),
    "413": (status(413, "large"), ["статус 413", "сократите"]),
    "413 per minute": (status(413, "Too many tokens per minute"), ["велик", "MODEL_MAX_TOKENS"]),
    "429 one request": (status(429, "Over tokens per minute"), ["один запрос", "MODEL_MAX_TOKENS"]),
    "400 model": (status(400, "x/y is not a valid model ID"), ["не знает модель test-model"]),
    "400 key": (status(400, "API key not valid."), ["не принял ключ"]),
    "429 per minute": (
        (429, [{"error": {"message": "Check your plan and billing. Please retry in 9s."}}]),
        ["подождите", "Ответ сервера: Check your plan"],
    ),
    "raw reason": (
        (400, {"error": {"message": "Upstream", "metadata": {"raw": '{"error": "no tools"}'}}}),
        ["Upstream: no tools"],
    ),
    "200 wrong path": ({"error": "Unexpected endpoint or method."}, ["кончается на /v1"]),
    "404 tools": (status(404, "No endpoints found that support tool use."), ["не принимает инстр"]),
    "404 policy": (status(404, "No endpoints found matching your data policy"), ["приватности"]),
    "400 country": (status(400, "User location is not supported for the API use."), ["стране"]),
    "500 system": (status(500, "System message must be at the beginning."), ["только первым"]),
    "500": (status(500, "oops"), ["статус 500, обычно это значит"]),
    "200 content": (completion({"text": 1}), ["статус 200", "непонятные данные"]),
    "200 calls": (completion(message={"tool_calls": "ping"}), ["статус 200", "непонятные данные"]),
    "200 usage": (completion(usage={"prompt_tokens": "many"}), ["статус 200", "непонятные данные"]),
    "200 list": ([completion()], ["статус 200", "непонятные данные"]),
    "409": (status(409, "busy"), ["причина не распознана (статус 409)", "busy"]),
    "302": ((302, "moved"), ["статус 302", "нет API"]),
    "200 code 401": ({"error": {"code": 401, "message": "Who?"}}, ["200", "OPENAI_API_KEY"]),
    "200 code 402": ({"error": {"code": "402", "message": "Pay."}}, ["200", "пополните баланс"]),
    "400 forced call": (
        status(400, "Thinking mode does not support this tool_choice"),
        ["обязательный вызов", '{"thinking": {"type": "disabled"}}'],
    ),
    "dropped": (DROP, ["оборвал соединение"]),
}


def assert_explained(result, expected):
    code, out, err = result
    cause, advice = [line for line in err.splitlines() if "повторю через" not in line][:2]
    assert code == 1
    assert cause.startswith("Ошибка: ") and advice.startswith("Что сделать: ")
    assert [part for part in expected if part not in cause + advice] == []
    assert "Traceback" not in err and KEY not in out + err


@pytest.mark.parametrize(("reply", "expected"), CASES.values(), ids=CASES)
def test_a_failure_is_explained(cli, provider, reply, expected):
    provider.reply = reply
    assert_explained(cli("run", "02"), expected)
    is_passing = reply == DROP or isinstance(reply, tuple) and reply[0] in (408, 409, 429, 500, 502)
    assert len(provider.bodies) == (3 if is_passing else 1)


@pytest.mark.parametrize("reply", [reply for reply, _ in CASES.values()], ids=CASES)
def test_a_script_can_catch_it_however_it_calls(provider, reply):
    provider.reply = reply
    model = build_model()
    calls = [model.invoke, lambda q: list(model.stream(q)), lambda q: asyncio.run(model.ainvoke(q))]
    for call in calls:
        with pytest.raises(ModelError) as caught:
            call("?")
        error = caught.value
        assert isinstance(error, openai.APIError) and error.advice
        assert KEY not in f"{error} {error!r} {error.message} {error.body}"


@pytest.mark.parametrize(
    ("messages", "told"),
    [
        (["?", {"role": "tool", "content": "7", "tool_call_id": "1"}], "нет вызова инструмента"),
        ([("system", "А"), ("system", "Б"), "?"], "системное сообщение в нём не одно"),
        (["?", ("ai", "Да")], "сообщением самой модели"),
        (["?"], "doctor"),
    ],
)
def test_a_refused_request_is_told_what_is_wrong_with_its_messages(provider, messages, told):
    provider.reply = status(400, "Bad request")
    with pytest.raises(ModelError) as caught:
        build_model().invoke(messages)
    assert told in caught.value.advice and "coursekit trace" in caught.value.advice
    assert ("doctor" in caught.value.advice) == (told == "doctor")


def test_a_silent_server(cli, provider, monkeypatch):
    monkeypatch.setenv("MODEL_TIMEOUT", "0.1")
    provider.reply = HANG
    result = cli("run", "02")
    assert_explained(result, ["не ответил за 0.1 с", "MODEL_TIMEOUT"])
    assert result.err.count("повторю через") == 2


def test_a_refused_connection(cli, provider):
    provider.stop()
    assert_explained(cli("run", "02"), ["не удалось соединиться", "запустите локальный сервер"])


@pytest.mark.parametrize(
    "reply",
    [
        events({"content": "На"}, finish="error"),
        (200, f'data: {{"error": {{"message": "{KEY}"}}}}\n\n', "text/event-stream"),
    ],
)
def test_an_error_inside_a_stream(provider, reply):
    async def read():
        return [chunk async for chunk in build_model().astream("?")]

    provider.reply = reply
    with pytest.raises(ModelError, match="с ошибкой внутри") as caught:
        asyncio.run(read())
    assert KEY not in str(caught.value)


def test_debug_shows_the_traceback_but_not_the_key(cli, provider, monkeypatch):
    monkeypatch.setenv("COURSE_DEBUG", "1")
    provider.reply = status(401, "wrong key")
    err = cli("run", "02").err
    assert "Traceback" in err and "статус 401" in err and KEY not in err


def test_a_client_that_the_script_built_itself_is_explained_too(cli, provider, script):
    provider.reply = status(401, "wrong key")
    path = script(
        "from course_model import gateway_kwargs\n"
        "from langchain.chat_models import init_chat_model\n"
        "init_chat_model('m', **gateway_kwargs()).invoke('?')\n"
    )
    assert_explained(cli("run", path), ["401"])


# The wordings that each server is reported to use, with other numbers and shortened.
TOO_LONG = {
    "openai": {"message": "That is too much.", "code": "context_length_exceeded"},
    "openai limit": {"message": "Input tokens exceed the configured limit of 900 tokens."},
    "openai window": {"message": "Your input exceeds the context window of this model."},
    "deepseek": {"message": "This model's maximum context length is 900 tokens. You asked 950."},
    "openrouter": {"message": "This endpoint's maximum context length is 900 tokens", "code": 400},
    "vllm": {"message": "Input length (950) exceeds model's maximum context length (900)."},
    "llama.cpp": {
        "message": "request (950 tokens) exceeds the available context size (900 tokens)"
    },
    "lm studio": "The number of tokens to keep is greater than the context length",
    "gemini": {"message": "The input token count (950) exceeds the maximum number of tokens (900)"},
    "anthropic": {"message": "prompt is too long: 950 tokens > 900 maximum"},
    "ollama": {"message": "prompt too long; exceeded max context length by 50 tokens"},
    "xai": {"message": "This model's maximum prompt length is 900 but the request has 950 tokens"},
    "groq": {"message": "Please reduce the length of the messages or completion."},
}


@pytest.mark.parametrize("error", TOO_LONG.values(), ids=TOO_LONG)
def test_a_request_that_is_too_long_with_any_status_and_inside_a_stream(provider, error):
    model, body = build_model(), {"error": error}
    event = 200, f"data: {json.dumps(body)}\n\n", "text/event-stream"
    for reply, ask in [((400, body), model.invoke), (body, model.invoke), (event, model.stream)]:
        provider.reply = reply
        with pytest.raises(ContextOverflowError, match="запрос слишком велик") as caught:
            list(ask("?"))
        assert "сократите" in caught.value.advice and isinstance(caught.value, openai.APIError)


@pytest.mark.parametrize(
    "reply",
    [
        status(429, "Request too large: input tokens exceed 900 tokens per minute"),
        status(402, "Prompt tokens limit exceeded: 950 > 900. Add credits"),
        status(400, "max_tokens is too large: 9000"),
    ],
)
def test_another_limit_is_not_taken_for_the_context(provider, reply):
    provider.reply = reply
    with pytest.raises(ModelError) as caught:
        build_model(max_retries=0).invoke("?")
    assert not isinstance(caught.value, ContextOverflowError)


class Card(BaseModel):
    title: str


STRUCTURED = [
    lambda model: model.with_structured_output(Card).invoke("?"),
    lambda model: asyncio.run(model.with_structured_output(Card).ainvoke("?")),
    lambda model: create_agent(model, response_format=ProviderStrategy(Card)).invoke(
        {"messages": "?"}
    )["structured_response"],
]


@pytest.mark.parametrize("ask", STRUCTURED)
@pytest.mark.parametrize("case", ["200 code 401", "200 html", "200 null choices", "200 list"])
def test_a_false_success_is_explained_for_a_structured_answer_too(provider, ask, case):
    provider.reply, expected = CASES[case]
    with pytest.raises(ModelError) as caught:
        ask(build_model())
    assert all(part in f"{caught.value} {caught.value.advice}" for part in expected)


@pytest.mark.parametrize("ask", STRUCTURED)
def test_reasoning_before_a_structured_answer(provider, ask):
    provider.reply = completion('<think>Хм.</think>\n{"title": "Да"}')
    assert ask(build_model()) == Card(title="Да") and len(provider.bodies) == 1


def test_an_answer_that_does_not_fit_its_schema_still_fails_as_such(provider):
    provider.reply = completion('{"name": "Да"}')
    with pytest.raises(ValidationError, match="title"):
        STRUCTURED[0](build_model())


@pytest.mark.parametrize("is_async", [False, True])
def test_a_stream_that_stalls(provider, monkeypatch, is_async):
    async def read():
        return [chunk async for chunk in model.astream("?")]

    monkeypatch.setenv("MODEL_TIMEOUT", "0.2")
    provider.reply, model = events({"content": "На"}), build_model(max_retries=0)
    provider.stalls_after = provider.reply[1].index("\n\n") + 2
    with pytest.raises(ModelError, match="не ответил за 0.2 с"):
        asyncio.run(read()) if is_async else list(model.stream("?"))
    assert model.stream_chunk_timeout == 0.2
