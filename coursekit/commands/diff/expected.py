"""A line that a lesson is expected to hold: the code's text, around values that are not known."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from coursekit.base.text import tidy

# In a lesson it stands for any text, and in the report for a masked value.
WILDCARD = "[…]"
WILDCARDS = re.compile(r"\[(?:…|\.\.\.)\]")
_STAR = "\ue000"  # a wildcard as one character
_DIGITS = r"-?\d+(?:[-.,:/]\d+| \d{3}\b)*"
_SET = re.compile(r"\{([^{}:]+)\}")


class Mask(StrEnum):
    """What may stand in a masked place, as a pattern. The narrowest is first."""

    NUMBER = _DIGITS
    PADDED = rf" *{_DIGITS} *"
    QUOTED = r"['\"].*['\"]"
    TEXT = r"(?:\S.*)?"
    ANY = ".*?"
    ANSWER = ".*"  # it may go on for any number of lines


@dataclass(frozen=True)
class Line:
    literals: tuple[str, ...]
    masks: tuple[Mask, ...] = ()  # one between each two literals
    from_model: bool = False  # a line of an answer, which the author may cut

    def fits(self, text: str) -> bool:
        pieces = WILDCARDS.split(text)
        if not self.masks:
            return _has_pieces(str(self), pieces) or _sorted_sets(text) == _sorted_sets(str(self))
        text = _STAR.join(pieces)
        # Before an empty value, the lesson's line has lost its last space.
        return bool(self._pattern.fullmatch(text) or self._pattern.fullmatch(text + " "))

    def __str__(self) -> str:
        return WILDCARD.join(self.literals)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """Return the line's pattern, in which a lesson's wildcard may replace any elements."""
        elements = list(map(re.escape, self.literals[0]))
        for mask, literal in zip(self.masks, self.literals[1:], strict=True):
            elements += [f"(?:{mask})", *map(re.escape, literal)]
        skippable = (f"{_STAR}?(?:{element}|(?={_STAR}))" for element in elements)
        return re.compile(f"{''.join(skippable)}{_STAR}?")


# Stands for any number of lines of a model's text.
MORE_ANSWER = Line(("", ""), (Mask.ANSWER,), from_model=True)


def exact_lines(lines: list[str], answers: Iterable[str]) -> list[Line]:
    said = [tidy(line).strip() for answer in answers for line in answer.split("\n")]
    whole_lines, in_one_line = set(said), " ".join(" ".join(said).split())
    return [
        Line(
            (text,), from_model=text.strip() in whole_lines or " ".join(text.split()) in in_one_line
        )
        for text in lines
    ]


def _has_pieces(text: str, pieces: list[str]) -> bool:
    """Tell whether the text is these pieces with anything between them."""
    if len(pieces) == 1:
        return pieces[0] == text
    if pieces[0] == f"{text} ":  # «ответ: […]» with an empty answer
        text += " "
    position = len(pieces[0])
    for piece in pieces[1:-1]:
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return text.startswith(pieces[0]) and text[position:].endswith(pieces[-1])


def _sorted_sets(text: str) -> str:
    """Return the text with its sets sorted: Python prints one in another order in each process."""
    return _SET.sub(lambda found: "{" + ", ".join(sorted(found[1].split(", "))) + "}", text)
