import functools
import json

import pytest

from coursekit.commands.diff import targets
from coursekit.commands.diff.runs import Script
from coursekit.harness.scripts import Workspace


@functools.cache
def script_at(path):
    return Script(Workspace(path))


@pytest.fixture
def cached_runs(monkeypatch):
    """For tests that only vary the lesson: the examples run once for all of them."""
    monkeypatch.setattr(targets, "Script", lambda workspace: script_at(workspace.script))


@pytest.fixture
def lesson(tmp_path):
    def write(content):
        path = tmp_path / "урок 5.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def diff(cli, lesson):
    """Return the exit code, and {example's number: (status, lines)} for all but the matches."""

    def run(content, *options):
        code, out, _ = cli("diff", lesson(content), "--json", *options)
        others = [item for item in json.loads(out) if item["status"] != "match"]
        return code, {item["example"][:2]: (item["status"], item["lines"]) for item in others}

    return run
