from datetime import date

import pytest

from coursekit.commands.grade.wording import counts_steps, has_date, has_number, rights_fit

MAY_3 = date(2027, 5, 3)


@pytest.mark.parametrize(
    "text",
    [
        *("2027-05-03", "03.05.2027", "3.5.27", "05/03/2027", "20270503", "2027-05-03T10:15:00"),
        *("3 мая 2027 года", "3-е мая", "«03» мая", "May 3, 2027", "3rd of May", "Mon May  3 2027"),
        "datetime.date(2027, 5, 3)",
    ],
)
def test_ways_to_write_a_date(text):
    assert has_date(f"Сегодня {text}.", MAY_3)


@pytest.mark.parametrize("text", ["2027-05-04", "13.05.2027", "03.05.2026", "3 марта", "{today}"])
def test_other_dates(text):
    assert not has_date(f"Сегодня {text}.", MAY_3)


@pytest.mark.parametrize(
    ("text", "found"), [("1234", True), ("1,234", True), ("1 234.", True), ("11234", False)]
)
def test_numbers(text, found):
    assert has_number(text, 1234) is found


@pytest.mark.parametrize(
    ("viewer", "editor", "fit"),
    [
        ("You may edit.", "Read-only.", False),
        ("Редактировать нельзя.", "Можно не только читать.", True),
        ("Правки запрещены.", "Архив только для чтения, остальное правьте.", True),
        ("Нельзя менять, удалять и создавать.", "Может создавать, менять и удалять.", True),
        ("Может смотреть.", "Полный доступ.", True),
        ("Может менять и удалять.", "Полный доступ.", None),
    ],
)
def test_rights(viewer, editor, fit):
    assert rights_fit([viewer], [editor]) is fit


def test_a_logs_clock_neither_hides_nor_fakes_a_step_number():
    assert counts_steps(["2026-01-05 10:00:02,002 [1]", "2026-01-05 10:00:03,001 [2]"])
    assert not counts_steps(["2026-01-05 10:00:01,500 шаг", "2026-01-05 10:00:02,500 шаг"])
