import json

import pytest

from coursekit.base.environment import offline_environment
from tests.server import completion

OPENING = """\
from course_model import build_model
from langchain.agents import create_agent
"""
LESSON = f"""\
# Урок о кухне

```python
raise SystemExit("Фрагмент без заголовка")
```

## Пример bill.py

```python
{OPENING}import datetime, time
from prices import RATE
started = time.perf_counter()
reply = build_model().invoke(open("menu.txt", encoding="utf-8").read())
spent = reply.usage_metadata
print(f"[{{datetime.date.today():%d.%m.%Y}}] {{reply.response_metadata['model_name']}}")
print(f"туда {{spent['input_tokens']:>6}} | обратно {{spent['output_tokens']}} | тариф {{RATE}}")
print(f"ушло {{time.perf_counter() - started:.1f}} с")
print("шеф>", reply.text)
print("длина:", len(reply.text))
# Вывод:
# [01.04.2025] vendor/chef-2
# туда     48 | обратно 1203 | тариф 7
# ушло 3.4 с
# шеф> Возьмите:
#
# - соль
# - воду
# длина: 24
```

## Пример 2_form.py

```python
{OPENING}from pydantic import BaseModel
class Dish(BaseModel):
    title: str
    minutes: int
state = create_agent(build_model(), response_format=Dish).invoke({{"messages": "Что на ужин?"}})
dish = state["structured_response"]
print(f"блюдо {{dish.title!r}}, минут: {{dish.minutes}}")
print(build_model().invoke("А завтра?").text[:20].replace("\\n", " ") + "|конец")
```

```text
блюдо 'Гречка с грибами', минут: 25
Можно сварить борщ, |конец
```
"""


def line_of(text, lesson=LESSON):
    return lesson.partition(text)[0].count("\n") + 1


@pytest.fixture
def listings(cli, script):
    script("RATE = 7", "prices.py")
    script("Что сварить?", "menu.txt")

    def run(text, *options):
        code, out, _ = cli(
            "diff", "--listings", "--json", "--no-exact", script(text, "урок.md"), *options
        )
        return code, [(row["status"], row["lines"]) for row in json.loads(out)]

    return run


@pytest.mark.processes
def test_an_unknown_lesson_matches(listings):
    assert listings(LESSON) == (0, [("partial", []), ("partial", [])])


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ('f"туда', 'f"вход', "# туда"),
        ("{RATE}", "{RATE + 1}", "# туда"),
        ('"длина:"', '"знаков:"', "# длина"),
        ('"шеф>"', '"повар>"', "# шеф>"),
    ],
)
def test_an_edited_listing_drifts_at_its_line(listings, old, new, line):
    code, [(status, lines)] = listings(LESSON.replace(old, new), "--only", "bill")
    assert (code, status) == (1, "drift") and line_of(line) in lines


@pytest.mark.parametrize("broken", ["spent = (", "spent = 1 / 0", "while True: print('я' * 999)"])
@pytest.mark.processes
def test_a_broken_listing_is_an_error_at_the_lessons_line(listings, broken):
    text = LESSON.replace("spent = reply.usage_metadata", broken + " )" * ("= (" in broken) * 2)
    assert listings(text) == (1, [("error", [line_of("spent =")]), ("partial", [])])


@pytest.mark.parametrize(
    "code",
    [
        "import json\nprint(json.loads(build_model().invoke('Дай объект').text))",
        "print(int(build_model().invoke('Сколько?').text))",
        "print(build_model().invoke('Что?').response_metadata['token_usage'])",
        "def bake():\n    'Испечь.'\n"
        "print(len(create_agent(build_model(), [bake]).invoke({'messages': 'Еду!'})['messages']))",
    ],
)
def test_what_the_stand_in_cannot_serve_fails_and_a_recording_would_tell(listings, cli, code):
    text = f"Пример a.py\n{OPENING}{code}\n# Вывод:\n# 4\n"
    line = line_of("# 4" if "bake" in code else "print(", text)
    assert listings(text) == (1, [("drift" if "bake" in code else "error", [line])])
    assert "a recording would tell" in cli("diff", "--listings", "урок.md").out


def test_nothing_is_executed_without_the_flag(cli, script):
    path = script("Пример 02_window.py\nprint('за' + 'пущен')\n# Вывод:\n", "a.txt")
    assert (
        "запущен" not in cli("diff", path).out and "запущен" in cli("diff", path, "--listings").out
    )


def test_a_deleted_listing_is_no_match(listings):
    assert listings("Пример a.py\n\n# Вывод:\n# 1\n") == (1, [("missing", [1])])


@pytest.mark.processes
def test_live(listings, provider):
    with offline_environment():  # a fork server, if there is one, starts with no provider
        listings(LESSON, "--only", "bill.py")
    provider.reply = completion("Суп.")
    assert listings(LESSON, "--live", "--only", "bill.py") == (0, [("partial", [])])
    assert len(provider.bodies) == 1


@pytest.mark.parametrize(
    ("code", "output", "status"),
    [
        ("print(m.invoke('?').id)", "lc_run--0199a1b2-0000-7000-8000-123456789abc-0", "partial"),
        (
            "print(m.invoke('?').usage_metadata)",
            "{'input_tokens': 1, 'output_tokens': 2, 'total_tokens': 3, 'input_token_details': {}}",
            "partial",
        ),
        (
            "for c in m.stream('?'): print('кусок:', repr(c.text))",
            "кусок: 'а'\n# кусок: 'б'\n# кусок: 'в'",
            "drift",
        ),
    ],
)
def test_other_things_that_a_model_decides(listings, code, output, status):
    text = f"Пример a.py\n{OPENING}m = build_model()\n{code}\n# Вывод:\n# {output}\n"
    code, [(found, _)] = listings(text)
    assert (code, found) == (0 if status == "partial" else 1, status)


@pytest.mark.processes
def test_a_listing_cannot_write_outside_its_folder(listings, script):
    kept = script("моё", "notes.txt")
    text = f"Пример a.py\nopen({str(kept)!r}, 'w')\n# Вывод:\n"
    assert listings(text) == (1, [("error", [2])]) and kept.read_text("utf-8") == "моё"
