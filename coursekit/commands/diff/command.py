"""Reads the lessons, checks them, and prints the report."""

import json
import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console

from coursekit.base.errors import SettingsError, UnusableInput
from coursekit.base.process import environment
from coursekit.base.settings import load_settings
from coursekit.base.text import printable
from coursekit.commands.diff import report
from coursekit.commands.diff.check import FAILING, Plan, Result, Status
from coursekit.commands.diff.lesson import Lesson, read_lesson
from coursekit.commands.diff.targets import OURS, Listings, OurScripts, guide_pages
from coursekit.commands.diff.update import follows_listing, is_safe, update
from coursekit.commands.terminal import make_console, show
from coursekit.harness.examples import find_example, lesson_folder
from coursekit.harness.patches import check_private_names
from coursekit.harness.recorder import empty_take
from coursekit.harness.scripts import script_context
from coursekit.offline.recording import Take, read_takes, save_takes

UNSURE = "it is not clear which parts of the block are the author's; use --record --update"
FOLLOWS_LISTING = "it may be true to the lesson's own listing; check that with --listings"
VARIES = "they vary between runs with the same answers; write […] for what varies"


def command(
    lessons: list[str],
    only: list[str],
    live: bool,
    update: bool,
    as_json: bool,
    listings: bool,
    record: bool,
    strict: bool,
) -> int:
    for flag, is_given in {"--update": update, "--listings": listings, "--record": record}.items():
        if is_given and not lessons:
            raise UnusableInput(f"{flag} needs the name of a file.")
    check_private_names()
    names = [name.strip() for option in only for name in option.split(",")]
    target = Listings(names) if listings else OurScripts(names)
    targets = dict.fromkeys(lessons, target) if lessons else guide_pages(names)
    variables = _provider_variables("--record" if record else "--live") if live or record else {}
    results: list[Result] = []
    rows, has_unusable = [], False
    with environment(**variables):
        plan = Plan(live, empty_take(lesson_folder() / "course_model.py") if record else None)
        console = make_console(quiet=as_json)
        for path, target in targets.items():
            try:
                lesson = read_lesson(Path(path))
                checked = Diff(console, target, plan, update).check(lesson)
            except (UnusableInput, SettingsError) as error:
                has_unusable = True
                print(printable(f"{error} {getattr(error, 'advice', '')}".strip()), file=sys.stderr)
                continue
            results += checked
            rows += [report.as_row(path, lesson, result) for result in checked]
    if as_json and (rows or not has_unusable):
        print(json.dumps(rows, ensure_ascii=False, indent=2))
    if has_unusable:
        return 2
    failing = set(Status) - {Status.MATCH} if strict else set(FAILING)
    return 1 if any(result.status in failing for result in results) else 0


@dataclass(frozen=True)
class Diff:
    console: Console
    target: Listings | OurScripts
    plan: Plan
    updates: bool

    def check(self, lesson: Lesson) -> list[Result]:
        plan = self.plan
        if plan.to_record or not plan.live:
            plan = replace(plan, takes=self._takes(lesson))
        results = self.target.check(lesson, plan)
        if plan.to_record:
            results = self._keep_answers(lesson, results)
        else:
            report.print_diffs(self.console, lesson, results)
            if self.updates and self._update(lesson, results):
                results = self.target.check(lesson, plan)
        report.print_summary(self.console, lesson, results)
        takes = self._takes(lesson) if plan.to_record else plan.takes
        if takes:
            report.print_origin(self.console, lesson, list(takes.values()))
        if isinstance(self.target, OurScripts):
            note = "  The scripts of lesson_05 were run. Listings were not checked: see --listings."
            show(self.console, note)
        return results

    def _takes(self, lesson: Lesson) -> dict[str, Take]:
        are_ours = isinstance(self.target, OurScripts)
        takes = read_takes(lesson.answers_file)
        return {key: take for key, take in takes.items() if key.startswith(OURS) == are_ours}

    def _keep_answers(self, lesson: Lesson, live: list[Result]) -> list[Result]:
        """Save them, and return what `diff` will say from now on."""
        new = {key: take for result in live for key, take in result.recorded.items()}
        if not new:
            return live
        save_takes(lesson.answers_file, new)
        if self.updates:
            report.print_diffs(self.console, lesson, live)
            self._update(lesson, live)
        replayed = self.target.check(lesson, Plan(takes=self._takes(lesson)))
        for was, now in zip(live, replayed, strict=True):
            if now.status is Status.DRIFT and (self.updates or was.status is Status.MATCH):
                now.detail = VARIES
        results = [now if was.recorded else was for was, now in zip(live, replayed, strict=True)]
        report.print_diffs(self.console, lesson, results)
        return results

    def _update(self, lesson: Lesson, results: list[Result]) -> bool:
        """Return whether the file was changed."""
        listings = {item.block.first: item.listing for item in lesson.examples() if item.block}
        safe, names = [], []
        for result in results:
            for comparison in (item for item in result.comparisons if item.lines):
                doubt = None if is_safe(comparison, result.known) else UNSURE
                if isinstance(self.target, OurScripts) and not result.recorded:
                    script = find_example(result.example).read_text("utf-8")
                    if follows_listing(comparison, listings[comparison.block.first], script):
                        doubt = FOLLOWS_LISTING
                if doubt:
                    print(
                        f"Left alone: {result.example} in {lesson.path}: {doubt}.", file=sys.stderr
                    )
                else:
                    safe.append(comparison)
                    names.append(result.example)
        if not safe:
            return False
        if lesson.page_lines:
            raise UnusableInput(
                f"{lesson.path} is unchanged: --update does not rewrite a web page."
            )
        backup = update(lesson, safe)
        done = f"Updated {', '.join(names)} in {lesson.path}; the previous text is in {backup}"
        show(self.console, done)
        return True


def _provider_variables(flag: str) -> dict[str, str]:
    """Return the variables that the examples would get, for a listing that runs elsewhere."""
    with script_context(lesson_folder() / "course_model.py"):
        try:
            is_offline = load_settings().offline
        except SettingsError as error:
            raise UnusableInput(f"{flag}: {error} {error.advice}") from None
        if is_offline:
            raise UnusableInput(f"{flag} needs a provider: set MODEL_NAME, as .env.example shows.")
        return dict(os.environ)
