"""Reads a lesson file, and writes it back."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from coursekit.base.errors import UnusableInput
from coursekit.base.text import back_up, check_writable, decode, save
from coursekit.commands.diff.examples import Block, Example, find_examples
from coursekit.commands.diff.page import read_page

MAX_BYTES = 10_000_000
CONFLICT = re.compile(r"(<{7}|>{7}|\|{7}) ")


@dataclass
class Lesson:
    path: Path
    data: bytes  # as it was read
    lines: list[str]  # with their line ends
    encoding: str
    bom: str
    page_lines: list[int] = field(default_factory=list)  # for a web page: where each line stands

    def examples(self) -> list[Example]:
        examples = find_examples([clean(line) for line in self.lines])
        for example in examples:
            if example.block and (line := self._conflict_marker(example.block)):
                raise UnusableInput(
                    f"{self.path}, line {self.number(line)}: the output of {example.name} has "
                    "a merge conflict. Resolve it, and run the command again."
                )
        return examples

    def _conflict_marker(self, block: Block) -> int | None:
        """A marker ends a block of comments, so the line after the block counts too."""
        after = block.first + len(block.lines)
        for number, line in enumerate(self.lines[block.first - 1 : after], start=block.first):
            # Inside a block, a row of equals signs may be output.
            if CONFLICT.match(line) or (number == after and line.rstrip() == "=" * 7):
                return number
        return None

    def number(self, line: int) -> int:
        """Return a line's number in the file."""
        return self.page_lines[min(line, len(self.page_lines)) - 1] if self.page_lines else line

    @property
    def answers_file(self) -> Path:
        return self.path.with_name(f"{self.path.name}.answers.json")

    def check_can_save(self) -> None:
        if self.page_lines:
            raise UnusableInput(f"{self.path} is unchanged: --update does not rewrite a web page.")
        try:
            check_writable(self.path)
        except OSError as error:
            raise UnusableInput(f"{self.path} is unchanged: {error}") from None

    def save(self, lines: list[str]) -> Path:
        """Replace the file in one step, and return the path of its new backup."""
        backup = None
        try:
            data = (self.bom + "".join(lines)).encode(self.encoding)
            if self.path.read_bytes() != self.data:
                raise OSError("it was saved while the examples ran. Run the command again.")
            backup = back_up(self.path, self.data)
            save(self.path, data)
        except UnicodeEncodeError as error:
            raise UnusableInput(
                f"{self.path} is unchanged: {self.encoding} has no {error.object[error.start]!r}. "
                "Save the file as UTF-8."
            ) from None
        except OSError as error:
            if backup:
                with suppress(OSError):
                    backup.unlink()
            raise UnusableInput(f"{self.path} is unchanged: {error}") from None
        self.lines, self.data = lines, data
        return backup


def read_lesson(path: Path) -> Lesson:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UnusableInput(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise UnusableInput(f"{path} is over 10 MB, too large for a lesson.")
    if "Пример".encode() in data:  # UTF-8, which cp1251 would read as nonsense without a complaint
        try:
            data.decode()
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise UnusableInput(
                f"{path} is not text in UTF-8: line {line} has a stray byte."
            ) from None
    decoded = decode(data)
    if decoded is None:
        raise UnusableInput(f"{path} is not text in UTF-8, UTF-16 or cp1251.")
    encoding, text = decoded.encoding, str(decoded)
    if encoding == "utf_16":  # that codec would write this machine's byte order
        encoding = "utf_16_be" if data.startswith(b"\xfe\xff") else "utf_16_le"
    lesson = Lesson(path, data, [], encoding, "\ufeff" if decoded.bom else "")
    if path.suffix.lower() in (".html", ".htm") or re.match(r"(?i)\s*<(!doctype|html)", text):
        lesson.lines, lesson.page_lines = read_page(text)
    else:
        lesson.lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
    return lesson


def clean(line: str) -> str:
    """Undo what a browser or an editor does to a line unasked."""
    line = re.sub("[\u00a0\u2007\u202f]", " ", line).replace("\ufeff", "")
    return unicodedata.normalize("NFC", line).rstrip()
