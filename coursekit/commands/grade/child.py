"""The process of one solution: offline, with limits on time and output. It is no sandbox."""

import builtins
import io
import os
import sys
import threading
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from coursekit.base.process import offline_environment
from coursekit.commands.grade.attempt import Solution
from coursekit.commands.grade.judge import judge, line_in
from coursekit.commands.grade.verdict import Fault, Verdict

MAX_OUTPUT = 1_000_000  # bytes, in one run of the script
ENDLESS = "Нет ли там цикла без выхода?"


def main(copy: Path, home: Path, timeout: float, pipe: Connection) -> NoReturn:
    """Judge the copy, and send one verdict."""
    first = threading.Lock()

    def finish(verdict: Verdict) -> NoReturn:
        with first:
            pipe.send(verdict)
            os._exit(0)  # an exception could be caught by the solution

    def abort(what: str, tip: str) -> NoReturn:
        stacks = (traceback.walk_stack(frame) for frame in sys._current_frames().values())
        line = next(filter(None, (line_in(copy, stack) for stack in stacks)), "")
        finish(Verdict(fatal=Fault(f"Скрипт остановлен{line}: {what}.", tip)))

    class Sink(io.BytesIO):
        def write(self, data: Any) -> int:
            if self.tell() + len(data) > MAX_OUTPUT:
                abort("он напечатал больше 1 МБ", ENDLESS)
            return super().write(data)

        def close(self) -> None:
            """Stay open when a stream on top is dropped."""

    def no_input(prompt: object = "") -> NoReturn:
        abort("он ждёт ввода через input()", "Всё нужное должно быть записано в самом скрипте.")

    os.chdir(copy.parent)
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    sys.dont_write_bytecode = True
    builtins.input = no_input
    sys.addaudithook(_no_network)
    threading.Timer(timeout, abort, (f"он не закончил за {timeout:g} с", ENDLESS)).start()
    with offline_environment():
        try:
            verdict = judge(Solution(copy, home, Sink()))
        except BaseException as error:
            seen = f"Проверка оборвалась: {error!r}."
            verdict = Verdict(fatal=Fault(seen, "Покажите решение преподавателю."))
    finish(verdict)


def _no_network(event: str, args: tuple[Any, ...]) -> None:
    # On Windows asyncio wakes itself through a socket pair, which is made by connecting.
    reaches_out = event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname")
    if reaches_out and not sys._getframe(1).f_code.co_name.endswith("socketpair"):
        raise OSError("проверка идёт без сети; модель берите из course_model.build_model")
