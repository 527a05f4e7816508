"""Compares a block with the expected lines, and pairs the lines that differ for the report."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher, get_close_matches

from coursekit.commands.diff.expected import MORE_ANSWER, WILDCARDS, Line, with_sorted_sets
from coursekit.commands.diff.matcher import Matcher
from coursekit.commands.diff.parse import Block

# With more lines than this missing from a block, the report does not look for their old forms.
MAX_EDITED = 20

# Indexes of a block's lines, and what should stand in their place.
Change = tuple[range, list[Line]]


@dataclass(frozen=True)
class Comparison:
    block: Block
    changes: list[Change]
    not_compared: list[int] = field(default_factory=list)
    """The lesson's lines that a mask or a wildcard covers, in whole or in part."""

    @property
    def lines(self) -> list[int]:
        """Return the lesson's lines that differ. One that it lacks has its neighbour's number."""
        last = len(self.block.lines) - 1
        indexes = {index for old, _ in self.changes for index in old or [min(old.start, last)]}
        return [self.block.first + index for index in sorted(indexes)]

    @property
    def new_lines(self) -> list[str]:
        return [str(line) for _, new in self.changes for line in new]


def compare(block: Block, expected: list[Line], allows_notes: bool = True) -> Comparison:
    matcher = Matcher(block.lines, expected, allows_notes)
    texts, expected = matcher.texts, matcher.expected
    if not matcher.matches_whole():
        return Comparison(block, list(_changes(matcher)) or [(range(len(texts)), expected)])
    unused, not_compared = Counter(line.text for line in expected), []
    for number, text in enumerate(texts, start=block.first):
        unused[text] -= 1
        if text and unused[text] < 0:
            not_compared.append(number)
    return Comparison(block, [], not_compared)


def compare_listing(listing: Block, source: list[str]) -> Comparison:
    """Compare code, in which `[...]` is no wildcard."""
    steps = SequenceMatcher(None, listing.lines, source).get_opcodes()
    changed = [step[1:] for step in steps if step[0] != "equal"]
    return Comparison(
        listing, [(range(a, b), list(map(Line, source[c:d]))) for a, b, c, d in changed]
    )


def _changes(matcher: Matcher) -> Iterator[Change]:
    texts, expected = matcher.texts, matcher.expected
    pairing = SequenceMatcher(None, _as_expected(texts, expected), expected)
    for action, start, end, first, last in pairing.get_opcodes():
        if action == "equal":
            for index, line in enumerate(expected[first:last], start=start):
                if not line.fits(texts[index]):
                    yield range(index, index + 1), [line]
            continue
        # A wildcard in the line above may cover this stretch.
        above = 1 if start and first and expected[first - 1].fits(texts[start - 1]) else 0
        if matcher.matches(range(start - above, end), range(first - above, last)):
            continue
        while start < end and first < last and texts[start] == expected[first].text:
            start, first = start + 1, first + 1
        while start < end and first < last and texts[end - 1] == expected[last - 1].text:
            end, last = end - 1, last - 1
        if MORE_ANSWER in expected[first:last]:  # name what the answer could not take
            start = next((i for i in range(start, end) if matcher.is_from_code(texts[i])), start)
        yield range(start, end), [line for line in expected[first:last] if line != MORE_ANSWER]


def _as_expected(texts: list[str], expected: list[Line]) -> list[Line | None]:
    """Return, for each of the block's lines, the expected line that it fits or was edited from."""
    with_text = [line for line in expected if line.text and line != MORE_ANSWER]
    lines = {with_sorted_sets(line.text): line for line in with_text}
    masked = [line for line in lines.values() if line.is_masked and str(line) != "[…]"]
    found = []
    for text in texts:
        is_cut = WILDCARDS.search(text) and not WILDCARDS.fullmatch(text.strip())
        fitting = (line for line in (lines.values() if is_cut else masked) if line.fits(text))
        found.append(lines.get(with_sorted_sets(text)) or next(fitting, None))
    absent = Counter(line for line in expected if line.text and not line.from_model)
    absent -= Counter(filter(None, found))
    for line in absent.elements() if absent.total() <= MAX_EDITED else []:
        size = len(str(line))
        free = {texts[i][:size]: i for i in reversed(range(len(texts))) if not found[i]}
        if alike := get_close_matches(str(line), free, n=1, cutoff=0.5):
            found[free[alike[0]]] = line
    return found
