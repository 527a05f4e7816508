"""What Markdown makes of a lesson's lines: its fences, comments and block quotes."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock

QUOTE_MARK = re.compile(r"\s*> ?")
SKIP = "<!-- coursekit: skip -->"


@dataclass(frozen=True)
class Fence:
    language: str
    inside: range  # the indexes of its lines
    markup: str  # the backticks or tildes that open it
    is_closed: bool


class Markdown:
    def __init__(self, lines: list[str]) -> None:
        self.fences: list[Fence] = []
        self.comments: set[int] = set()  # the lines that a reader cannot see
        self.marks = [""] * len(lines)  # the `>` that open each line of a quoted example
        text = "\n".join(lines)
        if re.search(r"```|~~~|<!--|^\s*>", text, re.MULTILINE):
            self._read(lines, text)
        self.lines = [line[len(mark) :] for line, mark in zip(lines, self.marks, strict=True)]

    def is_skipped(self, index: int) -> bool:
        """Tell whether the author has put the marker above this line."""
        return line_above(self.lines, index).split() == SKIP.split()

    def _read(self, lines: list[str], text: str) -> None:
        parser = MarkdownIt("commonmark").disable(["inline", "html_block", "lheading", "reference"])
        parser.block.ruler.at("code", _fence_or_comment)
        parser.block.ruler.at("paragraph", _line_of_text)
        for token in parser.parse(text + "\n", {"end of the last comment": text.rfind("-->")}):
            span = range(*token.map or [0])
            if token.type == "html_block" and "-->" in token.content:
                self.comments.update(span)
            elif token.type == "fence":
                language = re.sub(r"^\W*(\w*).*", r"\1", token.info.lower())
                inside = range(span.start + 1, span.start + 1 + token.content.count("\n"))
                # One that was left open runs on to the end of the text, or of the next fence.
                opens_another = re.search(rf"^{token.markup}\w", token.content, re.MULTILINE)
                is_closed = inside.stop < span.stop and not opens_another
                self.fences.append(Fence(language, inside, token.markup, is_closed))
            elif token.type == "blockquote_open":
                self._mark_quote(lines, span)

    def _mark_quote(self, lines: list[str], span: range) -> None:
        # Only a quote with an example: in a listing with no fence, `>` may be a line of a string.
        if any(re.search("```|~~~|пример|вывод:", lines[index].lower()) for index in span):
            for index in span:
                if mark := QUOTE_MARK.match(lines[index], len(self.marks[index])):
                    self.marks[index] += mark[0]


def line_above(lines: list[str], index: int) -> str:
    """Return the nearest line above that is not blank."""
    return next((lines[above] for above in reversed(range(index)) if lines[above]), "")


def _fence_or_comment(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read a fence or a comment at any indentation, as in a tab of MkDocs."""
    opening = state.bMarks[start] + state.tShift[start]
    is_closed = opening < state.env["end of the last comment"]
    is_comment = is_closed and state.src.startswith("<!--", opening)
    rule = rules_block.html_block if is_comment else rules_block.fence
    indent = state.blkIndent
    if state.is_code_block(start):
        state.blkIndent = state.sCount[start]
    is_read = rule(state, start, end, silent)
    state.blkIndent = indent
    return is_read


def _line_of_text(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Take one line. A paragraph would swallow an indented fence below it."""
    state.line = start + 1
    return True
