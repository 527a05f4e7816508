import random
import re

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver

from coursekit.offline.model import OfflineModel
from tests.talk import ask, simulation, turns

NOTHING = "[имитация] Кроме вопроса, в запросе ничего нет."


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
    assert ask(fact, question).text == f"[имитация] В запросе: «{fact}» Смысл промпта я не учла."
    assert ask("", question, AIMessage(fact)).text == f"[имитация] В запросе: «{fact}»"
    assert ask("", question).text == NOTHING


def test_every_earlier_question_is_shown_and_its_own_answers_do_not_nest():
    talk = []
    for question in ["Что такое стек?", "А куча?", "А дерево?"]:
        talk += [HumanMessage(question), AIMessage(ask("", question, *talk).text)]
    assert ask("", "О чём я спрашивал в самом начале?", *talk).text == (
        "[имитация] В запросе: «Что такое стек? А куча? А дерево?» "
        "Не цитирую свои ответы и сообщения без текста: 3."
    )


def test_what_shares_a_word_comes_first_and_the_rest_is_counted(with_and_without_pymorphy):
    filler = " ".join(f"Правило {number} важно." for number in range(100))
    system = f"{filler} Столовая внизу."
    text = ask(system, "Где найти столовую?").text
    shown, left_out = re.search(r"«(.*)…» И ещё знаков: (\d+)", text).groups()
    assert shown.startswith("Столовая внизу.") and len(shown) + int(left_out) == len(system)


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
        assert (text == NOTHING) == (not in_prompt and not in_talk and not tools), text
        assert not re.search("не нашла|не знаю|не выполнила", text)


def test_a_summary_keeps_the_facts():
    model = OfflineModel(profile={"max_input_tokens": 200})
    shorten = SummarizationMiddleware(model, trigger=("fraction", 0.3), keep=("messages", 1))
    agent = create_agent(model, middleware=[shorten], checkpointer=InMemorySaver())
    said = ["Меня зовут Олег.", "Я живу в Туле.", "Почему небо синее?", "А трава?", "Кто я?"]
    for text in said:
        messages = agent.invoke({"messages": text}, {"configurable": {"thread_id": "1"}})[
            "messages"
        ]
    assert len(messages) < 6 and "Я живу в Туле." in messages[0].text
    assert messages[0].text.count("[имитация]") == 1 and "Олег" in messages[-1].text


def test_a_text_given_with_the_question_is_summarised_and_not_when_extracting():
    assert ask("", "Сделай резюме: Я Олег. Кто ты?").text.endswith("\nЯ Олег.")
    assert simulation(ask("", "Extract the city: it rains in Oslo"))["rule"] == "show_request"
