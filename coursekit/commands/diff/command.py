"""Reads the options, checks each lesson, and chooses the exit code."""

import json
from pathlib import Path

from coursekit.base.errors import SettingsError, UnusableInput, say
from coursekit.base.text import printable
from coursekit.commands.diff import report
from coursekit.commands.diff.lesson import GUIDE_PAGES, Lesson, read_lesson
from coursekit.commands.diff.lesson_check import LessonCheck
from coursekit.commands.diff.result import Result, Status
from coursekit.commands.diff.sources import Source
from coursekit.commands.terminal import make_console
from coursekit.observe.patches import check_private_names
from coursekit.repeat.record import provider_variables
from coursekit.runner.examples import find_example, lesson_folder, numbered


def command(
    lessons: list[str],
    only: list[str],
    listings: bool,
    scripts: Path | None,
    live: bool,
    record: bool,
    update: bool,
    exact: bool,
    as_json: bool,
) -> int:
    if not lessons and (update or listings or scripts or record):
        raise UnusableInput("--update, --listings, --scripts and --record need the name of a file.")
    check_private_names()
    source = _source(listings, scripts)
    names = _names(only, source)
    provider = _provider("--record" if record else "--live", scripts) if live or record else {}
    live = live and not record
    exact = exact and not live

    console = make_console(quiet=as_json)
    rows, has_failed, has_unusable = [], False, False
    for path, picked in (dict.fromkeys(lessons, names) if lessons else _guide_pages(names)).items():
        try:
            lesson = read_lesson(Path(path))
            check = LessonCheck(console, lesson, source, picked, provider, live, update)
            results = check.record() if record else check.check()
        except (UnusableInput, SettingsError) as error:
            has_unusable = True
            say(printable(f"{error} {getattr(error, 'advice', '')}".strip()))
            continue
        report.print_summary(console, lesson, results, check.advice(results, exact))
        has_failed |= not all(_passes(result, lesson, exact) for result in results)
        rows += [report.as_row(path, lesson, check.method, result) for result in results]
    if as_json and (rows or not has_unusable):
        print(json.dumps(rows, ensure_ascii=False, indent=2))
    if has_unusable:
        return 2
    return 1 if has_failed else 0


def _passes(result: Result, lesson: Lesson, exact: bool) -> bool:
    if result.status is Status.PARTIAL:
        return not exact
    if result.status is Status.SKIPPED:
        return lesson.is_guide
    return result.status is Status.MATCH


def _source(listings: bool, scripts: Path | None) -> Source:
    if scripts and not scripts.is_dir():
        raise UnusableInput(f"--scripts: {scripts} is not a folder.")
    return Source(scripts) if listings or scripts else Source(lesson_folder(), is_ours=True)


def _names(only: list[str], source: Source) -> list[str]:
    names = [name.strip() for option in only for name in option.split(",")]
    if not source.is_ours:
        return names
    try:
        return [find_example(name).name for name in names]
    except UnusableInput:
        raise UnusableInput("--only takes a script of lesson_05: 02, or extra_store.") from None


def _guide_pages(only: list[str]) -> dict[str, list[str]]:
    """Return the pages of the student's guide that have these examples, or all of them."""
    seven = [name for name in only if find_example(name) in numbered()]
    others = [name for name in only if name not in seven]
    pages = zip(GUIDE_PAGES, (seven, others), strict=True)
    return {str(lesson_folder() / page): names for page, names in pages if names or not only}


def _provider(flag: str, scripts: Path | None) -> dict[str, str]:
    try:
        return provider_variables((scripts or lesson_folder()).resolve() / "course_model.py")
    except SettingsError as error:
        raise UnusableInput(f"{flag} needs a provider: {error} {error.advice}") from None
