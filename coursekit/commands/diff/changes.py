"""Which lines of a block to remove, and which to add, for it to hold the expected lines."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches
from heapq import heappop, heappush

from coursekit.commands.diff.expected import MORE_ANSWER, WILDCARDS, Line, with_sorted_sets
from coursekit.commands.diff.matcher import Matcher

# With more lines than this missing from a block, their old forms are not looked for.
MAX_EDITED = 20
# Old lines times new ones. A larger stretch that differs is replaced whole.
MAX_PAIRS = 40_000
# To remove one of the author's lines costs more than to add any number.
REMOVAL = MAX_PAIRS

# Indexes of a block's lines, and what should stand in their place.
Change = tuple[range, list[Line]]
# An index of the block's lines, and one of the expected lines.
Position = tuple[int, int]


def find_changes(matcher: Matcher) -> Iterator[Change]:
    texts, expected = matcher.texts, matcher.expected
    pairing = SequenceMatcher(None, _as_expected(matcher), expected)
    for action, start, end, first, last in pairing.get_opcodes():
        if action == "equal":
            for index, line in enumerate(expected[first:last], start=start):
                if not matcher.fits(line, texts[index]):
                    yield range(index, index + 1), [line]
            continue
        if start and first and matcher.fits(expected[first - 1], texts[start - 1]):
            start, first = start - 1, first - 1  # its `[…]` may cover a part of this stretch
        old, new = range(start, end), range(first, last)
        if len(old) * len(new) <= MAX_PAIRS:
            yield from _fewest_changes(matcher, old, new)
        elif not matcher.matches(old, new):
            yield old, [line for line in expected[first:last] if line != MORE_ANSWER]


def _fewest_changes(matcher: Matcher, old: range, new: range) -> list[Change]:
    """Return the changes that keep most of the author's lines. It is Dijkstra's search."""
    start, goal = (old.start, new.start), (old.stop, new.stop)
    came_from: dict[Position, tuple[Position, bool]] = {}
    queue = [(0, start, start, False)]
    while goal not in came_from:
        cost, position, previous, is_change = heappop(queue)
        if position not in came_from:
            came_from[position] = previous, is_change
            for price, target in _steps(matcher, *position, old, new):
                heappush(queue, (cost + price, target, position, price > 0))
    changes: list[Change] = []
    position, follows_a_change = goal, False
    while position != start:
        previous, is_change = came_from[position]
        if is_change:
            later, lines = changes.pop() if follows_a_change else (range(position[0]), [])
            added = matcher.expected[previous[1] : position[1]]
            changes.append((range(previous[0], later.stop), added + lines))
        position, follows_a_change = previous, is_change
    return changes[::-1]


def _steps(
    matcher: Matcher, index: int, place: int, old: range, new: range
) -> Iterator[tuple[int, Position]]:
    """Yield each way to go on, with its price: keep a line, remove it, add one, or replace it."""
    if place < new.stop:
        is_in_a_gap = index < old.stop and matcher.is_gap(matcher.texts[index])
        is_free = is_in_a_gap or matcher.expected[place] == MORE_ANSWER
        yield 0 if is_free else 1, (index, place + 1)
    if index == old.stop:
        return
    text = matcher.texts[index]
    for after in [place] if matcher.is_gap(text) else matcher.after(text, place, new):
        yield 0, (index + 1, after)
    yield REMOVAL, (index + 1, place)
    if place < new.stop and not matcher.has_old_answers:
        yield REMOVAL - 1, (index + 1, place + 1)  # or a `[…]` would hide all of a new answer


def _as_expected(matcher: Matcher) -> list[Line | None]:
    """Return, for each of the block's lines, the expected line that it fits or was edited from."""
    texts, expected = matcher.texts, matcher.expected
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
    unpaired = [i for i, t in enumerate(texts) if t not in matcher.notes and not matcher.is_gap(t)]
    for line in absent.elements() if absent.total() <= MAX_EDITED else []:
        size = len(str(line))
        free = {texts[i][:size]: i for i in reversed(unpaired) if not found[i]}
        if alike := get_close_matches(str(line), free, n=1, cutoff=0.5):
            found[free[alike[0]]] = line
    return found
