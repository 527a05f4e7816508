"""Runs a script so that it prints the same each time: on recorded answers, a stand-in, or live."""

import os
import re
import time
import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import datetime
from functools import partial

from pydantic import Field

from coursekit.answers.file import RecordedAnswer, ScriptAnswers
from coursekit.answers.fingerprint import Difference, RequestPart
from coursekit.answers.index import AnswerIndex, Renamed
from coursekit.answers.model import RecordedModel
from coursekit.base.environment import environment, offline_environment
from coursekit.base.secrets import HIDDEN, SYSTEM_VARIABLE
from coursekit.base.text import one_line
from coursekit.observe.follower import running_tool
from coursekit.observe.patches import Build, models_from
from coursekit.observe.watch import ScriptRun, watch_script
from coursekit.offline.request import Request
from coursekit.repeat.capture import NOT_KEPT
from coursekit.repeat.clock import LONG_TICK, TICK, Clock
from coursekit.repeat.seeds import seeded
from coursekit.repeat.threads import threads_in_order
from coursekit.runner.scripts import Workspace

# For a `course_model.py` that reads these by itself. There is no network to use them on.
PLACEHOLDERS = {"MODEL_BASE_URL": "http://localhost/v1", "OPENAI_API_KEY": HIDDEN}
DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
# Seconds by which a thread starts before the next. Live, it is enough to send a request first.
# In a replay threads run one by one, unless they wait for each other.
LIVE_HEAD_START, HEAD_START = 0.03, 1.0


def run_live(workspace: Workspace) -> ScriptRun:
    # Of LangSmith's four switches, it reads this one first.
    with environment(LANGSMITH_TRACING_V2="false"), threads_in_order(LIVE_HEAD_START):
        return _run_seeded(workspace)


def run_as_a_student(workspace: Workspace, clock: Clock, seed: int = 0) -> ScriptRun:
    """Run with no settings at all, so that `course_model` chooses the answers."""
    with environment(**_without_own_variables()), clock.installed():
        return _run_seeded(workspace, seed)


def run_on(
    workspace: Workspace,
    build: Build,
    clock: Clock,
    variables: Mapping[str, str | None],
    seed: int = 0,
    format: int = 3,
) -> ScriptRun:
    """Run with no keys, on models from `build`. `format` is that of the recorded answers."""
    with (
        offline_environment(**variables),
        models_from(build, workspace, configurable=format > 2),
        clock.installed(),
        threads_in_order(HEAD_START if format > 1 else 0, clock if clock.tick else None),
    ):
        return _run_seeded(workspace, seed)


def _run_seeded(workspace: Workspace, seed: int = 0) -> ScriptRun:
    with seeded(seed, running_tool), warnings.catch_warnings(record=True) as caught:
        run = watch_script(workspace)
    notices = [
        f"{item.category.__name__}: {one_line(str(item.message))}"
        for item in caught
        if issubclass(item.category, DEPRECATIONS)
    ]
    return replace(run, deprecations=tuple(dict.fromkeys(notices)))


class ReplayRun(AnswerIndex):
    """One run on recorded answers, at the time and in the zone of the recording."""

    def __init__(
        self,
        workspace: Workspace,
        recorded: ScriptAnswers,
        model: type[RecordedModel] = RecordedModel,
        tick: float = TICK,
    ) -> None:
        super().__init__(recorded)
        self.miss: Difference | None = None  # what is new in the first request with no answer
        variables: dict[str, str | None] = {}
        if recorded.format > 2:
            variables = _without_own_variables()
        elif workspace.has_own_builder:
            variables |= PLACEHOLDERS
        variables |= {"MODEL_NAME": recorded.model, **recorded.variables}
        build = partial(model.over, recorded, self.find)
        with _time_zone_of(recorded):
            start = as_local_timestamp(recorded.recorded_at)
            self._clock = Clock(start, tick if recorded.format > 2 else 0)
            self.run = run_on(workspace, build, self._clock, variables, format=recorded.format)

    def find(self, request: Request, renamed: Renamed = None) -> RecordedAnswer | None:
        found = super().find(request, renamed)
        if not found:
            self.miss = self.miss or self.difference(request)
            return None
        moment = as_local_timestamp(found.at)
        if self.recorded.format > 2:
            # An answer takes as long as in the first replay, so a pause that is removed shows.
            if found.seconds is None:
                found.seconds = round(max(moment - self._clock.now, 0), 6)
            moment = self._clock.now + found.seconds
        self._clock.move_to(moment)
        return found


def replay(workspace: Workspace, recorded: ScriptAnswers) -> ReplayRun:
    replayed = ReplayRun(workspace, recorded)
    has_new_option = (
        replayed.miss and replayed.miss.part is RequestPart.OPTION and replayed.miss.now
    )
    if has_new_option and recorded.format == 2 and workspace.has_own_builder:
        workspace.has_own_builder = False  # format 2 lacks the options that this file adds
        return ReplayRun(workspace, recorded)
    return replayed


class OtherClient(RecordedModel):
    """Differs from a recorded model wherever a real client may."""

    temperature: float | None = 0.123
    max_tokens: int | None = 12_345
    max_retries: int | None = 123
    request_timeout: object = Field(default=12.3, alias="timeout")


def lines_of_any_client(workspace: Workspace, recorded: ScriptAnswers) -> set[str]:
    """Return what a replay prints with another client, other placeholders and a faster clock."""
    other = recorded.model_copy(deep=True)
    for name, value in recorded.variables.items():
        other.variables[name] = value if name.startswith("MODEL_NAME") else f"{value}-other"
    lines = ReplayRun(workspace, other, OtherClient, LONG_TICK).run.lines
    return {line for line in lines if NOT_KEPT not in line}


def _without_own_variables() -> dict[str, str | None]:
    """Return the changes that leave only the system's variables, as on another computer."""
    removed = dict.fromkeys(name for name in os.environ if not SYSTEM_VARIABLE.fullmatch(name))
    return removed | {"PYTHON_DOTENV_DISABLED": "1"}


def as_local_timestamp(moment: datetime) -> float:
    """Return when the local clock shows the same date and hour as the author's did."""
    return moment.replace(tzinfo=None).timestamp()


def _time_zone_of(recorded: ScriptAnswers) -> AbstractContextManager[None]:
    """Make local time the author's. Windows cannot, and keeps its own."""
    if not recorded.zone or not hasattr(time, "tzset"):
        return nullcontext()
    name = recorded.zone if re.fullmatch("[A-Za-z0-9+-]{3,}", recorded.zone) else "LOCAL"
    offset = f"{recorded.recorded_at:%z}"
    westward = "-" if offset[0] == "+" else "+"  # TZ counts the other way
    return environment(TZ=f"<{name}>{westward}{offset[1:3]}:{offset[3:5]}")
