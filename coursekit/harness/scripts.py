"""Runs a script in this process as `python script.py` would, for every command and the tests.

LangChain takes far longer to import than an example takes to run, so it is imported once.
"""

import contextlib
import os
import runpy
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from coursekit.base.process import describe, reader_left
from coursekit.harness.examples import ROOT

# Prefixes and suffixes of the variables that could send a request or pay for one.
PROVIDER_PREFIXES = ("MODEL_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_")
SECRET_SUFFIXES = ("_KEY", "_TOKEN", "_SECRET")


@dataclass(frozen=True)
class Outcome:
    error: BaseException | None = None  # what ended the script, a SystemExit included

    @property
    def exit_code(self) -> int:
        if isinstance(self.error, SystemExit) and isinstance(self.error.code, int | None):
            return self.error.code or 0
        return 1 if self.error else 0

    @property
    def skipped(self) -> bool:
        """The script chose to exit because an optional package is not installed."""
        return isinstance(self.error, SystemExit) and isinstance(self.error.__cause__, ImportError)

    @property
    def message(self) -> str:
        """What would have been printed on stderr at exit."""
        if isinstance(self.error, SystemExit):
            return "" if isinstance(self.error.code, int | None) else f"{self.error.code}\n"
        return describe(self.error) if self.error else ""


def run_script(
    path: Path, args: Sequence[str] = (), stdout: TextIO | None = None, home: Path | None = None
) -> Outcome:
    """Run the script with fresh globals. Ctrl-C and a closed pipe end the caller too."""
    with as_script(path, args, home), contextlib.redirect_stdout(stdout or sys.stdout):
        try:
            runpy.run_path(str(path), run_name="__main__")
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if reader_left(error):
                raise
            frames = error.__traceback__
            while frames and frames.tb_frame.f_code.co_filename != str(path):
                frames = frames.tb_next
            return Outcome(error.with_traceback(frames))
    return Outcome()


@contextlib.contextmanager
def as_script(path: Path, args: Sequence[str] = (), home: Path | None = None) -> Iterator[None]:
    """Give a script its argv and import path, and afterwards undo what it changed.

    If the script is a copy, `home` is the original's folder, which is searched last.
    """
    home = home or path.parent
    argv, import_path, modules = sys.argv, sys.path[:], set(sys.modules)
    sys.argv = [str(path), *args]
    sys.path.insert(0, str(path.parent))
    sys.path += [str(ROOT), str(home)]  # with ROOT, a script in any folder finds course_model
    try:
        with _restored_environment(), contextlib.chdir(Path.cwd()):
            yield
    finally:
        sys.argv, sys.path[:] = argv, import_path
        for name in sys.modules.keys() - modules:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if name == "course_model" or (file and Path(file).parent == home):
                del sys.modules[name]


@contextlib.contextmanager
def offline_environment() -> Iterator[None]:
    """Select the offline model, with no keys, no tracing service and no `.env`."""
    with _restored_environment():
        for name in list(os.environ):
            if name.startswith(PROVIDER_PREFIXES) or name.endswith(SECRET_SUFFIXES):
                del os.environ[name]
        os.environ.update(MODEL_NAME="offline", PYTHON_DOTENV_DISABLED="1")
        yield


@contextlib.contextmanager
def _restored_environment() -> Iterator[None]:
    saved = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - saved.keys():
            del os.environ[name]
        os.environ.update({k: v for k, v in saved.items() if os.environ.get(k) != v})
