"""Without recorded answers: may the author's model, and not the code, explain a difference?"""

import re
import traceback
from collections import Counter
from difflib import SequenceMatcher

from coursekit.base.errors import causes
from coursekit.commands.diff.carry import rename_between
from coursekit.commands.diff.compare import Comparison, Row, compare, label
from coursekit.commands.diff.expected import WILDCARD, Line
from coursekit.commands.diff.lesson import clean
from coursekit.commands.diff.masks import TWO_LINES
from coursekit.commands.diff.runs import Runs
from coursekit.harness.child import NoNetworkError
from coursekit.harness.journal import TOOL, Call, Journal, ToolUse
from coursekit.offline.chat_model import MODEL_NAME

_ABOUT_MODEL = r"OfflineModel|api_key|API_KEY|JSONDecode|OutputParserException|StructuredOutput"
_READS_ANSWER = r"response_metadata|additional_kwargs|tool_calls|_details|MODEL_"


def failed_for_the_model(runs: Runs) -> bool:
    error = runs.first.outcome.error
    if error is None or isinstance(error, NameError | SyntaxError | ImportError):
        return False
    if any(isinstance(cause, NoNetworkError) for cause in causes(error)):
        return True
    if re.search(_ABOUT_MODEL, "".join(traceback.format_exception_only(error))):
        return True
    frames = traceback.extract_tb(error.__traceback__)
    line = frames[-1].line if frames else None
    if isinstance(error, LookupError | TypeError) and re.search(_READS_ANSWER, line or ""):
        return True
    # If another answer ends the script in another way, the answer was the cause.
    ends = (str(other.outcome.error) for other in runs.others())
    return bool(runs.first.journal.answers) and any(end != str(error) for end in ends)


def doubt(runs: Runs, expected: list[Line], comparisons: list[Comparison]) -> str | None:
    """Name what may explain the differences. Return None if one of them is surely the code's."""
    journal = runs.first.journal
    if not journal.calls:
        return None
    opening = expected[: runs.opening.count("\n")]
    if any(compare(item.block, opening, only_opening=True).lines for item in comparisons):
        return None
    rows = [row for item in comparisons for row in item.differences]
    if any(MODEL_NAME in str(row.line) or "'simulation'" in str(row.line) for row in rows):
        return "it prints the simulation's own data"
    if _shows_a_caught_error(runs, rows):
        return "no request fails, and the lesson shows an error"
    if _leaves_a_tool_out(journal):
        return "a tool is not called"
    if any(_is_relabelled(row, runs) for row in rows):
        return None
    if _length_follows_the_answer(runs, rows):
        return "the number of lines follows the answer"
    if not offers_tools(journal):
        return None
    if not runs.is_live and _lacks_a_steady_line(runs, comparisons):
        return None
    return "the tools may be called in another way than the lesson shows"


def offers_tools(journal: Journal) -> bool:
    return any(map(_choice_of_tools, journal.calls))


def _choice_of_tools(call: Call) -> set[str]:
    """A lone forced tool is a form to fill, and leaves the model no choice of steps."""
    names = {part.text for part in call.received if part.kind == TOOL}
    return set() if len(names) == 1 and "tool_choice" in call.options else names


def _shows_a_caught_error(runs: Runs, rows: list[Row]) -> bool:
    """The author's provider may have failed, by chance or because the script wanted it to."""
    shown = {name for row in rows for name in re.findall(r"\w+Error\b", row.old or "")}
    return "except" in runs.source and any(name not in runs.first.text for name in shown)


def _leaves_a_tool_out(journal: Journal) -> bool:
    for run in journal.runs:
        has_called = any(call.answer and call.answer.tool_calls for call in run.calls)
        if any(map(_choice_of_tools, run.calls)) and not has_called:
            return True
    offered = {name for call in journal.calls for name in _choice_of_tools(call)}
    return not offered <= {call["name"] for answer in journal.answers for call in answer.tool_calls}


def _is_relabelled(row: Row, runs: Runs) -> bool:
    """The lesson has words that the script has not, where the script prints words of its own."""
    if row.old is None or row.new is None or WILDCARD in row.new:
        return False
    old, new = map(_words, rename_between(row.old, row.new))
    journal = runs.first.journal
    uses = [event for run in journal.runs for event in run.events if isinstance(event, ToolUse)]
    results = _words(" ".join(str(use.result) for use in uses))
    said = _words(" ".join(answer.text for answer in journal.answers))
    called = _words(" ".join(str(answer.tool_calls) for answer in journal.answers))
    # The offline model repeats a tool's result, and the script's own words in it stay the script's.
    from_model = called | (said - results) | (results - _words(runs.source))
    is_gone = old and not old & _words(f"{runs.source} {runs.first.text}")
    return bool(is_gone and new and not new & from_model)


def _length_follows_the_answer(runs: Runs, rows: list[Row]) -> bool:
    length = runs.first.text.count("\n")
    if all(other.text.replace(TWO_LINES, "").count("\n") == length for other in runs.others()):
        return False
    labels = Counter(map(label, runs.first.text.splitlines()))
    texts = [text for row in rows for text in (row.old, row.new) if text is not None]
    return all(labels[label(text)] > 2 for text in texts)


def _lacks_a_steady_line(runs: Runs, comparisons: list[Comparison]) -> bool:
    """A steady line is printed the same however often the tools are called."""
    printed = runs.first.text.split("\n")
    kept = set(range(len(printed)))
    for other in runs.with_other_steps:
        common = SequenceMatcher(None, printed, other.text.split("\n")).get_matching_blocks()
        kept &= {start + offset for start, _, size in common for offset in range(size)}
    steady = Counter(clean(printed[index]) for index in kept)
    for item in comparisons:
        lacking = steady - Counter(item.block.lines)
        if any(row.line and str(row.line) in lacking for row in item.differences):
            return True
    return False


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]+", text.casefold()))
