"""Runs untrusted files, each in a process and a folder of its own. It is no sandbox.

The process has no keys, no `.env`, no network and no keyboard, and limits on time and output.
"""

import asyncio
import builtins
import gc
import getpass
import io
import multiprocessing
import os
import shutil
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import psutil

from coursekit.base.process import exit_on_terminate, offline_environment
from coursekit.harness.scripts import place_in

# A forked process has LangChain imported already. On macOS only a clean server process may fork.
START_METHOD = {"linux": "fork", "darwin": "forkserver"}.get(sys.platform, "spawn")
WORKERS = min(os.cpu_count() or 1, 4)
# Seconds beyond the limit, for starting up. A process that cannot stop itself is then killed.
GRACE = {"fork": 2, "forkserver": 60, "spawn": 60}
MAX_OUTPUT = 1_000_000  # bytes, in one run of a script
MAX_INPUTS = 50
NO_NETWORK = "проверка идёт без сети; модель берите из course_model.build_model"

K = TypeVar("K")


@dataclass(frozen=True)
class Task:
    files: dict[str, bytes]  # by their paths in the folder
    script: str  # one of them
    job: Callable[[Path, "Console"], Any]  # is given the script's copy, and returns the result
    timeout: float
    online: bool = False  # with the keys and the network, for a real provider


@dataclass(frozen=True)
class Halt:
    """In place of a result: the process was stopped, or died."""

    cause: str


class Console(io.BytesIO):
    """Takes what a script prints, and answers `input()` with an empty line."""

    def __init__(self, halt: Callable[[str], None]) -> None:
        self._halt, self.inputs = halt, 0

    def reset(self) -> io.TextIOWrapper:
        self.inputs = 0
        self.seek(0)
        self.truncate()
        return io.TextIOWrapper(self, "utf-8", "replace", newline="\n", write_through=True)

    def write(self, data: Any) -> int:
        if self.tell() + len(data) > MAX_OUTPUT:
            self._halt("он напечатал больше 1 МБ")
        return super().write(data)

    def close(self) -> None:
        """Stay open when a stream on top is dropped."""

    def input(self, prompt: object = "") -> str:
        self.inputs += 1
        if self.inputs > MAX_INPUTS:
            self._halt("он ждёт ввода через input(), и пустая строка ему не подходит")
        print(prompt)
        return ""


def run_isolated(tasks: Iterable[tuple[K, Task]]) -> Iterator[tuple[K, Any]]:
    """Yield each task's result or `Halt`, as they are ready. Tasks are taken one at a time."""
    waiting, running = iter(tasks), dict[Worker, K]()
    gc.freeze()  # or each child's collector would walk, and so copy, all of LangChain
    try:
        with exit_on_terminate():
            while True:
                while len(running) < WORKERS and (item := next(waiting, None)):
                    running[worker := Worker()] = item[0]
                    worker.start(item[1])
                if not running:
                    return
                deadline = min(worker.deadline for worker in running)
                wait([worker.pipe for worker in running], min(deadline - time.monotonic(), 0.5))
                for worker in list(running):
                    if result := worker.result():
                        worker.close()
                        yield running.pop(worker), result[0]
    finally:
        gc.unfreeze()
        for worker in running:
            worker.close()


class Worker:
    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="coursekit-", ignore_cleanup_errors=True)
        self._process: Any = None

    def start(self, task: Task) -> None:
        context: Any = multiprocessing.get_context(START_METHOD)
        if START_METHOD == "forkserver":
            context.set_forkserver_preload([getattr(task.job, "func", task.job).__module__])
        self.pipe, sender = context.Pipe(duplex=False)
        folder = Path(self._folder.name).resolve()
        self._process = context.Process(target=_child, args=(task, folder, sender))
        self._process.start()
        sender.close()
        self._timeout = task.timeout
        self.deadline = time.monotonic() + task.timeout + GRACE[START_METHOD]

    def result(self) -> list[Any]:
        """Return the result in a list, which is empty while the script is still running."""
        alive = self._process.is_alive()
        with suppress(EOFError, OSError):
            if self.pipe.poll():
                return [self.pipe.recv()]
            if alive:
                late = time.monotonic() > self.deadline
                return [Halt(f"Скрипт не закончил за {self._timeout:g} с.")] * late
        self._process.join(1)
        return [Halt(f"Процесс оборвался с кодом {self._process.exitcode}.")]

    def close(self) -> None:
        if self._process and self._process.pid:
            _kill_family(self._process.pid)
            self._process.kill()
            self._process.join()
            self.pipe.close()
        self._folder.cleanup()


def _kill_family(pid: int) -> None:
    """End what a process started: its descendants, and those that it left in its group."""
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, 9)


def _child(task: Task, folder: Path, pipe: Any) -> NoReturn:
    script, first = folder / "files" / task.script, threading.Lock()
    parent: Any = multiprocessing.parent_process()

    def finish(result: Any) -> NoReturn:
        # No exception is raised here: the script could catch it.
        with first:
            with suppress(OSError):
                pipe.send(result)
            parent.join()  # it kills this process, unless it was killed itself
            os.chdir(folder.parent)
            shutil.rmtree(folder, ignore_errors=True)
            _kill_family(os.getpid())
            os._exit(0)

    def halt(cause: str) -> NoReturn:
        stacks = (traceback.walk_stack(frame) for frame in sys._current_frames().values())
        place = next(filter(None, (place_in(script, stack) for stack in stacks)), "")
        finish(Halt(f"Скрипт остановлен{place}: {cause}."))

    def watch() -> None:
        parent.join(task.timeout)
        halt(f"он не закончил за {task.timeout:g} с")

    console = Console(halt)
    try:
        _cut_off(folder, console)
        for name, data in task.files.items():
            (path := folder / "files" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        os.chdir(script.parent)
        threading.Thread(target=watch, daemon=True).start()
        if not task.online:
            sys.addaudithook(_no_network)
            _shorten_pauses()
        with nullcontext() if task.online else offline_environment():
            result = task.job(script, console)
    except BaseException as error:
        result = Halt(f"Проверка оборвалась: {error!r}.")
    finish(result)


def _cut_off(folder: Path, console: Console) -> None:
    """These changes last as long as the process, which is thrown away."""
    if sys.platform != "win32":
        os.setsid()
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    sys.stdin = io.StringIO("\n" * MAX_INPUTS)
    builtins.input = getpass.getpass = console.input  # type: ignore[assignment]
    sys.dont_write_bytecode = True
    tempfile.tempdir = str(folder)
    os.environ.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP", "HOME", "USERPROFILE"), str(folder)))


def _shorten_pauses() -> None:
    """Pauses would eat the time limit. A background thread keeps a short one, or it would flood."""
    sleep, async_sleep, main = time.sleep, asyncio.sleep, threading.get_ident()
    vars(time)["sleep"] = lambda s: sleep(min(s, 0.001 if threading.get_ident() == main else 0.05))
    vars(asyncio)["sleep"] = lambda s, result=None: async_sleep(min(s, 0.005), result)


def _no_network(event: str, args: tuple[Any, ...]) -> None:
    # On Windows asyncio wakes itself through a socket pair, which is made by connecting.
    reaches_out = event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname")
    if reaches_out and not sys._getframe(1).f_code.co_name.endswith("socketpair"):
        raise OSError(NO_NETWORK)
