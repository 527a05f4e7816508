"""Finds the parts of an output that the code does not decide: those that another run changes."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate
from os.path import commonprefix
from typing import NamedTuple

from coursekit.commands.diff.expected import MORE_ANSWER, Line, Mask, as_shown
from coursekit.harness.watch import Watched

# Another run's answer. It shares no word with any real text, and shows where lines break.
ODD = "ъх"
TWO_LINES = f"{ODD}\n{ODD}"
MAX_TOKENS = 400  # of a changed stretch, that are compared one by one
_TOKEN = re.compile(r"\w{8}(?:-\w{4}){3}-\w{12}|\d+(?:[-.,:/]\d+)*(?!\w)|\w+|\s+|.")
_HOLE, _BREAK = "\ue000", "\ue001"


class Span(NamedTuple):
    start: int
    end: int
    mask: Mask


class Change(NamedTuple):
    """Where a differing stretch starts and ends, in one list and in the other."""

    start: int
    end: int
    other_start: int
    other_end: int


def masked_lines(output: str, spans: list[Span]) -> list[Line]:
    pieces, masks, cursor = [], [], 0
    for start, end, mask in _merged(spans):
        pieces.append(output[cursor:start])
        masks.append(mask)
        cursor = end
    masks.reverse()
    skeleton = _HOLE.join(piece.replace(_HOLE, "") for piece in [*pieces, output[cursor:]])

    lines: list[Line] = []
    for text in skeleton.split("\n"):
        own_masks = [masks.pop() for _ in range(text.count(_HOLE))]
        literals = tuple(as_shown(text).split(_HOLE))
        overwritten = len(own_masks) - len(literals[1:])
        line = Line(literals, tuple(own_masks[overwritten:]))
        if (line.literals, line.masks) != (MORE_ANSWER.literals, MORE_ANSWER.masks):
            lines.append(line)
        if Mask.ANSWER in line.masks and lines[-1:] != [MORE_ANSWER]:
            lines.append(MORE_ANSWER)
    return lines


def answer_spans(first: Watched) -> Iterator[Span]:
    """An answer that is printed as it came needs no second run: the journal shows its place."""
    cursor = 0
    times_given = Counter(str(answer.text) for answer in first.journal.answers)
    for call in first.journal.calls:
        text = str(call.answer.text) if call.answer else ""
        printed = re.compile(rf"(?:^|(?<=: )){re.escape(text)}$", re.MULTILINE)
        # The offline model repeats a tool's result, so the code may print the same text as its own.
        if not text.strip() or first.text.count(f"{text}\n") > times_given[text]:
            continue
        if found := printed.search(first.text, max(call.printed, cursor)):
            yield Span(*found.span(), Mask.ANSWER)
            cursor = found.end()


def changed_spans(first: Watched, other: Watched) -> Iterator[Span]:
    old = first.text.split("\n")
    new = other.text.replace(TWO_LINES, f"{ODD}{_BREAK}{ODD}").split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in old)]
    for start, end, other_start, other_end in _paired_lines(old, new, first, other):
        same_count = end - start == other_end - other_start
        paired = end - start if same_count else min(1, end - start, other_end - other_start)
        for index in range(start, start + paired):
            for a, b, mask in spans_in_line(old[index], new[other_start + index - start]):
                yield Span(starts[index] + a, starts[index] + b, mask)
        if not same_count and end:  # the model decides how many lines there are
            yield Span(min(starts[start + paired], starts[end] - 1), starts[end] - 1, Mask.ANSWER)


def _paired_lines(old: list[str], new: list[str], first: Watched, other: Watched) -> list[Change]:
    if len(old) == len(new) and not other.outcome.exit_code:
        return [Change(0, len(old), 0, len(new))]
    answers = first.journal.answers + other.journal.answers
    names = {answer.response_metadata.get("model_name") or ODD for answer in answers}
    longest_first = map(re.escape, sorted(names, key=len, reverse=True))
    values = re.compile("|".join([*longest_first, r" *\d+ *"]))
    old_shapes, new_shapes = [values.sub("0", s) for s in old], [values.sub("0", s) for s in new]
    steps = SequenceMatcher(None, old_shapes, new_shapes, autojunk=len(old) > 1000).get_opcodes()
    # Past its last common line, a run that broke off shows nothing.
    while other.outcome.exit_code and steps:
        action, start, *_ = steps[-1]
        if action == "equal" and start < len(old) - 1:
            break
        steps.pop()
    return [Change(*step[1:]) for step in steps]


def spans_in_line(old: str, new: str) -> Iterator[Span]:
    if old == new:
        return
    a, b = _TOKEN.findall(old), _TOKEN.findall(new)
    places = [0, *accumulate(map(len, a))]
    holes: list[Change] = []
    for change in _changes(a, b):
        if holes and _are_one_value(a, holes[-1], change):
            holes[-1] = holes[-1]._replace(end=change.end, other_end=change.other_end)
        else:
            holes.append(change)
    for start, end, other_start, other_end in holes:
        was, now = "".join(a[start:end]), "".join(b[other_start:other_end])
        if _BREAK in now:
            yield Span(places[start], len(old), Mask.ANSWER)
            return
        narrowest = next(
            mask for mask in Mask if re.fullmatch(mask, was) and re.fullmatch(mask, now)
        )
        yield Span(places[start], places[end], narrowest)


def _are_one_value(tokens: list[str], left: Change, right: Change) -> bool:
    """A space or a stray mark that two texts share by chance is no part of the code's."""
    texts = ["".join(tokens[change.start : change.end]) for change in (left, right)]
    between = "".join(tokens[left.end : right.start])
    are_numbers = all(re.fullmatch(Mask.PADDED, text) for text in texts)
    return not are_numbers and (not between.strip() or len(between) < 2)


def _changes(a: list[str], b: list[str]) -> list[Change]:
    head = len(commonprefix([a, b]))
    tail = len(commonprefix([a[head:][::-1], b[head:][::-1]]))
    old, new = a[head : len(a) - tail], b[head : len(b) - tail]
    if max(len(old), len(new)) > MAX_TOKENS:
        return [Change(head, len(a) - tail, head, len(b) - tail)]
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [Change(*(head + edge for edge in step[1:])) for step in steps if step[0] != "equal"]


def _merged(spans: list[Span]) -> list[Span]:
    """Join the spans that touch. The wider one says what may stand there."""
    joined: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not joined or span.start > joined[-1].end:
            joined.append(span)
            continue
        last = joined.pop()
        is_same_place = last.start == span.start and last.end == span.end
        if is_same_place or Mask.ANSWER in (last.mask, span.mask):
            mask = max(last.mask, span.mask, key=list(Mask).index)
        elif span.end <= last.end and last.mask is not Mask.NUMBER:
            mask = last.mask
        else:
            mask = Mask.ANY
        joined.append(Span(last.start, max(last.end, span.end), mask))
    return joined
