"""Runs untrusted files, each in a process and a folder of its own. It is no sandbox.

This is the parent's side. What happens in the process is in `child.py`.
"""

import gc
import multiprocessing
import multiprocessing.util
import os
import signal
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, Generic, TypeVar
from unittest.mock import patch

import psutil

from coursekit.base.environment import child_environment, environment
from coursekit.base.errors import UnusableInput
from coursekit.base.secrets import remember_secrets
from coursekit.runner.child import (
    GIGABYTE,
    Parent,
    ProcessStopped,
    Result,
    Task,
    kill_family,
    run_task,
)

# A forked process has LangChain imported already. On macOS only a clean server process may fork.
START_METHOD = {"linux": "fork", "darwin": "forkserver"}.get(sys.platform, "spawn")
WORKERS = min(os.cpu_count() or 1, 4)
# Seconds beyond the limit, for starting up. A process that cannot stop itself is then killed.
GRACE = {"fork": 2, "forkserver": 60, "spawn": 60}
# Seconds between looks at a process's memory. A runaway loop takes some tens of MB in this time.
WATCH_EVERY = 0.05
TERMINATED = 143

Key = TypeVar("Key")


def run_isolated(
    tasks: Iterable[tuple[Key, Task[Result]]],
) -> Iterator[tuple[Key, Result | ProcessStopped]]:
    """Yield each task's result as it is ready. Tasks are taken one at a time."""
    waiting = iter(tasks)
    running: dict[ChildProcess[Result], Key] = {}
    with exit_on_first_signal():
        gc.freeze()  # or each child's collector would walk, and so copy, all of LangChain
        try:
            while True:
                while len(running) < WORKERS and (item := next(waiting, None)):
                    key, task = item
                    child = ChildProcess(task)
                    running[child] = key
                    child.start()
                if not running:
                    return
                wait([child.pipe for child in running], WATCH_EVERY)
                for child in list(running):
                    result = child.result()
                    if isinstance(result, ProcessStopped) and result.is_the_machines_fault:
                        raise UnusableInput(result.cause)
                    if result is not None:
                        child.close()
                        yield running.pop(child), result
        finally:
            gc.unfreeze()
            for child in running:
                child.close()


@contextmanager
def exit_on_first_signal() -> Iterator[None]:
    """Let `finally` blocks run when the process is told to stop, however often it is told."""
    names = ("SIGINT", "SIGTERM", "SIGHUP")
    signals = [getattr(signal, name) for name in names if hasattr(signal, name)]

    def stop(received: int, _: object) -> None:
        for number in signals:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt if received == signal.SIGINT else SystemExit(TERMINATED)

    before = {number: signal.signal(number, stop) for number in signals}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class ChildProcess(Generic[Result]):
    def __init__(self, task: Task[Result]) -> None:
        self._task = task
        self._folder = tempfile.TemporaryDirectory(prefix="coursekit-", ignore_cleanup_errors=True)
        self._process: multiprocessing.Process | None = None

    def start(self) -> None:
        task = self._task
        folder = Path(self._folder.name).resolve()
        leftovers = [folder]
        method = START_METHOD if task.hash_seed is None else "spawn"
        context: Any = multiprocessing.get_context(method)
        if method == "forkserver":
            leftovers.append(_start_fork_server(getattr(task.job, "func", task.job).__module__))
        self.pipe, sender = context.Pipe(duplex=False)
        if task.online:
            remember_secrets(task.files.values())  # its output is shown by this process
        variables = child_environment(task.files.values() if task.online else None)
        parent = Parent(sender, variables, leftovers)
        self._process = process = context.Process(target=run_task, args=(task, folder, parent))
        seed = {} if task.hash_seed is None else {"PYTHONHASHSEED": str(task.hash_seed)}
        with environment(**seed):
            process.start()
        sender.close()
        self.deadline = time.monotonic() + task.timeout + GRACE[method]

    def result(self) -> Result | ProcessStopped | None:
        """Return None while the script is still running."""
        assert self._process
        is_alive = self._process.is_alive()
        with suppress(EOFError, OSError):
            if self.pipe.poll():
                sent: Result | ProcessStopped = self.pipe.recv()
                return sent
            if is_alive and time.monotonic() > self.deadline:
                return ProcessStopped(f"Скрипт не закончил за {self._task.timeout:g} с.")
            if is_alive and self._memory() > self._task.max_memory:
                limit = f"{self._task.max_memory / GIGABYTE:g} ГБ"
                return ProcessStopped(
                    f"Скрипт остановлен: он занял больше {limit} памяти.", out_of_memory=True
                )
            if is_alive:
                return None
        self._process.join(1)
        return ProcessStopped(f"Процесс оборвался с кодом {self._process.exitcode}.", died=True)

    def _memory(self) -> int:
        """Return the process's resident bytes. A thread of its own might never get to look."""
        assert self._process
        try:
            return psutil.Process(self._process.pid).memory_info().rss
        except psutil.Error:  # it has just ended
            return 0

    def close(self) -> None:
        if self._process and self._process.pid:
            kill_family(self._process.pid)
            self._process.kill()
            self._process.join()
            self.pipe.close()
        self._folder.cleanup()


def _start_fork_server(module: str) -> Path:
    """Start it, unless it runs, with the module imported. Return the folder of its socket."""
    from multiprocessing import forkserver  # Windows has none

    # openai is slow to import, so the server takes it only if this process has needed it.
    forkserver.set_forkserver_preload([module, *sys.modules.keys() & {"coursekit.provider.client"}])
    # A socket's path must be short. And Python 3.11 does not give the server our `sys.path`.
    with (
        patch.object(tempfile, "tempdir", "/tmp"),
        environment(PYTHONPATH=os.pathsep.join(sys.path)),
    ):
        forkserver.ensure_running()
        return Path(multiprocessing.util.get_temp_dir())
