"""`coursekit run`: the examples one after another, as a smoke test or to record their answers."""

from collections.abc import Callable
from pathlib import Path

from coursekit.base.errors import say
from coursekit.runner.examples import every_example, find_script, numbered
from coursekit.runner.scripts import Outcome, run_script


def command(scripts: list[str], everything: bool, record: bool) -> int:
    paths = [find_script(name) for name in scripts]
    if everything:
        paths += every_example()
    paths = paths or numbered()
    run_one: Callable[[Path], Outcome] = record_for_students if record else run_script
    failed, skipped = [], []
    for path in paths:
        if len(paths) > 1:
            print(f"\n===== {path.name} =====", flush=True)
        outcome = run_one(path)
        if outcome.message:
            say(outcome.message.rstrip("\n"))
        if outcome.skipped:
            skipped.append(path.name)
        elif outcome.exit_code:
            failed.append(path.name)

    say(f"\nВыполнено: {len(paths) - len(failed) - len(skipped)} из {len(paths)}.")
    for label, names in (("Пропущено", skipped), ("С ошибкой", failed)):
        if names:
            say(f"{label}: {', '.join(names)}")
    return 1 if failed else 0


def record_for_students(path: Path) -> Outcome:
    # Imported late: a plain run must be able to explain a missing LangChain.
    from coursekit.answers.file import BESIDE_SCRIPTS, check_before_recording, save_recording
    from coursekit.observe.patches import check_private_names
    from coursekit.repeat.record import provider_variables, record
    from coursekit.repeat.refusals import NotRecorded
    from coursekit.runner.files import with_neighbours

    file = path.with_name(BESIDE_SCRIPTS)
    check_before_recording(file)
    check_private_names()
    files = with_neighbours(path.parent, path.name, {})
    try:
        recorded = record(files, path.name, provider_variables(path), for_students=True)
    except NotRecorded as error:
        stop = SystemExit(f"Ответы не записаны, прежние остались: {error.in_russian}")
        if error.needs_package:
            stop.__cause__ = ImportError()
        return Outcome(stop)
    save_recording(file, {path.name: recorded.answers})
    print("\n".join(recorded.lines), end="")
    if recorded.has_cut_answer:
        say("Внимание: ответ оборван лимитом токенов и так и записан. См. MODEL_MAX_TOKENS.")
    if recorded.hidden:
        say(f"Скрыты значения переменных: {', '.join(recorded.hidden)}.")
    say(f"Записано ответов: {len(recorded.answers.answers)}, в {file}")
    return Outcome()
