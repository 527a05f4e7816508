import io
import os
import socket
import subprocess
import sys
from collections import namedtuple

import pytest

from coursekit.answers import students
from coursekit.base import env_file as envfile
from coursekit.base import secrets
from coursekit.base.environment import offline_environment
from coursekit.base.errors import ROOT, warned
from coursekit.cli import main
from coursekit.offline.model import OfflineModel
from coursekit.repeat import record
from coursekit.runner import isolation
from coursekit.runner.examples import find_example
from coursekit.runner.scripts import run_script
from tests.server import KEY, Server

Result = namedtuple("Result", "code out err")


def pytest_addoption(parser):
    parser.addoption(
        "--start-method", help="fork, forkserver or spawn; by default the system's own"
    )


def pytest_configure(config):
    isolation.START_METHOD = config.getoption("--start-method", None) or isolation.START_METHOD


read_answers = students._answers_for


def outside_the_clone(file, *args):
    """The tests run on the fake model, unless they ask for `shipped_answers`."""
    return None if file.parent == ROOT / "lesson_05" else read_answers(file, *args)


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No key, no `.env`, no recorded answers, no proxy and no other host."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        assert host in ("127.0.0.1", "localhost", b"127.0.0.1"), f"a test reached for {host}"
        return resolve(host, *args, **kwargs)

    with offline_environment():
        monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
        monkeypatch.chdir(tmp_path)
        del os.environ["MODEL_NAME"]
        monkeypatch.setattr(students, "_answers_for", outside_the_clone)
        monkeypatch.setattr(record, "STUDENTS_HASH_SEEDS", (None,))  # each seed takes a new Python
        warned.clear()
        secrets._remembered.clear()
        secrets._keys.clear()
        read_answers.cache_clear()
        yield
        monkeypatch.undo()


@pytest.fixture
def shipped_answers(isolated, monkeypatch):
    monkeypatch.setattr(students, "_answers_for", read_answers)


@pytest.fixture
def env_file(monkeypatch, tmp_path):
    """Write a `.env`. Files of that name outside the test's folder stay out of sight."""
    is_file = envfile.Path.is_file

    def only_ours(path):
        return is_file(path) and (tmp_path in path.parents or not path.name.startswith(".env"))

    monkeypatch.setattr(envfile.Path, "is_file", only_ours)
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")

    def write(content, name=".env"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def server():
    server = Server()
    yield server
    server.stop()


@pytest.fixture
def provider(server, monkeypatch):
    """The loopback server, set as the provider."""
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0)
    monkeypatch.setenv("MODEL_NAME", "test-model")
    monkeypatch.setenv("MODEL_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return server


@pytest.fixture
def cli(capsys):
    def call(*args):
        code = main([str(arg) for arg in args])
        return Result(code, *capsys.readouterr())

    return call


@pytest.fixture
def script(tmp_path):
    def write(source, name="mine.py"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source, encoding="utf-8")
        return path

    return write


@pytest.fixture
def example(script):
    """Return an example's lines of output, after any `(old, new)` edits of its source."""

    def run(name, *edits):
        path = find_example(name)
        if edits:
            source = path.read_text(encoding="utf-8")
            for old, new in edits:
                assert old in source
                source = source.replace(old, new)
            path = script(source)
        stdout = io.StringIO()
        outcome = run_script(path, stdout=stdout)
        assert outcome.exit_code == 0, outcome.message
        return stdout.getvalue().splitlines()

    return run


@pytest.fixture
def received(monkeypatch):
    """Every request that reaches the offline model, as (class name, text) pairs."""
    requests = []
    answer = OfflineModel.answer

    def record(self, request):
        requests.append([(type(message).__name__, message.text) for message in request.messages])
        return answer(self, request)

    monkeypatch.setattr(OfflineModel, "answer", record)
    return requests


@pytest.fixture
def python():
    """Run a real process. It costs seconds, so it is for what only a process can show."""

    def run(*args, cwd=ROOT, **env):
        done = subprocess.run(
            [sys.executable, *map(str, args)],
            cwd=cwd,
            env={"MODEL_NAME": "offline", **os.environ, **env},
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    return run
