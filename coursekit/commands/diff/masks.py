"""Which parts of an example's output the code does not decide.

An answer that is printed as it came needs no rule: the recording shows where it stands.
"""

from typing import NamedTuple


class Mask(NamedTuple):
    """Two patterns that are looked for, one after the other, in an example's whole output."""

    before: str
    value: str


NUMBER, TEXT = r"\d+", r"\S.*"
REPR = r"['\"].*['\"]"
DATE = Mask(r"Сегодня ", r"\d{4}-\d\d-\d\d")
USAGE = [Mask(r"\bвход ", NUMBER), Mask(r"\bвыход ", NUMBER)]

MASKS = {
    "03_prompt_price.py": [
        Mask(r"^  (?=\S.*: вход )", r"\S.*?(?=: )"),
        *USAGE,
        Mask(r"\$", r"\d+\.\d+"),
    ],
    "05_append_context.py": [DATE],
    "07_few_shot.py": [
        Mask(r"^.*? -> ", TEXT),
        Mask(r"ИТОГ: \D*", NUMBER),
        Mask(r"^  AIMessage +(?=.*\n.*\n?\Z)", REPR),  # the one left in state, at the very end
    ],
    "extra_currency.py": USAGE,
    "solution_prompt_report.py": [DATE, *USAGE],
}

# A real model also chooses what to say while it calls a tool, and the tool's argument.
LIVE_MASKS = {
    "02_window.py": [Mask(r"\d\. AIMessage +", REPR + "(?=  )"), Mask(r"\d\. ToolMessage +", REPR)],
}

# How the lesson's lines that follow an answer begin. Such a line is never taken for more of
# the answer, even when the script has stopped printing it.
AFTER_ANSWER = {
    "01_system_prompt.py": ("С СИСТЕМНЫМ ПРОМПТОМ", "КЛЮЧИ СОСТОЯНИЯ", "ТИПЫ СООБЩЕНИЙ"),
    "04_dynamic_prompt.py": ("РОЛЬ: ", "  системное сообщение: "),
    "06_state_prompt.py": ("ДЛИННЫЙ РАЗГОВОР", "  сообщений в состоянии: ", "  промпт: "),
    "extra_templates.py": ("ТО ЖЕ ЧЕРЕЗ",),
    "extra_currency.py": ("ВОПРОС: ", "  конвертаций: ", "    токены: ", "СООБЩЕНИЙ В РАЗГОВОРЕ"),
    "extra_mcp_analyst.py": ("ВОПРОС: ", "  сообщение ", "    стиль: "),
    "solution_prompt_report.py": ("РОЛЬ: ", "  токены: "),
}
