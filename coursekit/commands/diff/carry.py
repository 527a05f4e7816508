"""Takes the author's values out of a line whose labels have changed, or declines to."""

import re

from coursekit.commands.diff.expected import Line
from coursekit.commands.diff.masks import ANSWER, NUMBER, PADDED, QUOTED

LONGEST = 5000


def carried(line: Line, old: str) -> str | None:
    """Return the new line with the old one's values, if there is only one way to read them."""
    for spaces in (r"\s+", r"\s*")[: 1 + (line.values == (ANSWER,))]:
        readings = [re.fullmatch(_pattern(line, spaces, lazy), old[:LONGEST]) for lazy in ("", "?")]
        if readings[0] and readings[1]:
            break
    else:
        return None
    greedy, parts = readings[0].groups(), readings[1].groups()
    labels, values = parts[::2], list(parts[1::2])
    same = [part.strip() for part in parts] == [part.strip() for part in greedy]
    if old[LONGEST:] or not same or not _same_places(line, labels):
        return None
    for index, kind in enumerate(line.values):
        if kind == PADDED:  # it has taken in the spaces of the labels around it
            values[index] = values[index].removeprefix(" " * line.literals[index].endswith(" "))
            values[index] = values[index].removesuffix(
                " " * line.literals[index + 1].startswith(" ")
            )
    if line.values[0] == ANSWER and not _is_label(labels[0], line.literals[0]):
        return None
    text = line.fill(values).rstrip()
    return text if line.matches(text) else None


def _pattern(line: Line, spaces: str, lazy: str) -> str:
    """Labels may be any words. A number is known by its digits, a text by the marks around it."""
    known = {kind: rf"(?<![\d.])(?>{kind})(?!\d)" for kind in (NUMBER, PADDED)} | {QUOTED: QUOTED}
    is_text = [False, *(value not in known for value in line.values), False]
    values = [f"({known.get(value, '[^ ].*' + lazy)})" for value in line.values]
    labels = []
    for index, literal in enumerate(line.literals):
        if not literal.strip():
            labels.append(r"(\s*)")
            continue
        # The mark beside a text must be as it was; with no mark, the word beside it.
        head = _edge(r"^\s*(?:[^\w\s]+|\w+)\s*", literal) * is_text[index]
        tail = _edge(r"(?:[^\w\s]+|\w+)\s*$", literal[len(head) :]) * is_text[index + 1]
        numbers = len(re.findall(r"\d+", literal[len(head) : len(literal) - len(tail)]))
        words = rf"[^\d{re.escape(tail.strip()[-1:])}]*{lazy}"
        head, tail = (spaces.join(map(re.escape, re.split(r"\s+", edge))) for edge in (head, tail))
        labels.append("(" + head + r"\d++".join([words] * (numbers + 1)) + tail + ")")
    return "".join(a + b for a, b in zip(labels, [*values, ""], strict=True))


def _edge(pattern: str, literal: str) -> str:
    found = re.search(pattern, literal)
    return found[0] if found else ""


def _same_places(line: Line, labels: tuple[str, ...]) -> bool:
    """A label that now stands at another value means that the values changed places."""
    old, new = (
        [set(re.findall(r"[^\W\d]+", text)) for text in texts] for texts in (labels, line.literals)
    )
    return not any((was - now) & set().union(*new) for was, now in zip(old, new, strict=True))


def _is_label(old: str, new: str) -> bool:
    """«Вот список: …» may open the author's answer, in a line that had no label."""
    words = old.split()
    sentence = old.strip()[:1].isupper() and not old.isupper() and len(words) > 1
    shared = set(re.findall(r"\w+", old)) & set(re.findall(r"\w+", new))
    indented = old[:1].isspace() and new[:1].isspace()
    return bool(shared) or (len(words) < 5 and (indented or not sentence))
