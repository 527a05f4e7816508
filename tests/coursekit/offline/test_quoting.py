import random
import re

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain.messages import AIMessage, HumanMessage, SystemMessage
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
    shown = f"[имитация] В запросе: система «{fact}» Смысл промпта я не учла."
    assert ask(fact, question).text == shown
    assert ask("", question, AIMessage(fact)).text == f"[имитация] В запросе: модель «{fact}»"
    assert ask("", question).text == NOTHING


def test_every_earlier_question_is_shown_and_its_own_answers_do_not_nest():
    talk = []
    for question in ["Что такое стек?", "А куча?", "А дерево?"]:
        talk += [HumanMessage(question), AIMessage(ask("", question, *talk).text)]
    assert ask("", "О чём я спрашивал в самом начале?", *talk).text == (
        "[имитация] В запросе: вы «Что такое стек?»; модель «…»; вы «А куча?»; модель «…»; "
        "вы «А дерево?»; модель «…»"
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
        "модель «Я Борис. Музей закрыт.»; система «Тише.» Смысл промпта я не учла."
    )


def test_shared_words_choose_what_stays_and_each_gap_is_marked(with_and_without_pymorphy):
    filler = " ".join(f"Правило {number} важно." for number in range(100))
    talk = turns(*["Ясно."] * 50, "А столовая далеко?", *["Нет."] * 50)
    text = ask(f"{filler} Столовая внизу. Конец.", "Где найти столовую?", *talk).text
    assert text.startswith("[имитация] В запросе: система «Правило 0 важно. Правило 1 важно. ")
    assert text.endswith(
        "… Столовая внизу. …»; …; вы «А столовая далеко?»; … Смысл промпта я не учла."
    )
    assert len(text) < 550


def test_any_quote_is_a_part_of_the_request_in_its_order():
    chance = random.Random(26)
    for _ in range(50):
        said = [
            f"{chance.choice(['Кот', 'Дом', 'Лес'])} {n}." for n in range(chance.randint(1, 150))
        ]
        cut = chance.randint(0, len(said))
        text = ask(" ".join(said[:cut]), "Где кот?", *turns(*said[cut:])).text
        shown = [int(number) for number in re.findall(r"(\d+)\.", text)]
        assert shown == sorted(set(shown)) and ("…" in text) == (len(shown) < len(said)), text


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
