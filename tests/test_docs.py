import re

import pytest

from coursekit.base.errors import ROOT
from coursekit.harness.examples import every_example, numbered


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def undated(text):
    return re.sub(r"\d{4}-\d\d-\d\d", "DATE", text)


def test_the_readme_shows_the_output_of_02(example):
    assert "\n".join(["```text", *example("02"), "```"]) in read("README.md")


def test_ci_calls_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest$", read("README.md"), re.MULTILINE)
    assert command in read(".ci/run").splitlines()


def test_the_guide_has_every_example():
    headings = re.findall(r"^### Пример (\S+):", read("lesson_05/README.md"), re.MULTILINE)
    assert sorted(headings) == [path.name for path in every_example()]


@pytest.mark.parametrize("path", numbered(), ids=lambda path: path.stem)
def test_the_guide_shows_even_the_masked_text_as_it_is_printed(path, example):
    block = "".join(f"# {line}".rstrip() + "\n" for line in example(path.name))
    assert undated(f"# Вывод:\n{block}```") in undated(read("lesson_05/README.md"))


def edits():
    """The guide's «Попробуйте» items: the example, the edit, and what appears or goes."""
    item = r"- Замените `(.+?)` на `(.+?)`\.\s+(Появится|Пропадёт)\s+`(.+?)`"
    for section in read("lesson_05/README.md").split("### Пример ")[1:8]:
        found = re.findall(item, section)
        assert 2 <= len(found) == section.count("- Замените")
        yield from ((section[:2], *parts) for parts in found)


@pytest.mark.parametrize(("name", "old", "new", "change", "text"), list(edits()))
def test_each_suggested_edit_does_what_the_guide_says(example, name, old, new, change, text):
    shown = [text in "\n".join(lines) for lines in (example(name), example(name, (old, new)))]
    assert shown == ([False, True] if change == "Появится" else [True, False])


def test_diff_checks_the_guide_by_default(cli):
    code, out, _ = cli("diff", "--only", "extra_currency,solution_prompt_report")
    assert code == 0 and "README.md" in out and "2 match" in out


def test_the_errata_name_each_of_their_tests():
    tests = re.findall(r"^def (test_\w+)", read("tests/claims/test_errata.py"), re.MULTILINE)
    assert re.findall(r"`(test_\w+)`", read("docs/errata.md")) == tests
