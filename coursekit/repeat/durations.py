"""A duration cannot be replayed. The live figure stands for as long as the script is the same."""

import hashlib
import re

from coursekit.runner.scripts import Workspace

FIGURE = r"\d+(?:[.,:]\d+)*(?:e-\d+)?"
NUMBER = re.compile(f" *{FIGURE} *")


def source_hash(workspace: Workspace) -> str:
    """Return a hash of the script and of the Python beside it, whatever their line ends."""
    files = workspace.files or {workspace.script.name: workspace.script.read_bytes()}
    sources = [files[name] for name in sorted(files) if name.endswith(".py")]
    lines = [line.rstrip() for source in sources for line in source.strip().splitlines()]
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:24]


def timed_lines(live: list[str], replayed: list[str], skewed: list[str]) -> dict[int, str]:
    """Return, by their index, the live lines whose numbers may follow the clock."""
    steady, found = set(skewed), {}
    for index, (line, again) in enumerate(zip(live, replayed, strict=False)):
        varies = line != again or again not in steady
        if varies and NUMBER.search(line) and _differ_only_in_numbers(line, again):
            found[index] = line
    return found


def with_live_figures(replayed: list[str], timed: dict[int, str]) -> list[str]:
    lines = list(replayed)
    for index, line in enumerate(replayed):
        if index in timed and _differ_only_in_numbers(line, timed[index]):
            lines[index] = timed[index]
    return lines


def _differ_only_in_numbers(first: str, second: str) -> bool:
    return NUMBER.split(first) == NUMBER.split(second)
