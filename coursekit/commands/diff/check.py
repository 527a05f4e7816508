"""Runs each example once, and gives every lesson's blocks a status."""

import contextlib
import io
from dataclasses import dataclass, field
from pathlib import Path

from langchain_core.exceptions import ModelInvalidRequestError
from langchain_core.messages import AIMessage

from coursekit.base.process import offline_environment
from coursekit.commands.diff.compare import Comparison, compare
from coursekit.commands.diff.expected import Expected, expected_lines
from coursekit.commands.diff.lesson import Block
from coursekit.commands.diff.masks import AFTER_ANSWER, LIVE_MASKS, MASKS
from coursekit.harness.recorder import recording
from coursekit.harness.scripts import Outcome, run_script

FAILING = ("drift", "missing", "error")
LIVE_OUTCOMES = {
    "refused": "the provider refused the request as invalid, as some do a list of blocks",
    "tool_skipped": "the model did not call the tool",
    "tool_calls_differ": "the model called tools in another way",
    "no_usage": "the provider reported no usage or no model name",
    "empty_answer": "the model gave an empty answer; raise MODEL_MAX_TOKENS",
}


@dataclass(frozen=True)
class ExampleRun:
    outcome: Outcome
    expected: Expected
    answers: list[AIMessage]
    refused: bool


@dataclass
class Result:
    example: str
    status: str
    detail: str = ""
    comparisons: list[Comparison] = field(default_factory=list)

    @property
    def lines(self) -> list[int]:
        return [number for comparison in self.comparisons for number in comparison.lines]


class Checker:
    def __init__(self, live: bool) -> None:
        self._live = live
        self._runs: dict[tuple[Path, bool], ExampleRun] = {}

    def check(self, script: Path, blocks: list[Block]) -> Result:
        result = self._check(script, blocks, self._live)
        if self._live and result.status == "drift":
            reason = _live_outcome(self._run(script, True), self._run(script, False))
            if reason:  # the model took another road, so the offline run judges the code's lines
                result = self._check(script, blocks, False)
                if result.status == "match":
                    result.status, result.detail = reason, LIVE_OUTCOMES[reason]
        return result

    def _check(self, script: Path, blocks: list[Block], live: bool) -> Result:
        run = self._run(script, live)
        if run.outcome.exit_code:
            detail = run.outcome.message.strip() or f"exit code {run.outcome.exit_code}"
            return Result(script.name, "skipped" if run.outcome.skipped else "error", detail)
        labels = AFTER_ANSWER.get(script.name, ())
        comparisons = [compare(block, run.expected, labels) for block in blocks]
        drifted = any(comparison.lines for comparison in comparisons)
        return Result(script.name, "drift" if drifted else "match", comparisons=comparisons)

    def _run(self, script: Path, live: bool) -> ExampleRun:
        if (script, live) not in self._runs:
            self._runs[script, live] = run_example(script, live)
        return self._runs[script, live]


def run_example(script: Path, live: bool) -> ExampleRun:
    stdout = io.StringIO()
    with contextlib.nullcontext() if live else offline_environment(), recording(stdout) as record:
        outcome = run_script(script, stdout=stdout)
    answered = [(call.printed, call.answer) for call in record.calls if call.answer]
    masks = MASKS.get(script.name, []) + (LIVE_MASKS.get(script.name, []) if live else [])
    texts = [(position, str(answer.text)) for position, answer in answered]
    return ExampleRun(
        outcome,
        expected_lines(stdout.getvalue(), texts, masks),
        [answer for _, answer in answered],
        refused=any(isinstance(call.error, ModelInvalidRequestError) for call in record.calls),
    )


def _live_outcome(live: ExampleRun, offline: ExampleRun) -> str | None:
    """Name what the provider did that would change the output."""
    made, usual = (
        [(a.text, call["name"], call["args"]) for a in run.answers for call in a.tool_calls]
        for run in (live, offline)
    )
    if live.refused:
        return "refused"
    if len(made) < len(usual):
        return "tool_skipped"
    if not all(a.usage_metadata and a.response_metadata.get("model_name") for a in live.answers):
        return "no_usage"
    if not all(a.text.strip() or a.tool_calls for a in live.answers):
        return "empty_answer"
    return "tool_calls_differ" if made != usual else None
