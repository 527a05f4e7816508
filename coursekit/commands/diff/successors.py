"""Whether a printed line is the new form of a line that a block shows."""

import functools
import re
from difflib import SequenceMatcher
from enum import Enum, auto

from coursekit.commands.diff.expected import CUT_MARKS, WILDCARDS, Line, label_of

_NUMBER = re.compile(r" *-?\d+(?:[.,]\d+)* *")
_TOKEN = re.compile(rf"{WILDCARDS.pattern}|\w+|.")


class Likeness(Enum):
    OTHER_NUMBERS = auto()  # «итого 40» and «итого 39»
    OTHER_WORDS = auto()  # the same label before a colon, or most of the same words


def likeness(shown: str, printed: str) -> tuple[Likeness | None, float]:
    """Return how the lines resemble each other, if they do, and the share of words that differ."""
    old_form, old_label, old_words = _parts(shown)
    new_form, new_label, new_words = _parts(printed)
    distance = len(old_words ^ new_words) / (len(old_words) + len(new_words) or 1)
    if old_form == new_form:
        return Likeness.OTHER_NUMBERS, distance
    has_same_label = old_label and old_label == new_label
    if has_same_label or (old_words and distance < 0.5):
        return Likeness.OTHER_WORDS, distance
    return None, distance


def in_new_form(shown: str, line: Line) -> Line:
    """Return the printed line with the author's `[…]`, where the text on both its sides agrees."""
    if line.is_masked or not WILDCARDS.search(shown):
        return line
    old, new, parts = _TOKEN.findall(shown), _TOKEN.findall(line.text), []
    for _, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        was = "".join(old[start:end])
        parts.append(was if WILDCARDS.fullmatch(was.strip()) else "".join(new[first:last]))
    text = "".join(parts)
    is_true = text != line.text and line.fits(text) and not WILDCARDS.fullmatch(text.strip())
    return Line(text, line.from_model, replayed=line.text) if is_true else line


def cut_like(shown: str, line: Line) -> Line:
    """Return the first line of a new answer, with a `[…]` at its end if the old one had that."""
    if shown.endswith(CUT_MARKS) and line.text and not WILDCARDS.search(str(line)):
        return Line(f"{line.text} […]", line.from_model, replayed=line.text)
    return line


@functools.lru_cache(maxsize=10_000)
def _parts(text: str) -> tuple[str, str, set[str]]:
    label = label_of(text) if ":" in text else ""
    return _NUMBER.sub("0", text), label, set(re.findall(r"\w+", text.casefold()))
