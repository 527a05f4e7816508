"""A stamp says which student and which files a row or a page was written for."""

import functools
import hashlib
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from coursekit.commands.grade.verdict import Graded


def checksum(contents: Iterable[bytes]) -> str:
    """Return a short hash of files, whatever their names and order."""
    each = sorted({hashlib.sha256(data).digest() for data in contents})
    return hashlib.sha256(b"".join(each)).hexdigest()[:10]


@functools.lru_cache(maxsize=10_000)
def plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).lstrip("' ").casefold().split())


def name_hash(name: str) -> str:
    return checksum([plain(name).encode(errors="replace")])


class Stamp(NamedTuple):
    name: str  # a checksum of it
    number: str  # the student's id, if the hand-in had one
    files: str

    @classmethod
    def of(cls, row: Graded) -> "Stamp":
        return cls(name_hash(row.name), row.number, row.checksum)

    @classmethod
    def read(cls, text: str) -> "Stamp | None":
        found = re.fullmatch(r"w([0-9a-f]{10})-(\w*)-([0-9a-f]{10})", text.strip())
        return cls(*found.groups()) if found else None

    def __str__(self) -> str:  # the letter keeps a spreadsheet from reading a number
        return f"w{self.name}-{self.number}-{self.files}"
