"""`--update`: writes lines that are known exactly, and changes nothing else in the text."""

from rich.console import Console

from coursekit.base.errors import say
from coursekit.base.secrets import hide_secrets
from coursekit.base.text import printable, tidy
from coursekit.commands.diff.compare import Comparison
from coursekit.commands.diff.expected import WILDCARDS
from coursekit.commands.diff.lesson import Lesson
from coursekit.commands.diff.markdown import SKIP
from coursekit.commands.diff.parse import Block, Example, Holds, find_examples
from coursekit.commands.diff.result import Result
from coursekit.commands.terminal import show

UNKNOWN = "its new lines are not known exactly; correct them yourself, or record the example"
HAS_SECRET = "a new line holds a secret; use --record --update, which hides it"
NOT_OUTPUT = (
    "the fence after its listing may hold something other than output; "
    f"close each fence, put '# Вывод:' on the first line of the right one, and {SKIP} above others"
)
GOES_ON = "its fence goes on below the output; move that away, or put '#' on a blank line of output"
NO_COPY = f"its listing shares no line with its file; if it is no copy, put {SKIP} above it"
PRINTS_NOTHING = "it prints nothing, so its listing may be only a part; if not, delete the output"
MAY_BE_LOGGED = "line {} may be from stderr, which is not rewritten; correct it, or write […] in it"
IN_DOUBT = (
    "because of […], it is not clear what line {} has become; "
    "correct or delete it yourself, or delete the […] to have every line written"
)
GAP_SPELLED_OUT = (
    "it would add {} lines, which its […] may be meant to hide; "
    "correct the block yourself, or delete the […] to have every line written"
)
BREAKS_BLOCK = "a new line would be read as the end of the block, or as a new example"
MAX_ADDED = 20  # lines of the code's that an update may add to a block with a gap


def update(console: Console, lesson: Lesson, results: list[Result]) -> bool:
    """Rewrite what drifted, and return whether the file has changed."""
    names, chosen, shift = [], [], 0
    for result in results:
        for item in result.differences:
            if why := _objection(lesson, item, result, shift):
                say(printable(f"Left alone: {result.example} in {lesson.path}: {why}."))
            else:
                names.append(result.example)
                chosen.append(item)
                shift += len(item.new_lines) - len(item.old_lines)
    lines = _rewritten(lesson, chosen) if chosen else None
    if lines:
        done = f"Updated {', '.join(dict.fromkeys(names))} in {lesson.path}"
        show(console, f"{done}; the previous text is in {lesson.save(lines)}")
    return bool(lines)


def _objection(lesson: Lesson, comparison: Comparison, result: Result, shift: int) -> str | None:
    """Say why the block stays as it is. The blocks above it have grown by `shift` lines."""
    block = comparison.block
    written = len([line for line in block.lines if line])
    lost = len([line for line in comparison.old_lines if line])
    # An unmarked fence counts as output if the script prints most of it.
    is_unlike = block.holds is Holds.MAYBE_OUTPUT and written > 0 and 2 * lost >= written
    if is_unlike or block.holds is Holds.MORE_THAN_OUTPUT:
        return NOT_OUTPUT
    if block.holds is Holds.PART_OF_A_FENCE:
        return GOES_ON
    if comparison is result.listing and lost == written:
        return NO_COPY
    if comparison is result.output and not result.is_exact:
        return UNKNOWN
    if comparison is result.output and not comparison.printed:
        return PRINTS_NOTHING
    if comparison.may_be_logged:
        return MAY_BE_LOGGED.format(comparison.may_be_logged[0] + shift)
    if comparison.in_doubt:
        return IN_DOUBT.format(comparison.in_doubt + shift)
    added = len([line for line in comparison.added if not line.from_model])
    has_gap = any(WILDCARDS.fullmatch(line.strip()) for line in block.lines)
    if comparison is result.output and has_gap and added - lost > MAX_ADDED:
        return GAP_SPELLED_OUT.format(added - lost)
    if hide_secrets(comparison.new_lines) != comparison.new_lines:
        return HAS_SECRET
    return None if _rewritten(lesson, [comparison]) else BREAKS_BLOCK


def _rewritten(lesson: Lesson, comparisons: list[Comparison]) -> list[str] | None:
    """Return the lesson's new lines, or None if they would not be read back as these blocks."""
    end = lesson.lines[0][len(lesson.lines[0].rstrip("\r\n")) :] or "\n"
    lines, meant = list(lesson.lines), {}
    has_last_end = lines[-1].endswith(("\r", "\n"))
    if not has_last_end:
        lines[-1] += end
    for comparison in sorted(comparisons, key=lambda item: item.block.first, reverse=True):
        block = comparison.block
        meant[block.first] = list(block.lines)
        if block.fence:  # it must be longer than any line that could close it
            markup = block.fence.markup
            while any(text.lstrip().startswith(markup) for text in comparison.new_lines):
                markup += markup[0]
            for index in (block.fence.inside.start - 1, block.fence.inside.stop):
                lines[index] = lines[index].replace(block.fence.markup, markup, 1)
        for old, new in reversed(comparison.changes):
            meant[block.first][old.start : old.stop] = map(str, new)
            start = block.first - 1 + old.start
            written = [f"{block.margin}{line}".rstrip() + end for line in new]
            lines[start : start + len(old)] = written
    if not has_last_end:
        lines[-1] = lines[-1].rstrip("\r\n")

    wanted = [meant.get(block.first, block.lines) for block in _blocks(lesson.examples)]
    read_back = [block.lines for block in _blocks(find_examples(list(map(tidy, lines))))]
    return lines if list(map(_joined, read_back)) == list(map(_joined, wanted)) else None


def _blocks(examples: list[Example]) -> list[Block]:
    return [block for example in examples for block in (example.listing, example.block) if block]


def _joined(lines: list[str]) -> str:
    return "\n".join(lines).rstrip()
