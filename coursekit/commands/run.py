"""`coursekit run`: the examples one after another, as a smoke test."""

import sys

from coursekit.harness.examples import every_example, find_script, numbered
from coursekit.harness.scripts import run_script


def command(scripts: list[str], everything: bool) -> int:
    paths = [find_script(name) for name in scripts]
    if everything or not paths:
        paths += every_example() if everything else numbered()
    failed, skipped = [], []
    for path in paths:
        if len(paths) > 1:
            print(f"\n===== {path.name} =====", flush=True)
        outcome = run_script(path)
        sys.stdout.flush()
        sys.stderr.write(outcome.message)
        if outcome.skipped:
            skipped.append(path.name)
        elif outcome.exit_code:
            failed.append(path.name)

    print(
        f"\nВыполнено: {len(paths) - len(failed) - len(skipped)} из {len(paths)}.", file=sys.stderr
    )
    for label, names in (("Пропущено", skipped), ("С ошибкой", failed)):
        if names:
            print(f"{label}: {', '.join(names)}", file=sys.stderr)
    return 1 if failed else 0
