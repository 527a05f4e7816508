"""A line that a lesson should hold. A mask stands where only the author's model knew the text."""

import functools
import re
from dataclasses import dataclass

from coursekit.base.text import tidy

# In a lesson it stands for any text, and in the report for a masked value.
WILDCARDS = re.compile(r"\[(?:…|\.\.\.)\]")
CUT_MARKS = ("[…]", "[...]")  # at the end of a line, one also covers the rest of an answer
# A mask is a control character, as output is cleaned of those. An ANSWER may take several lines.
NUMBER, QUOTED, TEXT, ANSWER, _WILDCARD = "\1", "\2", "\3", "\4", "\5"
MASKS = {
    NUMBER: r" *-?\d+(?:[-.,:/]\d+| \d{3}\b)* *",
    QUOTED: r"['\"].*['\"]",
    TEXT: r".*?",
    ANSWER: r".*",
}
ANY_MASK = re.compile(f"[{''.join(MASKS)}]")


@dataclass(frozen=True)
class Line:
    text: str
    from_model: bool = False  # a line of an answer, which the author may cut
    replayed: str | None = None  # the line in full, if `[…]` has been put into `text`

    @property
    def in_full(self) -> str:
        return self.replayed or self.text

    @property
    def is_masked(self) -> bool:
        return bool(ANY_MASK.search(self.text))

    def fits(self, written: str) -> bool:
        if self.replayed and WILDCARDS.search(written) and Line(self.replayed).fits(written):
            return True  # the author has hidden it in a way of their own
        if not self.is_masked:
            is_same = with_sorted_sets(written) == with_sorted_sets(self.text)
            pieces = WILDCARDS.split(written)
            return is_same or (len(pieces) > 1 and _has_pieces(self.text, pieces))
        written, pattern = WILDCARDS.sub(_WILDCARD, written), _pattern(self.text)
        # Before an empty value, the lesson's line has lost its last space.
        return bool(pattern.fullmatch(written) or pattern.fullmatch(written + " "))

    def __str__(self) -> str:
        return ANY_MASK.sub("[…]", self.text)


# Stands for any number of lines of a model's text.
MORE_ANSWER = Line(ANSWER, from_model=True)


def exact_lines(lines: list[str], answers: list[str]) -> list[Line]:
    said = " ".join(tidy(" ".join(answers)).split())
    said_lines = {tidy(line).strip() for answer in answers for line in answer.split("\n")}
    return [Line(t, t.strip() in said_lines or " ".join(t.split()) in said) for t in lines]


@functools.lru_cache(maxsize=1000)
def _pattern(text: str) -> re.Pattern[str]:
    """Return a masked line as a pattern, in which the author's `[…]` may stand for any stretch."""
    elements = [MASKS.get(char) or re.escape(char) for char in text]
    skippable = [f"{_WILDCARD}?(?:{element}|(?={_WILDCARD}))" for element in elements]
    return re.compile(f"{''.join(skippable)}{_WILDCARD}?")


def _has_pieces(text: str, pieces: list[str]) -> bool:
    """Tell whether the text is these pieces, with anything between each two."""
    if pieces[0] == f"{text} ":  # «ответ: […]» with an empty answer
        text += " "
    # An atomic group never goes back to a later place of its piece, so the time stays linear.
    middle = "".join(f"(?>.*?{re.escape(piece)})" for piece in pieces[1:-1])
    pattern = f"{re.escape(pieces[0])}{middle}.*{re.escape(pieces[-1])}"
    return bool(re.fullmatch(pattern, text))


def with_sorted_sets(text: str) -> str:
    """Return the text with its sets sorted: Python prints one in another order in each process."""
    return re.sub(
        r"(?<=\{)[^{}:]+(?=\})", lambda items: ", ".join(sorted(items[0].split(", "))), text
    )


def label_of(text: str) -> str:
    """Return what stands before a colon or `=`, without its numbers."""
    return re.sub(r"\d+", "", re.split(r"[:=]", text)[0])
