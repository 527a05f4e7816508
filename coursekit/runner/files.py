"""Reads the files that a script is run with, from a folder or from archives, within limits."""

import functools
import hashlib
import io
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import IO

from coursekit.base.errors import UnusableInput
from coursekit.base.text import decode
from coursekit.runner.examples import is_our_builder

MAX_BYTES, MAX_FILES = 20 * 2**20, 2000  # of one hand-in, unpacked
MAX_ARCHIVES, MAX_DEPTH = 200 * 2**20, 3  # archives are larger, as they may hold a `.venv`
_SKIPPED = {"venv", "site-packages", "node_modules", "__pycache__", "__macosx"}
_SKIPPED |= {"thumbs.db", "desktop.ini"}
_UTF8_FLAG = 0x800
_BROKEN = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError, EOFError, ValueError)


class Unreadable(UnusableInput):
    """Says in Russian why a hand-in cannot be opened."""


@dataclass(frozen=True)
class Item:
    parts: tuple[str, ...]
    size: int
    read: Callable[[], bytes] | None  # None for a folder


def is_skipped(name: str) -> bool:
    return name.startswith(".") or name.endswith(".env") or name.lower() in _SKIPPED


def on_disk(path: Path, parts: tuple[str, ...]) -> Iterator[Item]:
    """Yield a file, or a folder and all that is in it. Links inside a folder are not followed."""
    if not path.is_dir():
        yield Item(parts, path.stat().st_size, path.read_bytes if path.is_file() else bytes)
        return
    yield Item(parts, 0, None)
    if (path / "pyvenv.cfg").exists():
        return
    for name in sorted(inner.name for inner in path.iterdir()):
        if not is_skipped(name) and not (path / name).is_symlink():
            yield from on_disk(path / name, (*parts, unicodedata.normalize("NFC", name)))


def in_archive(file: Path | IO[bytes], name: str) -> list[Item]:
    try:
        archive = zipfile.ZipFile(file)
    except (*_BROKEN, NotImplementedError):
        raise Unreadable(f"Архив {name} повреждён или это не zip.") from None
    # Windows writes names in the console's code page, and macOS in UTF-8 with no flag.
    members = archive.infolist()
    raw = {m: m.orig_filename.encode("cp437") for m in members if not m.flag_bits & _UTF8_FLAG}
    sample = [name for name in raw.values() if not name.isascii()][:200]
    found = decode(b" ".join(sample), ["utf_8", "cp866"])
    items = []
    for member in members:
        path = member.filename
        if found and member in raw:
            path = raw[member].decode(found.encoding, "replace")
        # No name may lead out of the folder that it is unpacked into.
        parts = re.split(r"[/\\]", unicodedata.normalize("NFC", re.sub(r"[:\0]", "_", path)))
        kept = tuple(part for part in parts if part.strip(". "))
        if kept and not any(map(is_skipped, kept)):
            read = functools.partial(_member, archive, member) if parts[-1] else None
            items.append(Item(kept, member.file_size, read))
    return items


def load(items: Iterable[Item]) -> dict[str, bytes]:
    """Return the files by their paths. An archive becomes a folder of the same name."""
    files: dict[str, bytes] = {}
    entries = count = unpacked = packed = 0

    def take(item: Item, depth: int) -> None:
        nonlocal entries, count, unpacked, packed
        name = "/".join(item.parts)
        is_archive = name.lower().endswith(".zip") and item.read
        entries += 1
        if is_archive:
            packed += item.size
        elif item.read:
            count += 1
            unpacked += item.size
        has_too_many = count > MAX_FILES or entries > 5 * MAX_FILES  # with folders and archives
        if has_too_many or unpacked > MAX_BYTES or packed > MAX_ARCHIVES:
            limit = f"{MAX_BYTES >> 20} МБ и {MAX_FILES} файлов, архивы до {MAX_ARCHIVES >> 20} МБ"
            raise Unreadable(f"Работа слишком велика: предел {limit}.")
        if item.read and not is_archive:
            add_file(files, name, item.read())
        elif item.read:
            if depth == MAX_DEPTH:
                raise Unreadable(f"Архивы вложены друг в друга глубже {MAX_DEPTH} раз.")
            for inner in in_archive(io.BytesIO(item.read()), item.parts[-1]):
                take(replace(inner, parts=item.parts + inner.parts), depth + 1)

    try:
        for item in items:
            take(item, 0)
    except OSError as error:  # this computer's fault, and not the hand-in's
        raise UnusableInput(f"Файл {error.filename} не открывается: {error.strerror}.") from None
    return files


def add_file(files: dict[str, bytes], name: str, data: bytes) -> None:
    if files.setdefault(name, data) != data:
        raise Unreadable(f"Под именем {name} сданы два разных файла. Это один студент?")


def as_they_are(items: Iterable[Item]) -> list[bytes]:
    """Return a hash of each file of a hand-in that `load` refused. Past the limits, its size."""
    found, total = [], 0
    for item in islice((item for item in items if item.read), MAX_FILES):
        total += item.size
        found.append(str(item.size).encode())
        if item.read and total <= MAX_ARCHIVES:
            with suppress(Unreadable):
                found[-1] = hashlib.sha256(item.read()).digest()
    return found


def with_neighbours(folder: Path, script: str, given: dict[str, bytes]) -> dict[str, bytes]:
    """Return a script, the neighbours that it names, and those that they name.

    Its folder may be Downloads or hold a whole class, so it is not copied whole. `given` files
    are taken in place of those on disk.
    """

    def read(name: str) -> dict[str, bytes]:
        return {name: given[name]} if name in given else load(on_disk(folder / name, (name,)))

    beside = [path for path in folder.iterdir() if not path.is_symlink() and path.suffix != ".zip"]
    names = {path.name for path in beside if not is_skipped(path.name)} | given.keys()
    if "course_model.py" in names - given.keys() and is_our_builder(folder / "course_model.py"):
        names.remove("course_model.py")  # it needs its repository, and a run finds it there
    files = read(script)
    rest = {name: _words(name.partition(".")[0]) for name in sorted(names - {script, "coursekit"})}
    unread = list(files.values())
    while unread:
        mentioned = _words(unread.pop().decode(errors="replace"))
        for name, words in list(rest.items()):
            if words and words <= mentioned:
                del rest[name]
                try:
                    new = read(name)
                except (
                    UnusableInput
                ):  # it may only share a word; if it is needed, the run will say so
                    continue
                if sum(map(len, (files | new).values())) > MAX_BYTES:
                    continue
                files |= new
                unread += [data for path, data in new.items() if path.endswith(".py")]
    return files


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except (*_BROKEN, RuntimeError):
        raise Unreadable("Архив повреждён, закрыт паролем или сжат редким способом.") from None
