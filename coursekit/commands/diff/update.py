"""`--update`: rewrites the lines that drifted, and leaves a block alone when in doubt."""

import re
from collections import defaultdict
from pathlib import Path

from coursekit.commands.diff.compare import Comparison
from coursekit.commands.diff.lesson import Lesson

FOLLOWS_LISTING = "it may be true to the lesson's own listing; check that with --listings"


def follows_listing(comparison: Comparison, listing: str, script: str) -> bool:
    """Tell whether the block differs from our script because the lesson's listing does."""
    theirs, ours = (
        {line.strip() for line in text.splitlines() if re.match(r"\s*[^\s#]", line)}
        for text in (listing, script)
    )
    if not theirs or theirs == ours:
        return False
    if len(theirs & ours) > 0.7 * len(theirs | ours):  # our script, edited
        return True
    old, new = (
        {
            word
            for row in comparison.rows
            if row.sign == sign
            for word in re.findall(r"[^\W\d]+", row.text)
        }
        for sign in "-+"
    )
    quoted = set(
        re.findall(r"[^\W\d]+", " ".join(re.findall(r"\".*\"|'.*'", listing.replace("\\n", " "))))
    )
    backed = bool(old - new) and old - new <= quoted
    return backed or ("print(" in listing and not new - old <= quoted and bool(old & quoted))


def update(lesson: Lesson, comparisons: list[Comparison]) -> Path:
    """Return the path of the backup."""
    removed: set[int] = set()
    added: dict[int, list[str]] = defaultdict(list)  # after the line of that number
    for comparison in comparisons:
        for row in comparison.rows:
            if row.sign == "-":
                removed.add(row.number)
            elif row.sign == "+":
                added[row.number - 1].append(f"{comparison.block.margin}{row.text}".rstrip())

    lines, end = [], "\n"
    for number, line in enumerate(lesson.lines, start=1):
        text = line.rstrip("\r\n")
        end = line[len(text) :] or end
        texts = added[number] if number in removed else [text, *added[number]]
        lines += [text + end for text in texts]
    if not lesson.lines[-1].endswith(("\r", "\n")):
        lines[-1] = lines[-1].rstrip("\r\n")
    return lesson.save(lines)
