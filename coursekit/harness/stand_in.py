"""Gives a script a simulated model, however the script asks for one."""

import functools
import runpy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from coursekit.harness.patches import every_client


@contextmanager
def simulated(build: Callable[..., Any], script: Path) -> Iterator[None]:
    """Put `build` in place of `build_model`, `init_chat_model` and `ChatOpenAI`."""

    @functools.cache
    def own_builder() -> dict[str, Any]:
        files = [folder / "course_model.py" for folder in script.parents[:2]]
        return next((runpy.run_path(str(file)) for file in files if file.is_file()), {})

    def other_name(name: str) -> Any:
        """The script's own `course_model.py` is run only if something else is wanted from it."""
        if name.startswith("__") or name not in own_builder():
            raise AttributeError(f"module 'course_model' has no attribute {name!r}")
        return own_builder()[name]

    module, before = ModuleType("course_model"), sys.modules.get("course_model")
    vars(module).update(build_model=build, gateway_kwargs=dict, __getattr__=other_name)
    sys.modules["course_model"] = module
    try:
        with every_client(build):
            yield
    finally:
        sys.modules.pop("course_model", None)
        sys.modules.update({"course_model": before} if before else {})
