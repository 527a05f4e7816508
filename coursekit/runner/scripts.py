"""Runs a script in this process as `python script.py` would, for every command and the tests.

LangChain takes far longer to import than an example takes to run, so it is imported once.
"""

import ast
import asyncio
import contextlib
import functools
import io
import os
import runpy
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import FrameType, TracebackType
from typing import Any, TextIO

from coursekit.base.environment import environment
from coursekit.base.errors import ROOT, describe
from coursekit.base.secrets import remember_secrets
from coursekit.base.startup import ReaderLeft

CELL = "# %% ячейка "  # opens each cell in the script that is made from a notebook
_OUR_FOLDERS = [ROOT / "coursekit" / name for name in ("runner", "observe", "repeat")]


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
        """Tell whether the script chose to exit because an optional package is not installed."""
        return isinstance(self.error, SystemExit) and isinstance(self.error.__cause__, ImportError)

    @property
    def message(self) -> str:
        """Return what would have been printed on stderr at exit."""
        if isinstance(self.error, SystemExit):
            return "" if isinstance(self.error.code, int | None) else f"{self.error.code}\n"
        return describe(self.error) if self.error else ""


class Output(io.BytesIO):
    """Takes what a script prints. It holds bytes, as scripts reach for `sys.stdout.buffer`."""

    def __init__(self, limit: int = sys.maxsize, overflow: Callable[[], None] = sys.exit) -> None:
        self._limit, self._overflow = limit, overflow
        self.length = 0  # in characters
        self.on_write: Callable[[], None] = lambda: None

    def write(self, data: Any) -> int:
        if self.tell() + len(data) > self._limit:
            self._overflow()
        self.on_write()
        self.length += len(bytes(data).decode(errors="replace"))
        return super().write(data)

    def close(self) -> None:
        """Stay open when a stream on top is dropped."""

    def text(self) -> str:
        return self.getvalue().decode(errors="replace")

    def anew(self) -> TextIO:
        """Drop what it holds, and return a stream that writes to it."""
        self.length = 0
        self.seek(0)
        self.truncate()
        return io.TextIOWrapper(self, "utf-8", "replace", newline="\n", write_through=True)


class Log(Output):
    """Takes a script's stderr, and keeps the first megabyte."""

    def write(self, data: Any) -> int:
        return super().write(data) if self.tell() < 2**20 else len(data)

    def fileno(self) -> int:  # a script may hand its stderr to a process, as MCP's client does
        return nowhere().fileno()


class Workspace:
    """A script that is run several times, with what takes its output."""

    def __init__(self, script: Path) -> None:
        self.script = script
        self.output = Output()  # one for all runs: `logging` keeps the first stream that it got
        self.stderr = Log()
        self.inputs = 0  # how often this run has called `input`, where that is counted
        self.files: dict[str, bytes] = {}  # what each run starts with, where it runs on a copy
        self.stray_write = ""  # says which write outside its folders was stopped, if one was
        self.wanted_network = False  # it tried to connect, and was stopped
        self.order = 0  # which of the known orders its threads start in
        self.has_own_builder = False  # a `course_model.py` of the user's is to be run

    def start_run(self) -> TextIO:
        self.inputs = 0
        return self.output.anew()


def run_script(path: Path, args: Sequence[str] = (), stdout: TextIO | None = None) -> Outcome:
    """Run the script with fresh globals. Ctrl-C and a closed pipe end the caller too."""
    with script_context(path, args), contextlib.redirect_stdout(stdout or sys.stdout):
        try:
            _execute(path)
        except (KeyboardInterrupt, ReaderLeft):
            raise
        except BaseException as error:
            return Outcome(error.with_traceback(_own_frames(error.__traceback__, path)))
    return Outcome()


@functools.cache
def nowhere() -> TextIO:
    """Return a stream that discards text. It is a real file: a script may give it to a process."""
    return Path(os.devnull).open("w", encoding="utf-8")


def is_notebook(source: bytes) -> bool:
    return CELL.encode() in source


def parsed(code: str) -> ast.Module | None:
    try:
        return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _execute(path: Path) -> None:
    source = path.read_bytes()
    if not is_notebook(source):
        runpy.run_path(str(path), run_name="__main__")
        return
    # A notebook may use `await` outside a function.
    code = compile(source, path, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    names = {"__name__": "__main__", "__file__": str(path), "display": _display}
    if coroutine := eval(code, names):
        asyncio.run(coroutine)


def _display(*values: object) -> None:
    for value in values:
        if value is not None:
            print(repr(value))


def _own_frames(frames: TracebackType | None, path: Path) -> TracebackType | None:
    """Return the traceback as plain `python script.py` would show it, without our frames."""
    kept: list[TracebackType] = []
    while frames:
        file = Path(frames.tb_frame.f_code.co_filename)
        if (kept or file == path) and file.parent not in _OUR_FOLDERS:
            kept.append(frames)
        frames = frames.tb_next
    for entry in reversed(kept):
        frames = TracebackType(frames, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return frames


@contextlib.contextmanager
def script_context(path: Path, args: Sequence[str] = ()) -> Iterator[None]:
    """Give a script its argv and import path, and afterwards undo what it changed."""
    argv, import_path, modules = sys.argv, sys.path[:], set(sys.modules)
    sys.argv = [str(path), *args]
    sys.path.insert(0, str(path.parent))
    sys.path.append(str(ROOT))  # so that a script in any folder finds course_model
    try:
        with environment(), contextlib.chdir(Path.cwd()):
            try:
                yield
            finally:
                # What it printed is shown after its variables are gone.
                helpers = [file for file in path.parent.glob("*.py") if file.stem in sys.modules]
                remember_secrets(file.read_bytes() for file in (path, *helpers) if file.is_file())
    finally:
        sys.argv, sys.path[:] = argv, import_path
        for name in sys.modules.keys() - modules:
            beside = path.parent / name.partition(".")[0]
            own = beside.with_suffix(".py").is_file() or beside.is_dir()
            if name == "course_model" or (own and beside.name != "coursekit"):
                del sys.modules[name]


def line_in(script: Path, frames: Iterable[tuple[FrameType, int]]) -> int | None:
    """Return the line of the first of the frames that is the script's own."""
    return next((line for frame, line in frames if frame.f_code.co_filename == str(script)), None)


def line_of_error(script: Path, error: BaseException) -> int | None:
    if isinstance(error, SyntaxError) and error.filename in (str(script), script.name):
        return error.lineno
    return line_in(script, reversed(list(traceback.walk_tb(error.__traceback__))))


def place(script: Path, line: int | None) -> str:
    """Return " в строке N", or the cell of a notebook, or nothing."""
    if line is None:
        return ""
    above = script.read_text(encoding="utf-8", errors="replace").split("\n")[:line]
    cells = [text.removeprefix(CELL) for text in above if text.startswith(CELL)]
    return f" в ячейке {cells[-1]}" if cells else f" в строке {line}"
