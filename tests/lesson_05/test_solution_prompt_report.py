from datetime import date


def test_output(example):
    lines = example("solution_prompt_report")
    assert lines[:5] == [
        "РОЛЬ: viewer",
        "  шаг 1",
        "    блок: Вы помощник команды. Отвечайте кратко. Права пользователя: только чтение.",
        f"    блок: Проект: Портал заявок. Сегодня {date.today()}.",
        "    HumanMessage   'Что сейчас с задачей 17?'",
    ]


def test_a_provider_failure_is_a_line_for_each_role(example, provider):
    provider.reply = 402, {"error": "no money"}
    lines = example("solution_prompt_report")
    assert sum(line.startswith("  СБОЙ ПРОВАЙДЕРА: ProviderStatusError: ") for line in lines) == 2
