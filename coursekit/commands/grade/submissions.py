"""Who handed in what: the students of a class, and the solution among each one's files."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path, PurePosixPath

from coursekit.base.errors import UnusableInput
from coursekit.harness.files import (
    Item,
    Unreadable,
    in_archive,
    is_skipped,
    load,
    on_disk,
    with_neighbours,
)

OURS = "solution_prompt_report.py"
NOT_SOLUTIONS = ("course_model.py", "__init__.py")
_CODE = re.compile(r"(?i)(\.py(\.txt)?|\.ipynb)$")
_SOLUTION = re.compile(r"(?i)prompt[_ -]?report( ?\(\d+\))?(\.py|\.ipynb|\.txt)+")
_MOODLE = re.compile(r"(.+?)_(\d+)_assignsubmission_(?:file|onlinetext)_?(.*)")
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


def single(path: Path) -> list[Submission]:
    """A file, or every script under a folder, each with what it needs from beside it."""
    if not path.exists():
        raise UnusableInput(f"Нет ни файла, ни папки «{path}».")
    found = (
        [path]
        if not path.is_dir()
        else [
            file
            for file in sorted(path.rglob("*.[pP][yY]"))
            if file.is_file()
            and file.name not in NOT_SOLUTIONS
            and not any(map(is_skipped, file.relative_to(path).parts))
        ]
    )
    if not found:
        raise UnusableInput(f"В папке {path} нет файлов .py.")
    for file in found:
        if not os.access(file, os.R_OK):
            raise UnusableInput(f"Файл {file} не открывается: нет прав на чтение.")
    return [Submission(str(file), file, partial(_with_neighbours, file)) for file in found]


def whole_class(path: Path, outputs: list[Path]) -> list[Submission]:
    """One submission for each student, however many entries the export gave them."""
    groups: dict[tuple[str, str], list[Iterable[Item]]] = defaultdict(list)
    for name, items in sorted(_entries(path, outputs).items()):
        moodle = _MOODLE.fullmatch(name)
        plain = re.sub(r"(?i)(\.(py|ipynb|txt|zip|rar|7z|tar|gz|docx?|pdf))+$", "", name)
        groups[(moodle[1], moodle[2]) if moodle else (plain, "")].append(items())
    if not groups:
        raise UnusableInput(f"В {path} нет ни одной работы.")
    namesakes = Counter(name for name, _ in groups)
    return [
        Submission(
            f"{name} ({number})" if number and namesakes[name] > 1 else name,
            path,
            partial(_chosen, chain(*items)),
        )
        for (name, number), items in groups.items()
    ]


def _entries(path: Path, outputs: list[Path]) -> Entries:
    if path.is_dir():
        ours = [output.resolve() for output in outputs]
        inner = [p for p in path.iterdir() if not is_skipped(p.name) and p.resolve() not in ours]
        if len(inner) == 1 and inner[0].is_dir():
            names = [item.name for item in inner[0].iterdir()]
            if _is_wrapping(inner[0].name, names):
                return _entries(inner[0], outputs)
        named = {
            unicodedata.normalize("NFC", p.name): p for p in inner if p.name not in NOT_SOLUTIONS
        }
        return {name: partial(on_disk, entry, (name,)) for name, entry in named.items()}
    if not path.exists():
        raise UnusableInput(f"Нет ни файла, ни папки «{path}».")
    try:
        items = in_archive(path, str(path))
    except Unreadable as error:
        raise UnusableInput(f"{error} Для --class нужна папка или zip.") from None
    while len(tops := {item.parts[0] for item in items}) == 1:
        inside = [replace(item, parts=item.parts[1:]) for item in items if item.parts[1:]]
        if not _is_wrapping(tops.pop(), [item.parts[0] for item in inside]):
            break
        items = inside
    grouped = defaultdict(list)
    for item in items:
        grouped[item.parts[0]].append(item)
    return {name: group.copy for name, group in grouped.items() if name not in NOT_SOLUTIONS}


def _is_wrapping(folder: str, names: list[str]) -> bool:
    """A lone folder holds the class, unless it is plainly one student's."""
    own = any(_SOLUTION.fullmatch(name) or name in ("lesson_05", "main.py") for name in names)
    return bool(names) and not own and not _MOODLE.fullmatch(folder)


def _with_neighbours(file: Path) -> tuple[Files, str]:
    if file.suffix.lower() == ".zip":
        return _chosen(on_disk(file, (file.name,)))
    return with_neighbours(file.parent, file.name, {}), file.name


def _chosen(items: Iterable[Item]) -> tuple[Files, str]:
    files = {}
    for path, data in load(items).items():
        top, *rest = path.split("/")
        moodle = _MOODLE.fullmatch(top)  # a student's files may come as separate entries
        files["/".join([moodle[3], *rest] if moodle and moodle[3] else [top, *rest])] = data
    found = [path for path in files if _SOLUTION.fullmatch(PurePosixPath(path).name)]
    found = found or list(_candidates(files))
    if len({files[path] for path in found}) > 1:
        raise Unreadable(f"Решением может быть любой из файлов: {', '.join(found[:5])}.")
    if found:
        return files, found[0]
    for path, data in files.items():
        lone = len(files) == 1 and b"\0" in data
        if lone or _UNOPENED.search(path) or path.endswith(".txt") and b"create_agent" in data:
            raise Unreadable(f"Файла .py или .ipynb с решением нет, а {path} проверка не читает.")
    raise Missing("Файла с решением нет.")


def _candidates(files: Files) -> Iterator[str]:
    names = {path: PurePosixPath(path).name for path in files if _CODE.search(path)}
    is_fork = any(_LESSON.fullmatch(name) for name in names.values()) and len(names) > 2
    code = [
        path
        for path, name in names.items()
        if name not in NOT_SOLUTIONS
        and not (
            is_fork
            and (name == OURS or {"coursekit", "tests", "scripts"} & set(path.split("/")[1:-1]))
        )
        and not ("/" in path and _LESSON.fullmatch(name) and b"viewer" not in files[path])
    ]
    mains = [
        path for path in code if not any(imports(files[o], path) for o in code if o != path)
    ] or code
    agents = [path for path in mains if b"create_agent" in files[path] or b"viewer" in files[path]]
    yield from agents or mains


def imports(source: bytes, module: str) -> bool:
    return PurePosixPath(module).stem in _imported(source)


@lru_cache(maxsize=256)
def _imported(source: bytes) -> set[str]:
    lines = re.findall(r"(?m)^[ \t\"]*(?:import|from) ([\w., ]+)", source.decode(errors="replace"))
    return set(re.findall(r"\w+", " ".join(lines)))
