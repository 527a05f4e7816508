"""Fill a JSON schema with pieces of the request. A number or an identifier is never made up."""

import re
from dataclasses import dataclass
from typing import Any

from langchain_core.utils.json_schema import dereference_refs

from coursekit.offline import words
from coursekit.offline.request import QUESTION_LIMIT, Json

MISSING: Any = object()
_CAPITAL = r"[A-ZА-ЯЁ][^\W\d_]*(?:-[^\W\d_]+)*"
# Tried in this order at each place of the text.
_PIECES = {
    "quoted": words.QUOTED.pattern,
    "email": r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    "path": r"https?://[^\s,]*[\w/]|(?:[A-Z]:\\|[~.]{0,2}/)(?=[^\W\d])[\w./\\-]*[\w/]"
    r"|[\w/\\-]+(?:\.\w+)*\.[A-Za-z]\w*",
    "date": r"\d{4}-\d\d-\d\d|\d\d?\.\d\d\.\d{4}|\d\d?:\d\d"
    r"|(?i:сегодня|(?:после)?завтра|вчера|today|tomorrow)"
    r"|\d\d? (?:янв|фев|мар|апр|ма|июн|июл|авг|сен|окт|ноя|дек)[а-я]*[ая]\b",
    "number": r"-?\d+(?:[ \u00a0]\d{3}\b)*(?:[.,]\d+)?(?![\w-])",
    "code": r"[\w-]*\d[\w-]*|[A-Z]{2,}\b",
    "name": rf"{_CAPITAL}(?: {_CAPITAL})*",
    "word": r"\w[\w-]*",
}
_PIECE = re.compile("|".join(rf"(?P<{kind}>(?<!\w)(?:{p}))" for kind, p in _PIECES.items()))
_NUMERALS = ["ноль", "один", "два", "три", "четыре", "пять", "шесть", "семь", "восемь", "девять"]
# What an argument's own name says about the pieces that it takes.
_WANTS = {
    r"id|number|num|no|code|sku|phone|номер": ("code", "number"),
    r"path|file|filename|dir|directory|folder|url": ("path", "quoted"),
    r"email|mail": ("email",),
    r"to|recipient": ("email", "name", "place", "quoted", "code"),
    r"date|time|day|when": ("date",),
    r"city|town|location|place|country|destination|origin|город": ("place", "quoted", "where"),
    r"name|user|person|customer|author|имя": ("quoted", "name", "email", "place"),
}
_TEXT = (
    r"query|question|text|message|prompt|content|body|note|fact|reason|summary|answer|description"
)
_ARITHMETIC = r"[\d(][\d\s.()]*[-+*/][\d\s.()+*/-]*[\d)]"


@dataclass
class Piece:
    kind: str
    text: str
    start: int
    end: int
    used: bool = False


def pieces(text: str) -> list[Piece]:
    found = []
    for match in _PIECE.finditer(text):
        kind, value, start = str(match.lastgroup), match[0], match.start()
        if kind == "name" and text[:start].rstrip()[-1:] in ".!?:":
            # A sentence opens with a capital whatever its first word is.
            first, _, others = value.partition(" ")
            if words.read(first).kind not in ("place", "name"):
                found.append(Piece("word", first, start, start + len(first)))
                value, start = others, start + len(first) + 1
        if kind == "quoted":
            value = value[1:-1]
        elif kind in ("name", "word") and value != "I":
            last = words.read(re.split(r"[ -]", value)[-1])
            if last.lemma in _NUMERALS[2:]:
                kind, value = "number", str(_NUMERALS.index(last.lemma))
            elif last.kind == "place":
                kind, value = "place", words.nominative(value.title() if value.islower() else value)
            elif kind == "name":
                value = words.nominative(value)
                if re.search(
                    r"(?i)\b(?:во?|из|до|для|и|in|for|at|from|to|and),? $",
                    text[max(0, start - 6) : start],
                ):
                    kind = "where"  # a name that is not known as a place, but stands like one
        if value and value != "I":
            found.append(Piece(kind, value, start, match.end()))
    return found


class Arguments:
    """Hands out the pieces of a question from left to right, each piece once."""

    def __init__(self, question: str, about: str = "", known: str = "", forced: bool = False):
        self.question = question
        self.pieces = pieces(question)
        self.about = about  # the tool's name and description
        self.known = known[-QUESTION_LIMIT:]  # results of earlier calls, and the prompt's facts
        self.forced = forced  # an answer is due even if the request does not hold the values
        self.taken: dict[str, Piece] = {}
        self.missing: list[str] = []
        self.guesses: list[str] = []
        self.evidence = 0  # how many values the question plainly held

    def fill_all(self, schema: Json) -> Any:
        """Fill a tool's parameters, or the schema of an answer."""
        return self.fill("", dereference_refs({"type": "object", **schema}))

    def fill(self, name: str, schema: Json, required: bool = True) -> Any:
        schema = schema if isinstance(schema, dict) else {}
        if isinstance(kinds := schema.get("type"), list):
            schema = {"anyOf": [schema | {"type": kind} for kind in kinds]}
        variants = [
            v
            for v in schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or []
            if v.get("type") != "null"
        ]
        nullable = any(item.get("type") == "null" for item in schema.get("anyOf", []))
        if variants and all("const" in item for item in variants):
            notes = "; ".join(f"{v['const']}: {v.get('description', '')}" for v in variants)
            schema = {"enum": [item["const"] for item in variants], "description": notes}
        elif variants:
            schema = schema | variants[0]
        value = self._value(name, schema, required and not nullable)
        if value is not MISSING or not required:
            return value
        if nullable:
            return None
        self.missing.append(name)
        if schema.get("type") in ("integer", "number"):
            return schema.get("minimum", schema.get("exclusiveMinimum", -1) + 1)
        return "неизвестно"

    def take(self, name: str, *kinds: str) -> Any:
        for kind in kinds:
            for piece in self.pieces:
                if kind in (piece.kind, piece.kind == "where" and "name") and not piece.used:
                    piece.used, self.taken[name] = True, piece
                    self.evidence += 1
                    return piece.text
        return MISSING

    def _value(self, name: str, schema: Json, required: bool) -> Any:
        if "const" in schema:
            return schema["const"]
        if schema.get("enum"):
            return self._option(name, schema, required)
        match schema.get("type"):
            case "object":
                needed = schema.get("required", [])
                fields = schema.get("properties", {})
                order = sorted(
                    fields, key=lambda key: (key not in needed, "enum" not in str(fields[key]))
                )
                values = {key: self.fill(key, fields[key], key in needed) for key in order}
                filled = {key: values[key] for key in fields if values[key] is not MISSING}
                return filled if filled or required else MISSING
            case "array":
                return self._array(name, schema, required)
            case "integer" | "number":
                return self._number(name, schema, required)
            case "boolean" if required:
                self.guesses.append(f"значение {name} выбрано произвольно")
                return False
            case "boolean":
                return MISSING
            case _:
                return self._text(name, schema, required)

    def _array(self, name: str, schema: Json, required: bool) -> Any:
        if "prefixItems" in schema:
            return [self.fill(name, item) for item in schema["prefixItems"]]
        items: list[Any] = []
        item = schema.get("items", {})
        while len(items) < schema.get("maxItems", 20):
            before = self.evidence
            value = self.fill(name.removesuffix("s"), item, required=False)
            if value is MISSING or self.evidence == before or value in items:
                break
            items.append(value)
        if required and not items:
            self.guesses.append(f"для списка {name} в вопросе ничего не нашлось")
        while required and len(items) < schema.get("minItems", 0):
            items.append(self.fill(name, item))
        return items if items or required else MISSING

    def _option(self, name: str, schema: Json, required: bool) -> Any:
        """Take the option that the question names first, itself or by its description."""
        options = schema["enum"]
        notes = re.split(r"[;,\n]|\. ", f"{schema.get('description', '')};{self.about}")
        meanings = []
        for option in options:
            own = [n for n in notes if re.search(rf"(?<!\w){re.escape(str(option))}(?!\w)", n)]
            meanings.append(words.keys(" ".join([str(option), *own])))
        for piece in self.pieces:
            asked = words.keys(piece.text)
            scores = [
                words.shared(asked, meaning) + (words.fold(piece.text) == words.fold(str(option)))
                for option, meaning in zip(options, meanings, strict=True)
            ]
            if not piece.used and max(scores) and scores.count(max(scores)) == 1:
                piece.used, self.taken[name] = True, piece
                self.evidence += 1
                return options[scores.index(max(scores))]
        if not required:
            return MISSING
        if len(options) > 1:
            self.guesses.append(f"значение {name}={options[0]!r} выбрано из списка произвольно")
        return options[0]

    def _number(self, name: str, schema: Json, required: bool) -> Any:
        text = self.take(name, "number")
        if text is MISSING and required:
            text = self._known(name, schema, ("number",))
        if text is MISSING:
            return MISSING
        digits = re.sub(r"\s", "", text).replace(",", ".")
        value = float(digits) if "." in digits or schema["type"] == "number" else int(digits)
        fits = schema.get("minimum", value) <= value <= schema.get("maximum", value)
        fits &= (
            schema.get("exclusiveMinimum", value - 1)
            < value
            < schema.get("exclusiveMaximum", value + 1)
        )
        return value if fits and (schema["type"] == "number" or "." not in digits) else MISSING

    def _text(self, name: str, schema: Json, required: bool) -> Any:
        def named(hint: str) -> bool:
            return bool(re.search(rf"(^|_)({hint})$", name.lower()))

        if named("expression|expr|formula"):
            found = re.search(_ARITHMETIC, self.question)
            self.evidence += bool(found)
            return found[0] if found else MISSING
        wanted = next((kinds for hint, kinds in _WANTS.items() if named(hint)), None)
        if not wanted and re.search(r"(?i)номер|\bid\b|number", schema.get("description", "")):
            wanted = ("code", "number")
        if wanted:
            value = self.take(name, *wanted)
            return self._known(name, schema, wanted) if value is MISSING and required else value
        if not required:
            return MISSING
        if named(_TEXT):
            value = self.take(name, "quoted")
            return self.question.split(": ", 1)[-1].strip() if value is MISSING else value
        value = self.take(
            name, "quoted", "path", "email", "code", "name", "place", "date", "number"
        )
        if value is not MISSING:  # any question may hold some name, so that shows nothing
            self.evidence -= self.taken[name].kind in ("name", "where")
            return value
        # What a question asks about tends to stand last.
        own = words.keys(self.about)
        rest = [p for p in self.pieces if not p.used and words.keys(p.text) - own]
        rest = [p for p in rest if words.read(p.text).kind in ("noun", "") or self.forced]
        if not rest:
            return MISSING
        rest[-1].used, self.taken[name] = True, rest[-1]
        value = words.nominative(rest[-1].text)
        self.guesses.append(f"для {name} взято последнее подходящее слово вопроса, «{value}»")
        return value

    def _known(self, name: str, schema: Json, kinds: tuple[str, ...]) -> Any:
        """Look in what is known already: by the argument's name, or for the only such value."""
        given = {piece.text for piece in self.taken.values()}
        found = [p for p in pieces(self.known) if p.kind in kinds and p.text not in given]
        labels = words.keys(f"{name} {schema.get('description', '')}") - {"id"}
        if labels & words.keys("amount sum price total"):
            labels |= words.keys("amount price total сумма цена стоимость стоит итого руб рублей")
        for piece in reversed(found):
            before = words.WORD.findall(self.known[max(0, piece.start - 30) : piece.start])[-2:]
            after = words.WORD.findall(self.known[piece.end : piece.end + 9])[:1]
            near = before[-1:] if before[-1:] != ["id"] else before
            if words.keys(" ".join(near + [w for w in after if not w.isascii()])) & labels:
                return piece.text
        return found[0].text if len({piece.text for piece in found}) == 1 else MISSING
