"""The one way to record: run a script live, replay it, and compare the two outputs."""

import os
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from coursekit.answers.file import BESIDE_SCRIPTS, FORMAT, ScriptAnswers, as_bytes
from coursekit.base import secrets
from coursekit.base.environment import PLACEHOLDERS, environment
from coursekit.base.errors import SettingsError
from coursekit.base.settings import ADDRESS, load_settings
from coursekit.observe.clients import sent_through
from coursekit.provider.connect import connect
from coursekit.provider.guard import is_cut
from coursekit.repeat import durations
from coursekit.repeat.capture import Capture, as_stored, now
from coursekit.repeat.clock import SKEW, TO_ANOTHER_YEAR, Clock
from coursekit.repeat.refusals import NotRecorded, Refusal
from coursekit.repeat.repeatable import run_live, run_repeatably
from coursekit.repeat.replay import ReplayRun, StudentsReplayRun
from coursekit.runner.child import LIVE_TIMEOUT, ProcessStopped, Task
from coursekit.runner.isolation import run_isolated
from coursekit.runner.scripts import Workspace, script_context

# A set of two strings has one order under all of these in one case of sixteen.
STUDENTS_HASH_SEEDS = (1, 2, 3, 4)


@dataclass(frozen=True)
class LiveRun:
    answers: ScriptAnswers
    lines: list[str]  # what the live run printed
    logged: list[str]  # what it wrote to stderr. This may hold a secret, and is never shown
    hidden: list[str]  # the variables whose values were hidden in either
    has_split_secret: bool  # a stream had one in pieces, and the script may have printed those

    @property
    def has_cut_answer(self) -> bool:
        return any(is_cut(answer.message) for answer in self.answers.answers)


def time_limit(recorded: ScriptAnswers | None) -> float:
    """Return the seconds for an example's runs with no provider, of which there are up to three."""
    return 60 + 3 * (recorded.live_seconds if recorded else 0)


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
    with environment(**provider):
        live = _run(Task(files, script, partial(_live, for_students), LIVE_TIMEOUT, online=True))
    limit = time_limit(live.answers)
    if not for_students:
        return _run(Task(files, script, partial(_replay, live), limit))
    live = _run(Task(files, script, partial(_replay_for_students, live), limit))
    files = files | {BESIDE_SCRIPTS: as_bytes({script: live.answers})}
    trial = Task(files, script, partial(_on_another_day, live), limit)
    return _run(*(replace(trial, hash_seed=seed) for seed in STUDENTS_HASH_SEEDS))


def _run(*tasks: Task[LiveRun | Exception]) -> LiveRun:
    """Return a task's result, unless one of them fails."""
    numbered = list(enumerate(tasks))
    finished = list(run_isolated(numbered))
    for index, result in finished:
        if isinstance(result, ProcessStopped):
            refusal = Refusal.SCRIPT_FAILED if tasks[index].online else Refusal.REPLAY_FAILED
            raise NotRecorded(refusal, result.cause, result.line)
        if isinstance(result, Exception):
            raise result
        live = result
    return live


def _live(for_students: bool, workspace: Workspace) -> LiveRun | Exception:
    settings, known = load_settings(), secrets.known_secrets()
    secrets.remember_model(settings.name)
    # Students have none of the author's variables. A lesson's replay has those that it names.
    named = [] if for_students else secrets.named_in(workspace.files.values())
    variables = {name: secrets.HIDDEN for name in named if os.environ[name].strip() in known}
    variables |= {name: os.environ[name] for name in named if name.startswith("MODEL_NAME")}
    capture = Capture({value: secrets.HIDDEN for value in known if known[value] in variables})
    if os.environ.get(ADDRESS) and not for_students:
        variables |= PLACEHOLDERS
    model, zone = secrets.hide_secrets(settings.name), time.strftime("%Z")
    recorded = ScriptAnswers(format=FORMAT, model=model, recorded_at=now(), zone=zone)
    with sent_through(capture):
        run = run_live(workspace)
    if run.outcome.skipped:
        return NotRecorded(Refusal.NEEDS_PACKAGE, run.outcome.message.strip())
    if run.outcome.exit_code and capture.refusal in (None, Refusal.REQUEST_FAILED):
        return NotRecorded(Refusal.SCRIPT_FAILED, *run.failure)
    if capture.refusal:
        return NotRecorded(capture.refusal)

    answers = capture.answers()
    recorded.seconds = round((now() - recorded.recorded_at).total_seconds(), 1)
    recorded.variables = secrets.hide_secrets(variables)
    recorded.answers = [as_stored(answer) for answer in answers]
    recorded.prefix_hashes = sorted(capture.prefix_hashes)
    if for_students:
        recorded.profile = dict(connect(settings).profile or {}) or None
        others = {name: item for name, item in capture.profiles.items() if name != settings.name}
        recorded.other_profiles = secrets.hide_secrets(others)
    said = [f"{answer.message.text} {answer.message}" for answer in answers]
    hidden = secrets.secrets_in("\n".join([run.text, *said]))
    pairs = zip(answers, recorded.answers, strict=True)
    has_split_secret = any(got.chunks and not kept.chunks for got, kept in pairs)
    lines = secrets.hide_secrets("\n".join(run.lines)).split("\n")  # a key may have several lines
    return LiveRun(recorded, lines, run.logged, hidden, has_split_secret)


def _replay(live: LiveRun, workspace: Workspace) -> LiveRun | Exception:
    """Return the answers with what only a replay can tell: their bodies, and the timed lines."""
    recorded = live.answers
    # A request that holds the time to the second would otherwise replay now and then.
    replayed = ReplayRun(workspace, recorded, late=1)
    if replayed.miss:
        return NotRecorded(Refusal.OTHER_REQUEST, replayed.miss.in_english())
    if refusal := _unfinished(replayed):
        return refusal
    lines = replayed.run.lines
    if live.has_split_secret:
        live = replace(live, lines=secrets.hide_secrets(lines))
    recorded.source = durations.source_hash(workspace)
    if replayed.clock.was_read:
        skewed = ReplayRun(workspace, recorded, skew=60 + SKEW).run.lines
        recorded.follows_the_clock = skewed != lines
        if recorded.follows_the_clock:
            recorded.timed_lines = durations.timed_lines(live.lines, lines, skewed)
    recorded.differs_from_live = live.lines != durations.with_live_figures(
        lines, recorded.timed_lines
    )
    return live


def _replay_for_students(live: LiveRun, workspace: Workspace) -> LiveRun | Exception:
    """Tie the answers to their options. Only what varies between runs may differ from live."""
    replayed = StudentsReplayRun(workspace, live.answers)
    if workspace.inputs:
        return NotRecorded(Refusal.KEYBOARD)
    if replayed.miss:
        return NotRecorded(Refusal.OTHER_REQUEST, f"{replayed.miss.in_russian()}.")
    if refusal := _unfinished(replayed):
        return refusal
    lines = replayed.run.lines
    if live.has_split_secret:
        live = replace(live, lines=secrets.hide_secrets(lines))
    skewed = StudentsReplayRun(workspace, live.answers, skew=SKEW).run.lines
    for line in lines:
        if line not in live.lines and line in skewed:
            return NotRecorded(Refusal.OTHER_OUTPUT, line)
    if len(lines) == len(skewed) < len(live.lines):
        return NotRecorded(Refusal.OTHER_OUTPUT, "часть строк пропала бы.")
    return live


def _unfinished(replayed: ReplayRun) -> NotRecorded | None:
    if replayed.run.outcome.exit_code:
        return NotRecorded(Refusal.REPLAY_FAILED, *replayed.run.failure)
    return NotRecorded(Refusal.FEWER_REQUESTS) if replayed.index.unasked else None


def _on_another_day(live: LiveRun, workspace: Workspace) -> LiveRun | Exception:
    run = run_repeatably(workspace, Clock(time.time() + TO_ANOTHER_YEAR), seed=1)
    if run.outcome.exit_code:
        return NotRecorded(Refusal.REPLAY_FAILED, *run.failure)
    if any("simulation" in answer.response_metadata for answer in run.journal.answers):
        return NotRecorded(Refusal.OTHER_DAY)
    return live
