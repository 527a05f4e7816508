"""A real model's answers in a file, and the fingerprint by which a request finds its own."""

import hashlib
import json
from pathlib import Path

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from pydantic import AwareDatetime, BaseModel

from coursekit.base.errors import SettingsError
from coursekit.base.text import Json, as_json, hide_real_keys, save
from coursekit.offline.request import Request, calls_in

FORMAT = 1
BESIDE_SCRIPTS = "recorded_answers.json"
MAX_BYTES = 50 * 2**20
# Clients add or drop these in a schema, by how strict they ask the model to be.
_STRICTNESS = ("additionalProperties", "required", "strict", "title", "default")


class RecordedAnswer(BaseModel):
    request: str
    """The request's fingerprint."""
    asked: str
    """The start of its last message, for people who read the file."""
    at: AwareDatetime
    message: AIMessage
    chunks: list[str | AIMessageChunk] = []
    """How it was streamed, if it was. A chunk that is only text is a string."""


class Take(BaseModel):
    """The answers that one run of one script got, in the order of their requests."""

    model: str
    recorded_at: AwareDatetime
    profile: Json | None = None
    answers: list[RecordedAnswer] = []


class Recording(BaseModel):
    format: int
    scripts: dict[str, Take]


def fingerprint(request: Request) -> str:
    """Hash the messages, the tools and the wanted form of the answer, with no ids."""
    messages = [
        [
            message.type.removesuffix("MessageChunk").lower(),
            _content(message),
            [[call["name"], call["args"]] for call in calls_in([message])],
        ]
        for message in request.messages
    ]
    tools = [[tool.name, tool.description, _shape(tool.parameters)] for tool in request.tools]
    parts = [messages, tools, request.tool_choice, _shape(request.schema)]
    text = json.dumps(json.loads(as_json(parts)), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def read_takes(path: Path) -> dict[str, Take]:
    """Return each script's answers, or nothing if there is no such file."""
    advice = "верните файл из git, удалите его или запишите ответы заново, в новый файл."
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SettingsError(f"запись ответов {path} больше {MAX_BYTES >> 20} МБ.", advice)
        data = json.loads(path.read_bytes())
        if data["format"] > FORMAT:
            cause = f"запись ответов {path} сделана более новой версией coursekit."
            raise SettingsError(cause, "обновите репозиторий или пакет.")
        return Recording.model_validate(data).scripts
    except FileNotFoundError:
        return {}
    except SettingsError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        raise SettingsError(f"запись ответов {path} повреждена или не читается.", advice) from None


def save_takes(path: Path, takes: dict[str, Take]) -> None:
    """Replace these scripts' answers, and keep the others'."""
    scripts = dict(sorted((read_takes(path) | takes).items()))
    data = Recording(format=FORMAT, scripts=scripts).model_dump(mode="json", exclude_defaults=True)
    text = hide_real_keys(json.dumps(data, ensure_ascii=False, indent=1))
    try:
        save(path, f"{text}\n".encode(errors="replace"))
    except OSError as error:
        cause = f"не удалось сохранить {path}: {error.strerror or error}."
        raise SettingsError(cause, "проверьте права на папку и место на диске.") from None


def _content(message: BaseMessage) -> object:
    if isinstance(message, AIMessage) or isinstance(message.content, str):
        return message.text
    return [{k: v for k, v in block.items() if k != "id"} for block in message.content_blocks]


def _shape(schema: object) -> object:
    if isinstance(schema, list):
        return [_shape(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    # A field may be named "title" too, and then its value is a schema.
    kept = [key for key, value in schema.items() if key not in _STRICTNESS or type(value) is dict]
    return {key: _shape(schema[key]) for key in kept}
