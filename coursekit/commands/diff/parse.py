"""Finds a lesson's examples. Each has a listing and an output, or says where that is in doubt."""

import ast
import re
import textwrap
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import pairwise, takewhile

from coursekit.commands.diff.markdown import Fence, Markdown, line_above
from coursekit.runner.scripts import parsed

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
HEADING = re.compile(r"\s*(#+) ")
# The languages of a fence with a listing, and of one with output. One with none may hold either.
PYTHON = ("python", "py", "python3")
TEXT = ("", "text", "txt", "plaintext", "output")
PLAIN = (*TEXT, "console")


class Holds(Enum):
    """What the lesson says a block holds. `--update` replaces nothing but output."""

    OUTPUT = auto()
    MAYBE_OUTPUT = auto()  # an unmarked fence, which may as well be a file to create
    MORE_THAN_OUTPUT = auto()  # a command, a second output, or the text after an unclosed fence
    PART_OF_A_FENCE = auto()  # code, or more output after a blank line, stands below it


@dataclass
class Block:
    """The lines of output or of a listing, without what stands before each."""

    first: int  # the 1-based number of the first of them
    margin: str
    lines: list[str] = field(default_factory=list)
    holds: Holds = Holds.OUTPUT
    fence: Fence | None = None  # the fence that one of its lines could close

    @property
    def indexes(self) -> range:
        """Return the indexes of its lines, and of the line that opens it."""
        return range(self.first - 2, self.first - 1 + len(self.lines))


@dataclass
class Example:
    name: str
    """Empty for an output block that belongs to no example."""
    line: int  # of its heading
    block: Block | None = None
    listing: Block | None = None
    rivals: list[int] = field(default_factory=list)  # lines of fences that may be its listing
    is_skipped: bool = False

    @property
    def output(self) -> str:
        return "\n".join(self.block.lines) if self.block else ""

    @property
    def source(self) -> bytes:
        return "\n".join([*self.listing.lines, ""]).encode() if self.listing else b""


def find_examples(lines: list[str]) -> list[Example]:
    return read_examples(Markdown(lines))


def read_examples(text: Markdown) -> list[Example]:
    skipped = [fence for fence in text.fences if text.is_skipped(fence.inside.start - 1)]
    unread = text.comments.union(*(fence.inside for fence in skipped))
    lines = ["" if index in unread else line for index, line in enumerate(text.lines)]
    fences = {fence.inside.start: fence for fence in text.fences}
    fenced = {index for fence in text.fences for index in fence.inside}
    prose = ["" if index in fenced else line for index, line in enumerate(lines)]
    names: dict[int, str] = {}
    for index, line in enumerate(lines):
        previous = next(reversed(names.values()), "")
        if name := _name_in_heading(line, index in fenced, previous):
            names[index] = name
    examples, taken = [], set[int]()
    for start, end in pairwise([*names, len(lines)]):
        own = [_cut_at(fences[index], end) for index in range(start + 1, end) if index in fences]
        example = _Section(text, lines, prose, range(start + 1, end), own).read(names[start])
        example.is_skipped = text.is_skipped(start)
        examples.append(example)
        for block in filter(None, (example.listing, example.block)):
            taken.update(range(block.first - 2, block.first - 1 + max(len(block.lines), 1)))
            if mark := text.marks[block.first - 2].rstrip():
                block.margin = f"{mark} {block.margin}"
    outputs = {index for index, line in enumerate(lines) if OUTPUT.fullmatch(line)}
    outputs |= {fence.inside.start for fence in text.fences if _is_announced(fence, lines)}
    outputs -= {fence.inside.start for fence in skipped}
    return examples + [Example("", index + 1) for index in sorted(outputs - taken)]


def not_run(text: Markdown, examples: list[Example]) -> list[range]:
    """Return the line numbers of each skipped example, and of fenced text that no example uses."""
    used, found = {example.line - 1 for example in examples if example.name}, []
    for example in examples:
        own = [i for block in (example.listing, example.block) if block for i in block.indexes]
        used.update(own)
        if example.is_skipped:
            found.append(range(example.line, max(own, default=example.line - 1) + 2))
    for fence in text.fences:
        left = [index for index in fence.inside if text.lines[index] and index not in used]
        if left:
            opening = fence.inside.start - 1
            first = opening if used.isdisjoint(fence.inside) else left[0]
            found.append(range(first + 1, left[-1] + 2))
    return sorted(found, key=min)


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


def _cut_at(fence: Fence, end: int) -> Fence:
    if fence.inside.stop <= end:
        return fence
    return replace(fence, inside=range(fence.inside.start, end), is_closed=False)


@dataclass
class _Section:
    """The text from one example's heading to the next."""

    text: Markdown
    lines: list[str]  # with comments and skipped fences blank
    prose: list[str]  # with fences' lines blank too
    span: range
    fences: list[Fence]

    def read(self, name: str) -> Example:
        example, lines = Example(name, self.span.start), self.lines
        listings = [fence for fence in self.fences if _is_python(fence, lines)]
        listings = [fence for fence in listings if not _is_announced(fence, lines)]
        listings = [fence for fence in listings if fence.language in PYTHON] or listings
        end = self._end(listings)
        listings = [fence for fence in listings if fence.inside.start < end]

        marker = next((i for i in range(self.span.start, end) if OUTPUT.fullmatch(lines[i])), None)
        holder = next((fence for fence in self.fences if marker in fence.inside), None)
        if marker is None:
            example.block = self._next_fence(name, listings, end)
        else:
            example.block = self._marked_output(marker, holder)
        output = example.block.first - 2 if example.block else end

        above = [fence for fence in listings if fence.inside.start < output]
        if holder and holder not in above and _is_python(replace(holder, language=""), lines):
            above.append(holder)
        example.rivals = self._rivals(above, output)
        if above:
            fence = above[-1] if example.block else above[0]
            example.listing = self._listing(_cut_at(fence, output).inside, fence)
        elif marker is not None:  # text saved from the page: the listing has no fence
            code = (index for index in range(self.span.start, marker) if CODE.match(lines[index]))
            example.listing = self._listing(range(next(code, marker), marker), holder)
        return example

    def _marked_output(self, marker: int, holder: Fence | None) -> Block:
        """Return what stands below `# Вывод:`. `holder` is the fence that this is in."""
        below = self.lines[marker + 1 : holder.inside.stop if holder else self.span.stop]
        opens_its_fence = holder is not None and marker == holder.inside.start
        is_bare = opens_its_fence and bool(below) and not below[0].lstrip().startswith("#")
        block = _block(below, marker + 2, self.lines[marker].partition("#")[0], holder, is_bare)
        if any(f.inside.stop < marker and self._stands_as_output(f) for f in self.fences):
            block.holds = Holds.MORE_THAN_OUTPUT  # it may be a second output
        return block

    def _rivals(self, listings: list[Fence], output: int) -> list[int]:
        """Return the lines of the fences above the output that may be its listing, if several."""
        others = [fence for fence in self.fences if fence.inside.stop < output]
        others = [
            fence for fence in others if fence in listings or _reads_as_code(fence, self.lines)
        ]
        starts = sorted({fence.inside.start for fence in listings + others})
        return starts if len(starts) > 1 else []

    def _listing(self, code: range, fence: Fence | None) -> Block | None:
        if not (source := _dedented(self.text.lines, code)):
            return None
        indent = self.lines[code.start].removesuffix(source.partition("\n")[0])
        closed = fence if fence and fence.is_closed and code.start in fence.inside else None
        return Block(code.start + 1, indent, source.split("\n"), fence=closed)

    def _stands_as_output(self, fence: Fence) -> bool:
        """Tell whether it has text, and follows «Вывод:» or directly another fence."""
        has_text = any(self.lines[index] for index in fence.inside)
        above = line_above(self.lines, fence.inside.start - 1).strip()
        follows_a_fence = above.startswith(("```", "~~~")) and fence.language in TEXT
        return has_text and (follows_a_fence or _announces_output(above))

    def _end(self, listings: list[Fence]) -> int:
        """Return where the example ends: a listing under a heading as high is not its own."""
        own = HEADING.match(self.lines[self.span.start - 1])
        for first, second in pairwise(listings):
            for index in range(first.inside.stop, second.inside.start):
                heading = HEADING.match(self.prose[index])
                if heading and (not own or len(heading[1]) <= len(own[1])):
                    return index
        return self.span.stop

    def _next_fence(self, name: str, listings: list[Fence], end: int) -> Block | None:
        """Return the first fence after a listing that may be output. A command is passed over."""
        listing: Fence | None = None
        commands: list[Block] = []
        for fence in self.fences:
            start = fence.inside.start
            after_listing = listing.inside.stop + 1 if listing else self.span.start
            between = [line for line in self.prose[after_listing : start - 1] if line]
            if fence in listings and (fence.language or not listing):
                listing, commands = fence, []
            elif self.text.is_skipped(start - 1):  # under --scripts it may be in a listing's place
                listing = listing or fence
            elif not listing and not _is_announced(fence, self.lines):
                continue
            elif start > end or any(line.startswith("#") for line in between):  # a heading
                break
            elif block := self._as_output(name, fence, is_right_after=not between):
                opening = block.lines[0] if block.lines else ""
                is_a_command = opening.startswith("$ ") or opening.endswith(f" {name}")
                if block.holds is not Holds.MORE_THAN_OUTPUT or not is_a_command:
                    return block
                commands.append(block)
        return commands[0] if commands else None

    def _as_output(self, name: str, fence: Fence, is_right_after: bool) -> Block | None:
        lines, start = self.lines, fence.inside.start
        below, first = lines[start : fence.inside.stop], start + 1
        is_announced = _is_announced(fence, lines)
        if below and _announces_output(below[0]):
            below, first, is_announced = below[1:], first + 1, True
        is_bare = not all(line.lstrip().startswith("#") for line in below if line)
        if not any(below):
            is_bare = fence.language not in PYTHON
        if is_bare and fence.language not in PLAIN and not is_announced:
            return None
        indent = lines[start - 1].removesuffix(lines[start - 1].lstrip())
        block = _block(below, first, indent, fence, is_bare)

        is_for_a_shell = fence.language not in (*TEXT, *PYTHON) and not is_announced
        later = self.fences[self.fences.index(fence) + 1 :]
        is_last = all(self.text.is_skipped(other.inside.start - 1) for other in later)
        is_the_only_choice = is_right_after and is_last and fence.language in TEXT
        # «Вывод:» also means a conclusion, which may be code.
        is_surely_output = is_the_only_choice or (is_announced and not _reads_as_code(fence, lines))
        if is_for_a_shell or any(name in line or line.startswith("$ ") for line in block.lines):
            block.holds = Holds.MORE_THAN_OUTPUT
        elif block.holds is Holds.OUTPUT and not is_surely_output:
            block.holds = Holds.MAYBE_OUTPUT
        return block


def _is_python(fence: Fence, lines: list[str]) -> bool:
    """Tell whether it has code above any output. With no language, its first line must show it."""
    above = takewhile(lambda line: not OUTPUT.fullmatch(line), (lines[i] for i in fence.inside))
    code = next((line for line in above if line and not line.lstrip().startswith("#")), "")
    if not code or fence.language:
        return bool(code) and fence.language in PYTHON
    return bool(CODE.match(lines[fence.inside.start] or "#"))


def _reads_as_code(fence: Fence, lines: list[str]) -> bool:
    """Tell whether it is Python that calls something, whatever language it is marked as."""
    tree = parsed(_dedented(lines, fence.inside))
    return tree is not None and any(isinstance(node, ast.Call) for node in ast.walk(tree))


def _dedented(lines: list[str], indexes: range) -> str:
    return textwrap.dedent("\n".join(lines[index] for index in indexes)).rstrip()


def _is_announced(fence: Fence, lines: list[str]) -> bool:
    return _announces_output(line_above(lines, fence.inside.start - 1))


def _announces_output(line: str) -> bool:
    return re.sub("[*_]", "", line).strip().lower() == "вывод:"


def _block(lines: list[str], first: int, indent: str, fence: Fence | None, is_bare: bool) -> Block:
    """Read output that is bare, or that has `# ` before each line."""
    if fence and is_bare:
        holds = Holds.OUTPUT if fence.is_closed else Holds.MORE_THAN_OUTPUT
        return Block(first, indent, [line.removeprefix(indent) for line in lines], holds, fence)
    marked = takewhile(lambda line: re.match(r"#(?!#)", line), map(str.lstrip, lines))
    block = Block(first, f"{indent}# ", [line[1:].removeprefix(" ") for line in marked])
    if fence and any(lines[len(block.lines) :]):
        block.holds = Holds.PART_OF_A_FENCE
    return block
