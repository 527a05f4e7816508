"""Finds the parts of an output that the code does not decide: those that another run changes."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate
from os.path import commonprefix
from typing import NamedTuple

from coursekit.commands.diff.variants import ODD, TWO_LINES
from coursekit.harness.watch import Watched

# What may stand in a masked place. An answer may also go on for any number of lines.
_DIGITS = r"-?\d+(?:[-.,:/]\d+| \d{3}\b)*"
NUMBER, PADDED, QUOTED = _DIGITS, rf" *{_DIGITS} *", r"['\"].*['\"]"
TEXT, ANY, ANSWER = r"(?:\S.*)?", ".*?", ".*"
_TOKEN = re.compile(r"\w{8}(?:-\w{4}){3}-\w{12}|\d+(?:[-.,:/]\d+)*(?!\w)|\w+|\s+|.")
_BREAK = "\ue001"
LONGEST = 400  # tokens of a changed stretch that are compared one by one


class Span(NamedTuple):
    start: int
    end: int
    pattern: str


def answer_spans(first: Watched) -> Iterator[Span]:
    """An answer that is printed as it came needs no second run: the recording shows its place."""
    cursor = 0
    for call in first.journal.calls:
        text = str(call.answer.text) if call.answer else ""
        printed = re.compile(rf"(?:^|(?<=: )){re.escape(text)}$", re.MULTILINE)
        if text.strip() and (found := printed.search(first.text, max(call.printed, cursor))):
            yield Span(*found.span(), ANSWER)
            cursor = found.end()


def changed_spans(first: Watched, other: Watched) -> Iterator[Span]:
    old = first.text.split("\n")
    new = other.text.replace(TWO_LINES, f"{ODD}{_BREAK}{ODD}").split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in old)]
    names = {answer.response_metadata.get("model_name") or ODD for answer in first.journal.answers}
    names = {*names, *(answer.response_metadata["model_name"] for answer in other.journal.answers)}
    values = re.compile(
        "|".join([*map(re.escape, sorted(names, key=len, reverse=True)), r" *\d+ *"])
    )
    shapes = [[values.sub("0", line) for line in lines] for lines in (old, new)]
    steps = SequenceMatcher(None, shapes[0], shapes[1], autojunk=len(old) > 1000).get_opcodes()
    if len(old) == len(new) and not other.outcome.exit_code:
        steps = [("replace", 0, len(old), 0, len(new))]
    if other.outcome.exit_code:  # past its last common line, a run that broke off shows nothing
        steps = steps[
            : max(
                (
                    n + 1
                    for n, step in enumerate(steps)
                    if step[0] == "equal" and step[1] < len(old) - 1
                ),
                default=0,
            )
        ]
    for _, start, end, other_start, other_end in steps:
        same_count = end - start == other_end - other_start
        paired = end - start if same_count else min(1, end - start, other_end - other_start)
        for index in range(start, start + paired):
            for a, b, pattern in _in_line(old[index], new[other_start + index - start]):
                yield Span(starts[index] + a, starts[index] + b, pattern)
        if not same_count and end:  # the model decides how many lines there are
            yield Span(min(starts[start + paired], starts[end] - 1), starts[end] - 1, ANSWER)


def _in_line(old: str, new: str) -> Iterator[Span]:
    if old == new:
        return
    a, b = _TOKEN.findall(old), _TOKEN.findall(new)
    places = [0, *accumulate(map(len, a))]
    holes: list[list[int]] = []
    for edges in _changes(a, b):
        between = "".join(a[holes[-1][1] : edges[0]]) if holes else "code"
        both_numbers = holes and all(
            re.fullmatch(PADDED, "".join(a[i:j])) for i, j, *_ in (holes[-1], edges)
        )
        # A space or a stray mark that two texts share by chance is no part of the code's.
        if not both_numbers and (not between.strip() or len(between) < 2):
            holes[-1][1], holes[-1][3] = edges[1], edges[3]
        else:
            holes.append(edges)
    for start, end, other_start, other_end in holes:
        texts = "".join(a[start:end]), "".join(b[other_start:other_end])
        if _BREAK in texts[1]:
            yield Span(places[start], len(old), ANSWER)
            return
        fits = (p for p in (NUMBER, PADDED, QUOTED, TEXT) if all(re.fullmatch(p, t) for t in texts))
        yield Span(places[start], places[end], next(fits, ANY))


def _changes(a: list[str], b: list[str]) -> Iterator[list[int]]:
    """Yield where each differing stretch starts and ends, in one list and in the other."""
    head = len(commonprefix([a, b]))
    tail = len(commonprefix([a[head:][::-1], b[head:][::-1]]))
    old, new = a[head : len(a) - tail], b[head : len(b) - tail]
    if max(len(old), len(new)) > LONGEST:
        yield [head, len(a) - tail, head, len(b) - tail]
        return
    for action, *edges in SequenceMatcher(None, old, new, False).get_opcodes():
        if action != "equal":
            yield [head + edge for edge in edges]


def merged(spans: list[Span]) -> list[Span]:
    """Join the spans that touch. The wider one says what may stand there."""
    joined: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not joined or span.start > joined[-1].end:
            joined.append(span)
            continue
        last = joined.pop()
        patterns = {last.pattern, span.pattern}
        if ANSWER in patterns:
            pattern = ANSWER
        elif last[:2] == span[:2]:
            pattern = max(patterns, key=[NUMBER, PADDED, QUOTED, TEXT, ANY].index)
        else:
            pattern = last.pattern if span.end <= last.end and last.pattern != NUMBER else ANY
        joined.append(Span(last.start, max(last.end, span.end), pattern))
    return joined
