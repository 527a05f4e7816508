from tests.server import completion


def test_output(example):
    lines = [line.partition(" [имитация] ")[0] for line in example("extra_currency")]
    assert [line for line in lines if line.startswith("  ") and "токены" not in line] == [
        "  конвертаций: 0, стиль: 'Поздоровайтесь.'",
        "  конвертаций: 1, стиль: 'Предупредите, что курс учебный.'",
        "  ответ: 100.00 USD = 8000.00 RUB",
        "  конвертаций: 1, стиль: 'Предупредите, что курс учебный.'",
        "  конвертаций: 2, стиль: 'Называйте только сумму.'",
        "  ответ: 50.00 EUR = 62.50 USD",
        "  конвертаций: 2, стиль: 'Называйте только сумму.'",
        "  конвертаций: 3, стиль: 'Называйте только сумму.'",
        "  ответ: 2000.00 RUB = 20.00 EUR",
    ]
    assert lines[-1] == "СООБЩЕНИЙ В РАЗГОВОРЕ: 12"


def test_usage_is_the_providers(example, provider):
    provider.reply = completion()
    assert example("extra_currency").count("    токены: вход 1000, выход 5") == 3
    provider.reply = completion(usage=None)
    assert example("extra_currency").count("    провайдер не сообщил расход токенов") == 3
