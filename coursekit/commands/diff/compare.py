"""Compares a block with the expected lines, and pairs the lines that differ for the report."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher, get_close_matches
from typing import NamedTuple

from coursekit.commands.diff.expected import MORE_ANSWER, WILDCARDS, Line
from coursekit.commands.diff.matcher import Matcher
from coursekit.commands.diff.parse import Block

# With more lines than this missing from a block, the report does not look for their old forms.
MAX_EDITED = 20


class Change(NamedTuple):
    old: range
    """Indexes of the block's lines."""
    new: list[Line]
    """What should stand in their place."""


@dataclass(frozen=True)
class Comparison:
    block: Block
    changes: list[Change]
    skipped: list[int] = field(default_factory=list)
    """The lesson's lines that a mask or a wildcard covers, in whole or in part."""

    @property
    def lines(self) -> list[int]:
        """Return the lesson's lines that differ. One that it lacks has its neighbour's number."""
        last = len(self.block.lines) - 1
        indexes = {index for old, _ in self.changes for index in old or [min(old.start, last)]}
        return [self.block.first + index for index in sorted(indexes)]

    @property
    def updated(self) -> list[str]:
        lines = list(self.block.lines)
        for old, new in reversed(self.changes):
            lines[old.start : old.stop] = map(str, new)
        return lines


def compare(block: Block, expected: list[Line], allows_notes: bool = True) -> Comparison:
    texts, expected = list(block.lines), list(expected)
    while texts and not texts[-1]:
        texts.pop()
    while expected and not str(expected[-1]):
        expected.pop()
    matcher = Matcher(texts, expected, allows_notes)
    skipped = matcher.match(range(len(texts)), range(len(expected)))
    if skipped is not None:
        return Comparison(block, [], [block.first + index for index in skipped])
    return Comparison(block, list(_changes(matcher)) or [Change(range(len(texts)), expected)])


def compare_listing(listing: Block, source: list[str]) -> Comparison:
    """Compare code, in which `[...]` is no wildcard."""
    changes = []
    for action, start, end, first, last in SequenceMatcher(
        None, listing.lines, source
    ).get_opcodes():
        if action != "equal":
            changes.append(
                Change(range(start, end), [Line((text,)) for text in source[first:last]])
            )
    return Comparison(listing, changes)


def _changes(matcher: Matcher) -> Iterator[Change]:
    texts, expected = matcher.texts, matcher.expected
    pairing = SequenceMatcher(None, _as_expected(texts, expected), list(map(str, expected)))
    for action, start, end, first, last in pairing.get_opcodes():
        if action == "equal":
            for index, line in enumerate(expected[first:last], start=start):
                if not line.fits(texts[index]):
                    yield Change(range(index, index + 1), [line])
            continue
        # A wildcard in the line above may cover this stretch.
        above = 1 if start and first and expected[first - 1].fits(texts[start - 1]) else 0
        if matcher.match(range(start - above, end), range(first - above, last)) is not None:
            continue
        while start < end and first < last and texts[start] == str(expected[first]):
            start, first = start + 1, first + 1
        if expected[first:last][:1] == [MORE_ANSWER]:  # name what the answer could not take
            start = next((i for i in range(start, end) if matcher.is_from_code(texts[i])), start)
        while start < end and first < last and texts[end - 1] == str(expected[last - 1]):
            end, last = end - 1, last - 1
        yield Change(
            range(start, end), [line for line in expected[first:last] if line != MORE_ANSWER]
        )


def _as_expected(texts: list[str], expected: list[Line]) -> list[str | None]:
    """Return, for each of the block's lines, the expected line that it fits or was edited from."""
    lines = {str(line): line for line in expected if "".join(line.literals).strip()}
    masked = [line for line in lines.values() if line.masks]
    found: list[str | None] = []
    for text in texts:
        has_own_words = WILDCARDS.search(text) and WILDCARDS.sub("", text).strip()
        fitting = (
            str(line) for line in (lines.values() if has_own_words else masked) if line.fits(text)
        )
        found.append(text if text in lines else next(fitting, None))
    absent = [text for text in lines.keys() - set(found) if not lines[text].from_model]
    for text in sorted(absent) if len(absent) <= MAX_EDITED else []:
        free = {texts[i][: len(text)]: i for i in reversed(range(len(texts))) if found[i] is None}
        if alike := get_close_matches(text, free, n=1, cutoff=0.5):
            found[free[alike[0]]] = text
    return found
