BASE = "Вы отвечаете на вопросы по разработке. Отвечайте по-русски, до трёх предложений."
EXPERT = f"{BASE} Отвечайте технически, термины не расшифровывайте."
BEGINNER = f"{BASE} Объясняйте на бытовом примере, без терминов."


def test_each_role_gets_its_prompt_and_the_static_one_is_gone(example, received):
    lines = example("04")
    assert lines[:2] == ["РОЛЬ: expert", f"  системное сообщение: '{EXPERT}'"]
    assert lines[3:6] == ["", "РОЛЬ: beginner", f"  системное сообщение: '{BEGINNER}'"]
    assert EXPERT in lines[2] and BEGINNER in lines[6]
    question = ("HumanMessage", "Зачем нужна очередь задач?")
    assert received == [[("SystemMessage", prompt), question] for prompt in (EXPERT, BEGINNER)]


def test_another_role_gets_the_base_alone(example):
    assert example("04", ('ask("expert")', 'ask("guest")'))[1] == f"  системное сообщение: '{BASE}'"
