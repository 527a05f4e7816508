"""A page of feedback for each student. It is replaced only for a changed hand-in."""

import io
import json
import os
import re
import zlib
from pathlib import Path

from rich.console import Console

from coursekit.base.errors import UnusableInput, say
from coursekit.base.text import back_up, save, spelled_out
from coursekit.commands.grade.report import JUDGED, STATUSES, print_one
from coursekit.commands.grade.stamps import Register, has_changed, stamp
from coursekit.commands.grade.verdict import Graded

STAMPS_FILE = "coursekit-stamps.json"  # apart from the pages, which students get as they are
KEPT = (
    "Отзывы оставлены как были ({}): неизвестно, по этим ли работам они написаны. "
    "Чтобы получить новый отзыв, уберите прежний из папки."
)
_RESERVED = r"(?i)^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))"  # names that Windows refuses


def read_stamps(folder: Path) -> dict[str, str]:
    file = folder / STAMPS_FILE
    try:
        return {name: str(value) for name, value in json.loads(file.read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except (ValueError, AttributeError):
        raise UnusableInput(
            f"--feedback: файл {file} повреждён. Удалите его: отзывы останутся целы."
        ) from None


def write_pages(folder: Path, graded: list[Graded], replaced: list[Graded]) -> None:
    """Write the pages. `replaced` are the students whose rows in the gradebook were."""
    stamps, stored = read_stamps(folder), sorted(folder.glob("*.txt"))
    register = Register((path.stem, stamps.get(path.name, "")) for path in stored)
    unsure = []
    try:
        for row in graded:
            name, page = _file_name(row.student), _page(row)
            place = register.take(row, name)
            path = (
                folder / f"{register.new_name(row, name)}.txt" if place is None else stored[place]
            )
            old = path.read_bytes() if path.exists() else None
            if old is None:
                save(path, page)
            elif row in replaced or has_changed(row, stamps.get(path.name, "")):
                say(
                    spelled_out(
                        f"Отзыв записан заново: {row.student}. Прежний: {back_up(path, old)}"
                    )
                )
                save(path, page)
            elif path.name in stamps:
                continue
            elif old != page:
                unsure.append(row.student)
            stamps[path.name] = stamp(row)
    finally:
        save(folder / STAMPS_FILE, json.dumps(stamps, indent=1).encode())
    if unsure:
        say(spelled_out(KEPT.format(", ".join(unsure))))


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
