"""Runs a script so that it prints the same each time: on the provider, or with no key."""

import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from coursekit.base.environment import child_environment, environment, whole_environment
from coursekit.base.text import one_line
from coursekit.observe.follower import running_tool
from coursekit.observe.watch import ScriptRun, watch_script
from coursekit.repeat.clock import Clock
from coursekit.repeat.order import ORDERS, threads_in_order
from coursekit.repeat.seeds import seeded
from coursekit.runner.scripts import Workspace

DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)


def run_live(workspace: Workspace) -> ScriptRun:
    # Of LangSmith's four switches, it reads this one first.
    with environment(LANGSMITH_TRACING_V2="false"):
        return _run_seeded(workspace, seed=0)


def run_repeatably(
    workspace: Workspace,
    clock: Clock,
    variables: Mapping[str, str] | None = None,
    models: AbstractContextManager[None] | None = None,
    seed: int = 0,
) -> ScriptRun:
    """Run with the system's variables and these. With no `models`, it runs as a student's does."""
    with (
        whole_environment(child_environment() | dict(variables or {})),
        models or nullcontext(),
        clock.installed(),
    ):
        return _run_seeded(workspace, seed)


def _run_seeded(workspace: Workspace, seed: int) -> ScriptRun:
    with (
        seeded(seed, running_tool),
        threads_in_order(ORDERS[workspace.order]),
        warnings.catch_warnings(record=True) as caught,
    ):
        run = watch_script(workspace)
    notices = [
        f"{item.category.__name__}: {one_line(str(item.message))}"
        for item in caught
        if issubclass(item.category, DEPRECATIONS)
    ]
    shown = [warnings.formatwarning(w.message, w.category, w.filename, w.lineno) for w in caught]
    return replace(
        run, stderr="".join([run.stderr, *shown]), deprecations=tuple(dict.fromkeys(notices))
    )
