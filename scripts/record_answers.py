"""Renews lesson_05/recorded_answers.json. Run it from the root, with a provider set.

    python -m scripts.record_answers [EXAMPLE...]                 ours, with the guide's edits
    python -m scripts.record_answers --lesson FILE [EXAMPLE...]   the lesson's own listings

A run saves nothing unless each of its scripts is recorded, and keeps all other answers. Read each
answer, and correct what the guide says of it; a test checks each suggested edit. Of the lesson's
listings the file holds hashes, the start of each question and the answers, and no code.

The shipped answers are SmolLM3-3B's, converted to GGUF in Q8_0 and served by Ollama on a processor.
Its own chat template adds today's date, which would spoil 05, thinks before it answers, and drops
earlier tool calls. The template used does none of that. It keeps the model's own words around the
list of tools, and follows a tool's result with a request to answer the user, without which the
model answers in JSON.

With Ollama's default `repeat_penalty`, without which 03's long prompt skips its tool call:

    01 02 03 04 05 06 extra_templates extra_mcp_analyst
    --lesson FILE 01 02 03 06                       its 04 and 05 ask what ours do

With a `repeat_penalty` of 1, without which the model changes a code instead of copying it:

    07
    --lesson FILE 07

The other companions are simulated: in extra_currency.py the model ignores the changing style, and
in the solution it gives an empty answer.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from coursekit.answers import file
from coursekit.base.errors import ROOT, SettingsError, UnusableInput, describe
from coursekit.base.startup import set_up
from coursekit.commands.diff.lesson import read_lesson
from coursekit.repeat.record import provider_variables, record
from coursekit.repeat.refusals import NotRecorded
from coursekit.runner.examples import find_example
from coursekit.runner.files import with_neighbours

LESSON = ROOT / "lesson_05"
RECORDED = ["01", "02", "03", "04", "05", "06", "07", "extra_templates", "extra_mcp_analyst"]
ITEM = re.compile(r"- Замените `(.+?)` на\s+`(.+?)`\.\s+(Появится|Пропадёт)\s+`(.+?)`")


class Edit(NamedTuple):
    """One «Попробуйте» item of the guide."""

    example: str
    old: str
    new: str
    change: str
    """Whether `text` appears in the output or goes from it."""
    text: str


class Version(NamedTuple):
    """A text to record."""

    key: str
    """Its name in the recording."""
    script: str
    source: bytes


def guide_edits() -> Iterator[Edit]:
    guide = (LESSON / "README.md").read_text(encoding="utf-8")
    for section in guide.split("### Пример ")[1:]:
        for parts in ITEM.findall(section):
            yield Edit(section[:2], *parts)


def with_their_edits(scripts: list[str]) -> Iterator[Version]:
    for script in scripts:
        source = (LESSON / script).read_text(encoding="utf-8")
        yield Version(script, script, source.encode())
        edits = [edit for edit in guide_edits() if script.startswith(edit.example)]
        for number, edit in enumerate(edits, start=1):
            edited = source.replace(edit.old, edit.new)
            yield Version(f"{script}, edit {number}", script, edited.encode())


def listings(lesson: Path, scripts: list[str]) -> Iterator[Version]:
    """Yield the listings of these scripts, or all of them."""
    found = {item.name: item.source for item in read_lesson(lesson).examples if item.listing}
    for script in scripts or found:
        if script not in found:
            raise UnusableInput(f"{lesson} has no listing of {script}.")
        yield Version(f"{script}, the lesson's listing", script, found[script])


def renew(examples: list[str], lesson: Path | None) -> None:
    target = LESSON / file.BESIDE_SCRIPTS
    file.check_before_recording(target)
    scripts = [find_example(name).name for name in examples]
    if lesson:
        versions = list(listings(lesson, scripts))
    else:
        scripts = scripts or [find_example(name).name for name in RECORDED]
        versions = list(with_their_edits(scripts))
    provider = provider_variables(LESSON / "course_model.py")

    answers = {}
    for key, script, source in versions:
        print(f"\n===== {key} =====", flush=True)
        files = with_neighbours(LESSON, script, {script: source})
        try:
            recorded = record(files, script, provider, for_students=True)
        except NotRecorded as error:
            sys.exit(f"Nothing was saved, as {key} was not recorded: {error.in_english}")
        print("\n".join(recorded.lines), end="")
        answers[key] = recorded.answers
    old_edits = {key for key in file.read_recording(target) if ", edit " in key}
    outdated = {key for key in old_edits if key.partition(",")[0] in answers}
    file.save_recording(target, answers, removed=outdated - answers.keys())
    print("\nRead every answer above. Then update the guide:")
    print("python -m coursekit diff --update lesson_05/README.md lesson_05/extras.md")


def main() -> None:
    set_up()
    parser = argparse.ArgumentParser(description="Renew the answers that students get with no key.")
    parser.add_argument("examples", nargs="*", metavar="EXAMPLE", help="such as 07; default: all")
    parser.add_argument("--lesson", type=Path, metavar="FILE", help="record its listings instead")
    options = parser.parse_args()
    try:
        renew(options.examples, options.lesson)
    except UnusableInput as error:
        sys.exit(str(error))
    except SettingsError as error:
        sys.exit(describe(error))


if __name__ == "__main__":
    main()
