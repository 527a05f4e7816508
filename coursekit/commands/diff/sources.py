"""Which code stands for a lesson's examples: our scripts, its listings, or a folder's files."""

import importlib.util
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from coursekit.answers.file import ScriptAnswers
from coursekit.base.errors import UnusableInput
from coursekit.base.text import tidy
from coursekit.commands.diff.compare import compare_listing
from coursekit.commands.diff.lesson import Lesson
from coursekit.commands.diff.markdown import SKIP
from coursekit.commands.diff.parse import Example
from coursekit.commands.diff.result import Case, Result, Status
from coursekit.commands.terminal import progress
from coursekit.repeat.durations import text_hash
from coursekit.repeat.record import time_limit
from coursekit.repeat.replay import load_client
from coursekit.runner.child import LIVE_TIMEOUT, ProcessStopped, Task
from coursekit.runner.files import with_neighbours
from coursekit.runner.isolation import run_isolated
from coursekit.runner.scripts import Workspace

# In a recording our script is `lesson_05/02_window.py`, and the lesson's listing `02_window.py`.
OURS = "lesson_05/"
STRAY = "this output belongs to no example; put a line such as 'Пример name.py' above its code"
NO_LISTING = "it has no listing, or no output after it"
AMBIGUOUS = (
    "the fences at lines {} each may be the listing of {}; put " + SKIP + " above "
    "each that is not, or 'Вывод:' if it is the output, or join them if they are one script"
)
ABSENT = "the lesson has no such example; see also --only"
GONE = "it is in the recording, and the text no longer has it; --record drops its answers"

Job = Callable[[Case, Workspace], Result]


@dataclass(frozen=True)
class Source:
    folder: Path | None  # that of the scripts, or None for the lesson's listings
    is_ours: bool = False

    def cases(
        self, lesson: Lesson, recorded: dict[str, ScriptAnswers], only: list[str]
    ) -> tuple[list[Case], list[Result]]:
        """Return the examples to run, and a result for each thing that cannot be run."""
        files = {path.name for path in self.folder.glob("*.py")} if self.folder else set()
        if self.is_ours and files.isdisjoint(example.name for example in lesson.examples):
            raise UnusableInput(f"{lesson.path} has no script of lesson_05: see --listings.")
        cases, faults, unused = [], [], set(recorded)
        for example, key in zip(lesson.examples, keys(lesson), strict=True):
            key = OURS + example.name if self.is_ours else key
            if only and not any(_is_named(example.name, wanted) for wanted in only):
                continue
            if example.is_skipped:
                unused.discard(key)
            elif fault := self._lack_of_code(example, files):
                faults.append(fault)
            else:
                unused.discard(key)
                cases.append(Case(example, key, recorded.get(key), self._doubt(lesson, example)))
        faults += _absent(lesson, only, unused, files)
        if not cases and not faults:
            raise UnusableInput(f"{lesson.path}: nothing was checked, as it is all skipped.")
        return cases, faults

    def _lack_of_code(self, example: Example, files: set[str]) -> Result | None:
        name, line = example.name, example.line
        if not name:
            return Result("(no example)", Status.MISSING, STRAY, line)
        if self.folder and name not in files:
            return Result(name, Status.ERROR, f"{self.folder} has no such script", line)
        if not self.folder and not example.listing:
            return Result(name, Status.MISSING, NO_LISTING, line)
        return None

    def _doubt(self, lesson: Lesson, example: Example) -> str:
        """Name the rival listings of the example, or of one that it imports."""
        if self.is_ours:
            return ""
        imported = re.findall(r"(?:import|from) +(\w+)", example.source.decode())
        for item in lesson.examples:
            if item.rivals and (item is example or item.name[:-3] in imported):
                lines = ", ".join(str(lesson.number(number)) for number in item.rivals)
                return AMBIGUOUS.format(lines, item.name)
        return ""

    def files(self, lesson: Lesson, example: Example) -> dict[str, bytes]:
        if self.folder:
            return with_neighbours(self.folder, example.name, {})
        # One listing may import another.
        listings = {item.name: item.source for item in [*lesson.examples, example] if item.listing}
        return with_neighbours(lesson.path.parent, example.name, listings)

    def run(self, lesson: Lesson, cases: list[Case], job: Job, online: bool) -> list[Result]:
        """Return each case's result. Any code but ours runs in a process of its own."""
        if not cases:
            return []
        results = {}
        if any(case.recorded for case in cases):
            load_client()

        def tasks() -> Iterator[tuple[int, Task[Result]]]:
            for index, case in progress(enumerate(cases), "Running", len(cases)):
                name = case.example.name
                if self.is_ours and self.folder:
                    results[index] = job(case, Workspace(self.folder / name))
                    continue
                files = self.files(lesson, case.example)
                own_job = partial(job, _with_changed_files(lesson, case, files))
                timeout = LIVE_TIMEOUT if online else time_limit(case.recorded)
                yield index, Task(files, name, own_job, timeout, online)

        for index, result in run_isolated(tasks()):
            if isinstance(result, ProcessStopped):
                result = Result(cases[index].example.name, Status.ERROR, result.cause, result.line)
            results[index] = result
        return [self.placed(results[index], case.example) for index, case in enumerate(cases)]

    def placed(self, result: Result, example: Example) -> Result:
        """Return the result with its place in the lesson, and with how the listing differs."""
        line, listing = result.error_line, example.listing
        if line and self.folder:
            result.detail, result.error_line = f"{example.name}, line {line}: {result.detail}", None
        elif line and listing:
            result.error_line = listing.first + line - 1
            result.detail = result.detail.replace(f"строке {line}:", f"строке {result.error_line}:")
        if result.status in (Status.ERROR, Status.MISSING):
            result.error_line = result.error_line or example.line
        elif self.folder and not self.is_ours and listing:
            source = importlib.util.decode_source((self.folder / example.name).read_bytes())
            result.listing = compare_listing(listing, list(map(tidy, source.strip().split("\n"))))
            if result.listing.changes:
                result.status = Status.DRIFT
                result.detail = f"the listing differs from its file. {result.detail}".strip()
        return result


def _absent(lesson: Lesson, only: list[str], unused: set[str], files: set[str]) -> list[Result]:
    """Name the examples that the text lacks, and `--only`, the recording or the folder has."""
    names = {example.name for example in lesson.examples}
    if only:
        absent = {wanted: ABSENT for wanted in only if not any(_is_named(n, wanted) for n in names)}
    else:
        absent = {key.removeprefix(OURS): GONE for key in unused}
        numbered = {name for name in files if name[:2].isdigit()}
        if numbered & names:  # a lesson that has one of a folder's examples should have all
            absent |= dict.fromkeys(numbered - names, ABSENT)
    return [Result(name, Status.MISSING, absent[name]) for name in sorted(absent)]


def keys(lesson: Lesson) -> Iterator[str]:
    """Yield each example's name in a recording. A second `a.py` is `a.py#2`."""
    seen: Counter[str] = Counter()
    for example in lesson.examples:
        seen[example.name] += 1
        yield example.name if seen[example.name] == 1 else f"{example.name}#{seen[example.name]}"


def data_files(lesson: Lesson, files: dict[str, bytes]) -> dict[str, str]:
    """Return a hash of each file that an example gets, but for Python and lessons' files."""
    others = [name for name in files if not name.endswith((".py", ".answers.json", ".bak"))]
    return {name: text_hash([files[name]]) for name in others if name != lesson.path.name}


def _with_changed_files(lesson: Lesson, case: Case, files: dict[str, bytes]) -> Case:
    if not case.recorded or case.recorded.data_files is None:
        return case
    changed = case.recorded.data_files.items() ^ data_files(lesson, files).items()
    return replace(case, changed_files=tuple(sorted(name for name, _ in changed)))


def _is_named(example: str, wanted: str) -> bool:
    """Accept `2`, `02`, `02_window` or `02_window.py`."""
    number = example.partition("_")[0]
    return wanted in (example, example[:-3]) or wanted.zfill(2) == number.zfill(2)
