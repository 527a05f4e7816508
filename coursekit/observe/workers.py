"""Tells whether a run did anything side by side, so that its lines may come in another order."""

import asyncio
import threading
from contextlib import suppress
from uuid import UUID

from coursekit.observe.follower import current

# Where the order of threads is set, `job` is the one that this thread of a pool is working on.
in_this_thread = threading.local()


class Workers:
    """A saver's background jobs neither print nor start a step, so they are not seen here."""

    def __init__(self) -> None:
        self._threads: set[object] = set()  # or their jobs, as a pool reuses its threads
        self._tasks: set[object] = set()
        self._requests: set[UUID] = set()
        self._have_overlapped = False

    @property
    def were_side_by_side(self) -> bool:
        return len(self._threads) > 1 or len(self._tasks) > 1 or self._have_overlapped

    def started_a_step(self) -> None:
        # An agent's lone tool gets a thread of its own, while the agent only waits for it.
        if not current.get():
            self._threads.add(getattr(in_this_thread, "job", threading.current_thread()))

    def printed(self) -> None:
        if not current.get():
            self.started_a_step()
            with suppress(RuntimeError):  # there is no event loop
                self._tasks.add(asyncio.current_task())

    def asked(self, request: UUID) -> None:
        self.started_a_step()
        self._have_overlapped |= bool(self._requests)
        self._requests.add(request)

    def got_an_answer(self, request: UUID, tool_calls: int) -> None:
        self._requests.discard(request)
        self._have_overlapped |= tool_calls > 1
