import json
from pathlib import Path

import pytest

from coursekit.base.environment import environment, offline_environment
from tests.coursekit.repeat.lesson import ANSWERS, LESSON, OPENING


@pytest.fixture
def check(cli):
    """Return the example's row. Without `--record` there is no provider, as in CI."""

    def run(*options):
        with environment() if "--record" in options else offline_environment():
            code, out, err = cli("diff", "--listings", "--json", "--exact", LESSON, *options)
        (row,) = json.loads(out)
        assert code == (0 if row["status"] == "match" else 1), err
        return row

    return run


@pytest.fixture
def record(check, provider, script):
    def run(code):
        script(f"Пример a.py\n{OPENING}{code}\n# Вывод:\n\n", LESSON.name)
        return check("--record", "--update")

    return run


@pytest.fixture
def check_edits(cli):
    """Return a row for each `(old, new)` edit of the recorded example, from one command."""

    def run(*edits):
        text, stored = LESSON.read_text("utf-8"), json.loads(ANSWERS.read_bytes())
        assert all(old in text for old, _ in edits)
        keys = ["a.py", *(f"a.py#{number}" for number in range(2, len(edits) + 1))]
        stored["scripts"] = dict.fromkeys(keys, stored["scripts"]["a.py"])
        Path("edits.md.answers.json").write_text(json.dumps(stored), "utf-8")
        Path("edits.md").write_text("".join(text.replace(*edit, 1) for edit in edits), "utf-8")
        with offline_environment():
            return json.loads(cli("diff", "--listings", "--json", "edits.md").out)

    return run
