"""Who handed in what: the students of a class, and the solution among each one's files."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath

from coursekit.base.errors import ROOT, UnusableInput, warn
from coursekit.base.text import one_line
from coursekit.commands.grade import book
from coursekit.commands.grade.pages import STAMPS_FILE
from coursekit.commands.grade.stamps import plain
from coursekit.runner.files import (
    Item,
    Unreadable,
    add_file,
    in_archive,
    is_skipped,
    load,
    on_disk,
    with_neighbours,
)

OURS = "solution_prompt_report.py"
STARTER = ROOT / "lesson_05" / "prompt_report_starter.py"
EXERCISES = ROOT / "lesson_05" / "exercises"
NOT_SOLUTIONS = ("course_model.py", "__init__.py")
_CODE = re.compile(r"(?i)(\.py(\.txt)?|\.ipynb)$")
_SOLUTION = re.compile(r"(?i)prompt[_ -]?report( ?\(\d+\)|-\d+)?(\.py|\.ipynb|\.txt)+")
# How an export names an entry: the student, their id, and the name of their file.
_MOODLE = re.compile(r"(.+?)_(\d+)_assignsubmission_(?:file|onlinetext)_?(.*)")
_EXPORTS = [
    _MOODLE,
    re.compile(r"(?i:late_)?(anon_([^\W_]{5}))_(?:\d+_)?(.*)"),  # Canvas, with names hidden
    # Canvas. `Иванов_101_2026_a.py` fits too, where 101 is a whole group's number.
    re.compile(r"(.+?)_(?i:late_)?([1-9]\d{2,})_(?:[1-9]\d{2,}_|(?=(?:link|text)\.html))(.*)"),
]
_LESSON = re.compile(r"(\d\d_|extra_|test_).*|coursekit\.py|conftest\.py")
_UNOPENED = re.compile(r"(?i)\.(rar|7z|tar|gz|tgz|docx?|odt|pdf|png|jpe?g|html?|exe|pyc|bin)$")

Files = dict[str, bytes]
Entries = dict[str, Callable[[], Iterable[Item]]]


class Missing(Exception):
    """Says in Russian that there is nothing to grade."""


@dataclass(frozen=True)
class Submission:
    student: str
    origin: Path  # the file, or the class's folder or archive
    open: Callable[[], tuple[Files, str]]  # returns the files, and which of them is the solution
    number: str = ""
    items: Callable[[], Iterable[Item]] = list  # as they were handed in
    entries: tuple[str, ...] = ()  # the names of the class's entries that are this student's

    @property
    def is_from_moodle(self) -> bool:
        return any(map(_MOODLE.fullmatch, self.entries))

    def path_of(self, name: str) -> str:
        """Return where a file stands in the export, with what that adds to its name."""
        top, _, rest = name.partition("/")
        entry = next((entry for entry in self.entries if entry.endswith(top)), top)
        return str(self.origin / entry / rest)


def single(path: Path, outputs: list[Path]) -> list[Submission]:
    """Return a file, or every script under a folder, each with what it needs from beside it."""
    if not path.exists():
        raise UnusableInput(f"Нет ни файла, ни папки «{path}».")
    found = [path]
    if path.is_dir():
        found = [file for file in sorted(path.rglob("*.[pP][yY]")) if _is_script(file, path)]
    if not found:
        raise UnusableInput(f"В папке {path} нет файлов .py.")
    for file in found:
        if not os.access(file, os.R_OK):
            raise UnusableInput(f"Файл {file} не открывается: нет прав на чтение.")
    return [
        Submission(
            str(file),
            file,
            partial(_with_neighbours, file, outputs),
            items=partial(on_disk, file, (file.name,)),
        )
        for file in found
    ]


def _is_script(file: Path, folder: Path) -> bool:
    is_hidden = any(map(is_skipped, file.relative_to(folder).parts))
    return file.is_file() and not is_hidden and file.name not in NOT_SOLUTIONS


def whole_class(path: Path, outputs: list[Path]) -> list[Submission]:
    """Return one submission for each student, however many entries the export gave them."""
    entries = _entries(path, outputs)
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)  # by the name and the id
    names: dict[tuple[str, str], str] = {}  # as they were first written
    in_moodle: dict[str, str] = {}  # by id, which there outlasts a change of surname
    for name in sorted(entries):
        if _SOLUTION.fullmatch(name):
            warn(
                "Каждый файл прочитан как работа отдельного студента. Если это файлы одного, "
                "проверьте его prompt_report.py без --class."
            )
        student = re.sub(r"(?i)(\.(py|ipynb|txt|zip|rar|7z|tar|gz|docx?|pdf))+$", "", name)
        number = ""
        if exported := _exported(name):
            student, number = exported[1], exported[2]
            if exported.re is _MOODLE:
                student = in_moodle.setdefault(number, student)
        elif _is_a_builder(name, entries[name]()):
            warn(
                f"«{one_line(name)}» пропущен: копия course_model.py ничьим решением не считается."
            )
            continue
        groups[plain(student), number].append(name)
        names.setdefault((plain(student), number), student.strip())
    if not groups:
        raise UnusableInput(f"В {path} нет ни одной работы.")
    namesakes = Counter(name for name, _ in groups)
    submissions = []
    for (name, number), own in groups.items():
        student = names[name, number]
        if number and namesakes[name] > 1:
            student += f" ({number})"
        items = partial(_joined, [entries[entry] for entry in own])
        chosen = partial(_chosen, items)
        submissions.append(Submission(student, path, chosen, number, items, tuple(own)))
    return submissions


def _is_a_builder(entry: str, items: Iterable[Item]) -> bool:
    """Tell a copy of `course_model.py` under a longer name, as Google Forms gives it."""
    if "course_model" not in entry or not entry.endswith(".py"):
        return False
    with suppress(Unreadable):
        return all(b"create_agent(" not in data for data in load(items).values())
    return False


def _exported(entry: str) -> re.Match[str] | None:
    return next(filter(None, (form.fullmatch(entry) for form in _EXPORTS)), None)


def _joined(entries: list[Callable[[], Iterable[Item]]]) -> Iterable[Item]:
    return chain.from_iterable(items() for items in entries)


def _entries(path: Path, outputs: list[Path]) -> Entries:
    if not path.exists():
        raise UnusableInput(f"Нет ни файла, ни папки «{path}».")
    if not path.is_dir():
        try:
            return _archive_entries(in_archive(path, str(path)))
        except Unreadable as error:
            raise UnusableInput(f"{error} Для --class нужна папка или zip.") from None
    inner = [p for p in path.iterdir() if not is_skipped(p.name) and p.resolve() not in outputs]
    named = {unicodedata.normalize("NFC", entry.name): entry for entry in inner}
    entries = _hand_ins({name: partial(on_disk, entry, (name,)) for name, entry in named.items()})
    lone = named[min(entries)] if len(entries) == 1 else None
    if lone and lone.is_dir() and _is_wrapping(lone.name, [item.name for item in lone.iterdir()]):
        return _entries(lone, outputs)
    return entries


def _archive_entries(items: list[Item]) -> Entries:
    grouped = defaultdict(list)
    for item in items:
        grouped[item.parts[0]].append(item)
    entries = _hand_ins({name: group.copy for name, group in grouped.items()})
    if len(entries) == 1:
        lone = min(entries)
        inside = [replace(item, parts=item.parts[1:]) for item in grouped[lone] if item.parts[1:]]
        if _is_wrapping(lone, list({item.parts[0] for item in inside})):
            return _archive_entries(inside)
    return entries


def _hand_ins(entries: Entries) -> Entries:
    others = {name for name, items in entries.items() if _is_our_output(items())}
    return {name: entries[name] for name in entries.keys() - others - set(NOT_SOLUTIONS)}


def _is_our_output(items: Iterable[Item]) -> bool:
    """Tell whether an entry is an earlier gradebook or folder of pages."""
    with suppress(OSError, Unreadable):
        for item in items:
            if item.read and len(item.parts) == 1:
                is_csv = ".csv" in item.parts[0].lower() and item.size <= book.MAX_BYTES
                return is_csv and bool(book.parse(item.read()))
            if item.parts[1:] == (STAMPS_FILE,):
                return True
    return False


def _is_wrapping(folder: str, names: list[str]) -> bool:
    """Tell whether a lone folder holds the class, and is not one student's."""
    if not names or _exported(folder):
        return False
    solutions = [name for name in names if _SOLUTION.fullmatch(name)]
    if len(solutions) == 1 or {"lesson_05", "main.py"} & set(names):
        warn(
            f"Папка «{one_line(folder)}» прочитана как работа одного студента. Если в ней работы "
            "разных, укажите в --class её саму; архив для этого распакуйте."
        )
        return False
    return True


def _with_neighbours(file: Path, outputs: list[Path]) -> tuple[Files, str]:
    if file.suffix.lower() == ".zip":
        return _chosen(partial(on_disk, file, (file.name,)))
    ours = {output.name for output in outputs if output.parent == file.parent.resolve()}
    files = with_neighbours(file.parent, file.name, {})
    return {path: files[path] for path in files if path.split("/")[0] not in ours}, file.name


def _chosen(items: Callable[[], Iterable[Item]]) -> tuple[Files, str]:
    files = _under_own_names(load(items()))
    found = [path for path in files if _SOLUTION.fullmatch(PurePosixPath(path).name)]
    found = found or _candidates(files)
    if len({files[path] for path in found}) > 1:
        raise Unreadable(f"Решением может быть любой из файлов: {', '.join(found[:5])}.")
    if found:
        return files, found[0]
    is_fork = _is_fork(files)
    for path, data in files.items():
        if is_fork and _is_in_our_folder(PurePosixPath(path)):
            continue
        is_lone_binary = len(files) == 1 and b"\0" in data
        is_code_as_text = path.endswith(".txt") and b"create_agent" in data
        if is_lone_binary or is_code_as_text or _UNOPENED.search(path):
            raise Unreadable(f"Файла .py или .ipynb с решением нет, а {path} проверка не читает.")
    raise Missing("Файла с решением нет.")


def _under_own_names(handed: Files) -> Files:
    """Return the files without what an export has added to their names."""
    code = b"\n".join(data for path, data in handed.items() if _CODE.search(path))
    modules = imported(code)
    files: Files = {}
    for path, data in handed.items():
        top, *rest = path.split("/")
        if (exported := _exported(top)) and exported[3]:  # a student's files may come apart
            top = exported[3]
            # Canvas makes `tools-1.py` of a file that is handed in again. The code knows its name.
            own = re.sub(r"-\d+(?=\.\w+$)", "", top)
            is_wanted = own.removesuffix(".py") in modules or own.encode() in code
            if exported.re is not _MOODLE and is_wanted and top.encode() not in code:
                top = own
        add_file(files, "/".join([top, *rest]), data)
    return files


def _is_fork(files: Files) -> bool:
    names = [PurePosixPath(path).name for path in files if _CODE.search(path)]
    return len(names) > 2 and any(map(_LESSON.fullmatch, names))


def _is_in_our_folder(path: PurePosixPath) -> bool:
    return not {"coursekit", "tests", "scripts"}.isdisjoint(path.parts[1:-1])


def _candidates(files: Files) -> list[str]:
    paths = [PurePosixPath(path) for path in files if _CODE.search(path)]
    is_fork = _is_fork(files)

    def is_lessons(path: PurePosixPath) -> bool:
        if is_fork and (path.name == OURS or _is_in_our_folder(path)):
            return True
        if path.parent.name == EXERCISES.name and (EXERCISES / path.name).exists():
            return True
        if path.name == STARTER.name:  # whatever its line ends
            return files[str(path)].split() == STARTER.read_bytes().split()
        is_example = len(path.parts) > 1 and _LESSON.fullmatch(path.name)
        return bool(is_example) and b"viewer" not in files[str(path)]

    own = [path for path in paths if path.name not in NOT_SOLUTIONS and not is_lessons(path)]
    helpers = {name for path in own for name in imported(files[str(path)]) - {path.stem}}
    mains = [str(path) for path in own if path.stem not in helpers] or list(map(str, own))
    agents = [path for path in mains if b"create_agent" in files[path] or b"viewer" in files[path]]
    return agents or mains


def imported(source: bytes) -> set[str]:
    """Return every name in the file's import lines."""
    lines = re.findall(r"(?m)^[ \t\"]*(?:import|from) ([\w., ]+)", source.decode(errors="replace"))
    return set(re.findall(r"\w+", " ".join(lines)))
