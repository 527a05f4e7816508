"""Reads a lesson file, and writes it back."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from coursekit.base.errors import UnusableInput
from coursekit.base.saving import back_up, check_writable, save
from coursekit.base.text import decode, tidy
from coursekit.commands.diff.markdown import Markdown
from coursekit.commands.diff.page import read_page
from coursekit.commands.diff.parse import Example, not_run, read_examples
from coursekit.runner.examples import lesson_folder

MAX_BYTES = 10_000_000
CONFLICT = re.compile(r"(<{7}|>{7}|\|{7}) |={7}\s*$")
GUIDE_PAGES = ("README.md", "extras.md")


@dataclass
class Lesson:
    path: Path
    data: bytes  # as it was read
    lines: list[str]  # with their line ends
    encoding: str
    bom: str
    page_lines: list[int] = field(default_factory=list)  # for a web page: where each line stands

    @cached_property
    def _markdown(self) -> Markdown:
        return Markdown([tidy(line) for line in self.lines])

    @cached_property
    def examples(self) -> list[Example]:
        return read_examples(self._markdown)

    @cached_property
    def not_run(self) -> list[range]:
        return not_run(self._markdown, self.examples)

    @property
    def is_guide(self) -> bool:
        pages = [lesson_folder() / page for page in GUIDE_PAGES]
        return any(page.exists() and page.samefile(self.path) for page in pages)

    def refuse_conflicts(self, answers: Iterable[str]) -> None:
        """Raise if a block has a merge conflict. A marker that a recorded answer holds is text."""
        said = {tidy(line) for answer in answers for line in answer.split("\n")}
        for example in self.examples:
            if not (block := example.block):
                continue
            after = block.first + len(block.lines)  # `<<<<<<<` has no `# `, so it ends a block
            for number, line in enumerate(self.lines[block.first - 1 : after], start=block.first):
                is_text = number < after and (tidy(line) in said or tidy(line) == "=" * 7)
                if CONFLICT.match(line) and not is_text:
                    raise UnusableInput(
                        f"{self.path}, line {self.number(number)}: the output of {example.name} "
                        "has a merge conflict. Resolve it, and run the command again."
                    )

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

    @property
    def is_unchanged(self) -> bool:
        return self.path.is_file() and self.path.read_bytes() == self.data

    def check_unchanged(self) -> None:
        if not self.is_unchanged:
            raise UnusableInput(
                f"{self.path} was saved during the run, so it is left as it is. Run --update."
            )

    def save(self, lines: list[str]) -> Path:
        """Replace the file in one step, and return the path of its new backup."""
        self.check_can_save()
        self.check_unchanged()
        backup = None
        try:
            data = (self.bom + "".join(lines)).encode(self.encoding)
            backup = back_up(self.path, self.data)
            save(self.path, data)
        except UnicodeEncodeError as error:
            raise UnusableInput(
                f"{self.path} is unchanged: {self.encoding} has no {error.object[error.start]!r}. "
                "Save the file as UTF-8, and run --update."
            ) from None
        except OSError as error:
            if backup:
                with suppress(OSError):
                    backup.unlink()
            raise UnusableInput(f"{self.path} is unchanged: {error}") from None
        self.lines, self.data = lines, data
        for cached in ("_markdown", "examples", "not_run"):
            vars(self).pop(cached, None)
        return backup


def read_lesson(path: Path) -> Lesson:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UnusableInput(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise UnusableInput(f"{path} is over 10 MB, too large for a lesson.")
    decoded = decode(data)
    if decoded is None or "\0" in str(decoded):
        raise UnusableInput(f"{path} is not text in UTF-8, cp1251, or UTF-16 with a BOM.")
    encoding, text = decoded.encoding, str(decoded)
    if encoding == "utf_16":  # that codec would write this machine's byte order
        encoding = "utf_16_be" if data.startswith(b"\xfe\xff") else "utf_16_le"
    lesson = Lesson(path, data, [], encoding, "\ufeff" if decoded.bom else "")
    if path.suffix.lower() in (".html", ".htm") or re.match(r"(?i)\s*<(!doctype|html)", text):
        lesson.lines, lesson.page_lines = read_page(text)
    else:
        lesson.lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
    if not any(example.name for example in lesson.examples):
        wanted = "a line such as 'Пример 02_window.py', and then '# Вывод:' and lines with '#'"
        raise UnusableInput(f"{path} has no examples. Looked for {wanted}.")
    return lesson
