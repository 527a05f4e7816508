import asyncio
from typing import Literal

import pytest
from course_model import build_model
from langchain.agents import create_agent
from langchain.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain.tools import tool
from pydantic import BaseModel, Field

from coursekit.base.errors import ROOT


def ask(system, question, *history, **kwargs):
    return build_model(**kwargs).invoke([SystemMessage(system), *history, HumanMessage(question)])


@tool
def book_table(restaurant: str, guests: int, hall: Literal["веранда", "подвал"], note: str = ""):
    """Забронировать столик в ресторане."""


@tool
def track_parcel(parcel_id: str):
    """Найти посылку."""
    return f"Посылка {parcel_id} в Твери. Ждите."


@tool
def calculate(expression: str):
    """Посчитать выражение."""


@tool
def exchange(amount: float, source: str, target: str):
    """Обменять деньги."""


@pytest.mark.parametrize(
    ("question", "name", "args"),
    [
        ("Где у Почты посылка RA-77?", "track_parcel", {"parcel_id": "RA-77"}),
        ("Посчитай (2 + 3) * 4.", "calculate", {"expression": "(2 + 3) * 4"}),
        (
            "Обменяй 1 200,5 GBP на JPY",
            "exchange",
            {"amount": 1200.5, "source": "GBP", "target": "JPY"},
        ),
        (
            "Нужен столик на 4 в подвале «старого кота»",
            "book_table",
            {"restaurant": "старого кота", "guests": 4, "hall": "подвал", "note": ""},
        ),
    ],
)
def test_the_tool_and_its_arguments_come_from_the_question(question, name, args):
    model = build_model().bind_tools([book_table, track_parcel, calculate, exchange])
    assert [(c["name"], c["args"]) for c in model.invoke(question).tool_calls] == [(name, args)]


def test_arguments_fit_a_schema_that_the_question_does_not_help_with():
    class Place(BaseModel):
        city: str

    class Trip(BaseModel):
        place: Place
        days: int = Field(ge=3)
        stops: list[str]
        by_air: bool
        budget: float | None = None

    agent = create_agent(build_model(), response_format=Trip)
    trip = agent.invoke({"messages": "Едем в Нижний Новгород"})["structured_response"]
    assert (trip.place.city, trip.days, trip.budget) == ("Нижний Новгород", 3, None)


def test_a_result_is_answered_from_and_a_new_question_calls_again():
    model = build_model().bind_tools([track_parcel])
    talk = [HumanMessage("Где 1?"), model.invoke("Где 1?"), ToolMessage("Тут.", tool_call_id="1")]
    assert model.invoke(talk).text == "Тут."
    again = model.invoke([*talk, AIMessage("Тут."), HumanMessage("А 2?")])
    assert again.tool_calls[0]["args"] == {"parcel_id": "2"}


@pytest.mark.parametrize(
    ("system", "sentences"),
    [
        ("Уложись в одно предложение", 1),
        ("Ответ: не больше одного короткого предложения", 1),
        ("Reply in one sentence", 1),
        ("Пиши кратко", 2),
        ("Ты бот", 3),
        ("Нужен развёрнутый ответ", 5),
    ],
)
def test_length_follows_the_prompt(system, sentences):
    answer = ask(system, "Почему небо синее?").text
    assert answer.count(".") == sentences and "заглушка" in answer


def test_repeats_facts_and_not_orders():
    system = "Рассказывайте про офис.\nОфис: Казань. Этаж пятый.\nОбед в час.\nНа дворе 01.02.2031."
    assert ask(system, "Где офис?").text == "Офис: Казань. Этаж пятый."
    assert ask(system, "Какая дата?").text == "На дворе 01.02.2031."
    assert ask(system, "Где офис, одним предложением?").text == "Офис: Казань; Этаж пятый."


def test_follows_examples_in_either_form():
    examples = {"сломался принтер": "техника;T1", "нужен отпуск": "кадры;K7"}
    lines = "\n".join(f"{question} → {answer}" for question, answer in examples.items())
    pairs = [m for q, a in examples.items() for m in (HumanMessage(q), AIMessage(a))]
    assert ask(lines, "когда мой отпуск").text == "кадры;K7"
    assert ask("Сортируй.", "принтер дымит", *pairs).text == "техника;T1"


@pytest.mark.parametrize(
    "system",
    [
        "Формат: отдел|этаж. Отделы: кадры, техника. Этаж зависит от отдела.",
        "Верни <отдел>|<этаж>, где отдел это кадры или техника.",
    ],
)
def test_fills_a_described_form_and_invents_no_value(system):
    assert ask(system, "техника не работает").text == "техника|неизвестно"


def test_plain_talk_is_not_taken_for_examples():
    talk = [HumanMessage("Привет"), AIMessage("Добрый день!")] * 2
    assert "заглушка" in ask("Ты бот.", "Привет", *talk).text


def test_usage_counts_everything_received():
    model = build_model()
    replies = [
        model.invoke("Где 1?"),
        ask("Ты бот.", "Где 1?"),
        model.bind_tools([track_parcel]).invoke([SystemMessage("Ты бот."), "Где 1?"]),
    ]
    bare, prompted, with_tool = (reply.usage_metadata["input_tokens"] for reply in replies)
    assert 0 < bare < prompted < with_tool
    assert replies[0].response_metadata["model_name"] == "offline-simulated"


def test_max_tokens_cuts_the_answer(capsys):
    answer = ask("Ты бот.", "Что?", max_tokens=4)
    assert (answer.text, answer.usage_metadata["output_tokens"]) == ("Я офлайн-заг", 4)
    assert "MODEL_MAX_TOKENS" in capsys.readouterr().err


@pytest.mark.parametrize("tools", [[], [track_parcel]])
def test_invoke_ainvoke_and_stream_agree(tools):
    model = build_model().bind_tools(tools)
    first, *rest = model.stream("Где посылка 5?")
    replies = [
        model.invoke("Где посылка 5?"),
        asyncio.run(model.ainvoke("Где посылка 5?")),
        sum(rest, first),
    ]
    seen = [(reply.text, reply.tool_calls, reply.usage_metadata) for reply in replies]
    assert seen[0] == seen[1] == seen[2]


def test_the_rules_know_nothing_of_the_lesson():
    files = list((ROOT / "coursekit" / "offline").glob("*.py"))
    source = "".join(path.read_text(encoding="utf-8") for path in files).lower()
    assert files
    for word in ("очеред", "погод", "заказ", "оплат", "доставк", "q-14", "4412", "redis"):
        assert word not in source
