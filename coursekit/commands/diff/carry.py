"""The one edit that keeps an author's values in a changed line: a label has a new name."""

import functools
import re
from os.path import commonprefix
from typing import NamedTuple

from coursekit.commands.diff.expected import Line, Mask

LABEL = r"[^\W\d_]+(?: [^\W\d_]+)*"
TOKEN = re.compile(r"\w+|.")
MAX_LINE = 5000


class Rename(NamedTuple):
    old: str
    new: str


def carried(line: Line, old: str) -> str | None:
    """Return the old line with one label renamed, if that is all that it takes to match."""
    if not line.masks:
        return line.literals[0]
    for label, pattern in _with_one_label_free(line):
        found = pattern.fullmatch(old) if len(old) <= MAX_LINE else None
        if not found:
            continue
        # «Вот мой совет:» may open the author's answer, in a line that had no label.
        if Mask.ANSWER not in line.masks or len(found[1].split()) <= len(label.split()):
            return old[: found.start(1)] + label + old[found.end(1) :]
    return None


def rename_between(old: str, new: str) -> Rename:
    """Return what is left of two lines without the words that they start and end with alike."""
    a, b = TOKEN.findall(old), TOKEN.findall(new)
    head = len(commonprefix([a, b]))
    tail = len(commonprefix([a[head:][::-1], b[head:][::-1]]))
    return Rename("".join(a[head : len(a) - tail]), "".join(b[head : len(b) - tail]))


@functools.lru_cache(maxsize=256)
def _with_one_label_free(line: Line) -> list[tuple[str, re.Pattern[str]]]:
    # A mask is one element of the line. A digit stands for one that no word can be a part of.
    bounded = (Mask.NUMBER, Mask.PADDED, Mask.QUOTED)
    marks = ["0" if mask in bounded else "\0" for mask in line.masks]
    text = "".join(a + b for a, b in zip(line.literals, [*marks, ""], strict=True))
    found = []
    for label in re.finditer(LABEL, text[:MAX_LINE]):
        before, after = text[: label.start()].rstrip(), text[label.end() :].lstrip()
        if before.endswith("\0") or after.startswith("\0"):
            continue  # beside free text, nothing shows where the label ends
        head, tail = line.elements[: label.start()], line.elements[label.end() :]
        found.append((label[0], re.compile("".join([*head, f"({LABEL})", *tail]))))
    return found
