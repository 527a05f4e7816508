"""The part in which a request differs from a recorded one, in words."""

from dataclasses import dataclass
from enum import StrEnum


class RequestPart(StrEnum):
    """A request's parts, in the order in which a difference is looked for."""

    SYSTEM = "system"
    MESSAGE = "message"
    TOOL = "tool"
    TOOL_LIST = "tools"
    FORM = "form"
    OPTION = "option"
    FIELD = "field"
    ARGUMENT = "argument"
    REPEAT = "repeat"
    UNKNOWN = "unknown"


_IN_ENGLISH = {
    RequestPart.SYSTEM: "The system message",
    RequestPart.MESSAGE: "Message {}",
    RequestPart.TOOL: "The tool {}",
    RequestPart.TOOL_LIST: "The list of tools",
    RequestPart.FORM: "The form of the answer",
    RequestPart.OPTION: "The option {}",
    RequestPart.FIELD: "The field {}",
    RequestPart.ARGUMENT: "The client's argument {}",
    RequestPart.REPEAT: "It is sent more often, or read further, than it was recorded.",
    RequestPart.UNKNOWN: "A recording of format 1 does not tell what changed.",
}
_IN_RUSSIAN = {
    RequestPart.SYSTEM: "отличается системное сообщение",
    RequestPart.MESSAGE: "отличается сообщение {}",
    RequestPart.TOOL: "отличается инструмент {}",
    RequestPart.TOOL_LIST: "отличается список инструментов",
    RequestPart.FORM: "отличается форма ответа",
    RequestPart.OPTION: "отличается параметр {}",
    RequestPart.FIELD: "отличается поле {}",
    RequestPart.ARGUMENT: "отличается параметр {}",
    RequestPart.REPEAT: "он повторяется чаще, чем там",
    RequestPart.UNKNOWN: "она старого формата",
}


@dataclass(frozen=True)
class Difference:
    part: RequestPart
    name: str = ""
    """A message's number, or the name of a tool, an option or a field."""
    now: str | None = None
    """How the part reads now; empty if it is gone."""
    is_the_only_one: bool = False
    """All else is as in the recorded request."""

    def in_english(self) -> str:
        part = _IN_ENGLISH[self.part].format(self.name)
        if self.now is None:
            return part
        return f"{part} now reads: {self.now}" if self.now else f"{part} is now absent or empty."

    def in_russian(self) -> str:
        return _IN_RUSSIAN[self.part].format(self.name)
