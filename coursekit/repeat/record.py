"""The one way to record: run a script live, replay it, and compare the two outputs."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from coursekit.answers.file import BESIDE_SCRIPTS, FORMAT, ScriptAnswers, as_bytes
from coursekit.answers.live_lines import pair_lines
from coursekit.base import secrets
from coursekit.base.environment import environment
from coursekit.base.errors import SettingsError
from coursekit.base.settings import ADDRESS, load_settings
from coursekit.provider.connect import connect
from coursekit.provider.guard import is_cut, watch_every_run
from coursekit.repeat.capture import Capture, now, without_secrets
from coursekit.repeat.clock import LONG_TICK, TO_ANOTHER_YEAR, Clock
from coursekit.repeat.refusals import NotRecorded, Refusal
from coursekit.repeat.repeatable import PLACEHOLDERS, ReplayRun, run_as_a_student, run_live
from coursekit.runner.child import LIVE_TIMEOUT, ProcessStopped, Task
from coursekit.runner.isolation import run_alone
from coursekit.runner.scripts import Workspace, script_context

REPLAY_TIMEOUT = 120  # seconds


@dataclass(frozen=True)
class LiveRun:
    answers: ScriptAnswers
    lines: list[str]  # what the live run printed
    hidden: list[str]  # the variables whose values were hidden in either
    has_split_secret: bool  # a stream had one in pieces, and the script may have printed those

    @property
    def has_cut_answer(self) -> bool:
        return any(is_cut(answer.message) for answer in self.answers.answers)


def provider_variables(script: Path) -> dict[str, str]:
    """Return the environment that this script would get, for a copy that runs elsewhere."""
    with script_context(script):
        if load_settings().offline:
            advice = "задайте MODEL_NAME, как показано в .env.example."
            raise SettingsError("для записи нужна настоящая модель.", advice)
        connect(load_settings())  # faulty settings show here, and no request is sent
        return dict(os.environ)


def record(
    files: dict[str, bytes], script: str, provider: dict[str, str], for_students: bool = False
) -> LiveRun:
    """Return answers that are known to replay, or raise NotRecorded."""

    def run(job: Callable[[Workspace], LiveRun | Exception], is_live: bool) -> LiveRun:
        timeout = LIVE_TIMEOUT if is_live else REPLAY_TIMEOUT
        result = run_alone(Task(files, script, job, timeout, online=is_live))
        if isinstance(result, ProcessStopped):
            refusal = Refusal.SCRIPT_FAILED if is_live else Refusal.REPLAY_FAILED
            raise NotRecorded(refusal, result.cause, result.line)
        if isinstance(result, Exception):
            raise result
        return result

    # Students have none of the author's variables. A lesson's replay has those that it names.
    source = b"" if for_students else b"\n".join(files.values())
    with environment(**provider):
        live = run(partial(_live, [name for name in provider if name.encode() in source]), True)
    return run(partial(_replay, live, for_students), False)


def _live(named: list[str], workspace: Workspace) -> LiveRun | Exception:
    settings, known = load_settings(), secrets.known_secrets()
    secrets.remember_model(settings.name)
    variables = {name: secrets.HIDDEN for name in named if os.environ[name].strip() in known}
    variables |= {name: os.environ[name] for name in named if name.startswith("MODEL_NAME")}
    if ADDRESS in named:
        variables |= PLACEHOLDERS
    capture = Capture({value: secrets.HIDDEN for value in known if known[value] in variables})
    watch_every_run(capture)  # for good: this process runs nothing else
    model, zone = secrets.hide_secrets(settings.name), time.strftime("%Z")
    recorded = ScriptAnswers(format=FORMAT, model=model, recorded_at=now(), zone=zone)
    run = run_live(workspace)
    if run.outcome.skipped:
        return NotRecorded(Refusal.NEEDS_PACKAGE, run.outcome.message.strip())
    if run.outcome.exit_code and capture.refusal in (None, Refusal.REQUEST_FAILED):
        return NotRecorded(Refusal.SCRIPT_FAILED, *run.failure)
    if capture.refusal:
        return NotRecorded(capture.refusal)

    recorded.profile = dict(connect(settings).profile or {}) or None
    for name in capture.model_names - {settings.name}:
        with suppress(SettingsError):  # a client that the script built itself
            profile = connect(replace(settings, name=name)).profile
            recorded.other_profiles[secrets.hide_secrets(name)] = dict(profile or {})
    recorded.variables = secrets.hide_secrets(variables)
    recorded.answers = [without_secrets(answer) for answer in capture.answers.values()]
    recorded.prefix_hashes = sorted(capture.prefix_hashes)
    said = [f"{answer.message.text} {answer.message}" for answer in capture.answers.values()]
    hidden = secrets.secrets_in("\n".join([run.text, *said]))
    pairs = zip(capture.answers.values(), recorded.answers, strict=True)
    has_split_secret = any(got.chunks and not kept.chunks for got, kept in pairs)
    lines = secrets.hide_secrets("\n".join(run.lines)).split("\n")  # a key may have several lines
    return LiveRun(recorded, lines, hidden, has_split_secret)


def _replay(live: LiveRun, for_students: bool, workspace: Workspace) -> LiveRun | Exception:
    """Return the answers with what only a replay can tell: their options, times and lines."""
    replayed = ReplayRun(workspace, live.answers)
    if for_students and workspace.inputs:
        return NotRecorded(Refusal.KEYBOARD)
    if miss := replayed.miss:
        told = miss.in_russian() if for_students else miss.in_english()
        return NotRecorded(Refusal.OTHER_REQUEST, told)
    if replayed.run.outcome.exit_code:
        return NotRecorded(Refusal.REPLAY_FAILED, *replayed.run.failure)
    if replayed.unasked:
        return NotRecorded(Refusal.FEWER_REQUESTS)
    if live.has_split_secret:
        live = replace(live, lines=secrets.hide_secrets(replayed.run.lines))
    if for_students:
        return _as_a_student(live, replayed.run.lines, workspace)
    live.answers.live_lines = pair_lines(replayed.run.lines, live.lines)
    return live


def _as_a_student(live: LiveRun, replayed: list[str], workspace: Workspace) -> LiveRun | Exception:
    """Run on another day. Only a line that follows the clock or a seed may differ from live."""
    workspace.files[BESIDE_SCRIPTS] = as_bytes({workspace.script.name: live.answers})
    run = run_as_a_student(workspace, Clock(time.time() + TO_ANOTHER_YEAR), seed=1)
    if run.outcome.exit_code:
        return NotRecorded(Refusal.REPLAY_FAILED, *run.failure)
    if any("simulation" in answer.response_metadata for answer in run.journal.answers):
        return NotRecorded(Refusal.OTHER_DAY)
    slower = run_as_a_student(
        workspace, Clock(time.time() + TO_ANOTHER_YEAR, LONG_TICK), seed=1
    ).lines
    for line in replayed:
        if line not in live.lines and line in slower:
            return NotRecorded(Refusal.OTHER_OUTPUT, line)
    if len(replayed) == len(slower) < len(live.lines):
        return NotRecorded(Refusal.OTHER_OUTPUT, "часть строк пропала бы.")
    return live
