"""A text is true if a replay can print it."""

import time

import pytest

from coursekit.commands.diff import sources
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


def test_a_lesson_with_no_race_is_run_once_and_a_swap_is_rewritten(record, check, monkeypatch):
    record("print('раз')\nprint('два')")
    runs, run = [], sources.run_isolated
    monkeypatch.setattr(sources, "run_isolated", lambda tasks: runs.append(1) or run(tasks))
    assert check()["status"] == "match" and len(runs) == 1
    edit("print('раз')\nprint('два')", "print('два')\nprint('раз')")
    assert check("--update")["status"] == "match" and output() == ["два", "раз"]


def test_an_order_that_only_a_slow_model_gives_is_named(record, provider):
    provider.reply = lambda _: time.sleep(0.3) or completion()
    row = record(
        "async def ask(): print((await model.ainvoke('?')).text)\n"
        "async def wait(): await asyncio.sleep(0.2); print('жду')\n"
        "async def main(): await asyncio.gather(ask(), wait())\nasyncio.run(main())"
    )
    assert output() == ["Готово.", "жду"] and "in another order" in row["warnings"][0]
