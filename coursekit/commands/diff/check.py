"""Runs one example and gives its block a status."""

import re
import time
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

from coursekit.base.environment import offline_environment
from coursekit.base.secrets import HIDDEN
from coursekit.commands.diff import stand_in
from coursekit.commands.diff.compare import compare
from coursekit.commands.diff.expected import Line, exact_lines
from coursekit.commands.diff.parse import Block
from coursekit.commands.diff.result import Method, Result, Status
from coursekit.harness.repeatable import Replayed, run_live, run_seeded
from coursekit.harness.scripts import Workspace
from coursekit.harness.watch import ScriptRun
from coursekit.offline.model import OfflineModel
from coursekit.recording.capture import NOT_KEPT
from coursekit.recording.clock import LONG_TICK, Clock
from coursekit.recording.file import ScriptAnswers
from coursekit.recording.fingerprint import Part
from coursekit.recording.live_lines import as_printed_live
from coursekit.recording.model import RecordedModel

OTHER_STEPS = "The author's model may have taken other steps; a recording would tell."
OTHER_REPLAY = "its replay no longer prints what it did when it was recorded, so record it again"


class OtherClient(RecordedModel):
    """Differs wherever a real client may, to show which lines print the client itself."""

    temperature: float | None = 0.123
    max_tokens: int | None = 12_345
    max_retries: int | None = 123

    def model_post_init(self, context: Any) -> None:
        self.request_timeout = self.request_timeout or 12.3


@dataclass(frozen=True)
class Check:
    """The job for one example. It may be sent to another process."""

    name: str
    block: Block | None
    method: Method
    recorded: ScriptAnswers | None
    for_update: bool

    def __call__(self, workspace: Workspace) -> Result:
        if self.recorded:
            return self._replay(workspace, self.recorded)
        if self.method is Method.GUIDE:
            return self._as_a_student(workspace)
        if self.method is Method.LIVE:
            return self._live(workspace)
        return self._on_a_stand_in(workspace)

    def on_lines(self, lines: list[str], answers: list[str], allows_notes: bool = True) -> Result:
        """Compare the block with output that is known exactly."""
        shown = "\n".join(self.block.lines) if self.block else ""
        openings = {answer.strip().partition("\n")[0] for answer in answers}
        result = self._verdict(exact_lines(lines, answers), allows_notes)
        if result.output and result.output.changes:
            new = "\n".join(str(line) for _, lines in result.output.changes for line in lines)
            if any(
                text in new and text not in shown for text in openings
            ):  # a note is about the old one
                result = self._verdict(exact_lines(lines, answers), allows_notes=False)
        return replace(result, is_known=True)

    def _replay(self, workspace: Workspace, recorded: ScriptAnswers) -> Result:
        replayed = Replayed(workspace, recorded)
        miss = replayed.miss
        if (
            recorded.format == 2
            and workspace.has_own_builder
            and miss
            and miss.part is Part.OPTION
            and miss.now
        ):
            workspace.has_own_builder = False  # format 2 lacks the options that this file adds
            replayed = Replayed(workspace, recorded)
        if replayed.miss:
            why = (
                f"a request is not in the recording, so record again. {replayed.miss.in_english()}"
            )
            return Result(self.name, Status.NEEDS_LIVE, why)
        lines, pairs_hold = as_printed_live(replayed.run.lines, recorded.live_lines)
        result = self._exactly(replayed.run, lines)
        if result.status is Status.DRIFT and not pairs_hold:
            result.detail, result.is_known = OTHER_REPLAY, False
        elif result.output and result.output.changes and self.for_update:
            variables = {
                name: f"{value}-other"
                for name, value in recorded.variables.items()
                if value == HIDDEN or "://" in value
            }
            disguised = recorded.model_copy(update={"variables": recorded.variables | variables})
            other = Replayed(workspace, disguised, OtherClient, LONG_TICK).run.lines
            # Lines that this run prints too, or that the live run did.
            known = set(other) | (set(lines) - set(replayed.run.lines))
            new = [str(line) for _, changed in result.output.changes for line in changed]
            result.is_known = all(text in known and NOT_KEPT not in text for text in new)
        return result

    def _as_a_student(self, workspace: Workspace) -> Result:
        """Run with no settings, on the day that the block shows."""
        shown = re.search(r"\d{4}-\d\d-\d\d", "\n".join(self.block.lines) if self.block else "")
        noon = datetime.fromisoformat(f"{shown[0] if shown else date.today()} 12:00")
        with offline_environment(MODEL_NAME=None), Clock(noon.timestamp()).installed():
            run = run_seeded(workspace)
        return self._exactly(run, run.lines)

    def _live(self, workspace: Workspace) -> Result:
        run = run_live(workspace)
        for call in run.journal.calls:
            if call.error:
                return Result(self.name, Status.ERROR, f"a request failed: {call.error}")
            if call.answer and not call.answer.text.strip() and not call.answer.tool_calls:
                return Result(self.name, Status.ERROR, "the model gave an empty answer")
        simulated = stand_in.run_with(workspace, OfflineModel.build, Clock(time.time()), "offline")
        return self._with_masks(workspace, run, simulated)

    def _on_a_stand_in(self, workspace: Workspace) -> Result:
        models = []

        def build(model_name: str | None = None, **options: object) -> OfflineModel:
            models.append(OfflineModel.build(model_name, **options))
            return models[-1]

        run = stand_in.run_with(workspace, build, Clock(time.time()), "offline")
        if run.journal.calls and self.method is Method.RECORDED:
            return Result(self.name, Status.NEEDS_LIVE, "it is not in the recording")
        result = self._with_masks(workspace, run, run)
        if run.journal.calls and result.status in (Status.DRIFT, Status.ERROR):
            result.detail = f"{result.detail}\n    {OTHER_STEPS}".strip()
        if result.output and not models:
            result.is_known = not any(
                line.masks for _, new in result.output.changes for line in new
            )
        return result

    def _exactly(self, run: ScriptRun, lines: list[str]) -> Result:
        if run.outcome.exit_code:
            return self._failure(run)
        result = self.on_lines(lines, [answer.text for answer in run.journal.answers])
        return replace(result, warnings=list(run.deprecations))

    def _with_masks(self, workspace: Workspace, run: ScriptRun, simulated: ScriptRun) -> Result:
        if run.outcome.exit_code:
            return self._failure(run)
        for expected in stand_in.expectations(workspace, run, simulated):
            result = self._verdict(expected)
            if result.status is not Status.DRIFT:
                break
        if result.status is Status.MATCH and (
            run.journal.calls or any(line.masks for line in expected)
        ):
            result.status = Status.PARTIAL
        return replace(result, warnings=list(run.deprecations))

    def _verdict(self, expected: list[Line], allows_notes: bool = True) -> Result:
        if self.block:
            output = compare(self.block, expected, allows_notes)
            return Result(
                self.name, Status.DRIFT if output.changes else Status.MATCH, output=output
            )
        if any(map(str, expected)):
            return Result(self.name, Status.MISSING, "it prints, and has no '# Вывод:' after it")
        return Result(self.name, Status.MATCH)

    def _failure(self, run: ScriptRun) -> Result:
        status = Status.SKIPPED if run.outcome.skipped else Status.ERROR
        return Result(self.name, status, *run.failure, warnings=list(run.deprecations))
