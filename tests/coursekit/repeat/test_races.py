"""A text is true if a replay can print it."""

import time

import pytest

from coursekit.commands.diff import sources
from coursekit.repeat.order import ORDERS
from tests.coursekit.repeat.lesson import UNCHANGED, edit, output
from tests.server import completion, tool_call

AGENT = """\
def find(city: str):
    "Найти."
    return city
agent, steps = create_agent(model, [find]), iter(range(1, 9))
def show(update):
    for message in update.get("tools", {}).get("messages", []):
        print("шаг", next(steps), message.text)
async def main():
    async for update in agent.astream({"messages": "?"}, stream_mode="updates"):
        show(update)
print("начало")
"""
WAYS = [
    "asyncio.run(main())",
    "for update in agent.stream({'messages': '?'}, stream_mode='updates'): show(update)",
]


def calls_three_at_once(body):
    if body["messages"][-1]["role"] == "tool":
        return completion()
    replies = [tool_call("find", f'{{"city": "{city}"}}', city) for city in "АБВ"]
    calls = [reply["choices"][0]["message"]["tool_calls"][0] for reply in replies]
    return completion(None, "tool_calls", {"tool_calls": calls})


@pytest.mark.parametrize("way", WAYS)
def test_parallel_tools_pass_in_any_order_and_swapped_prints_in_none(
    record, check_edits, provider, way
):
    provider.reply = calls_three_at_once
    record(f"{AGENT}{way}\nprint('середина')\nprint('конец')")
    other_order = "\n# ".join(output()[1:4]), "шаг 1 В\n# шаг 2 А\n# шаг 3 Б"
    swapped = "print('середина')\nprint('конец')", "print('конец')\nprint('середина')"
    rows = check_edits(UNCHANGED, other_order, swapped)
    assert [row["status"] for row in rows] == ["match", "match", "drift"]


@pytest.fixture
def runs(monkeypatch):
    """Has an item for each time that a check starts the example."""
    started, run = [], sources.run_isolated
    monkeypatch.setattr(sources, "run_isolated", lambda tasks: started.append(1) or run(tasks))
    return started


ONE_TOOL = """\
from langgraph.checkpoint.memory import InMemorySaver
def find(city: str):
    "Найти."
    print("ищу")
agent = create_agent(model, [find], checkpointer=InMemorySaver())
ask = {"messages": "?"}, {"configurable": {"thread_id": 1}}
"""
SEQUENTIAL = [
    "",
    f"{ONE_TOOL}agent.invoke(*ask)",
    f"{ONE_TOOL}async def main():\n    async for _ in agent.astream(*ask): print('шаг')\n"
    "asyncio.run(main())",
]


@pytest.mark.parametrize("code", SEQUENTIAL)
def test_what_does_nothing_side_by_side_is_run_once_and_a_swap_is_rewritten(
    record, check, runs, code
):
    record(f"{code}\nprint('раз')\nprint('два')")
    edit("print('раз')\nprint('два')", "print('два')\nprint('раз', 'раз')")
    runs.clear()
    assert check()["status"] == "drift" and len(runs) == 1
    assert check("--update")["status"] == "match" and output()[-2:] == ["два", "раз раз"]


@pytest.mark.parametrize(
    "code",
    [
        "async def say(n): print(n)\nasync def main(): await asyncio.gather(say(1), say(2))\n"
        "asyncio.run(main())",
        "async def main(): await asyncio.gather(model.ainvoke('1'), model.ainvoke('2'))\n"
        "asyncio.run(main())",
        "import concurrent.futures as f\nlist(f.ThreadPoolExecutor().map(print, ['', '']))",
        "model.batch(['1', '2'])",
    ],
)
def test_what_does_is_run_again(record, check, runs, code):
    record(f"{code}\nprint('раз')")
    edit("print('раз')", "print('два')")
    runs.clear()
    assert check()["status"] == "drift" and len(runs) == 1 + len(ORDERS)


def test_a_label_after_parallel_tools_is_rewritten_and_a_line_that_races_is_not(
    record, check, provider
):
    provider.reply = calls_three_at_once
    record(f"{AGENT}{WAYS[1]}\nprint('конец')")
    edit("\n# ".join(output()[1:4]), "шаг 1 В\n# шаг 2 А\n# шаг 3 Б")
    edit("print('конец')", "print('финал')")
    assert check("--update")["status"] == "match"
    assert output() == ["начало", "шаг 1 В", "шаг 2 А", "шаг 3 Б", "финал"]
    edit('print("шаг"', 'print("ход"')
    assert "another order" in check("--update")["detail"] and output()[1] == "шаг 1 В"


def test_all_tools_may_print_before_any_result(record, check, provider, monkeypatch):
    provider.reply = calls_three_at_once
    record(AGENT.replace("return city", "print('ищу', city)\n    return city") + WAYS[0])
    held = "ищу А\n# ищу Б\n# ищу В\n# шаг 1 А\n# шаг 2 Б\n# шаг 3 В"
    edit("\n# ".join(output()[1:]), held)
    monkeypatch.setattr("coursekit.commands.diff.races.ORDERS", ORDERS[:2])
    assert check()["status"] == "match"


def test_an_order_that_only_a_slow_model_gives_is_named(record, provider):
    provider.reply = lambda _: time.sleep(0.3) or completion()
    row = record(
        "async def ask(): print((await model.ainvoke('?')).text)\n"
        "async def wait(): await asyncio.sleep(0.2); print('жду')\n"
        "async def main(): await asyncio.gather(ask(), wait())\nasyncio.run(main())"
    )
    assert output() == ["Готово.", "жду"] and "in another order" in row["warnings"][0]
