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
# The languages of a fence with a listing, and of one with output.
PYTHON = ("python", "py", "python3", "")
PLAIN = ("", "text", "txt", "plaintext", "console", "output")


@dataclass(frozen=True)
class Fence:
    language: str
    inside: range  # the indexes of its lines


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
    fenced = {index for fence in fences.values() for index in fence.inside}
    names = {}
    for index, line in enumerate(lines):
        if name := _name_in_heading(line, is_fenced=index in fenced):
            names[index] = name
    examples = []
    for start, end in pairwise([*names, len(lines)]):
        section = range(start + 1, end)
        own = [_cut_at(fences[index], end) for index in section if index in fences]
        examples.append(_example(names[start], lines, section, own))
    return examples


def _name_in_heading(line: str, is_fenced: bool) -> str | None:
    found = START.fullmatch(line.lstrip())
    if not found:
        return None
    hashes, name, rest = found.groups()
    is_prose = rest and len(hashes) < 2
    is_comment = hashes and is_fenced
    return None if is_prose or is_comment else name


def _fences(lines: list[str]) -> dict[int, Fence]:
    """Return each fence by the index of its first inner line."""
    text = "\n".join(lines)
    if "```" not in text and "~~~" not in text:
        return {}
    fences = {}
    for token in MarkdownIt("commonmark", {"html": False}).disable("inline").parse(text + "\n"):
        if token.type == "fence" and token.map:
            first, language = token.map[0] + 1, token.info.strip().lower().partition(" ")[0]
            fences[first] = Fence(language, range(first, first + token.content.count("\n")))
    return fences


def _cut_at(fence: Fence, end: int) -> Fence:
    return Fence(fence.language, range(fence.inside.start, min(fence.inside.stop, end)))


def _example(name: str, lines: list[str], section: range, fences: list[Fence]) -> Example:
    example = Example(name, section.start)
    marker = next((index for index in section if OUTPUT.fullmatch(lines[index])), None)
    if marker is None:
        code = _fenced_code(lines, fences, section.stop)
        example.block = _next_fence(lines, fences, code) if code else None
    else:
        code = _fenced_code(lines, fences, marker)
        # Of several fences before the output, the one that holds it is the listing.
        holder = next((fence for fence in fences if marker in fence.inside), None)
        if holder:
            code = _fenced_code(lines, [holder], marker) or code
        elif not code:  # text saved from the page: the listing has no fence
            first = next((i for i in range(section.start, marker) if CODE.match(lines[i])), marker)
            code = range(first, marker)
        example.block = _below_marker(lines, marker, section, holder)
    if source := textwrap.dedent("\n".join(lines[index] for index in code)).rstrip():
        example.listing = "\n" * code.start + source + "\n"
    return example


def _fenced_code(lines: list[str], fences: list[Fence], end: int) -> range:
    """Return the lines, up to `end`, of the first fence that holds Python."""
    for fence in fences:
        start = fence.inside.start
        if fence.language in PYTHON and start < end and CODE.match(lines[start] or "#"):
            return _cut_at(fence, end).inside
    return range(0)


def _below_marker(lines: list[str], marker: int, section: range, holder: Fence | None) -> Block:
    below = lines[marker + 1 : holder.inside.stop if holder else section.stop]
    opens_its_fence = holder is not None and marker == holder.inside.start
    is_bare = opens_its_fence and bool(below) and not below[0].lstrip().startswith("#")
    return _block(below, marker + 2, lines[marker].partition("#")[0], is_bare)


def _next_fence(lines: list[str], fences: list[Fence], code: range) -> Block | None:
    """With no `# Вывод:`, the fence after the listing's is its output."""
    fence = next((fence for fence in fences if fence.inside.start > code.start), None)
    if fence is None:
        return None
    start = fence.inside.start
    if any(line.startswith("#") for line in lines[code.stop : start]):  # a heading is between them
        return None
    below, first = lines[start : fence.inside.stop], start + 1
    if below and below[0].strip().lower() == "вывод:":
        below, first = below[1:], first + 1
    is_bare = not all(line.lstrip().startswith("#") for line in below if line)
    if is_bare and fence.language not in PLAIN:
        return None
    opening = lines[start - 1]
    return _block(below, first, opening.removesuffix(opening.lstrip()), is_bare)


def _block(lines: list[str], first: int, indent: str, is_bare: bool) -> Block:
    """A bare block has no `#` before its lines."""
    if is_bare:
        return Block(first, indent, [line.removeprefix(indent) for line in lines])
    marked = takewhile(lambda line: re.match(r"#(?!#)", line), map(str.lstrip, lines))
    return Block(first, f"{indent}# ", [line[1:].removeprefix(" ") for line in marked])
