import json
import re
from pathlib import Path

import pytest

from coursekit.base.errors import ROOT
from coursekit.runner.examples import every_example, numbered

PAGES = ["README.md", "lesson_05/README.md", "lesson_05/extras.md"]
PAGES += [f"docs/{path.name}" for path in sorted((ROOT / "docs").glob("*.md"))]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_ci_calls_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest -n auto$", read("README.md"), re.MULTILINE)
    assert command in read(".ci/run").splitlines()


def test_the_guide_has_the_seven_and_its_second_page_the_rest():
    def examples(page):
        return sorted(re.findall(r"(?m)^### Пример (\S+):", read(f"lesson_05/{page}")))

    assert examples("README.md") == [path.name for path in numbered()]
    assert examples("README.md") + examples("extras.md") == [path.name for path in every_example()]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        target = (ROOT / page).parent / name if name else ROOT / page
        headings = re.findall(r"(?m)^#+ (.*)", read(target))
        assert anchor in ["", *(text.lower().replace(" ", "-") for text in headings)]


def test_diff_finds_each_example_on_its_page(cli, shipped_answers):
    code, out, _ = cli("diff", "--json", "--only", "02,extra_currency,solution_prompt_report")
    assert code == 0
    assert [(Path(row["lesson"]).name, row["example"]) for row in json.loads(out)] == [
        ("README.md", "02_window.py"),
        ("extras.md", "extra_currency.py"),
        ("extras.md", "solution_prompt_report.py"),
    ]
    assert "README.md" not in cli("diff", "--only", "extra_store").out


def test_the_errata_name_each_of_their_tests():
    tests = re.findall(r"^def (test_\w+)", read("tests/claims/test_errata.py"), re.MULTILINE)
    assert re.findall(r"`(test_\w+)`", read("docs/errata.md")) == tests
