"""Reads the lessons, chooses how each is compared, and prints the report."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.console import Console

from coursekit.base.errors import SettingsError, UnusableInput
from coursekit.base.process import environment
from coursekit.base.settings import load_settings
from coursekit.base.text import printable
from coursekit.commands.diff import report
from coursekit.commands.diff.check import Plan, record
from coursekit.commands.diff.lesson import Lesson, read_lesson
from coursekit.commands.diff.result import FAILING, Method, Result, Status
from coursekit.commands.diff.rewrite import rewritten
from coursekit.commands.diff.targets import OURS, Listings, OurScripts, guide_pages, is_guide
from coursekit.commands.diff.update import objection
from coursekit.commands.terminal import make_console, show
from coursekit.harness.examples import lesson_folder
from coursekit.harness.patches import check_private_names
from coursekit.harness.recorder import empty_take
from coursekit.harness.scripts import script_context
from coursekit.offline.recording import Take, read_takes, save_takes

BREAKS_BLOCK = "a line of its output would be read as the end of the block, or as a new example"
VARIES = "they vary between runs with the same answers; write […] for what varies"
NOT_EXACT = "it agrees, but masks stood in for recorded answers"


def command(
    lessons: list[str],
    only: list[str],
    live: bool,
    update: bool,
    as_json: bool,
    listings: bool,
    record: bool,
    strict: bool,
    exact: bool = False,
) -> int:
    for flag, is_given in {"--update": update, "--listings": listings, "--record": record}.items():
        if is_given and not lessons:
            raise UnusableInput(f"{flag} needs the name of a file.")
    check_private_names()
    names = [name.strip() for option in only for name in option.split(",")]
    target = Listings(names) if listings else OurScripts(names)
    targets = dict.fromkeys(lessons, target) if lessons else guide_pages(names)
    provider = _provider_variables("--record" if record else "--live") if live or record else {}
    options = Options(live and not record, record, update, exact, provider)
    console = make_console(quiet=as_json)
    statuses: set[Status] = set()
    rows, has_unusable = [], False
    for path, target in targets.items():
        try:
            lesson = read_lesson(Path(path))
            method, results = Diff(console, lesson, target, options).run()
        except (UnusableInput, SettingsError) as error:
            has_unusable = True
            print(printable(f"{error} {getattr(error, 'advice', '')}".strip()), file=sys.stderr)
            continue
        statuses |= {result.status for result in results}
        rows += [report.as_row(path, lesson, method, result) for result in results]
    if as_json and (rows or not has_unusable):
        print(json.dumps(rows, ensure_ascii=False, indent=2))
    if has_unusable:
        return 2
    failing = set(Status) - {Status.MATCH} if strict or exact else set(FAILING)
    return 1 if statuses & failing else 0


@dataclass(frozen=True)
class Options:
    live: bool
    record: bool
    update: bool
    exact: bool
    provider: dict[str, str]  # the variables for a run on the provider


@dataclass(frozen=True)
class Diff:
    """The command's work on one lesson."""

    console: Console
    lesson: Lesson
    target: Listings | OurScripts
    options: Options

    def run(self) -> tuple[Method, list[Result]]:
        if self.options.record:
            results = self._record()
            plan = self._plan()
        else:
            plan = self._plan()
            results = self._check(plan)
            report.print_diffs(self.console, self.lesson, results)
            if self.options.update and self._update(results):
                results = self._check(plan)
        for result in results:
            if self.options.exact and result.status is Status.MATCH and not result.is_exact:
                result.status, result.detail = Status.NEEDS_LIVE, NOT_EXACT
        self._report(plan, results)
        return plan.method, results

    def _plan(self) -> Plan:
        """The one place where the comparison is chosen."""
        if self.options.live:
            return Plan(Method.LIVE)
        if takes := self._takes():
            return Plan(Method.RECORDED, takes)
        if isinstance(self.target, Listings):
            return Plan(Method.UNRECORDED)
        return Plan(Method.GUIDE if is_guide(self.lesson) else Method.PUBLISHED)

    def _takes(self) -> dict[str, Take]:
        are_ours = isinstance(self.target, OurScripts)
        takes = read_takes(self.lesson.answers_file)
        return {key: take for key, take in takes.items() if key.startswith(OURS) == are_ours}

    def _check(self, plan: Plan) -> list[Result]:
        if plan.method is not Method.LIVE:
            return self.target.each(self.lesson, plan.check)
        with environment(**self.options.provider):
            return self.target.each(self.lesson, plan.check, online=True)

    def _record(self) -> list[Result]:
        """Save the answers, and return what `diff` will say from now on."""
        self._takes()  # a damaged file is refused before any request is paid for
        with environment(**self.options.provider):
            empty = empty_take(lesson_folder() / "course_model.py")
            live = self.target.each(self.lesson, partial(record, empty), online=True)
        new = {key: take for result in live for key, take in result.recorded.items()}
        if not new:
            return live
        save_takes(self.lesson.answers_file, new)
        if self.options.update:
            report.print_diffs(self.console, self.lesson, live)
            self._update(live)
        replayed = self._check(self._plan())
        for was, now in zip(live, replayed, strict=True):
            if now.status is Status.DRIFT and (self.options.update or was.status is Status.MATCH):
                now.detail = VARIES
        results = [now if was.recorded else was for was, now in zip(live, replayed, strict=True)]
        report.print_diffs(self.console, self.lesson, results)
        return results

    def _update(self, results: list[Result]) -> bool:
        """Return whether the file was changed."""
        lesson = self.lesson
        listings = {item.block.first: item.listing for item in lesson.examples() if item.block}
        chosen = []
        for result in results:
            is_ours_instead = isinstance(self.target, OurScripts) and not result.recorded
            for comparison in (item for item in result.comparisons if item.lines):
                listing = listings[comparison.block.first] if is_ours_instead else ""
                if why := objection(result, comparison, listing):
                    self._leave_alone(result.example, why)
                else:
                    chosen.append((result.example, comparison))
        if chosen and lesson.page_lines:
            raise UnusableInput(
                f"{lesson.path} is unchanged: --update does not rewrite a web page."
            )
        if chosen and not rewritten(lesson, [comparison for _, comparison in chosen]):
            for name, comparison in chosen[:]:
                if not rewritten(lesson, [comparison]):
                    self._leave_alone(name, BREAKS_BLOCK)
                    chosen.remove((name, comparison))
        if not chosen or not (lines := rewritten(lesson, [item for _, item in chosen])):
            return False
        backup = lesson.save(lines)
        names = ", ".join(name for name, _ in chosen)
        show(self.console, f"Updated {names} in {lesson.path}; the previous text is in {backup}")
        return True

    def _leave_alone(self, example: str, why: str) -> None:
        print(printable(f"Left alone: {example} in {self.lesson.path}: {why}."), file=sys.stderr)

    def _report(self, plan: Plan, results: list[Result]) -> None:
        report.print_summary(self.console, self.lesson, results)
        report.print_warnings(self.console, results)
        report.print_method(self.console, self.lesson, plan)
        if isinstance(self.target, OurScripts) and plan.method is not Method.GUIDE:
            note = "  The scripts of lesson_05 were run. Listings were not checked: see --listings."
            show(self.console, note)
        unchecked = [result.example for result in results if result.status is Status.NEEDS_LIVE]
        if unchecked:
            # A recording keeps the other examples' answers, so those need not be paid for again.
            only = unchecked if plan.takes else self.target.only
            show(self.console, f"  To record, with a provider set: {self._record_command(only)}")

    def _record_command(self, only: list[str]) -> str:
        words = ["python", "-m", "coursekit", "diff"]
        if isinstance(self.target, Listings):
            words.append("--listings")
        words.append("--record")
        if not self.lesson.page_lines:
            words.append("--update")
        if only:
            words += ["--only", ",".join(dict.fromkeys(only))]
        return subprocess.list2cmdline([*words, self.lesson.path.as_posix()])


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
