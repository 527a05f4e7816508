"""Reads the lessons, checks them, and prints the report."""

import json
import os
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rich.console import Console

from coursekit.base.errors import SettingsError, UnusableInput
from coursekit.base.process import environment
from coursekit.base.settings import load_settings
from coursekit.base.text import printable
from coursekit.commands.diff.check import FAILING, Checker, Result
from coursekit.commands.diff.examples import Example
from coursekit.commands.diff.lesson import Lesson, read_lesson
from coursekit.commands.diff.listings import check_listings
from coursekit.commands.diff.report import as_row, print_diff, print_summary
from coursekit.commands.diff.update import FOLLOWS_LISTING, follows_listing
from coursekit.commands.diff.update import update as update_lesson
from coursekit.commands.terminal import make_console, progress, show
from coursekit.harness.examples import every_example, find_example, lesson_folder, numbered
from coursekit.harness.scripts import script_context

OUR_NAMES = re.compile(r"(\d\d|extra|solution)_\w+\.py", re.IGNORECASE)


def command(
    lessons: list[str], only: list[str], live: bool, update: bool, as_json: bool, listings: bool
) -> int:
    if not lessons and (update or listings):
        raise UnusableInput(f"--{'update' if update else 'listings'} needs the name of a file.")
    names = [name.strip() for option in only for name in option.split(",")]
    if listings:
        check = partial(_check_listings, names=names, live=live)
    else:
        check = partial(_check_ours, picked=_picked(names), checker=Checker(live))
    console, report, unusable = make_console(quiet=as_json), [], False
    with environment(**_provider_settings() if live else {}):
        for path in dict.fromkeys(lessons or [str(lesson_folder() / "README.md")]):
            try:
                lesson = read_lesson(Path(path))
                results = check(lesson)
                for result in results:
                    if result.status == "drift":
                        print_diff(console, path, lesson, result)
                if update:
                    results = _update(console, lesson, results, check, listings)
            except UnusableInput as error:
                unusable = True
                print(printable(str(error)), file=sys.stderr)
                continue
            print_summary(console, path, lesson, results, listings)
            report += [as_row(path, lesson, result) for result in results]
    if as_json and (report or not unusable):
        print(json.dumps(report, ensure_ascii=False, indent=2))
    return 2 if unusable else int(any(row["status"] in FAILING for row in report))


def _update(
    console: Console,
    lesson: Lesson,
    results: list[Result],
    check: Callable[[Lesson], list[Result]],
    listings: bool,
) -> list[Result]:
    listing_of = {item.block.first: item.listing for item in lesson.examples() if item.block}
    safe, names = [], []
    for result in results:
        for comparison in (item for item in result.comparisons if item.lines):
            doubt, listing = comparison.doubt, listing_of[comparison.block.first]
            if not listings and follows_listing(
                comparison, listing, find_example(result.example).read_text("utf-8")
            ):
                doubt = FOLLOWS_LISTING
            if doubt:
                print(f"Left alone: {result.example} in {lesson.path}: {doubt}.", file=sys.stderr)
            else:
                safe.append(comparison)
                names.append(result.example)
    if not safe:
        return results
    if lesson.page_lines:
        raise UnusableInput(f"{lesson.path} is unchanged: --update does not rewrite a web page.")
    backup = update_lesson(lesson, safe)
    show(console, f"Updated {', '.join(names)} in {lesson.path}; the previous text is in {backup}")
    return check(lesson)


def _picked(names: list[str]) -> list[str]:
    try:
        return [find_example(name).name for name in names]
    except UnusableInput:
        known = ", ".join(path.stem for path in every_example())
        raise UnusableInput(f"--only takes a number such as 02, or one of: {known}.") from None


def _provider_settings() -> dict[str, str]:
    """Return the variables that the examples would get, for a listing that runs elsewhere."""
    with script_context(lesson_folder() / "course_model.py"):
        try:
            offline = load_settings().offline
        except SettingsError as error:
            raise UnusableInput(f"--live: {error} {error.advice}") from None
        if offline:
            raise UnusableInput("--live needs a provider: set MODEL_NAME, as .env.example shows.")
        return dict(os.environ)


def _some(lesson: Lesson, examples: list[Example]) -> list[Example]:
    if not examples:
        other = " For another lesson's scripts, add --listings." * bool(lesson.examples())
        raise UnusableInput(
            f"{lesson.path} has no examples. Looked for a line such as 'Пример 02_window.py', "
            f"followed by '# Вывод:' and lines that start with '#'.{other}"
        )
    return examples


def _check_listings(lesson: Lesson, names: list[str], live: bool) -> list[Result]:
    def is_named(example: Example, name: str) -> bool:
        number = example.name.partition("_")[0]
        return name in (example.name, example.name[:-3]) or name.zfill(2) == number.zfill(2)

    examples = _some(lesson, lesson.examples())
    chosen = [item for item in examples if not names or any(is_named(item, n) for n in names)]
    absent = [name for name in names if not any(is_named(item, name) for item in examples)]
    missing = [Result(name, "missing", "the lesson has no such example") for name in absent]
    return check_listings(lesson.path.parent, examples, chosen, live) + missing


def _check_ours(lesson: Lesson, picked: list[str], checker: Checker) -> list[Result]:
    examples = _some(lesson, [e for e in lesson.examples() if OUR_NAMES.fullmatch(e.name)])
    found = {example.name for example in examples}
    scripts = {path.name: path for path in every_example()}
    # A lesson that has one of the seven should have all: a damaged heading must not pass.
    seven = {path.name for path in numbered()}
    results = []
    for name in progress(
        sorted(set(picked) or found | (seven if seven & found else set())), "Running"
    ):
        blocks = [item.block for item in examples if item.name == name and item.block]
        if name not in scripts:
            results.append(Result(name, "error", "lesson_05 has no such script; try --listings"))
        elif name not in found:
            results.append(Result(name, "missing", f"no line 'Пример {name}'; see also --only"))
        elif not blocks:
            results.append(Result(name, "missing", "no '# Вывод:' after its listing"))
        else:
            results.append(checker.check(scripts[name], blocks))
    return results
