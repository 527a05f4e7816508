"""A solution under test: which middleware plays which part, and the experiments on it."""

from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property, partial
from os.path import commonprefix

from coursekit.commands.grade.context import ROLES, projects_of, swapped
from coursekit.commands.grade.fake_model import provider_errors
from coursekit.commands.grade.trial import Trial, run_trial, sent_blocks, wrappers
from coursekit.commands.grade.wording import clauses
from coursekit.observe.journal import Agent, Layer, Run, is_dynamic_prompt, system_blocks
from coursekit.observe.patches import contexts_changed
from coursekit.runner.scripts import Workspace


class Solution:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.day = date.today()  # read once, as midnight may pass between the trials
        self._trial = partial(run_trial, workspace, self.day)
        self.normal = self._trial()
        self.runs = self.normal.runs
        self.other_day = self.day + timedelta(days=400)

    @cached_property
    def failures(self) -> dict[str, tuple[Exception, Trial]]:
        """Return a run for each failure of a provider, all on another day."""
        return {
            what: (error, run_trial(self._workspace, self.other_day, error=error))
            for what, error in provider_errors().items()
        }

    def new_error(self, other: Trial) -> str:
        """Describe an error that a change caused. A script may also fail a run on purpose."""
        known = {type(error).__name__ for error in self.normal.errors}
        new = [error for error in other.errors if type(error).__name__ not in known]
        return other.described(new[0]) if new else ""

    @cached_property
    def swapped(self) -> list[Run]:
        """Return the runs with the other role and project, or none if the script fails on that."""
        with contexts_changed(swapped):
            changed = self._trial()
        return [] if self.new_error(changed) else changed.runs

    @cached_property
    def editors(self) -> set[str]:
        """Return the wrappers that change a request, or were meant to."""
        edited = {layer.name for run in self.runs for layer in wrappers(run) if layer.edits}
        visits = [visit for run in self.runs for visit in run.visits]
        meant = {visit.middleware.name for visit in visits if visit.dropped_override}
        # The last wrapper stays the observer, even if it calls `override` and drops the result.
        return edited | meant - {wrappers(run)[-1].name for run in self.runs if wrappers(run)}

    @cached_property
    def observers(self) -> set[str]:
        return {layer.name for run in self.runs for layer in wrappers(run)} - self.editors

    @cached_property
    def observer_first(self) -> Trial:
        def rewrite(agent: Agent) -> Agent:
            moved = sorted(agent.middleware, key=lambda item: item.name not in self.observers)
            return replace(agent, middleware=moved)

        return self._trial(rewrite)

    def without_prompt(self) -> Trial:
        def rewrite(agent: Agent) -> Agent:
            kept = [item for item in agent.middleware if item.name not in self.editors]
            return replace(agent, middleware=kept, system_prompt=None)

        if any(agent.system_prompt for agent in self.normal.journal.agents):
            return self._trial(rewrite)
        return self.observer_first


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

    «Вам выданы права: …» opens both alike too. So if the rules stand in `system_prompt`, which
    `@dynamic_prompt` replaces, the shared opening must hold them or be long.
    """
    prompt = runs[0].agent.system_prompt or ""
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
    """Return the blocks without the names of the project and the roles."""
    for name in (*projects_of(run.context), *ROLES):
        blocks = [block.replace(name, "") for block in blocks]
    return blocks
