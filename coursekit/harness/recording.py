"""What a recording holds: runs, and in each its model calls, hooks and tool calls in order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from coursekit.base.text import as_json
from coursekit.base.tokens import estimate

SYSTEM, TOOL = "SystemMessage", "tool"


@dataclass(frozen=True)
class Part:
    """A system block, a message or a tool, copied as text so that later edits leave it alone."""

    kind: str  # SYSTEM, TOOL, or a message's class name
    text: str
    tokens: int = field(default=0, compare=False)
    id: str | None = field(default=None, compare=False)
    # A block's other keys, such as cache_control; for a tool, its description.
    marks: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True, eq=False)
class Layer:
    """A request as one middleware got it and as it passed it on, or state around one hook."""

    middleware: Any
    before: list[Part]
    after: list[Part]
    hook: str = ""  # such as "before_model"; empty for a wrapper
    changes: dict[str, tuple[str, str]] = field(default_factory=dict)  # options, or state keys

    @property
    def name(self) -> str:
        return str(self.middleware.name)

    @property
    def edits(self) -> bool:
        marks = [[part.marks for part in parts] for parts in (self.before, self.after)]
        return bool(self.changes) or self.before != self.after or marks[0] != marks[1]


@dataclass(eq=False)
class Visit:
    """One call of a middleware's wrapper, around the model or around a tool."""

    middleware: Any
    passed: list[Layer] = field(default_factory=list)  # one for each call of `handler`
    results: list[Any] = field(default_factory=list)  # what `handler` returned, or raised
    overrides: list[Any] = field(default_factory=list)  # the requests that it made
    dropped_override: bool = False
    returned: Any = ...  # stays so if the wrapper raised


@dataclass(eq=False)
class Call:
    """One request to a model."""

    run: "Run" = field(repr=False)
    received: list[Part]
    model: str
    options: dict[str, str]
    owner: str = ""  # the middleware or tool that made it for itself
    by_agent: bool = False
    layers: list[Layer] = field(default_factory=list)  # the wrappers, outermost first
    attempt: int = 1
    repeated_by: str = ""
    answer: AIMessage | None = None
    error: BaseException | None = None
    sent: bool = True
    printed: int = 0  # how much the script had printed when the answer came


@dataclass(eq=False)
class ToolUse:
    name: str
    args: str
    result: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Note:
    """Something else that a middleware did, in Russian."""

    text: str


@dataclass(frozen=True)
class Stop:
    """Where an exception began."""

    error: BaseException
    where: str
    middleware: Any = None
    passed: tuple[Layer, ...] = ()


@dataclass(eq=False)
class Run:
    """One `invoke` of an agent, or one request made outside any agent."""

    agent: dict[str, Any] = field(default_factory=dict)  # the arguments of create_agent, if any
    thread: Any = None
    inside: str = ""  # the tool or middleware that started it
    input_keys: list[str] = field(default_factory=list)
    context: Any = None
    events: list[Call | Layer | ToolUse | Note] = field(default_factory=list)
    visits: list[Visit] = field(default_factory=list)
    state: Any = None
    error: BaseException | None = None
    stop: Stop | None = None

    @property
    def calls(self) -> list[Call]:
        return [event for event in self.events if isinstance(event, Call)]


@dataclass
class Recording:
    agents: list[dict[str, Any]] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    overlapping: bool = False  # a run began before the previous one had ended
    # The old and new text of each answer, tool argument and tool result that was edited.
    rewrites: list[tuple[str, str]] = field(default_factory=list)


def parts_of(messages: Sequence[BaseMessage | None], tools: Sequence[Any] = ()) -> list[Part]:
    parts = []
    for message in filter(None, messages):
        blocks = _blocks(message)
        if isinstance(message, SystemMessage):
            parts += [Part(SYSTEM, text, estimate([text]), marks=marks) for text, marks in blocks]
            continue
        lines = [text for text, _ in blocks]
        for call in getattr(message, "tool_calls", []):
            lines.append(f"{call['name']}({as_json(call['args'])})")
        kind = type(message).__name__.removesuffix("Chunk")
        marks = tuple(mark for _, marks in blocks for mark in marks)
        parts.append(Part(kind, "\n".join(lines), estimate([message]), message.id, marks))
    for tool in tools:
        own = {"name": getattr(tool, "name", tool), "description": getattr(tool, "description", "")}
        schema: dict[str, Any] = tool if isinstance(tool, dict) else own
        inner = schema.get("function", schema)
        name, about = inner.get("name") or schema.get("type"), str(inner.get("description", ""))
        parts.append(Part(TOOL, str(name), estimate([], [schema]), marks=(about,)))
    return parts


def system_blocks(parts: list[Part]) -> list[str]:
    return [part.text for part in parts if part.kind == SYSTEM]


def is_dynamic_prompt(middleware: Any) -> bool:
    methods = type(middleware).wrap_model_call, type(middleware).awrap_model_call
    return any(method.__qualname__.startswith("dynamic_prompt.") for method in methods)


def is_users(middleware: Any) -> bool:
    """A decorator's class is made in `types`; every other class of LangChain's is its own."""
    module = type(middleware).__module__
    return module == "langchain.agents.middleware.types" or not module.startswith("langchain")


def _blocks(message: BaseMessage) -> list[tuple[str, tuple[str, ...]]]:
    content = message.content if isinstance(message.content, list) else [message.content]
    blocks = [{"text": block} if isinstance(block, str) else block for block in content if block]
    return [
        (str(block["text"]), tuple(sorted({*block, *block.get("extras", ())} - _PLAIN)))
        if "text" in block
        else (f"<{block.get('type')}>", ())
        for block in blocks
    ]


_PLAIN = {"type", "text", "id", "index", "extras", "annotations"}
