"""Runs a script on its recorded answers, at the time and in the zone of the recording."""

import time
from contextlib import nullcontext
from datetime import datetime

from coursekit.base import process
from coursekit.commands.diff.runs import run
from coursekit.commands.diff.varying import shown_lines
from coursekit.harness.patches import threads_in_order
from coursekit.harness.scripts import Workspace
from coursekit.offline.fingerprint import Part
from coursekit.offline.recording import RecordedAnswer, ScriptAnswers
from coursekit.offline.replay import Replay
from coursekit.offline.request import Request

# Seconds: so long that threads run one by one, unless they wait for each other.
# Format 1 was recorded with its threads in no order, and replays so.
HEAD_START = 1.0
PARTS = {
    Part.SYSTEM: "The system message",
    Part.MESSAGE: "Message {}",
    Part.TOOL: "The tool {}",
    Part.TOOL_LIST: "The list of tools",
    Part.FORM: "The form of the answer",
    Part.OPTION: "The option {}",
}


class Replayed(Replay):
    """One run. The clock stands still, and moves to the moment of each answer that is given."""

    def __init__(self, workspace: Workspace, recorded: ScriptAnswers, racing: bool = False) -> None:
        super().__init__(recorded)
        self._workspace = workspace
        self.printed_before_miss = 0
        self.miss = ""  # what is new in the first request that had no answer
        with (
            process.time_zone_of(recorded.recorded_at, recorded.zone),
            process.clock_at(_on_the_wall(recorded.recorded_at), tick=False) as self._clock,
            threads_in_order(HEAD_START if recorded.format > 1 else 0),
            process.racing_timers() if racing else nullcontext(),
        ):
            self.seen = run(workspace, self.build, recorded.model)

    def find(self, request: Request) -> RecordedAnswer | None:
        found = super().find(request)
        if found:
            self._clock.move_to(max(_on_the_wall(found.at), time.time()))
        elif self.missed is request:
            self.printed_before_miss = self._workspace.output.length
            self.miss = self._describe(request)
        return found

    def output_of_two_runs(self) -> list[list[str]]:
        """Return this run's lines, and those of one in which ids and durations come out anew."""
        again = Replayed(self._workspace, self.recorded, racing=True)
        if again.missed or again.seen.outcome.exit_code:  # it depends on its timers
            again = Replayed(self._workspace, self.recorded)
        return [shown_lines(self.seen), shown_lines(again.seen)]

    def _describe(self, request: Request) -> str:
        difference = self.difference(request)
        if difference:
            now = f"now reads: {difference.now}" if difference.now else "is now absent or empty."
            return f"{PARTS[difference.part].format(difference.name)} {now}"
        if self.recorded.format == 1:
            return "A recording of format 1 does not tell what has changed."
        return "It is sent more often than it was recorded."


def _on_the_wall(moment: datetime) -> float:
    """Return when the local clock shows the same date and hour as the author's did."""
    return moment.replace(tzinfo=None).timestamp()
