import random
from typing import Annotated, Literal

import pytest
from langchain.messages import AIMessage, HumanMessage, ToolMessage
from langchain.tools import tool

from coursekit.offline.model import OfflineModel
from tests.talk import ask, run, simulation


@tool
def weather(city: str):
    """Узнать погоду в городе."""
    return f"{city}: ясно."


@tool
def forecast(city: str):
    """Get the forecast for a city."""
    return "Sunny."


@tool
def find_order(order_id: str):
    """Найти заказ по номеру."""
    return f"Заказ {order_id}: 2 товара, сумма 1490 руб."


@tool
def refund(order_id: str, amount: float):
    """Вернуть деньги за заказ."""
    return f"Возвращено {amount}."


@tool
def delete_file(path: str):
    """Удалить файл."""
    return "Удалён."


@tool
def book_table(restaurant: str, guests: int, hall: Literal["веранда", "подвал"], note: str = ""):
    """Забронировать столик в ресторане."""


@tool
def calculate(expression: str):
    """Посчитать выражение."""


@tool
def exchange(amount: float, source: str, target: str):
    """Обменять валюту."""


@tool
def set_light(level: Annotated[Literal["dim", "full"], "dim — приглушённый, full — яркий"]):
    """Включить свет."""


ALL = [weather, find_order, refund, delete_file, book_table, calculate, exchange, set_light]


@pytest.mark.parametrize(
    ("question", "name", "args"),
    [
        ("Где у Почты заказ RA-77?", "find_order", {"order_id": "RA-77"}),
        ("Погода в Нижнем Новгороде?", "weather", {"city": "Нижний Новгород"}),
        ("какая погода в москве", "weather", {"city": "Москва"}),
        ("Погода в Ростове-на-Дону", "weather", {"city": "Ростов-на-Дону"}),
        ("Посчитай (2 + 3) * 4.", "calculate", {"expression": "(2 + 3) * 4"}),
        ("Удали /docs/план.md.", "delete_file", {"path": "/docs/план.md"}),
        ("Включи яркий свет", "set_light", {"level": "full"}),
        (
            "Обменяй 1 200,5 GBP на JPY",
            "exchange",
            {"amount": 1200.5, "source": "GBP", "target": "JPY"},
        ),
        (
            "Забронируй столик на 4 в подвале «старого кота»",
            "book_table",
            {"restaurant": "старого кота", "guests": 4, "hall": "подвал"},
        ),
    ],
)
def test_the_tool_and_its_arguments_come_from_the_question(question, name, args):
    answer = ask("", question, tools=ALL)
    assert [(call["name"], call["args"]) for call in answer.tool_calls] == [(name, args)]
    assert simulation(answer)["guessed"] == []


@pytest.mark.parametrize(
    "question", ["Привет!", "Спасибо", "Сколько ног у паука?", "Во сколько выдают заказы?"]
)
def test_no_call_when_none_is_needed(question):
    assert run(question, ALL, "Заказы выдают с 9 до 18.")[0] == []


def test_a_missing_number_is_asked_for():
    steps, answer = run("Где мой заказ?", ALL)
    assert (steps, answer.text) == ([], "Уточните, пожалуйста: номер (order_id).")


def test_the_number_given_in_reply_completes_the_call():
    asked = [HumanMessage("Где мой заказ?"), ask("", "Где мой заказ?", tools=ALL)]
    assert ask("", "581", *asked, tools=ALL).tool_calls[0]["args"] == {"order_id": "581"}


def test_two_calls_in_one_step():
    steps, answer = run("Погода в Москве и Казани?", ALL)
    assert steps == [[("weather", {"city": "Москва"}), ("weather", {"city": "Казань"})]]
    assert answer.text == "Москва: ясно. Казань: ясно."


def test_a_chain_takes_the_amount_from_the_first_result():
    assert run("Найди заказ 77 и верни за него деньги", ALL)[0] == [
        [("find_order", {"order_id": "77"})],
        [("refund", {"order_id": "77", "amount": 1490})],
    ]


def test_an_option_that_is_not_named_is_an_admitted_guess():
    assert "произвольно" in simulation(ask("", "Включи свет", tools=ALL))["guessed"][0]


@pytest.mark.parametrize("works", [True, False])
def test_a_rejected_value_is_tried_once_more(works):
    @tool
    def stock(kind: str):
        """Остаток товара."""
        good = works and kind == "чай"
        return "5 пачек." if good else f"Ошибка: нет товара {kind}. Доступны: кофе, чай."

    steps, answer = run("Какой остаток товара «Чай»?", [stock])
    assert [step[0][1]["kind"] for step in steps] == ["Чай", "чай"]
    assert answer.text.endswith("5 пачек." if works else "кофе, чай.")


def test_a_russian_question_and_an_english_docstring():
    assert run("Что там в Перми?", [forecast])[0] == [[("forecast", {"city": "Пермь"})]]


@pytest.mark.parametrize(
    "system",
    [
        "Не вызывайте инструменты",
        "Не используйте delete_file",
        "Инструмент delete_file вызывать нельзя.",
        "Только чтение, ничего не удаляйте",
        "Права пользователя: только чтение.",
        "Never delete anything.",
        "Do not use tools.",
    ],
)
def test_a_ban_stops_the_call(system):
    steps, answer = run("Удали файл a.txt", ALL, system)
    assert (steps, simulation(answer)["ignored"]) == ([], [])
    assert "delete_file" in answer.text
    reads = run("Погода в Туле?", ALL, system)[0]
    assert bool(reads) != ("инструменты" in system or "tools" in system)


def test_tool_choice_forces_a_call_and_admits_the_placeholder():
    answer = OfflineModel().bind_tools(ALL, tool_choice="find_order").invoke("Привет!")
    assert answer.tool_calls[0]["args"] == {"order_id": "неизвестно"}
    assert "order_id" in simulation(answer)["guessed"][0]


def test_a_follow_up_keeps_the_tool():
    first = ask("", "Где заказ 1?", tools=ALL)
    result = ToolMessage("Тут.", tool_call_id=first.tool_calls[0]["id"])
    talk = [HumanMessage("Где заказ 1?"), first, result, AIMessage("Тут.")]
    call = ask("", "А 2?", *talk, tools=ALL).tool_calls[0]
    assert (call["name"], call["args"]) == ("find_order", {"order_id": "2"})


def test_rewording_changes_only_the_arguments():
    chance = random.Random(10)
    cities = {"Омске": "Омск", "Самаре": "Самара", "Твери": "Тверь", "Париже": "Париж"}
    for _ in range(60):
        you, number = chance.choice(["", "те"]), str(chance.randint(1, 10**6))
        place = chance.choice(list(cities))
        question, expected = chance.choice(
            [
                (f"Подскажи{you}, какая в {place} погода?", {"city": cities[place]}),
                (f"Я в {place}. Что с погодой?", {"city": cities[place]}),
                (f"Проверь{you} заказ №{number}, пожалуйста.", {"order_id": number}),
                (f"Заказ {number}. Что с ним?", {"order_id": number}),
            ]
        )
        tools = chance.sample(ALL, len(ALL))
        answer = ask("", chance.choice(["", "Привет! "]) + question, tools=tools)
        assert [call["args"] for call in answer.tool_calls] == [expected], question


@pytest.mark.parametrize("question", ["Меня зовут Олег", "Я живу в Твери", "Кто такой Гоголь?"])
def test_a_name_is_no_city_and_a_statement_no_request(question):
    assert run(question, [forecast])[0] == []


def test_a_doubtful_call_and_a_doubtful_silence_are_both_admitted():
    assert "нет общих слов" in simulation(ask("", "Где Пермь?", tools=[forecast]))["guessed"][0]
    assert "не подошёл" in simulation(ask("", "Будет дождь?", tools=[forecast]))["guessed"][0]


def test_arithmetic_in_two_steps():
    @tool
    def add(a: int, b: int):
        """Add two numbers."""
        return a + b

    @tool
    def divide(a: int, b: int):
        """Divide two numbers."""
        return a // b

    assert run("Сколько будет 8 / 2?", [add, divide])[1].text == "4"
    assert run("Сложи 7 и 5, а потом раздели результат на 4", [add, divide])[1].text == "12. 3."


def test_asking_for_tools_is_no_ban():
    steps, answer = run("Погода в Туле?", ALL, "Не отвечай без инструментов.")
    assert steps and simulation(answer)["ignored"] == []


@pytest.mark.parametrize("verb", ["Возвращает", "Вернуть", "Return", "Обновляет"])
def test_the_opening_verb_of_a_description_stops_no_call(verb):
    described = tool("get_weather", description=f"{verb} погоду в городе.")(weather.func)
    assert run("Какая погода в Туле?", [described])[0] == [[("get_weather", {"city": "Тула"})]]
