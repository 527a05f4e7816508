"""Compares one output block with the expected lines."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby, pairwise

from coursekit.commands.diff.align import Place, align
from coursekit.commands.diff.carry import carried
from coursekit.commands.diff.examples import Block
from coursekit.commands.diff.expected import MORE_ANSWER, WILDCARDS, Line, Mask

NOTE = "[вывод подрезан"
# The likeness from which two lines are one line edited. A renamed label leaves more than this,
# and sentences that only share a language have less.
ALIKE = 0.6
# The price of a line that only one side has. The other prices are set against it.
GAP = 1.0
# Small against a gap: it only settles which of two equal readings is taken.
NUDGE = 0.05
# Letters by which a renamed label may have grown. Past them is the answer, alike only by chance.
LONGER_LABEL = 10
# Longer lines are model text or noise, and are only compared by how they start.
LONG_LINE = 1000


@dataclass(frozen=True)
class Row:
    """A line of the lesson, an expected line, or a pair of them."""

    number: int  # of the lesson's line, or of the one that a missing line goes before
    old: str | None
    line: Line | None
    agrees: bool

    @property
    def is_skipped(self) -> bool:
        """More of an answer, a note or a line of `[…]`: it was compared with nothing."""
        return self.agrees and self.line is None

    @property
    def is_masked(self) -> bool:
        if not self.agrees:
            return False
        return not self.line or bool(self.line.masks or WILDCARDS.search(self.old or ""))

    @property
    def new(self) -> str | None:
        """The expected line, with the author's values where it is clear which they are."""
        if self.line and self.old is not None:
            return carried(self.line, self.old) or str(self.line)
        return str(self.line) if self.line else None


@dataclass(frozen=True)
class Comparison:
    block: Block
    rows: list[Row]

    @property
    def differences(self) -> list[Row]:
        return [row for row in self.rows if not row.agrees]

    @property
    def lines(self) -> list[int]:
        """The lesson's lines that differ. One that it lacks is given its neighbour's number."""
        numbers: set[int] = set()
        last, previous = self.block.first + len(self.block.lines) - 1, None
        for agrees, group in groupby(self.rows, key=lambda row: row.agrees):
            rows = list(group)
            if agrees:
                previous = rows[-1]
            elif changed := [row.number for row in rows if row.old is not None]:
                numbers.update(changed)
            elif previous and previous.is_masked and not rows[0].new:
                numbers.add(previous.number)  # the blank line after an answer, with text put in it
            else:
                numbers.add(min(rows[0].number, last))
        return sorted(numbers)


def compare(block: Block, expected: list[Line], only_opening: bool = False) -> Comparison:
    """With `only_opening`, anything may follow the expected lines."""
    texts, expected = block.lines, list(expected)
    while expected and not str(expected[-1]):
        expected.pop()
    price = _Prices(texts, expected, only_opening)
    rows = []
    for (i, j), step in pairwise(align((len(expected), len(texts)), price)):
        agrees = price((i, j), step) == 0
        old = texts[j] if step[1] > j else None
        line = expected[i] if step[0] > i else None
        is_blank_at_the_end = old == "" and i == len(expected)
        if not agrees or (old is not None and not is_blank_at_the_end):
            rows.append(Row(block.first + j, old, line, agrees))
    return Comparison(block, rows)


def label(text: str) -> str:
    return re.sub(r"\d+", "", re.split(r"[:=]", text)[0])


class _Prices:
    def __init__(self, texts: list[str], expected: list[Line], only_opening: bool) -> None:
        self._texts, self._expected, self._only_opening = texts, expected, only_opening
        self._notes = _notes(texts)
        self._any_lines = {j for j, text in enumerate(texts) if WILDCARDS.fullmatch(text.strip())}
        self._is_code = _code_test(expected)

    def __call__(self, place: Place, step: Place) -> float:
        i, j = place
        if step == (i + 1, j):
            return 0 if self._may_be_absent(self._expected[i], after=j - 1) else GAP
        if step == (i, j + 1):
            return 0 if self._may_be_extra(j, before=i) else GAP
        line, text = self._expected[i], self._texts[j]
        if line == MORE_ANSWER or j in self._any_lines or self._is_note(j):
            return float("inf")
        if line.matches(text):
            return 0
        # An edit is cheaper than a missing line, or an answer would swallow the edited line.
        likeness = _likeness(line, text)
        if likeness >= ALIKE:
            return NUDGE + GAP * (1 - likeness)
        if line.is_models or (line.masks and carried(line, text)):
            return GAP - NUDGE
        return 2 * (GAP - NUDGE)  # one line in place of another, rather than one lost and one added

    def _may_be_absent(self, line: Line, after: int) -> bool:
        if line == MORE_ANSWER or after in self._any_lines:
            return True
        above = self._texts[after] if after >= 0 else ""
        return line.is_models and (after in self._notes or above.endswith(("[…]", "[...]")))

    def _may_be_extra(self, j: int, before: int) -> bool:
        if j in self._any_lines or self._is_note(j):
            return True
        if before == len(self._expected):
            return self._only_opening or not self._texts[j]
        return self._expected[before] == MORE_ANSWER and not self._is_code(self._texts[j])

    def _is_note(self, j: int) -> bool:
        return j in self._notes and not self._is_code(self._texts[j])


def _code_test(expected: list[Line]) -> Callable[[str], bool]:
    """Tell a line of the code's from more of an answer, even if the code no longer prints it."""
    lines = [line for line in expected if "".join(line.literals).strip() and not line.is_models]
    plain = {line.literals[0] for line in lines if not line.masks}
    patterns = {line for line in lines if line.masks and re.search(r"\w", "".join(line.literals))}
    labels = {label(line.literals[0]) for line in lines if ":" in line.literals[0]} - {""}
    has_headings = any(_is_heading(line.literals[0]) for line in lines)

    @functools.cache
    def is_code(text: str) -> bool:
        if text in plain or (":" in text and label(text) in labels):
            return True
        return (has_headings and _is_heading(text)) or any(p.matches(text) for p in patterns)

    return is_code


def _is_heading(text: str) -> bool:
    return bool(re.fullmatch(r"[А-ЯЁ]{2,}(?:,? [А-ЯЁ]+)+(?::.*)?", text))


def _notes(texts: list[str]) -> set[int]:
    """Return the indexes of the editor's `[вывод подрезан: …]` notes."""
    notes: set[int] = set()
    opened = None
    for index, text in enumerate(texts):
        if text.lstrip().startswith(NOTE):
            opened = index
        elif not text:
            opened = None
        if opened is not None and text.endswith("]"):
            notes.update(range(opened, index + 1))
            opened = None
    return notes


def _likeness(line: Line, text: str) -> float:
    """Return the share of the expected pairs of letters that the text has, from 0 to 1."""
    if line.masks == (Mask.ANSWER,):
        text = text[: len(line.literals[0]) + LONGER_LABEL]
    wanted, present = _pairs(line.literals), _pairs((text,))
    total = len(wanted) if line.masks else (len(wanted) + len(present)) / 2
    return len(wanted & present) / total if total else 0


@functools.lru_cache(maxsize=1024)
def _pairs(texts: tuple[str, ...]) -> set[tuple[str, str]]:
    return {pair for text in texts for pair in pairwise(text[:LONG_LINE])}
