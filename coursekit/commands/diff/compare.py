"""Compares one output block with the expected lines."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from coursekit.commands.diff.align import align
from coursekit.commands.diff.carry import carried
from coursekit.commands.diff.examples import Block
from coursekit.commands.diff.expected import Expected, Line
from coursekit.commands.diff.masks import ANSWER

NOTE = "[вывод подрезан"
UNSURE = "it is not clear which part of the block is the author's; edit it by hand"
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
    alone: bool = False  # it has no counterpart on the other side
    line: Line | None = None  # what an added line was made from


@dataclass
class Comparison:
    block: Block
    rows: list[Row] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # the lesson's lines that differ
    relabelled: bool = False  # a line differs in its label, which no model decides
    doubt: str = ""  # why it is not safe to apply the rows


def compare(block: Block, expected: Expected) -> Comparison:
    texts, notes = block.lines, _notes(block.lines)
    is_code = _code_test(expected)

    def pair_cost(line: Line | None, index: int) -> float | None:
        if line is None:
            return None if is_code(texts[index]) else 0
        if line.matches(texts[index]):
            return 0
        # Cheaper than calling the line missing, or an answer would swallow an edited line.
        likeness = _likeness(line, texts[index])
        if likeness >= ALIKE:
            return 1 - likeness * 0.9
        return 0.95 if line.values and carried(line, texts[index]) else None

    def extra_cost(index: int) -> float:
        return 0 if index in notes and not is_code(texts[index]) else 1

    result, number = Comparison(block), block.first
    for i, j in align(expected, len(texts), pair_cost, extra_cost):
        line, old = None if i is None else expected[i], None if j is None else texts[j]
        if j is not None and (
            line.matches(texts[j]) if line else i is not None or not extra_cost(j)
        ):
            masked = line is None or bool(line.values)
            result.rows.append(Row(" ", number, texts[j], masked, compared=line is not None))
        elif old is not None:
            result.rows.append(Row("-", number, old, alone=line is None))
            if line:
                text = carried(line, old) if line.values else line.literals[0]
                result.rows.append(Row("+", number + 1, str(line) if text is None else text))
                result.doubt = result.doubt or UNSURE * (text is None)
                result.relabelled |= not label(old).startswith(label(line.literals[0]))
        elif line:
            result.rows.append(Row("+", number, str(line), alone=True, line=line))
        number += j is not None
    result.lines = _differing(result.rows, block)
    _settle(result)
    return result


def _code_test(expected: Expected) -> Callable[[str], bool]:
    """Tell a line of the code's from more of an answer, even if the code no longer prints it."""
    lines = [line for line in expected if line and "".join(line.literals).strip()]
    plain = {line.literals[0] for line in lines if not line.values}
    patterns = {line for line in lines if line.values and re.search(r"\w", "".join(line.literals))}
    labels = {label(line.literals[0]) for line in lines if ":" in line.literals[0]} - {""}
    capitals = any(_is_heading(line.literals[0]) for line in lines)

    @functools.cache
    def is_code(text: str) -> bool:
        known = text in plain or (":" in text and label(text) in labels)
        return known or (capitals and _is_heading(text)) or any(p.matches(text) for p in patterns)

    return is_code


def label(text: str) -> str:
    return re.sub(r"\d+", "", re.split(r"[:=]", text)[0])


def _is_heading(text: str) -> bool:
    return bool(re.fullmatch(r"[А-ЯЁ]{2,}(?:,? [А-ЯЁ]+)+(?::.*)?", text))


def _settle(result: Comparison) -> None:
    """Give a moved line its values back, and doubt any change that could lose the author's text."""
    rows = result.rows
    dropped = [row for row in rows if row.sign == "-" and row.alone]
    for index, row in enumerate(rows):
        if row.line and (
            moved := next((old for old in dropped if row.line.matches(old.text)), None)
        ):
            dropped.remove(moved)
            rows[index] = Row("+", row.number, moved.text)
    filled = [row for row in rows if row.text]
    for previous, row in pairwise([Row(" ", 0, ""), *filled]):
        # The old form of a new line may have been taken for the end of an answer.
        beside_answer = row.sign == "+" and row.alone and not previous.compared
        # A line that nothing accounts for may be more of the value above it.
        continues = row in dropped and previous.masked
        replaced = row.line and row.line.values and any(old.text for old in dropped)
        if beside_answer or continues or replaced:
            result.doubt = UNSURE
    swallowed = (a.line and a.line.values and not b.compared for a, b in pairwise(filled))
    result.doubt = result.doubt or UNSURE * any(swallowed)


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
