def test_each_mistake_wrong_and_then_right(example, received):
    effects = [line.strip() for line in example("extra_mistakes") if line.startswith("    ")]
    assert effects == [
        "TypeError: create_agent() got an unexpected keyword argument 'prompt'",
        "наблюдатель видит: 'Не называйте цен.'",
        "найдено: []",
        "наблюдатель видит: 'Не называйте цен.'",
        "наблюдатель видит: 'Отвечайте кратко.'",
        "наблюдатель видит: 'Не называйте цен. Отвечайте кратко.'",
        "наблюдатель видит: 'Не называйте цен.'",
        "наблюдатель видит: 'Не называйте цен. Отвечайте кратко.'",
    ]
    # The observer that stood first was wrong about what the model got.
    assert received[-2] == received[-1]
