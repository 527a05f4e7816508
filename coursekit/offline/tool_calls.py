"""Rule: call the tool closest to the question, with arguments taken from the question."""

import re
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.utils.json_schema import dereference_refs

from coursekit.offline.request import STEM, Request, stems

NUMBER = r"(?<![\w.,-])-?\d+(?:[ \u00a0]\d{3}\b)*(?:[.,]\d+)?"
CODE = r"[\w-]*\d(?:[\w.:-]*\w)?"
QUOTED = r"(?<=«)[^»]+(?=»)|(?<=\")\b[^\"]+(?=\")"
FILE_NAME = r"\b[\w/-]+\.[A-Za-z]\w*"
# Capitalised words that do not open a sentence; a code such as USD may open one.
PROPER_NAME = r"\b[A-Z]{2,}\b|(?<=[^.!?\s] )[A-ZА-ЯЁ][\w-]*(?: [A-ZА-ЯЁ][a-zа-яё][\w-]*)*"
NAME = f"{QUOTED}|{FILE_NAME}|{PROPER_NAME}"
ARITHMETIC = r"[\d(][\d\s.()]*[-+*/][\d\s.()+*/-]*[\d)]"

# What an argument's own name says about the text that it wants.
HINTS = {
    r"id|number|num|no|code|date|time": CODE,
    r"expression|expr|formula": ARITHMETIC,
    r"query|question|text|message|prompt": r"(?s).+",
}


def choose_call(request: Request, tools: list[dict[str, Any]], choice: Any) -> ToolCall | None:
    """Return the next call, or None when it is time to answer."""
    # A provider's own tool, such as web search, has no function to call.
    functions = [tool["function"] for tool in tools if "function" in tool]
    if isinstance(choice, dict):
        choice = choice.get("function", choice).get("name")
    if choice in (None, "auto", False):
        functions = [] if request.results else functions
    elif choice in ("any", "required", True):  # as for structured output: no plain answer
        called = {result.name for result in request.results}
        functions = [item for item in functions if item["name"] not in called] or functions
    else:
        functions = [item for item in functions if item["name"] == choice]
    if not functions:
        return None
    asked = stems(request.question)
    best = max(functions, key=lambda f: len(asked & stems(f"{f['name']} {f.get('description')}")))
    schema = dereference_refs({"type": "object", **best.get("parameters", {})})
    args = Arguments(request.question).fill("", schema)
    return ToolCall(name=best["name"], args=args, id=f"call_{len(request.messages)}")


class Arguments:
    """Hands out the pieces of a question from left to right, each piece once."""

    def __init__(self, question: str) -> None:
        self.question = question
        self.used: set[str] = set()

    def fill(self, name: str, schema: dict[str, Any]) -> Any:
        """Return a value that fits the JSON schema."""
        variants = schema.get("anyOf") or schema.get("allOf") or [{}]
        schema = schema | next((item for item in variants if item.get("type") != "null"), {})
        if "const" in schema:
            return schema["const"]
        if "enum" in schema:
            return self._option(schema["enum"], schema.get("default", schema["enum"][0]))
        match schema.get("type"):
            case "object":
                fields = schema.get("properties", {}).items()
                values = {key: self.fill(key, field) for key, field in fields}
                required = schema.get("required", [])
                return {k: v for k, v in values.items() if v is not None or k in required}
            case "array" if "default" not in schema:
                alike = [schema.get("items", {})] * (schema.get("minItems") or 1)
                return [self.fill(name, item) for item in schema.get("prefixItems", alike)]
            case "integer" | "number":
                return self._number(schema)
            case "boolean" | "array":
                return schema.get("default", False)
            case _:
                return self._text(name, schema)

    def _take(self, pattern: str) -> str | None:
        for found in re.finditer(pattern, self.question):
            if found[0] not in self.used:
                self.used.add(found[0])
                return found[0]
        return None

    def _option(self, options: list[Any], default: Any) -> Any:
        # A long word is looked for without its ending.
        starts = [str(item)[: max(STEM, len(str(item)) - 2)].lower() for item in options]
        longest_first = sorted(starts, key=len, reverse=True)
        found = self._take(rf"(?i)\b(?:{'|'.join(map(re.escape, longest_first))})")
        return options[starts.index(found.lower())] if found else default

    def _number(self, schema: dict[str, Any]) -> Any:
        found = self._take(NUMBER)
        if not found and "default" in schema:
            return schema["default"]
        value = float(re.sub(r"\s", "", found).replace(",", ".")) if found else 1.0
        if value <= schema.get("exclusiveMinimum", value - 1):
            value = schema["exclusiveMinimum"] + 1
        if value >= schema.get("exclusiveMaximum", value + 1):
            value = schema["exclusiveMaximum"] - 1
        value = max(value, schema.get("minimum", value))
        value = min(value, schema.get("maximum", value))
        return int(value) if schema["type"] == "integer" else value

    def _text(self, name: str, schema: dict[str, Any]) -> Any:
        hinted = [wanted for hint, wanted in HINTS.items() if re.search(rf"(^|_)({hint})$", name)]
        for pattern in [*hinted, NAME, CODE]:
            if found := self._take(pattern):
                return found
        if "default" in schema:
            return schema["default"]
        # What a question asks about tends to stand last.
        return "".join(re.findall(r"\w[\w-]*", self.question)[-1:])
