"""What runs side by side starts in one order, and gets its answers in one order."""

import asyncio
import math
import threading
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from time import monotonic, perf_counter, sleep
from typing import Any, NamedTuple
from unittest.mock import patch

from langchain_core.runnables.config import ContextThreadPoolExecutor as Pool

from coursekit.answers.file import RecordedAnswer
from coursekit.observe.workers import in_this_thread

# Seconds in which a thread or a task gets as far as its next request or its next `print`.
HEAD_START = 0.03
# Seconds in which the script prints one tool's result, before the next tool starts.
SETTLE = 0.01
POLL = 0.002
ROUNDING = 0.001  # seconds by which requests made one after another may seem to overlap
# Seconds that an answer waits for its turn beyond the time that it took live.
PATIENCE = 1
# Seconds for which a tool keeps its result, so that the tools beside it can print first.
HOLD = 0.3


class Order(NamedTuple):
    delays: tuple[int, ...] = ()  # the head starts that each of three jobs in a row waits
    hold: float = 0


# The first is the usual one. A race is run again in each of them.
ORDERS = [Order(), Order(hold=HOLD), *map(Order, permutations(range(3))), Order((0, 0, 0))]
ORDERS += [Order((0, 0, 0)), Order(hold=HOLD)]


class _Job:
    def __init__(self, previous: "_Job | None") -> None:
        self._previous = previous
        self._number: int = previous._number + 1 if previous else 0
        self.ended_at = math.inf
        self.has_started, self.has_yielded = threading.Event(), threading.Event()

    def start(self, delays: tuple[int, ...]) -> None:
        if delays:
            sleep(delays[self._number % len(delays)] * HEAD_START)
        elif self._previous:
            self._previous.has_started.wait()
            self._previous.has_yielded.wait(HEAD_START)
            if (ended_at := self._previous.ended_at) < math.inf:
                sleep(max(ended_at + SETTLE - perf_counter(), 0))
        self._previous = None
        self.has_started.set()

    def end(self, _: object) -> None:
        self.has_started.set()  # it may have been cancelled
        self.has_yielded.set()


@contextmanager
def threads_in_order(order: Order) -> Iterator[None]:
    """Start each job of a pool when the one before has ended, paused or had a head start.

    That makes one order likely, and no more. With delays, another is the likely one.
    """
    real_submit, real_run_in_executor = Pool.submit, asyncio.BaseEventLoop.run_in_executor
    latest: dict[object, _Job] = {}

    def submit(pool: object, send: Callable[..., Any], work: Callable[[], object]) -> Any:
        latest[pool] = job = _Job(latest.get(pool))

        def run() -> object:
            in_this_thread.job = job
            job.start(order.delays)
            try:
                return work()
            finally:
                job.ended_at = perf_counter()
                sleep(order.hold)

        future = send(run)
        future.add_done_callback(job.end)
        return future

    def to_pool(pool: Pool, work: Callable[..., object], *args: Any, **kwargs: Any) -> Any:
        return submit(pool, partial(real_submit, pool), partial(work, *args, **kwargs))

    def to_loop(loop: Any, pool: Any, work: Callable[..., object], *args: Any) -> Any:
        """Under `ainvoke`, a tool that is a plain `def` runs in the loop's own pool."""
        if pool is not None:
            return real_run_in_executor(loop, pool, work, *args)
        return submit(loop, partial(real_run_in_executor, loop, None), partial(work, *args))

    def pause(seconds: float) -> None:
        if hasattr(in_this_thread, "job"):
            in_this_thread.job.has_yielded.set()
        sleep(seconds)

    with (
        patch.object(Pool, "submit", to_pool),
        patch.object(asyncio.BaseEventLoop, "run_in_executor", to_loop),
        patch.object(time, "sleep", pause),
    ):
        yield


@dataclass(eq=False, repr=False)
class _Flight:
    """When a request `left` and its answer `came` live; when it is `asked` and `given` now."""

    left: float
    came: float
    asked: float = math.inf
    given: float = math.inf
    previous: "_Flight | None" = None  # the answer that came just before this one
    last_to_leave: "_Flight | None" = None  # the last request sent while this one was in flight


class Turns:
    """Gives a batch's answers back in their live order, though a replay has them all at once."""

    def __init__(self, answers: list[RecordedAnswer]) -> None:
        self._flights: dict[int, _Flight] = {}  # by the answer's `id()`
        for answer in answers:
            came = answer.at.timestamp()
            self._flights[id(answer)] = _Flight(came - (answer.seconds or 0), came)
        by_leaving = sorted(self._flights.values(), key=lambda flight: flight.left)
        previous = None
        for flight in sorted(by_leaving, key=lambda flight: flight.came):
            have_left = bisect_left(
                by_leaving, flight.came - ROUNDING, key=lambda other: other.left
            )
            if have_left and by_leaving[have_left - 1].left > flight.left:
                flight.last_to_leave = by_leaving[have_left - 1]
            flight.previous, previous = previous, flight
        self._has_given_up = False  # say, a `gather` became a loop, so B will not overtake A

    def ask(self, answer: RecordedAnswer) -> None:
        self._flights[id(answer)].asked = monotonic()

    def pauses(self, answer: RecordedAnswer) -> Iterator[float]:
        """Yield short pauses until it is the answer's turn."""
        flight = self._flights[id(answer)]
        deadline = monotonic() + flight.came - flight.left + PATIENCE
        while not self._has_given_up and monotonic() < self._turn_of(flight):
            self._has_given_up |= monotonic() > deadline
            yield POLL
        flight.given = monotonic()

    def _turn_of(self, flight: _Flight) -> float:
        """Return when the answer may be given, or infinity while that is not known yet.

        Two requests were in flight and B came back first, so A waits for B. And if C was sent
        before A came back, A waits until C is sent.
        """
        steps, previous = [], flight.previous
        if flight.last_to_leave:
            steps.append(flight.last_to_leave.asked)
        if previous and (previous.came > flight.left or previous.asked < math.inf):
            steps.append(previous.given)
        return max((step + HEAD_START for step in steps if step > flight.asked), default=0)
