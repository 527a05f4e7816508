"""A stamp says whose hand-in a row or a page was written for, and whether that has changed."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

from coursekit.commands.grade.verdict import Graded

_STAMP = re.compile(r"w(\w+)-(\d*)-(\w+)")  # the letter keeps a spreadsheet from reading a number


def checksum(contents: Iterable[bytes]) -> str:
    """Return a short hash of files, whatever their names and order."""
    each = sorted({hashlib.sha256(data).digest() for data in contents})
    return hashlib.sha256(b"".join(each)).hexdigest()[:10]


def stamp(row: Graded) -> str:
    name = _plain(row.student.removesuffix(f" ({row.number})"))
    return f"w{checksum([name.encode(errors='replace')])}-{row.number}-{row.checksum}"


def has_changed(row: Graded, stored: str) -> bool:
    """Tell whether the hand-in is known to be another one. With no stamp, it is not known."""
    found = _STAMP.fullmatch(stored.strip())
    return bool(found and found[3] != row.checksum and not row.verdict.missing)


class Register:
    """Finds a student among stored rows or pages: by stamp, or by name where there is none."""

    def __init__(self, names_and_stamps: Iterable[tuple[str, str]]) -> None:
        self._places: dict[str, list[tuple[str, int]]] = {}
        self._names = set()
        for place, (name, stored) in enumerate(names_and_stamps):
            found = _STAMP.fullmatch(stored.strip())
            key, number = (found[1], found[2]) if found else (_plain(name), "")
            self._places.setdefault(key, []).append((number, place))
            self._names.add(_plain(name))

    def take(self, row: Graded, name: str) -> int | None:
        for key in (stamp(row)[1:].partition("-")[0], _plain(name)):
            places = self._places.get(key, [])
            for number, place in sorted(places, key=lambda item: item[0] != row.number):
                if number == row.number or not number or not row.number:  # and not a namesake
                    places.remove((number, place))
                    return place
        return None

    def new_name(self, row: Graded, name: str) -> str:
        """Return a name that no other row or page has."""
        while _plain(name) in self._names:
            name += f" ({row.number or 2})"
        self._names.add(_plain(name))
        return name


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).lstrip("' ").casefold().split())
