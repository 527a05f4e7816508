"""What the lessons say about LangChain, and is so. A failure names a sentence to rewrite."""

import asyncio
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    after_agent,
    after_model,
    before_agent,
    before_model,
    dynamic_prompt,
    wrap_model_call,
)
from langchain.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.prompt_values import PromptValue
from langchain_core.prompts import ChatPromptTemplate, PromptTemplate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from coursekit.offline.model import OfflineModel
from tests.claims.helpers import ASK, THREAD, agent, appender, editor, observer, ping, types

QUESTION = ("HumanMessage", "Вопрос")


@dataclass
class Context:
    secret: str


@pytest.mark.parametrize("prompt", ["Правила", SystemMessage("Правила")])
def test_system_prompt_takes_a_string_or_a_system_message(prompt, received):
    agent(system_prompt=prompt).invoke(ASK)
    assert received == [[("SystemMessage", "Правила"), QUESTION]]


def test_prompt_as_the_name_raises_type_error():
    with pytest.raises(TypeError, match="prompt"):
        agent(prompt="Правила")


def test_the_system_message_goes_first_at_every_step_and_is_not_in_state(received):
    state = agent(system_prompt="Правила", tools=[ping]).invoke(ASK)
    assert [request[0] for request in received] == 2 * [("SystemMessage", "Правила")]
    assert types(state["messages"]) == ["human", "ai", "tool", "ai"]


def test_system_message_is_none_without_a_prompt():
    agent(observer(seen := [])).invoke(ASK)
    assert seen[0].system_message is None


def test_only_ai_message_has_tool_calls():
    messages = [SystemMessage(""), *agent(tools=[ping]).invoke(ASK)["messages"]]
    assert types(m for m in messages if hasattr(m, "tool_calls")) == ["ai", "ai"]


def test_a_providers_tool_is_a_dict():
    agent(observer(seen := []), tools=[{"type": "web_search"}]).invoke(ASK)
    assert seen[0].tools == [{"type": "web_search"}]


def test_input_tokens_grow_with_the_prompt_at_every_step():
    def inputs(prompt):
        messages = agent(system_prompt=prompt, tools=[ping]).invoke(ASK)["messages"]
        return [m.usage_metadata["input_tokens"] for m in messages if m.type == "ai"]

    short, long = inputs("Правила"), inputs("Правила" * 100)
    assert long[0] - short[0] == long[1] - short[1] > 0


@pytest.mark.parametrize(("metadata", "counted"), [({"model_name": "m"}, ["m"]), ({}, [])])
def test_the_usage_handler_needs_a_model_name(metadata, counted):
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    answer = AIMessage("Ответ", usage_metadata=usage, response_metadata=metadata)
    handler = UsageMetadataCallbackHandler()
    create_agent(GenericFakeChatModel(messages=iter([answer]))).invoke(
        ASK, {"callbacks": [handler]}
    )
    assert list(handler.usage_metadata) == counted


def test_runtime_context_is_not_sent_to_the_model(received):
    agent(context_schema=Context).invoke(ASK, context=Context("тайна"))
    assert received == [[QUESTION]]


def test_runtime_context_lasts_one_run_even_on_the_same_thread():
    talk = agent(observer(seen := []), context_schema=Context, checkpointer=InMemorySaver())
    talk.invoke(ASK, THREAD, context=Context("тайна"))
    talk.invoke(ASK, THREAD)
    assert [request.runtime.context for request in seen] == [Context("тайна"), None]


def test_dynamic_prompt_silently_replaces_the_static_prompt_and_earlier_blocks(received, recwarn):
    agent(appender("Блок"), dynamic_prompt(lambda _: "Новый"), system_prompt="Старый").invoke(ASK)
    assert received == [[("SystemMessage", "Новый"), QUESTION]]
    assert not [warning for warning in recwarn if warning.category is not ResourceWarning]


def test_dynamic_prompt_may_return_a_system_message():
    message = SystemMessage([{"type": "text", "text": "Новый"}])
    agent(dynamic_prompt(lambda _: message), observer(seen := [])).invoke(ASK)
    assert seen[0].system_message == message


def test_appending_keeps_earlier_blocks_and_their_cache_control():
    cached = {"type": "text", "text": "Правила", "cache_control": {"type": "ephemeral"}}
    agent(appender("Блок"), observer(seen := []), system_prompt=SystemMessage([cached])).invoke(ASK)
    assert seen[0].system_message.content == [cached, {"type": "text", "text": "Блок"}]


def test_overridden_messages_last_one_call(received):
    inject = editor(lambda r: r.override(messages=[HumanMessage("Пример"), *r.messages]))
    state = agent(inject, tools=[ping]).invoke(ASK)
    assert [request.count(("HumanMessage", "Пример")) for request in received] == [1, 1]
    assert "Пример" not in [message.text for message in state["messages"]]


def test_the_first_wrapper_is_outermost_so_only_the_last_sees_what_is_sent(received):
    seen = []
    middleware = observer(seen, "first"), appender("Блок"), observer(seen, "last")
    agent(*middleware, system_prompt="Правила").invoke(ASK)
    assert [request.system_message.text == received[0][0][1] for request in seen] == [False, True]


def test_agent_hooks_run_once_and_model_hooks_at_every_step():
    fired = []
    hooks = [
        kind(name=f"hook{n}")(lambda state, runtime, n=n: fired.append(n))
        for n, kind in enumerate([before_agent, before_model, after_model, after_agent])
    ]
    agent(*hooks, tools=[ping]).invoke(ASK)
    assert fired == [0, 1, 2, 1, 2, 3]


def test_a_hooks_dict_is_applied_to_state():
    hook = before_model(lambda state, runtime: {"messages": [HumanMessage("Ещё")]})
    assert agent(hook).invoke(ASK)["messages"][1].text == "Ещё"


@pytest.mark.parametrize("times", [0, 2])
def test_a_wrapper_may_skip_or_repeat_the_call(times, received):
    @wrap_model_call
    def wrapper(request, handler):
        for _ in range(times):
            handler(request)
        return AIMessage("Своё")

    assert agent(wrapper).invoke(ASK)["messages"][-1].text == "Своё"
    assert len(received) == times


def test_the_store_serves_a_dynamic_prompt(received):
    store = InMemoryStore()
    store.put(("users",), "1", {"style": "Кратко"})
    prompt = dynamic_prompt(lambda r: r.runtime.store.get(("users",), "1").value["style"])
    agent(prompt, store=store).invoke(ASK)
    assert received[0][0] == ("SystemMessage", "Кратко")


def test_the_store_is_none_unless_given():
    agent(observer(seen := [])).invoke(ASK)
    assert seen[0].runtime.store is None


def test_a_template_lists_its_variables_and_gives_a_prompt_value():
    template = PromptTemplate.from_template("{b} {a}")
    assert template.input_variables == ["a", "b"]
    assert isinstance(template.invoke({"a": 1, "b": 2}), PromptValue)


def test_a_template_pipes_into_a_model(received):
    (ChatPromptTemplate([("human", "{q}")]) | OfflineModel()).invoke({"q": "Вопрос"})
    assert received == [[QUESTION]]


def test_a_template_raises_on_a_missing_variable():
    with pytest.raises(KeyError, match="missing variables"):
        PromptTemplate.from_template("{a} {b}").invoke({"a": 1})


def test_a_template_needs_literal_braces_doubled():
    assert PromptTemplate.from_template("{{a}}").format() == "{a}"
    assert PromptTemplate.from_template("{a}").input_variables == ["a"]


def test_a_sync_wrapper_fails_under_ainvoke_but_a_sync_prompt_and_hook_work(received):
    hook = before_model(name="hook")(lambda state, runtime: None)
    asyncio.run(agent(hook, dynamic_prompt(lambda _: "Новый")).ainvoke(ASK))
    assert received == [[("SystemMessage", "Новый"), QUESTION]]
    with pytest.raises(NotImplementedError):
        asyncio.run(agent(observer([])).ainvoke(ASK))
