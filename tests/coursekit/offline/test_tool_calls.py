import random
from typing import Annotated, Literal

import pytest
from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain.messages import AIMessage, HumanMessage, ToolMessage
from langchain.tools import tool
from langchain_core.exceptions import ModelError
from pydantic import Field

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
def set_light(level: Literal["тусклый", "яркий"]):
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
        ("Включи яркий свет", "set_light", {"level": "яркий"}),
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


def test_the_number_given_in_reply_completes_the_call():
    asked = [HumanMessage("Где мой заказ?"), ask("", "Где мой заказ?", tools=ALL)]
    assert ask("", "581", *asked, tools=ALL).tool_calls[0]["args"] == {"order_id": "581"}


def test_two_calls_in_one_step():
    steps, answer = run("Погода в Москве и Казани?", ALL)
    assert steps == [[("weather", {"city": "Москва"}), ("weather", {"city": "Казань"})]]
    assert answer.text.startswith("Москва: ясно. Казань: ясно. ")


def test_a_russian_question_and_an_english_docstring():
    assert run("Что там в Перми?", [forecast])[0] == [[("forecast", {"city": "Пермь"})]]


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


@tool
def clock(city: str):
    """Узнать время в городе."""
    return f"{city}: полдень."


def guesses(answer):
    return " ".join(simulation(answer)["guessed"])


def test_no_opening_verb_of_a_description_stops_a_call(with_and_without_pymorphy):
    chance = random.Random(17)
    verbs = (
        "Возвращает Вернуть Удаляет Отменяет Сохраняет Обновить Отправляет Return Delete Pay Set"
    )
    for verb in verbs.split() * 3:
        name = chance.choice(["get", "return", "delete", "update", "send"]) + "_status"
        about = chance.choice(["статус посылки по номеру", "the parcel's status", "данные"])
        number = str(chance.randint(1, 10**6))
        described = tool(name, description=f"{verb} {about}.")(find_order.func)
        assert run(f"Где моя посылка {number}?", [described])[0] == [[(name, {"order_id": number})]]


def test_a_call_gets_one_line_with_the_word_that_chose_it(capsys):
    _, answer = run("Какая погода в Туле?", [weather], "Вы помощник. Отвечайте кратко.")
    line = 'Офлайн-модель: вызов weather({"city": "Тула"}) выбран по слову «погода».\n'
    assert answer.text.startswith("Тула: ясно. [имитация]") and capsys.readouterr().err == line
    assert simulation(answer)["ignored"] == ["Вы помощник.", "Отвечайте кратко."]


@pytest.mark.parametrize("question", ["Привет!", "Спасибо", "Как дела?", "Сколько ног у паука?"])
def test_no_call_for_small_talk(question):
    @tool
    def now():
        """Current time."""

    assert run(question, ALL)[0] == []
    assert bool(run(question, [now])[0]) == ("паука" in question)


def test_a_missing_number_is_asked_for_and_not_taken_from_an_unrelated_rule():
    steps, answer = run("Где мой заказ?", [find_order], "Жалобы на 5000 рублей передавайте мне.")
    assert steps == [] and answer.text.startswith("[имитация] Уточните order_id")


def test_a_value_comes_from_the_question_else_the_earlier_turns_and_never_the_prompt():
    system, earlier = "Пользователь живёт в Самаре.", [HumanMessage("Я в Омске."), AIMessage("Да.")]
    answers = [
        ask(system, "Какая погода в Туле?", *earlier, tools=[weather]),
        ask(system, "Какая у меня погода?", *earlier, tools=[weather]),
        ask(system, "Какая у меня погода?", tools=[weather]),
    ]
    assert [a.tool_calls[0]["args"]["city"] for a in answers[:2]] == ["Тула", "Омск"]
    assert answers[2].text.startswith("[имитация] Уточните city")


def test_one_value_serves_two_tools():
    steps, answer = run("Какая погода и сколько времени в Москве?", [weather, clock])
    assert steps == [[("weather", {"city": "Москва"}), ("clock", {"city": "Москва"})]]
    assert answer.text == "Москва: ясно. Москва: полдень. [имитация]"


def test_a_list_of_three_is_three_calls_and_three_lines():
    answer = ask("", "Погода в Казани, Самаре и Перми?", tools=[weather])
    assert [call["args"]["city"] for call in answer.tool_calls] == ["Казань", "Самара", "Пермь"]
    assert len(simulation(answer)["guessed"]) == 3


@pytest.mark.parametrize(
    "limit", ["У пользователя права только на чтение.", "Не отвечай без инструментов."]
)
def test_the_final_answer_quotes_what_was_not_taken_into_account(limit):
    steps, answer = run("Удали файл a.txt", [delete_file], f"Вы помощник. {limit}")
    assert (
        steps
        and answer.text == f"Удалён. [имитация] Смысл промпта я не учла: «Вы помощник. {limit}»"
    )


def test_the_final_answer_names_the_tool_that_needed_a_result():
    steps, answer = run("Найди заказ 77 и верни за него деньги", [find_order, refund])
    assert steps == [[("find_order", {"order_id": "77"})]]
    assert answer.text.endswith("[имитация] Я не вызвала: refund.")


def test_a_tool_that_rejects_its_value_is_not_called_again():
    @tool
    def stock(kind: Annotated[str, Field(pattern="^X")]):
        """Остаток товара."""

    steps, answer = run("Какой остаток товара «Чай»?", [stock])
    assert len(steps) == 1 and "Исправлять аргументы офлайн-модель не умеет" in answer.text


def test_a_loop_that_a_script_makes_names_the_offline_model():
    @wrap_model_call
    def forget(request, handler):
        return handler(request.override(messages=request.messages[:1]))

    with pytest.raises(ModelError, match="офлайн-модель зациклилась"):
        create_agent(build_model(), [weather], middleware=[forget]).invoke(
            {"messages": "Погода в Туле?"}
        )


def test_a_ban_is_not_followed_and_is_listed_as_ignored():
    steps, answer = run("Погода в Туле?", ALL, "Не вызывайте инструменты.")
    assert steps and simulation(answer)["ignored"] == ["Не вызывайте инструменты."]


def test_a_doubtful_call_gets_the_same_kind_of_line():
    assert guesses(ask("", "Сколько людей в городе Омск?", tools=[weather])).endswith("«городе»")
    assert guesses(ask("", "Где Пермь?", tools=[forecast])).endswith("без общих с вопросом слов")


@pytest.mark.parametrize("name", ["Альфа", "Ромашке", "Лютика"])
def test_only_a_known_place_is_put_in_the_nominative(name):
    @tool
    def list_tasks(project: str):
        """Задачи проекта."""

    answer = ask("", f"Какие задачи в проекте {name}?", tools=[list_tasks])
    assert answer.tool_calls[0]["args"] == {"project": name}
