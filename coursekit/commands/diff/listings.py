"""`--listings`: runs the code that a lesson prints, each listing in a process of its own."""

import importlib
import traceback
from collections.abc import Iterator
from contextlib import redirect_stderr
from functools import partial
from io import StringIO
from pathlib import Path

from coursekit.commands.diff.check import Checker, Result
from coursekit.commands.diff.examples import Block, Example
from coursekit.commands.terminal import progress
from coursekit.harness.child import Halt, Task
from coursekit.harness.files import Unreadable, with_neighbours
from coursekit.harness.isolation import run_isolated
from coursekit.harness.scripts import Workspace

TIMEOUT, LIVE_TIMEOUT = 30, 1200  # seconds for all the runs of one listing


def check_listings(
    folder: Path, examples: list[Example], chosen: list[Example], live: bool
) -> list[Result]:
    # One listing may import another.
    texts = {example.name: example.listing.encode() for example in examples if example.listing}
    results: dict[int, Result] = {}

    def tasks() -> Iterator[tuple[int, Task[Result]]]:
        for index, example in enumerate(progress(chosen, "Running")):
            name = example.name
            if not example.listing:
                results[index] = Result(
                    name, "missing", "no listing, or no output after it", at=[example.line]
                )
                continue
            try:
                files = with_neighbours(folder, name, texts | {name: example.listing.encode()})
            except Unreadable as error:
                results[index] = Result(name, "error", str(error), at=[example.line])
                continue
            if any(b"ChatOpenAI" in data for data in files.values()):
                importlib.import_module("langchain_openai")  # so that it can be replaced
            job = partial(_check, example.block, live)
            yield index, Task(files, name, job, LIVE_TIMEOUT if live else TIMEOUT, online=live)

    for index, result in run_isolated(tasks()):
        example = chosen[index]
        if isinstance(result, Halt):
            result = Result(
                example.name, "error", result.cause, at=[result.line] if result.line else []
            )
        if result.status in ("error", "missing") and not result.at:
            result.at = [example.line]
        results[index] = result
    return [results[index] for index in range(len(chosen))]


def _check(block: Block | None, live: bool, workspace: Workspace) -> Result:
    script, checker = workspace.script, Checker(live, workspace)
    with redirect_stderr(StringIO()):
        result = checker.check(script, [block] if block else [])
    first = checker.runs(script, live).first
    if result.status == "error" and (error := first.outcome.error):
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame.lineno for frame in frames if frame.filename == str(script)]
        if isinstance(error, SyntaxError) and error.filename == str(script):
            own, result.detail = [error.lineno], f"{type(error).__name__}: {error.msg}"
        elif result.detail.startswith("Traceback"):
            result.detail = f"{type(error).__name__}: {error}"
        result.at = list(filter(None, own))[-1:]
    if result.status == "match" and not block and first.text.strip():
        return Result(script.name, "missing", "it prints, and has no output after it")
    return result
