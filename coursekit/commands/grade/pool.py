"""Runs each solution in a process of its own, a few at a time."""

import gc
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from coursekit.commands.grade import child
from coursekit.commands.grade.verdict import Fault, Verdict

# A forked process has LangChain imported already. Windows cannot fork, and macOS not safely.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
WORKERS = min(os.cpu_count() or 1, 4)
# Seconds beyond the limit, for starting up. A process that cannot stop itself is then killed.
GRACE = {"fork": 2, "spawn": 60}


class Job:
    def __init__(self, path: Path, source: bytes, timeout: float) -> None:
        self.path, self._timeout = path, timeout
        # In a folder of its own, no other solution can stand in for a module or share a file.
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        copy = Path(self._folder.name).resolve() / "prompt_report.py"
        copy.write_bytes(source)
        context: Any = multiprocessing.get_context(START_METHOD)
        self.pipe, sender = context.Pipe(duplex=False)
        arguments = copy, path.resolve().parent, timeout, sender
        self._process = context.Process(target=child.main, args=arguments)
        self._process.start()
        sender.close()
        self.deadline = time.monotonic() + timeout + GRACE[START_METHOD]

    def verdict(self) -> Verdict | None:
        """Return None while the solution is still running."""
        try:
            if self.pipe.poll():
                verdict: Verdict = self.pipe.recv()
                return verdict
        except (EOFError, OSError):
            self._process.join(1)
            seen = f"Процесс оборвался с кодом {self._process.exitcode}."
            return Verdict(fatal=Fault(seen, "Не вызывает ли скрипт os._exit()?"))
        if time.monotonic() < self.deadline:
            return None
        return Verdict(fatal=Fault(f"Скрипт не закончил за {self._timeout:g} с.", child.ENDLESS))

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()
        self._folder.cleanup()


def grade_all(sources: dict[Path, bytes], timeout: float) -> Iterator[tuple[Path, Verdict]]:
    """Yield the verdicts in the order in which they are ready."""
    waiting, running = list(sources)[::-1], list[Job]()
    gc.freeze()  # or each child's collector would walk, and so copy, all of LangChain
    try:
        while waiting or running:
            while waiting and len(running) < WORKERS:
                path = waiting.pop()
                running.append(Job(path, sources[path], timeout))
            wait([job.pipe for job in running], running[0].deadline - time.monotonic())
            for job in running[:]:
                if verdict := job.verdict():
                    running.remove(job)
                    job.close()
                    yield job.path, verdict
    finally:
        gc.unfreeze()
        for job in running:
            job.close()
