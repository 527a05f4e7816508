"""A page of feedback for each attempt. A page that is written is never changed."""

import io
import json
import os
import re
import zlib
from pathlib import Path

from rich.console import Console

from coursekit.base.errors import UnusableInput, say
from coursekit.base.text import save, spelled_out
from coursekit.commands.grade.report import JUDGED, STATUSES, print_one
from coursekit.commands.grade.stamps import Stamp, checksum, plain
from coursekit.commands.grade.verdict import Graded

STAMPS_FILE = "coursekit-stamps.json"  # apart from the pages, which students get as they are
_RESERVED = r"(?i)^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))"  # names that Windows refuses


class Pages:
    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, folder / STAMPS_FILE
        try:
            stored = json.loads(self._file.read_bytes()) if self._file.exists() else {}
            # Each page's stamp, and after a space a checksum of the verdict that it was given.
            self._stored = {name: str(value) for name, value in stored.items()}
        except (ValueError, AttributeError):
            raise UnusableInput(
                f"--feedback: файл {self._file} повреждён. Удалите его: отзывы останутся целы."
            ) from None
        self._stamps: dict[str, Stamp | None] = {}
        for path in sorted(folder.glob("*.txt")):
            self._stamps[path.name] = Stamp.read(self._stored.get(path.name, "").partition(" ")[0])

    def write(self, graded: list[Graded]) -> None:
        """Write every page that can be written, and then raise the first failure."""
        failures = []
        for item in graded:
            try:
                self._enter(item)
            except OSError as error:
                say(spelled_out(f"Отзыв не записан: {item.student}."))
                failures.append(error)
        save(self._file, json.dumps(self._stored, indent=1).encode())
        if failures:
            raise failures[0]

    def _enter(self, item: Graded) -> None:
        stamp, page, name = Stamp.of(item), _page(item), _file_name(item.student)
        own = {k: v for k, v in self._stamps.items() if v and v.is_same_student(stamp)}
        same = [key for key in own if own[key].files in item.checksums]
        same = same or [
            k for k, v in self._stamps.items() if not v and plain(k[:-4]) == plain(name)
        ]
        for key in same:
            if item.has_settled_row or self._verdict_in(key) == _verdict(page):
                if not self._stamps[key]:
                    self._remember(key, stamp, page)
                return
        if own and not item.has_files:
            return
        if any(v and v.name == stamp.name and k not in own for k, v in self._stamps.items()):
            name = _file_name(item.with_number)
        attempt = item.attempt or len({stamp.files} | {v.files for v in own.values()})
        if attempt > 1:
            name += f", попытка {attempt}"
        key, number = f"{name}.txt", 1
        taken = {plain(path.name) for path in self._folder.iterdir()}
        while plain(key) in taken:
            number += 1
            key = f"{name}, отзыв {number}.txt"
        save(self._folder / key, page)
        self._remember(key, stamp, page)
        if own or same:
            say(spelled_out(f"{item.student}: новый отзыв в файле «{key}»."))

    def _verdict_in(self, key: str) -> str:
        stored = self._stored.get(key, "").partition(" ")[2]
        return stored or _verdict((self._folder / key).read_bytes())

    def _remember(self, key: str, stamp: Stamp, page: bytes) -> None:
        self._stamps[key], self._stored[key] = stamp, f"{stamp} {_verdict(page)}"


def _verdict(page: bytes) -> str:
    """Return a checksum of a page's ticks and total, without its hints, which quote the date."""
    marks = re.findall(r"[✓✗?] [RC]\d|Выполнено: \d+|Итог: \w+", page.decode(errors="replace"))
    return checksum(mark.encode() for mark in marks)


def _page(row: Graded) -> bytes:
    page = io.StringIO(newline=os.linesep)
    print_one(Console(file=page, width=80, color_system=None, legacy_windows=False), row)
    if row.verdict.status in JUDGED:
        page.write(f"Итог: {STATUSES[row.verdict.status]}.\n")
    return page.getvalue().encode("utf-8-sig")


def _file_name(student: str) -> str:
    name = re.sub(r'[<>:"/\\|?*]', "_", spelled_out(" ".join(student.split())))
    if len(name) > 100 or len(name.encode()) > 200:  # paths differ at their ends
        name = f"{name[-40:].lstrip('. ')}-{zlib.crc32(name.encode()):08x}"
    return re.sub(_RESERVED, "_", name)
