"""Writes `[…]` for what differs between runs that got the same answers."""

from collections import defaultdict
from difflib import SequenceMatcher

from coursekit.commands.diff.expected import WILDCARD, as_shown
from coursekit.commands.diff.masks import Span, masked_lines, spans_in_line
from coursekit.harness.watch import Watched


def shown_lines(seen: Watched) -> list[str]:
    """The script's folder is new in each run, and its path may hold a person's name."""
    folder = str(seen.script.parent)
    text = seen.text.replace(folder, WILDCARD).replace(repr(folder)[1:-1], WILDCARD)
    return [as_shown(line) for line in text.split("\n")]


def with_wildcards(lines: list[str], *other_runs: list[str]) -> list[str]:
    """Return one text for each line. It opens with a line of `[…]` where another run has more."""
    spans: dict[int, list[Span]] = defaultdict(list)
    unpaired: set[int] = set()
    after_a_gap: set[int] = set()
    for other in other_runs:
        for own, others in _stretches(lines, other):
            if len(own) == len(others):
                for index, line in zip(own, others, strict=True):
                    spans[index] += spans_in_line(lines[index], line)
            elif own:
                unpaired.update(own)
            else:
                after_a_gap.add(own.start)
    texts = []
    for index, line in enumerate(lines):
        text = WILDCARD if index in unpaired else str(masked_lines(line, spans[index])[0])
        texts.append(f"{WILDCARD}\n{text}" if index in after_a_gap else text)
    return texts


def as_output(texts: list[str]) -> str:
    """One line of `[…]` stands for any number of lines."""
    lines: list[str] = []
    for line in "\n".join(texts).split("\n"):
        if line != WILDCARD or lines[-1:] != [WILDCARD]:
            lines.append(line)
    return "\n".join(lines)


def _stretches(lines: list[str], other: list[str]) -> list[tuple[range, list[str]]]:
    if len(lines) == len(other):
        return [(range(len(lines)), other)]
    steps = SequenceMatcher(None, lines, other).get_opcodes()
    return [(range(start, end), other[first:last]) for _, start, end, first, last in steps]
