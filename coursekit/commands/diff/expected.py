"""The lines that a lesson is expected to hold: the code's text around masked values."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from coursekit.commands.diff.lesson import clean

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
    is_models: bool = False  # a line of an answer, so a note may stand for it

    def matches(self, text: str) -> bool:
        pieces = WILDCARDS.split(text)
        if not self.masks:
            return _fits(pieces, self.literals[0]) or _sorted_sets(text) == self._with_sorted_sets
        pattern = self._pattern if len(pieces) == 1 else self._pattern_with_stars
        text = _STAR.join(pieces)
        # Before an empty value, the lesson's line has lost its last space.
        return bool(pattern.fullmatch(text) or pattern.fullmatch(text + " "))

    def __str__(self) -> str:
        return WILDCARD.join(self.literals)

    @cached_property
    def elements(self) -> list[str]:
        """The pattern of each character and each mask, in order."""
        found = list(map(re.escape, self.literals[0]))
        for mask, literal in zip(self.masks, self.literals[1:], strict=True):
            found += [f"(?:{mask})", *map(re.escape, literal)]
        return found

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("".join(self.elements))

    @cached_property
    def _pattern_with_stars(self) -> re.Pattern[str]:
        """At a star any number of elements may be skipped."""
        skippable = (f"{_STAR}?(?:{element}|(?={_STAR}))" for element in self.elements)
        return re.compile(f"{''.join(skippable)}{_STAR}?")

    @cached_property
    def _with_sorted_sets(self) -> str:
        return _sorted_sets(self.literals[0])


# Stands for any number of lines of a model's text.
MORE_ANSWER = Line(("", ""), (Mask.ANSWER,), is_models=True)


def as_shown(line: str) -> str:
    """A carriage return starts the line anew, as in a progress bar, so its last state counts."""
    return clean(line.rstrip("\r").rpartition("\r")[2])


def exact_lines(output: str, answers: list[str]) -> list[Line]:
    said = " ".join(clean(" ".join(answers)).split())
    said_lines = {line.strip() for answer in answers for line in clean(answer).split("\n")}
    lines = []
    for text in map(as_shown, output.split("\n")):
        is_models = text.strip() in said_lines or " ".join(text.split()) in said
        lines.append(Line((text,), is_models=is_models))
    return lines


def _fits(pieces: list[str], text: str) -> bool:
    """Tell whether the text is these pieces with anything between them."""
    if len(pieces) == 1:
        return pieces[0] == text
    text += " " if pieces[0] == f"{text} " else ""  # «ответ: […]» with an empty answer
    position = len(pieces[0])
    for piece in pieces[1:-1]:
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return text.startswith(pieces[0]) and text[position:].endswith(pieces[-1])


def _sorted_sets(text: str) -> str:
    """Python prints a set in another order in each process."""
    return _SET.sub(lambda found: "{" + ", ".join(sorted(found[1].split(", "))) + "}", text)
