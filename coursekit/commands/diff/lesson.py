"""Reads a lesson file, finds its output blocks, and writes it back."""

import os
import re
import shutil
import tempfile
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from coursekit.base.errors import UnusableInput
from coursekit.base.text import decode

MAX_BYTES = 10_000_000
NAME = r"(\d\d_\w+\.py|(?:extra|solution)_\w+\.py)"
# The whole line, less Markdown. Only a heading of level 2 or below may go on after the name:
# anything else that does is prose, or a comment in a listing.
START = re.compile(
    rf"(#*)[\s*_]*Пример[\s*_`:\[]+{NAME}(?:[\s*_`:.#]|\]\([^)]*\))*(.*)", re.IGNORECASE
)
OUTPUT = re.compile(r"(\s*)# ?Вывод:", re.IGNORECASE)


@dataclass
class Block:
    """The `#` lines after `# Вывод:`, without the `# `."""

    first: int  # the 1-based number of the first of them
    indent: str
    lines: list[str] = field(default_factory=list)


@dataclass
class Lesson:
    path: Path
    lines: list[str]  # as saved, with their line ends
    encoding: str
    bom: str

    def blocks(self) -> dict[str, list[Block]]:
        """Map each example that the lesson starts to its blocks: none, one, or one per repeat."""
        found: dict[str, list[Block]] = {}
        waiting = block = None
        fenced = False
        for number, line in enumerate(map(clean, self.lines), start=1):
            bare = line.lstrip()
            start = START.fullmatch(bare)
            if start and ((start[3] and len(start[1]) < 2) or (fenced and start[1])):
                start = None
            if block and not start and bare.startswith("#") and not bare.startswith("##"):
                block.lines.append(bare[1:].removeprefix(" "))
                continue
            block = None
            if bare.startswith(("```", "~~~")) and "`" not in bare.lstrip("`"):
                fenced = not fenced
            elif start:
                waiting = found.setdefault(start[2], [])
            elif waiting is not None and (output := OUTPUT.fullmatch(line)):
                block = Block(number + 1, output[1])
                waiting.append(block)
                waiting = None
        return found

    def save(self, lines: list[str]) -> None:
        """Replace the file in one step, so that a failure leaves the old one whole."""
        target = self.path.resolve()
        try:
            data = (self.bom + "".join(lines)).encode(self.encoding)
            if not os.access(target, os.W_OK):
                raise PermissionError("it is read-only")
            with tempfile.TemporaryDirectory(dir=target.parent) as folder:
                draft = Path(folder) / target.name
                draft.write_bytes(data)
                shutil.copymode(target, draft)
                draft.replace(target)
        except UnicodeEncodeError as error:
            raise UnusableInput(
                f"{self.path} is unchanged: {self.encoding} has no {error.object[error.start]!r}. "
                "Save the file as UTF-8."
            ) from None
        except OSError as error:
            raise UnusableInput(f"{self.path} is unchanged: {error}") from None
        self.lines = lines


def read_lesson(path: Path) -> Lesson:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UnusableInput(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise UnusableInput(f"{path} is over 10 MB, too large for a lesson.")
    decoded = decode(data)
    if decoded is None:
        raise UnusableInput(f"{path} is not text in UTF-8, UTF-16 or cp1251.")
    encoding = decoded.encoding
    if encoding == "utf_16":  # that codec would write this machine's byte order
        encoding = "utf_16_be" if data.startswith(b"\xfe\xff") else "utf_16_le"
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", str(decoded))
    lesson = Lesson(path, lines, encoding, "\ufeff" if decoded.bom else "")
    if not lesson.blocks():
        raise UnusableInput(
            f"{path} has no examples. Looked for a line such as 'Пример 02_window.py', "
            "followed by '# Вывод:' and lines that start with '#'."
        )
    return lesson


def clean(line: str) -> str:
    """Undo what a browser or an editor does to a line unasked."""
    line = re.sub("[\u00a0\u2007\u202f]", " ", line).replace("\ufeff", "")
    return unicodedata.normalize("NFC", line).rstrip()
