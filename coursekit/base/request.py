"""A request to a chat model, whoever answers it: a provider, a recording or the simulation."""

from dataclasses import dataclass
from functools import cached_property

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

from coursekit.base.text import Json


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json


class Request:
    def __init__(self, messages: list[BaseMessage], options: Json) -> None:
        self.messages = messages
        self.options = options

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

    def oddity(self) -> str | None:
        """Name what some providers take, and others refuse."""
        if any(message.type == "system" for message in self.messages[1:]):
            return "системное сообщение в нём не одно или стоит не первым"
        if self.messages and isinstance(self.messages[-1], AIMessage):
            return "он кончается сообщением самой модели"
        return None


def calls_in(messages: list[BaseMessage]) -> list[ToolCall]:
    answers = [message for message in messages if isinstance(message, AIMessage)]
    return [call for answer in answers for call in answer.tool_calls]


def _as_tool(function: Json) -> Tool:
    return Tool(function["name"], function.get("description", ""), function.get("parameters", {}))
