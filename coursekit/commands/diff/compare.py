"""Compares one output block with the expected lines."""

import re
from dataclasses import dataclass
from itertools import groupby, pairwise

from coursekit.commands.diff.align import align
from coursekit.commands.diff.expected import ANSWER, PLACEHOLDER, Expected, Line
from coursekit.commands.diff.lesson import Block

NOTE = "[вывод подрезан"
# Below this likeness, two lines are not one line edited.
ALIKE = 0.6
# Longer lines are model text or noise, and are only compared by how they start.
LONG_LINE = 1000


@dataclass(frozen=True)
class Row:
    """A row of the diff."""

    sign: str  # " " kept, "-" only in the lesson, "+" only in the output
    number: int  # of the lesson's line; for "+", of the line that it goes before
    text: str
    masked: bool = False  # in whole or in part
    compared: bool = True


@dataclass(frozen=True)
class Comparison:
    block: Block
    rows: list[Row]
    lines: list[int]  # the lesson's lines that differ


def compare(block: Block, expected: Expected, after_answer: tuple[str, ...]) -> Comparison:
    texts = block.lines
    code = [line for line in expected if line and any(line.literals)]
    notes = _notes(texts)
    is_code = [
        text.startswith(after_answer) or any(line.matches(text) for line in code) for text in texts
    ]

    def pair_cost(line: Line | None, index: int) -> float | None:
        if line is None:
            return None if is_code[index] else 0
        if line.matches(texts[index]):
            return 0
        likeness = _likeness(line, texts[index])
        # Cheaper than calling the line missing, or an answer would swallow an edited line.
        return 1 - likeness * 0.9 if likeness >= ALIKE else None

    def extra_cost(index: int) -> float:
        return 0 if index in notes and not is_code[index] else 1

    steps = align(expected, len(texts), pair_cost, extra_cost)
    pairs = [(None if i is None else expected[i], j) for i, j in steps]
    kept = {
        j
        for (i, j), (line, _) in zip(steps, pairs, strict=True)
        if j is not None
        and (line.matches(texts[j]) if line else i is not None or not extra_cost(j))
    }
    dropped = [text for index, text in enumerate(texts) if index not in kept]

    rows, number = [], block.first
    for line, j in pairs:
        if j is not None:
            sign = " " if j in kept else "-"
            masked = j in kept and (line is None or bool(line.values))
            rows.append(Row(sign, number, texts[j], masked, compared=line is not None))
            number += 1
        if line and j not in kept:
            old = None if j is None else texts[j]
            rows.append(Row("+", number, _corrected(line, old, dropped)))
    return Comparison(block, rows, _differing(rows, block))


def _notes(texts: list[str]) -> set[int]:
    """Return the indexes of the editor's `[вывод подрезан: …]` notes."""
    notes: set[int] = set()
    opened = None
    for index, text in enumerate(texts):
        if text.lstrip().startswith(NOTE):
            opened = index
        if opened is not None and text.endswith("]"):
            notes.update(range(opened, index + 1))
            opened = None
    return notes


def _likeness(line: Line, text: str) -> float:
    """Return the share of the expected pairs of letters that the text has, from 0 to 1."""
    wanted = {pair for literal in line.literals for pair in pairwise(literal)}
    if line.values == (ANSWER,):
        text = text[: len(line.literals[0]) + 10]
    present = set(pairwise(text[:LONG_LINE]))
    total = len(wanted) if line.values else (len(wanted) + len(present)) / 2
    return len(wanted & present) / total if total else 0


def _corrected(line: Line, old: str | None, dropped: list[str]) -> str:
    """Return the expected line with the author's values in it, never those of this run."""
    if not line.values:
        return line.literals[0]
    if moved := next(filter(line.matches, dropped), None):
        dropped.remove(moved)
        return moved
    if old is None:
        return str(line)
    pattern: list[str | None] = []
    for literal in line.literals:
        pattern += [*_words(literal), None]
    pattern.pop()
    words = _words(old)

    def pair_cost(word: str | None, index: int) -> float | None:
        return 0 if word is None or word.strip() == words[index].strip() else None

    steps = align(pattern, len(words), pair_cost, lambda _: 0.4)
    values = {index: "" for index, word in enumerate(pattern) if word is None}
    for i, j in steps:
        if i in values and j is not None:
            values[i] += words[j]
    text = line.fill(list(map(_value_in, values.values(), line.values)))
    return text if line.matches(text) else str(line)


def _value_in(gap: str, pattern: str) -> str:
    """A gap may have taken in the damaged text beside its value."""
    found = re.search(pattern, gap.strip())
    return (found[0] if found else gap.strip()) or PLACEHOLDER


def _words(text: str) -> list[str]:
    return re.findall(r"(?:\w+|\W)\s*", text)


def _differing(rows: list[Row], block: Block) -> list[int]:
    """A line that the lesson lacks has no number, so it is given its neighbour's."""
    numbers: set[int] = set()
    last, previous = block.first + len(block.lines) - 1, None
    for kept, group in groupby(rows, key=lambda row: row.sign == " "):
        hunk = list(group)
        if kept:
            previous = hunk[-1]
        elif removed := [row.number for row in hunk if row.sign == "-"]:
            numbers.update(removed)
        elif previous and previous.masked and not hunk[0].text:
            numbers.add(previous.number)  # the blank line after an answer, with text put in it
        else:
            numbers.add(min(hunk[0].number, last))
    return sorted(numbers)
