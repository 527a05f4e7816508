"""The command's work on one lesson: check it, and record or update it if asked."""

import subprocess
from dataclasses import dataclass

from rich.console import Console

from coursekit.base.environment import environment
from coursekit.commands.diff import report
from coursekit.commands.diff.check import Check
from coursekit.commands.diff.lesson import Lesson
from coursekit.commands.diff.result import Method, Result, Status
from coursekit.commands.diff.sources import OURS, Job, Source
from coursekit.commands.diff.update import update
from coursekit.commands.terminal import progress, show
from coursekit.recording.file import (
    ScriptAnswers,
    check_before_recording,
    read_recording,
    save_recording,
)
from coursekit.recording.record import Recorded, record
from coursekit.recording.refusals import NotRecorded

VARIES = "they vary between replays; write […] for what varies"
GONE = "it is in the recording, and the text no longer has it; --record drops its answers"
CUT = "an answer was cut short by the token limit, and is recorded so; see MODEL_MAX_TOKENS"


@dataclass(frozen=True)
class Options:
    only: list[str]
    live: bool
    record: bool
    update: bool
    exact: bool
    provider: dict[str, str]
    """The variables for a run on the provider."""


class LessonCheck:
    def __init__(self, console: Console, lesson: Lesson, source: Source, options: Options) -> None:
        self._console, self._lesson, self._source, self._options = console, lesson, source, options
        in_file = {} if options.live else read_recording(lesson.answers_file)
        self._recorded = {
            key: in_file[key] for key in in_file if key.startswith(OURS) == source.is_ours
        }
        self._has_other_answers = len(in_file) > len(self._recorded)
        lesson.refuse_conflicts(a.message.text for item in in_file.values() for a in item.answers)

    @property
    def method(self) -> Method:
        if self._options.live:
            return Method.LIVE
        if self._recorded:
            return Method.RECORDED
        if not self._source.is_ours:
            return Method.UNRECORDED
        return Method.GUIDE if self._lesson.is_guide else Method.PUBLISHED

    def run(self) -> list[Result]:
        of_live_runs = self._record() if self._options.record else {}
        results = self._check(of_live_runs)
        report.print_diffs(self._console, self._lesson, results)
        if self._options.update and not self._options.record and self._update(results):
            results = self._check({})
        report.print_summary(self._console, self._lesson, results)
        self._print_advice(results)
        return results

    def _job(self, index: int, recorded: ScriptAnswers | None) -> Check:
        example = self._lesson.examples[index]
        return Check(example.name, example.block, self.method, recorded, self._options.update)

    def _check(self, of_live_runs: dict[int, Result]) -> list[Result]:
        keys, faults = self._source.examples(self._lesson, self._options.only)
        refused = {index: live for index, live in of_live_runs.items() if not live.is_known}
        jobs: dict[int, Job] = {
            index: self._job(index, self._recorded.get(key))
            for index, key in keys.items()
            if index not in refused
        }
        with environment(**self._options.provider) if self._options.live else environment():
            results = self._source.run(self._lesson, jobs, self._options.live) | refused
        for index in of_live_runs.keys() - refused.keys():
            live, replayed = of_live_runs[index], results[index]
            replayed.warnings += live.warnings
            if (
                replayed.output
                and replayed.output.changes
                and live.output
                and replayed.output.updated != live.output.updated
            ):
                replayed.detail = VARIES
        listed = {result.example for result in faults}
        gone = [key.removeprefix(OURS) for key in self._gone(keys)]
        faults += [Result(name, Status.MISSING, GONE) for name in gone if name not in listed]
        return [results[index] for index in keys] + faults

    def _gone(self, keys: dict[int, str]) -> list[str]:
        """Return the recorded examples that the text no longer has."""
        return [] if self._options.only else sorted(self._recorded.keys() - set(keys.values()))

    def _record(self) -> dict[int, Result]:
        """Save the answers that replay. Return how each live run compares with the old text."""
        lesson = self._lesson
        keys, faults = self._source.examples(lesson, self._options.only)
        check_before_recording(lesson.answers_file)
        if self._options.update:
            lesson.check_can_save()
        new: dict[str, Recorded] = {}
        results = {}
        for index, key in progress(keys.items(), "Recording"):
            example = lesson.examples[index]
            try:
                if key not in new:
                    new[key] = record(
                        self._source.files(lesson, example), example.name, self._options.provider
                    )
                result = self._of_live_run(index, new[key], self._recorded.get(key))
            except NotRecorded as error:
                status = Status.SKIPPED if error.needs_package else Status.ERROR
                result = Result(
                    example.name, status, f"not recorded: {error.in_english}", error.line
                )
            results[index] = self._source.placed(result, example)

        lesson.check_unchanged()
        if self._options.update:
            report.print_diffs(self._console, lesson, list(results.values()))
            self._update(list(results.values()))
        gone = [] if faults else self._gone(keys)  # a fault may be a damaged heading
        answers = {key: recorded.answers for key, recorded in new.items()}
        if answers or gone:
            save_recording(lesson.answers_file, answers, removed=gone)
        for key in gone:
            del self._recorded[key]
            show(self._console, f"Dropped the answers of {key}, which the text no longer has")
        self._recorded |= answers
        return results

    def _of_live_run(self, index: int, new: Recorded, old: ScriptAnswers | None) -> Result:
        texts = [str(answer.message.text) for answer in new.answers.answers]
        are_same = old is not None and texts == [answer.message.text for answer in old.answers]
        result = self._job(index, None).on_lines(
            new.lines, texts, allows_notes=are_same or not self._options.update
        )
        if new.has_cut_answer:
            result.warnings.append(CUT)
        if new.hidden:
            result.warnings.append(f"*** hides the value of {', '.join(new.hidden)}")
        return result

    def _update(self, results: list[Result]) -> bool:
        done = update(self._lesson, results)
        if done:
            show(self._console, done)
        return bool(done)

    def _print_advice(self, results: list[Result]) -> None:
        file, statuses = self._lesson.answers_file, {result.status for result in results}
        lines = []
        if self.method is Method.RECORDED:
            origins = {
                f"{item.model} on {item.recorded_at.date()}" for item in self._recorded.values()
            }
            lines.append(f"Answers recorded from {', '.join(sorted(origins))}, in {file}")
        elif self._has_other_answers:
            how = (
                "with --listings or --scripts"
                if self._source.is_ours
                else "for the scripts of lesson_05"
            )
            lines.append(
                f"The answers in {file} were recorded {how}, and this run did not use them."
            )
        if self._source.is_ours and self.method is not Method.GUIDE:
            lines.append(
                "The scripts of lesson_05 were run. Listings were not checked: see --listings."
            )
        unknown = [r.example for r in results if r.status is not Status.MATCH and not r.is_known]
        if (
            unknown
            and not self._options.live
            and statuses & {Status.PARTIAL, Status.NEEDS_LIVE, Status.DRIFT}
        ):
            # A recording keeps the other examples' answers, so those need not be paid for again.
            command = self._record_command(unknown if self._recorded else self._options.only)
            if Status.PARTIAL in statuses and self._options.exact:
                lines.append("Only a full check passes. To accept a partial one, add --no-exact.")
            lines.append(f"To check every line, record with a provider set: {command}")
        for line in lines:
            show(self._console, f"  {line}")

    def _record_command(self, only: list[str]) -> str:
        words = ["python", "-m", "coursekit", "diff"]
        if not self._source.is_ours:
            words += (
                ["--scripts", self._source.folder.as_posix()]
                if self._source.folder
                else ["--listings"]
            )
        words += ["--record"] if self._lesson.page_lines else ["--record", "--update"]
        if only := [name for name in dict.fromkeys(only) if not name.startswith("(")]:
            words += ["--only", ",".join(only)]
        return subprocess.list2cmdline([*words, self._lesson.path.as_posix()])
