"""The one way to record: run a script live, replay it, and compare the two outputs."""

import os
import time
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from coursekit.answers.file import BESIDE_SCRIPTS, FORMAT, ScriptAnswers, as_bytes
from coursekit.base import secrets
from coursekit.base.environment import PLACEHOLDERS, environment
from coursekit.base.errors import SettingsError, explanation
from coursekit.base.settings import ADDRESS, load_settings
from coursekit.base.text import one_line
from coursekit.observe.clients import sent_through
from coursekit.provider.connect import connect
from coursekit.provider.guard import is_cut
from coursekit.repeat import durations
from coursekit.repeat.capture import Capture, as_stored, now
from coursekit.repeat.clock import SKEW, TO_ANOTHER_YEAR, Clock
from coursekit.repeat.refusals import NotRecorded, Refusal
from coursekit.repeat.repeatable import run_live, run_repeatably
from coursekit.repeat.replay import ReplayRun, StudentsReplayRun, without_keys
from coursekit.repeat.shared_lines import (
    UNKNOWN,
    SharedLine,
    is_reordered,
    shared_lines,
    shared_words,
    words,
)
from coursekit.runner.child import LIVE_TIMEOUT, ProcessStopped, Task
from coursekit.runner.isolation import run_isolated
from coursekit.runner.scripts import Workspace, script_context

# A set of two strings has one order under all of these in one case of sixteen.
STUDENTS_HASH_SEEDS = (1, 2, 3, 4)


@dataclass(frozen=True)
class LiveRun:
    answers: ScriptAnswers
    hidden: list[str]  # the variables whose values became `***`
    keys: list[str]  # that it gave a client, and that are not typed in it
    # These three are the live run's own words. They may hold a secret, and are never shown.
    printed: list[str]
    logged: list[str]
    crash: tuple[str, str, int | None] | None  # the error's class, its message and its line
    shared: list[SharedLine] = field(default_factory=list)  # what a replay printed too
    logged_again: list[str] = field(default_factory=list)  # the replay's stderr

    @property
    def lines(self) -> list[str]:
        return [line for line, _ in self.shared]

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
    files = without_keys(files, live.keys)
    limit = time_limit(live.answers)
    replay = Task(files, script, partial(_replay, live, for_students), limit)
    live = _run(replay)
    if not for_students:
        # In a race, keep the order that a replay is likely to print: the first that comes twice.
        seen = [live.printed]
        while is_reordered(live.printed, live.lines) and live.lines not in seen and len(seen) < 4:
            seen.append(live.lines)
            live = _run(replay)
        return live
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
    renamed = {os.environ[name].strip(): secrets.HIDDEN for name in variables}
    variables |= {name: os.environ[name] for name in named if name.startswith("MODEL_NAME")}
    capture = Capture(renamed)
    if os.environ.get(ADDRESS) and not for_students:
        variables |= PLACEHOLDERS
    model, zone = secrets.hide_secrets(settings.name), time.strftime("%Z")
    recorded = ScriptAnswers(format=FORMAT, model=model, recorded_at=now(), zone=zone)
    with sent_through(capture, workspace) as keys:
        run = run_live(workspace)
    if run.outcome.skipped:
        return NotRecorded(Refusal.NEEDS_PACKAGE, run.outcome.message.strip())
    if capture.refusal is Refusal.REQUEST_FAILED and capture.failure:
        cause = one_line(str(capture.failure))
        if not run.outcome.exit_code or capture.has_asked_after_refusal:
            return NotRecorded(capture.refusal, cause)
        told = explanation(capture.failure).strip() or cause
        return NotRecorded(Refusal.SCRIPT_FAILED, told, run.failure[1])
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
    else:
        recorded.source = durations.source_hash(workspace)
    said = [f"{answer.message.text} {answer.message}" for answer in answers]
    hidden = secrets.secrets_in("\n".join([run.text, *said]))
    lines = secrets.hide_secrets("\n".join(run.lines)).split("\n")  # a key may have several lines
    crash = (type(run.outcome.error).__name__, *run.failure) if run.outcome.exit_code else None
    return LiveRun(recorded, hidden, keys, lines, run.logged, crash)


def _replay(live: LiveRun, for_students: bool, workspace: Workspace) -> LiveRun | Exception:
    """Return the run with what only a replay can tell: its options, and what is safe to show."""
    recorded, kind = live.answers, StudentsReplayRun if for_students else ReplayRun
    # A request that holds the time to the second would otherwise replay now and then.
    replayed = kind(workspace, recorded, late=0 if for_students else 1)
    if refusal := _refusal(live, replayed, workspace):
        return refusal
    lines = skewed = replayed.run.lines
    if replayed.clock.was_read or for_students:
        skewed = kind(workspace, recorded, skew=60 + SKEW).run.lines
    timed = durations.timed_lines(live.printed, lines, skewed)
    shared = shared_lines(
        live.printed, [timed.get(index, line) for index, line in enumerate(lines)]
    )
    differing = [line for _, line in shared if line is not None]
    if differing and workspace.wanted_network:  # it has caught the error
        return NotRecorded(Refusal.NETWORK)
    if not for_students:
        recorded.timed_lines = timed
        recorded.follows_the_clock = words(skewed) != words(lines)
        recorded.differs_from_live = bool(differing)
    elif steady := [line for line in differing if line in skewed]:  # not a random value
        return NotRecorded(Refusal.OTHER_OUTPUT, steady[0] or "часть строк другая.")
    return replace(live, shared=shared, logged_again=replayed.run.logged)


def _refusal(live: LiveRun, replayed: ReplayRun, workspace: Workspace) -> NotRecorded | None:
    run, for_students = replayed.run, isinstance(replayed, StudentsReplayRun)
    if live.crash:  # its message may quote a key, so only what a replay says too is shown
        kind, told, line = live.crash
        shown = shared_words(told, run.failure[0])
        if shown != told and not shown.startswith(kind):
            shown = f"{kind}: {UNKNOWN}"
        return NotRecorded(Refusal.SCRIPT_FAILED, shown, line)
    if workspace.inputs and for_students:
        return NotRecorded(Refusal.KEYBOARD)
    has_failed = replayed.miss or run.outcome.exit_code or replayed.index.unasked
    if has_failed and workspace.wanted_network:
        return NotRecorded(Refusal.NETWORK)
    if miss := replayed.miss:
        part = f"{miss.in_russian()}." if for_students else miss.in_english()
        return NotRecorded(Refusal.OTHER_REQUEST, part)
    if run.outcome.exit_code:
        return NotRecorded(Refusal.REPLAY_FAILED, *run.failure)
    return NotRecorded(Refusal.FEWER_REQUESTS) if replayed.index.unasked else None


def _on_another_day(live: LiveRun, workspace: Workspace) -> LiveRun | Exception:
    run = run_repeatably(workspace, Clock(time.time() + TO_ANOTHER_YEAR), seed=1)
    if run.outcome.exit_code:
        return NotRecorded(Refusal.REPLAY_FAILED, *run.failure)
    if any("simulation" in answer.response_metadata for answer in run.journal.answers):
        return NotRecorded(Refusal.OTHER_DAY)
    return live
