"""The file of recorded answers."""

import threading
from datetime import UTC, datetime
from pathlib import Path

import pytest
from langchain.messages import AIMessage

from coursekit.answers import file as recording
from coursekit.answers.file import (
    RecordedAnswer,
    ScriptAnswers,
    read_recording,
    save_recording,
)
from coursekit.base.errors import SettingsError

FILE, MOMENT = Path("a.json"), datetime(2026, 1, 1, tzinfo=UTC)


def answers(text):
    answer = RecordedAnswer(request="1", asked="?", at=MOMENT, message=AIMessage(text))
    return ScriptAnswers(model="m", recorded_at=MOMENT, answers=[answer])


def test_it_is_sorted_and_readable_and_new_answers_replace_only_their_own():
    save_recording(FILE, {"b.py": answers("Раз"), "c.py": answers("Два")})
    save_recording(FILE, {"c.py": answers("Три"), "a.py": answers("Ноль")})
    read = read_recording(FILE)
    assert {name: item.answers[0].message.text for name, item in read.items()} == {
        "a.py": "Ноль",
        "b.py": "Раз",
        "c.py": "Три",
    }
    text = FILE.read_text("utf-8")
    assert list(read) == sorted(read) and '"Раз"' in text and "chunks" not in text
    assert text.startswith('{\n "format": 4,\n') and text.endswith("}\n")


def test_a_file_over_the_limit_is_neither_read_nor_written(monkeypatch):
    save_recording(FILE, {"a.py": answers("я" * 2**19)})
    before = FILE.read_bytes()
    monkeypatch.setattr(recording, "MAX_BYTES", len(before))
    save_recording(FILE, read_recording(FILE))
    with pytest.raises(SettingsError, match="стала бы больше 1 МБ") as caught:
        save_recording(FILE, {"b.py": answers("")})
    assert FILE.read_bytes() == before and caught.value.advice.startswith("разнесите")
    monkeypatch.setattr(recording, "MAX_BYTES", len(before) - 1)
    with pytest.raises(SettingsError, match="a.json больше 1 МБ") as caught:
        read_recording(FILE)
    assert caught.value.advice.startswith("верните")


@pytest.mark.parametrize(
    ("content", "cause", "advice"),
    [("{", "повреждена", "верните файл из git"), ('{"format": 5}', "более новой", "обновите")],
)
def test_a_file_that_cannot_be_used_says_what_to_do(content, cause, advice):
    FILE.write_text(content)
    with pytest.raises(SettingsError, match=f"a.json .*{cause}") as caught:
        recording.check_before_recording(FILE)
    assert caught.value.advice.startswith(advice)


@pytest.mark.parametrize("act", [recording.check_before_recording, lambda p: save_recording(p, {})])
def test_a_folder_that_is_not_there(act):
    with pytest.raises(SettingsError, match="не удалось сохранить .*a.json"):
        act(Path("absent", "a.json"))


def test_half_of_an_emoji_does_not_stop_the_saving():
    save_recording(FILE, {"a.py": answers("Да\ud83d")})
    assert read_recording(FILE)["a.py"].answers[0].message.text.startswith("Да")


def test_two_saves_at_once_keep_both_scripts(monkeypatch):
    path, read = Path("a.json"), recording.read_recording
    answers = recording.ScriptAnswers(model="m", recorded_at="2026-01-01T00:00:00Z")
    other = threading.Thread(target=save_recording, args=(path, {"b.py": answers}))

    def read_and_let_the_other_try(path):
        found = read(path)
        if not other.ident:
            other.start()
            other.join(0.3)  # in vain, as it waits for this one
        return found

    monkeypatch.setattr(recording, "read_recording", read_and_let_the_other_try)
    save_recording(path, {"a.py": answers})
    other.join()
    assert list(read(path)) == ["a.py", "b.py"] and list(Path().iterdir()) == [path]
