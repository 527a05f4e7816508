"""Lines that a replay prints otherwise than the live run did, such as a duration.

The lesson has the live line, which holds for as long as the replay prints the same line as then.
"""

import hashlib
from collections import defaultdict
from difflib import SequenceMatcher

# By a hash of a replay's line: the live lines that it stands for, each time that it is printed.
LiveLines = dict[str, list[list[str]]]


def pair_lines(replayed: list[str], live: list[str]) -> LiveLines:
    stands_for: list[list[str]] = [[] for _ in replayed]
    for _, start, end, first, last in SequenceMatcher(None, replayed, live).get_opcodes():
        for offset, line in enumerate(live[first:last]):
            # Lines that the replay lacks go with the one before them.
            stands_for[max(min(start + offset, end - 1), 0)].append(line)
    pairs: dict[str, list[list[str]]] = defaultdict(list)
    for line, lines in zip(replayed, stands_for, strict=True):
        pairs[line].append(lines)
    return {_key(line): pairs[line] for line in pairs if any(own != [line] for own in pairs[line])}


def as_printed_live(replayed: list[str], pairs: LiveLines) -> tuple[list[str], bool]:
    """Return the lines as the live run printed them, and whether every pair was still in use."""
    waiting = {key: list(reversed(times)) for key, times in pairs.items()}
    lines = []
    for line in replayed:
        times = waiting.get(_key(line))
        lines += times.pop() if times else [line]
    return lines, not any(waiting.values())


def _key(line: str) -> str:
    return hashlib.sha256(line.encode(errors="replace")).hexdigest()[:24]
