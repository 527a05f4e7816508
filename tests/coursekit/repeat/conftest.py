import json

import pytest

from coursekit.base.environment import environment, offline_environment
from tests.coursekit.repeat.lesson import LESSON, OPENING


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
