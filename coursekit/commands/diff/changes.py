"""Which lines of a block to change, for it to hold the expected lines.

A changed line gives way to the printed line that resembles it, in order. Beside a gap nothing else
will do: there a removed `print` looks just like a reworded one whose new line the gap has taken.
"""

from collections.abc import Iterator
from difflib import SequenceMatcher
from heapq import heappop, heappush
from typing import NamedTuple

from coursekit.commands.diff.expected import MORE_ANSWER, WILDCARDS, Line, with_sorted_sets
from coursekit.commands.diff.matcher import Matcher
from coursekit.commands.diff.successors import Likeness, cut_like, in_new_form, likeness

# Lines that agree on each side of a difference, and are searched with it.
CONTEXT = 25
# Old lines times new ones. In a larger stretch no line is paired.
MAX_PAIRS = 500_000
# What each step of the search costs. Any number of lines is added before one that is still printed
# gives way: with one more city in a loop, Omsk's total must not become the new last one.
ADDITION, REMOVAL = 1, MAX_PAIRS * 10
PRICES = {Likeness.OTHER_NUMBERS: 0.3 * REMOVAL, Likeness.OTHER_WORDS: 0.6 * REMOVAL}
BY_POSITION = 0.9 * REMOVAL

# Indexes of a block's lines, and what should stand in their place.
Change = tuple[range, list[Line]]
# An index of the block's lines, and one of the expected lines.
Position = tuple[int, int]


class Step(NamedTuple):
    price: float  # none where the block stays as it is
    start: Position
    end: Position
    written: list[Line]


def find_changes(matcher: Matcher) -> tuple[list[Change], int | None]:
    """Return the changes, and the index of the first line whose change a gap puts in doubt."""
    changes: list[Change] = []
    dropped: set[int] = set()
    hidden: list[Line] = []
    for price, (index, place), (next_index, next_place), written in _steps(matcher):
        old = range(index, next_index)
        if not price:
            hidden += [] if old else matcher.expected[place:next_place]
            continue
        if price >= BY_POSITION:
            dropped.update(old)
        if changes and changes[-1][0].stop == index:
            above, lines = changes.pop()
            old, written = range(above.start, next_index), lines + written
        changes.append((old, written))
    changed = [index for old, _ in changes for index in old] if matcher.beside_gaps else []
    in_doubt = (i for i in changed if _is_in_doubt(matcher, i, i in dropped, hidden))
    return changes, next(in_doubt, None)


def _is_in_doubt(matcher: Matcher, index: int, is_dropped: bool, hidden: list[Line]) -> bool:
    text, is_beside_a_gap = matcher.texts[index], index in matcher.beside_gaps
    if matcher.has_old_answers or matcher.is_gap(text):
        # Its `print` may have been reworded, or have moved under a gap.
        return is_dropped and (is_beside_a_gap or _resembles_any(text, hidden))
    # A new answer's lines resemble nothing, and its figures all change: only the code's tell.
    hidden = [line for line in hidden if not line.from_model]
    if not is_dropped:  # with one more question in a loop, this count may be another answer's
        return is_beside_a_gap and _resembles_any(text, hidden)
    code = [line for line in matcher.expected if not line.from_model]
    return (is_beside_a_gap and bool(hidden)) or _resembles_any(text, code)


def _resembles_any(text: str, lines: list[Line]) -> bool:
    return any(likeness(text, line.text)[0] for line in lines if line.text)


def _steps(matcher: Matcher) -> Iterator[Step]:
    texts, expected = matcher.texts, matcher.expected
    printed = [with_sorted_sets(line.text) for line in expected]
    pairing = SequenceMatcher(None, list(map(with_sorted_sets, texts)), printed)
    for hunk in pairing.get_grouped_opcodes(CONTEXT):
        old, new = range(hunk[0][1], hunk[-1][2]), range(hunk[0][3], hunk[-1][4])
        is_plain = not any(WILDCARDS.search(texts[i]) or texts[i] in matcher.notes for i in old)
        is_plain = is_plain and not any(expected[i].is_masked for i in new)
        if (matcher.beside_gaps or not is_plain) and len(old) * len(new) <= MAX_PAIRS:
            yield from _cheapest_way(matcher, old, new)
        elif not matcher.matches(old, new):
            for action, start, end, first, last in hunk:
                if action != "equal":
                    lines = [line for line in expected[first:last] if line != MORE_ANSWER]
                    yield Step(REMOVAL, (start, first), (end, last), lines)


def _cheapest_way(matcher: Matcher, old: range, new: range) -> list[Step]:
    """Return the steps that keep most of the author's lines. It is Dijkstra's search."""
    start, goal = (old.start, new.start), (old.stop, new.stop)
    last_step: dict[Position, Step] = {}
    queue = [(0.0, Step(0, start, start, []))]
    while goal not in last_step:
        cost, step = heappop(queue)
        if step.end not in last_step:
            last_step[step.end] = step
            for following in _ways_on(matcher, step.end, old, new):
                heappush(queue, (cost + following.price, following))
    steps = [last_step[goal]]
    while steps[-1].start != start:
        steps.append(last_step[steps[-1].start])
    return steps[::-1]


def _ways_on(matcher: Matcher, here: Position, old: range, new: range) -> Iterator[Step]:
    """Yield each way to go on: add a printed line, or keep, remove or replace the block's."""
    index, place = here
    is_gap = index < old.stop and matcher.is_gap(matcher.texts[index])
    if place < new.stop:
        line = matcher.expected[place]
        is_free = is_gap or line == MORE_ANSWER
        yield Step(0 if is_free else ADDITION, here, (index, place + 1), [line])
    if is_gap:
        yield Step(0, here, (index + 1, place), [])
    if is_gap or index == old.stop:
        return
    for after in matcher.after(matcher.texts[index], place, new):
        yield Step(0, here, (index + 1, after), [])
    yield Step(_price_of_removal(matcher, index), here, (index + 1, place), [])
    if place < new.stop and matcher.expected[place] != MORE_ANSWER:
        yield from _replacements(matcher, here, new)


def _price_of_removal(matcher: Matcher, index: int) -> float:
    if not matcher.has_old_answers and matcher.is_from_code(matcher.texts[index]):
        return REMOVAL * len(matcher.texts)  # all of an old answer goes before a heading does
    # If two lines resemble one printed line, the one beside a gap goes, and the update is refused.
    return REMOVAL - 1 if index in matcher.beside_gaps else REMOVAL


def _replacements(matcher: Matcher, here: Position, new: range) -> Iterator[Step]:
    index, place = here
    text, line = matcher.texts[index], matcher.expected[place]
    if matcher.has_unknown_answers:
        # Nothing is written then. A misspelt line must not pass for more of the answer above it.
        ratio = SequenceMatcher(None, text[: len(str(line))], str(line)).ratio()
        if ratio >= 0.5:
            yield Step(ADDITION / (1 + ratio), here, (index + 1, place + 1), [line])
        return
    successor = in_new_form(text, line)
    if successor is line and not matcher.has_old_answers:
        successor = cut_like(text, line)
    kind, distance = likeness(text, str(successor))
    price = PRICES[kind] + distance if kind else BY_POSITION
    is_of_a_new_answer = line.from_model and not matcher.has_old_answers
    if successor is not line:  # a `[…]` at its end still covers the rest of an answer
        for after in matcher.after(str(successor), place, new):
            yield Step(price, here, (index + 1, after), [successor])
    elif kind or (is_of_a_new_answer and not matcher.is_from_code(text)):
        yield Step(price, here, (index + 1, place + 1), [line])
