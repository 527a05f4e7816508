"""What runs side by side starts in one order, and gets its answers in one order."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from itertools import pairwise
from time import monotonic, sleep
from typing import Any, Literal
from unittest.mock import patch

from langchain_core.runnables.config import ContextThreadPoolExecutor as Pool

from coursekit.answers.file import RecordedAnswer

# Seconds in which a thread or a task gets as far as its next request or its next `print`.
HEAD_START = 0.03
POLL = 0.002
# Seconds that an answer waits for its turn beyond the time that it took live.
PATIENCE = 1

# What happened to an answer, which is known by its `id()`.
Event = tuple[int, Literal["asked", "given"]]


class _Job:
    def __init__(self, previous: "_Job | None") -> None:
        self._previous = previous
        self.has_started, self.has_yielded = threading.Event(), threading.Event()

    def start(self) -> None:
        if self._previous:
            self._previous.has_started.wait()
            self._previous.has_yielded.wait(HEAD_START)
            sleep(POLL)  # for whoever waits for its result
        self._previous = None
        self.has_started.set()

    def end(self, _: object) -> None:
        self.has_started.set()  # it may have been cancelled
        self.has_yielded.set()


@contextmanager
def threads_in_order() -> Iterator[None]:
    """Start each of LangChain's jobs when the one before has ended, paused or had a head start."""
    real_submit, own = Pool.submit, threading.local()
    latest: dict[Pool, _Job] = {}

    def submit(pool: Pool, work: Callable[..., object], *args: Any, **kwargs: Any) -> Future[Any]:
        latest[pool] = job = _Job(latest.get(pool))

        def run() -> object:
            own.job = job
            job.start()
            return work(*args, **kwargs)

        future = real_submit(pool, run)
        future.add_done_callback(job.end)
        return future

    def pause(seconds: float) -> None:
        if hasattr(own, "job"):
            own.job.has_yielded.set()
        sleep(seconds)

    with patch.object(Pool, "submit", submit), patch.object(time, "sleep", pause):
        yield


class Turns:
    """Holds an answer until what happened just before it, while it was in flight, has happened."""

    def __init__(self, answers: list[RecordedAnswer]) -> None:
        moments: dict[Event, float] = {}
        for answer in answers:
            moments[id(answer), "asked"] = answer.at.timestamp() - max(answer.seconds or 0, 0)
            moments[id(answer), "given"] = answer.at.timestamp()
        events = sorted(moments, key=lambda event: moments[event])
        self._before = {event: before for before, event in pairwise(events)}
        self._happened: dict[Event, float] = {}
        self._has_given_up = False  # the script no longer runs as it did

    def ask(self, answer: RecordedAnswer) -> None:
        self._happened[id(answer), "asked"] = monotonic()

    def pauses(self, answer: RecordedAnswer) -> Iterator[float]:
        """Yield short pauses until it is the answer's turn."""
        before = self._before[id(answer), "given"]
        deadline = monotonic() + (answer.seconds or 0) + PATIENCE
        while before != (id(answer), "asked") and not self._has_given_up:
            if monotonic() > self._happened.get(before, math.inf) + HEAD_START:
                break
            self._has_given_up |= monotonic() > deadline
            yield POLL
        self._happened[id(answer), "given"] = monotonic()
