import random
import re

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain.messages import AIMessage, HumanMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver

from coursekit.offline.model import OfflineModel
from tests.talk import ask, turns


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("Стек: Python, FastAPI, PostgreSQL.", "Какая у нас база данных?"),
        ("Курьер приедет в пятницу.", "Когда приедет мой заказ?"),
        ("Роль пользователя: expert.", "Кто я?"),
        ("Сегодня 2026-12-26.", "Какое число будет завтра?"),
    ],
)
def test_a_fact_is_shown_as_a_quote_and_not_as_the_answer(fact, question):
    shown = f"[имитация] В запросе: система «{fact}»; вы «{question}» Смысл промпта я не учла."
    assert ask(fact, question).text == shown
    assert ask("", question, AIMessage(fact)).text.endswith(f"модель «{fact}»; вы «{question}»")
    assert ask("", question).text == f"[имитация] В запросе: вы «{question}»"


def test_every_earlier_question_is_shown_and_its_own_answers_do_not_nest():
    talk = []
    for question in ["Что такое стек?", "А куча?", "А дерево?"]:
        talk += [HumanMessage(question), AIMessage(ask("", question, *talk).text)]
    assert ask("", "О чём я спрашивал в самом начале?", *talk).text == (
        "[имитация] В запросе: вы «Что такое стек?»; модель «…»; вы «А куча?»; модель «…»; "
        "вы «А дерево?»; модель «…»; вы «О чём я спрашивал в самом начале?»"
    )


def test_the_quote_keeps_the_order_the_speakers_and_a_repeat():
    blocks = [{"type": "text", "text": text} for text in ("Вы гид", "Где музей? Там.", "Вы гид")]
    talk = [
        SystemMessage(blocks),
        *turns("Я Аня.", "Я Борис. Музей закрыт."),
        SystemMessage("Тише."),
    ]
    assert OfflineModel().invoke([*talk, "Где музей?"]).text == (
        "[имитация] В запросе: система «Вы гид Где музей? Там. Вы гид»; вы «Я Аня.»; "
        "модель «Я Борис. Музей закрыт.»; система «Тише.»; вы «Где музей?» Смысл промпта я не учла."
    )


@pytest.mark.parametrize("system", [None, "Вы гид.", "Примеры:\nа -> б|в\nг -> д|е"])
def test_a_misspelt_input_key_leaves_no_question(system):
    state = create_agent(OfflineModel(), system_prompt=system).invoke({"message": "Где музей?"})
    assert state["messages"][-1].text.startswith("[имитация] В конце запроса нет вопроса")


def test_no_answer_denies_what_the_request_holds(with_and_without_pymorphy):
    chance = random.Random(17)
    facts = ["Меня зовут Олег.", "Склад в Туле.", "Ты пират.", "Код двери 7-14.", "Кот спит?"]
    questions = ["Как меня зовут?", "Кто я?", "Где склад?", "Что я говорил?", "Привет", "Who am I?"]
    lamp = {"name": "lamp", "description": "Зажечь.", "parameters": {"properties": {}}}
    for _ in range(200):
        in_prompt, in_talk = (chance.sample(facts, chance.randint(0, 2)) for _ in range(2))
        tools = chance.choice([[], [lamp, lamp | {"name": "fan"}]])
        text = ask(
            " ".join(in_prompt), chance.choice(questions), *turns(*in_talk), tools=tools
        ).text
        assert all(fact in text for fact in in_prompt + in_talk), text
        assert not re.search("не нашла|не знаю|не выполнила", text)


def test_an_agent_that_summarises_goes_on_with_a_labelled_quote():
    model = OfflineModel(profile={"max_input_tokens": 200})
    shorten = SummarizationMiddleware(model, trigger=("fraction", 0.3), keep=("messages", 1))
    agent = create_agent(model, middleware=[shorten], checkpointer=InMemorySaver())
    said = ["Меня зовут Олег.", "Я живу в Туле.", "Почему небо синее?", "А трава?", "Кто я?"]
    for text in said:
        messages = agent.invoke({"messages": text}, {"configurable": {"thread_id": "1"}})[
            "messages"
        ]
    assert len(messages) < 6 and "[имитация] В запросе" in messages[0].text


@pytest.mark.parametrize(
    "last", [["Где музей?", "Справка: он закрыт."], ["Где музей? " * 99 + "Справка: он закрыт."]]
)
def test_what_a_wrapper_puts_last_is_always_quoted(last):
    talk = [SystemMessage("Правило важно. " * 99), *turns(*["Ясно."] * 50), *last]
    assert (
        OfflineModel().invoke(talk).text.endswith("Справка: он закрыт.» Смысл промпта я не учла.")
    )


def test_a_long_text_and_a_long_conversation_keep_both_ends():
    prompt = " ".join(f"Правило {number}." for number in range(100))
    text = ask(prompt, "Конец?", *turns(*(f"Шаг {n}." for n in range(50)))).text
    assert text.startswith("[имитация] В запросе: система «Правило 0. Правило 1. ")
    assert "Правило 99.»; …; модель «Шаг 43.»; вы «Шаг 44.»;" in text and text.count("…") == 2


def test_a_quote_costs_the_same_whatever_it_holds():
    answers = [ask(prompt, "Где музей?") for prompt in ("", "Одним словом.", "Подробно. " * 99)]
    assert [answer.usage_metadata["output_tokens"] for answer in answers] == [10, 10, 10]
