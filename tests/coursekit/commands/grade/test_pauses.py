import asyncio
import time
from datetime import datetime

import pytest
from langchain.rate_limiters import InMemoryRateLimiter

from coursekit.commands.grade.pauses import pauses_skipped
from coursekit.repeat.clock import Clock

START = 1_800_000_000


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    monkeypatch.setattr("sys.argv", [__file__])
    clock = Clock(START)
    with clock.installed(), pauses_skipped(clock):
        yield


def test_a_pause_moves_every_clock():
    began = time.monotonic(), time.perf_counter(), time.time(), datetime.now().timestamp()
    time.sleep(3600)
    ended = time.monotonic(), time.perf_counter(), time.time(), datetime.now().timestamp()
    assert [round(end - start) for start, end in zip(began, ended, strict=True)] == [3600] * 4


def test_a_rate_limiter_waits_its_ten_seconds():
    InMemoryRateLimiter(requests_per_second=0.1).acquire()
    assert round(time.time() - START) == 10


def test_tasks_pause_side_by_side_and_a_real_timeout_still_comes():
    async def main():
        await asyncio.gather(asyncio.sleep(100), asyncio.sleep(200))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(asyncio.Event().wait(), 0.01)

    asyncio.run(main())
    assert round(time.time() - START) == 200
