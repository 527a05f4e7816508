"""Which rows of a gradebook are one student's. In doubt they are split, and a line says so."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from coursekit.commands.grade.book import FILE, STAMP, STUDENT, Row
from coursekit.commands.grade.stamps import name_hash, plain
from coursekit.commands.grade.verdict import Graded

# A name's hash and an id. The id is None for a row with no stamp, whose student may have had any.
Key = tuple[str, str | None]
ANY_NAME = ""  # Moodle's id is the same student's under any name


class Student(NamedTuple):
    name: str
    number: str
    rows: list[Row]


class Roster:
    def __init__(self, rows: list[Row]) -> None:
        self._exported = {key for r in rows if r.stamp and r.stamp.number for key in _keys(r)}
        self._rows: dict[Key, list[Row]] = {}  # all of a student's keys lead to one list
        for row in rows:
            if row[STUDENT] or row.stamp:
                self.add(row)

    def add(self, row: Row) -> None:
        found = {id(rows): rows for key in self._keys(row) if (rows := self._rows.get(key))}
        own, *others = found.values() or [[]]
        joined = [row, *(other for rows in others for other in rows)]  # it may link two students
        own += joined
        self._rows |= {key: own for item in joined for key in self._keys(item)}

    def stamp(self, row: Row, values: dict[str, str]) -> None:
        """Fill in the row's stamp, from which on it is found by that."""
        self._rows[_keys(row)[0]].remove(row)
        row.fill(values)
        self.add(row)

    def rows_of(self, item: Graded) -> list[Row]:
        name = name_hash(item.name)
        keys: list[Key] = [(name, item.number), (name, None)]
        if item.is_from_moodle:
            keys.append((ANY_NAME, item.number))
        return list({row: None for key in keys for row in self._rows.get(key, [])})

    def students(self) -> list[Student]:
        """A row with no stamp goes to the one student who has its name."""
        known = {id(rows): rows for key, rows in self._rows.items() if key[1] is not None}
        by_name = defaultdict(set)
        for (name, number), rows in self._rows.items():
            if rows and number is not None:
                by_name[name].add(id(rows))
        for (name, number), rows in self._rows.items():
            if number is None:
                owner = min(by_name[name]) if len(by_name[name]) == 1 else id(rows)
                known[owner] = known.get(owner, []) + rows
        return [self._student(rows) for rows in known.values() if rows]

    def _student(self, rows: list[Row]) -> Student:
        """Prefer a name that the teacher has corrected, and an id that the teacher has given."""
        rows = sorted(rows, key=lambda row: (row.attempt, row[STAMP], row.place))
        names = [(self._joined_to(row) or name_and_id(row))[0] for row in rows]
        corrected = [
            name
            for name, row in zip(names, rows, strict=True)
            if name and row.stamp and name_hash(name) != row.stamp.name
        ]
        given = [joined[1] for row in rows if (joined := self._joined_to(row))]
        number = max(given or [name_and_id(row)[1] for row in rows])
        return Student((corrected or names)[-1], number, rows)

    def _joined_to(self, row: Row) -> tuple[str, str] | None:
        """Return «Ли (101)» as a name and an id, if an export gave them: 214 may be a group."""
        name, number = _split(name_and_id(row)[0])
        return (name, number) if (name_hash(name), number) in self._exported else None

    def _keys(self, row: Row) -> list[Key]:
        joined = self._joined_to(row)
        return [*_keys(row), (name_hash(joined[0]), joined[1])] if joined else _keys(row)


def name_and_id(row: Row) -> tuple[str, str]:
    """Return the name as the teacher left it, and the id that the hand-in had."""
    name, stamp = row[STUDENT].lstrip("'"), row.stamp
    if stamp:
        return name.removesuffix(f" ({stamp.number})"), stamp.number
    name, number = _split(name)
    return name, number or _moodle_id(row)


def _split(name: str) -> tuple[str, str]:
    found = re.fullmatch(r"(.*) \((\d+)\)", name)
    return (found[1], found[2]) if found else (name, "")


def doubts(students: Iterable[tuple[str, str]]) -> list[str]:
    """Return a line for each name, and each id, that several students have."""
    alike = defaultdict(list)
    for name, number in sorted(students):
        shown = f"{name} ({number})" if number else name
        alike["имя у них одно", plain(_split(name)[0])].append(shown)
        if number:
            alike["номер у них один", number].append(shown)
    return [
        f"Считаю разными студентами, хотя {shared}: {', '.join(names)}."
        for (shared, _), names in alike.items()
        if len(names) > 1
    ]


def _keys(row: Row) -> list[Key]:
    (name, number), stamp = name_and_id(row), row.stamp
    if not number:  # two rows with no id are joined by one name with any number
        name, number = _split(name)
    keys: list[Key] = [(stamp.name, stamp.number)] if stamp else []
    if number and name:
        keys.append((name_hash(name), number))
    if number and number == _moodle_id(row):
        keys.append((ANY_NAME, number))
    return keys or [(name_hash(name), None)]


def _moodle_id(row: Row) -> str:
    found = re.search(r"_(\d+)_assignsubmission_", row[FILE])
    return found[1] if found else ""
