"""What Python's audit events tell of a script's network and files. They stop accidents only."""

import os
import sys
from pathlib import Path

from coursekit.runner.scripts import Workspace

WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
# The events that change files, each with the places of its paths among its arguments.
CHANGES = dict.fromkeys(["open", "os.mkdir", "os.remove", "os.rmdir", "os.truncate"], (0,))
CHANGES |= dict.fromkeys(["os.chmod", "shutil.rmtree", "sqlite3.connect"], (0,))
CHANGES |= dict.fromkeys(["os.link", "os.symlink", "shutil.copyfile"], (1,))
MOVES = ("os.rename", "shutil.move")


def no_network(workspace: Workspace, event: str, _: object) -> None:
    # On Windows asyncio wakes itself through a socket pair, which is made by connecting.
    reaches_out = event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname")
    if reaches_out and not sys._getframe(1).f_code.co_name.endswith("socketpair"):
        workspace.wanted_network = True
        raise OSError("проверка идёт без сети; модель берите из course_model.build_model")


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
