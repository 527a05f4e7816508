import random

import pytest

from coursekit.base.text import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251"])
def test_a_short_file_is_read_as_it_was_saved(encoding):
    chance = random.Random(35)
    pieces = [
        "# моё",
        "WHO=Аня",
        "MODEL_NAME=qwen3:4b",
        "KEY=x9_Zq-77==",
        "Пример a.py",
        "№ 5 — «да»",
        'open("старый.txt", encoding="cp1251")',
        "# coding: utf-8",
    ]
    if encoding != "cp1251":
        pieces += ["# ✅", "✅ ✅ ✅", "ＡＢ"]
    for _ in range(150):
        text = "\n".join(chance.choices(pieces, k=chance.randint(1, 4)))
        assert str(decode(text.encode(encoding))) == text
