"""`coursekit run`: the examples one after another, as a smoke test or to record their answers."""

import sys
from pathlib import Path

from coursekit.harness.examples import every_example, find_script, numbered
from coursekit.harness.scripts import Outcome, run_script


def command(scripts: list[str], everything: bool, record: bool) -> int:
    paths = [find_script(name) for name in scripts]
    if everything:
        paths += every_example()
    paths = paths or numbered()
    failed, skipped = [], []
    for path in paths:
        if len(paths) > 1:
            print(f"\n===== {path.name} =====", flush=True)
        outcome = _record(path) if record else run_script(path)
        sys.stdout.flush()
        sys.stderr.write(outcome.message)
        if outcome.skipped:
            skipped.append(path.name)
        elif outcome.exit_code:
            failed.append(path.name)

    done = len(paths) - len(failed) - len(skipped)
    print(f"\nВыполнено: {done} из {len(paths)}.", file=sys.stderr)
    for label, names in (("Пропущено", skipped), ("С ошибкой", failed)):
        if names:
            print(f"{label}: {', '.join(names)}", file=sys.stderr)
    return 1 if failed else 0


def _record(path: Path) -> Outcome:
    from coursekit.harness.recorder import empty_take, recording
    from coursekit.offline.recording import BESIDE_SCRIPTS, read_takes, save_takes

    file = path.with_name(BESIDE_SCRIPTS)
    read_takes(file)  # a damaged file is refused before any request is paid for
    with recording(empty_take(path)) as session:
        outcome = run_script(path)
    if outcome.exit_code:
        return outcome
    if session.has_failures:
        return Outcome(SystemExit("Ответы не записаны: один из запросов не удался."))
    save_takes(file, {path.name: session.take})
    print(f"Записано ответов: {len(session.take.answers)}, в {file}", file=sys.stderr)
    return outcome
