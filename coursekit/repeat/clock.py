"""A simulated clock: a pause takes no real time, and durations come out the same each time."""

import asyncio
import functools
import inspect
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

if "pytest" in sys.modules:
    import time_machine
else:  # it would import pytest for a plugin, which takes a twentieth of `diff`'s time
    sys.modules["pytest"] = None  # type: ignore[assignment]
    import time_machine

    del sys.modules["pytest"]

TO_ANOTHER_YEAR = 403 * 86400 + 11_111  # seconds to another year, month, weekday and hour
# Seconds that pass at each of a script's readings: usually, and to make every duration differ.
TICK, LONG_TICK = 0.001, 1.37
# Real seconds that a pause in a thread takes, for the others to run. A spinner would flood too.
THREAD_PAUSE = 0.02
# Turns of the event loop in which other tasks get as far as their own pauses.
LOOP_TURNS = 100
SCRIPT = "the script"


def caller() -> str:
    """Return the module that called into this package, or SCRIPT for a file of the script's."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        module = str(frame.f_globals.get("__name__"))
        # pydantic calls a field's default factory for whoever makes the object.
        if not module.startswith(("coursekit.repeat.", "pydantic.")):
            is_beside = _is_in_scripts_folder(frame.f_globals.get("__file__") or "/", sys.argv[0])
            return SCRIPT if is_beside else module
    return ""


@functools.cache
def _is_in_scripts_folder(file: str, script: str) -> bool:
    return Path(file).parent == Path(script).parent


class Clock:
    def __init__(self, start: float, tick: float = TICK) -> None:
        """With no `tick`, only `move_to` changes the time of day, as older recordings expect."""
        self.now, self.tick = start, tick
        self._shown = start
        self._readings: Counter[str] = Counter()

    def move_to(self, moment: float) -> None:
        self.now = max(self.now, moment)
        self._shown = max(self._shown, moment)
        self._readings.clear()

    def read(self) -> float:
        """Return a later time at each call. Only the script's own readings move the clock."""
        if not self.tick:
            return self._shown
        module = caller()
        if module == SCRIPT:
            self.move_to(self.now + self.tick)
            return self.now
        self._readings[module] += 1
        return self.now + self._readings[module] * 1e-6

    @contextmanager
    def installed(self) -> Iterator[None]:
        sleep, async_sleep, monotonic = time.sleep, asyncio.sleep, time.monotonic
        first_thread = threading.current_thread()

        def pause(seconds: float) -> None:
            end, thread = self.now + seconds, threading.current_thread()
            sleep(min(seconds, 0 if thread is first_thread else THREAD_PAUSE))
            if thread is first_thread or not thread.daemon:  # a heartbeat would run it for ever
                self.now = max(self.now, end)

        async def async_pause(delay: float, result: object = None) -> object:
            end = self.now + delay
            for _ in range(LOOP_TURNS if delay else 1):
                await async_sleep(0)
            self.now = max(self.now, end)
            return result

        def timer() -> float:
            if caller().partition(".")[0] in sys.stdlib_module_names:
                return monotonic()  # an event loop or a lock waits in real time
            return self.read() if self.tick else self.now

        def read_ns() -> int:
            return round(self.read() * 1e6) * 1000

        with (
            time_machine.travel(self.now, tick=False) as traveller,
            patch.object(traveller, "time_ns", read_ns),
            patch.multiple(time, sleep=pause, monotonic=timer, perf_counter=self.read),
            patch.multiple(time, monotonic_ns=read_ns, perf_counter_ns=read_ns),
            patch.object(asyncio, "sleep", async_pause),
        ):
            yield
