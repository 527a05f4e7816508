"""A request as the models in this folder read it, and what a rule answers."""

from dataclasses import dataclass, field
from functools import cached_property

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolCall,
    ToolMessage,
)
from langchain_core.utils.function_calling import convert_to_openai_tool

from coursekit.base.text import Json
from coursekit.offline import words

# Opens the model's own words, so that nobody takes them for a real model's.
LABEL = "[имитация]"
# Tools and values are matched against this many last characters of a question.
MAX_QUESTION = 2000


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json


@dataclass
class Answer:
    text: str = ""
    calls: list[tuple[str, Json]] = field(default_factory=list)
    """The name and the arguments of each tool to call."""
    guesses: list[str] = field(default_factory=list)
    """How the rule chose, in Russian, where the text has no room to say so."""
    unbilled: int = 0
    """How many of its last characters are a quote or a remark, which costs no tokens."""


class Request:
    def __init__(self, messages: list[BaseMessage], options: Json) -> None:
        self.messages = messages
        self.options = options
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

    @cached_property
    def tools(self) -> list[Tool]:
        # A provider's own tool, such as web search, has no function to call.
        offered = map(convert_to_openai_tool, self.options.get("tools") or [])
        return [_as_tool(tool["function"]) for tool in offered if "function" in tool]

    @cached_property
    def tool_choice(self) -> str | None:
        """Return None if the model may choose; else "none", "any", or the name of a tool."""
        wanted = self.options.get("tool_choice")
        if isinstance(wanted, dict):
            wanted = wanted.get("function", wanted).get("name") or wanted.get("type")
        if wanted in (None, False, "auto"):
            return None
        is_lone_tool = [tool.name for tool in self.tools] == [wanted]
        return "any" if wanted in (True, "required") or is_lone_tool else str(wanted)

    @cached_property
    def schema(self) -> Json | None:
        """Return the JSON schema that `response_format` asks for, however it was given."""
        wanted = self.options.get("response_format")
        if isinstance(wanted, dict):
            if wanted.get("type") in ("json_object", "text"):
                return None
            wanted = wanted.get("json_schema", wanted)
            wanted = {"title": "answer", **wanted.get("schema", wanted)}
        return _as_tool(convert_to_openai_tool(wanted)["function"]).parameters if wanted else None

    @property
    def wants_any_json(self) -> bool:
        wanted = self.options.get("response_format")
        return isinstance(wanted, dict) and wanted.get("type") == "json_object"

    def fault(self) -> str | None:
        """Name what a provider would refuse this request for."""
        unanswered: set[str | None] = set()
        for message in self.messages:
            if isinstance(message, ToolMessage):
                if message.tool_call_id not in unanswered:
                    return "в нём есть ToolMessage, перед которым нет вызова инструмента"
                unanswered.remove(message.tool_call_id)
            elif unanswered:
                break
            else:
                unanswered = {call["id"] for call in calls_in([message])}
        if unanswered:
            return "за вызовом инструмента в нём нет ToolMessage с результатом"
        return None if self.messages else "в нём нет ни одного сообщения"


def calls_in(messages: list[BaseMessage]) -> list[ToolCall]:
    answers = [message for message in messages if isinstance(message, AIMessage)]
    return [call for answer in answers for call in answer.tool_calls]


def text_of(message: BaseMessage) -> str:
    """Return the text with a blank line between its blocks, which `.text` runs together."""
    return "\n\n".join(block["text"] for block in message.content_blocks if block["type"] == "text")


def is_simulated(message: BaseMessage) -> bool:
    """Tell whether this model wrote the message. A script may have kept only its text."""
    if not isinstance(message, AIMessage):
        return False
    return "simulation" in message.response_metadata or LABEL in message.text


def _as_tool(function: Json) -> Tool:
    return Tool(function["name"], function.get("description", ""), function.get("parameters", {}))
