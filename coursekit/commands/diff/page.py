"""Turns a saved web page into the lines of a Markdown lesson."""

from html.parser import HTMLParser

FENCE = "`" * 8
_BLOCKS = {"p", "div", "li", "tr", "section", "summary", "figcaption"}
_BLOCKS |= {"h1", "h2", "h3", "h4", "h5", "h6"}
_HIDDEN = {"script", "style", "button", "nav", "title"}


def read_page(html: str) -> tuple[list[str], list[int]]:
    """Return the lines, and for each the line of the file where it begins."""
    page = _Page()
    page.feed(html)
    page.close()
    return ["".join(line) for line in page.lines], page.numbers


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[list[str]] = [[]]
        self.numbers = [1]
        self._pre = self._hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden |= tag in _HIDDEN
        if tag == "pre":
            self._fence()
        elif tag == "br" or (tag in _BLOCKS and not self._pre):
            self._break()
            if tag[0] == "h":
                self._add("## ")

    def handle_endtag(self, tag: str) -> None:
        self._hidden &= tag not in _HIDDEN
        if tag == "pre" and self._pre:
            self._fence()
        elif tag in _BLOCKS and self.lines[-1]:
            self._break()

    def handle_comment(self, data: str) -> None:
        if data.split()[:1] == ["coursekit:"] and not self._pre:
            self._break()
            self._add(f"<!--{data}-->")
            self._break()

    def handle_data(self, data: str) -> None:
        if self._hidden:
            return
        for offset, text in enumerate(data.split("\n") if self._pre else [data.replace("\n", " ")]):
            if offset and (self.lines[-1] or self.lines[-2] != [FENCE]):
                self._break(offset)
            self._add(text, offset)

    def _fence(self) -> None:
        if self.lines[-1]:
            self._break()
        self._add(FENCE)
        self._break()
        self._pre = not self._pre

    def _break(self, offset: int = 0) -> None:
        self.lines.append([])
        self.numbers.append(self.getpos()[0] + offset)

    def _add(self, text: str, offset: int = 0) -> None:
        if text and not self.lines[-1]:
            self.numbers[-1] = self.getpos()[0] + offset
        if text:
            self.lines[-1].append(text)
