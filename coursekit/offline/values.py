"""Finds the pieces of a text that could be a tool's arguments, by how they are written."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from coursekit.offline import words

ValueKind = Literal["quoted", "email", "path", "date", "number", "code", "name", "place", "word"]

_CAPITALISED = r"[A-ZА-ЯЁ][^\W\d_]*(?:-[^\W\d_]+)*"
_MONTH = r"(?:янв|фев|мар|апр|ма|июн|июл|авг|сен|окт|ноя|дек)[а-я]*[ая]\b"
# Tried in this order at each place of the text.
_SHAPES: dict[ValueKind, str] = {
    "quoted": r"«[^«»]+»|“[^“”]+”|\"[^\"]+\"|'[^']+'(?!\w)|`[^`]+`",
    "email": r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    "path": r"https?://[^\s,]*[\w/]|(?:[A-Z]:\\|[~.]{0,2}/)(?=[^\W\d])[\w./\\-]*[\w/]"
    r"|[\w/\\-]+(?:\.\w+)*\.[A-Za-z]\w*",
    "date": rf"\d{{4}}-\d\d-\d\d|\d\d?\.\d\d\.\d{{4}}|\d\d?:\d\d|\d\d? {_MONTH}"
    r"|(?i:сегодня|(?:после)?завтра|вчера|today|tomorrow)\b",
    "number": r"-?\d{1,18}(?:[ \u00a0]\d{3}\b){0,5}(?:[.,]\d+)?(?![\w-])",
    "code": r"[\w-]*\d[\w-]*|[A-Z]{2,}\b",
    "name": rf"(?!I\b){_CAPITALISED}(?: {_CAPITALISED})*",
    "word": r"\w[\w-]*",
}
_KINDS = list(_SHAPES)
_VALUE = re.compile("|".join(rf"(?<!\w)({shape})" for shape in _SHAPES.values()))
_BEFORE_A_PLACE = re.compile(r"\b(?:во?|из|до|для|in|for|at|from|to) $", re.IGNORECASE)
# What stands between two items of a list.
LINK = re.compile(r"(?:,|,? и|,? and)(?: во?| in| на)? ")


@dataclass(frozen=True)
class Value:
    kind: ValueKind
    text: str
    start: int
    end: int


@lru_cache(maxsize=2000)
def find_values(text: str) -> list[Value]:
    found: list[Value] = []
    position = 0
    while match := _VALUE.search(text, position):
        value = Value(_KINDS[(match.lastindex or 1) - 1], match[0], *match.span())
        if value.kind == "quoted":
            value = Value("quoted", value.text[1:-1], value.start, value.end)
        elif value.kind == "name":
            value = _read_name(value, text, previous=found[-1] if found else None)
        elif value.kind == "word" and words.is_place(value.text):
            value = Value("place", words.nominative(value.text.title()), value.start, value.end)
        found.append(value)
        position = value.end
    return found


def _read_name(name: Value, text: str, previous: Value | None) -> Value:
    """Tell a place from another name, and both from a word that only opens a sentence."""
    before = text[: name.start]
    first = name.text.partition(" ")[0]
    last = re.split(r"[ -]", name.text)[-1]
    opens_sentence = previous is None or before.rstrip().endswith((".", "!", "?", ":"))
    if opens_sentence and not words.is_place(first) and not words.is_person(first):
        return Value("word", first, name.start, name.start + len(first))
    listed_with_place = (
        previous and previous.kind == "place" and LINK.fullmatch(before[previous.end :])
    )
    is_place = words.is_place(last) or listed_with_place or _BEFORE_A_PLACE.search(before[-6:])
    # A name that the dictionary does not know as a place stays as typed: «Альфа» is no «Альф».
    spelling = (
        words.nominative(name.text) if words.is_place(last) or words.is_place(first) else name.text
    )
    return Value("place" if is_place else "name", spelling, name.start, name.end)
