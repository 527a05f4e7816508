import pytest

ROLE = """
from dataclasses import dataclass
@dataclass
class Context:
    role: str
@dynamic_prompt
def role(request):
    return request.runtime.context.role
"""


def wrapping(body):
    return f"@wrap_model_call\ndef mine(r, h):\n    {body}\nagent(look, mine, append).invoke(ask)"


@pytest.mark.parametrize(
    ("code", "cause", "fix"),
    [
        (wrapping("r.override(messages=[]); return h(r)"), "прежний запрос", "возвращает новый"),
        (wrapping("h(r); return h(r)"), "mine вызвал handler дважды", "response = handler"),
        (wrapping("h(r)"), "mine вернул None", "return handler(request)"),
        (wrapping("return r"), "mine вернул запрос", "return handler(request)"),
        (
            ROLE + "agent(append, role).invoke(ask, context=Context('Гость'))",
            "append дописал промпт, а role",
            "Поменяйте их местами",
        ),
        (
            ROLE + "agent(append, role, prompt=None).invoke(ask, context=Context('Гость'))",
            "системного сообщения ещё нет",
            "Поставьте append после role",
        ),
        (ROLE + "agent(role).invoke(ask)", "без контекста", "context=..."),
        (
            ROLE + "agent(role, context_schema=Context).invoke(ask | {'role': 'Гость'})",
            "во входном словаре (ключ role)",
            "context=...",
        ),
    ],
)
def test_a_mistake_is_named_once_with_its_fix(told, code, cause, fix):
    out = told(code)
    (mistake,) = out.split("ОШИБКА: ")[1:]
    assert cause in mistake and fix in mistake and "ПОРЯДОК: mine" not in out


def test_a_second_call_of_the_handler_is_no_second_step(told):
    assert "ВЫЗОВ 1, попытка 2: повторил mine" in told(wrapping("h(r); return h(r)"))


def test_any_crash_shows_how_far_the_request_got(traced, told):
    code = wrapping("return h(r.messages[5])")
    assert "IndexError. Запрос прошёл: look. Место сбоя: mine." in told(code)
    result = traced(code)
    assert result.code == 1 and "IndexError" in result.err and "ОШИБКА" not in result.out
