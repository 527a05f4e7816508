from datetime import date

import pytest

PROJECT = "Проект: внутренний портал заявок. Стек: Python, FastAPI, PostgreSQL, очередь на Redis."


def texts():
    prompt = "Вы помощник команды разработки. Отвечайте по-русски и коротко."
    return [prompt, PROJECT, f"Сегодня {date.today().isoformat()}."]


def test_output(example, received):
    prompt, project, today = texts()
    *lines, answer = example("05")
    assert lines == [
        "СИСТЕМНОЕ СООБЩЕНИЕ, СОБРАННОЕ ТРЕМЯ MIDDLEWARE",
        f"  блок 1: {{'type': 'text', 'text': '{prompt}'}}",
        f"  блок 2: {{'type': 'text', 'text': '{project}'}}",
        f"  блок 3: {{'type': 'text', 'text': '{today}'}}",
        "",
    ]
    assert answer.startswith("ОТВЕТ: [имитация] ") and today in answer and "PostgreSQL" in answer
    assert received[0][0] == ("SystemMessage", prompt + project + today)


def test_request_body(example, provider):
    example("05")
    assert [body["messages"] for body in provider.bodies] == [
        [
            {"role": "system", "content": [{"type": "text", "text": text} for text in texts()]},
            {"role": "user", "content": "Какая сегодня дата и на чём написан наш проект?"},
        ]
    ]


def test_no_system_prompt(example):
    lines = example("05", ("system_prompt=SYSTEM_PROMPT,", ""))
    assert lines[1] == f"  блок 1: {{'type': 'text', 'text': '{PROJECT}'}}"


@pytest.mark.parametrize(
    ("status", "reason", "kind"),
    [
        (400, "expected a string", "OpenAIInvalidRequestError"),
        (400, "prompt is too long", "RequestTooLongError"),
        (422, "expected a string", "UnprocessableRequestError"),
    ],
)
def test_a_refusal_is_printed(example, provider, status, reason, kind):
    provider.reply = status, {"error": {"message": reason}}
    last = example("05")[-1]
    assert last.startswith(f"ПРОВАЙДЕР ОТКАЗАЛ: {kind}: ") and last.endswith(reason)


def test_a_bad_key_is_no_refusal(cli, provider):
    provider.reply = 401, {"error": {"message": "no"}}
    code, out, _ = cli("run", "05")
    assert code == 1 and "ОТКАЗАЛ" not in out
