"""What really happens where a lesson says otherwise. docs/errata.md lists these tests."""

import asyncio
from dataclasses import dataclass

import pytest
from langchain.agents.middleware import after_agent, after_model, before_model, dynamic_prompt
from langchain.messages import HumanMessage, SystemMessage
from langchain_core.prompts import PromptTemplate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import InvalidUpdateError

from coursekit.offline.model import OfflineModel
from coursekit.runner.examples import find_example
from tests.claims.helpers import ASK, THREAD, agent, appender, editor, observer, ping


@dataclass
class Context:
    role: str = "beginner"


@pytest.mark.parametrize("number", ["02", "07"])
def test_a_listing_with_real_line_breaks_in_its_strings_does_not_parse(number):
    source = find_example(number).read_text(encoding="utf-8")
    compile(source, number, "exec")
    with pytest.raises(SyntaxError, match="unterminated") as caught:
        compile(source.replace("\\n", "\n"), number, "exec")
    assert caught.value.lineno == source.partition("\\n")[0].count("\n") + 1


def test_appending_without_a_system_prompt_fails_on_none():
    with pytest.raises(AttributeError, match="NoneType"):
        agent(appender("Блок"), observer([])).invoke(ASK)


def test_07_sends_eight_messages(example, received):
    assert "  всего сообщений: 7" in example("07")
    assert len(received[-1]) == 8


def test_a_bad_key_and_a_bug_are_exceptions_but_not_refusals(provider, example):
    as_published = "except ModelInvalidRequestError", "except Exception"
    typo = "request, PROJECT", "request.typo, PROJECT"
    assert example("05", as_published, typo)[-1].startswith("ПРОВАЙДЕР ОТКАЗАЛ: AttributeError")
    provider.reply = 401, {"error": "bad key"}
    assert example("05", as_published)[-1].startswith("ПРОВАЙДЕР ОТКАЗАЛ: OpenAIAuthentication")


def test_a_default_role_does_not_stand_in_for_a_missing_context():
    prompt = dynamic_prompt(lambda request: request.runtime.context.role)
    with pytest.raises(AttributeError, match="NoneType"):
        agent(prompt, context_schema=Context).invoke(ASK)


def test_text_joins_blocks_with_no_separator():
    blocks = [{"type": "text", "text": text} for text in ("Раз.", "Два.")]
    assert SystemMessage(blocks).text == "Раз.Два."


@pytest.mark.filterwarnings("error::DeprecationWarning", "error::UserWarning")
def test_a_template_chain_runs_with_no_warning():
    assert (PromptTemplate.from_template("{q}") | OfflineModel()).invoke({"q": "?"}).type == "ai"


def test_request_messages_exists_and_can_differ_from_state():
    swap = editor(lambda request: request.override(messages=[HumanMessage("Другой")]))
    agent(swap, observer(seen := [])).invoke(ASK)
    assert (seen[0].messages[0].text, seen[0].state["messages"][0].text) == ("Другой", "Вопрос")


def test_context_does_not_last_for_the_conversation():
    talk = agent(observer(seen := []), context_schema=Context, checkpointer=InMemorySaver())
    talk.invoke(ASK, THREAD, context=Context("expert"))
    talk.invoke(ASK, THREAD)
    assert [(len(r.messages), r.runtime.context) for r in seen] == [
        (1, Context("expert")),
        (3, None),
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_before_model_never_sees_a_prompt_edit(order):
    seen = []
    log = before_model(name="log")(lambda state, runtime: seen.append(repr(state)))
    agent(*[log, dynamic_prompt(lambda _: "Новый")][::order]).invoke(ASK)
    assert "Вопрос" in seen[0] and "Новый" not in seen[0]


@pytest.mark.parametrize(("order", "count"), [(1, 1), (-1, 2)])
def test_a_hook_sees_the_state_edits_of_earlier_hooks(order, count):
    seen = []
    log = before_model(name="log")(lambda state, runtime: seen.append(len(state["messages"])))
    add = before_model(name="add")(lambda state, runtime: {"messages": [HumanMessage("Ещё")]})
    agent(*[log, add][::order]).invoke(ASK)
    assert seen == [count]


@pytest.mark.parametrize("kind", [after_model, after_agent])
def test_after_hooks_run_in_reverse(kind):
    fired = []
    agent(*[kind(name=n)(lambda state, runtime, n=n: fired.append(n)) for n in "ab"]).invoke(ASK)
    assert fired == ["b", "a"]


@pytest.mark.parametrize("value", ["текст", 1, ["список"]])
def test_a_hook_that_returns_a_string_a_number_or_a_list_raises(value):
    with pytest.raises(InvalidUpdateError):
        agent(before_model(lambda state, runtime: value)).invoke(ASK)


@pytest.mark.parametrize(("saver", "counts"), [(None, [4, 4]), (InMemorySaver(), [4, 8])])
def test_the_message_count_needs_a_checkpointer_and_includes_tool_messages(saver, counts):
    talk = agent(tools=[ping], checkpointer=saver)
    assert [len(talk.invoke(ASK, THREAD)["messages"]) for _ in counts] == counts


def test_mcp_tool_content_is_a_list():
    adapters = pytest.importorskip("langchain_mcp_adapters.tools")
    from mcp.server.fastmcp import FastMCP
    from mcp.shared.memory import create_connected_server_and_client_session

    server = FastMCP(log_level="ERROR")
    server.add_tool(ping)

    async def result():
        async with create_connected_server_and_client_session(server) as session:
            state = await agent(tools=await adapters.load_mcp_tools(session)).ainvoke(ASK)
        return state["messages"][2]

    message = asyncio.run(result())
    assert isinstance(message.content[:60], list) and message.text[:60] == "pong"


def test_braces_in_a_value_break_only_when_the_text_becomes_a_template():
    value = "{x}"
    assert PromptTemplate.from_template("- {v}").format(v=value) == f"- {value}" == "- {x}"
    with pytest.raises(KeyError, match="x"):
        PromptTemplate.from_template(f"- {value}").format()
