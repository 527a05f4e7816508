"""A solution under test: which middleware plays which part, and the experiments on it."""

from datetime import date, datetime, timedelta
from functools import cached_property
from os.path import commonprefix
from pathlib import Path
from typing import Any

import time_machine

from coursekit.commands.grade.attempt import Attempt, attempt, sent_blocks, wrappers
from coursekit.commands.grade.context import ROLES, projects_of, swapped
from coursekit.commands.grade.fake_model import provider_errors
from coursekit.commands.grade.wording import clauses
from coursekit.harness.isolation import Console
from coursekit.harness.patches import Rewrite, contexts_changed
from coursekit.harness.recording import Layer, Run, is_dynamic_prompt, system_blocks


class Work:
    def __init__(self, script: Path, console: Console) -> None:
        self._script, self._console = script, console
        self.normal = self.again()
        self.runs = self.normal.runs
        self.other_day = date.today() + timedelta(days=400)

    def again(self, rewrite: Rewrite = dict, error: Exception | None = None) -> Attempt:
        return attempt(self._script, self._console, rewrite, error)

    @cached_property
    def failures(self) -> dict[str, tuple[Exception, Attempt]]:
        """A run for each failure of a provider. All take place on another day."""
        noon = datetime.fromisoformat(f"{self.other_day} 12:00").timestamp()
        with time_machine.travel(noon):
            return {
                what: (error, self.again(error=error)) for what, error in provider_errors().items()
            }

    def new_error(self, other: Attempt) -> str:
        """Name an error that a change caused. A script may also fail a run on purpose."""
        known = {type(error).__name__ for error in self.normal.errors}
        return min({type(error).__name__ for error in other.errors} - known, default="")

    @cached_property
    def swapped(self) -> list[Run]:
        """The runs when the context alone is changed. Empty, if the script stumbles on that."""
        with contexts_changed(swapped):
            changed = self.again()
        return [] if self.new_error(changed) else changed.runs

    @cached_property
    def observers(self) -> list[str]:
        """The wrappers that pass every request on as it came."""
        layers = [layer for run in self.runs for layer in wrappers(run)]
        return list({item.name for item in layers} - {item.name for item in layers if item.edits})

    @cached_property
    def observer_first(self) -> Attempt:
        def rewrite(agent: dict[str, Any]) -> dict[str, Any]:
            middleware = agent.get("middleware", ())
            return agent | {"middleware": sorted(middleware, key=self._is_not_observer)}

        return self.again(rewrite)

    def without_prompt(self) -> Attempt:
        def rewrite(agent: dict[str, Any]) -> dict[str, Any]:
            middleware = agent.get("middleware", ())
            editors = {x.name for run in self.runs for x in wrappers(run) if x.edits}
            kept = [item for item in middleware if item.name not in editors]
            return agent | {"middleware": kept, "system_prompt": None}

        has_static = any(agent.get("system_prompt") for agent in self.normal.record.agents)
        return self.again(rewrite) if has_static else self.observer_first

    def _is_not_observer(self, middleware: Any) -> bool:
        return middleware.name not in self.observers


def dynamic_layers(run: Run) -> list[Layer]:
    return [layer for layer in wrappers(run) if is_dynamic_prompt(layer.middleware)]


def other_editors(run: Run) -> list[Layer]:
    return [layer for layer in wrappers(run) if layer.edits and layer not in dynamic_layers(run)]


def appended(run: Run) -> list[str]:
    """Return the blocks that the other editors added while keeping the old ones."""
    added = []
    for layer in other_editors(run):
        before = [block.strip() for block in system_blocks(layer.before)]
        after = system_blocks(layer.after)
        if all(old in "".join(after) for old in before):
            added += [block for block in after if not any(old in block for old in before)]
    return added


def own_blocks(run: Run) -> list[str]:
    """Return the blocks sent, less the appended ones: the rules and the rights."""
    added, blocks = appended(run), sent_blocks(run)
    return [block for block in blocks if block not in added] or blocks


def share_rules(runs: list[Run], prompts: list[list[str]]) -> bool:
    """Tell whether the prompts have a clause in common, or open with the same few words.

    Rights lines may open alike too, so where a static prompt was lost, more is asked.
    """
    prompt = runs[0].agent.get("system_prompt") or ""
    static = str(getattr(prompt, "text", prompt))
    if not static:  # the rules may be one sentence that names the role or the project
        prompts = [anonymous(run, blocks) for run, blocks in zip(runs, prompts, strict=True)]
    first, *others = map(clauses, prompts)
    if any(" " in clause and all(clause in other for other in others) for clause in first):
        return True
    opening = commonprefix([" ".join(blocks) for blocks in prompts])
    if static:
        return static in opening or len(opening.split()) > 6
    return len(opening.split()) > 2


def anonymous(run: Run, blocks: list[str]) -> list[str]:
    for name in (*projects_of(run.context), *ROLES):
        blocks = [block.replace(name, "") for block in blocks]
    return blocks
