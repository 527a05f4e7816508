"""With no recording, diff accuses and rewrites only what it is sure of."""

import json
import random
import re
from pathlib import Path

import pytest
from coursekit.commands.diff.rewrite import rewritten
from coursekit.commands.diff.runs import Script

from coursekit.commands.diff import compare as comparing
from coursekit.commands.diff.check import Case, Plan
from coursekit.commands.diff.expected import Line
from coursekit.commands.diff.lesson import read_lesson
from coursekit.commands.diff.parse import Block
from coursekit.commands.diff.result import Method
from coursekit.commands.diff.update import objection
from coursekit.harness.scripts import Workspace

OPENING = "from course_model import build_model\nfrom langchain.agents import create_agent\n"
CHAIN = f"""{OPENING}def find_order(number: int):
    "Найти заказ."
    return "ящик 7"
def weigh(box: int):
    "Взвесить ящик."
    return "3 кг"
print("СКЛАД")
state = create_agent(build_model(), [find_order, weigh]).invoke({{"messages": "Где заказ 12?"}})
for message in state["messages"]: print("шаг:", message.type)
"""
STEPS = "# СКЛАД\n# шаг: human\n# шаг: ai\n# шаг: tool\n# шаг: ai\n# шаг: tool\n# шаг: ai\n"
ROLES = f"""{OPENING}for role in ("повар", "гость"):
    print("РОЛЬ", role)
    print("  ответ:", build_model().invoke(role).text)
"""
ANSWERS = "# РОЛЬ повар\n#   ответ: Солите.\n# РОЛЬ гость\n#   ответ: Вкусно.\n"


@pytest.fixture
def check(cli, script):
    """Return the exit code, the status, and whether the file is as it was."""

    def run(code, output, *options):
        text = f"Пример a.py\n{code}# Вывод:\n{output}"
        path = script(text, "урок.md")
        code, out, _ = cli("diff", "--listings", "--json", path, *options)
        return code, json.loads(out)[0]["status"], path.read_text(encoding="utf-8") == text

    return run


@pytest.mark.parametrize("tools", ["[find_order, weigh]", "[find_order]"])
def test_more_tool_steps_than_the_offline_model_takes(check, tools):
    code = CHAIN.replace("[find_order, weigh]", tools)
    assert check(code, STEPS, "--update") == (0, "needs_live", True)
    assert check(code, STEPS, "--strict") == (1, "needs_live", True)
    assert check(code.replace("СКЛАД", "АМБАР"), STEPS, "--update") == (1, "drift", True)
    assert check(code.replace("шаг:", "ход:"), STEPS, "--update")[2]


def test_a_listing_that_shows_a_providers_failure_is_not_accused(check):
    code = f"""{OPENING}try:
    build_model(timeout=0.001).invoke("Эй")
    print("успели")
except Exception as error:
    print("сбой", type(error).__name__)
"""
    assert check(code, "# сбой ModelTimeoutError\n", "--update") == (0, "needs_live", True)
    assert check(code, "# опоздали\n")[1] == "drift"


def test_roles_that_swap_places(check):
    swapped = ROLES.replace('"повар", "гость"', '"гость", "повар"')
    assert check(swapped, ANSWERS, "--update") == (1, "drift", True)


def test_more_of_an_answer_is_not_taken_for_a_renamed_line(check):
    code = f"""{OPENING}print("ответ:", build_model().invoke("Суп?").text)
print("итог: всё готово к обеду")
"""
    output = "# ответ: Солите.\n# совет: всё готово к обеду\n"
    assert check(code, output, "--update") == (1, "drift", True)


def test_no_backup_is_lost(check, script):
    script("чужая копия", "урок.md.bak")
    for label in ("итог", "реплика"):
        assert check(ROLES.replace("ответ", label), ANSWERS, "--update") == (0, "match", False)
    first, second, third = (Path(f"урок.md{n}.bak").read_text("utf-8") for n in ("", ".2", ".3"))
    assert first == "чужая копия" and '"  итог:"' in second and '"  реплика:"' in third


def test_blank_lines_at_the_end_do_not_count(check):
    assert check(ROLES + "print()\n", ANSWERS)[1] == check(ROLES, ANSWERS + "#\n")[1] == "match"


@pytest.mark.parametrize(
    ("output", "status"),
    [
        ("# ушло […] с, номер 7\n# два\n# три\n", "match"),
        ("# ушло 1.5 с, […]\n# [...]\n", "match"),
        ("# […]\n# т[…]\n", "match"),
        ("# пришло […] с, номер 7\n# два\n# три\n", "drift"),
        ("# ушло […] с, номер 8\n# […]\n", "drift"),
        ("# […]\n# четыре\n", "drift"),
    ],
)
def test_a_wildcard_stands_for_any_text(check, output, status):
    code = "import time\nprint(f'ушло {time.time():.1f} с, номер 7\\nдва\\nтри')\n"
    assert check(code, output)[1] == status


def test_a_set_gets_one_verdict(python, script):
    code = "letters = set('абвгдежз')\nprint(letters)\nprint(*letters)\n"
    path = script(f"Пример a.py\n{code}# Вывод:\n# {set('абвгдежз')}\n# а б\n", "урок.md")
    command = "-m", "coursekit", "diff", "--listings", "--json", path
    first, second = (python(*command, PYTHONHASHSEED=seed).out for seed in "12")
    assert first == second and json.loads(first)[0]["expected"] == ["а б"]


def test_a_match_names_the_masked_lines(cli, script):
    path = script(f"Пример a.py\n{ROLES}# Вывод:\n{ANSWERS}# И ещё.\n", "урок.md")
    assert "match    masked: lines 9, 11-12\n" in cli("diff", "--listings", path).out


def test_drifted_lines_cost_linear_work(monkeypatch):
    likeness, counts = comparing._likeness, []
    monkeypatch.setattr(comparing, "_likeness", lambda *args: counts.append(1) or likeness(*args))

    def work(size):
        counts.clear()
        block = Block(1, "", [f"строка {n}: было" for n in range(size)])
        expected = [Line((f"строка {n}: стало",)) for n in range(size)]
        assert comparing.compare(block, expected).lines == list(range(1, size + 1))
        return len(counts)

    assert work(1000) < 5 * work(250)


def test_a_crash_gets_one_verdict_in_every_lesson(script):
    path = script(OPENING + "int(build_model().invoke('?').text)")
    case = Case(Script(Workspace(path), is_listing=True), [Block(1, "", [])])
    assert {Plan(Method.UNRECORDED).check(case).status for _ in range(6)} == {"needs_live"}


def test_update_never_loses_or_moves_an_authors_value(script):
    """Each line of code is a label and a kind; each value in the block says whose it is."""
    chance = random.Random(18)
    prints = {
        "answer": "print('{}:', reply.text)",
        "count": "print('{}:', reply.usage_metadata['input_tokens'], 'шт')",
        "plain": "print('{}: готово')",
    }
    fresh = iter(f"метка{a}{b}" for a in "абвгдежзик" for b in "абвгдежзиклмнопрстуф")
    updated = 0
    for case in range(40):
        roles = ["повар", "гость", "кот"]
        labels = chance.sample(["ответ", "итог", "расход", "слово"], 3)
        lines = {label: chance.choice(list(prints)) for label in labels}
        block, owners = [], {}
        for role in roles:
            block.append(f"РОЛЬ {role}")
            for label, kind in lines.items():
                number = 1000 + len(block)
                value = {"answer": f"Мысль {number}", "count": f"{number} шт", "plain": "готово"}
                block.append(f"{label}: {value[kind]}")
                if kind != "plain":
                    owners[value[kind]] = role, label

        names = {name: name for name in [*roles, *labels]}
        for edit in chance.choices(
            ["rename", "rename", "reorder", "remove"], k=chance.randint(1, 2)
        ):
            items = chance.choice([roles, labels])
            if edit == "rename":
                names[chance.choice(items)] = next(fresh)
            elif edit == "reorder":
                items.append(items.pop(0))
            else:
                items.remove(chance.choice(items))
        body = ["print('РОЛЬ', role)", "reply = build_model().invoke(role)"]
        body += [prints[lines[label]].format(names[label]) for label in labels]
        code = f"{OPENING}for role in {[names[role] for role in roles]}:\n    " + "\n    ".join(
            body
        )

        path = script("Пример a.py\n# Вывод:\n" + "".join(f"# {s}\n" for s in block), f"{case}.md")
        lesson = read_lesson(path)
        listing = Script(Workspace(script(code)), is_listing=True)
        result = Plan(Method.UNRECORDED).check(Case(listing, [lesson.examples()[0].block]))
        assert result.status == "drift", code
        if not objection(result, result.comparisons[0]):
            lesson.save(rewritten(lesson, result.comparisons))
            updated += 1
        after = path.read_text(encoding="utf-8")
        for value, (role, label) in owners.items():
            above, found, _ = after.partition(f": {value}\n")
            assert found and above.rpartition("# ")[2] in (label, names[label]), code
            assert re.findall(r"РОЛЬ (\w+)", above)[-1] in (role, names[role]), code
    assert updated >= 8


def test_a_doubt_shows_its_lines(cli, script):
    path = script(f"Пример a.py\n{CHAIN}# Вывод:\n{STEPS}# шаг: tool\n# шаг: ai\n", "урок.md")
    code, out, _ = cli("diff", "--listings", path)
    assert code == 0 and "(needs_live: may be no fault)" in out and "\n-# шаг: tool\n" in out
    (row,) = json.loads(cli("diff", "--listings", "--json", path).out)
    assert row["status"] == "needs_live" and row["compared"] == "unrecorded"
    assert len(row["lines"]) == 4 and set(row["expected"]) == {"шаг: tool", "шаг: ai"}


def test_a_tools_own_changed_words_are_drift(check):
    code = CHAIN.replace("[find_order, weigh]", "[find_order]").replace(
        "message.type", "message.text"
    )
    output = "# СКЛАД\n# шаг: Где заказ 12?\n# шаг:\n# шаг: ящик 7\n# шаг: Он в седьмом.\n"
    assert check(code, output)[1] == "match"
    assert check(code.replace("ящик", "сундук"), output)[1] == "drift"


@pytest.mark.parametrize(
    ("value", "authors"),
    [
        ("'* ' in reply", "True"),
        ("reply.count('* ')", "3"),
        ("'есть' if '* ' in reply else 'нет'", "есть"),
    ],
)
def test_a_value_that_follows_the_answer_is_no_rename(check, value, authors):
    code = f"{OPENING}reply = build_model(temperature=0, streaming=False).invoke('?').text\n"
    code += f"reply = reply[:9]\nprint('список:', {value})\n"
    assert check(code, f"# список: {authors}\n", "--update") == (1, "drift", True)


def test_each_deprecation_is_reported_once_with_its_examples(cli, script):
    code = "import warnings\nfor _ in 'ab': warnings.warn('старое имя', DeprecationWarning)\n"
    code += "warnings.warn('иное')\n"
    path = script("".join(f"Пример {name}.py\n{code}# Вывод:\n\n" for name in "ab"), "урок.md")
    status, out, _ = cli("diff", "--listings", "--exact", path)
    assert status == 0 and out.count("старое имя") == 1 and "иное" not in out
    assert "Warning in a.py, b.py: DeprecationWarning: старое имя" in out
    rows = json.loads(cli("diff", "--listings", "--json", path).out)
    assert rows[0]["warnings"] == ["DeprecationWarning: старое имя"]
