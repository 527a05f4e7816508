"""A page of feedback for each attempt. A page that is written is never changed."""

import io
import json
import os
import re
import zlib
from collections import defaultdict
from pathlib import Path

from rich.console import Console

from coursekit.base.errors import UnusableInput, say
from coursekit.base.saving import save
from coursekit.base.text import spelled_out
from coursekit.commands.grade.report import STATUSES, print_one
from coursekit.commands.grade.stamps import Stamp, checksum, plain
from coursekit.commands.grade.verdict import JUDGED, Attempt, Graded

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
        self._taken = {plain(path.name) for path in folder.iterdir()}
        self._unstamped: dict[str, str] = {}  # by the student's name
        self._stamps: dict[str, dict[str, Stamp]] = defaultdict(dict)  # by an id, or else a name
        self._ids: dict[str, set[str]] = defaultdict(set)  # by a name's hash
        for path in sorted(folder.glob("*.txt")):
            if stamp := Stamp.read(self._stored.get(path.name, "").partition(" ")[0]):
                self._index(path.name, stamp)
            else:
                self._unstamped[plain(path.stem)] = path.name

    def write(self, attempts: list[Attempt]) -> None:
        """Write every page that can be written, and then raise the first failure."""
        new = [(item.graded, *found) for item in attempts if (found := self._new_page(item))]
        # First: a stamp with no page is passed over, so the next run writes what Ctrl+C left out.
        save(self._file, json.dumps(self._stored, indent=1).encode())
        failures = []
        for item, key, page in new:
            try:
                save(self._folder / key, page)
            except OSError as error:
                say(spelled_out(f"Отзыв не записан: {item.student}."))
                failures.append(error)
                continue
            if re.search(r", (попытка|отзыв) \d+\.txt$", key):
                say(spelled_out(f"{item.student}: новый отзыв в файле «{key}»."))
        if failures:
            raise failures[0]

    def _new_page(self, attempt: Attempt) -> tuple[str, bytes] | None:
        """Return the name and the text of its page, unless it has one."""
        item = attempt.graded
        stamp, page = Stamp.of(item)._replace(files=attempt.checksum), _page(item)
        own = self._stamps[stamp.number or stamp.name]
        own = {key: own[key] for key in own if item.is_from_moodle or own[key].name == stamp.name}
        same = [key for key in own if own[key].files in (stamp.files, *item.checksums)]
        if any(self._stands_for(key, attempt, page) for key in same):
            return None
        key = self._unstamped.get(plain(_file_name(item.student)))
        if key and not same and self._stands_for(key, attempt, page):
            del self._unstamped[plain(key[:-4])]
            self._remember(key, stamp, page)
            return None
        if own and not item.has_files:
            return None
        name = _file_name(item.name_beside(self._ids[stamp.name]))
        count = attempt.number or len({stamp.files} | {other.files for other in own.values()})
        if count > 1:
            name += f", попытка {count}"
        key, number = f"{name}.txt", 1
        while plain(key) in self._taken:
            number += 1
            key = f"{name}, отзыв {number}.txt"
        self._taken.add(plain(key))
        self._remember(key, stamp, page)
        return key, page

    def _stands_for(self, key: str, attempt: Attempt, page: bytes) -> bool:
        """Tell whether the written page makes a new one needless."""
        if attempt.is_settled:
            return True
        stored = self._stored.get(key, "").partition(" ")[2]
        return (stored or _verdict((self._folder / key).read_bytes())) == _verdict(page)

    def _remember(self, key: str, stamp: Stamp, page: bytes) -> None:
        self._stored[key] = f"{stamp} {_verdict(page)}"
        self._index(key, stamp)

    def _index(self, key: str, stamp: Stamp) -> None:
        self._stamps[stamp.number or stamp.name][key] = stamp
        self._ids[stamp.name].add(stamp.number)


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
