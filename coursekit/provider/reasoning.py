"""A model's reasoning: out of its answer's text, and back to a server that wants it."""

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration

from coursekit.base.text import Json

# DeepSeek's, OpenRouter's and Gemini's. Each refuses the step after a tool call without its own.
FIELDS = ("reasoning_content", "reasoning_details", "extra_content")
KEPT, WAS_IN_TEXT = "send_back", "reasoning_was_in_text"


class Thoughts:
    """Moves the `<think>…</think>` that opens an answer, which may come in pieces."""

    def __init__(self) -> None:
        self._held: str | None = ""  # None once the answer itself has begun

    def take_out(self, piece: ChatGeneration, is_last: bool) -> None:
        if self._held is None or not isinstance(piece.message.content, str):
            return
        text = self._held + piece.message.content
        opening, thought = text.lstrip(), None
        if opening.startswith("<think>"):
            thought, _, answer = opening.removeprefix("<think>").partition("</think>")
            answer = answer.lstrip()
        else:
            answer = "" if "<think>".startswith(opening) and not is_last else text
        self._held = None if answer or is_last else text
        piece.text = piece.message.content = answer
        if thought and self._held is None:
            piece.message.additional_kwargs |= {FIELDS[0]: thought.strip(), WAS_IN_TEXT: True}


def keep(received: Json, message: BaseMessage) -> None:
    """Store the fields of an answer, or of one chunk of it, and of its tool calls."""
    places: dict[object, Json] = {None: received}
    for index, call in enumerate(received.get("tool_calls") or []):
        places[call.get("id") or call.get("index", index)] = call
    for place, source in places.items():
        for name in FIELDS:
            if place is None and isinstance(source.get(name), str):
                message.additional_kwargs[name] = source[name]  # LangChain joins a text's chunks
            elif source.get(name) is not None:  # and it would mangle anything else, except a list
                kept = {"call": place, "name": name, "value": source[name]}
                message.additional_kwargs.setdefault(KEPT, []).append(kept)


def restore(message: BaseMessage, sent: Json) -> None:
    stored = message.additional_kwargs
    if WAS_IN_TEXT not in stored:
        sent |= {name: stored[name] for name in FIELDS if name in stored}
    places: dict[object, Json] = {None: sent}
    for index, call in enumerate(sent.get("tool_calls") or []):
        places[index] = places[call["id"]] = call
    for kept in stored.get(KEPT, []):
        target, name, value = places.get(kept["call"], {}), kept["name"], kept["value"]
        target[name] = [*target.get(name, []), *value] if isinstance(value, list) else value
