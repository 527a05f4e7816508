"""Fills a JSON schema with pieces of the request."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from langchain_core.utils.json_schema import dereference_refs

from coursekit.base.text import Json
from coursekit.offline import words
from coursekit.offline.request import OfflineRequest
from coursekit.offline.values import Value, ValueKind, find_values

UNKNOWN = "неизвестно"
MAX_ITEMS = 20
# What the end of a field's name says about the values that it takes.
_KINDS_BY_NAME: dict[str, tuple[ValueKind, ...]] = {
    "id|number|num|no|code|sku|phone|номер": ("code", "number"),
    "path|file|filename|dir|directory|folder|url": ("path", "quoted"),
    "email|mail": ("email",),
    "date|time|day|when": ("date",),
    "city|cities|town|location|place|country|destination|origin|город": ("place", "quoted"),
    "name|user|person|customer|author|to|recipient|имя": ("quoted", "name", "email", "place"),
}
_ANY_KIND: tuple[ValueKind, ...] = (
    "quoted",
    "path",
    "email",
    "code",
    "name",
    "place",
    "date",
    "number",
)
_TEXT = (
    "query|question|text|message|prompt|content|body|note|fact|reason|summary|answer|description"
)
_ARITHMETIC = re.compile(r"[\d(][\d\s.()]{0,99}[-+*/][\d\s.()+*/-]*[\d)]")

# Returns what a piece of text would be as a field's value, or None if it does not fit.
Reader = Callable[[Value], object]


class Source(Enum):
    """Where a value is looked for, in this order."""

    QUESTION = auto()
    RESULT = auto()
    EARLIER = auto()


@dataclass(frozen=True)
class Candidate:
    value: object
    piece: Value
    source: Source


@dataclass
class Choice:
    field: str
    taken: Candidate
    others: list[Candidate]
    """What else would have fitted, from the same source."""


class Arguments:
    """The values for one schema. Each piece of the request serves one field."""

    def __init__(self, request: OfflineRequest, schema: Json) -> None:
        self._request = request
        self.choices: list[Choice] = []
        self.missing: list[str] = []
        """The required fields that got a placeholder."""
        self.values = self._object(dereference_refs({"type": "object", **schema}))

    def is_taken(self, piece: Value) -> bool:
        return any(choice.taken.piece == piece for choice in self.choices)

    def _object(self, schema: Json) -> Json:
        fields = schema.get("properties", {})
        required = schema.get("required", [])

        def rank(name: str) -> tuple[bool, bool]:
            """Return a field's rank: one that takes any value chooses after the particular ones."""
            field, _ = _simplified(fields[name])
            is_text = field.get("type") == "string" and "enum" not in field
            return name not in required, is_text and not _kinds_for(name, field)

        values = {}
        for name in sorted(fields, key=rank):
            field, is_nullable = _simplified(fields[name])
            is_needed = name in required and not is_nullable
            value = self._fill(name, field, is_needed)
            if value is not None or name in required:
                values[name] = value
        return {name: values[name] for name in fields if name in values}

    def _fill(self, name: str, schema: Json, is_needed: bool) -> object:
        """Return None for a field that is not needed and has no value in the question."""
        if "const" in schema:
            return schema["const"]
        if schema.get("type") == "object":
            return self._object(schema) if is_needed else None
        if schema.get("type") == "array":
            return self._array(name, schema, is_needed)
        if _ends_with(name, "expression|expr|formula") and is_needed:
            found = _ARITHMETIC.search(self._request.question)
            if found:
                piece = Value("code", found[0], *found.span())
                return self._choose(name, [Candidate(found[0], piece, Source.QUESTION)])
        candidates = self._candidates(_reader(name, schema, is_needed), is_needed)
        if candidates:
            return self._choose(name, candidates)
        return self._placeholder(name, schema) if is_needed else None

    def _array(self, name: str, schema: Json, is_needed: bool) -> list[object] | None:
        if "prefixItems" in schema:
            return [self._fill(name, _simplified(item)[0], True) for item in schema["prefixItems"]]
        item, _ = _simplified(schema.get("items"))
        found = self._candidates(_reader(name.removesuffix("s"), item, False), False)
        limit = schema.get("maxItems", MAX_ITEMS)
        items = [self._choose(name, [candidate]) for candidate in found[:limit]]
        if not is_needed:
            return items or None
        while len(items) < schema.get("minItems", 0):
            items.append(self._fill(name, item, True))
        return items

    def _choose(self, name: str, candidates: list[Candidate]) -> object:
        self.choices.append(Choice(name, candidates[0], candidates[1:]))
        return candidates[0].value

    def _candidates(self, read: Reader, look_further: bool) -> list[Candidate]:
        """Return what fits in the first source that has anything."""
        for source in Source if look_further else [Source.QUESTION]:
            pieces = [piece for piece in self._pieces(source) if not self.is_taken(piece)]
            found = [Candidate(read(piece), piece, source) for piece in pieces]
            if fitting := [candidate for candidate in found if candidate.value is not None]:
                return fitting
        return []

    def _pieces(self, source: Source) -> Iterator[Value]:
        request = self._request
        if source is Source.QUESTION:
            yield from find_values(request.question)
            return
        if source is Source.RESULT:
            sentences = [part for item in request.results for part in words.sentences(item.text)]
        else:
            sentences = request.earlier_sentences[::-1]
        for sentence in sentences:
            # A long conversation is full of numbers that have nothing to do with the question.
            is_related = source is Source.RESULT or words.stems(sentence) & request.question_stems
            for piece in find_values(sentence[: words.MAX_SENTENCE]):
                if is_related or piece.kind not in ("number", "code", "quoted", "word"):
                    yield piece

    def _placeholder(self, name: str, schema: Json) -> object:
        """Make up a value that the schema allows. A tool is not called with a made-up number."""
        if schema.get("enum"):
            return schema["enum"][0]
        if schema.get("type") == "boolean":
            return False
        if schema.get("type") in ("integer", "number"):
            self.missing.append(name)
            return _allowed_number(schema)
        if _kinds_for(name, schema):
            self.missing.append(name)
            return UNKNOWN
        return self._free_text(name)

    def _free_text(self, name: str) -> str:
        request = self._request
        if _ends_with(name, _TEXT):
            results = " ".join(result.text for result in request.results)
            return results or request.question.strip() or UNKNOWN
        # What a question asks about tends to stand last.
        rest = [word for word in words.WORD.findall(request.question) if words.stem(word)]
        return rest[-1] if rest else UNKNOWN


def _simplified(schema: object) -> tuple[Json, bool]:
    """Return the first of a field's alternatives, and whether null is among them."""
    if not isinstance(schema, dict):
        return {}, False
    variants = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or [{}]
    if isinstance(schema.get("type"), list):
        variants = [{"type": kind} for kind in schema["type"]]
    others = [variant for variant in variants if variant.get("type") != "null"] or [{}]
    is_nullable = others != variants
    if all("const" in variant for variant in others):
        return {"enum": [variant["const"] for variant in others]}, is_nullable
    return schema | others[0], is_nullable


def _reader(name: str, schema: Json, is_needed: bool) -> Reader:
    if schema.get("enum"):
        return partial(_as_option, schema["enum"])
    if schema.get("type") in ("integer", "number"):
        return partial(_as_number, schema)
    if schema.get("type", "string") != "string":
        return partial(_as_text, ())
    kinds = _kinds_for(name, schema)
    if not kinds and is_needed:
        kinds = ("quoted",) if _ends_with(name, _TEXT) else _ANY_KIND
    return partial(_as_text, kinds)


def _as_text(kinds: tuple[ValueKind, ...], piece: Value) -> str | None:
    return piece.text if piece.kind in kinds else None


def _as_option(options: list[object], piece: Value) -> object:
    said = words.stems(piece.text)
    exact = [option for option in options if words.fold(str(option)) == words.fold(piece.text)]
    alike = [option for option in options if said and words.stems(str(option)) == said]
    return next(iter(exact + alike), None)


def _as_number(schema: Json, piece: Value) -> float | None:
    if piece.kind != "number":
        return None
    digits = re.sub(r"\s", "", piece.text).replace(",", ".")
    if schema["type"] == "integer" and "." in digits:
        return None
    number = int(digits) if schema["type"] == "integer" else float(digits)
    return number if _is_allowed(number, schema) else None


def _is_allowed(number: float, schema: Json) -> bool:
    above: float = schema.get("exclusiveMinimum", -math.inf)
    below: float = schema.get("exclusiveMaximum", math.inf)
    within: bool = schema.get("minimum", number) <= number <= schema.get("maximum", number)
    return within and above < number < below


def _allowed_number(schema: Json) -> float:
    limits = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
    bounds = [schema[limit] for limit in limits if limit in schema]
    tried = [0, *(bound + step for step in (0, 1, -1) for bound in bounds), sum(bounds) / 2]
    return next((number for number in tried if _is_allowed(number, schema)), 0)


def _kinds_for(name: str, schema: Json) -> tuple[ValueKind, ...]:
    for endings, kinds in _KINDS_BY_NAME.items():
        if _ends_with(name, endings):
            return kinds
    is_identifier = re.search(r"номер|\bid\b|number", schema.get("description", ""), re.IGNORECASE)
    return ("code", "number") if is_identifier else ()


def _ends_with(name: str, endings: str) -> bool:
    return name.lower().rpartition("_")[2] in endings.split("|")
