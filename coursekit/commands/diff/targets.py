"""What a lesson is checked against: our scripts, or its own listings, each in a process."""

import importlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from coursekit.base.errors import UnusableInput
from coursekit.commands.diff.check import Case
from coursekit.commands.diff.examples import Example
from coursekit.commands.diff.lesson import Lesson
from coursekit.commands.diff.result import Result, Status
from coursekit.commands.diff.runs import Script
from coursekit.commands.terminal import progress
from coursekit.harness.child import Halt, Task
from coursekit.harness.examples import every_example, find_example, lesson_folder, numbered
from coursekit.harness.files import Unreadable, with_neighbours
from coursekit.harness.isolation import run_isolated
from coursekit.harness.scripts import Workspace

TIMEOUT, LIVE_TIMEOUT = 30, 1200  # seconds for all the runs of one listing
OUR_NAMES = re.compile(r"(\d\d|extra|solution)_\w+\.py", re.IGNORECASE)
# Opens the name of our script in a recording, as a listing may have the same name.
OURS = "lesson_05/"
SEVEN_PAGE = "README.md"
OTHERS_PAGE = "extras.md"

# What is done with each example.
Job = Callable[[Case], Result]


class OurScripts:
    def __init__(self, only: list[str]) -> None:
        self.only = only
        self._scripts = {path.name: Script(Workspace(path)) for path in every_example()}
        try:
            self._picked = {find_example(name).name for name in only}
        except UnusableInput:
            known = ", ".join(path.stem for path in every_example())
            raise UnusableInput(f"--only takes a number such as 02, or one of: {known}.") from None

    def each(self, lesson: Lesson, job: Job, online: bool = False) -> list[Result]:
        examples = _some(lesson, [e for e in lesson.examples() if OUR_NAMES.fullmatch(e.name)])
        found = {example.name for example in examples}
        # A lesson that has one of the seven should have all: a damaged heading must not pass.
        seven = {path.name for path in numbered()}
        wanted = found | seven if found & seven else found
        results = []
        for name in progress(sorted(self._picked or wanted), "Running"):
            blocks = [item.block for item in examples if item.name == name and item.block]
            if name not in self._scripts:
                result = Result(name, Status.ERROR, "lesson_05 has no such script; try --listings")
            elif name not in found:
                result = Result(name, Status.MISSING, f"no line 'Пример {name}'; see also --only")
            elif not blocks:
                result = Result(name, Status.MISSING, "no '# Вывод:' after its listing")
            else:
                result = job(Case(self._scripts[name], blocks, OURS + name))
            results.append(result)
        return results


class Listings:
    def __init__(self, only: list[str]) -> None:
        self.only = only

    def each(self, lesson: Lesson, job: Job, online: bool = False) -> list[Result]:
        examples = _some(lesson, lesson.examples())
        chosen: dict[str, Example] = {}  # by their names in the recording
        seen: Counter[str] = Counter()
        for example in examples:
            seen[example.name] += 1
            key = example.name
            if seen[key] > 1:
                key += f"#{seen[key]}"
            if not self.only or any(_is_named(example, name) for name in self.only):
                chosen[key] = example
        # One listing may import another.
        texts = {example.name: example.listing.encode() for example in examples if example.listing}
        results: dict[str, Result] = {}

        def tasks() -> Iterator[tuple[str, Task[Result]]]:
            for key, example in progress(chosen.items(), "Running"):
                if not example.listing:
                    detail = "no listing, or no output after it"
                    results[key] = Result(example.name, Status.MISSING, detail)
                    continue
                try:
                    yield key, _task(lesson.path.parent, texts, example, key, job, online)
                except Unreadable as error:
                    results[key] = Result(example.name, Status.ERROR, str(error))

        for key, result in run_isolated(tasks()):
            results[key] = _at_lessons_line(result, chosen[key])
        for key, result in results.items():
            if result.status in (Status.ERROR, Status.MISSING):
                result.error_line = result.error_line or chosen[key].line
        absent = [name for name in self.only if not any(_is_named(e, name) for e in examples)]
        missing = [
            Result(name, Status.MISSING, "the lesson has no such example") for name in absent
        ]
        return [results[key] for key in chosen] + missing


def guide_pages(only: list[str]) -> dict[str, OurScripts]:
    """Return the pages of the student's guide that have these examples, or all of them."""
    seven = [name for name in only if find_example(name) in numbered()]
    others = [name for name in only if name not in seven]
    pages = {SEVEN_PAGE: seven, OTHERS_PAGE: others}
    return {
        str(lesson_folder() / page): OurScripts(names)
        for page, names in pages.items()
        if names or not only
    }


def is_guide(lesson: Lesson) -> bool:
    pages = [lesson_folder() / page for page in (SEVEN_PAGE, OTHERS_PAGE)]
    return any(page.exists() and page.samefile(lesson.path) for page in pages)


def _task(
    folder: Path, texts: dict[str, bytes], example: Example, key: str, job: Job, online: bool
) -> Task[Result]:
    files = with_neighbours(folder, example.name, texts | {example.name: example.listing.encode()})
    has_client = any(b"ChatOpenAI" in source for source in files.values())
    in_child = partial(_on_listing, job, example, key, has_client)
    return Task(files, example.name, in_child, LIVE_TIMEOUT if online else TIMEOUT, online)


def _on_listing(
    job: Job, example: Example, key: str, has_client: bool, workspace: Workspace
) -> Result:
    if has_client:
        importlib.import_module("langchain_openai")  # so that it can be replaced
    blocks = [example.block] if example.block else []
    return job(Case(Script(workspace, is_listing=True), blocks, key))


def _at_lessons_line(result: Result | Halt, example: Example) -> Result:
    if isinstance(result, Halt):
        line = result.line or 0
        cause = result.cause.replace(f"строке {line}:", f"строке {line + example.lines_above}:")
        result = Result(example.name, Status.ERROR, cause, error_line=result.line)
    if result.error_line:
        result.error_line += example.lines_above
    return result


def _is_named(example: Example, name: str) -> bool:
    number = example.name.partition("_")[0]
    return name in (example.name, example.name[:-3]) or name.zfill(2) == number.zfill(2)


def _some(lesson: Lesson, examples: list[Example]) -> list[Example]:
    if examples:
        return examples
    cause = (
        f"{lesson.path} has no examples. Looked for a line such as 'Пример 02_window.py', "
        "followed by '# Вывод:' and lines that start with '#'."
    )
    if lesson.examples():
        cause += " For another lesson's scripts, add --listings."
    raise UnusableInput(cause)
