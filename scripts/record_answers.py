"""Renews lesson_05/recorded_answers.json: 01 to 06, the guide's edits of them, and two companions.

Run from the root, with a provider set as in .env.example: python -m scripts.record_answers
"""

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from coursekit.base.errors import ROOT
from coursekit.base.startup import set_up
from coursekit.harness.examples import find_example
from coursekit.harness.files import with_neighbours
from coursekit.recording import file
from coursekit.recording.record import provider_variables, record
from coursekit.recording.refusals import NotRecorded

LESSON = ROOT / "lesson_05"
RECORDED = ["01", "02", "03", "04", "05", "06", "extra_templates", "extra_mcp_analyst"]
ITEM = re.compile(r"- Замените `(.+?)` на\s+`(.+?)`\.\s+(Появится|Пропадёт)\s+`(.+?)`")


class Edit(NamedTuple):
    """One «Попробуйте» item of the guide."""

    example: str
    old: str
    new: str
    change: str
    """Whether `text` appears in the output or goes from it."""
    text: str


def guide_edits() -> Iterator[Edit]:
    guide = (LESSON / "README.md").read_text(encoding="utf-8")
    for section in guide.split("### Пример ")[1:]:
        for parts in ITEM.findall(section):
            yield Edit(section[:2], *parts)


def main() -> None:
    set_up()
    target = LESSON / file.BESIDE_SCRIPTS
    file.check_before_recording(target)
    answers = {}
    for example in RECORDED:
        path = find_example(example)
        source = path.read_text(encoding="utf-8")
        versions = {path.name: source}
        edits = [edit for edit in guide_edits() if edit.example == example]
        for number, edit in enumerate(edits, start=1):
            versions[f"{path.name}, edit {number}"] = source.replace(edit.old, edit.new)
        for name, text in versions.items():
            print(f"\n===== {name} =====", flush=True)
            files = with_neighbours(LESSON, path.name, {path.name: text.encode()})
            try:
                recorded = record(files, path.name, provider_variables(path), for_students=True)
            except NotRecorded as error:
                sys.exit(f"Nothing was saved, as {name} was not recorded: {error.in_english}")
            print("\n".join(recorded.lines), end="")
            answers[name] = recorded.answers
    old_edits = {name for name in file.read_recording(target) if ", edit " in name}
    file.save_recording(target, answers, removed=old_edits - answers.keys())
    print("\nRead every answer above. Then update the guide:")
    print("python -m coursekit diff --update lesson_05/README.md lesson_05/extras.md")


if __name__ == "__main__":
    main()
