"""What holds for any lesson: --update loses no true line, and no false line goes unnamed."""

import json
import random
import re
from pathlib import Path

import pytest

from tests.coursekit.commands.diff.lessons import ANSWER, ASKS, Example
from tests.coursekit.commands.diff.trimmed import Trimmed
from tests.server import completion

LESSON, ANSWERS = Path("урок.md"), Path("урок.md.answers.json")
EXAMPLES, SEEDS = 25, range(2)
LOG = "ВНИМАНИЕ"
recordings = []


@pytest.fixture(params=SEEDS)
def chance(request):
    return random.Random(request.param)


@pytest.fixture
def examples(chance, cli, provider, in_this_process):
    if not recordings:
        provider.reply = completion(ANSWER)
        LESSON.write_text(f"Пример a.py\n{ASKS}\n# Вывод:\n", "utf-8")
        assert cli("diff", "--listings", "--record", LESSON).code == 0
        recordings.append(json.loads(ANSWERS.read_bytes())["scripts"]["a.py"])
    examples = [Example(chance, f"{number:02}_step.py") for number in range(EXAMPLES)]
    scripts = {example.name: recordings[0] for example in examples}
    ANSWERS.write_text(json.dumps({"format": 4, "scripts": scripts}), "utf-8")
    return examples


def write(lines):
    LESSON.write_text("\n".join(lines), "utf-8")
    return lines


def lines_of(examples):
    return [line for example in examples for line in example.lines()]


def updated(cli):
    """Return each example's status, and the lesson's lines."""
    rows = json.loads(cli("diff", "--listings", "--update", "--json", LESSON).out)
    return {row["example"]: row["status"] for row in rows}, LESSON.read_text("utf-8").split("\n")


def test_update_changes_no_true_lesson(cli, examples):
    true = write(lines_of(examples))
    statuses, after = updated(cli)
    assert after == true
    assert statuses == {
        e.name: "match" if e.may_be_rewritten or e.form == "goes on" else "missing"
        for e in examples
    }


def test_after_an_edit_of_the_code_only_its_own_line_changes(cli, examples, chance):
    for example in examples:
        example.edit_the_code(chance)
    write(lines_of(examples))
    statuses, after = updated(cli)
    starts = [index for index, line in enumerate(after) if line.startswith("## Пример")]
    for example, start, end in zip(examples, starts, [*starts[1:], None], strict=True):
        if example.may_be_rewritten:
            example.shown = example.code
            assert statuses[example.name] == "match"
        else:
            assert statuses[example.name] in ("drift", "missing")
        written, true = after[start:end], example.lines()
        assert sorted(written) == sorted(true)  # a new line may stand on either side of stderr's
        assert [t for t in written if LOG not in t] == [t for t in true if LOG not in t]


def test_a_false_line_fails_or_is_named(cli, examples, chance):
    lines, falsified = [], {}
    for example in examples:
        own, is_inside, fenced = example.lines(), False, []
        for index, line in enumerate(own):
            if re.search("```|~~~", line):
                is_inside = not is_inside
            elif is_inside and not re.search("print|import|Вывод|подрезан", line):
                fenced.append(index)
        fenced.remove(own.index(f"{example.margin}LIMIT = 2"))  # the listing's own
        index = chance.choice(fenced)
        own[index] = f"{own[index]:<{len(example.margin)}} ложь"
        falsified[example.name] = len(lines) + index + 1
        lines += own
    write(lines)
    out = cli("diff", "--listings", LESSON).out.partition("\nурок.md\n")[2]
    named = set()
    for numbers in re.findall(r"(?:in full|nor compared): lines? ([-\d, ]+)", out):
        for first, last in re.findall(r"(\d+)(?:-(\d+))?", numbers):
            named.update(range(int(first), int(last or first) + 1))
    passing = re.findall(r"(\S+) +match\b", out)
    unnamed = [n for name, n in falsified.items() if name in passing and n not in named]
    assert [lines[number - 1] for number in unnamed] == []
    assert 0 < len(set(passing) & set(falsified)) < EXAMPLES


@pytest.mark.parametrize("seed", range(3))
def test_a_trimmed_block_shows_all_that_it_showed_or_is_left_as_it_is(cli, in_this_process, seed):
    chance = random.Random(seed)
    examples = [Trimmed(chance, f"{number:02}_step.py") for number in range(60)]
    before = write(lines_of(examples))
    statuses, after = updated(cli)
    starts = [index for index, line in enumerate(after) if line.startswith("## Пример")]
    for example, start, end in zip(examples, starts, [*starts[1:], None], strict=True):
        written = after[start:end]
        if statuses[example.name] == "drift":
            assert written == example.lines() and example.may_be_refused, written
        else:
            assert statuses[example.name] == "match"
            assert example.faults_in(written) == [], written
    assert after != before and "drift" in statuses.values()
    assert cli("diff", "--listings", "--update", LESSON).code == 1
    assert LESSON.read_text("utf-8").split("\n") == after
