"""What a script's agents did: runs, and in each its model calls, hooks and tool calls in order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from coursekit.base.request import calls_in
from coursekit.base.text import Json, as_json
from coursekit.offline.chat_model import estimate

SYSTEM, TOOL = "SystemMessage", "tool"
# The keys that any block of text may have.
_USUAL_KEYS = {"type", "text", "id", "index", "extras", "annotations"}

Middleware = AgentMiddleware[Any, Any, Any]


@dataclass(frozen=True, eq=False)
class Agent:
    """What `create_agent` was given."""

    middleware: Sequence[Middleware] = ()
    tools: Sequence[object] = ()
    system_prompt: str | SystemMessage | None = None
    context_schema: type | None = None
    state_schema: type | None = None
    response_format: object = None


@dataclass(frozen=True)
class Part:
    """A system block, a message or a tool, copied as text so that later edits leave it alone."""

    kind: str  # SYSTEM, TOOL, or a message's class name
    text: str
    tokens: int = field(default=0, compare=False)  # counted only in `Call.received`
    id: str | None = field(default=None, compare=False)
    # A block's other keys, such as cache_control; for a tool, its description.
    marks: tuple[str, ...] = field(default=(), compare=False)
    block: int = field(default=1, compare=False)  # its number in its system message


@dataclass(frozen=True, eq=False)
class Layer:
    """A request as one middleware got it and as it passed it on, or state around one hook."""

    middleware: Middleware
    before: list[Part]
    after: list[Part]
    hook: str = ""  # such as "before_model"; empty for a wrapper
    changes: dict[str, tuple[str, str]] = field(default_factory=dict)  # options, or state keys
    returned_fewer_messages: bool = False  # as if that dropped the rest from state

    @property
    def name(self) -> str:
        return self.middleware.name

    @property
    def edits(self) -> bool:
        same_marks = [part.marks for part in self.before] == [part.marks for part in self.after]
        return bool(self.changes) or self.before != self.after or not same_marks


@dataclass(eq=False)
class Visit:
    """One call of a middleware's wrapper, around the model or around a tool."""

    middleware: Middleware
    passed: list[Layer] = field(default_factory=list)  # one for each call of `handler`
    results: list[object] = field(default_factory=list)  # what `handler` returned, or raised
    overrides: list[object] = field(default_factory=list)  # the requests that it made
    dropped_override: bool = False
    edited_answer: bool = False
    edited_state: bool = False  # it changed the state's own list of messages
    edited_prompt: bool = False  # it changed the agent's own system message
    returned: object = ...  # stays so if the wrapper raised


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
    printed: int = 0  # how many characters the script had printed when the answer came


class Act(Enum):
    """What else a middleware may do. The comment says what a note's `detail` then holds."""

    ANSWERED = auto()  # its own answer
    EDITED_ANSWER = auto()  # the new answer
    WROTE_STATE = auto()  # the keys
    PAUSED = auto()
    BLOCKED_TOOL = auto()
    REPEATED_TOOL = auto()
    RETRIED_TOOL = auto()  # the error
    CAUGHT_ERROR = auto()  # the error
    EDITED_CALL = auto()  # the new call
    EDITED_RESULT = auto()


@dataclass(frozen=True)
class Note:
    by: str
    act: Act
    detail: str = ""


@dataclass(eq=False)
class ToolUse:
    name: str
    args: str
    result: str | None = None
    notes: list[Note] = field(default_factory=list)


Event = Call | Layer | ToolUse | Note


@dataclass(frozen=True)
class Stop:
    """Where an exception began."""

    error: BaseException
    where: str
    middleware: Middleware | None
    passed: tuple[Layer, ...]
    method: str  # of the middleware, such as "abefore_model"


@dataclass(eq=False)
class Run:
    """One `invoke` of an agent, or one request made outside any agent."""

    agent: Agent = Agent()
    is_agent_run: bool = False
    thread: object = None
    inside: str = ""  # the tool or middleware that started it
    input_keys: list[str] = field(default_factory=list)
    context: object = None
    events: list[Event] = field(default_factory=list)
    visits: list[Visit] = field(default_factory=list)
    state: Json | None = None
    error: BaseException | None = None
    stop: Stop | None = None

    @property
    def calls(self) -> list[Call]:
        return [event for event in self.events if isinstance(event, Call)]

    @property
    def hooks(self) -> list[Layer]:
        return [event for event in self.events if isinstance(event, Layer)]


@dataclass
class Journal:
    agents: list[Agent] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    not_middleware: list[str] = field(default_factory=list)  # what was listed as such
    is_side_by_side: bool = False  # two threads or tasks printed, or ran tools or requests at once
    overlapping: bool = False  # a run began before the previous one had ended
    # The old and new text of each answer, tool argument and tool result that was edited.
    rewrites: list[tuple[str, str]] = field(default_factory=list)

    @property
    def answers(self) -> list[AIMessage]:
        return [call.answer for call in self.calls if call.answer]


def parts_of(
    messages: Sequence[BaseMessage], tools: Sequence[object] = (), count_tokens: bool = False
) -> list[Part]:
    """Return a request's parts. Counting tokens is slow, so it is done only when asked."""
    parts = []
    for message in messages:
        blocks = _blocks(message)
        if isinstance(message, SystemMessage):
            for number, (text, marks) in enumerate(blocks, start=1):
                tokens = estimate([text]) if count_tokens else 0
                parts.append(Part(SYSTEM, text, tokens, marks=marks, block=number))
            continue
        lines = [text for text, _ in blocks]
        lines += [f"{call['name']}({as_json(call['args'])})" for call in calls_in([message])]
        kind = type(message).__name__.removesuffix("Chunk")
        marks = tuple(mark for _, marks in blocks for mark in marks)
        tokens = estimate([message]) if count_tokens else 0
        parts.append(Part(kind, "\n".join(lines), tokens, message.id, marks))
    return parts + [_tool_part(tool, count_tokens) for tool in tools]


def system_blocks(parts: list[Part]) -> list[str]:
    return [part.text for part in parts if part.kind == SYSTEM]


def is_dynamic_prompt(middleware: Middleware) -> bool:
    methods = type(middleware).wrap_model_call, type(middleware).awrap_model_call
    return any(method.__qualname__.startswith("dynamic_prompt.") for method in methods)


def is_user_defined(middleware: Middleware) -> bool:
    """Tell a user's middleware from LangChain's own. A decorator's class is made in `types`."""
    module = type(middleware).__module__
    return module == "langchain.agents.middleware.types" or not module.startswith("langchain")


def _tool_part(tool: object, count_tokens: bool) -> Part:
    schema: Json
    if isinstance(tool, dict):
        schema = tool
    else:
        schema = {"name": getattr(tool, "name", tool)}
        schema["description"] = getattr(tool, "description", "")
    function = schema.get("function", schema)
    name = function.get("name") or schema.get("type")
    description = str(function.get("description", ""))
    tokens = estimate([], [schema]) if count_tokens else 0
    return Part(TOOL, str(name), tokens, marks=(description,))


def _blocks(message: BaseMessage) -> list[tuple[str, tuple[str, ...]]]:
    """Return the text and the marks of each block."""
    content = message.content if isinstance(message.content, list) else [message.content]
    blocks: list[tuple[str, tuple[str, ...]]] = []
    for block in filter(None, content):
        if isinstance(block, str):
            blocks.append((block, ()))
        elif "text" in block:
            marks = {*block, *block.get("extras", ())} - _USUAL_KEYS
            blocks.append((str(block["text"]), tuple(sorted(marks))))
        else:
            blocks.append((f"<{block.get('type')}>", ()))
    return blocks
