import json

import pytest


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
