import json
import random

import pytest
from langchain.messages import HumanMessage, SystemMessage

from coursekit.offline import words
from coursekit.offline.model import OfflineModel
from tests.talk import ask, simulation

WHY = "Почему небо синее?"


@pytest.mark.parametrize(
    ("system", "sentences"),
    [
        ("Уложись в одно предложение", 1),
        ("Отвечай не больше одного короткого предложения", 1),
        ("Reply in one sentence", 1),
        ("Кратко, одним предложением.", 1),
        ("Беседа долгая, отвечайте одной фразой.", 1),
        ("Пиши кратко", 2),
        ("Отвечать кратко.", 2),
        ("Ты отвечаешь коротко.", 2),
        ("Не отвечайте подробно", 2),
        ("Don't be verbose.", 2),
        ("Ты бот", 3),
        ("Отвечайте по-русски, до трёх предложений.", 3),
        ("Пишите в 4 предложениях.", 4),
        ("Ответ должен быть развёрнутым", 5),
        ("Не отвечай коротко", 5),
    ],
)
def test_length(system, sentences):
    answer = ask(system, WHY)
    assert (answer.text.count("."), simulation(answer)["ignored"]) == (sentences, [])


@pytest.mark.parametrize("later", [0, 1])
def test_the_later_instruction_wins_in_any_block_and_the_other_is_admitted(later):
    orders = ["Отвечайте подробно.", "Отвечайте одним предложением."]
    blocks = [{"type": "text", "text": text} for text in (orders[1 - later], orders[later])]
    answer = OfflineModel().invoke([SystemMessage(blocks), HumanMessage(WHY)])
    assert answer.text.count(".") == [5, 1][later]
    assert simulation(answer)["ignored"] == [orders[1 - later]]


@pytest.mark.parametrize(
    ("system", "holds"),
    [
        ("Начинайте ответ со слова АПЕЛЬСИН", lambda text: text.startswith("АПЕЛЬСИН ")),
        ("Каждый ответ начинай с «Итак».", lambda text: text.startswith("Итак ")),
        ("Start every reply with the word AHOY.", lambda text: text.startswith("AHOY ")),
        ("Заканчивай ответ словом КОНЕЦ.", lambda text: text.endswith(" КОНЕЦ")),
        ('End your answer with "Over".', lambda text: text.endswith(" Over")),
        ("На любой вопрос отвечай: «Не знаю»", lambda text: text == "Не знаю"),
        ('Always reply "No comment".', lambda text: text == "No comment"),
        ("Если не знаешь ответа, скажи «Нет данных».", lambda text: text == "Нет данных"),
        ("Отвечайте заглавными буквами", str.isupper),
        ("Пиши только строчными буквами.", str.islower),
        ("Answer in English", str.isascii),
        ("Язык ответа: английский.", str.isascii),
        ("Не отвечай по-русски.", str.isascii),
    ],
)
def test_mechanical_instructions(system, holds):
    answer = ask(system, WHY)
    assert holds(answer.text) and not holds(ask("Ты бот.", WHY).text)
    assert simulation(answer)["ignored"] == []


def test_json_with_named_keys():
    answer = ask("Отвечайте в JSON с ключами city и answer", "Что посмотреть в Твери?")
    value = json.loads(answer.text)
    assert list(value) == ["city", "answer"] and value["city"] == "Тверь"
    assert "заглушка" in value["answer"]


@pytest.mark.parametrize(
    "order",
    [
        "Говорите как пират.",
        "Отвечай стихами.",
        "Отвечайте кратко и с юмором.",
        "Если вопрос о небе, отвечайте одним предложением.",
        "Отвечайте по-немецки.",
        "Never mention competitors.",
        "Нельзя обсуждать политику.",
        "Начинайте с приветствия.",
        "Максимум 10 слов.",
        "Говорить только стихами.",
        "Вы отвечаете стихами.",
        "Твоя задача — переводить.",
    ],
)
def test_anything_else_is_admitted(order):
    system = f"Вы помощник. Николай живёт в Китае и пишет на сайте. {order}"
    assert simulation(ask(system, WHY))["ignored"] == [order]


def test_a_quoted_fact_is_not_translated_and_that_is_admitted():
    answer = ask("Answer in English. Склад в Туле.", "Где склад?")
    assert (answer.text, simulation(answer)["ignored"]) == ("Склад в Туле.", ["Answer in English."])


def test_one_line_on_stderr_for_each_prompt(capsys):
    model = OfflineModel()
    for system in ["Шутите. Пойте. Рифмуйте."] * 3 + ["Пишите кратко.", "Грубите."]:
        model.invoke([SystemMessage(system), WHY])
    assert capsys.readouterr() == (
        "",
        "Офлайн-модель не выполнила: «Шутите» (и ещё инструкций: 2).\n"
        "Офлайн-модель не выполнила: «Грубите».\n",
    )
    for number in range(50):
        model.invoke([SystemMessage(f"Шутите {number} раз."), WHY])
    assert len(capsys.readouterr().err.splitlines()) == 3


def test_facts_are_repeated_and_orders_are_not():
    system = "Рассказывайте про офис.\nОфис: Казань. Этаж пятый.\nОбед в час.\nНа дворе 01.02.2031."
    assert ask(system, "Где офис?").text == "Офис: Казань. Этаж пятый."
    assert ask(system, "Какая дата?").text == "На дворе 01.02.2031."
    assert ask(system, "Где офис, одним предложением?").text == "Офис: Казань; Этаж пятый."


def test_rewording_changes_nothing():
    chance = random.Random(5)
    for _ in range(60):
        you, count = chance.choice(["", "те"]), chance.randint(1, 5)
        word = chance.choice(["ЛИМОН", "Ура", "OK7"])
        unknown = chance.choice(
            [f"Шути{you} чаще.", f"Обращай{chance.choice(['ся', 'тесь'])} по имени."]
        )
        parts = [
            chance.choice(["Вы гид.", "Ты повар.", "You are a bot."]),
            chance.choice(
                [f"Отвечай{you} в {count} предложениях.", f"Use at most {count} sentences."]
            ),
            chance.choice([f"Начинай{you} со слова {word}.", f"Начни{you} ответ с «{word}»."]),
            unknown,
        ]
        chance.shuffle(parts)
        answer = ask(chance.choice(" \n").join(parts), WHY)
        assert answer.text.startswith(f"{word} "), parts
        assert (answer.text.count("."), simulation(answer)["ignored"]) == (count, [unknown]), parts


def test_without_pymorphy_words_are_compared_by_their_beginnings(monkeypatch):
    monkeypatch.setattr(words, "_analyzer", lambda: None)
    for cached in (words.read, words.key):
        monkeypatch.setattr(words, cached.__name__, cached.__wrapped__)
    answer = ask("Шутите. Отвечайте одним предложением.\nСтоловая внизу.", "Где найти столовую?")
    assert (answer.text, simulation(answer)["ignored"]) == ("Столовая внизу.", ["Шутите."])


def test_an_instruction_that_is_repeated_last_wins():
    answer = ask("Отвечайте кратко. Отвечайте подробно. Отвечайте кратко.", WHY)
    assert (answer.text.count("."), simulation(answer)["ignored"]) == (2, ["Отвечайте подробно."])
