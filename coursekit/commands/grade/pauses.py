"""A solution's pauses move its clock and take no time, as it is run nine times."""

import asyncio
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from coursekit.repeat.clock import Clock

# Real seconds that a pause in a thread takes, for the others to run. A spinner would flood too.
THREAD_PAUSE = 0.02
# Turns of the event loop in which other tasks get as far as their own pauses.
LOOP_TURNS = 100


@contextmanager
def pauses_skipped(clock: Clock) -> Iterator[None]:
    sleep, async_sleep, first_thread = time.sleep, asyncio.sleep, threading.current_thread()

    def pause(seconds: float) -> None:
        end, thread = clock.now + seconds, threading.current_thread()
        sleep(min(seconds, 0 if thread is first_thread else THREAD_PAUSE))
        if thread is first_thread or not thread.daemon:  # a heartbeat would run it for ever
            clock.move_to(end)

    async def async_pause(delay: float, result: object = None) -> object:
        end = clock.now + delay
        for _ in range(LOOP_TURNS if delay else 1):
            await async_sleep(0)
        clock.move_to(end)
        return result

    with patch.object(time, "sleep", pause), patch.object(asyncio, "sleep", async_pause):
        yield
