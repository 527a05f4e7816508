"""A duration cannot be replayed. The live figure stands for as long as the script is the same."""

import hashlib
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from coursekit.runner.scripts import Workspace

FIGURE = r"\d+(?:[.,:]\d+)*(?:e-\d+)?"
NUMBER = re.compile(f" *{FIGURE} *")


def source_hash(workspace: Workspace, old_name: str = "") -> str:
    """Return a hash of the script and of the Python beside it, as if it still had its old name."""
    name = workspace.script.name
    files = dict(workspace.files or {name: workspace.script.read_bytes()})
    if old_name:
        source = files.pop(name)
        files[old_name] = source.replace(name[:-3].encode(), old_name[:-3].encode())
    return text_hash(files[name] for name in sorted(files) if name.endswith(".py"))


def text_hash(texts: Iterable[bytes]) -> str:
    """Return a hash that does not depend on line ends, which git may change."""
    lines = [line.rstrip() for text in texts for line in text.strip().splitlines()]
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:24]


def timed_lines(live: list[str], replayed: list[str], skewed: list[str]) -> dict[int, str]:
    """Return, by their index, the replay's lines with the live run's figure for each duration.

    A duration is a number that the skewed clock changes. Any other may be a part of a secret.
    """
    steady, found = set(skewed), {}
    live_forms, skewed_forms = _by_words(live), _by_words(skewed)
    for index, line in enumerate(replayed):
        key = _words(line)
        if not live_forms[key] or not skewed_forms[key]:
            continue
        own, late, real = NUMBER.findall(line), skewed_forms[key].pop(), live_forms[key].pop()
        if line not in steady:
            figures = [r if n != s else n for n, s, r in zip(own, late, real, strict=True)]
            found[index] = "".join(map(str.__add__, key, [*figures, ""]))
    return found


def with_live_figures(replayed: list[str], timed: dict[int, str]) -> list[str]:
    """Put each timed line in place of the nearest with its words: a race may have moved that."""
    lines, places = list(replayed), defaultdict(list)
    for index, line in enumerate(replayed):
        places[_words(line)].append(index)
    for index, line in timed.items():
        if free := places[_words(line)]:
            lines[free.pop(min(bisect_left(free, index), len(free) - 1))] = line
    return lines


def _by_words(lines: list[str]) -> dict[tuple[str, ...], list[list[str]]]:
    """Return the numbers of the lines that have the same words, the first line's last."""
    found = defaultdict(list)
    for line in reversed(lines):
        found[_words(line)].append(NUMBER.findall(line))
    return found


def _words(line: str) -> tuple[str, ...]:
    return tuple(NUMBER.split(line))
