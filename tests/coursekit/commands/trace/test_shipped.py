"""Every middleware that LangChain ships: the trace says what it did, or that it cannot see."""

import pytest
from langchain.agents import middleware

CARD = "4111 1111 1111 1111"
FAILS = "def fails(number: int):\n    'Найти заявку.'\n    raise OSError('сбой')\n"
UNSEEN = "что он делал внутри, неизвестно"
RESUME = "{'decisions': [{'type': 'reject', 'message': 'Нет'}]}"
# What to run, where M is the middleware's class, and what the trace then says.
CASES = {
    "ContextEditingMiddleware": (
        "agent(M(edits=[ClearToolUsesEdit(trigger=1, keep=0)]), tools=[find]).invoke(task)",
        "ToolMessage ← состояние, изменил ContextEditingMiddleware │ [cleared]",
    ),
    "FilesystemFileSearchMiddleware": (
        "agent(M(root_path='.')).invoke(ask)",
        "инструмент glob_search ← FilesystemFileSearchMiddleware",
    ),
    "HumanInTheLoopMiddleware": (
        "a = agent(M({'find': True}), tools=[find], checkpointer=InMemorySaver())\n"
        f"a.invoke(task, thread)\na.invoke(Command(resume={RESUME}), thread)",
        'ОТВЕТ: просит вызвать find({"number": 7})',
        "прервал прогон и ждёт решения",
        "HumanInTheLoopMiddleware не дал вызвать инструмент",
    ),
    "LLMToolEmulator": (
        "agent(M(model=build_model()), tools=[find]).invoke(task)",
        "LLMToolEmulator не дал вызвать инструмент и ответил сам",
        "для себя, LLMToolEmulator",
    ),
    "LLMToolSelectorMiddleware": (
        "def other():\n    'Полить цветы.'\nagent(M(), tools=[find, other]).invoke(task)",
        "ВЫЗОВ 1: для себя, LLMToolSelectorMiddleware",
        "ПОТЕРЯНО: LLMToolSelectorMiddleware убрал инструмент other от tools",
    ),
    "ModelCallLimitMiddleware": (
        "agent(M(run_limit=1), tools=[find]).invoke(task)",
        'ModelCallLimitMiddleware.before_model: добавил AIMessage; перешёл к "end"',
    ),
    "ModelFallbackMiddleware": (
        "agent(M(build_model('small')), model=broken()).invoke(ask)",
        "; big ВЫЗОВ НЕ УДАЛСЯ: TimeoutError",
        "попытка 2: повторил ModelFallbackMiddleware",
        "model: big → small",
    ),
    "ModelRefusalMiddleware": ("agent(M()).invoke(ask)", UNSEEN),
    "ModelRetryMiddleware": (
        "agent(M(max_retries=1, initial_delay=0), model=broken()).invoke(ask)",
        "попытка 2: повторил ModelRetryMiddleware",
        "ModelRetryMiddleware ответил сам, вместо модели",
    ),
    "PIIMiddleware": (
        f"agent(M('credit_card', strategy='mask')).invoke({{'messages': 'Карта {CARD}'}})",
        "изменил PIIMiddleware[credit_card] │ Карта **** **** **** 1111",
    ),
    "ShellToolMiddleware": (
        "agent(M('.', shell_command=[sys.executable, '-c', 'input()'])).invoke(ask)",
        "инструмент shell ← ShellToolMiddleware",
    ),
    "SummarizationMiddleware": (
        "agent(M(build_model(), trigger=('messages', 2), keep=('messages', 1))).invoke(ask)",
        "для себя, SummarizationMiddleware",
        "HumanMessage ← SummarizationMiddleware │ Here is a summary",
    ),
    "TodoListMiddleware": ("agent(M()).invoke(ask)", "блок 2 ← TodoListMiddleware"),
    "ToolCallLimitMiddleware": (
        "agent(M(run_limit=0), tools=[find]).invoke(task)",
        "ToolCallLimitMiddleware не дал вызвать инструмент",
    ),
    "ToolErrorMiddleware": (
        FAILS + "agent(M(lambda error, request: 'Не вышло'), tools=[fails]).invoke(task)",
        "ToolErrorMiddleware перехватил OSError и ответил сам → Не вышло",
    ),
    "ToolRetryMiddleware": (
        FAILS + "agent(M(max_retries=1, initial_delay=0), tools=[fails]).invoke(task)",
        "ToolRetryMiddleware повторил вызов после OSError",
    ),
    "ToolSearchMiddleware": (
        "agent(M(), tools=[find]).invoke(task)",
        "инструмент tool_search ← ToolSearchMiddleware",
    ),
}
NEED_A_SERVICE = {"AutoModeMiddleware", "ModelRouterMiddleware", "ProviderToolSearchMiddleware"}


def test_none_is_left_out():
    classes = [getattr(middleware, name) for name in middleware.__all__]
    base = middleware.AgentMiddleware
    shipped = {c.__name__ for c in classes if isinstance(c, type) and base in c.__mro__[1:]}
    assert shipped == CASES.keys() | NEED_A_SERVICE


@pytest.mark.parametrize("name", CASES)
def test_the_trace_tells_what_it_did(told, name):
    code, *expected = CASES[name]
    out = told(f"M = {name}\n{code}")
    assert [text for text in expected if text not in out] == []
    assert not any(word in out for word in ("ПОРЯДОК", "ОШИБКА", "ОСТАНОВЛЕН", CARD))


@pytest.mark.parametrize("strategy", ["redact", "mask", "hash"])
def test_a_masked_tool_result_is_printed_nowhere(told, strategy):
    code = f"def card(number: int):\n    'Найти заявку.'\n    return 'Карта {CARD}.'\n"
    hide = f"PIIMiddleware('credit_card', strategy={strategy!r}, apply_to_tool_results=True)"
    out = told(f"{code}agent({hide}, tools=[card]).invoke(task)")
    assert "4111" not in out and "PIIMiddleware[credit_card] изменил результат" in out
