"""Runs a solution once, as it is or with one thing changed, and keeps the evidence."""

from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from coursekit.commands.grade.context import ROLES, role_of
from coursekit.commands.grade.fake_model import ForgiveTools, Replies
from coursekit.commands.grade.wording import OPENING, letters
from coursekit.harness.isolation import Console
from coursekit.harness.patches import Rewrite, metered_answers
from coursekit.harness.recorder import recording
from coursekit.harness.recording import Call, Layer, Recording, Run, system_blocks
from coursekit.harness.scripts import Outcome, run_script
from coursekit.harness.stand_in import simulated


@dataclass(frozen=True)
class Attempt:
    outcome: Outcome
    record: Recording
    pieces: list[str]  # what was printed, cut at each answer of the model
    metered: set[int]  # the input counts that a usage handler saw
    inputs: int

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


def attempt(
    script: Path, console: Console, rewrite: Rewrite = dict, error: Exception | None = None
) -> Attempt:
    def forgiving(agent: dict[str, Any]) -> dict[str, Any]:
        agent = rewrite(agent)
        return agent | {"middleware": [ForgiveTools(), *agent.get("middleware", ())]}

    # One console takes both streams of every attempt: `logging` keeps the first one that it got.
    stream = console.reset()
    with (
        simulated(Replies(error).build_model, script),
        recording(console, forgiving) as record,
        metered_answers() as answers,
        redirect_stderr(stream),
    ):
        outcome = run_script(script, stdout=stream)
    data = console.getvalue()
    cuts = sorted([0, *(call.printed for call in record.calls), len(data)])
    pieces = [data[start:end].decode(errors="replace") for start, end in pairwise(cuts)]
    if isinstance(outcome.error, SystemExit):
        pieces[-1] += outcome.message
    metered = {answer.usage_metadata["input_tokens"] for answer in answers if answer.usage_metadata}
    return Attempt(outcome, record, pieces, metered, console.inputs)


def steps(run: Run) -> list[Call]:
    return [call for call in run.calls if call.by_agent and call.answer]


def sent_blocks(run: Run) -> list[str]:
    return system_blocks(steps(run)[0].received)


def wrappers(run: Run) -> list[Layer]:
    return steps(run)[0].layers


def _completeness(run: Run) -> tuple[int, bool]:
    layers = wrappers(run)
    return len(sent_blocks(run)), bool(layers) and not layers[-1].edits
