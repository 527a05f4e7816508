"""An isolated process: no keys, `.env`, network or keyboard, and limits on time and output."""

import builtins
import errno
import getpass
import importlib
import io
import multiprocessing
import os
import shutil
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Generic, NoReturn, TextIO, TypeVar

import psutil

from coursekit.base.environment import whole_environment
from coursekit.base.secrets import remember_secrets
from coursekit.runner.guards import no_network, open_without_secrets, paths_written
from coursekit.runner.scripts import Output, Workspace, line_in, place

MAX_OUTPUT = 1_000_000  # bytes, in one run of a script
MAX_INPUTS = 50
LIVE_TIMEOUT = 3600  # seconds, for a script on a real provider
GIGABYTE = 2**30
MACHINE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EROFS)

Result = TypeVar("Result")


@dataclass(frozen=True)
class Task(Generic[Result]):
    files: dict[str, bytes]  # by their paths in the folder
    script: str  # one of them
    job: Callable[[Workspace], Result]
    timeout: float
    online: bool = False  # with the keys and the network, for a real provider
    max_memory: int = 4 * GIGABYTE  # a lesson's script may load a local model
    hash_seed: int | None = None  # for another order of sets, which takes a new Python


@dataclass(frozen=True)
class ProcessStopped:
    """In place of a result: the process was stopped, or died."""

    cause: str
    line: int | None = None  # where the script was
    died: bool = False
    out_of_memory: bool = False
    is_the_machines_fault: bool = False  # so it says nothing of the script


@dataclass(frozen=True)
class Parent:
    pipe: Connection
    variables: dict[str, str]  # a fork server would hand down those that it was started with
    leftovers: list[Path]  # the folders to remove if the parent is killed


def run_task(task: Task[Result], folder: Path, parent: Parent) -> NoReturn:
    workspace = _Copy(task, folder, parent)
    try:
        _cut_off(workspace)
        if any(b"ChatOpenAI" in data for data in task.files.values()):
            importlib.import_module("langchain_openai")  # so that it can be replaced
        threading.Thread(target=workspace.stop_when_late, daemon=True).start()
        if not task.online:
            sys.addaudithook(partial(no_network, workspace))
            builtins.open = io.open = partial(open_without_secrets, folder, io.open)
        sys.addaudithook(workspace.guard_files)
        with whole_environment(parent.variables):
            remember_secrets(task.files.values())
            workspace.lay_out()
            result: Result | ProcessStopped = task.job(workspace)
    except BaseException as error:
        result = ProcessStopped(f"Проверка оборвалась: {error!r}.")
        if is_the_machines_fault(error):
            cause = f"Проверка остановлена: не удалось записать в {folder.parent}: {error}."
            result = ProcessStopped(cause, is_the_machines_fault=True)
    workspace.finish(result)


def is_the_machines_fault(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in MACHINE_FAULTS


def kill_family(pid: int) -> None:
    """End what a process started: its descendants, and those that it left in its group."""
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, 9)


class _Copy(Workspace, Generic[Result]):
    """A task's files in a temporary folder."""

    def __init__(self, task: Task[Result], folder: Path, parent: Parent) -> None:
        super().__init__(folder / task.script)
        self.output = Output(MAX_OUTPUT, lambda: self.stop("он напечатал больше 1 МБ"))
        self._task, self._folder, self._parent = task, folder, parent
        self.files = dict(task.files)
        self.has_own_builder = "course_model.py" in task.files
        self._is_used = False
        self._finishing = threading.Lock()

    def start_run(self) -> TextIO:
        """Give the run a fresh copy, without the files or tables that an earlier one made."""
        if self._is_used:
            self.lay_out()
        self._is_used = True
        return super().start_run()

    def lay_out(self) -> None:
        home = Path(tempfile.mkdtemp(dir=self._folder))
        for name, data in self.files.items():
            path = home / "files" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        self.script = home / "files" / self._task.script
        os.chdir(self.script.parent)
        tempfile.tempdir = str(home)
        for name in ("TMPDIR", "TEMP", "TMP", "HOME", "USERPROFILE"):
            os.environ[name] = str(home)

    def guard_files(self, event: str, args: tuple[object, ...]) -> None:
        """Fail a write outside the run's folder. It is an audit hook."""
        for path in paths_written(event, args):
            if not path.is_relative_to(self._folder) and not self._finishing.locked():
                self.stray_write = (
                    f"Скрипт пишет вне своей папки, в {path}, и проверка этого не дала."
                )
                raise PermissionError(self.stray_write)

    def input(self, prompt: object = "") -> str:
        self.inputs += 1
        if self.inputs > MAX_INPUTS:
            self.stop("он ждёт ввода через input(), и пустая строка ему не подходит")
        print(prompt)
        return ""

    def stop_when_late(self) -> None:
        _wait_for_parent(self._task.timeout)
        self.stop(f"он не закончил за {self._task.timeout:g} с")

    def stop(self, cause: str) -> NoReturn:
        stacks = [traceback.walk_stack(frame) for frame in sys._current_frames().values()]
        line = line_in(self.script, (frame for stack in stacks for frame in stack))
        self.finish(ProcessStopped(f"Скрипт остановлен{place(self.script, line)}: {cause}.", line))

    def finish(self, result: Result | ProcessStopped) -> NoReturn:
        # No exception is raised here: the script could catch it.
        with self._finishing:
            with suppress(OSError):
                self._parent.pipe.send(result)
            _wait_for_parent()  # it kills this process, unless it was killed itself
            os.chdir(self._folder.parent)
            for folder in self._parent.leftovers:
                shutil.rmtree(folder, ignore_errors=True)
            kill_family(os.getpid())
            os._exit(0)


def _wait_for_parent(seconds: float | None = None) -> None:
    if parent := multiprocessing.parent_process():
        parent.join(seconds)


def _cut_off(workspace: _Copy[Result]) -> None:
    """Take the terminal away from the process, for as long as it lives."""
    if sys.platform != "win32":
        os.setsid()
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    sys.stdin = io.StringIO("\n" * MAX_INPUTS)
    builtins.input = getpass.getpass = workspace.input  # type: ignore[assignment]
    sys.dont_write_bytecode = True
    sys.modules.pop("course_model", None)  # the script may have its own
