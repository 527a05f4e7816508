"""The parts of a request that the rules read, and how they compare texts."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Self

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage, ToolMessage

# Four letters survive most Russian endings.
STEM = 4
COMMON_STEMS = {"како", "кака", "каки", "когд", "этот", "этом", "если", "чтоб", "what", "that"}


@dataclass(frozen=True)
class Request:
    messages: list[BaseMessage]
    system: str  # every system block, each on lines of its own
    history: list[BaseMessage]  # before the last question
    question: str
    results: list[ToolMessage]  # after the last question

    @classmethod
    def read(cls, messages: list[BaseMessage]) -> Self:
        blocks = [
            block["text"]
            for message in messages
            if isinstance(message, SystemMessage)
            for block in message.content_blocks
            if block["type"] == "text"
        ]
        talk = [message for message in messages if not isinstance(message, SystemMessage)]
        asked = [index for index, message in enumerate(talk) if isinstance(message, HumanMessage)]
        last = asked[-1] if asked else 0
        return cls(
            messages=messages,
            system="\n".join(blocks),
            history=talk[:last],
            question=talk[last].text if asked else "",
            results=[message for message in talk[last:] if isinstance(message, ToolMessage)],
        )


def stems(text: str) -> set[str]:
    words = re.findall(rf"[^\W\d_]{{{STEM},}}", text.lower().replace("ё", "е"))
    return {word[:STEM] for word in words} - COMMON_STEMS


def closeness(question: str, text: str) -> tuple[int, float]:
    """A sort key: shared words first, then the likeness of the opening letters."""
    likeness = SequenceMatcher(None, question[:200].lower(), text[:200].lower()).ratio()
    return len(stems(question) & stems(text)), likeness


def sentences(text: str) -> list[str]:
    return [part.strip() for part in re.split(r"(?<=[.!?])\s+|\n", text) if part.strip()]
