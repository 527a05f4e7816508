def test_the_prompt_reaches_the_model_and_not_the_state(example, received):
    lines = example("01")
    assert [lines[0], *lines[2:4]] == ["БЕЗ СИСТЕМНОГО ПРОМПТА", "", "С СИСТЕМНЫМ ПРОМПТОМ"]
    assert lines[5:] == [
        "",
        "КЛЮЧИ СОСТОЯНИЯ ВТОРОГО АГЕНТА: ['messages']",
        "ТИПЫ СООБЩЕНИЙ В СОСТОЯНИИ: ['HumanMessage', 'AIMessage']",
    ]
    assert received[0] == [("HumanMessage", "Что такое очередь задач?")]
    assert [kind for kind, _ in received[1]] == ["SystemMessage", "HumanMessage"]
    assert lines[1] == "[имитация] В запросе: вы «Что такое очередь задач?»"
    assert "ровно одним предложением" in lines[4]
