import asyncio

import openai
import pytest
from course_model import build_model
from langchain_core.exceptions import ModelError

from tests.server import DROP, HANG, KEY, completion, events


def status(code, message):
    return code, {"error": {"message": f"{message} {KEY}"}}


CASES = {
    "400": (status(400, "bad temperature"), ["статус 400", "bad temperature"]),
    "401": (status(401, "wrong key"), ["статус 401", "OPENAI_API_KEY"]),
    "402": (status(402, "pay"), ["статус 402", "баланс"]),
    "403": (status(403, "region"), ["статус 403", "доступ запрещён"]),
    "404 model": (status(404, "model not found"), ["статус 404", "не знает модель test-model"]),
    "404 address": ((404, "404 page not found"), ["статус 404", "нет API", "MODEL_BASE_URL"]),
    "422": ((422, {"detail": [{"msg": "not a string", "input": KEY}]}), ["422", "not a string"]),
    "429 rate": (status(429, "slow down"), ["статус 429", "подождите"]),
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
    "408": (status(408, "slow"), ["статус 408", "повторите запуск"]),
    "413": (status(413, "large"), ["статус 413", "сократите"]),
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
    is_passing = reply == DROP or isinstance(reply, tuple) and reply[0] in (408, 429, 500, 502)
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
