import random

from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langgraph.checkpoint.memory import InMemorySaver

from coursekit.offline.model import OfflineModel
from tests.talk import ask, simulation, turns


def test_the_latest_statement_is_recalled():
    chance = random.Random(3)
    for _ in range(30):
        old, new = chance.sample(["Олег", "Мария", "Ильдар", "Zoe"], 2)
        said = [
            chance.choice(["Меня зовут {}.", "Привет! Моё имя {}", "Привет, я {}"]).format(n)
            for n in (old, new)
        ]
        talk = turns(said[0], "Хорошо.", "Я люблю чай.", "Ясно.", said[1], "Ок.", "Кота зовут Рекс")
        text = ask("Ты бот.", chance.choice(["Как меня зовут?", "Напомни моё имя"]), *talk).text
        assert new in text and old not in text


def test_a_trimmed_turn_is_said_to_be_missing():
    answer = ask("Ты бот.", "Как меня зовут?", *turns("Я люблю чай.", "Ясно."))
    assert simulation(answer)["rule"] == "not_in_request"


def test_a_similar_statement_is_no_answer():
    talk = turns("Мой любимый фильм — «Брат».", "Ясно.")
    assert "Брат" in ask("", "Какой мой любимый фильм?", *talk).text
    assert simulation(ask("", "Какой мой любимый цвет?", *talk))["rule"] == "not_in_request"


def test_a_summary_keeps_the_facts():
    model = OfflineModel(profile={"max_input_tokens": 200})
    shorten = SummarizationMiddleware(model, trigger=("fraction", 0.3), keep=("messages", 1))
    agent = create_agent(model, middleware=[shorten], checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    said = [
        "Меня зовут Олег.",
        "Я живу в Туле.",
        "Почему небо синее?",
        "А трава?",
        "Как меня зовут?",
    ]
    for text in said:
        messages = agent.invoke({"messages": text}, thread)["messages"]
    assert len(messages) < 6 and "Я живу в Туле." in messages[0].text
    assert "Олег" in messages[-1].text


def test_extracting_is_not_summarising():
    assert simulation(ask("", "Extract the city: it rains in Oslo"))["rule"] == "no_knowledge"
