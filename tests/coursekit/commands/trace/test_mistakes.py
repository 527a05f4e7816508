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


def hook(name, body, prefix=""):
    return f"@{name}\n{prefix}def mine(s, r):\n    {body}\nagent(mine).invoke(ask)"


@pytest.mark.parametrize(
    ("code", "cause", "fix"),
    [
        (wrapping("r.override(messages=[]); return h(r)"), "прежний запрос", "возвращает новый"),
        (wrapping("h(r); return h(r)"), "mine вызвал handler дважды", "response = handler"),
        (
            wrapping("r.messages.insert(0, SystemMessage('Да')); return h(r)"),
            "mine изменил request.messages на месте",
            "override",
        ),
        (
            wrapping("r.system_message.content += ' Да'; return h(r)"),
            "mine изменил request.system_message на месте",
            "override",
        ),
        (
            wrapping("return h(r.override(messages=[*r.messages, AIMessage('Да')]))"),
            "После mine запрос кончается сообщением самой модели",
            "перед request.messages",
        ),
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
        (
            hook("before_model", "return {'messages': s['messages'][-1:]}"),
            "не удаляет",
            "RemoveMessage",
        ),
        (hook("before_model", "pass", "async "), "mine написан через async def", "ainvoke"),
        (hook("after_model", "pass", "async "), "mine написан через async def", "ainvoke"),
        (hook("wrap_model_call", "return await r(s)", "async "), "через async def", "ainvoke"),
        (
            wrapping("return h(r)").replace("agent(", "asyncio.run(agent(").replace(".in", ".ain")
            + ")",
            "mine написан без async",
            "async def",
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


@pytest.mark.parametrize(
    "code",
    [
        hook(
            "before_model",
            "return {'messages': [RemoveMessage('__remove_all__'), s['messages'][-1]]}",
        ),
        hook("before_model", "return {'messages': s['messages']}"),
        "def second_time(request, tries=iter([TimeoutError(), AIMessage('Да')])):\n"
        "    if isinstance(result := next(tries), Exception): raise result\n"
        "    return result\n"
        "@wrap_model_call\ndef mine(r, h):\n    try: return h(r)\n    except OSError: return h(r)\n"
        "agent(mine, model=FunctionModel(function=second_time)).invoke(ask)",
    ],
    ids=["a real trim", "all the messages", "a retry"],
)
def test_no_mistake(told, code):
    out = told(code)
    assert "ОТВЕТ" in out and "ОШИБКА" not in out


@pytest.mark.parametrize("prompt", ["lambda request: 'Да'", "dynamic_prompt(lambda request: 'Да')"])
def test_a_function_as_the_system_prompt(told, prompt):
    assert "Пометьте её @dynamic_prompt и поставьте" in told(f"agent(prompt={prompt})")


def test_a_middleware_with_no_hook_is_named(told):
    code = """
class Old(AgentMiddleware):
    def modify_model_request(self, request): return request
class Giver(AgentMiddleware):
    tools = [__import__("langchain.tools").tools.tool(find)]
class Late(AgentMiddleware):
    def after_agent(self, state, runtime): pass
agent(Old(), Giver(), Late(), look).invoke(ask)
"""
    trace = told(code)
    assert "Old ничего не сделал: в нём нет хуков" in trace and trace.count("ОШИБКА") == 1
