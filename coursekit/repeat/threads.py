"""Patches LangChain's threads, so that a batch and parallel tools print in one order."""

import threading
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

from langchain_core.runnables import Runnable
from langchain_core.runnables.config import ContextThreadPoolExecutor as Pool
from langgraph.types import PregelExecutableTask

from coursekit.repeat.clock import Clock

Job = Callable[..., object]
# Python's own default follows the number of cores, which a replay must not.
WORKERS = 32


class Workers:
    """Times jobs that run one by one as if they ran side by side."""

    def __init__(self, clock: Clock, count: int) -> None:
        self._clock, self._free_at = clock, [clock.now] * count

    def run(self, job: Job, /, *args: object, **kwargs: object) -> object:
        worker = self._free_at.index(min(self._free_at))
        self._clock.now = self._free_at[worker]
        # The name is a replay's own, so it differs in a run on another clock, which shows that.
        threading.current_thread().name = f"worker_{worker}_{self._clock.tick * 1000:.0f}"
        try:
            return job(*args, **kwargs)
        finally:
            self._free_at[worker] = self._clock.now
            self._clock.move_to(max(self._free_at))


@contextmanager
def threads_in_order(head_start: float, clock: Clock | None = None) -> Iterator[None]:
    """Start each job when the one before it has ended, or has run for `head_start` seconds."""
    create, submit = Pool.__init__, Pool.submit
    sizes: dict[Pool, int] = {}
    latest: dict[Pool, Future[object]] = {}
    steps: dict[tuple[Pool, object], Workers] = {}

    def create_pool(pool: Pool, max_workers: int | None = None, **options: Any) -> None:
        sizes[pool] = max_workers or WORKERS
        create(pool, max_workers, **options)

    def in_turn(pool: Pool, step: object, job: Job, *args: Any, **kwargs: Any) -> Future[object]:
        if pool in latest:
            wait([latest[pool]], head_start)
        if clock:
            workers = steps.setdefault((pool, step), Workers(clock, sizes.get(pool, WORKERS)))
            job = partial(workers.run, job)
        latest[pool] = submit(pool, job, *args, **kwargs)
        return latest[pool]

    def submit_one(pool: Pool, job: Job, *args: Any, **kwargs: Any) -> Future[object]:
        for arg in args:
            if isinstance(arg, PregelExecutableTask):
                return in_turn(pool, arg.config["metadata"]["langgraph_step"], job, *args, **kwargs)
        return submit(pool, job, *args, **kwargs)  # such as the wait for a graph's stream

    def submit_all(pool: Pool, job: Job, *columns: Iterable[Any], **_: Any) -> Iterator[object]:
        futures = [in_turn(pool, None, job, *args) for args in zip(*columns, strict=False)]
        return (future.result() for future in futures)

    with ExitStack() as patches:
        patches.enter_context(
            patch.multiple(Pool, __init__=create_pool, submit=submit_one, map=submit_all)
        )
        if clock:  # these two take their order from a set
            patches.enter_context(patch.object(Runnable, "batch_as_completed", _batch_in_order))
            patches.enter_context(patch.object(Runnable, "abatch_as_completed", _abatch_in_order))
        yield


def _batch_in_order(runnable: Any, *args: Any, **kwargs: Any) -> Iterator[object]:
    yield from enumerate(runnable.batch(*args, **kwargs))


async def _abatch_in_order(runnable: Any, *args: Any, **kwargs: Any) -> AsyncIterator[object]:
    for numbered in enumerate(await runnable.abatch(*args, **kwargs)):
        yield numbered
