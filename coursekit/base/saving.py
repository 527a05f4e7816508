"""Saves a user's file in one step, so that a full disk or Ctrl+C leaves the old one whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def check_writable(path: Path) -> None:
    """Raise the OSError that `save` would, as far as that can be known beforehand."""
    with _draft_of(path):
        pass


def save(path: Path, data: bytes) -> None:
    with _draft_of(path) as draft:
        draft.write_bytes(data)
        draft.replace(path.resolve())


def back_up(path: Path, data: bytes) -> Path:
    """Save a file's content as `NAME.bak`, or `NAME.2.bak` and so on: no backup is replaced."""
    backup, number = path.with_name(f"{path.name}.bak"), 1
    while os.path.lexists(backup):
        number += 1
        backup = path.with_name(f"{path.name}.{number}.bak")
    save(backup, data)
    shutil.copymode(path, backup)
    return backup


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make another process wait with this file, or its save would drop what this one adds."""
    from filelock import FileLock  # students who only run the examples do not have it

    check_writable(path)  # or filelock would make the folder, and name its own file in an error
    target = path.resolve()
    lock = target.with_name(f".{target.name}.lock")
    with FileLock(lock):
        try:
            yield
        finally:
            # Whoever waits sees that it is gone, and makes another. On Windows filelock removes it.
            with suppress(OSError):
                lock.unlink()


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    """Yield an empty file beside the target. One from `tempfile` would be private to its owner."""
    target = path.resolve()
    # Hidden, so that one which a killed process leaves among the hand-ins is no student.
    draft = target.with_name(f".coursekit-{os.urandom(8).hex()}")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            if not os.access(target, os.W_OK):
                raise PermissionError("read-only")
            target.open("r+b").close()  # Windows refuses this while Excel has the file open
            shutil.copymode(target, draft)
        yield draft
    except OSError as error:
        if error.errno:  # name the user's file, and not the draft
            error.filename, error.filename2 = str(path), None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()
