"""A clock that runs in real time, from a given date."""

import functools
import inspect
import re
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

from coursekit.base.environment import environment

if "pytest" in sys.modules:
    import time_machine
else:  # it would import pytest for a plugin, which takes a twentieth of `diff`'s time
    sys.modules["pytest"] = None  # type: ignore[assignment]
    import time_machine

    del sys.modules["pytest"]

TO_ANOTHER_YEAR = 403 * 86400 + 11_111  # seconds; the month, weekday and hour change too
SKEW = 1.37  # seconds, enough to change a duration however it is rounded
SCRIPT = "the script"


def caller() -> str:
    """Return the module that called into this package, or SCRIPT for a file of the script's."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        module = str(frame.f_globals.get("__name__"))
        # pydantic calls a field's default factory for whoever makes the object.
        if not module.startswith(("coursekit.repeat.", "pydantic.")):
            is_own = _share_a_folder(frame.f_globals.get("__file__") or "/", sys.argv[0])
            return SCRIPT if is_own else module
    return ""


@functools.cache
def _share_a_folder(file: str, script: str) -> bool:
    return Path(file).parent == Path(script).parent


class Clock:
    def __init__(self, start: float, skew: float = 0) -> None:
        """With a `skew`, it jumps at each of the script's readings, so a duration changes."""
        self._origin, self._skew = start - perf_counter(), skew
        self.was_read = False  # by the script

    @property
    def now(self) -> float:
        return self._origin + perf_counter()

    def move_to(self, moment: float) -> None:
        self._origin = max(self._origin, moment - perf_counter())

    def read(self) -> float:
        if caller() == SCRIPT:
            self.was_read = True
            self._origin += self._skew
        return self.now

    @contextmanager
    def installed(self) -> Iterator[None]:
        monotonic = time.monotonic

        def timer() -> float:
            if caller().partition(".")[0] in sys.stdlib_module_names:
                return monotonic()  # an event loop or a lock must not see the clock move
            return self.read()

        def read_ns() -> int:
            return round(self.read() * 1e9)

        with (
            time_machine.travel(self.now, tick=False) as traveller,
            patch.object(traveller, "time_ns", read_ns),
            patch.multiple(time, monotonic=timer, perf_counter=self.read),
            patch.multiple(time, monotonic_ns=read_ns, perf_counter_ns=read_ns),
        ):
            yield


def as_local_timestamp(moment: datetime) -> float:
    """Return that date and hour as local time: 12:00 in Moscow becomes 12:00 here."""
    return moment.replace(tzinfo=None).timestamp()


def time_zone(name: str, moment: datetime) -> AbstractContextManager[None]:
    """Switch the process to the author's time zone. Windows cannot, and keeps its own."""
    if not name or not hasattr(time, "tzset"):
        return nullcontext()
    name = name if re.fullmatch("[A-Za-z0-9+-]{3,}", name) else "LOCAL"
    offset = f"{moment:%z}"
    westward = "-" if offset[0] == "+" else "+"  # TZ counts the other way
    return environment(TZ=f"<{name}>{westward}{offset[1:3]}:{offset[3:5]}")
