import html
import json
import re

import pytest

from coursekit.commands.diff.parse import find_examples
from tests.coursekit.commands.diff.sample import TEXT, number_of


def markdown(heading, text=TEXT):
    text = re.sub(r"(?m)^Пример (\w+\.py)\n\n", heading + r"\n```python\n", text)
    return re.sub(r"(?m)(^# Вывод:\n(?:#.*\n){2,})\n", r"\1```\n", text)


FORMS = {
    "utf-8": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "cp1251": lambda text: text.encode("cp1251"),
    "nbsp": lambda text: text.replace(" ", "\u00a0").encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "indented": lambda text: re.sub("(?m)^#", "    #", text).encode(),
    "heading": lambda text: markdown(r"### Пример `\1`", text).encode(),
    "titled heading": lambda text: markdown(r"## Пример \1: о чём он", text).encode(),
    "bold": lambda text: markdown(r"**Пример \1**", text).encode(),
    "bold name": lambda text: markdown(r"Пример **`\1`**:", text).encode(),
    "numbered heading": lambda text: markdown(r"### 4. Пример \1", text).encode(),
    "numbered example": lambda text: markdown(r"Пример 2. \1", text).encode(),
    "emoji and quotes": lambda text: markdown(r"### 📝 Пример «\1»", text).encode(),
    "title after a dash": lambda text: markdown(r"Пример \1 — окно", text).encode(),
    "link": lambda text: markdown(r"## Пример [\1](\1)", text).encode(),
}


@pytest.mark.parametrize("saved", FORMS.values(), ids=FORMS)
def test_the_form_of_the_file_changes_nothing(diff, saved):
    drifted = saved(TEXT.replace("30 знаков", "31 знак"))
    assert diff(drifted) == (1, {"03": ("drift", [number_of("30 знаков")])})


def test_a_missing_block_is_not_taken_from_the_next_example(diff):
    text = TEXT.replace("# Вывод:\n# КОРОТКИЙ ПРОМПТ", "# КОРОТКИЙ ПРОМПТ")
    assert diff(text) == (1, {"03": ("missing", [number_of("Пример 03")])})


def test_a_damaged_heading_is_no_pass(diff):
    stray = "missing", [number_of("СОБРАННОЕ ТРЕМЯ") - 1]
    assert diff(TEXT.replace("Пример 05_", "Прим 05_")) == (1, {"(n": stray, "05": ("missing", [])})


def test_an_example_with_no_script(diff):
    assert diff("Пример other.py\n# Вывод:\n# 1\n\n" + TEXT) == (1, {"ot": ("error", [1])})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "Looked for a line such as 'Пример 02_window.py'"),
        ("Текст без примеров.".encode(), "has no examples"),
        (b"PK\x03\x04\x98\x00\xff\x00\xd8", "not text"),
        (TEXT.encode("utf-16-le"), "UTF-16 with a BOM"),
        (b"#" * 10_000_001, "over 10 MB"),
    ],
    ids=["empty", "prose", "binary", "no bom", "large"],
)
def test_unusable_files(cli, lesson, content, cause):
    code, out, err = cli("diff", lesson(content))
    assert (code, out) == (2, "") and cause in err


@pytest.mark.parametrize("path", ["absent.md", "."])
def test_a_path_that_is_no_file(cli, path):
    code, _, err = cli("diff", path)
    assert code == 2 and "Cannot read" in err


def test_one_unusable_file_among_several(cli, lesson):
    code, out, err = cli("diff", "absent.md", lesson(TEXT), "--json")
    assert (code, len(json.loads(out))) == (2, 7) and "absent.md" in err


def as_page(text):
    def highlighted(found):
        lines = [f'<span class="c">{html.escape(line)}</span>' for line in found[2].splitlines()]
        code = "\n".join(lines)
        return f"<h3>Пример <code>{found[1]}</code></h3>\n<pre><code>{code}</code></pre>\n"

    page = re.sub(r"(?s)### (\S+)\n```python\n(.*?)```", highlighted, markdown(r"### \1", text))
    return f"<!DOCTYPE html><style>a {{}}</style>{page}"


def own_fence(text, margin):
    def split(found):
        lines = [margin + line[2:] for line in found[1].splitlines()]
        return "x = 1\n```\n\nВывод:\n\n```text\n" + "\n".join(lines) + "\n```"

    fenced = re.sub(
        r"(?s)```python\n.*?# Вывод:", "```python\n# Вывод:", markdown(r"## Пример \1", text)
    )
    return re.sub(r"(?s)# Вывод:\n(.*?)```", split, fenced)


@pytest.mark.parametrize(
    "saved", [as_page, lambda text: own_fence(text, ""), lambda text: own_fence(text, "# ")]
)
def test_a_web_page_and_output_in_its_own_fence(diff, saved):
    assert diff(saved(TEXT)) == (0, {})
    text = saved(TEXT.replace("30 знаков", "31 знак"))
    assert diff(text) == (1, {"03": ("drift", [text.partition("31 знак")[0].count("\n") + 1])})


def test_a_comment_in_a_listing_opens_no_example():
    text = "## Пример a.py\n```python\n# Пример b.py\nprint(1)\n```\n```\n1\n```"
    (example,) = find_examples(text.split("\n"))
    assert (example.name, example.block.lines) == ("a.py", ["1"])


def test_a_fence_under_another_heading_is_not_the_output():
    text = "## Пример a.py\n```python\nprint(1)\n```\n## Установка\n```\npip install x\n```"
    assert find_examples(text.split("\n"))[0].block is None


@pytest.mark.parametrize(
    ("stray", "line"),
    [("print(2)\n# Вывод:\n# 2\n", 6), ("**Вывод:**\n\n```\n2\n```\n", 8)],
)
def test_output_that_belongs_to_no_example_fails(diff, stray, line):
    text = f"Пример a.py\nprint(1)\n# Вывод:\n\n{stray}".replace("print(1)", "x = 1")
    assert diff(text, "--listings") == (1, {"a.": ("match", []), "(n": ("missing", [line])})


@pytest.mark.parametrize(
    "prose", ["Пример b.py — это другой скрипт.", "Пример a.py: ещё раз", "Пример b.py мы видели"]
)
def test_a_sentence_about_an_example_opens_none(prose):
    (example,) = find_examples(["## Пример a.py", prose, "```python", "x = 1", "```"])
    assert example.source == b"x = 1\n"
