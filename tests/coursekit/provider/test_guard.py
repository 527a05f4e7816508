import pytest

from tests.server import completion, tool_call

AGENT = '''
from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.runnables import RunnableLambda

def ping():
    """Ping."""
    return "pong"

@wrap_model_call
def forget(request, handler):
    return handler(request.override(messages=request.messages[:1]))

model = build_model()
'''


@pytest.mark.parametrize(
    "loop",
    [
        "create_agent(model, [ping]).invoke({'messages': '?'})",
        "create_agent(model, [ping], middleware=[forget]).invoke({'messages': '?'})",
        "import asyncio; asyncio.run(create_agent(model, [ping]).ainvoke({'messages': '?'}))",
        "talk = ['?']\nfor _ in range(30): talk.append(model.invoke(talk))",
    ],
)
def test_endless_tool_calls_stop(cli, provider, script, loop, caplog):
    provider.reply = lambda body: tool_call("ping", "{}", f"call_{len(provider.bodies)}")
    code, _, err = cli("run", script(AGENT + loop))
    assert (code, len(provider.bodies)) == (1, 12)
    assert "зациклилась" in err and "Traceback" not in err and not caplog.text


@pytest.mark.parametrize("limit", [2, 15])
def test_the_limit_is_a_setting_that_the_message_names(cli, provider, script, env_file, limit):
    env_file(f"MODEL_MAX_CALLS={limit}")
    provider.reply = lambda body: tool_call("ping", "{}", f"call_{len(provider.bodies)}")
    err = cli("run", script(AGENT + "create_agent(model, [ping]).invoke({'messages': '?'})")).err
    assert len(provider.bodies) == limit and "MODEL_MAX_CALLS" in err


def test_many_runs_are_not_limited(cli, provider, script):
    runs = (
        "agent = create_agent(model, [ping])\n"
        "RunnableLambda(lambda _: [agent.invoke({'messages': '?'}) for _ in range(13)]).invoke(0)"
    )
    assert cli("run", script(AGENT + runs)).code == 0
    assert len(provider.bodies) == 26


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (completion(""), "пустой ответ. Увеличьте MODEL_MAX_TOKENS"),
        (completion(None, "length"), "кончился раньше ответа. Увеличьте MODEL_MAX_TOKENS"),
        (completion("Нача", "length"), "оборван лимитом токенов. Увеличьте MODEL_MAX_TOKENS"),
        (tool_call("get_order_status", "{oops"), "get_order_status не разобраны"),
    ],
)
def test_a_poor_answer_goes_on_with_one_warning(cli, provider, reply, expected):
    provider.reply = reply
    code, out, err = cli("run", "03")
    assert code == 0 and "Внимание" not in out
    assert err.count("Внимание") == 1 and expected in err


def test_a_working_server_adds_nothing(cli, provider):
    assert cli("run", "02").err.strip() == "Выполнено: 1 из 1."
