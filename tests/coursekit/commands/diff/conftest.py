import json

import pytest

from coursekit.commands.diff import sources
from coursekit.runner.scripts import Workspace


@pytest.fixture
def lesson(tmp_path):
    def write(content):
        path = tmp_path / "урок 5.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def diff(cli, lesson):
    """Return the exit code, and {example's number: (status, lines)} unless `partial`."""

    def run(content, *options):
        code, out, _ = cli("diff", lesson(content), "--json", "--no-exact", *options)
        others = [item for item in json.loads(out) if item["status"] != "partial"]
        return code, {item["example"][:2]: (item["status"], item["lines"]) for item in others}

    return run


@pytest.fixture
def in_this_process(monkeypatch, tmp_path_factory):
    """Run listings with no process of their own, for the tests of reading and writing text."""

    def run(tasks):
        for key, task in tasks:
            folder = tmp_path_factory.mktemp("listing")
            for name, data in task.files.items():
                (folder / name).write_bytes(data)
            yield key, task.job(Workspace(folder / task.script))

    monkeypatch.setattr(sources, "run_isolated", run)
