"""The command's work on one lesson: check it, and record or update it if asked."""

import subprocess
from dataclasses import dataclass
from functools import partial

from rich.console import Console

from coursekit.answers import file
from coursekit.base.environment import environment
from coursekit.base.errors import say
from coursekit.base.text import printable
from coursekit.commands.diff import live_log, report
from coursekit.commands.diff.check import check
from coursekit.commands.diff.expected import Line, exact_lines
from coursekit.commands.diff.lesson import Lesson
from coursekit.commands.diff.markdown import SKIP
from coursekit.commands.diff.races import with_races_rerun
from coursekit.commands.diff.renames import movable, with_renamed_found
from coursekit.commands.diff.result import Case, Method, Result, Status
from coursekit.commands.diff.sources import GONE, OURS, Source, data_files, keys
from coursekit.commands.diff.update import update
from coursekit.commands.diff.verdicts import exact_verdict
from coursekit.commands.terminal import progress, show
from coursekit.repeat.record import record
from coursekit.repeat.refusals import NotRecorded
from coursekit.repeat.shared_lines import is_reordered

NOT_RECORDED = "not recorded:"
DIFFERS = "[…] stands for what the live run printed and a replay does not"
REORDERED = "live, its lines came in another order. A text should have the order of a replay"
CUT = "an answer was cut short by the token limit, and is recorded so; see MODEL_MAX_TOKENS"


@dataclass
class LessonCheck:
    console: Console
    lesson: Lesson
    source: Source
    only: list[str]
    provider: dict[str, str]  # the variables for a run on the provider
    live: bool
    update: bool

    def __post_init__(self) -> None:
        in_file = {} if self.live else file.read_recording(self.lesson.answers_file)
        own = [key for key in in_file if key.startswith(OURS) == self.source.is_ours]
        self._recorded = {key: in_file[key] for key in own}
        self._renamed: list[Case] = []  # those that the last check ran on another name's answers
        self._has_other_answers = len(own) < len(in_file)
        self.lesson.refuse_conflicts(text for item in in_file.values() for text in item.texts)

    @property
    def method(self) -> Method:
        if self.live:
            return Method.LIVE
        if self._recorded:
            return Method.RECORDED
        if not self.source.is_ours:
            return Method.UNRECORDED
        return Method.GUIDE if self.lesson.is_guide else Method.STAND_IN_FOR_OURS

    def check(self) -> list[Result]:
        results = self._check({})
        report.print_diffs(self.console, self.lesson, results)
        if self.update:
            self._file_under_new_names()
        if self.update and update(self.console, self.lesson, results):
            return self._check({})
        return results

    def record(self) -> list[Result]:
        """Save the answers that replay, and return what a check says from now on."""
        lesson = self.lesson
        cases, faults = self.source.cases(lesson, self._recorded, self.only)
        file.check_before_recording(lesson.answers_file)
        if self.update:
            lesson.check_can_save()
        new: dict[str, file.ScriptAnswers] = {}
        live = {}
        for case in progress(cases, "Recording"):
            if case.doubt:
                say(printable(f"Not recorded: {case.example.name}, as a listing is in doubt."))
            else:
                live[case.key] = self._record(case, new)
        # Beside any other fault, an example that seems gone may only have a damaged heading.
        is_whole = lesson.is_unchanged and not self.only and len(new) == len(cases)
        is_whole = is_whole and all(fault.detail == GONE for fault in faults)
        gone = {fault.example for fault in faults} if is_whole else set()
        gone = {key for key in self._recorded if key.removeprefix(OURS) in gone}
        if new or gone:  # first, as these were paid for
            file.save_recording(lesson.answers_file, new, removed=gone)
        for key in sorted(gone):
            del self._recorded[key]
            show(self.console, f"Dropped the answers of {key}, which the text no longer has")
        self._recorded |= new
        lesson.check_unchanged()
        if self.update:
            recorded = [self.source.placed(live[c.key], c.example) for c in cases if c.key in new]
            report.print_diffs(self.console, lesson, recorded)
            update(self.console, lesson, recorded)
        results = self._check(live)
        report.print_diffs(self.console, lesson, results)
        return results

    def advice(self, results: list[Result], exact: bool) -> list[str]:
        """Return the lines that say what was used, and how to go on."""
        path, lines = self.lesson.answers_file, []
        origins = {f"{item.model} on {item.recorded_at.date()}" for item in self._recorded.values()}
        if origins:
            lines.append(f"Answers recorded from {', '.join(sorted(origins))}, in {path}")
        elif self._has_other_answers:
            how = "with" if self.source.is_ours else "without"
            lines.append(f"Not used: {path}, which was recorded {how} --listings or --scripts.")
        for case in self._renamed:
            lines.append(f"{case.key} ran on the answers of {case.borrowed}; --update moves them.")
        if self.source.is_ours and self.method is not Method.GUIDE:
            lines.append("The scripts of lesson_05 were run, and not the listings: see --listings.")
        if self.method is Method.STAND_IN_FOR_OURS:  # --update would put our answers in its text
            return lines + [report.of_published_text(results, exact)]
        if exact and any(result.status is Status.PARTIAL for result in results):
            lines.append("Only a full check passes. To accept a partial one, add --no-exact.")
        open_statuses = Status.PARTIAL, Status.NEEDS_LIVE, Status.DRIFT
        unknown = [r.example for r in results if r.status in open_statuses and not r.is_exact]
        if any(result.detail.startswith(NOT_RECORDED) for result in results):
            lines.append(f"To leave an example out, put {SKIP} before its heading.")
        if unknown and not self.live:
            # A recording keeps the other examples' answers, so those need not be paid for again.
            has_gone = any(result.detail == GONE for result in results)  # --only would not drop it
            only = unknown if self._recorded and not has_gone else self.only
            command = self._record_command(only)
            lines.append(f"To check every line, record with a provider set: {command}")
        return lines

    def _check(self, live: dict[str, Result]) -> list[Result]:
        """Run the examples. `live` has the results of those just recorded, or refused."""
        cases, faults = self.source.cases(self.lesson, self._recorded, self.only)
        refused = [case for case in cases if case.key in live and not live[case.key].is_exact]
        faults = [self.source.placed(live[case.key], case.example) for case in refused] + faults
        cases = [case for case in cases if case not in refused]
        job = partial(check, self.method, self.update)
        run = partial(self.source.run, self.lesson, job=job, online=self.live)
        if self.live or self.source.is_ours:
            with environment(**self.provider if self.live else {}):
                checked = list(zip(cases, run(cases), strict=True))
        else:
            spare = {key: self._recorded[key] for key in self._recorded.keys() - keys(self.lesson)}
            checked = with_renamed_found(partial(with_races_rerun, run), cases, spare)
        results = [_unless_in_doubt(result, case) for case, result in checked]
        self._renamed = [case for case, _ in checked if case.borrowed]
        for (case, _), result in zip(checked, results, strict=True):
            if case.key in live:
                result.warnings += live[case.key].warnings
        found = {case.borrowed for case in self._renamed}
        faults = [fault for fault in faults if fault.detail != GONE or fault.example not in found]
        for case in self._renamed:  # the example that had its name before may be gone
            if case.key in self._recorded and case.key not in found:
                faults.append(Result(f"the former {case.key}", Status.MISSING, GONE))
        return results + faults

    def _file_under_new_names(self) -> None:
        moves = movable(self._renamed, self._recorded)
        new = {case.key: case.recorded for case in moves if case.recorded}
        if new:
            old = {case.borrowed for case in moves} - new.keys()
            file.save_recording(self.lesson.answers_file, new, removed=old)
            self._recorded = {k: v for k, v in self._recorded.items() if k not in old} | new
            self._renamed = [case for case in self._renamed if case.key not in new]
        for case in moves:
            show(self.console, f"Filed the answers of {case.borrowed} under {case.key}")

    def _record(self, case: Case, new: dict[str, file.ScriptAnswers]) -> Result:
        """Add the example's answers to `new`, and compare its block with the live run."""
        example = case.example
        files = self.source.files(self.lesson, example)
        try:
            live = record(files, example.name, self.provider)
        except NotRecorded as error:
            status = Status.SKIPPED if error.needs_package else Status.ERROR
            return Result(example.name, status, f"{NOT_RECORDED} {error.in_english}", error.line)
        if live.answers.follows_the_clock and not self.source.is_ours:
            live.answers.data_files = data_files(self.lesson, files)
        new[case.key] = live.answers
        are_new = live.answers.texts != (case.recorded.texts if case.recorded else [])
        expected = exact_lines(live.lines, live.answers.texts)
        for index, (text, replayed) in enumerate(live.shared):
            if replayed is not None:
                expected[index] = Line(text, replayed=replayed)
        result = exact_verdict(example, expected, live.logged, live.answers.texts, are_new)
        if result.output:
            live.answers.logged_live = live_log.hashes(result.output, live.logged_again)
        if live.has_cut_answer:
            result.warnings.append(CUT)
        if live.answers.differs_from_live:
            result.warnings.append(DIFFERS)
        if is_reordered(live.printed, live.lines):
            result.warnings.append(REORDERED)
        if live.hidden:
            result.warnings.append(f"*** hides the value of {', '.join(live.hidden)}")
        return result

    def _record_command(self, only: list[str]) -> str:
        words = ["python", "-m", "coursekit", "diff"]
        if not self.source.folder:
            words.append("--listings")
        elif not self.source.is_ours:
            words += ["--scripts", self.source.folder.as_posix()]
        words += ["--record"] if self.lesson.page_lines else ["--record", "--update"]
        if only:
            words += ["--only", ",".join(dict.fromkeys(only))]
        return subprocess.list2cmdline([*words, self.lesson.path.as_posix()])


def _unless_in_doubt(result: Result, case: Case) -> Result:
    """Let a guessed listing pass only if it prints the output that the text shows."""
    if not case.doubt:
        return result
    has_printed = case.example.output.strip() and result.output and result.output.printed
    if not has_printed or not result.agrees:
        return Result(result.example, Status.MISSING, case.doubt, case.example.line)
    if result.status is Status.PARTIAL:
        result.detail = case.doubt  # --record would refuse it
    return result
