"""Turns a script's output into the lines that a lesson is expected to hold."""

import re
from dataclasses import dataclass
from functools import cached_property

from coursekit.commands.diff.lesson import clean
from coursekit.commands.diff.masks import ANSWER, Span, merged

# Stands for a masked value in the report, and in a lesson that has no value of its own.
PLACEHOLDER = "[…]"
HOLE = "\ue000"


@dataclass(frozen=True)
class Line:
    literals: tuple[str, ...]  # the code's text, around the masked values
    values: tuple[str, ...] = ()  # the patterns of those values

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        holes = [f"(?:{value}|{re.escape(PLACEHOLDER)})" for value in self.values]
        return re.compile(self.fill(holes, escape=True))

    def matches(self, text: str) -> bool:
        # Before an empty value, the lesson's line has lost its last space.
        return bool(self.pattern.fullmatch(text) or self.pattern.fullmatch(text + " "))

    def fill(self, values: list[str], escape: bool = False) -> str:
        literals = map(re.escape, self.literals) if escape else self.literals
        return "".join(a + b for a, b in zip(literals, [*values, ""], strict=True))

    def __str__(self) -> str:
        return self.fill([PLACEHOLDER] * len(self.values))


# None stands for the rest of an answer: any number of lines of model text.
Expected = list[Line | None]


def expected_lines(output: str, spans: list[Span]) -> Expected:
    pieces, values, cursor = [], [], 0
    for start, end, value in merged(spans):
        pieces += [output[cursor:start].replace(HOLE, ""), HOLE]
        values.append(value)
        cursor = end
    values.reverse()
    skeleton = "".join([*pieces, output[cursor:].replace(HOLE, "")]).removesuffix("\n")

    expected: Expected = []
    for text in skeleton.split("\n"):
        literals = tuple(clean(text).split(HOLE))
        line = Line(literals, tuple(values.pop() for _ in literals[1:]))
        if line != Line(("", ""), (ANSWER,)):
            expected.append(line)
        if ANSWER in line.values and expected[-1:] != [None]:
            expected.append(None)
    return expected if output else []
