"""What the simulation reads out of a request, and what a rule answers."""

from dataclasses import dataclass, field
from functools import cached_property

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)

from coursekit.base.request import Request
from coursekit.base.text import Json
from coursekit.offline import words

# Opens the model's own words, so that nobody takes them for a real model's.
LABEL = "[имитация]"
# Tools and values are matched against this many last characters of a question.
MAX_QUESTION = 2000


@dataclass
class Answer:
    text: str = ""
    calls: list[tuple[str, Json]] = field(default_factory=list)
    """The name and the arguments of each tool to call."""
    guesses: list[str] = field(default_factory=list)
    """How the rule chose, in Russian, where the text has no room to say so."""
    unbilled: int = 0
    """How many of its last characters are a quote or a remark, which costs no tokens."""


class OfflineRequest(Request):
    def __init__(self, messages: list[BaseMessage], options: Json) -> None:
        super().__init__(messages, options)
        talk = [message for message in messages if not isinstance(message, SystemMessage)]
        asked_at = [i for i, message in enumerate(talk) if isinstance(message, HumanMessage)]
        last = asked_at[-1] if asked_at else -1
        self.history = talk[: max(last, 0)]
        self.question = str(talk[last].text)[-MAX_QUESTION:] if asked_at else ""
        self.since_question = talk[last + 1 :]
        self.has_question = bool(self.question.strip()) and talk[-1].type in ("human", "tool")
        self.results = [item for item in self.since_question if isinstance(item, ToolMessage)]

    @cached_property
    def prompt(self) -> str:
        return "\n\n".join(text_of(m) for m in self.messages if isinstance(m, SystemMessage))

    @cached_property
    def prompt_sentences(self) -> list[str]:
        return words.sentences(self.prompt)

    @cached_property
    def earlier_sentences(self) -> list[str]:
        """Return what was said before the question, without this model's own answers."""
        said = [message.text for message in self.history if not is_simulated(message)]
        return [sentence for text in said for sentence in words.sentences(text)]

    @cached_property
    def question_stems(self) -> set[str]:
        return words.stems(self.question)


def text_of(message: BaseMessage) -> str:
    """Return the text with a blank line between its blocks, which `.text` runs together."""
    return "\n\n".join(block["text"] for block in message.content_blocks if block["type"] == "text")


def is_simulated(message: BaseMessage) -> bool:
    """Tell whether this model wrote the message. A script may have kept only its text."""
    if not isinstance(message, AIMessage):
        return False
    return "simulation" in message.response_metadata or LABEL in message.text
