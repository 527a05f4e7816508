"""A text may show a line that only the live run logs, such as the client's «HTTP Request: POST».

The live stderr may hold a key, so a recording keeps only hashes of the text's own lines.
"""

from dataclasses import replace

from coursekit.answers.file import ScriptAnswers
from coursekit.commands.diff.compare import Comparison
from coursekit.commands.diff.expected import Line
from coursekit.commands.diff.parse import Example
from coursekit.observe.watch import ScriptRun
from coursekit.repeat.durations import text_hash


def hashes(live: Comparison, replayed: list[str]) -> list[str]:
    """Return a hash of each line of the block that the live run logged, and its replay did not."""
    shown = [live.block.lines[number - live.block.first] for number in live.logged]
    only_live = [text for text in shown if not any(Line(line).fits(text) for line in replayed)]
    return [text_hash([text.encode()]) for text in only_live]


def added_to(run: ScriptRun, example: Example, recorded: ScriptAnswers) -> ScriptRun:
    """Return the replay as if it had logged those lines too."""
    shown = {text_hash([text.encode()]): text for text in example.output.split("\n")}
    lines = [shown[known] for known in recorded.logged_live if known in shown]
    return replace(run, stderr="\n".join([run.stderr, *lines]))
