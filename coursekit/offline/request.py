"""A request as the rules read it, and what a rule gives back."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from coursekit.offline import words
from coursekit.offline.instructions import Prompt, read_prompt

Json = dict[str, Any]
# The rules that look for a tool's arguments or an example read this much of a question.
QUESTION_LIMIT = 2000


@dataclass
class Answer:
    """Sentences that may be shortened, or a text of a set form, or tool calls."""

    sentences: list[str] = field(default_factory=list)
    exact: str | None = None
    calls: list[tuple[str, Json]] = field(default_factory=list)
    spare: list[str] = field(default_factory=list)  # said if the asked length leaves room
    used: set[str] = field(default_factory=set)  # the prompt's sentences that the rule followed
    guesses: list[str] = field(default_factory=list)
    name: str = ""  # in place of the model's own
    tokens: tuple[int, int] | None = None  # input and output, in place of the estimate
    details: Json = field(default_factory=dict)  # more keys for `usage_metadata`
    own_words: bool = False  # nothing in it is quoted from the request


class Request:
    def __init__(self, messages: list[BaseMessage], **options: Any) -> None:
        self.messages = messages
        self.options = options
        blocks = [
            block["text"]
            for message in messages
            if isinstance(message, SystemMessage)
            for block in message.content_blocks
            if block["type"] == "text"
        ]
        self.system = "\n\n".join(blocks)
        talk = [message for message in messages if not isinstance(message, SystemMessage)]
        asked = [index for index, message in enumerate(talk) if isinstance(message, HumanMessage)]
        last = asked[-1] if asked else 0
        self.history, self.turn = talk[:last], talk[last:]
        self.text = str(talk[last].text) if asked else ""
        self.question = self.text[-QUESTION_LIMIT:]
        self.results = [message for message in self.turn if isinstance(message, ToolMessage)]
        self.calls = [call for m in self.turn if isinstance(m, AIMessage) for call in m.tool_calls]
        # A provider's own tool, such as web search, has no function to call.
        self.tools = [tool["function"] for tool in options.get("tools") or [] if "function" in tool]

    @cached_property
    def prompt(self) -> Prompt:
        return read_prompt(self.system, self.question, [tool["name"] for tool in self.tools])

    @cached_property
    def asked(self) -> set[str]:
        return words.keys(self.question)

    @property
    def is_question(self) -> bool:
        opening = r"\W*(как|что|кто|где|когда|скольк|напомни|назови|what|who|where|when|how)"
        return "?" in self.question or bool(re.match(opening, self.question, re.IGNORECASE))

    def say(self, russian: str, english: str) -> str:
        """Choose the language of the model's own sentence."""
        return english if self.prompt.value("language") == "en" else russian

    def fault(self) -> str | None:
        """Name what a provider would refuse this request for."""
        waiting: set[str | None] = set()
        for message in self.messages:
            if isinstance(message, ToolMessage):
                if message.tool_call_id not in waiting:
                    return "в нём есть ToolMessage, перед которым нет вызова инструмента"
                waiting.remove(message.tool_call_id)
            elif waiting:
                break
            elif isinstance(message, AIMessage):
                waiting = {call["id"] for call in message.tool_calls}
        if waiting:
            return "за вызовом инструмента в нём нет ToolMessage с результатом"
        return None if self.messages else "в нём нет ни одного сообщения"
