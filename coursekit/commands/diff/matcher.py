"""The one matcher: does a block hold the expected lines?"""

import re

from coursekit.commands.diff.expected import (
    ANY_MASK,
    CUT_MARKS,
    MORE_ANSWER,
    WILDCARDS,
    Line,
    label_of,
)

NOTE = re.compile(r"^ *\[вывод подрезан(?:.+\n)*?.*\]$", re.MULTILINE)
HEADING = re.compile(r"[А-ЯЁ]{2,}(?:,? [А-ЯЁ]+)+(?::.*)?")


class Matcher:
    def __init__(self, block: list[str], expected: list[Line], allows_notes: bool = True) -> None:
        self.texts, self.expected = "\n".join(block).rstrip().splitlines(), list(expected)
        while self.expected and not self.expected[-1].text:
            self.expected.pop()
        notes = NOTE.findall("\n".join(self.texts)) if allows_notes else []
        self.notes = {line for note in notes for line in note.split("\n")}
        own = {line for line in expected if line.text.strip() and not line.from_model}
        self._plain = {line.text for line in own}
        self._masked = [line for line in own if line.is_masked and re.search(r"\w", line.text)]
        self._labels = {label_of(text) for text in self._plain if ":" in ANY_MASK.split(text)[0]}
        self._literal = {line.text for line in expected if "[...]" in line.text}
        self.has_old_answers = allows_notes
        self.has_unknown_answers = MORE_ANSWER in self.expected
        self._has_headings = any(map(HEADING.fullmatch, self._plain))
        # The indexes of the gaps, and of the nearest line with text on each side of one.
        self.beside_gaps: set[int] = set()
        with_text = [index for index, text in enumerate(self.texts) if text]
        for number, index in enumerate(with_text):
            if self.is_gap(self.texts[index]):
                self.beside_gaps.update(with_text[max(number - 1, 0) : number + 2])

    def matches_whole(self) -> bool:
        return self.matches(range(len(self.texts)), range(len(self.expected)))

    def matches(self, old: range, new: range) -> bool:
        """Compare a stretch of the block with a stretch of the expected lines."""
        places = {new.start}  # the expected lines that the block may have come to so far
        for index in old:
            text, places = self.texts[index], self._past_answers(places, new)
            if places and self.is_gap(text):
                places = set(range(min(places), new.stop + 1))
            else:
                places = {after for place in places for after in self.after(text, place, new)}
        return new.stop in self._past_answers(places, new)

    def fits(self, line: Line, text: str) -> bool:
        """Compare two lines. A `[...]` that the script prints itself is no wildcard."""
        return line.text == text if text in self._literal else line.fits(text)

    def is_gap(self, text: str) -> bool:
        """Tell whether the line stands for any lines."""
        return bool(WILDCARDS.fullmatch(text.strip())) and text not in self._literal

    def is_from_code(self, text: str) -> bool:
        """Tell a line such as `ИТОГ: 5` from more of the answer above it, by the code's labels."""
        if text in self._plain or (":" in text and label_of(text) in self._labels - {""}):
            return True
        if self._has_headings and HEADING.fullmatch(text):
            return True
        return any(line.fits(text) for line in self._masked)

    def after(self, text: str, place: int, new: range) -> list[int]:
        """Return which expected lines may come next, if this one of the block stands at `place`."""
        if text in self.notes and not self.is_from_code(text):
            return self._rest_of_answer(place, new)
        if place == new.stop:  # blank lines at the end do not count, also above a last `[…]`
            is_at_the_end = place == len(self.expected) and self.is_gap(self.texts[-1])
            return [place] if is_at_the_end and not text else []
        if self.expected[place] == MORE_ANSWER:
            return [] if self.is_from_code(text) else [place]
        if not self.fits(self.expected[place], text):
            return []
        is_cut = text.endswith(CUT_MARKS) and text not in self._literal
        return self._rest_of_answer(place + 1, new) if is_cut else [place + 1]

    def _past_answers(self, places: set[int], new: range) -> set[int]:
        return places | {p + 1 for p in places if p < new.stop and self.expected[p] == MORE_ANSWER}

    def _rest_of_answer(self, place: int, new: range) -> list[int]:
        places = [place]
        while places[-1] < new.stop and self.expected[places[-1]].from_model:
            places.append(places[-1] + 1)
        return places
