"""Expected lines written by hand: `<n>` is a number, `<t>` some text, and `<a>` an answer."""

import re

from coursekit.commands.diff.compare import compare
from coursekit.commands.diff.expected import MORE_ANSWER, Line, Mask
from coursekit.commands.diff.parse import Block, Holds

MASKS = {"n": Mask.NUMBER, "t": Mask.TEXT, "a": Mask.ANSWER}


def expected(text):
    """A line that opens with `~` is a model's own, as in a replay."""
    lines = []
    for line in text.split("|"):
        pieces = re.split("<(.)>", line.removeprefix("~"))
        masks = tuple(MASKS[kind] for kind in pieces[1::2])
        if line != "<a>":
            lines.append(Line(tuple(pieces[::2]), masks, from_model=line.startswith("~")))
        if Mask.ANSWER in masks:
            lines.append(MORE_ANSWER)
    return lines


def compared(lesson, code, holds=Holds.OUTPUT, **options):
    """Both are lines joined by `|`. The block starts at line 1."""
    return compare(Block(1, "# ", lesson.split("|"), holds), expected(code), **options)
