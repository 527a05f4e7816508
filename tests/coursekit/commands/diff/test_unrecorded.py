"""With no recording, what a model decides is not compared, and nothing of it is rewritten."""

import json

import pytest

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
    assert check(code, STEPS, "--update") == (1, "drift", True)
    assert check(code, STEPS, "--no-exact") == (1, "drift", True)
    assert check(code.replace("СКЛАД", "АМБАР"), STEPS, "--update") == (1, "drift", True)
    assert check(code.replace("шаг:", "ход:"), STEPS, "--update")[2]


def test_a_listing_that_shows_a_providers_failure_does_not_pass(check):
    code = f"""{OPENING}try:
    build_model(timeout=0.001).invoke("Эй")
    print("успели")
except Exception as error:
    print("сбой", type(error).__name__)
"""
    assert check(code, "# сбой ModelTimeoutError\n", "--update") == (1, "drift", True)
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


def test_blank_lines_at_the_end_do_not_count(check):
    assert check(ROLES + "print()\n", ANSWERS)[1] == check(ROLES, ANSWERS + "#\n")[1] == "partial"


@pytest.mark.parametrize(
    ("output", "status"),
    [
        ("# ушло […] с, номер 7\n# два\n# три\n", "match"),
        ("# ушло 1.5 с, […]\n# [...]\n", "partial"),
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


def test_a_tools_own_changed_words_are_drift(check):
    code = CHAIN.replace("[find_order, weigh]", "[find_order]").replace(
        "message.type", "message.text"
    )
    output = "# СКЛАД\n# шаг: Где заказ 12?\n# шаг:\n# шаг: ящик 7\n# шаг: Он в седьмом.\n"
    assert check(code, output)[1] == "partial"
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


def test_a_script_with_no_model_is_checked_in_full_unless_it_prints_the_date(check):
    assert check("print(2 + 2)\n", "# 4\n") == (0, "match", True)
    code = "import datetime\nprint('день', datetime.date.today())\n"
    assert check(code, "# день 2020-02-02\n") == (1, "partial", True)
    assert check(code, "# дата 2020-02-02\n", "--update") == (1, "drift", True)


def test_a_renamed_label_beside_an_answer_is_shown_and_not_written(check):
    assert check(ROLES.replace("ответ", "реплика"), ANSWERS, "--update") == (1, "drift", True)
