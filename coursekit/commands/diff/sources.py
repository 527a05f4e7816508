"""Which code stands for a lesson's examples: our scripts, its listings, or a folder's files."""

import importlib.util
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from coursekit.base.errors import UnusableInput
from coursekit.base.text import tidy
from coursekit.commands.diff.compare import compare_listing
from coursekit.commands.diff.lesson import Lesson
from coursekit.commands.diff.parse import Example
from coursekit.commands.diff.result import Result, Status
from coursekit.commands.terminal import progress
from coursekit.harness.child import LIVE_TIMEOUT, ProcessStopped, Task
from coursekit.harness.examples import lesson_folder
from coursekit.harness.files import Unreadable, with_neighbours
from coursekit.harness.isolation import run_isolated
from coursekit.harness.scripts import Workspace

TIMEOUT = 30  # seconds for all the runs of one example
# Opens the name of our script in a recording, as a listing may have the same name.
OURS = "lesson_05/"
STRAY = "this output belongs to no example; put a line such as 'Пример name.py' above its code"

Job = Callable[[Workspace], Result]


@dataclass(frozen=True)
class Source:
    folder: Path | None
    """That of the scripts, or None for the lesson's listings."""
    is_ours: bool = False

    def examples(self, lesson: Lesson, only: list[str]) -> tuple[dict[int, str], list[Result]]:
        """Return the key in a recording of each example to run, by its index, and the faults."""
        named = [example.name for example in lesson.examples if example.name]
        if not named or (self.is_ours and not any(map(self._has_file, named))):
            cause = (
                f"{lesson.path} has no examples. Looked for a line such as 'Пример 02_window.py', "
            )
            cause += "followed by '# Вывод:' and lines that start with '#'."
            if named:
                cause = f"{lesson.path} has no script of lesson_05. Add --listings or --scripts."
            raise UnusableInput(cause)
        keys, faults, seen = {}, [], Counter[str]()
        for index, example in enumerate(lesson.examples):
            name = example.name
            seen[name] += 1
            if only and not any(is_named(name, wanted) for wanted in only):
                continue
            if not name:
                faults.append(Result("(no example)", Status.MISSING, STRAY, example.line))
            elif self.folder and not self._has_file(name):
                detail = f"{self.folder} has no such script; see --listings"
                faults.append(Result(name, Status.ERROR, detail, example.line))
            elif not self.folder and not example.listing:
                faults.append(
                    Result(name, Status.MISSING, "no listing, or no output after it", example.line)
                )
            elif self.is_ours:
                keys[index] = OURS + name
            else:
                keys[index] = name if seen[name] == 1 else f"{name}#{seen[name]}"
        absent = [wanted for wanted in only if not any(is_named(name, wanted) for name in named)]
        numbered = (
            {path.name for path in self.folder.glob("[0-9][0-9]_*.py")} if self.folder else set()
        )
        if not only and numbered & set(named):  # a lesson that has one of them should have all
            absent = sorted(numbered - set(named))
        detail = "the lesson has no such example; see also --only"
        return keys, faults + [Result(name, Status.MISSING, detail) for name in absent]

    def files(self, lesson: Lesson, example: Example) -> dict[str, bytes]:
        if self.folder:
            return with_neighbours(self.folder, example.name, {})
        # One listing may import another.
        listings = {item.name: item.source for item in [*lesson.examples, example] if item.listing}
        return with_neighbours(lesson.path.parent, example.name, listings)

    def run(self, lesson: Lesson, jobs: dict[int, Job], online: bool) -> dict[int, Result]:
        """Return each example's result. Any code but ours runs in a process of its own."""
        results = {}

        def tasks() -> Iterator[tuple[int, Task[Result]]]:
            for index, job in progress(jobs.items(), "Running"):
                example = lesson.examples[index]
                if self.is_ours:
                    results[index] = job(Workspace(lesson_folder() / example.name))
                    continue
                try:
                    files = self.files(lesson, example)
                except Unreadable as error:
                    results[index] = Result(example.name, Status.ERROR, str(error))
                    continue
                yield (
                    index,
                    Task(files, example.name, job, LIVE_TIMEOUT if online else TIMEOUT, online),
                )

        for index, result in run_isolated(tasks()):
            if isinstance(result, ProcessStopped):
                result = Result(
                    lesson.examples[index].name, Status.ERROR, result.cause, result.line
                )
            results[index] = result
        return {index: self.placed(results[index], lesson.examples[index]) for index in jobs}

    def placed(self, result: Result, example: Example) -> Result:
        """Return the result with its place in the lesson, and with how the listing differs."""
        line = result.error_line
        if line and self.folder:
            result.detail, result.error_line = f"{example.name}, line {line}: {result.detail}", None
        elif line and example.listing:
            result.error_line = example.listing.first + line - 1
            result.detail = result.detail.replace(f"строке {line}:", f"строке {result.error_line}:")
        if result.status in (Status.ERROR, Status.MISSING):
            result.error_line = result.error_line or example.line
        if (
            self.folder
            and not self.is_ours
            and example.listing
            and result.status is not Status.ERROR
        ):
            source = importlib.util.decode_source((self.folder / example.name).read_bytes())
            result.listing = compare_listing(
                example.listing, list(map(tidy, source.strip().split("\n")))
            )
            if result.listing.changes:
                result.status = Status.DRIFT
                result.detail = f"the listing differs from its file. {result.detail}".strip()
        return result

    def _has_file(self, name: str) -> bool:
        return bool(self.folder and (self.folder / name).is_file())


def is_named(example: str, wanted: str) -> bool:
    """Accept `2`, `02`, `02_window` or `02_window.py`."""
    number = example.partition("_")[0]
    return wanted in (example, example[:-3]) or wanted.zfill(2) == number.zfill(2)
