"""Compares a block with the expected lines, and says which of its lines were not compared."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher, get_close_matches
from itertools import groupby

from coursekit.commands.diff.changes import Change, find_changes
from coursekit.commands.diff.expected import WILDCARDS, Line
from coursekit.commands.diff.matcher import Matcher
from coursekit.commands.diff.parse import Block


@dataclass
class Comparison:
    block: Block
    changes: list[Change]
    not_compared: list[int] = field(default_factory=list)
    """The lesson's lines that a mask or a wildcard covers, in whole or in part, and stderr's."""
    logged: list[int] = field(default_factory=list)
    """The lesson's lines that the script wrote to stderr."""
    may_be_logged: list[int] = field(default_factory=list)
    """Lines that differ and look like stderr's, as a log's line with another time does."""
    in_doubt: int | None = None
    """The first line that differs, and whose new form a gap may be hiding."""
    printed: list[Line] = field(default_factory=list, compare=False)

    @property
    def lines(self) -> list[int]:
        """Return the lesson's lines that differ. One that it lacks has its neighbour's number."""
        last = len(self.block.lines) - 1
        indexes = {index for old, _ in self.changes for index in old or [min(old.start, last)]}
        return [self.block.first + index for index in sorted(indexes)]

    @property
    def old_lines(self) -> list[str]:
        return [self.block.lines[index] for old, _ in self.changes for index in old]

    @property
    def added(self) -> list[Line]:
        return [line for _, new in self.changes for line in new]

    @property
    def new_lines(self) -> list[str]:
        return list(map(str, self.added))


def compare(
    block: Block, expected: list[Line], allows_notes: bool = True, logged: Sequence[str] = ()
) -> Comparison:
    """`logged` has the lines of stderr. The block may show any of them, in any place."""
    aside = set(_logged_lines(block, expected, logged))
    indexes = [index for index in range(len(block.lines) + 1) if index not in aside]
    matcher = Matcher([block.lines[index] for index in indexes[:-1]], expected, allows_notes)
    result = Comparison(block, [], printed=matcher.expected)
    result.logged = [block.first + index for index in sorted(aside)]
    if matcher.matches_whole():
        unused = Counter(line.text for line in expected)
        for index, text in enumerate(block.lines):
            if index not in aside:
                unused[text] -= 1
            if index in aside or "[…]" in text or (text and unused[text] < 0):
                result.not_compared.append(block.first + index)
        return result
    changes, in_doubt = find_changes(matcher)
    if not changes:  # a `[...]` that the script prints, or a note, agreed only as text
        changes = [(range(len(matcher.texts)), matcher.expected)]
        in_doubt = min(matcher.beside_gaps, default=None)
    result.changes = [part for change in changes for part in _in_whole_block(change, indexes)]
    if in_doubt is not None:
        result.in_doubt = block.first + indexes[in_doubt]
    result.may_be_logged = list(_like_logged(result, logged))
    return result


def compare_listing(listing: Block, source: list[str]) -> Comparison:
    """Compare code, in which `[...]` is no wildcard."""
    steps = SequenceMatcher(None, listing.lines, source).get_opcodes()
    changed = [step[1:] for step in steps if step[0] != "equal"]
    return Comparison(
        listing, [(range(a, b), list(map(Line, source[c:d]))) for a, b, c, d in changed]
    )


def _like_logged(result: Comparison, logged: Sequence[str]) -> Iterator[int]:
    """Yield the lesson's lines that differ, and are nearest to one of stderr that it lacks."""
    block = result.block
    unshown = set(logged) - {"", *block.lines}
    if not unshown:
        return
    candidates = [*unshown, *result.new_lines]
    for index in (index for old, _ in result.changes for index in old):
        if unshown.intersection(get_close_matches(block.lines[index], candidates, n=1)):
            yield block.first + index


def _logged_lines(block: Block, expected: list[Line], logged: Sequence[str]) -> list[int]:
    """Return the indexes of the block's lines that the script wrote to stderr, and not stdout."""
    in_stdout, in_stderr, found = Counter(line.text for line in expected), Counter(logged), []
    for index, text in enumerate(block.lines):
        if WILDCARDS.search(text) and not any(line.fits(text) for line in expected):
            text = next((line for line in in_stderr if Line(line).fits(text)), text)
        if in_stdout[text]:
            in_stdout[text] -= 1
        elif text and in_stderr[text]:
            in_stderr[text] -= 1
            found.append(index)
    return found


def _in_whole_block(change: Change, indexes: list[int]) -> Iterator[Change]:
    """Renumber a change that was found without stderr's lines, so that those stay."""
    old, new = change
    if not old:
        yield range(indexes[old.start], indexes[old.start]), new
    for _, run in groupby(old, key=lambda index: indexes[index] - index):
        own = [indexes[index] for index in run]
        count = len(new) if own[-1] == indexes[old[-1]] else len(own)
        yield range(own[0], own[-1] + 1), new[:count]
        new = new[count:]
