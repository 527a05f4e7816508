"""`--update`: rewrites a block that drifted, and leaves it alone when in doubt."""

import re
from collections import defaultdict
from difflib import SequenceMatcher
from pathlib import Path

from coursekit.base.errors import UnusableInput
from coursekit.commands.diff.carry import TOKEN, carried, rename_between
from coursekit.commands.diff.check import Known
from coursekit.commands.diff.compare import Comparison, Row, label
from coursekit.commands.diff.examples import find_examples
from coursekit.commands.diff.expected import WILDCARDS, Mask
from coursekit.commands.diff.lesson import Lesson, clean


def is_safe(comparison: Comparison, known: Known) -> bool:
    """Tell whether rewriting the block can neither lose nor move a value of the author's."""
    if known is Known.NOTHING:
        return False
    if known is Known.ALL or _is_one_rename(comparison):
        return True
    return known is Known.LINES and _only_adds_lines(comparison)


def follows_listing(comparison: Comparison, listing: str, script: str) -> bool:
    """Tell whether the block may differ from our script because the lesson's listing does."""
    theirs, ours = _statements(listing), _statements(script)
    if not theirs or theirs == ours:
        return False
    if len(theirs & ours) > 0.7 * len(theirs | ours):  # our script, edited
        return True
    old = _words(" ".join(row.old or "" for row in comparison.differences))
    new = _words(" ".join(row.new or "" for row in comparison.differences))
    quoted = _words(" ".join(re.findall(r"\".*\"|'.*'", listing.replace("\\n", " "))))
    if old - new and old - new <= quoted:
        return True
    return "print(" in listing and not new - old <= quoted and bool(old & quoted)


def update(lesson: Lesson, comparisons: list[Comparison]) -> Path:
    """Return the path of the backup."""
    removed: set[int] = set()
    added: dict[int, list[str]] = defaultdict(list)  # after the line of that number
    blocks = {item.block.first: item.block.lines for item in lesson.examples() if item.block}
    for comparison in comparisons:
        block = comparison.block
        texts = [row.old if row.agrees else _new_text(row) for row in comparison.rows]
        blocks[block.first] = [text for text in texts if text is not None]
        for row, text in zip(comparison.rows, texts, strict=True):
            if not row.agrees and row.old is not None:
                removed.add(row.number)
            if not row.agrees and text is not None:
                after = row.number - 1 if row.old is None else row.number
                added[after].append(f"{block.margin}{text}".rstrip())

    lines, end = [], "\n"
    for number, line in enumerate(lesson.lines, start=1):
        text = line.rstrip("\r\n")
        end = line[len(text) :] or end
        kept = [] if number in removed else [text]
        lines += [item + end for item in kept + added[number]]
    if not lesson.lines[-1].endswith(("\r", "\n")):
        lines[-1] = lines[-1].rstrip("\r\n")

    written = [item.block.lines for item in find_examples(list(map(clean, lines))) if item.block]
    if list(map(_joined, written)) != list(map(_joined, blocks.values())):
        raise UnusableInput(
            f"{lesson.path} is unchanged: a new line of output would end its block. "
            "If an answer holds ```, make the block's fence longer."
        )
    return lesson.save(lines)


def _is_one_rename(comparison: Comparison) -> bool:
    renames, follows_an_answer = set(), False
    for row in comparison.rows:
        if not row.agrees:
            if row.old is None or row.line is None or (new := carried(row.line, row.old)) is None:
                return False
            # With nothing of the code's left in it, it may be more of the answer above.
            if follows_an_answer and not row.line.masks and label(row.old) != label(new):
                return False
            is_another_line = len(row.old.split()) > 1 and not _words(row.old) & _words(new)
            if is_another_line and not row.line.masks:
                return False
            renames.add(rename_between(row.old, _new_text(row) or ""))
        has_answer = bool(row.line and Mask.ANSWER in row.line.masks)
        follows_an_answer = bool(row.old) and (has_answer or row.is_skipped)
    return len(renames) == 1


def _only_adds_lines(comparison: Comparison) -> bool:
    rows = [row for row in comparison.rows if row.old or row.new]
    for index, row in enumerate(rows):
        if row.agrees:
            continue
        # The old form of a new line may have been taken for a part of an answer.
        is_beside_answer = any(near.is_skipped for near in rows[max(index - 1, 0) : index + 2])
        # Of two alike lines, it is not known which the author's value belongs to.
        has_twin = row.line and row.line.masks and sum(r.line == row.line for r in rows) > 1
        if row.old is not None or is_beside_answer or has_twin:
            return False
    return all(row.old is None for row in comparison.differences)


def _new_text(row: Row) -> str | None:
    """Keep each `[…]` of the old line, in place of what the new line has there."""
    if row.old is None or row.new is None or not WILDCARDS.search(row.old):
        return row.new
    old = re.findall(rf"{WILDCARDS.pattern}|{TOKEN.pattern}", row.old)
    new = re.findall(rf"{WILDCARDS.pattern}|{TOKEN.pattern}", row.new)
    text = ""
    for _, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        was, now = "".join(old[start:end]), "".join(new[first:last])
        wildcard = WILDCARDS.search(was)
        text += wildcard[0] if wildcard and was != now else now
    return text


def _statements(source: str) -> set[str]:
    return {line.strip() for line in source.splitlines() if re.match(r"\s*[^\s#]", line)}


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]+", text))


def _joined(lines: list[str]) -> str:
    return "\n".join(lines).rstrip()
