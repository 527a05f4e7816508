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
from coursekit.commands.diff.check import Plan
from coursekit.commands.diff.lesson import Lesson, read_lesson
from coursekit.commands.diff.record import prove, run_live
from coursekit.commands.diff.result import FAILING, Method, Result, Status
from coursekit.commands.diff.targets import OURS, Listings, OurScripts, guide_pages, is_guide
from coursekit.commands.diff.update import update
from coursekit.commands.terminal import make_console, show
from coursekit.harness.examples import lesson_folder
from coursekit.harness.patches import check_private_names
from coursekit.harness.recorder import no_answers_yet
from coursekit.harness.scripts import script_context
from coursekit.offline.recording import check_before_recording, read_recording, save_recording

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
    provider: dict[str, str] = {}
    if live or record:
        provider = _provider_variables("--record" if record else "--live")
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
        are_ours = isinstance(self.target, OurScripts)
        in_file = read_recording(self.lesson.answers_file)
        recorded = {key: in_file[key] for key in in_file if key.startswith(OURS) == are_ours}
        if recorded:
            return Plan(Method.RECORDED, recorded)
        if not are_ours:
            return Plan(Method.UNRECORDED)
        return Plan(Method.GUIDE if is_guide(self.lesson) else Method.PUBLISHED)

    def _check(self, plan: Plan) -> list[Result]:
        if plan.method is not Method.LIVE:
            return self.target.each(self.lesson, plan.check)
        with environment(**self.options.provider):
            return self.target.each(self.lesson, plan.check, online=True)

    def _record(self) -> list[Result]:
        """Save the answers that replay, and return what `diff` will say from now on."""
        lesson = self.lesson
        check_before_recording(lesson.answers_file)
        if self.options.update:
            lesson.check_can_save()
        with environment(**self.options.provider):
            empty = no_answers_yet(lesson_folder() / "course_model.py")
            live = self.target.each(lesson, partial(run_live, empty), online=True)
        drafts = {result.draft.key: result.draft for result in live if result.draft}
        proofs = self.target.each(lesson, partial(prove, drafts))
        results = [proof if was.draft else was for was, proof in zip(live, proofs, strict=True)]
        new = {result.draft.key: result.draft.recorded for result in results if result.draft}
        if not new:
            return results
        save_recording(lesson.answers_file, new)
        updated = []
        if self.options.update:
            report.print_diffs(self.console, lesson, results)
            updated = self._update(results)
        for index, checked in enumerate(self._check(self._plan())):
            proof = results[index]
            if not proof.draft:
                continue
            should_match = proof.status is Status.MATCH or proof.example in updated
            if checked.status is Status.DRIFT and should_match:
                checked.detail = VARIES
            checked.warnings = list(dict.fromkeys(live[index].warnings + checked.warnings))
            report.note_wildcards(lesson, checked)
            results[index] = checked
        report.print_diffs(self.console, lesson, results)
        return results

    def _update(self, results: list[Result]) -> list[str]:
        """Return the examples that were rewritten."""
        with environment(**self.options.provider):  # so that its secrets are known, and hidden
            names, backup = update(self.lesson, results, isinstance(self.target, OurScripts))
        if names:
            done = f"Updated {', '.join(names)} in {self.lesson.path}"
            show(self.console, f"{done}; the previous text is in {backup}")
        return names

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
            only = unchecked if plan.recorded else self.target.only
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
