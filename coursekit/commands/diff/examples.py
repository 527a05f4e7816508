"""Finds a lesson's examples in its text: each one's name, listing and output block."""

import re
import textwrap
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from markdown_it import MarkdownIt

# The whole line, less Markdown. Only a heading of level 2 or below may go on after the name:
# anything else that does is prose, or a comment in a listing.
START = re.compile(
    r"(#*)[\s*_]*Пример[\s*_`:\[]+([^\W_][\w-]*\.py)(?:[\s*_`:.#]|\]\([^)]*\))*(.*)", re.IGNORECASE
)
OUTPUT = re.compile(r"(\s*)# ?Вывод:", re.IGNORECASE)
CODE = re.compile(
    r"\s*(?:(?:import|from|def|class|async|for|with|if|try)\b|[#@]|\"\"\"|[\w.]+ ?[=(:])", re.ASCII
)
PYTHON, PLAIN = (
    ("python", "py", "python3", ""),
    ("", "text", "txt", "plaintext", "console", "output"),
)

Fences = dict[int, tuple[str, int]]  # by the index of a fence's first inner line: language and end


@dataclass
class Block:
    """The lines of output, without what stands before each."""

    first: int  # the 1-based number of the first of them
    margin: str
    lines: list[str] = field(default_factory=list)


@dataclass
class Example:
    name: str
    line: int  # of its heading
    block: Block | None = None
    listing: str = ""  # with blank lines before it, so that its line numbers are the lesson's


def find_examples(lines: list[str]) -> list[Example]:
    fences = _fences(lines)
    fenced = {index for first, (_, end) in fences.items() for index in range(first, end)}
    starts = {}
    for index, line in enumerate(lines):
        found = START.fullmatch(line.lstrip())
        if found and not (found[3] and len(found[1]) < 2) and not (index in fenced and found[1]):
            starts[index] = found[2]
    return [
        _example(starts[start], lines, range(start + 1, end), fences)
        for start, end in pairwise([*starts, len(lines)])
    ]


def _fences(lines: list[str]) -> Fences:
    text = "\n".join(lines)
    if "```" not in text and "~~~" not in text:
        return {}
    tokens = MarkdownIt("commonmark", {"html": False}).disable("inline").parse(text + "\n")
    return {
        token.map[0] + 1: (
            token.info.strip().lower().partition(" ")[0],
            token.map[0] + 1 + token.content.count("\n"),
        )
        for token in tokens
        if token.type == "fence" and token.map
    }


def _example(name: str, lines: list[str], section: range, fences: Fences) -> Example:
    example = Example(name, section.start)
    own = [
        range(first, min(fences[first][1], section.stop)) for first in section if first in fences
    ]
    marker = next((index for index in section if OUTPUT.fullmatch(lines[index])), None)
    limit = section.stop if marker is None else marker
    codes = [
        range(span.start, min(span.stop, limit))
        for span in own
        if fences[span.start][0] in PYTHON
        and span.start < limit
        and CODE.match(lines[span.start] or "#")
    ]
    # Of several fences before the output, the one that holds it is the listing.
    code = next((span for span in codes if span.stop == marker), codes[0] if codes else range(0))
    if marker is not None:
        holder = next((span for span in own if marker in span), None)
        below = lines[marker + 1 : holder.stop if holder else section.stop]
        bare = bool(
            holder and holder.start == marker and below and not below[0].lstrip().startswith("#")
        )
        example.block = _block(below, marker + 2, lines[marker].partition("#")[0], bare)
        if not codes and not holder:  # text saved from the page: the listing has no fence
            first = next((i for i in range(section.start, marker) if CODE.match(lines[i])), marker)
            code = range(first, marker)
    elif code and (after := next((span for span in own if span.start > code.start), None)):
        below, first = lines[after.start : after.stop], after.start + 1
        if below and below[0].strip().lower() == "вывод:":
            below, first = below[1:], first + 1
        bare = not all(line.lstrip().startswith("#") for line in below if line)
        apart = any(line.startswith("#") for line in lines[code.stop : after.start])  # a heading
        if not apart and (fences[after.start][0] in PLAIN or not bare):
            opening = lines[after.start - 1]
            example.block = _block(
                below, first, opening[: len(opening) - len(opening.lstrip())], bare
            )
    if source := textwrap.dedent("\n".join(lines[index] for index in code)).rstrip():
        example.listing = "\n" * code.start + source + "\n"
    return example


def _block(lines: list[str], first: int, indent: str, bare: bool) -> Block:
    if bare:
        return Block(first, indent, [line.removeprefix(indent) for line in lines])
    marked = takewhile(lambda line: re.match(r"#(?!#)", line), map(str.lstrip, lines))
    return Block(first, f"{indent}# ", [line[1:].removeprefix(" ") for line in marked])
