"""Keeps a script from the network, and from other folders' files. It stops accidents only."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from coursekit.base.env_file import without_secrets
from coursekit.runner.scripts import Workspace

WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
# The events that change files, each with the places of its paths among its arguments.
CHANGES = dict.fromkeys(["open", "os.mkdir", "os.remove", "os.rmdir", "os.truncate"], (0,))
CHANGES |= dict.fromkeys(["os.chmod", "shutil.rmtree", "sqlite3.connect"], (0,))
CHANGES |= dict.fromkeys(["os.link", "os.symlink", "shutil.copyfile"], (1,))
MOVES = ("os.rename", "shutil.move")
ENV_FILE = re.compile(r"\.env(\.\w+)?$")  # also `.env.local` and `prod.env`


def no_network(workspace: Workspace, event: str, _: object) -> None:
    # On Windows asyncio wakes itself through a socket pair, which is made by connecting.
    reaches_out = event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname")
    if reaches_out and not sys._getframe(1).f_code.co_name.endswith("socketpair"):
        workspace.wanted_network = True
        raise OSError("проверка идёт без сети; модель берите из course_model.build_model")


def open_without_secrets(
    folder: Path,
    real_open: Callable[..., Any],
    file: Any,
    mode: str = "r",
    *args: Any,
    **kwargs: Any,
) -> Any:
    """Stand in for `open`. In place of a `.env` outside the run's folder, it reads a safe copy."""
    if (
        isinstance(file, str | os.PathLike)
        and ENV_FILE.search(str(file))
        and set(mode) <= set("rbt")
    ):
        path = Path(file).resolve()
        if path.is_file() and not path.is_relative_to(folder):
            with real_open(path, "rb") as original:
                file = folder / "without_secrets"
                file.write_bytes(without_secrets(original.read()).encode())
    return real_open(file, mode, *args, **kwargs)


def paths_written(event: str, args: tuple[object, ...]) -> list[Path]:
    """Return the files and folders that the event would write, move or delete."""
    if event == "open" and isinstance(args[2], int) and not args[2] & WRITING:
        return []
    paths = []
    for place in (0, 1) if event in MOVES else CHANGES.get(event, ()):
        name = args[place]
        if not isinstance(name, str | bytes | os.PathLike):  # the descriptor of an open file
            continue
        text = os.fsdecode(name)
        is_device = text == os.devnull or text.startswith(("/dev/std", "\\\\.\\"))
        if not is_device and not (event == "os.mkdir" and Path(text).is_dir()):
            paths.append(Path(text.removeprefix("file:")).resolve())
    return paths
