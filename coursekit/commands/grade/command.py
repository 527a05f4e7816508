"""Finds the solutions, grades them, and prints the report."""

from pathlib import Path

from coursekit.base.errors import UnusableInput
from coursekit.commands.grade.pool import grade_all
from coursekit.commands.grade.report import print_class, print_json, print_one
from coursekit.commands.terminal import make_console, progress

MAX_TIMEOUT = 3600
NOT_SOLUTIONS = ("course_model.py", "__init__.py")


def command(paths: list[str], timeout: float, as_json: bool) -> int:
    if not 0 < timeout <= MAX_TIMEOUT:
        raise UnusableInput(f"--timeout: нужно число секунд больше 0 и не больше {MAX_TIMEOUT}.")
    # All are read before any is run, so that none can rewrite another.
    sources = {file: _read(file) for path in map(Path, paths) for file in _solutions(path)}
    ready = dict(progress(grade_all(sources, timeout), "Проверка", len(sources)))
    verdicts = {path: ready[path] for path in sources}
    if as_json:
        print_json(verdicts)
    elif len(paths) == 1 and Path(paths[0]) in verdicts:
        print_one(make_console(), *next(iter(verdicts.items())))
    else:
        print_class(make_console(), verdicts)
    return 0 if all(verdict.passed for verdict in verdicts.values()) else 1


def _solutions(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*.[pP][yY]"))
        if file.is_file()
        and file.name not in NOT_SOLUTIONS
        and not any(map(_is_not_a_students, file.relative_to(path).parts))
    ]
    if not found:
        raise UnusableInput(f"В папке {path} нет файлов .py.")
    return found


def _is_not_a_students(name: str) -> bool:
    return name.startswith(".") or name in ("venv", "site-packages", "__MACOSX")


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        raise UnusableInput(f"Нет ни файла, ни папки «{file}».") from None
    except OSError as error:
        raise UnusableInput(f"Файл {file} не открывается: {error.strerror}.") from None
