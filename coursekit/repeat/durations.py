"""A duration cannot be replayed. The live figure stands for as long as the script is the same."""

import hashlib
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from coursekit.repeat.shared_lines import UNKNOWN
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

    A duration is a number that the skewed clock changes. Any other may be a part of a secret, so
    where it is not clear which live line is this one's, the figure is `[…]`.
    """
    steady, found = set(skewed), {}
    own_forms, skewed_forms, live_forms = map(_by_words, (replayed, skewed, live))
    for key, own in own_forms.items():
        late, real = skewed_forms[key], live_forms[key]
        for place, index in enumerate(own[: len(late)]):
            if replayed[index] in steady:
                continue
            numbers = NUMBER.findall(replayed[index])
            figures = [re.sub(FIGURE, UNKNOWN, number) for number in numbers]
            if len(real) == len(own):
                figures = NUMBER.findall(live[real[place]])
            for at, number in enumerate(NUMBER.findall(skewed[late[place]])):
                if number == numbers[at]:
                    figures[at] = number
            found[index] = "".join(map(str.__add__, key, [*figures, ""]))
    return found


def with_live_figures(replayed: list[str], timed: dict[int, str]) -> list[str]:
    """Put each timed line in place of the nearest with its words: a race may have moved that."""
    lines, places = list(replayed), _by_words(replayed)
    for index, line in sorted(timed.items()):
        if free := places[_words(line)]:
            lines[free.pop(min(bisect_left(free, index), len(free) - 1))] = line
    return lines


def _by_words(lines: list[str]) -> dict[tuple[str, ...], list[int]]:
    """Return the indexes of the lines that differ only in their numbers."""
    found = defaultdict(list)
    for index, line in enumerate(lines):
        found[_words(line)].append(index)
    return found


def _words(line: str) -> tuple[str, ...]:
    return tuple(NUMBER.split(line))
