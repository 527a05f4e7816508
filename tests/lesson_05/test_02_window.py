import ast
import re

OUTPUT = """\
--- шаг 1, в модель уходит ---
  1. SystemMessage  'Вы помощник. Отвечайте кратко.'
  2. HumanMessage   'Какая погода в Сан-Франциско?'
  сообщений в запросе: 2
  сообщений в состоянии: 1
  инструменты в запросе: ['get_weather']
--- шаг 2, в модель уходит ---
  1. SystemMessage  'Вы помощник. Отвечайте кратко.'
  2. HumanMessage   'Какая погода в Сан-Франциско?'
  3. AIMessage      ''  tool_calls=['get_weather']
  4. ToolMessage    'В городе Сан-Франциско всегда солнечно!'
  сообщений в запросе: 4
  сообщений в состоянии: 3
  инструменты в запросе: ['get_weather']

СОСТОЯНИЕ ПОСЛЕ ПРОГОНА: ['HumanMessage', 'AIMessage', 'ToolMessage', 'AIMessage']
ОТВЕТ: В городе Сан-Франциско всегда солнечно! [имитация] \
Смысл промпта я не учла: «Вы помощник. Отвечайте кратко.»
"""


def test_output(example):
    assert example("02") == OUTPUT.splitlines()


def test_the_printed_lists_are_what_the_model_received(example, received):
    steps = "\n".join(example("02")).split("--- шаг")[1:]
    printed = [re.findall(r"\d\. (\w+) +('.*?')", step) for step in steps]
    assert [[(kind, ast.literal_eval(text)) for kind, text in step] for step in printed] == received


def test_request_bodies(example, provider):
    lines = example("02")
    first, second = provider.bodies
    assert first["messages"] == [
        {"role": "system", "content": "Вы помощник. Отвечайте кратко."},
        {"role": "user", "content": "Какая погода в Сан-Франциско?"},
    ]
    assert (first["model"], first["temperature"], first["max_tokens"]) == ("test-model", 0, 256)
    assert [tool["function"]["name"] for tool in first["tools"]] == ["get_weather"]
    assert second["messages"][:2] == first["messages"]
    assert second["messages"][2]["tool_calls"][0]["function"]["name"] == "get_weather"
    assert second["messages"][3:] == [
        {
            "role": "tool",
            "tool_call_id": "call_1",
            "content": "В городе San Francisco всегда солнечно!",
        }
    ]
    assert lines[:10] == OUTPUT.splitlines()[:10]


def test_no_prompt_a_dict_tool_and_a_long_question(example):
    lines = example(
        "02",
        ("system_prompt=SYSTEM_PROMPT,", ""),
        ("tools=[get_weather]", "tools=[get_weather, {'type': 'web_search'}]"),
        ("Какая погода", "а\\n" + "б" * 60),
    )
    assert lines[1] == f"  1. HumanMessage   'а {'б' * 55}...'"
    assert lines[4] == "  инструменты в запросе: ['get_weather', 'web_search']"


def test_steps_count_from_one_after_a_history(example):
    lines = example("02", ("[HumanMessage(QUESTION)]", "['Привет', AIMessage('Да?'), QUESTION]"))
    assert [line[4:9] for line in lines if line.startswith("---")] == ["шаг 1", "шаг 2"]
