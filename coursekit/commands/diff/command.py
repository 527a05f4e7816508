"""Reads the lessons, checks them, and prints the report."""

import json
from pathlib import Path

from coursekit.base.errors import SettingsError, UnusableInput
from coursekit.base.settings import load_settings
from coursekit.commands.diff.check import FAILING, Checker, Result
from coursekit.commands.diff.lesson import Lesson, read_lesson
from coursekit.commands.diff.report import print_diff, print_summary
from coursekit.commands.diff.update import update as update_lesson
from coursekit.commands.terminal import make_console, progress, show
from coursekit.harness.examples import every_example, find_example, lesson_folder, numbered
from coursekit.harness.scripts import as_script


def command(lessons: list[str], only: list[str], live: bool, update: bool, as_json: bool) -> int:
    if update and not lessons:
        raise UnusableInput("--update needs the name of the file to rewrite.")
    picked = _picked(only)
    paths = lessons or [str(lesson_folder() / "README.md")]
    opened = {path: read_lesson(Path(path)) for path in paths}
    if live:
        _require_provider()

    console, checker, report = make_console(quiet=as_json), Checker(live), []
    for path, lesson in opened.items():
        results = _check(lesson, picked, checker)
        drifted = [result for result in results if result.status == "drift"]
        for result in drifted:
            print_diff(console, path, result)
        if update and drifted:
            update_lesson(lesson, [item for result in drifted for item in result.comparisons])
            show(console, f"Updated {', '.join(result.example for result in drifted)} in {path}")
            results = _check(lesson, picked, checker)
        print_summary(console, path, results)
        report += [
            {"lesson": path, "example": r.example, "status": r.status, "lines": r.lines}
            for r in results
        ]
    if as_json:
        print(json.dumps(report, ensure_ascii=False, indent=2))
    return 1 if any(item["status"] in FAILING for item in report) else 0


def _picked(only: list[str]) -> list[str]:
    names = [name for option in only for name in option.split(",")]
    try:
        return [find_example(name).name for name in names]
    except UnusableInput:
        known = ", ".join(path.stem for path in every_example())
        raise UnusableInput(f"--only takes a number such as 02, or one of: {known}.") from None


def _require_provider() -> None:
    with as_script(lesson_folder() / "course_model.py"):
        try:
            offline = load_settings().offline
        except SettingsError as error:
            raise UnusableInput(f"--live: {error} {error.advice}") from None
    if offline:
        raise UnusableInput("--live needs a provider: set MODEL_NAME, as .env.example shows.")


def _check(lesson: Lesson, picked: list[str], checker: Checker) -> list[Result]:
    blocks = lesson.blocks()
    scripts = {path.name: path for path in every_example()}
    # A lesson that has one of the seven should have all: a damaged heading must not pass.
    seven = {path.name for path in numbered()}
    names = set(picked) or blocks.keys() | (seven if seven & blocks.keys() else set())
    results = []
    for name in progress(sorted(names), "Running"):
        if name not in scripts:
            results.append(Result(name, "error", "lesson_05 has no such script"))
        elif name not in blocks:
            results.append(Result(name, "missing", f"no line 'Пример {name}'; see also --only"))
        elif not blocks[name]:
            results.append(Result(name, "missing", "no '# Вывод:' after its listing"))
        else:
            results.append(checker.check(scripts[name], blocks[name]))
    return results
