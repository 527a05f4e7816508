"""How a process ends. These scripts import no LangChain, so each process is cheap."""

import subprocess
import sys

import pytest

from coursekit.base.errors import ROOT
from tests.server import KEY

SETUP = "from coursekit.base import startup; startup.set_up()\n"


@pytest.mark.parametrize("encoding", ["cp1251", "cp866", "cp1252"])
def test_any_text_prints_on_any_stdout(python, encoding):
    result = python("-c", SETUP + r"print('\u044f \u2600')", PYTHONIOENCODING=encoding)
    assert result == (0, "я ☀\n", "")


def test_ctrl_c(python):
    # A background job inherits an ignored Ctrl-C, so start as Python does in a terminal.
    terminal = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    source = terminal + SETUP + "signal.raise_signal(signal.SIGINT); print('went on')"
    assert python("-c", source) == (130, "", "")


@pytest.mark.parametrize("lines", [1, 100_000])
def test_a_closed_pipe(lines):
    source = SETUP + f"input()\nfor _ in range({lines}): print('line')"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", source], cwd=ROOT, **pipes) as process:
        process.stdout.close()
        process.stdin.write(b"\n")
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_students_bug_keeps_its_traceback(python):
    source = SETUP + "import os\ndef mine(): int(os.environ['OPENAI_API_KEY'])\nmine()"
    code, _, err = python("-c", source, OPENAI_API_KEY=KEY)
    assert code == 1 and "Traceback" in err and "in mine" in err and KEY not in err


def test_missing_packages_are_explained(python):
    code, _, err = python("-S", ROOT / "lesson_05" / "02_window.py")
    assert code == 1 and "pip install -r" in err and "Traceback" not in err


def test_a_provider_failure_in_a_process_of_its_own(python, provider):
    provider.reply = 401, {"error": {"message": f"wrong key {KEY}"}}
    code, _, err = python("02_window.py", cwd=ROOT / "lesson_05")
    assert code == 1
    assert err.splitlines()[0] == (
        "Ошибка: сервер не принял ключ (статус 401). Ответ сервера: wrong key ***"
    )
    assert len(err.splitlines()) == 2


def test_an_invalid_argument_is_not_taken_for_a_closed_pipe(python):
    code, _, err = python("-c", "import course_model; raise OSError(22, 'bad file name')")
    assert code == 1 and "bad file name" in err
