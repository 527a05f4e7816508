"""Where the examples are, and which one a name means."""

import re
from pathlib import Path

from coursekit.base.errors import ROOT, UnusableInput


def lesson_folder() -> Path:
    """Return `lesson_05` of the clone that the user stands in, or else the installed one."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / "lesson_05" / "course_model.py").is_file() and (folder / "coursekit").is_dir():
            return folder / "lesson_05"
    return ROOT / "lesson_05"


def numbered() -> list[Path]:
    return sorted(lesson_folder().glob("[0-9][0-9]_*.py"))


def every_example() -> list[Path]:
    folder = lesson_folder()
    # A server is started by its client, and by itself would wait for ever.
    extras = [path for path in folder.glob("extra_*.py") if not path.stem.endswith("_server")]
    return [*numbered(), *sorted(extras), *sorted(folder.glob("solution_*.py"))]


def find_example(name: str) -> Path:
    """Accept `2`, `02`, `02_window`, `02_window.py` or `extra_store`."""
    wanted = name.removesuffix(".py").zfill(2)
    examples = every_example()
    for path in examples:
        if wanted == path.stem or (wanted.isdigit() and wanted == path.stem[:2]):
            return path
    known = ", ".join(path.stem for path in examples)
    raise UnusableInput(f"Нет ни файла, ни примера «{name}». Примеры: {known}.")


def find_script(name: str) -> Path:
    """Accept a path to any script, or the name of an example."""
    return Path(name).resolve() if Path(name).is_file() else find_example(name)


def is_our_builder(path: Path) -> bool:
    """Tell this project's `course_model.py`, or its forwarder, from a lesson's own."""
    return path.is_file() and bool(
        re.search(rb"from coursekit\.|_builder\.build_model", path.read_bytes())
    )
