"""A trial is one run of a solution, as it is or with one thing changed."""

import subprocess
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from coursekit.base.text import one_line
from coursekit.commands.grade.context import ROLES, role_of
from coursekit.commands.grade.fake_model import ForgiveTools, Replies
from coursekit.commands.grade.pauses import pauses_skipped
from coursekit.commands.grade.wording import OPENING, letters
from coursekit.observe.journal import Agent, Call, Journal, Layer, Run, system_blocks
from coursekit.observe.patches import Rewrite, models_from, usage_watched
from coursekit.observe.watch import watch_script
from coursekit.repeat.clock import Clock
from coursekit.runner.child import is_the_machines_fault
from coursekit.runner.scripts import Outcome, Workspace, is_notebook, line_of_error, place


@dataclass(frozen=True)
class Trial:
    script: Path
    outcome: Outcome
    journal: Journal
    output: str
    metered: dict[int, object]  # each answer's count of input tokens, and the handler that saw it
    began: datetime
    inputs: int

    @cached_property
    def pieces(self) -> list[str]:
        """Return what was printed, cut at each answer of the model."""
        cuts = sorted([0, *(call.printed for call in self.journal.calls), len(self.output)])
        return [self.output[start:end] for start, end in pairwise(cuts)]

    @cached_property
    def finished(self) -> list[Run]:
        return [run for run in self.journal.runs if steps(run) and not run.error]

    @cached_property
    def runs(self) -> list[Run]:
        """Return one run for each role. A script may make more, as to demonstrate C5."""
        by_role: dict[str | None, Run] = {}
        for run in sorted(self.finished, key=_completeness, reverse=True):
            by_role.setdefault(role_of(run.context), run)
        named = [by_role[role] for role in ROLES if role in by_role]
        return named or self.finished[:2]

    @property
    def errors(self) -> list[BaseException]:
        return [run.error for run in self.journal.runs if run.error]

    def times_printed(self, text: str, length: int | None = OPENING) -> int:
        return self._letters.count(letters(text)[:length])

    def lines_with(self, text: str, length: int) -> list[str]:
        """Return the printed lines that hold this many of the text's first letters."""
        opening = letters(text)[:length]
        return [line for line in self.output.splitlines() if opening and opening in letters(line)]

    def described(self, error: BaseException) -> str:
        text = one_line(str(error).replace(str(self.script.parent), "."), 200).rstrip(".")
        where = place(self.script, line_of_error(self.script, error))
        return f"{type(error).__name__}{where}: {text}."

    @property
    def trace_advice(self) -> str:
        if is_notebook(self.script.read_bytes()):
            return ""
        command = subprocess.list2cmdline(["python", "-m", "coursekit", "trace", self.script.name])
        return f"Путь запроса покажет команда:\n{command}"

    @cached_property
    def _letters(self) -> str:
        return letters(self.output)


def run_trial(
    workspace: Workspace, day: date, rewrite: Rewrite | None = None, error: Exception | None = None
) -> Trial:
    """Run the solution once. With an `error`, every request to the model fails with it."""

    def forgiving(agent: Agent) -> Agent:
        agent = rewrite(agent) if rewrite else agent
        return replace(agent, middleware=[ForgiveTools(), *agent.middleware])

    # From 12:00:00, neither the day nor the minute changes while the answers take their seconds.
    start = datetime.combine(day, time(12))
    clock = Clock(start.timestamp())
    replies = Replies(error, take_time=lambda: clock.move_to(clock.now + 1.5))
    workspace.has_own_builder = False  # a student's copy of the lesson's file is not graded
    with (
        models_from(replies.build_model, workspace),
        clock.installed(),
        pauses_skipped(clock),
        usage_watched() as metered,
    ):
        seen = watch_script(workspace, forgiving, with_stderr=True)
    for failure in (seen.outcome.error, *(run.error for run in seen.journal.runs)):
        if failure and is_the_machines_fault(failure):
            raise failure
    output = seen.text
    if isinstance(seen.outcome.error, SystemExit):
        output += seen.outcome.message
    return Trial(seen.script, seen.outcome, seen.journal, output, metered, start, workspace.inputs)


def steps(run: Run) -> list[Call]:
    return [call for call in run.calls if call.by_agent and call.answer]


def sent_blocks(run: Run) -> list[str]:
    return system_blocks(steps(run)[0].received)


def wrappers(run: Run) -> list[Layer]:
    return steps(run)[0].layers


def _completeness(run: Run) -> tuple[int, bool]:
    layers = wrappers(run)
    return len(sent_blocks(run)), bool(layers) and not layers[-1].edits
