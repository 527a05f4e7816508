"""Puts new output in place of a block's differing lines, and changes nothing else in the text."""

import re
from collections import defaultdict
from difflib import SequenceMatcher

from coursekit.base.private import hide_private
from coursekit.commands.diff.carry import TOKEN
from coursekit.commands.diff.compare import Comparison, Row
from coursekit.commands.diff.examples import find_examples
from coursekit.commands.diff.expected import WILDCARD, WILDCARDS
from coursekit.commands.diff.lesson import Lesson, clean


def rewritten(lesson: Lesson, comparisons: list[Comparison]) -> list[str] | None:
    """Return the lesson's new lines, or None if they would not be read back as these blocks."""
    blocks = {item.block.first: item.block.lines for item in lesson.examples() if item.block}
    edits: dict[int, list[str]] = {}  # what takes the place of the line of that number
    added: dict[int, list[str]] = defaultdict(list)  # what follows it
    for comparison in comparisons:
        block = comparison.block
        texts = [
            row.old if row.agrees else hide_private(new_text(row), WILDCARD)
            for row in comparison.rows
        ]
        blocks[block.first] = [text for text in texts if text is not None]
        for row, text in zip(comparison.rows, texts, strict=True):
            new = [] if text is None else [f"{block.margin}{text}".rstrip()]
            if row.old is None:
                added[row.number - 1] += new
            elif not row.agrees:
                edits[row.number] = new
        if block.fence:
            longer = _fence_around(blocks[block.first], block.fence.markup)
            for number in (block.fence.inside.start, block.fence.inside.stop + 1):
                line = lesson.lines[number - 1].rstrip("\r\n")
                edits[number] = [line.replace(block.fence.markup, longer, 1)]

    lines, end = [], "\n"
    for number, line in enumerate(lesson.lines, start=1):
        text = line.rstrip("\r\n")
        end = line[len(text) :] or end
        lines += [item + end for item in edits.get(number, [text]) + added[number]]
    if not lesson.lines[-1].endswith(("\r", "\n")):
        lines[-1] = lines[-1].rstrip("\r\n")

    read_back = [item.block.lines for item in find_examples(list(map(clean, lines))) if item.block]
    return lines if list(map(_joined, read_back)) == list(map(_joined, blocks.values())) else None


def new_text(row: Row) -> str | None:
    """Keep each `[…]` of the old line, in place of what the new line has there."""
    if row.old is None or row.new is None or not WILDCARDS.search(row.old):
        return row.new
    old = re.findall(rf"{WILDCARDS.pattern}|{TOKEN.pattern}", row.old)
    new = re.findall(rf"{WILDCARDS.pattern}|{TOKEN.pattern}", row.new)
    text = ""
    for _, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        was, now = "".join(old[start:end]), "".join(new[first:last])
        wildcard = WILDCARDS.search(was)
        text += wildcard[0] if wildcard and was != now else now
    return text


def _fence_around(lines: list[str], markup: str) -> str:
    """Return a fence that none of the lines can close."""
    while any(line.lstrip().startswith(markup) for line in lines):
        markup += markup[0]
    return markup


def _joined(lines: list[str]) -> str:
    return "\n".join(lines).rstrip()
