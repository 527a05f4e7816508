BASE = "Вы помощник службы поддержки. Отвечайте по-русски."
DETAILED = f"{BASE} Отвечайте подробно, с примером."
BRIEF = f"{BASE} Разговор затянулся, отвечайте одним предложением."


def test_the_prompt_follows_the_length(example, received):
    lines = example("06")
    assert lines[:3] == [
        "КОРОТКИЙ РАЗГОВОР",
        "  сообщений в состоянии: 1",
        f"  промпт: '{DETAILED}'",
    ]
    assert lines[5:8] == ["ДЛИННЫЙ РАЗГОВОР", "  сообщений в состоянии: 7", f"  промпт: '{BRIEF}'"]
    assert [(request[0][1], len(request)) for request in received] == [(DETAILED, 2), (BRIEF, 8)]
    assert [request[-1] for request in received] == [("HumanMessage", "Как отменить заказ?")] * 2


def test_six_messages_are_still_short(example):
    lines = example("06", ("*HISTORY,", "*HISTORY[1:],"))
    assert lines[6:8] == ["  сообщений в состоянии: 6", f"  промпт: '{DETAILED}'"]
