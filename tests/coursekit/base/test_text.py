import random
import sys

import pytest

from coursekit.base.text import decode, save


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_a_private_file_stays_private_when_it_is_saved(script):
    path = script("было", "grades.csv")
    path.chmod(0o600)
    save(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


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
    ]
    if encoding != "cp1251":
        pieces += ["# ✅", "✅ ✅ ✅", "ＡＢ"]
    for _ in range(150):
        text = "\n".join(chance.choices(pieces, k=chance.randint(1, 4)))
        assert str(decode(text.encode(encoding))) == text
