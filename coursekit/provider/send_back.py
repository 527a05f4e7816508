"""Fields of an answer that a server wants back with the next request, and LangChain would drop."""

from typing import Any

from langchain_core.messages import BaseMessage

# DeepSeek's, OpenRouter's and Gemini's. Each refuses the step after a tool call without its own.
FIELDS = ("reasoning_content", "reasoning_details", "extra_content")
KEPT = "send_back"


def keep(received: dict[str, Any], message: BaseMessage) -> None:
    """Store the fields of an answer, or of one chunk of it, and of its tool calls."""
    calls = enumerate(received.get("tool_calls") or [])
    places = [
        (None, received),
        *((call.get("id") or call.get("index", n), call) for n, call in calls),
    ]
    for place, source in places:
        for name in FIELDS:
            if place is None and isinstance(source.get(name), str):
                message.additional_kwargs[name] = source[name]  # LangChain joins a text's chunks
            elif source.get(name) is not None:  # and it would mangle anything else, except a list
                kept = {"call": place, "name": name, "value": source[name]}
                message.additional_kwargs.setdefault(KEPT, []).append(kept)


def restore(message: BaseMessage, sent: dict[str, Any]) -> None:
    stored = message.additional_kwargs
    sent |= {name: stored[name] for name in FIELDS if name in stored}
    places: dict[Any, dict[str, Any]] = {None: sent}
    for index, call in enumerate(sent.get("tool_calls") or []):
        places[index] = places[call["id"]] = call
    for kept in stored.get(KEPT, []):
        target, name, value = places.get(kept["call"], {}), kept["name"], kept["value"]
        target[name] = [*target.get(name, []), *value] if isinstance(value, list) else value
