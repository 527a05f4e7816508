"""The one matcher: does a block hold the expected lines?"""

import re
from typing import NamedTuple

from coursekit.commands.diff.expected import MORE_ANSWER, WILDCARDS, Line

NOTE = "[вывод подрезан"
HEADING = re.compile(r"[А-ЯЁ]{2,}(?:,? [А-ЯЁ]+)+(?::.*)?")


class Skipped(NamedTuple):
    """The lines that one reading of a block has not compared in full, as a linked list."""

    total: int = 0
    last: int = -1
    earlier: "Skipped | None" = None

    def plus(self, index: int) -> "Skipped":
        return Skipped(self.total + 1, index, self)


class Matcher:
    def __init__(self, texts: list[str], expected: list[Line], allows_notes: bool = True) -> None:
        self.texts, self.expected = texts, expected
        self._notes = _notes(texts) if allows_notes else set()
        own = [line for line in expected if "".join(line.literals).strip() and not line.from_model]
        self._plain = {str(line) for line in own if not line.masks}
        self._masked = {line for line in own if line.masks and re.search(r"\w", str(line))}
        self._labels = {_label(str(line)) for line in own if ":" in line.literals[0]} - {""}
        self._has_headings = any(HEADING.fullmatch(line.literals[0]) for line in own)

    def match(self, old: range, new: range) -> list[int] | None:
        """Return the block's lines that were not compared in full, or None if they do not fit.

        `old` and `new` are the stretches of the block and of the expected lines to compare.
        """
        # Each reading of the block so far, by the expected line that it has come to.
        readings = {new.start: Skipped()}
        for index in old:
            readings = self._after(index, self._past_answers(readings, new), new)
        skipped = self._past_answers(readings, new).get(new.stop)
        if skipped is None:
            return None
        indexes = []
        while skipped.earlier:
            indexes.append(skipped.last)
            skipped = skipped.earlier
        return indexes[::-1]

    def _after(self, index: int, readings: dict[int, Skipped], new: range) -> dict[int, Skipped]:
        """Return the readings that go on past this line of the block."""
        text = self.texts[index]
        if readings and WILDCARDS.fullmatch(text.strip()):
            first = min(readings)
            return dict.fromkeys(range(first, new.stop + 1), readings[first].plus(index))
        following: dict[int, Skipped] = {}
        for place, skipped in readings.items():
            line = self.expected[place] if place < new.stop else None
            if index in self._notes and not self.is_from_code(text):
                places, skipped = self._rest_of_answer(place, new), skipped.plus(index)
            elif line == MORE_ANSWER and not self.is_from_code(text):
                places, skipped = [place], skipped.plus(index)
            elif line and line != MORE_ANSWER and line.fits(text):
                is_cut = text.endswith(("[…]", "[...]"))
                places = self._rest_of_answer(place + 1, new) if is_cut else [place + 1]
                if line.masks or (text != str(line) and WILDCARDS.search(text)):
                    skipped = skipped.plus(index)
            else:
                continue
            for reached in places:
                if reached not in following or skipped.total < following[reached].total:
                    following[reached] = skipped
        return following

    def _past_answers(self, readings: dict[int, Skipped], new: range) -> dict[int, Skipped]:
        """Add the readings in which an unknown answer has ended."""
        ended = {
            place + 1: skipped
            for place, skipped in readings.items()
            if place < new.stop and self.expected[place] == MORE_ANSWER
        }
        return ended | readings

    def _rest_of_answer(self, place: int, new: range) -> list[int]:
        places = [place]
        while places[-1] < new.stop and self.expected[places[-1]].from_model:
            places.append(places[-1] + 1)
        return places

    def is_from_code(self, text: str) -> bool:
        """Tell a line that an answer must not swallow, even if the code no longer prints it."""
        if text in self._plain or (":" in text and _label(text) in self._labels):
            return True
        if self._has_headings and HEADING.fullmatch(text):
            return True
        return any(line.fits(text) for line in self._masked)


def _label(text: str) -> str:
    return re.sub(r"\d+", "", re.split(r"[:=]", text)[0])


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
