"""Finds a lesson's examples in its text: each one's name, listing and output block."""

import re
import textwrap
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import pairwise, takewhile

from markdown_it import MarkdownIt
from markdown_it.token import Token

# A heading's marks, the script's name, and what follows. Numbers and Markdown may stand between.
START = re.compile(
    r"(#*)[\W\d_]*Пример[\W_]*?(?:\d[\d.]*[\W_]*\s[\W_]*)?(?<![^\W_])([^\W_][\w-]*\.py)"
    r"(?:[*_`»\"'#]|\]\([^)]*\))*(.*)",
    re.IGNORECASE,
)
# What may follow the name where the line is no Markdown heading: a title, but not a sentence.
TITLE = re.compile(r"\s*[—–:.(-].*[^.:]")
OUTPUT = re.compile(r"(\s*)# ?Вывод:", re.IGNORECASE)
CODE = re.compile(
    r"\s*(?:(?:import|from|def|class|async|for|with|if|try)\b|[#@]|\"\"\"|[\w.]+ ?[=(:])", re.ASCII
)
QUOTE_MARK = re.compile(r"\s*> ?")
# The languages of a fence with a listing, and of one with output.
PYTHON = ("python", "py", "python3", "")
TEXT = ("", "text", "txt", "plaintext", "output")
PLAIN = (*TEXT, "console")


@dataclass(frozen=True)
class Fence:
    language: str
    inside: range  # the indexes of its lines
    markup: str  # the backticks or tildes that open it
    is_closed: bool


class Holds(Enum):
    """What the lesson says a block holds. `--update` replaces nothing but output."""

    OUTPUT = auto()
    MAYBE_OUTPUT = auto()  # an unmarked fence, which may as well be a file to create
    MORE_THAN_OUTPUT = auto()  # a command, or the text after a fence that was never closed


@dataclass
class Block:
    """The lines of output or of a listing, without what stands before each."""

    first: int  # the 1-based number of the first of them
    margin: str
    lines: list[str] = field(default_factory=list)
    holds: Holds = Holds.OUTPUT
    fence: Fence | None = None  # the fence that one of its lines could close


@dataclass
class Example:
    name: str
    """Empty for an output block that belongs to no example."""
    line: int  # of its heading
    block: Block | None = None
    listing: Block | None = None

    @property
    def output(self) -> str:
        return "\n".join(self.block.lines) if self.block else ""

    @property
    def source(self) -> bytes:
        return "\n".join([*self.listing.lines, ""]).encode() if self.listing else b""


def find_examples(lines: list[str]) -> list[Example]:
    tokens = _parsed(lines)
    marks = _quote_marks(lines, tokens)
    lines = [line[len(mark) :] for line, mark in zip(lines, marks, strict=True)]
    fences = _fences(tokens)
    fenced = {index for fence in fences.values() for index in fence.inside}
    names: dict[int, str] = {}
    for index, line in enumerate(lines):
        previous = next(reversed(names.values()), "")
        if name := _name_in_heading(line, index in fenced, previous):
            names[index] = name
    examples, taken = [], set[int]()
    for start, end in pairwise([*names, len(lines)]):
        section = range(start + 1, end)
        own = [_cut_at(fences[index], end) for index in section if index in fences]
        examples.append(_example(names[start], lines, section, own))
        for block in filter(None, (examples[-1].listing, examples[-1].block)):
            taken.update(range(block.first - 2, block.first - 1 + len(block.lines)))
            if mark := marks[block.first - 2].rstrip():
                block.margin = f"{mark} {block.margin}"
    outputs = {index for index, line in enumerate(lines) if OUTPUT.fullmatch(line)}
    for start in fences:
        above = [line for line in lines[max(start - 3, 0) : start - 1] if line]
        if above and _announces_output(above[-1]):
            outputs.add(start)
    return examples + [Example("", index + 1) for index in sorted(outputs - taken)]


def _parsed(lines: list[str]) -> list[Token]:
    text = "\n".join(lines)
    if not re.search(r"```|~~~|^\s*>", text, re.MULTILINE):
        return []
    return MarkdownIt("commonmark", {"html": False}).disable("inline").parse(text + "\n")


def _quote_marks(lines: list[str], tokens: list[Token]) -> list[str]:
    """Return the `>` marks that open each line, in the quotes that hold a part of an example."""
    marks = [""] * len(lines)
    for token in tokens:
        if token.type != "blockquote_open" or not token.map:
            continue
        quoted = range(*token.map)
        # In a listing with no fence, any other `>` is the code's own.
        if any(re.search("```|~~~|пример|вывод:", lines[index].lower()) for index in quoted):
            for index in quoted:
                if mark := QUOTE_MARK.match(lines[index], len(marks[index])):
                    marks[index] += mark[0]
    return marks


def _name_in_heading(line: str, is_fenced: bool, previous: str) -> str | None:
    found = START.fullmatch(line.lstrip()) if ".py" in line.lower() else None
    if not found:
        return None
    hashes, name, rest = found.groups()
    if hashes and is_fenced:  # a comment in a listing
        return None
    if len(hashes) > 1 or not rest.strip(" *_`:.#"):
        return name
    return name if not hashes and name != previous and TITLE.fullmatch(rest) else None


def _fences(tokens: list[Token]) -> dict[int, Fence]:
    """Return each fence by the index of its first inner line."""
    fences = {}
    for token in tokens:
        if token.type == "fence" and token.map:
            first, language = token.map[0] + 1, token.info.strip().lower().partition(" ")[0]
            inside = range(first, first + token.content.count("\n"))
            # One that was left open runs on to the end of the text, or of the next fence.
            opens_another = re.search(rf"^{token.markup}\w", token.content, re.MULTILINE)
            is_closed = inside.stop < token.map[1] and not opens_another
            fences[first] = Fence(language, inside, token.markup, is_closed)
    return fences


def _cut_at(fence: Fence, end: int) -> Fence:
    if fence.inside.stop <= end:
        return fence
    return replace(fence, inside=range(fence.inside.start, end), is_closed=False)


def _example(name: str, lines: list[str], section: range, fences: list[Fence]) -> Example:
    example = Example(name, section.start)
    marker = next((index for index in section if OUTPUT.fullmatch(lines[index])), None)
    if marker is None:
        code = _fenced_code(lines, fences, section.stop)
        example.block = _next_fence(name, lines, fences, code) if code else None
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
        indent = lines[code.start].removesuffix(source.partition("\n")[0])
        holder = next((fence for fence in fences if code.start in fence.inside), None)
        example.listing = Block(
            code.start + 1,
            indent,
            source.split("\n"),
            fence=holder if holder and holder.is_closed else None,
        )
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
    indent = lines[marker].partition("#")[0]
    return _block(below, marker + 2, indent, holder if is_bare else None)


def _next_fence(name: str, lines: list[str], fences: list[Fence], code: range) -> Block | None:
    """Return the fence after the listing's, which is its output where there is no `# Вывод:`."""
    fence = next((fence for fence in fences if fence.inside.start > code.start), None)
    if fence is None:
        return None
    start = fence.inside.start
    prose = [line for line in lines[code.stop + 1 : start - 1] if line]
    if any(line.startswith("#") for line in prose):  # a heading is between them
        return None
    below, first = lines[start : fence.inside.stop], start + 1
    is_announced = bool(prose) and _announces_output(prose[-1])
    if below and _announces_output(below[0]):
        below, first, is_announced = below[1:], first + 1, True
    is_bare = not all(line.lstrip().startswith("#") for line in below if line)
    if is_bare and fence.language not in PLAIN:
        return None
    opening = lines[start - 1]
    block = _block(below, first, opening.removesuffix(opening.lstrip()), fence if is_bare else None)

    is_for_a_shell = fence.language not in (*TEXT, *PYTHON) and not is_announced
    is_the_only_choice = not prose and fence is fences[-1] and fence.language in TEXT
    if is_for_a_shell or any(name in line or line.startswith("$ ") for line in block.lines):
        block.holds = Holds.MORE_THAN_OUTPUT
    elif block.holds is Holds.OUTPUT and not is_announced and not is_the_only_choice:
        block.holds = Holds.MAYBE_OUTPUT
    return block


def _announces_output(line: str) -> bool:
    return re.sub("[*_]", "", line).strip().lower() == "вывод:"


def _block(lines: list[str], first: int, indent: str, bare_in: Fence | None) -> Block:
    if bare_in:
        holds = Holds.OUTPUT if bare_in.is_closed else Holds.MORE_THAN_OUTPUT
        return Block(first, indent, [line.removeprefix(indent) for line in lines], holds, bare_in)
    marked = takewhile(lambda line: re.match(r"#(?!#)", line), map(str.lstrip, lines))
    return Block(first, f"{indent}# ", [line[1:].removeprefix(" ") for line in marked])
