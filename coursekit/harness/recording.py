"""What a recording holds."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from coursekit.base.tokens import estimate

SYSTEM, TOOL = "SystemMessage", "tool"


@dataclass(frozen=True)
class Part:
    """A system block, a message or a tool, copied as text so that later edits leave it alone."""

    kind: str  # SYSTEM, TOOL, or a message's class name
    text: str
    tokens: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Layer:
    """A request as one middleware got it and as it passed it on."""

    name: str
    before: list[Part]
    after: list[Part]
    hook: str = ""  # such as "before_model", which edits state; empty for a wrapper
    changed_other: bool = False  # the model, its settings, or state other than messages

    @property
    def edits(self) -> bool:
        return self.changed_other or self.before != self.after


@dataclass(eq=False)
class Run:
    """One `invoke` of an agent, or one request made outside any agent."""

    agent: dict[str, Any] = field(default_factory=dict)  # the arguments of create_agent, if any
    context: Any = None
    calls: list["Call"] = field(default_factory=list)
    last_hooks: list[Layer] = field(default_factory=list)  # those run since the last call
    state: Any = None
    error: BaseException | None = None


@dataclass(eq=False)
class Call:
    """One request to a model."""

    run: Run = field(repr=False)
    received: list[Part]
    static: list[Part] = field(default_factory=list)  # the blocks of `system_prompt`
    layers: list[Layer] = field(default_factory=list)
    by_agent: bool = False  # made by the agent, not by a middleware or a tool for itself
    answer: AIMessage | None = None
    error: BaseException | None = None
    printed: int = 0  # how much the script had printed when the answer came

    @property
    def wrappers(self) -> list[Layer]:
        return [layer for layer in self.layers if not layer.hook]


@dataclass
class Recording:
    agents: list[dict[str, Any]] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    returned_none: list[str] = field(default_factory=list)  # wrappers, innermost first


def parts_of(messages: Sequence[BaseMessage | None], tools: Sequence[Any] = ()) -> list[Part]:
    parts = []
    for message in filter(None, messages):
        if isinstance(message, SystemMessage):
            parts += [Part(SYSTEM, text, estimate([text])) for text in _blocks(message)]
            continue
        lines = _blocks(message)
        for call in getattr(message, "tool_calls", []):
            lines.append(f"{call['name']}({json.dumps(call['args'], ensure_ascii=False)})")
        parts.append(Part(type(message).__name__, "\n".join(lines), estimate([message])))
    for tool in tools:
        schema: dict[str, Any] = {"name": getattr(tool, "name", str(tool))}
        schema = tool if isinstance(tool, dict) else schema
        name = schema.get("function", schema).get("name") or schema.get("type")
        parts.append(Part(TOOL, str(name), estimate([], [schema])))
    return parts


def system_blocks(parts: list[Part]) -> list[str]:
    return [part.text for part in parts if part.kind == SYSTEM]


def _blocks(message: BaseMessage) -> list[str]:
    content = message.content if isinstance(message.content, list) else [message.content]
    return [
        block if isinstance(block, str) else str(block.get("text", f"<{block.get('type')}>"))
        for block in content
        if block
    ]
