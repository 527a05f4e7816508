ANALYST = "Ваш собеседник: аналитик. Язык ответа: русский."


def test_a_preference_reaches_a_new_conversation_and_no_other_user(example, received):
    lines = example("extra_store")
    assert [request[0][1] for request in received] == [
        f"{ANALYST} Это вопрос номер 1 в разговоре.",
        f"{ANALYST} Это вопрос номер 2 в разговоре. Пишите одним предложением.",
        f"{ANALYST} Это вопрос номер 1 в разговоре. Пишите одним предложением.",
        "Ваш собеседник: тестировщик. Язык ответа: английский. Это вопрос номер 1 в разговоре.",
        "Ваш собеседник: гость. Язык ответа: русский. Это вопрос номер 1 в разговоре.",
    ]
    assert lines[10:14] == [
        "АНАЛИТИК, НОВЫЙ РАЗГОВОР",
        f"  контекст   '{ANALYST}'",
        "  состояние  'Это вопрос номер 1 в разговоре.'",
        "  хранилище  'Пишите одним предложением.'",
    ]


def test_without_a_store(example):
    lines = example("extra_store", ("store=store,", ""))
    assert lines.count("  хранилище  ''") == 5
