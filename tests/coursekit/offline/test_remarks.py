"""What the offline model says after a tool's result."""

import pytest
from langchain.agents import create_agent

from coursekit.offline.model import OfflineModel
from tests.talk import run, simulation


def get_weather(city: str) -> str:
    """Узнать погоду."""
    return "Ясно."


def get_rate(amount: int) -> str:
    """Пересчитать валюту."""
    return "Дорого."


def test_what_was_not_taken_into_account_keeps_its_order_and_its_repeats():
    _, answer = run("Какая погода в Туле?", [get_weather], "Шутите. Погода важна. Шутите.")
    assert (
        answer.text == "Ясно. [имитация] Смысл промпта я не учла: «Шутите. Погода важна. Шутите.»"
    )
    assert simulation(answer)["ignored"] == ["Шутите.", "Погода важна."]


def test_a_tool_that_an_earlier_turn_called_is_not_named():
    agent = create_agent(OfflineModel(), [get_weather, get_rate])
    first = agent.invoke({"messages": "Какая погода в Туле?"})["messages"]
    second = agent.invoke({"messages": [*first, "Пересчитай 5 в валюту"]})["messages"]
    assert (first[-1].text, second[-1].text) == (
        "Ясно. [имитация] Я не вызвала: get_rate.",
        "Дорого. [имитация]",
    )


@pytest.mark.parametrize("question", ["Какая погода в Туле?", "Какая погода?"])
def test_a_remark_is_not_billed(question):
    def last_answer(system):
        agent = create_agent(OfflineModel(max_tokens=256), [get_weather], system_prompt=system)
        return agent.invoke({"messages": question})["messages"][-1]

    short, long = last_answer("Шутите."), last_answer("Шутите почаще. " * 30)
    assert len(long.text) > 400 and long.response_metadata["finish_reason"] == "stop"
    assert short.usage_metadata["output_tokens"] == long.usage_metadata["output_tokens"] > 0
