"""Against a lesson with no recording, every change to the code's text is caught, and no other."""

import random
import re

import pytest

from coursekit.commands.diff import stand_in
from coursekit.commands.diff.compare import compare
from coursekit.commands.diff.expected import Line
from coursekit.commands.diff.parse import Block, find_examples
from coursekit.runner.examples import numbered
from coursekit.runner.scripts import Workspace
from tests.coursekit.commands.diff.sample import LINES, MARKED, TEXT, number_of


@pytest.fixture(params=numbered(), ids=lambda path: path.stem)
def example(request):
    """An example's block, and a function that returns the lines which differ in a form of it."""
    (block,) = [item.block for item in find_examples(LINES) if item.name == request.param.name]
    workspace = Workspace(request.param)
    first = stand_in.run_with(workspace, stand_in.StandIn.build)
    *_, expected = stand_in.expectations(workspace, first, first)
    return block, lambda lines: compare(Block(block.first, "", lines), expected).lines


def positions(number):
    """Split the indexes of a block's line into the code's and the model's."""
    code, model = [], []
    for order, piece in enumerate(re.split("[⟦⟧]", MARKED[number - 1][2:])):
        start = len(code) + len(model)
        (model if order % 2 else code).extend(range(start, start + len(piece)))
    return code, model


def code_lines(block):
    return [index for index in range(len(block.lines)) if positions(block.first + index)[0]]


def changed(lines, index, position, char):
    text = lines[index]
    return [*lines[:index], text[:position] + char + text[position + 1 :], *lines[index + 1 :]]


def test_a_changed_character_of_the_code_is_caught_on_its_line(example):
    rng, (block, differing) = random.Random(5), example
    for index in code_lines(block):
        code, _ = positions(block.first + index)
        for position in {code[0], code[-1], *rng.choices(code, k=6)}:
            char = rng.choice("жZ;_".replace(block.lines[index][position], ""))
            lines = changed(block.lines, index, position, char)
            assert differing(lines) == [block.first + index], lines[index]


def test_changed_model_text_is_never_drift(example):
    rng, (block, differing) = random.Random(5), example
    for _ in range(20):
        lines = block.lines
        for index, text in enumerate(block.lines):
            _, model = positions(block.first + index)
            for position in rng.sample(model, min(len(model), 2)):
                chars = "0123456789" if text[position].isdigit() else "жZ;_"
                lines = changed(lines, index, position, rng.choice(chars))
        assert differing(lines) == [], lines


def test_a_removed_doubled_or_moved_line_is_caught(example):
    block, differing = example
    indexes = code_lines(block)
    for index, following in zip(indexes, [*indexes[1:], indexes[0]], strict=True):
        line, rest = block.lines[index], block.lines[:index] + block.lines[index + 1 :]
        doubled = [*rest[:index], line, line, *rest[index:]]
        moved = [*rest[:following], line, *rest[following:]]
        for lines in (rest, doubled, moved):
            assert differing(lines), lines


def test_an_added_line_has_its_own_number(diff):
    text = TEXT.replace("# РОЛЬ: beginner\n", "# РОЛЬ: beginner\n#   секунд: 3\n")
    assert diff(text) == (1, {"04": ("drift", [number_of("РОЛЬ: beginner") + 1])})


def test_an_answer_does_not_swallow_a_line_that_the_code_no_longer_prints(diff):
    text = TEXT.replace("# дойдут руки.\n", "# дойдут руки.\n# КЛЮЧИ СОСТОЯНИЯ ПЕРВОГО: []\n")
    assert diff(text) == (1, {"01": ("drift", [number_of("дойдут руки") + 1])})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("В городе Сан-Франциско", "В городе San Francisco"),
        ("шагов: 2", "шагов: 3"),
        ("сообщений в запросе: 2", "сообщений в запросе: 7"),
        ("сообщений в запросе: 4", "писем в запросе: 4"),
        ("1078 знаков", "1079 знаков"),
    ],
)
def test_our_scripts_get_no_excuse_among_tool_steps(diff, old, new):
    code, found = diff(TEXT.replace(old, new, 1))
    assert (code, list(found.values())) == (1, [("drift", [number_of(old)])])


def test_a_reordered_set_is_never_named_beside_a_line_that_differs():
    shuffle = random.Random(5).sample
    for _ in range(50):
        written, printed = (", ".join(map(repr, shuffle("абвгдежз", 8))) for _ in range(2))
        block = Block(10, "", [f"{{{written}}}", "а б"])
        assert compare(block, [Line(f"{{{printed}}}"), Line("в г д")]).lines == [11]
