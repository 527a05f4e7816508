"""Colour and progress for the commands. Text from outside is shown as it is, never obeyed."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress
from rich.text import Text

from coursekit.base.text import printable

T = TypeVar("T")


def make_console(quiet: bool = False) -> Console:
    # On Windows rich takes a pipe for an old console, and would lay it out a column narrower.
    legacy = None if sys.stdout.isatty() else False
    return Console(markup=False, emoji=False, highlight=False, quiet=quiet, legacy_windows=legacy)


def show(console: Console, text: str = "", style: str = "") -> None:
    console.print(printable(text), style=style, soft_wrap=True)


def paragraph(console: Console, text: str, style: str = "", margin: str = "") -> None:
    """Print text wrapped to the console's width, with a margin before each line."""
    for line in Text(printable(text), style).wrap(console, max(console.width - len(margin), 20)):
        line = Text.assemble((margin, "dim"), line)
        line.rstrip()
        console.print(line, soft_wrap=True)


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, with a bar on stderr if that is a terminal."""
    console = Console(stderr=True)
    # No refresh thread: `grade` forks while the bar is up.
    with Progress(
        label,
        BarColumn(),
        MofNCompleteColumn(),
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        yield from bar.track(items, total)
