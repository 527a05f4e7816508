"""Random values that repeat from run to run."""

import random
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from unittest.mock import patch

from coursekit.repeat.clock import SCRIPT, caller


@contextmanager
def seeded(seed: int, running_tool: Callable[[], str]) -> Iterator[None]:
    """Seed `random`, and the `uuid4()` of the script and of LangChain.

    Each module and each tool call has a series of its own, so that threads do not race for the
    next id, and a real client's ids do not shift the others.
    """
    real_uuid4, state = uuid.uuid4, random.getstate()
    drawn: Counter[str] = Counter()

    def uuid4() -> uuid.UUID:
        module = caller()
        if module != SCRIPT and not module.startswith(("langchain", "langgraph")):
            return real_uuid4()
        series = running_tool() if module == SCRIPT else f"{module} {running_tool()}"
        drawn[series] += 1
        bits = random.Random(f"{seed} {series} {drawn[series]}").getrandbits(128)
        return uuid.UUID(int=bits, version=4)

    random.seed(seed)
    try:
        with patch.object(uuid, "uuid4", uuid4):
            yield
    finally:
        random.setstate(state)
