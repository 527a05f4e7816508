import pytest

from tests.server import completion

HEAD = """\
ГДЕ ЛЕЖАТ КОДЫ ОЧЕРЕДЕЙ
  оплата     Q-14
  доставка   Q-3
  возврат    Q-22
  код Q-14 в инструкции:            False
  код Q-14 в инструкции с примерами: True
  код Q-14 в парах сообщений:        True
"""
TAIL = """\
ПРИМЕРЫ СООБЩЕНИЯМИ
  оплата не проходит, карта рабочая      -> '[имитация] В запросе: с...' имитация, не в счёт
  когда приедет заказ 4412?              -> '[имитация] В запросе: с...' имитация, не в счёт
  хочу вернуть куртку, размер не подошёл -> '[имитация] В запросе: с...' имитация, не в счёт
  ИТОГ: настоящих ответов нет, считать нечего

ЧТО УШЛО В МОДЕЛЬ НА ПОСЛЕДНЕМ ВЫЗОВЕ ТРЕТЬЕГО ВАРИАНТА
  HumanMessage   'не приходит чек на почту'
  AIMessage      'оплата|низкая|Q-14'
  HumanMessage   'курьер не пришёл во второй раз'
  AIMessage      'доставка|высокая|Q-3'
  HumanMessage   'пришла куртка не того цвета, заберите'
  AIMessage      'возврат|низкая|Q-22'
  HumanMessage   'хочу вернуть куртку, размер не подошёл'
  всего сообщений: 7

ЧТО ОСТАЛОСЬ В СОСТОЯНИИ ПОСЛЕ ЭТОГО ЖЕ ВЫЗОВА
  HumanMessage   'хочу вернуть куртку, размер не подошёл'
"""


def totals(lines):
    return [line.removeprefix("  ИТОГ: код из таблицы ") for line in lines if "ИТОГ" in line]


def test_output_and_the_eight_messages_received(example, received):
    lines = example("07")
    assert lines[:7] == HEAD.splitlines()
    assert lines[20:-2] == TAIL.splitlines()
    assert lines[-2].startswith("  AIMessage      '[имитация] В запросе: система «Вы сортируете")
    assert lines[-1] == "  всего сообщений: 2"
    assert totals(lines) == ["  ИТОГ: настоящих ответов нет, считать нечего"] * 3
    (first_kind, _), *rest = received[-1]
    assert first_kind == "SystemMessage"
    assert [f"  {kind:<14} {text!r}" for kind, text in rest] == lines[27:34]


def test_a_code_reaches_the_model_only_with_the_examples(example, received):
    example("07", ("Q-22", "Z-9"))
    assert ["Z-9" in str(request) for request in received] == [False] * 3 + [True] * 6


def test_the_total_counts_the_answers_with_a_right_code(example, provider):
    answers = iter(["оплата|низкая|Q-14", "оплата|низкая|Q-3", "возврат|низкая|Q-22"] * 3)
    provider.reply = lambda _: completion(next(answers))
    assert totals(example("07")) == ["2 из 3"] * 3


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ("доставка | низкая | Q-3\n", "код из таблицы"),
        ("оплата|низкая|Q-3", "кода нет в таблице"),
        ("прочее|низкая|Q-3", "категория не из списка"),
        ("Это оплата.", "форма ответа другая"),
    ],
)
def test_verdicts(example, provider, answer, verdict):
    provider.reply = completion(answer)
    assert example("07")[9].endswith(f" {verdict}")
