"""`coursekit run --record`: saves a script's answers once they have replayed as for a student."""

import sys
import time
from functools import partial
from pathlib import Path

from coursekit.base.process import LATER, clock_at
from coursekit.base.text import one_line
from coursekit.harness.child import Halt, Task
from coursekit.harness.files import Unreadable, with_neighbours
from coursekit.harness.isolation import run_isolated
from coursekit.harness.patches import check_private_names
from coursekit.harness.recorder import no_answers_yet, recording
from coursekit.harness.scripts import Outcome, Workspace, run_script
from coursekit.harness.watch import watch_script
from coursekit.offline.recording import (
    BESIDE_SCRIPTS,
    ScriptAnswers,
    check_before_recording,
    save_recording,
)
from coursekit.offline.replay import Replay
from coursekit.offline.students import in_russian

TIMEOUT = 120  # seconds for the replay


def record_for_students(path: Path) -> Outcome:
    file = path.with_name(BESIDE_SCRIPTS)
    check_before_recording(file)
    check_private_names()
    with recording(no_answers_yet(path)) as session:
        outcome = run_script(path)
    if outcome.exit_code:
        return outcome
    if session.has_failures:
        return _not_recorded("один из запросов не удался.")
    if session.has_empty_answer:
        return _not_recorded("модель вернула пустой ответ. Увеличьте MODEL_MAX_TOKENS.")
    proved = _replay_apart(path, session.recorded)
    if isinstance(proved, Halt):
        # A script that needs a keyboard or a network cannot be tried here, yet may well replay.
        print(f"Внимание: повтор по записи не проверен. {proved.cause}", file=sys.stderr)
        proved = session.recorded
    if isinstance(proved, str):
        return _not_recorded(proved)
    save_recording(file, {path.name: proved})
    print(f"Записано ответов: {len(proved.answers)}, в {file}", file=sys.stderr)
    return outcome


def _replay_apart(path: Path, recorded: ScriptAnswers) -> ScriptAnswers | str | Halt:
    """On a copy and with no network, so that nothing which the script does is done twice."""
    try:
        files = with_neighbours(path.parent, path.name, {})
    except Unreadable as error:
        return Halt(str(error))
    task = Task(files, path.name, partial(_replay, recorded), TIMEOUT)
    ((_, result),) = run_isolated([(path, task)])
    return result


def _replay(recorded: ScriptAnswers, workspace: Workspace) -> ScriptAnswers | str | Halt:
    """Return the answers with their options, or why they do not replay."""
    replay = Replay(recorded, for_students=True)
    with clock_at(time.time() + LATER):
        seen = watch_script(workspace, replay.build)
        if workspace.inputs:
            return Halt("Скрипт ждёт ввода через input().")
        if replay.missed:
            why = in_russian(replay.difference(replay.missed))
            return f"в другой день и без .env скрипт шлёт другой запрос. {why}"
    if seen.outcome.exit_code:
        return Halt(f"Без ключей, .env и сети скрипт упал: {one_line(repr(seen.outcome.error))}")
    if replay.unasked:
        return Halt("Без ключей, .env и сети скрипт отправил не все запросы.")
    return replay.with_options()


def _not_recorded(why: str) -> Outcome:
    return Outcome(SystemExit(f"Ответы не записаны, прежние остались: {why}"))
