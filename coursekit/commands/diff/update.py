"""`--update`: rewrites the blocks that drifted, and leaves a block alone when in doubt."""

import keyword
import re
import sys
from pathlib import Path

from coursekit.base.text import printable
from coursekit.commands.diff.carry import carried, rename_between
from coursekit.commands.diff.compare import Comparison, Row, label
from coursekit.commands.diff.examples import Holds
from coursekit.commands.diff.expected import Mask
from coursekit.commands.diff.lesson import Lesson
from coursekit.commands.diff.result import MayUpdate, Result
from coursekit.commands.diff.rewrite import new_text, rewritten

UNSURE = "it is not clear which parts of the block are the author's; use --record --update"
NOT_OUTPUT = (
    "the fence after its listing may hold something other than output; "
    "close each fence, and put '# Вывод:' on the first line of the right one"
)
FOLLOWS_LISTING = "it may be true to the lesson's own listing; check that with --listings"
BREAKS_BLOCK = "a line of its output would be read as the end of the block, or as a new example"
# A listing that shares more of its lines than this with our script is that script, edited.
# Code written apart shares little more than its imports.
EDITED_COPY = 0.7


def update(lesson: Lesson, results: list[Result], ran_ours: bool) -> tuple[list[str], Path | None]:
    """Return the examples that were rewritten, and the backup."""

    def leave_alone(example: str, why: str) -> None:
        print(printable(f"Left alone: {example} in {lesson.path}: {why}."), file=sys.stderr)

    listings = {item.block.first: item.listing for item in lesson.examples() if item.block}
    names, chosen = [], []
    for result in results:
        for comparison in result.comparisons:
            if not comparison.lines:
                continue
            listing = listings[comparison.block.first] if ran_ours and not result.draft else ""
            if why := objection(result, comparison, listing):
                leave_alone(result.example, why)
            else:
                names.append(result.example)
                chosen.append(comparison)
    if not chosen:
        return [], None
    lesson.check_can_save()
    if not rewritten(lesson, chosen):  # find the blocks at fault, so that they hold up no other
        for index in reversed(range(len(chosen))):
            if not rewritten(lesson, [chosen[index]]):
                leave_alone(names.pop(index), BREAKS_BLOCK)
                del chosen[index]
    lines = rewritten(lesson, chosen)
    return (names, lesson.save(lines)) if chosen and lines else ([], None)


def objection(result: Result, comparison: Comparison, listing: str = "") -> str | None:
    """Say why the block must stay. `listing` is the lesson's, if our script ran in its place."""
    if not _is_output(comparison):
        return NOT_OUTPUT
    if _follows_listing(comparison, listing, result.source):
        return FOLLOWS_LISTING
    if result.may_update is MayUpdate.NOTHING:
        return UNSURE
    if result.may_update is MayUpdate.ANYTHING or _is_one_rename(comparison, result):
        return None
    if result.may_update is MayUpdate.RENAME_OR_ADD_LINES and _only_adds_lines(comparison):
        return None
    return UNSURE


def _is_output(comparison: Comparison) -> bool:
    """An unmarked fence proves to be output if most of it agrees with what the code prints."""
    if comparison.block.holds is not Holds.MAYBE_OUTPUT:
        return comparison.block.holds is Holds.OUTPUT
    rows = [row for row in comparison.rows if row.old and not row.is_skipped]
    lost = sum(not row.agrees for row in rows)
    return lost < len(rows) - lost or not any(comparison.block.lines)


def _follows_listing(comparison: Comparison, listing: str, script: str) -> bool:
    """Tell whether the block may differ from our script because the lesson's listing does."""
    theirs, ours = _statements(listing), _statements(script)
    if not theirs or theirs == ours:
        return False
    if len(theirs & ours) > EDITED_COPY * len(theirs | ours):
        return True
    old = _words(" ".join(row.old or "" for row in comparison.differences))
    new = _words(" ".join(row.new or "" for row in comparison.differences))
    quoted = _quoted_words(listing)
    if old - new and old - new <= quoted:
        return True
    return "print(" in listing and not new - old <= quoted and bool(old & quoted)


def _is_one_rename(comparison: Comparison, result: Result) -> bool:
    renames, follows_an_answer = set(), False
    before_any_request = set(result.opening.splitlines())
    for row in comparison.rows:
        if not row.agrees:
            if not _is_relabelled(row, follows_an_answer):
                return False
            rename = rename_between(row.old or "", new_text(row) or "")
            if row.new not in before_any_request and not _is_the_scripts(*rename, result.source):
                return False
            renames.add(rename)
        has_answer = bool(row.line and Mask.ANSWER in row.line.masks)
        follows_an_answer = bool(row.old) and (has_answer or row.is_skipped)
    return len(renames) == 1


def _is_relabelled(row: Row, follows_an_answer: bool) -> bool:
    if row.old is None or row.line is None or (new := carried(row.line, row.old)) is None:
        return False
    if row.line.masks:
        return True
    # With nothing of the code's left in it, it may be more of the answer above.
    if follows_an_answer and label(row.old) != label(new):
        return False
    return len(row.old.split()) == 1 or bool(_words(row.old) & _words(new))


def _is_the_scripts(old: str, new: str, source: str) -> bool:
    """A number, a truth value or a choice of two texts may have followed the author's answer."""
    new_words = set(re.findall(r"\w+", new))
    if any(map(keyword.iskeyword, new_words)) or not new_words <= _words(source):
        return False
    if not new_words and re.search(r"\d", old):
        return False
    return not _words(old) or not _words(old) <= _quoted_words(source)


def _only_adds_lines(comparison: Comparison) -> bool:
    if any(row.old is not None for row in comparison.differences):
        return False
    rows = [row for row in comparison.rows if row.old or row.new]
    for index, row in enumerate(rows):
        if row.agrees:
            continue
        # The old form of a new line may have been taken for a part of an answer.
        is_beside_answer = any(near.is_skipped for near in rows[max(index - 1, 0) : index + 2])
        # Of two alike lines, it is not known which the author's value belongs to.
        has_twin = row.line and row.line.masks and sum(r.line == row.line for r in rows) > 1
        if is_beside_answer or has_twin:
            return False
    return True


def _statements(source: str) -> set[str]:
    return {line.strip() for line in source.splitlines() if re.match(r"\s*[^\s#]", line)}


def _quoted_words(source: str) -> set[str]:
    return _words(" ".join(re.findall(r"\".*\"|'.*'", source)))


def _words(text: str) -> set[str]:
    """In source code, the `n` of an escaped line end is no part of the next word."""
    return set(re.findall(r"[^\W\d]\w*", re.sub(r"\\[nrt]", " ", text)))
