"""`coursekit run`: the examples one after another, as a smoke test or to record their answers."""

import sys
from collections.abc import Callable
from pathlib import Path

from coursekit.harness.examples import every_example, find_script, numbered
from coursekit.harness.scripts import Outcome, run_script


def command(scripts: list[str], everything: bool, record: bool) -> int:
    paths = [find_script(name) for name in scripts]
    if everything:
        paths += every_example()
    paths = paths or numbered()
    run_one: Callable[[Path], Outcome] = run_script
    if record:
        from coursekit.commands.record import record_for_students  # it imports LangChain

        run_one = record_for_students
    failed, skipped = [], []
    for path in paths:
        if len(paths) > 1:
            print(f"\n===== {path.name} =====", flush=True)
        outcome = run_one(path)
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
