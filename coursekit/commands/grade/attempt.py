"""Runs a solution once, as it is or with one thing changed, and keeps the evidence."""

import io
import sys
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import Any

from coursekit.commands.grade.context import ROLES, role_of
from coursekit.commands.grade.exam import Exam, ForgiveTools
from coursekit.commands.grade.wording import OPENING, letters
from coursekit.harness.recorder import Rewrite, recording
from coursekit.harness.recording import Call, Layer, Recording, Run, system_blocks
from coursekit.harness.scripts import Outcome, run_script


@dataclass(frozen=True)
class Solution:
    path: Path  # of a copy
    home: Path  # where the original lies, with any modules of its own
    sink: io.BytesIO  # takes both streams of every attempt: `logging` keeps the first one it got


@dataclass(frozen=True)
class Attempt:
    outcome: Outcome
    record: Recording
    exam: Exam
    pieces: list[str]  # what was printed, cut at each answer of the model

    @cached_property
    def output(self) -> str:
        return "".join(self.pieces)

    @cached_property
    def finished(self) -> list[Run]:
        return [run for run in self.record.runs if steps(run) and not run.error]

    @cached_property
    def runs(self) -> list[Run]:
        """One run for each role. A script may make more, to show a wrong order on purpose."""
        by_role: dict[str | None, Run] = {}
        for run in sorted(self.finished, key=_completeness, reverse=True):
            by_role.setdefault(role_of(run.context), run)
        named = [by_role[role] for role in ROLES if role in by_role]
        return named or self.finished[:2]

    @property
    def errors(self) -> list[BaseException]:
        return [run.error for run in self.record.runs if run.error]

    def times_printed(self, text: str, length: int | None = OPENING) -> int:
        return self._letters.count(letters(text)[:length])

    @cached_property
    def _letters(self) -> str:
        return letters(self.output)


def attempt(solution: Solution, rewrite: Rewrite = dict, error: Exception | None = None) -> Attempt:
    exam, sink = Exam(error), solution.sink
    # Not the real builder, and above all not one that lies beside the solution.
    builder = sys.modules["course_model"] = ModuleType("course_model")
    vars(builder).update(build_model=exam.build_model, gateway_kwargs=dict)

    def forgiving(agent: dict[str, Any]) -> dict[str, Any]:
        agent = rewrite(agent)
        return agent | {"middleware": [ForgiveTools(), *agent.get("middleware", ())]}

    sink.seek(0)
    sink.truncate()
    stream = io.TextIOWrapper(sink, "utf-8", "replace", write_through=True)
    with recording(sink, forgiving) as record, redirect_stderr(stream):
        outcome = run_script(solution.path, stdout=stream, home=solution.home)
    data = sink.getvalue()
    cuts = sorted([0, *(call.printed for call in record.calls), len(data)])
    pieces = [data[start:end].decode(errors="replace") for start, end in pairwise(cuts)]
    if isinstance(outcome.error, SystemExit):
        pieces[-1] += outcome.message
    return Attempt(outcome, record, exam, pieces)


def steps(run: Run) -> list[Call]:
    return [call for call in run.calls if call.by_agent and call.answer]


def sent_blocks(run: Run) -> list[str]:
    return system_blocks(steps(run)[0].received)


def wrappers(run: Run) -> list[Layer]:
    return steps(run)[0].wrappers


def _completeness(run: Run) -> tuple[int, bool]:
    layers = wrappers(run)
    return len(sent_blocks(run)), bool(layers) and not layers[-1].edits
