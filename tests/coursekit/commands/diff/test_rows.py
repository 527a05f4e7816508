"""Which line of a lesson is set against which line of the code."""

import pytest

from tests.coursekit.commands.diff.handmade import compared

NOTE = "[вывод подрезан: ещё]"


def differences(lesson, code):
    return [(row.old, row.new) for row in compared(lesson, code).differences]


@pytest.mark.parametrize(
    ("lesson", "code"),
    [
        ("раз||", "раз"),
        ("раз", "раз||"),
        ("ответ: Да.|И ещё.||Совет: жди.|конец", "ответ: <a>|конец"),
        ("ответ: Да.|ЭТО ВАЖНО", "ответ: <a>"),
        ("ВОТ ИТОГ|ответ: Да.|Я РАД|ОЧЕНЬ рад", "ВОТ ИТОГ|ответ: <a>"),
        ("7 8|ответ: Да.|1 2", "<n> <n>|ответ: <a>"),
        ("7 = 8|ответ: Да.|1 = 2", "<n> = <n>|ответ: <a>"),
        ("итог 1|ответ: Да.|итог", "итог 1|ответ: <a>"),
        ("итог: 1|ответ: Да.|итог", "итог: 1|ответ: <a>"),
        ("1: раз|ответ: Да.|2: пункт", "1: раз|ответ: <a>"),
        ("Да.|ответ: Нет.|Да.", "~Да.|ответ: <a>"),
        (f"Да.|{NOTE}|конец", "~Да.|~Нет.|~Может.|конец"),
        (f"  {NOTE}|конец", "~Да.|конец"),
        ("Да.|[вывод подрезан: раз,|два]|конец", "~Да.|~Нет.|конец"),
        ("Да […]|конец", "~Да и нет.|~Нет.|конец"),
        ("Да [...]|конец", "~Да и нет.|~Нет.|конец"),
        ("[…]|конец", "раз|два|конец"),
        ("раз|  […]|два", "раз|два"),
    ],
)
def test_what_agrees(lesson, code):
    assert differences(lesson, code) == []


@pytest.mark.parametrize(
    ("lesson", "code", "lines"),
    [
        ("раз||два", "раз|два", [2]),
        ("раз|два", "раз", [2]),
        ("раз|три", "раз|два|три", [2]),
        ("раз", "раз|два", [1]),
        ("ответ: Да.|конец|конец", "ответ: <a>|конец", [3]),
        ("шаг 1: а|ответ: Да.|шаг 2: б", "шаг 1: а|ответ: <a>", [3]),
        ("цена=1: а|ответ: Да.|цена: б", "цена=1: а|ответ: <a>", [3]),
        ("всего 7|ответ: Да.|всего 8", "всего <n>|ответ: <a>", [3]),
        ("ВОТ ИТОГ|ответ: Да.|НОВЫЙ, ДРУГОЙ ПУНКТ: 5", "ВОТ ИТОГ|ответ: <a>", [3]),
        (f"Да.|{NOTE}", "~Да.|конец", [2]),
        ("Да […]", "~Да и нет.|конец", [1]),
        ("Да.|конец", "~Да.|~Нет.|конец", [2]),
        (f"конец|{NOTE}", "~Да.|конец", [1]),
        ("конец|Да […]", "~Нет.|конец|Да и нет", [1]),
        ("[вывод подрезан: раз||два]", "~Да.", [1, 3]),
        (f"лишнее|конец|{NOTE}|лишнее", "конец", [1, 4]),
        (f"{NOTE}|конец|лишнее]", "~Да.|конец", [3]),
        ("[вывод подрезан: раз|конец|два]", "~Да.|конец|конец", [3]),
    ],
)
def test_where_it_differs(lesson, code, lines):
    assert compared(lesson, code).lines == lines


def test_only_an_opening_may_be_followed_by_anything():
    assert compared("раз|два", "раз", only_opening=True).lines == []
    assert compared("ноль|раз", "раз", only_opening=True).lines == [1]


def test_a_line_that_is_alike_enough_is_an_edit_and_one_below_that_is_more_of_the_answer():
    code = "ответ: <a>|всего вопросов пять"
    assert differences("ответ: Да.|всего вопросов семь", code) == [
        ("всего вопросов семь", "всего вопросов пять")
    ]
    assert differences("ответ: Да.|всего дней пять", code) == [(None, "всего вопросов пять")]


def test_of_two_alike_lines_the_nearer_is_the_edited_one():
    near, far = "сообщений в запросе было 4", "сообщений в ответе было 4"
    for lesson in (f"{near}|{far}", f"{far}|{near}"):
        found = differences(lesson, "сообщений в запросе было 5")
        assert set(found) == {(far, None), (near, "сообщений в запросе было 5")}


def test_a_renamed_label_keeps_its_line_and_its_value_beside_an_answer():
    assert differences("ответ: Да.|in: 7", "ответ: <a>|вход: <n>") == [("in: 7", "вход: 7")]


def test_unlike_lines_in_one_place_are_a_pair():
    assert differences("раз|икс|три", "раз|два|три") == [("икс", "два")]


def test_a_note_is_never_taken_for_a_line_that_looks_like_it():
    assert differences(NOTE, "вывод: <n>") == [(None, "вывод: […]")]


@pytest.mark.parametrize(
    ("line", "code", "is_an_edit"),
    [
        ("мой второй - итог Нет.", "итог: <a>", False),
        ("ну вот - итог Нет.", "итог: <a>", True),
        ("в сумме всего, если считать подряд, около 7", "всего <n>", True),
        ("в сумме всего, если считать подряд, около 7", "всего 7", False),
        ("Нет.", "<n>", False),
    ],
)
def test_what_is_alike_beside_an_answer(line, code, is_an_edit):
    ((old, _),) = differences(f"ответ: Да.|{line}", f"ответ: <a>|{code}")
    assert old == (line if is_an_edit else None)


def test_blank_lines_at_the_end_are_not_counted_and_a_note_there_stays():
    assert [row.old for row in compared(f"раз|{NOTE}||", "раз").rows] == ["раз", NOTE]


def test_rows_know_what_was_masked_or_skipped():
    rows = compared("раз|ответ: Да.|Нет.|[…]|д[…]|иное", "раз|ответ: <a>|два|три").rows
    assert [(row.number, row.is_masked, row.is_skipped) for row in rows] == [
        (1, False, False),
        (2, True, False),
        (3, True, True),
        (4, True, True),
        (5, True, False),
        (6, False, False),
    ]
