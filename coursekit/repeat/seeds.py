"""Random values that repeat from run to run."""

import random
import sys
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from coursekit.repeat.clock import SCRIPT, caller

LIBRARIES = ("langchain", "langgraph")


@contextmanager
def seeded(seed: int, running_tool: Callable[[], str]) -> Iterator[None]:
    """Seed `random`, and the `uuid4()` of the script and of LangChain.

    Each module and each tool call has a series of ids of its own. With one series, two tools that
    run at once would swap ids from run to run.
    """
    real_uuid4 = uuid.uuid4
    drawn: Counter[str] = Counter()

    def uuid4() -> uuid.UUID:
        module = caller()
        if module != SCRIPT and not module.startswith(LIBRARIES):
            return real_uuid4()
        series = running_tool() if module == SCRIPT else f"{module} {running_tool()}"
        drawn[series] += 1
        bits = random.Random(f"{seed} {series} {drawn[series]}").getrandbits(128)
        return uuid.UUID(int=bits, version=4)

    libraries = [module for name, module in sys.modules.items() if name.startswith(LIBRARIES)]
    with ExitStack() as patches:
        patches.callback(random.setstate, random.getstate())
        random.seed(seed)
        for module in (uuid, *libraries):  # some have imported the function by its name
            if getattr(module, "__dict__", {}).get("uuid4") is real_uuid4:
                patches.enter_context(patch.object(module, "uuid4", uuid4))
        yield
