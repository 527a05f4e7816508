"""Rules for answers of a set form: follow the examples, or else fill in the described form."""

import re
from itertools import pairwise

from langchain_core.messages import AIMessage, HumanMessage

from coursekit.offline.request import STEM, Request, closeness

UNKNOWN = "неизвестно"
EXAMPLE_LINE = re.compile(r"^(.+?) *(?:->|=>|→) *(.+)$", re.MULTILINE)
# The names of the fields, as in `name|size|colour`, with or without brackets around each.
FORM = re.compile(r"\w+[>}\]]?(?: ?\| ?[<{\[]?\w+[>}\]]?)+")


def by_example(request: Request) -> str | None:
    """Return the answer of the example closest to the question."""
    lines = [(ask, reply.strip(" \"'«»`")) for ask, reply in EXAMPLE_LINE.findall(request.system)]
    pairs = [
        (ask.text, reply.text)
        for ask, reply in pairwise(request.history)
        if isinstance(ask, HumanMessage) and isinstance(reply, AIMessage) and reply.text
    ]
    # One arrow may be prose, and earlier turns may be plain talk: examples have a form.
    examples: list[tuple[str, str]] = [line for line in lines if len(lines) > 1 or "|" in line[1]]
    examples += [pair for pair in pairs if _is_formal(pair[1])]
    if not examples:
        return None

    def fit(example: tuple[str, str]) -> tuple[int, float]:
        glosses = [_gloss(value, request.system) for value in re.findall(r"\w+", example[1])]
        return closeness(request.question, " ".join([*example, *glosses]))

    return max(examples, key=fit)[1]


def by_description(request: Request) -> str | None:
    """Fill each field of the form with one of the values that the prompt lists for it."""
    form = FORM.search(request.system)
    if not form:
        return None
    rest = request.system.replace(form[0], "")
    values = [
        max(
            _options(field, rest) or [UNKNOWN],
            key=lambda value: closeness(request.question, f"{value} {_gloss(value, rest)}"),
        )
        for field in re.findall(r"\w+", form[0])
    ]
    return "|".join(values)


def _is_formal(answer: str) -> bool:
    """A record with fields, a JSON object, or a bare label."""
    return bool(re.fullmatch(r"[^\n]+\|[^\n]+|\S+(; ?\S+)+|\{[\s\S]*\}|[\w-]+", answer.strip()))


def _gloss(value: str, prompt: str) -> str:
    """Return the prompt's note on a value: the brackets right after it."""
    found = re.search(rf"\b{re.escape(value)} ?\(([^)]*)\)", prompt)
    return found[1] if found else ""


def _options(field: str, prompt: str) -> list[str]:
    """Find a list of single words after the field's name: `Sizes: small, big or huge`."""
    item = r"[«\"']?[\w-]+[»\"']?(?: ?\([^)]*\))?"
    listing = rf"{item}(?:(?:,? или |,? or |, ?| ?/ ?){item})+"
    found = re.search(rf"\b{re.escape(field[:STEM])}[^.\n]*?({listing})", prompt, re.IGNORECASE)
    words = re.findall(r"[\w-]+", re.sub(r"\([^)]*\)", "", found[1])) if found else []
    return [word for word in words if word not in ("или", "or")]
