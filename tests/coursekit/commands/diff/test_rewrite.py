"""`--update` writes output, and nothing else."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("in_this_process")

LISTING = "## Пример a.py\n```python\nprint('раз\\nдва\\nтри')\n```\n"
OLD, NEW = "раз\nдва\nпять\n", "раз\nдва\nтри\n"


@pytest.fixture
def update(cli, script):
    """Return the exit code, the new text, and stderr."""

    def run(text):
        path = script(text, "урок.md")
        code, _, err = cli("diff", "--listings", "--update", path)
        return code, path.read_bytes().decode().replace("\r\n", "\n"), err

    return run


@pytest.mark.parametrize(
    "rest",
    [
        f"Создайте `.env`:\n```\nCITY=Тула\n```\nПолучится:\n```\n{OLD}```\n",
        f"```text\nCITY=Тула\n```\n```text\n{OLD}```\n",
        "Создайте `.env`:\n```text\nCITY=Тула\nраз\n```\n",
        "Допишите:\n```python\n# ваш код\n```\n",
        f"```text\n{NEW}```\nЕсли заменить слово:\n```\n# Вывод:\n{OLD}```\n",
        f"Вывод:\n```\n{NEW}```\nЕсли заменить слово:\n```\n# Вывод:\n{OLD}```\n",
        "```console\npip install rich\n```\n",
        "```bash\n# запустите его\n```\n",
        "```\npython a.py\n```\n",
        f"Вывод:\n```console\n$ uv run main.py\n{OLD}```\n",
        f"```text\n{OLD}\nАбзац после незакрытого блока.\n",
        f"```text\n# Вывод:\n{OLD}\nАбзац.\n```python\nx = 1\n```\n",
    ],
)
def test_a_fence_that_may_be_something_else_is_left_alone(update, rest):
    code, text, err = update(LISTING + rest)
    assert (code, text) == (1, LISTING + rest) and "put '# Вывод:'" in err
    assert err.startswith("Left alone: a.py in ")


@pytest.mark.parametrize(
    ("form", "old"),
    [
        ("```\n{}```\n", "иное\n"),
        ("Вывод:\n```text\n{}```\n", ""),
        ("**Вывод:**\n```console\n{}```\nЕщё:\n```\nx\n```\n", "иное\n"),
        ("Создайте `.env`:\n```\nCITY=Тула\n```\n```\n# Вывод:\n{}```\n", "иное\n"),
        ("Получится:\n```\n{}```\nЕщё:\n```\nx\n```\n", OLD),
    ],
)
def test_a_fence_that_is_plainly_output_is_rewritten(update, form, old):
    assert update(LISTING + form.format(old))[:2] == (0, LISTING + form.format(NEW))


@pytest.mark.parametrize("mark", ["> ", "> > ", "  > "])
@pytest.mark.parametrize(
    "example",
    [
        LISTING + "\n```text\n{}\n\nконец\n```",
        "**Пример a.py**\n```python\nprint('раз\\nдва\\nтри')\n# Вывод:\n# {}\n#\n# конец\n```",
    ],
)
def test_an_example_in_a_block_quote(update, example, mark):
    def quoted(first):
        lines = example.replace("раз\\nдва\\nтри", "раз\\n\\nконец").format(first).split("\n")
        return (
            "".join(f"{mark}{line}".rstrip() + "\n" for line in ["[!TIP]", *lines]) + "\nТекст.\n"
        )

    assert update(quoted("раз"))[:2] == update(quoted("ноль"))[:2] == (0, quoted("раз"))


def test_a_quote_inside_a_listing_stays_the_listings(update):
    text = 'Пример a.py\nprint("""\n> цитата\n""".strip())\n# Вывод:\n# > цитата\n'
    assert update(text)[:2] == (0, text)


def test_a_line_that_is_written_over_counts_as_it_ends_up(update):
    opening = "Пример a.py\nfor n in (1, 50, 100): print(f'\\r{n}%', end='')\nprint('\\r\\nвсё')\n"
    text = opening + "# Вывод:\n# {}\n# всё\n\nПример b.py\nprint(2)\n# Вывод:\n# 2\n"
    right = text.replace("# {}", "# 100%")
    assert update(text.replace("# {}", "# 5"))[:2] == update(right)[:2] == (0, right)


def test_output_that_cannot_stand_in_a_block_holds_up_no_other(update):
    text = (
        "Пример a.py\nprint('Пример c.py')\n# Вывод:\n# 0\n\nПример b.py\nprint(2)\n# Вывод:\n# 1\n"
    )
    code, after, err = update(text)
    assert (code, after) == (1, text.replace("# 1", "# 2")) and "Left alone: a.py" in err
    backups = sorted(Path().glob("*.bak"))
    assert (
        "would be read as the end" in update(after)[2] and sorted(Path().glob("*.bak")) == backups
    )


@pytest.mark.parametrize(
    ("block", "line"),
    [
        ("# Вывод:\n<<<<<<< HEAD\n# 1\n=======\n# 2\n>>>>>>> other\n", 5),
        ("# Вывод:\n# 1\n<<<<<<< HEAD\n=======\n# 2\n>>>>>>> other\n", 6),
        ("# Вывод:\n# 1\n=======\n# 2\n>>>>>>> other\n", 6),
        ("```\n```text\n1\n>>>>>>> other\n", 7),
    ],
)
def test_a_merge_conflict_is_refused_by_its_line(update, block, line):
    text = f"## Пример a.py\n```python\nprint(1)\n{block}```\n"
    code, after, err = update(text)
    assert (code, after) == (2, text) and f"line {line}: the output of a.py has a merge" in err


def test_a_row_of_equals_signs_may_be_output(cli, script):
    path = script("## Пример a.py\n```python\nprint('=' * 7)\n```\n```\n=======\n```\n", "урок.md")
    assert json.loads(cli("diff", "--listings", "--json", path).out)[0]["status"] == "match"


def example(code, output):
    return f"## Пример a.py\n```python\nimport sys\n{code}\n# Вывод:\n{output}```\n"


LOGS = "print('раз')\nprint('12:05:07 связь потеряна', file=sys.stderr)\nprint('два')"


@pytest.mark.parametrize("shown", ["12:05:07", "[…]"])
def test_a_line_of_stderr_stays_and_is_named(update, cli, shown):
    true = example(LOGS, f"# раз\n# {shown} связь потеряна\n# два\n")
    assert update(true.replace("# раз", "# р").replace("# два", "# д"))[:2] == (0, true)
    assert "the script writes line 9 to stderr" in cli("diff", "--listings", "урок.md").out


def test_so_does_one_with_another_time_and_it_fails(update):
    text = example(LOGS, "# раз\n# 09:41:33 связь потеряна\n# два\n")
    code, after, err = update(text)
    assert (code, after) == (1, text) and "line 9 may be from stderr" in err


def test_a_warning_is_a_line_of_stderr(update):
    text = example("__import__('warnings').warn('старо')", "# […] UserWarning: старо\n")
    assert update(text)[:2] == (0, text)


@pytest.mark.parametrize("rest", ["# 1\n\n# 2\n", "# 1\n# 2\n# 3\nprint(3)\n"])
def test_a_fence_that_goes_on_below_the_output_is_left_alone(update, rest):
    text = example("print('1\\n2')", rest)
    code, after, err = update(text)
    assert (code, after) == (1, text) and "goes on below the output" in err


def test_brackets_that_the_script_prints_are_no_wildcard(update):
    code = "print([...][0] and '[...]')\nprint('ещё')"
    assert update(example(code, "# [...]\n"))[:2] == (0, example(code, "# [...]\n# ещё\n"))


def test_a_listing_that_prints_nothing_erases_no_output(update):
    text = "## Пример a.py\n```python\ntable = str([1, 2])\n```\n```\n[1, 2]\n```\n"
    code, after, err = update(text)
    assert (code, after) == (1, text) and "it prints nothing" in err
