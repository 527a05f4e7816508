"""After `--update` a block that is trimmed with `[…]` checks all that it checked before."""

import pytest

pytestmark = pytest.mark.usefixtures("in_this_process")

ROWS = "for n in range(1, {} + 1): print('ряд', n)\n"
TWENTY = ROWS.format(20)


def example(code, shown, name="a.py"):
    output = "".join(f"# {line}".rstrip() + "\n" for line in shown.split("|"))
    return f"Пример {name}\n{code}\n# Вывод:\n{output}\n"


@pytest.fixture
def update(cli, script):
    """Return the exit code, the new text, and stderr."""

    def run(text):
        path = script(text, "урок.md")
        code, _, err = cli("diff", "--listings", "--update", path)
        return code, path.read_text("utf-8"), err

    return run


@pytest.mark.parametrize(
    ("code", "old", "new"),
    [
        (TWENTY + "print('итого 39')", "ряд 1|[…]|итого 40", "ряд 1|[…]|итого 39"),
        (TWENTY + "print(-3.5)", "ряд 1|[…]|40", "ряд 1|[…]|-3.5"),
        (TWENTY + "print('итого 39\\nготово')", "[…]|итого 40", "[…]|итого 39|готово"),
        (
            ROWS.format(21) + "print('итого 21')",
            "[…]|ряд 20|итого 20",
            "[…]|ряд 20|ряд 21|итого 21",
        ),
        (
            "for city, n in ('Омск', 42), ('Уфа', 5): print(f'{city}\\nдень\\nсумма: {n}')",
            "Омск|[…]|сумма: 42",
            "Омск|[…]|сумма: 42|Уфа|день|сумма: 5",
        ),
        (ROWS.format(9), "ряд 1|[…]|ряд 19|ряд 20", "ряд 1|[…]|ряд 8|ряд 9"),
        (ROWS.format(5000), "ряд 0|ряд 1|[…]|ряд 5020", "ряд 1|ряд 2|[…]|ряд 5000"),
        (
            "for n in range(20): print('ряд', n, 'вес', n * 70)",
            "[…]|ряд 10 вес 500|[…]",
            "[…]|ряд 10 вес 700|[…]",
        ),
        (TWENTY + "print('город: Тула')", "[…]|город: Омск", "[…]|город: Тула"),
        (TWENTY + "print('всего шагов 20')", "[…]||шагов 20", "[…]|всего шагов 20"),
        ("print('шапка')\n" + TWENTY, "было|ряд 1|[…]", "шапка|ряд 1|[…]"),
        ("print('шапка')\n" + TWENTY, "лишнее|шапка|[…]", "шапка|[…]"),
        ("print('процесс', 7, 'готов')", "задача […] готов", "процесс […] готов"),
    ],
)
def test_a_changed_line_gives_way_to_the_one_that_resembles_it(update, code, old, new):
    assert (
        update(example(code, old))[:2] == update(example(code, new))[:2] == (0, example(code, new))
    )


@pytest.mark.parametrize(
    ("code", "old", "told"),
    [
        (TWENTY + "print('steps:', 21)", "шаг 1|шаг 2|[…]|шагов: 20", "what line 6 has"),
        ("print('Да.\\n4711')", "Да.|[…]|итого 5", "what line 6 has"),
        (ROWS.format(5), "ряд 1|[…]|итого 5", "what line 7 has"),
        ("print('а\\nб\\n\\nв')", "[…]||итого 5", "what line 6 has"),
        ("print('итого 6\\nвсего 7')", "итого 5|итого 7|[…]", "what line 5 has"),
        (
            "print('итого 9')\n" + TWENTY + "print('всё')",
            "[…]|ряд 20|итого 8|всё",
            "what line 8 has",
        ),
        ("print('Тула 7 шт\\nОмск 7 шт')", "Клин 7 шт|Тула 7 шт|[…]", "what line 4 has"),
        (ROWS.format(500) + "print('итого 500')", "ряд 1|[…]|ряд 20|итого 20", "add 480 lines"),
        ("print('итого 2')\n" + ROWS.format(30), "[…]|итого 5", "it would add 30 lines"),
    ],
)
def test_with_no_such_line_the_block_is_left_as_it_is(update, code, old, told):
    status, text, err = update(example(code, old))
    assert (status, text) == (1, example(code, old)) and told in err


def test_a_number_far_from_a_gap_is_rewritten(update):
    true = example(ROWS.format(200), "|".join(f"ряд {n}" for n in range(1, 150)) + "|[…]")
    assert update(true.replace("ряд 20\n", "ряд 999\n"))[:2] == (0, true)


def test_the_line_is_named_as_it_stands_in_the_saved_file(update):
    text = example("print('1\\n2\\n3')", "1") + example("print('а')", "[…]|итого 5", "b.py")
    _, saved, err = update(text)
    assert f"line {saved.splitlines().index('# итого 5') + 1} has" in err and saved != text


def test_a_stretch_too_large_to_search_loses_no_gap(update, monkeypatch):
    monkeypatch.setattr("coursekit.commands.diff.changes.MAX_PAIRS", 1)
    text = example(TWENTY + "print('итого 39')", "ряд 1|[…]|итого 40")
    assert update(text)[:2] == (1, text)


@pytest.mark.parametrize(("shown", "told"), [("[…]", "No whole line was"), ("", "Nothing was")])
def test_the_report_says_when_nothing_was_compared(cli, script, shown, told):
    path = script(example(TWENTY if shown else "x = 1", shown), "урок.md")
    code, out, _ = cli("diff", "--listings", path)
    assert code == 0 and f"1 match. {told} compared." in out


def test_a_lesson_that_mentions_another_encoding(update):
    text = example('print("да")  # open(name, encoding="cp1251")', "да")
    assert update(text)[:2] == (0, text)
