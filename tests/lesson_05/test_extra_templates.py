def test_output(example):
    assert {
        "  ChatPromptTemplate ждёт: ['question', 'subject']",
        "      HumanMessage   'Что значит {name} в f-строке?'",
        "  KeyError: 'question'",
        '  Верните {"topic": "Python"}',
        "  шаблон теперь ждёт: ['name']",
    } <= set(example("extra_templates"))


def test_the_chain_and_the_agent_send_the_same(example, received):
    example("extra_templates")
    assert received == 2 * [
        [
            ("SystemMessage", "Вы преподаёте Python. Отвечайте одним предложением."),
            ("HumanMessage", "Что значит {name} в f-строке?"),
        ]
    ]
