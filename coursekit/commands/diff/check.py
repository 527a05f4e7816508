"""Runs a script, and gives the blocks of its output a status."""

import re
import traceback
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from langchain_core.exceptions import ModelInvalidRequestError

from coursekit.commands.diff.compare import Comparison, compare, label
from coursekit.commands.diff.examples import Block
from coursekit.commands.diff.expected import Expected, expected_lines
from coursekit.commands.diff.masks import answer_spans, changed_spans
from coursekit.commands.diff.variants import TWO_LINES, first_run, other_runs
from coursekit.harness.child import NoNetworkError
from coursekit.harness.journal import TOOL
from coursekit.harness.scripts import Workspace
from coursekit.harness.watch import Watched
from coursekit.offline.chat_model import MODEL_NAME

FAILING = ("drift", "missing", "error")
LIVE_OUTCOMES = {
    "refused": "the provider refused the request as invalid, as some do a list of blocks",
    "tool_skipped": "the model did not call the tool",
    "tool_calls_differ": "the model called tools in another way",
    "no_usage": "the provider reported no usage or no model name",
    "empty_answer": "the model gave an empty answer; raise MODEL_MAX_TOKENS",
}
_ABOUT_MODEL = (
    r"OfflineModel|api_key|API_KEY|JSONDecodeError|OutputParserException|StructuredOutput"
)
_READS_ANSWER = r"response_metadata|additional_kwargs|tool_calls|_details|MODEL_"


@dataclass
class Result:
    example: str
    status: str
    detail: str = ""
    comparisons: list[Comparison] = field(default_factory=list)
    at: list[int] = field(default_factory=list)  # the line of an error

    @property
    def lines(self) -> list[int]:
        return self.at + [number for item in self.comparisons for number in item.lines]

    def texts(self, sign: str) -> list[str]:
        return [row.text for item in self.comparisons for row in item.rows if row.sign == sign]


class Runs:
    """A script's first run, and the masks that the other runs have shown so far."""

    def __init__(self, script: Path, live: bool, workspace: Workspace | None) -> None:
        workspace = workspace or Workspace(script)
        self.first = first_run(workspace, live)
        self.others = other_runs(workspace, self.first)
        self.lengths_vary = False
        self._spans = list(answer_spans(self.first))

    def ever_wider(self) -> Iterator[Expected]:
        """More runs can only mask more, so none is made once a block matches."""
        yield expected_lines(self.first.text, self._spans)
        for other in self.others:
            printed = other.text.replace(TWO_LINES, "")
            self.lengths_vary |= printed.count("\n") != self.first.text.count("\n")
            self._spans += changed_spans(self.first, other)
            yield expected_lines(self.first.text, self._spans)


class Checker:
    def __init__(self, live: bool, stream: Workspace | None = None) -> None:
        self._live, self._stream = live, stream
        self._runs: dict[tuple[Path, bool], Runs] = {}

    def check(self, script: Path, blocks: list[Block]) -> Result:
        if not self._live:
            return self._check(script, blocks, False)
        first = self.runs(script, True).first
        reason = _live_outcome(first, self.runs(script, False).first)
        result = self._check(script, blocks, True, vary=reason in (None, "tool_calls_differ"))
        if result.status != "drift":
            return result
        # The model may have taken another road, so the offline run judges the code's lines.
        offline = self._check(script, blocks, False)
        if offline.status == "match" and reason:
            return Result(script.name, reason, LIVE_OUTCOMES[reason], offline.comparisons)
        return (
            offline if offline.status in ("match", "drift") else self._check(script, blocks, True)
        )

    def runs(self, script: Path, live: bool) -> Runs:
        if (script, live) not in self._runs:
            self._runs[script, live] = Runs(script, live, self._stream)
        return self._runs[script, live]

    def _check(self, script: Path, blocks: list[Block], live: bool, vary: bool = True) -> Result:
        runs = self.runs(script, live)
        outcome = runs.first.outcome
        if outcome.exit_code:
            detail = outcome.message.strip() or f"exit code {outcome.exit_code}"
            if not live and _failed_for_the_model(runs):
                return _needs_live(script, f"it fails with {detail.splitlines()[-1][:100]}")
            return Result(script.name, "skipped" if outcome.skipped else "error", detail)
        for expected in runs.ever_wider():
            result = Result(
                script.name, "drift", "", [compare(block, expected) for block in blocks]
            )
            if not result.lines:
                result.status = "match"
            if not (result.lines and vary):
                break
        doubt = None if live or not result.lines else _doubt(runs, result)
        return _needs_live(script, doubt) if doubt else result


def _needs_live(script: Path, why: str) -> Result:
    return Result(script.name, "needs_live", f"not checked, try --live. On the offline model {why}")


def _failed_for_the_model(runs: Runs) -> bool:
    error = runs.first.outcome.error
    told = "".join(traceback.format_exception_only(error))
    frames = traceback.extract_tb(error.__traceback__) if error else []
    if isinstance(error, NameError | SyntaxError | ImportError):
        return False
    if NoNetworkError.__name__ in runs.first.outcome.message or re.search(_ABOUT_MODEL, told):
        return True
    line = "".join(frame.line or "" for frame in frames[-1:])
    if isinstance(error, LookupError | TypeError) and re.search(_READS_ANSWER, line):
        return True
    # If another answer ends the script in another way, the answer was the cause.
    ends = (str(other.outcome.error) for other in runs.others)
    return bool(runs.first.journal.answers) and any(end != str(error) for end in ends)


def _doubt(runs: Runs, result: Result) -> str | None:
    """Name what the offline model may have done unlike a real one, unless a label differs."""
    if any(item.relabelled for item in result.comparisons):
        return None
    if any(MODEL_NAME in text or "'simulation'" in text for text in result.texts("+")):
        return "it prints the simulation's own data"
    labels = Counter(map(label, runs.first.text.splitlines()))
    if runs.lengths_vary and all(
        labels[label(text)] > 2 for text in result.texts("-") + result.texts("+")
    ):
        return "the number of lines follows the answer"
    for run in {call.run for call in runs.first.journal.calls}:
        answers = [call.answer for call in run.calls if call.answer]
        offered = any(part.kind == TOOL for call in run.calls for part in call.received)
        if offered and not any(answer.tool_calls for answer in answers):
            return "no tool is called"
        if any(a.tool_calls and a.response_metadata["simulation"]["guessed"] for a in answers):
            return "a tool's arguments are guessed"
    return None


def _live_outcome(live: Watched, offline: Watched) -> str | None:
    """Name what the provider did that would change the output."""
    made, usual = (
        [(a.text, call["name"], call["args"]) for a in run.journal.answers for call in a.tool_calls]
        for run in (live, offline)
    )
    if any(isinstance(call.error, ModelInvalidRequestError) for call in live.journal.calls):
        return "refused"
    if len(made) < len(usual):
        return "tool_skipped"
    if not all(
        a.usage_metadata and a.response_metadata.get("model_name") for a in live.journal.answers
    ):
        return "no_usage"
    if not all(a.text.strip() or a.tool_calls for a in live.journal.answers):
        return "empty_answer"
    return "tool_calls_differ" if made != usual else None
