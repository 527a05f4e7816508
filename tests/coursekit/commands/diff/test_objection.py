"""When `--update` may rewrite a block, case by case."""

import pytest

from coursekit.commands.diff.parse import Holds
from coursekit.commands.diff.result import MayUpdate, Result, Status
from coursekit.commands.diff.update import FOLLOWS_LISTING, NOT_OUTPUT, UNSURE, objection
from tests.coursekit.commands.diff.handmade import compared

SOURCE = 'print("\\nвход:", n, "всего шагов", "итог", "шаг два: готово", "ответ:", "да", "нет")'


def verdict(
    lesson, code, may=MayUpdate.RENAME_OR_ADD_LINES, listing="", holds=Holds.OUTPUT, **more
):
    result = Result("a.py", Status.DRIFT, may_update=may, **{"source": SOURCE} | more)
    comparison = compared(lesson, code, holds)
    assert comparison.lines
    return objection(result, comparison, listing)


@pytest.mark.parametrize(
    ("lesson", "code"),
    [
        ("принято: 7|принято: 8", "вход: <n>|вход: <n>"),
        ("всего ходов", "всего шагов"),
        ("конец", "итог"),
        ("всего, шагов", "всего шагов"),
        ("ответ: Да.|шаг два: готов", "ответ: <a>|шаг два: готово"),
        ("ответ: Да.||всего ходов", "ответ: <a>||всего шагов"),
        ("вход: 7|всего ходов", "вход: <n>|всего шагов"),
    ],
)
def test_one_rename_is_made(lesson, code):
    assert verdict(lesson, code, MayUpdate.RENAME) is None
    assert verdict(lesson, code, MayUpdate.NOTHING) == UNSURE


@pytest.mark.parametrize(
    ("lesson", "code"),
    [
        ("принято: 7|всего ходов", "вход: <n>|всего шагов"),
        ("совсем иное", "итог"),
        ("всего ходов", "всего прыжков"),
        ("всего 3", "всего"),
        ("всего да", "всего нет"),
        ("ответ: Да.|шаг три: готово", "ответ: <a>|шаг два: готово"),
        ("ответ: Да.|Ещё.|шаг три: готово", "ответ: <a>|шаг два: готово"),
        ("итог|лишнее", "итог"),
        ("вход: семь", "вход: <n>"),
        ("ответ: Да.|Ещё.|итог", "ответ: <a>|вход: <n>|итог"),
        ("вход: 7", "вход: <n>|вход: <n>"),
        ("Да.|итог", "<a>|вход: <n>|итог"),
    ],
)
def test_any_other_change_needs_the_whole_output(lesson, code):
    assert verdict(lesson, code) == UNSURE
    assert verdict(lesson, code, MayUpdate.ANYTHING) is None


def test_a_number_is_rewritten_only_before_the_first_request():
    assert verdict("блок 4", "блок 2") == UNSURE
    assert verdict("блок 4", "блок 2", opening="блок 1\nблок 2\n") is None


@pytest.mark.parametrize(
    ("lesson", "code"),
    [
        ("итог", "итог|вход: <n>"),
        ("итог", "итог|итог"),
        ("итог|Да.", "вход: <n>|итог|<a>"),
        ("ответ: Да.|Ещё.|итог", "ответ: <a>|итог|вход: <n>"),
        ("итог|ответ: Да.|Ещё.", "вход: <n>|итог|ответ: <a>"),
    ],
)
def test_lines_are_added_only_where_no_tools_are_offered(lesson, code):
    assert verdict(lesson, code) is None
    assert verdict(lesson, code, MayUpdate.RENAME) == UNSURE


@pytest.mark.parametrize(
    ("lesson", "why"),
    [("а|б|икс", None), ("", None), ("а|икс", NOT_OUTPUT), ("а||[…]|икс", NOT_OUTPUT)],
)
def test_an_unmarked_fence_must_mostly_agree(lesson, why):
    assert verdict(lesson, "а|б||в", MayUpdate.ANYTHING, holds=Holds.MAYBE_OUTPUT) == why


@pytest.mark.parametrize(("shared", "why"), [(8, FOLLOWS_LISTING), (4, None)])
def test_a_listing_that_is_our_script_edited_keeps_its_block(shared, why):
    common = "".join(f"x = {n}\n" for n in range(shared))
    ours, theirs = f"{common}y = 1\n", f"{common}  # слово\n\ny = 2\n"
    assert verdict("а", "б", MayUpdate.ANYTHING, theirs, source=ours) == why
    assert verdict("а", "б", MayUpdate.ANYTHING, f"# иное\n  {ours}", source=ours) is None


@pytest.mark.parametrize(
    ("listing", "why"),
    [
        ("label = 'ходов'", FOLLOWS_LISTING),
        ('print("всего", label)', FOLLOWS_LISTING),
        ('print("всего шагов")', None),
        ('label = "всего"', None),
        ('print("иное", ходов)', None),
    ],
)
def test_a_listing_that_has_the_blocks_words_keeps_it_too(listing, why):
    assert verdict("всего ходов", "всего шагов", listing=listing) == why
