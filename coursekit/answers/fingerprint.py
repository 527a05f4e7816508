"""A request as hashes, by which it finds its recorded answer or learns which part is new."""

import hashlib
import json
from collections.abc import Callable
from itertools import accumulate, takewhile

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel

from coursekit.answers.difference import Difference, RequestPart
from coursekit.base.request import Request, calls_in
from coursekit.base.text import Json, as_json, one_line

# Clients add or drop these in a schema, by how strict they ask the model to be.
_STRICTNESS = ("additionalProperties", "required", "strict", "title", "default")
# These do not change the answer, as `timeout`, or are hashed apart, as `tools`.
_NOT_OPTIONS = {"model", "model_name", "model_provider", "profile", "name", "tags", "metadata"}
_NOT_OPTIONS |= {"api_key", "openai_api_key", "base_url", "openai_api_base", "openai_proxy"}
_NOT_OPTIONS |= {"organization", "default_headers", "extra_headers", "default_query", "callbacks"}
_NOT_OPTIONS |= {"timeout", "request_timeout", "max_retries", "stream_chunk_timeout", "verbose"}
_NOT_OPTIONS |= {"tools", "tool_choice", "response_format", "strict", "ls_structured_output_format"}
_ALIASES = {"max_completion_tokens": "max_tokens", "stop_sequences": "stop"}
_CANONICAL = json.JSONEncoder(sort_keys=True, skipkeys=True, default=str)
# Enough of a changed part to see an edit at the end of a page-long prompt.
MAX_SHOWN = 1500


class Fingerprint:
    def __init__(
        self,
        request: Request,
        renamed: dict[str, str] | None = None,
        body: Json | None = None,
        built_with: Json | None = None,
    ) -> None:
        """`renamed` replaces texts before hashing: today's date by that of the recording, say."""
        self.source, self._renamed, self.body = request, renamed or {}, body
        self._built_with = built_with or {}
        self._system = list(takewhile(lambda m: isinstance(m, SystemMessage), request.messages))
        self._talk = request.messages[len(self._system) :]
        self.prefix_hashes = list(accumulate(map(essence, self._talk), self.hash, initial=""))[1:]
        """A hash of the conversation up to each message. Its later requests share them."""
        self._values: dict[str, object] = {}
        for tool in request.tools:
            described = {"description": tool.description, "arguments": tool.parameters}
            self._values[f"{RequestPart.TOOL} {tool.name}"] = shape_of(described, _one_spaced)
        if request.tools:
            self._values[RequestPart.TOOL_LIST] = [tool.name for tool in request.tools]
        if request.tool_choice or request.schema:
            self._values[RequestPart.FORM] = [
                request.tool_choice,
                shape_of(request.schema, _one_spaced),
            ]
        self.parts = {name: self.hash(value) for name, value in self._values.items()}
        self.parts[RequestPart.SYSTEM] = self.hash(*map(essence, self._system))
        self.parts[RequestPart.MESSAGE] = self.hash(self.prefix_hashes[-1:])
        self.request = self.hash(self.parts)

    def options(self, model: str) -> dict[str, str]:
        """Return a hash of each option that the script passed. `model` is the default one."""
        return self._hashes(RequestPart.OPTION, _options(self.source, model))

    def fields(self) -> dict[str, str]:
        """Return a hash of each field of the body that the client would send."""
        body = self.body or {}
        return self._hashes(RequestPart.FIELD, {name: _sent(body[name]) for name in body})

    def arguments(self) -> dict[str, str]:
        """Return a hash of each plain argument that the client was built with."""
        # An object in a list, such as a callback, has another address in each run.
        data = json.loads(json.dumps(_plain(self._built_with), skipkeys=True, default=_class_name))
        return self._hashes(RequestPart.ARGUMENT, data)

    def differing(self, other: dict[str, str]) -> list[str]:
        """Name the parts in which a recorded request is not like this one."""
        own = self.parts
        names = [name for name in own | other if own.get(name) != other.get(name)]
        if own.keys() != other.keys():  # a tool that came or went shows in their list
            shared = own.keys() & other.keys()
            names = [n for n in names if n in shared or not n.startswith(f"{RequestPart.TOOL} ")]
        return sorted(names, key=lambda name: list(RequestPart).index(RequestPart(name.split()[0])))

    def difference(self, name: str, known_prefixes: set[str]) -> Difference:
        kind, _, own_name = name.partition(" ")
        if kind == RequestPart.SYSTEM:
            return Difference(RequestPart.SYSTEM, "", _readable(self._system))
        if kind == RequestPart.MESSAGE:
            known = len(list(takewhile(known_prefixes.__contains__, self.prefix_hashes)))
            number = len(self._system) + known + 1
            return Difference(
                RequestPart.MESSAGE, str(number), _readable(self._talk[known : known + 1])
            )
        now = as_json(self._values[name]) if name in self._values else ""
        return Difference(RequestPart(kind), own_name, one_line(now, MAX_SHOWN))

    def _hashes(self, kind: RequestPart, values: dict[str, object]) -> dict[str, str]:
        named = {f"{kind} {name}": value for name, value in values.items() if value is not None}
        self._values |= named
        return {name: self.hash(value) for name, value in named.items()}

    def hash(self, *values: object) -> str:
        text = _CANONICAL.encode(values)
        for old, new in self._renamed.items():
            text = text.replace(json.dumps(old)[1:-1], new)
        return hashlib.sha256(text.encode()).hexdigest()[:24]


def essence(message: BaseMessage) -> object:
    """Return what counts of a message. Its ids are new in each run."""
    content: object = message.text
    if not isinstance(message, AIMessage) and not isinstance(message.content, str):
        content = [{k: v for k, v in b.items() if k != "id"} for b in message.content_blocks]
    calls = [[call["name"], call["args"]] for call in calls_in([message])]
    return [message.type.removesuffix("MessageChunk").lower(), content, calls]


def _readable(messages: list[BaseMessage]) -> str:
    pieces = []
    for message in messages:
        for block in message.content_blocks:
            pieces.append(block["text"] if block["type"] == "text" else as_json(block))
    return one_line(" ".join(pieces), MAX_SHOWN)


def _class_name(value: object) -> str:
    return type(value).__name__


def _plain(values: Json) -> dict[str, object]:
    """Return the values that are data, and not objects. `0.0` counts as `0`."""
    plain: dict[str, object] = {}
    for name, value in values.items():
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if isinstance(value, str | int | float | list | tuple | dict):
            plain[_ALIASES.get(name, name)] = value
    return plain


def _options(request: Request, default_model: str) -> dict[str, object]:
    given = request.options
    options = _plain({k: given[k] for k in given if k not in _NOT_OPTIONS and k[:1] != "_"})
    model = str(request.options.get("model") or default_model).removeprefix("openai:")
    if not f":{default_model}".endswith(f":{model}"):
        options["model name"] = model
    return options | {name: value for name, value in _details(request).items() if value}


def _details(request: Request) -> dict[str, object]:
    """Return the rarer things that a provider gets, such as a message's `name`."""
    results = [message for message in request.messages if isinstance(message, ToolMessage)]
    places = {call["id"]: place for place, call in enumerate(calls_in(request.messages))}
    answered = [places.get(result.tool_call_id, -1) for result in results]
    names, defaults = {}, {}
    for number, message in enumerate(request.messages, start=1):
        name = getattr(message, "role", None) or message.name
        if name and not isinstance(message, ToolMessage):
            names[str(number)] = name
    for tool in request.tools:
        for name, field in tool.parameters.get("properties", {}).items():
            if isinstance(field, dict) and "default" in field:
                defaults[f"{tool.name}.{name}"] = field["default"]
    tools = map(convert_to_openai_tool, request.options.get("tools") or [])
    return {
        "name": names,
        "tool_call_id": answered if answered != sorted(set(answered) - {-1}) else None,
        "tools": [tool for tool in tools if "function" not in tool],
        "default": defaults,
        "response_format": _sent(request.options.get("response_format")),
    }


def _sent(value: object) -> object:
    """Return a part of a body as data that is the same on any Python."""
    if isinstance(value, type) and issubclass(value, BaseModel):
        return _sent(value.model_json_schema())
    if isinstance(value, type):
        return _sent(convert_to_openai_tool(value))
    if isinstance(value, list | tuple):
        return [_sent(item) for item in value]
    if not isinstance(value, dict):
        return value
    data = {key: _sent(item) for key, item in value.items()}
    if isinstance(description := data.get("description"), str):
        data["description"] = _one_spaced(description)
    return data


def shape_of(schema: object, docstring: Callable[[str], str] = str) -> object:
    if isinstance(schema, list):
        return [shape_of(item, docstring) for item in schema]
    if not isinstance(schema, dict):
        return schema
    shape = {}
    for key, value in schema.items():
        # A field may be named "title" too, and then its value is a schema.
        if key not in _STRICTNESS or type(value) is dict:
            shape[key] = shape_of(value, docstring)
        if key == "description" and isinstance(value, str):
            shape[key] = docstring(value)
    return shape


def _one_spaced(docstring: str) -> str:
    """Return the text with single spaces: only Python 3.13 strips a docstring's indentation."""
    return " ".join(docstring.split())
