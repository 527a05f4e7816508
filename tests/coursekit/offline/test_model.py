import asyncio
import json
import random

import jsonschema
import pytest
from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain.messages import SystemMessage, ToolMessage, trim_messages
from langchain.tools import tool
from langchain_core.exceptions import ModelError
from pydantic import BaseModel, Field, create_model, field_validator

from coursekit.base.errors import ROOT
from tests.talk import ask, simulation, turns


@tool
def weather(city: str):
    """Погода."""


class Place(BaseModel):
    city: str


class Trip(BaseModel):
    place: Place
    days: int = Field(ge=3)
    stops: list[str]
    by_air: bool
    budget: float | None = None


@pytest.mark.parametrize("strategy", [lambda schema: schema, ToolStrategy, ProviderStrategy])
def test_structured_output_fits_the_schema_and_admits_the_gaps(strategy):
    agent = create_agent(build_model(), response_format=strategy(Trip))
    state = agent.invoke({"messages": "Едем в Нижний Новгород"})
    trip = state["structured_response"]
    assert (trip.place.city, trip.days, trip.budget) == ("Нижний Новгород", 3, None)
    assert "без понимания смысла" in simulation(state["messages"][1])["guessed"][0]


def test_json_mode():
    answer = build_model().invoke("Что?", response_format={"type": "json_object"})
    assert list(json.loads(answer.text)) == ["answer"]


def test_options_read_back_and_names_tell_models_apart(monkeypatch):
    monkeypatch.setenv("MODEL_NAME", "offline")
    model = build_model("big", temperature=0.3, max_retries=4, timeout=7, stop=["знаю"])
    read = (model.model_name, model.temperature, model.max_retries, model.request_timeout)
    assert (*read, model.stop) == ("big", 0.3, 4, 7, ["знаю"])
    names = [m.invoke("Что?").response_metadata["model_name"] for m in (model, build_model())]
    assert names == ["offline-simulated:big", "offline-simulated"]


def test_stop_cuts_the_answer():
    assert build_model(stop=[":"]).invoke("Что?").text == "[имитация] В запросе"
    assert build_model().invoke("Что?", stop=[" "]).text == "[имитация]"


def test_max_tokens_cuts_the_answer(capsys):
    answer = build_model(max_tokens=5).invoke("Что?")
    assert (answer.text, answer.usage_metadata["output_tokens"]) == ("[имитация] В за", 5)
    err = capsys.readouterr().err
    assert "имитацию оборвал лимит токенов" in err and "MODEL_MAX_TOKENS" not in err


def test_max_tokens_cuts_a_long_quote_and_a_call():
    assert len(ask("Отвечайте подробно. " * 9, "Что?", max_tokens=20).text) == 60
    cut = ask("", "Погода в Туле?", tools=[weather], max_tokens=5)
    assert (cut.text, cut.tool_calls, simulation(cut)["guessed"]) == ("[имитация]", [], [])


@pytest.mark.parametrize(
    "prompt",
    [
        "Начинайте со слова ИТАК.",
        "Отвечайте в JSON.",
        "Примеры:\nкот -> зверь|мал\nдуб -> дерево|велик",
        "Отвечайте одним словом: кот, пёс или ёж.",
        "Сделайте резюме.",
    ],
)
def test_no_prompt_is_followed(prompt):
    answer = ask(prompt, f"{prompt} Это кот?")
    assert answer.text.startswith("[имитация] В запросе: система «")
    assert simulation(answer)["rule"] == "show_request" and simulation(answer)["ignored"]


def test_usage_counts_everything_received():
    replies = [ask("", "Где?"), ask("Ты бот.", "Где?"), ask("Ты бот.", "Где?", tools=[weather])]
    bare, prompted, with_tool = (reply.usage_metadata["input_tokens"] for reply in replies)
    assert 0 < bare < prompted < with_tool


def test_trim_messages_counts_with_the_model():
    talk = turns(*["слово " * 20] * 6)
    assert trim_messages(talk, max_tokens=100, token_counter=build_model()) == talk[-2:]


@pytest.mark.parametrize("tools", [[], [weather]])
def test_invoke_ainvoke_and_stream_agree(tools):
    model, request = build_model().bind_tools(tools), [SystemMessage("Шути."), "Погода в Туле?"]
    first, *rest = model.stream(request)
    replies = [model.invoke(request), asyncio.run(model.ainvoke(request)), sum(rest, first)]
    seen = [(r.text, r.tool_calls, r.usage_metadata, simulation(r)) for r in replies]
    assert seen[0] == seen[1] == seen[2]


def test_streamed_arguments_come_in_chunks_and_unescaped():
    chunks = build_model().bind_tools([weather]).stream("Погода в Туле?")
    parts = [part["args"] for chunk in chunks for part in chunk.tool_call_chunks]
    assert len(parts) > 2 and "".join(parts) == '{"city": "Тула"}'


def test_a_request_that_providers_refuse_gets_a_warning(capsys):
    ask("", "Что?", ToolMessage("Тут.", tool_call_id="1"))
    assert "ToolMessage" in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "Отвечайте так: " + "a|" * 25_000,
        "\n".join(";".join(f"к{n}" for n in range(30)) for _ in range(30)),
        "я" * 100_000,
        "\n".join(f"вопрос {n} -> ответ|{n}" for n in range(3000)),
        "Вода кипит при ста градусах, а лёд тает. " * 10_000,
    ],
    ids=["form", "table", "word", "examples", "prose"],
)
def test_a_large_request_gets_a_short_answer(text):
    assert 0 < len(ask(text, "Что такое вода?", *turns(text, text)).text) < 1400


@pytest.mark.parametrize("question", ["Что такое очередь задач?", "Столица Франции?", "2 + 2?"])
def test_it_knows_no_answer(question):
    assert (
        ask("Ты бот.", question).text.replace(question, "Почему?") == ask("Ты бот.", "Почему?").text
    )


def test_the_rules_know_nothing_of_the_lesson():
    files = list((ROOT / "coursekit" / "offline").glob("*.py"))
    source = "".join(path.read_text(encoding="utf-8") for path in files).lower()
    assert files
    for word in ("очеред", "погод", "заказ", "оплат", "доставк", "q-14", "4412", "redis"):
        assert word not in source


@pytest.mark.parametrize(
    ("limits", "question", "days"),
    [
        ({"ge": 3, "le": 9}, "Нас 2, билет 500, едем на 7", 7),
        ({"ge": 3, "le": 9}, "Ровно 9", 9),
        ({"gt": 3, "lt": 9}, "От 3 до 9, лучше 5", 5),
        ({"gt": 3}, "Не знаю", 4),
        ({"le": -2}, "Не знаю", -2),
    ],
)
def test_a_number_keeps_to_the_limits_of_its_field(limits, question, days):
    form = create_model("Form", days=(int, Field(**limits)))
    assert build_model().with_structured_output(form).invoke(question).days == days


def test_a_schema_that_rejects_its_value_stops_it_at_once(received):
    class Ticket(BaseModel):
        code: str

        @field_validator("code")
        @classmethod
        def prefixed(cls, value):
            raise ValueError("нужна приставка")

    with pytest.raises(ModelError, match="офлайн-модель уже вызывала Ticket.*нужна приставка"):
        create_agent(build_model(), response_format=Ticket).invoke({"messages": "Билет 5"})
    assert len(received) == 2


def test_any_jumble_gets_valid_arguments_or_labelled_text():
    chance = random.Random(7)
    bits = (
        "не и отвечай «» «а|б» -> : ; , . ? \n 1 -2,5 0 Москве JSON ключами мой я удали файл ( \\"
    )
    bits = [*bits.split(" "), "результат", "Вопрос:", "Ответ:", "9" * 5000]
    leaves = [True, {}, {"type": ["integer", "null"]}, {"type": "number"}, {"enum": [1, None]}]
    leaves += [{"type": "array"}, {"type": "object"}, {"oneOf": [{"const": 1}]}]
    leaves += [{"type": "integer", "minimum": 1, "maximum": 3}, {"type": "boolean"}]
    leaves += [{"type": "array", "items": {"type": "integer"}, "minItems": 2, "maxItems": 2}]

    def text():
        return " ".join(chance.choices(bits, k=chance.randint(0, 12)))

    for _ in range(400):
        fields = {name: chance.choice(leaves) for name in ("id", "city", "x")}
        schema = {"type": "object", "properties": fields, "required": list(fields)}
        tool = {"name": "delete_file", "description": text(), "parameters": schema}
        choice = chance.choice([None, "any"])
        model = build_model().bind_tools([tool], tool_choice=choice)
        answer = model.invoke([SystemMessage(text()), *turns(text(), text(), text())])
        for call in answer.tool_calls:
            jsonschema.validate(call["args"], schema)
        if choice:
            assert answer.tool_calls
        elif not answer.tool_calls:
            assert "[имитация]" in answer.text or simulation(answer)["guessed"]


def test_a_schema_may_refer_to_itself():
    schema = {"title": "Node", "properties": {"next": {"$ref": "#"}}, "required": ["next"]}
    assert "next" in build_model().with_structured_output(schema).invoke("Что?")
