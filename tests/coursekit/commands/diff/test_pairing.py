"""The listing that is run is the one that a reader sees, and the rest is counted."""

import json

import pytest

from tests.server import completion

pytestmark = pytest.mark.usefixtures("in_this_process")

HEAD = "## Пример a.py\n\n"
OLD, NEW = "```python\nprint('старое')\n```\n", "```python\nprint('новое')\n```\n"
OUT = "```text\nновое\n```\n"
SKIP = "<!-- coursekit: skip -->\n"
IN_A_TAB = "".join(f"\t{line}\n" for line in NEW.splitlines())


@pytest.fixture
def check(cli, script):
    """Return the exit code, the rows, and the text after `--update`."""

    def run(text, *options):
        path = script(text, "урок.md")
        code, out, _ = cli("diff", "--listings", "--json", path, *options)
        return code, json.loads(out or "[]"), path.read_text("utf-8")

    return run


@pytest.mark.parametrize(
    ("body", "not_run"),
    [
        (f"<!--\n{OLD}-->\n{NEW}{OUT}", []),
        (f"{NEW}<!-- раньше:\n\n{OLD}\n{OUT}-->\n{OUT}", []),
        (f"<!--\n## Пример b.py\n# Вывод:\n-->\n{NEW}{OUT}", []),
        (f"Было:\n{SKIP}{OLD}Стало:\n{NEW}{OUT}", [5]),
        (f"{NEW}Строка:\n{SKIP}\n{OLD}Вывод:\n{OUT}", [9]),
        (f"{SKIP}{OLD}{NEW}```\n# Вывод:\nновое\n```\n", [4]),
        (f"{NEW}{OUT}{SKIP}```\n# Вывод:\n# иное\n```\n", [10]),
        (f"{NEW}Вывод:\n{OUT.replace('text', 'json')}", []),
        (f"{NEW}Запустите:\n```sh\n# так\npython a.py\n```\nВывод:\n{OUT}", [7]),
        (f"{NEW}Запустите:\n```\npython a.py\n```\nВывод:\n{OUT}", [7]),
        (f'=== "Python"\n\n{IN_A_TAB}\n{OUT}', []),
        (f'=== "Python"\n{IN_A_TAB.expandtabs(4)}\n{OUT}', []),
        (f"<details>\n{NEW}{OUT}</details>\n", []),
        (f"<!-- не закрыт\n{NEW}{OUT}", []),
        (NEW.replace("print", "'''\n    ```\n<!--\n-->'''\nprint") + OUT, []),
        (
            f"{NEW}Вывод:\n{OUT}## Отступление\n{OLD}\n```\nimport os\n```\n```\nusage: a b\n```\n",
            [11, 15, 18],
        ),
    ],
)
def test_the_one_visible_listing_is_run(check, body, not_run):
    right = HEAD + body
    code, (row,), text = check(right, "--update")
    assert (code, row["not_run"], text) == (0, not_run, right)
    before, _, after = right.rpartition("\nновое\n")
    assert check(f"{before}\nстарое\n{after}")[0] == 1
    assert check(f"{before}\nстарое\n{after}", "--update")[2] == right


def test_a_command_is_passed_over_before_unannounced_output(check):
    assert check(f"{HEAD}{NEW}Запустите:\n```sh\nuv run a.py\n```\nПолучится:\n{OUT}")[0] == 0


def test_an_empty_fence_is_one_finding(check):
    code, (row,), _ = check(f"{HEAD}{NEW}Вывод:\n```\n```\n")
    assert (code, row["example"], row["status"]) == (1, "a.py", "drift")


def test_another_headings_listing_and_output_are_not_the_examples(check):
    code, rows, _ = check(f"{HEAD}{OLD}## Отступление\n{NEW}Вывод:\n{OUT}")
    assert (code, [row["status"] for row in rows]) == (1, ["missing", "missing"])


def test_two_fences_with_no_language_are_named_and_nothing_is_written(check):
    text = f"{HEAD}{OLD}{NEW}```\n# Вывод:\nстарое\n```\n".replace("python", "")
    code, (row,), after = check(text, "--update")
    assert (code, after) == (1, text) and "lines 3, 6" in row["detail"]


RIVALS = [
    f"Было:\n{OLD}Стало:\n{NEW}{OUT}",
    f"### Было\n{OLD}### Стало\n{NEW}\nВывод:\n{OUT}",
    f"{OLD}{NEW}```\n# Вывод:\nновое\n```\n",
    f"{OLD.replace('python', 'ipython')}{NEW}{OUT}",
    f"{OLD}```python\nprint('новое')\n# Вывод:\n# новое\n```\n",
]


@pytest.mark.parametrize("body", RIVALS)
def test_the_nearest_of_several_listings_may_pass_and_is_never_rewritten(check, body):
    code, (row,), _ = check(HEAD + body)
    assert code == 0 and len(row["not_run"]) == 1
    stale = (HEAD + body).replace("новое\n", "иное\n")
    code, (row,), text = check(stale, "--update")
    assert (code, row["status"], text) == (1, "missing", stale) and "join them" in row["detail"]


FRAGMENT = "Обратите внимание на строку:\n```python\nLIMIT = 2\n```\nВывод:\n"


@pytest.mark.parametrize("output", [OUT, "```text\n```\n", "```text\n[…]\n```\n"])
def test_a_quoted_line_that_prints_nothing_is_no_match(check, output):
    text = f"{HEAD}{NEW}{FRAGMENT}{output}"
    code, (row,), after = check(text, "--update")
    assert (code, row["status"], after) == (1, "missing", text) and "lines 3, 7" in row["detail"]


def test_nor_does_it_cost_the_example_its_answers(check, provider, tmp_path):
    asks = (
        "```python\nimport course_model\nprint(course_model.build_model().invoke('?').text)\n```\n"
    )
    provider.reply = completion("новое")
    check(f"{HEAD}{asks}{OUT}", "--record")
    answers, text = (tmp_path / "урок.md.answers.json").read_bytes(), f"{HEAD}{asks}{FRAGMENT}{OUT}"
    code, _, after = check(text, "--record", "--update")
    assert (code, after, (tmp_path / "урок.md.answers.json").read_bytes()) == (1, text, answers)


def test_nor_is_an_example_rewritten_that_imports_it(check):
    helper = "## Пример h.py\n```python\nLIMIT = 7\n```\nИли:\n```python\nLIMIT = 2\n```\n"
    text = f"{helper}{HEAD}```python\nimport h\nprint(h.LIMIT)\n```\n```text\n2\n```\n"
    code, rows, after = check(text, "--update")
    assert (after, [row["status"] for row in rows]) == (text, ["missing", "missing"])


@pytest.mark.parametrize(
    ("body", "line"),
    [
        (f"{NEW}{OUT}Если заменить слово, получится:\n```text\nложь\n```\n", 10),
        ("```python\nprint(1)\n# Вывод:\n# 1\nprint('ложь')\n```\n", 7),
        ("```python\nprint(1)\n# Вывод:\n# 1\n\n# ложь\n```\n", 8),
        (f"{NEW}{OUT}## Итоги\n```text\nложь\n```\n", 10),
    ],
)
def test_a_fenced_line_that_is_not_used_is_named(check, body, line):
    code, (row,), _ = check(HEAD + body)
    assert (code, row["not_run"]) == (0, [line])


FAILING = "## Пример b.py\n```python\n1 / 0\n# Вывод:\n# ZeroDivisionError\n```\n"


def test_a_refused_example_can_be_left_out_and_is_counted(cli, script, provider):
    provider.reply = completion()
    path = script(f"{HEAD}{NEW}{OUT}{OLD}{FAILING}", "урок.md")
    code, out, _ = cli("diff", "--listings", "--record", path)
    assert code == 1 and "put <!-- coursekit: skip --> before its heading" in out
    script(f"{HEAD}{NEW}{OUT}{OLD}<!-- coursekit: skip -->\n\n{FAILING}", "урок.md")
    code, out, _ = cli("diff", "--listings", path)
    assert code == 0 and "2 blocks were neither run nor compared: lines 9-10, 14-18." in out
    assert cli("diff", "--listings", "--only", "b", path).code == 2


def test_a_skipped_example_keeps_its_answers(check, provider, tmp_path):
    other = f"## Пример b.py\n{NEW}{OUT}"
    check(f"{HEAD}{NEW}{OUT}{other}", "--record")
    assert check(f"<!-- coursekit: skip -->\n{HEAD}{NEW}{OUT}{other}", "--record")[0] == 0
    assert '"a.py"' in (tmp_path / "урок.md.answers.json").read_text("utf-8")


def test_the_marker_works_in_a_web_page(check):
    page = "<html><!-- coursekit: skip --><h2>Пример b.py</h2><pre>print(1 / 0)</pre>"
    code, (row,), _ = check(f"{page}<h2>Пример a.py</h2><pre>print(1)</pre><pre>1</pre>")
    assert (code, row["not_run"]) == (0, [1])
