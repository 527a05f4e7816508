"""Runs a script in this process as `python script.py` would, for every command and the tests.

LangChain takes far longer to import than an example takes to run, so it is imported once.
"""

import contextlib
import runpy
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from coursekit.base.errors import ROOT, describe
from coursekit.base.process import ReaderLeft, environment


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
        except (KeyboardInterrupt, ReaderLeft):
            raise
        except BaseException as error:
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
        with environment(), contextlib.chdir(Path.cwd()):
            yield
    finally:
        sys.argv, sys.path[:] = argv, import_path
        for name in sys.modules.keys() - modules:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if name == "course_model" or (file and Path(file).parent == home):
                del sys.modules[name]
