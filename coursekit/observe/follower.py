"""Follows control through an agent's steps, hooks, wrappers and tools, and fills the journal.

`patches.py` surrounds each of those functions with a scope from here. A scope gets the function's
arguments, and after its `yield` finds the function's result in the frame.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from langchain.agents.middleware import ModelRequest, ToolCallRequest
from langchain_core.messages import (
    BaseMessage,
    SystemMessage,
    ToolCall,
    ToolMessage,
    convert_to_messages,
)
from langgraph.errors import GraphBubbleUp
from langgraph.graph.message import add_messages
from langgraph.runtime import get_runtime
from langgraph.types import Command

from coursekit.base.request import calls_in
from coursekit.base.text import Json, as_json
from coursekit.observe.journal import (
    Act,
    Agent,
    Call,
    Journal,
    Layer,
    Middleware,
    Note,
    Part,
    Run,
    Stop,
    ToolUse,
    Visit,
    parts_of,
    system_blocks,
)

Scope = Callable[..., AbstractContextManager["Frame"]]


@dataclass
class Frame:
    """Where control is."""

    run: Run
    where: str
    owner: str = ""  # whose own code is running; empty while it is the agent's
    middleware: Middleware | None = None
    method: str = ""
    layers: tuple[Layer, ...] = ()
    attempts: list[Call] = field(default_factory=list)  # shared by the frames of one step
    repeated_by: str = ""
    visit: Visit | None = None
    use: ToolUse | None = None
    handler: Scope | None = None  # the scope for a wrapper's handler
    result: object = None


@dataclass(frozen=True)
class Snapshot:
    """A model request at one moment."""

    parts: list[Part]
    options: dict[str, str]
    model_id: int


current: ContextVar[Frame | None] = ContextVar("frame", default=None)


def running_tool() -> str:
    """Return the tool call that is running in this thread or task, or nothing."""
    frame = current.get()
    return f"{frame.use.name} {frame.use.args}" if frame and frame.use else ""


class Follower:
    def __init__(self, journal: Journal, running: Callable[[], Run]) -> None:
        self.journal = journal
        self._running = running

    @contextmanager
    def step(self, agent: Agent, *_: object, **__: object) -> Iterator[Frame]:
        with _entered(Frame(self._run(agent), "шаг модели")) as frame:
            yield frame

    @contextmanager
    def hook(
        self,
        agent: Agent,
        middleware: Middleware,
        method: str,
        state: Json,
        *_: object,
        **__: object,
    ) -> Iterator[Frame]:
        run, name = self._run(agent), middleware.name
        hook = re.sub("^a(?=before|after)", "", method)
        messages = list(state["messages"])
        before = parts_of(messages)
        asked = {call["id"]: _use(call) for call in calls_in(messages[-1:])}
        with _entered(Frame(run, f"{name}.{hook}", name, middleware, method)) as frame:
            yield frame
        update = _state_update(frame.result)
        merged = _merged(messages, update.get("messages"))
        changes = {key: ("", as_json(value)) for key, value in update.items() if key != "messages"}
        after = before if merged is messages else parts_of(merged)
        returned_fewer = hook.startswith("before") and _is_a_slice(update.get("messages"), messages)
        returned_fewer = returned_fewer and after[: len(before)] == before
        run.events.append(Layer(middleware, before, after, hook, changes, returned_fewer))
        for message in merged[len(messages) :]:
            if isinstance(message, ToolMessage) and (use := asked.get(message.tool_call_id)):
                use.result = _text_of(message)
                use.notes.append(Note(name, Act.BLOCKED_TOOL))
                run.events.append(use)

    @contextmanager
    def model_wrapper(
        self, middleware: Middleware, method: str, request: ModelRequest[Any], _: object
    ) -> Iterator[Frame]:
        name, visit, got = middleware.name, Visit(middleware), _snapshot(request)
        outer = current.get() or Frame(Run(), name)
        answers: list[str | None] = []
        listed = getattr(request, "messages", [])
        at_entry = list(listed)
        is_the_states = at_entry == getattr(request, "state", {}).get("messages")
        message, prompt = getattr(request, "system_message", None), system_blocks(got.parts)
        is_the_agents = all(system_blocks(layer.before) == prompt for layer in outer.layers)

        @contextmanager
        def handler(passed: object) -> Iterator[Frame]:
            visit.edited_state |= is_the_states and not visit.passed and listed != at_entry
            if is_the_agents and isinstance(message, SystemMessage):
                visit.edited_prompt |= system_blocks(parts_of([message])) != prompt
            layer = _layer(middleware, got, passed)
            made = (_layer(middleware, got, override) for override in visit.overrides)
            visit.dropped_override = not layer.edits and any(other.edits for other in made)
            repeated_by = name if visit.passed else outer.repeated_by
            visit.passed.append(layer)
            inner = replace(outer, layers=(*outer.layers, layer), repeated_by=repeated_by)
            with _entered(inner, visit) as frame:
                yield frame
            answers.append(_text_of(frame.result))

        own = replace(outer, where=name, owner=name, middleware=middleware, visit=visit)
        with _entered(replace(own, method=method, handler=handler)) as frame:
            outer.run.visits.append(visit)
            yield frame
        visit.returned, text = frame.result, _text_of(frame.result)
        if text is not None and not answers:
            outer.run.events.append(Note(name, Act.ANSWERED, text))
        elif text is not None and text not in answers:
            visit.edited_answer = True
            self.journal.rewrites.append((answers[-1] or "", text))
            outer.run.events.append(Note(name, Act.EDITED_ANSWER, text))
        if update := _state_update(getattr(frame.result, "command", None)):
            outer.run.events.append(Note(name, Act.WROTE_STATE, ", ".join(update)))

    def overridden(self, request: object) -> None:
        frame = current.get()
        if frame and frame.visit:
            frame.visit.overrides.append(request)

    @contextmanager
    def tool(self, agent: Agent, call: ToolCall, *_: object) -> Iterator[Frame]:
        run, use, name = self._run(agent), _use(call), f"инструмент {call['name']}"
        run.events.append(use)
        with _entered(Frame(run, name, name, use=use)) as frame:
            yield frame
        use.result = _text_of(frame.result)

    @contextmanager
    def tool_wrapper(
        self, middleware: Middleware, method: str, request: ToolCallRequest, _: object
    ) -> Iterator[Frame]:
        name, visit, got = middleware.name, Visit(middleware), _use(request.tool_call)
        outer = current.get() or Frame(Run(), name)
        notes = (outer.use or got).notes
        results: list[str | None] = []

        @contextmanager
        def handler(passed: ToolCallRequest) -> Iterator[Frame]:
            if visit.results and isinstance(visit.results[-1], Exception):
                notes.append(Note(name, Act.RETRIED_TOOL, type(visit.results[-1]).__name__))
            elif visit.results:
                notes.append(Note(name, Act.REPEATED_TOOL))
            new = _use(passed.tool_call)
            if new.name != got.name or new.args != got.args:
                self.journal.rewrites.append((got.args, new.args))
                notes.append(Note(name, Act.EDITED_CALL, f"{new.name}({new.args})"))
            with _entered(replace(outer), visit) as frame:
                yield frame
            results.append(_text_of(frame.result))

        own = replace(outer, where=name, owner=name, middleware=middleware, handler=handler)
        with _entered(replace(own, method=method)) as frame:
            outer.run.visits.append(visit)
            yield frame
        visit.returned, text = frame.result, _text_of(frame.result)
        if not visit.results:
            notes.append(Note(name, Act.BLOCKED_TOOL))
        elif isinstance(visit.results[-1], Exception):
            notes.append(Note(name, Act.CAUGHT_ERROR, type(visit.results[-1]).__name__))
        elif text is not None and text not in results:
            self.journal.rewrites.append((results[-1] or "", text))
            notes.append(Note(name, Act.EDITED_RESULT))

    def _run(self, agent: Agent) -> Run:
        run, outer = self._running(), current.get()
        run.agent, run.is_agent_run = agent, True
        run.context = get_runtime().context
        run.inside = outer.owner if outer else ""
        return run


@contextmanager
def _entered(frame: Frame, visit: Visit | None = None) -> Iterator[Frame]:
    """Make the frame the current one. If it is a handler's, tell the visit how it ended."""
    token = current.set(frame)
    try:
        yield frame
    except Exception as error:
        if visit:
            visit.results.append(error)
        if not frame.run.stop or frame.run.stop.error is not error:
            frame.run.stop = Stop(error, frame.where, frame.middleware, frame.layers, frame.method)
            if isinstance(error, GraphBubbleUp):
                frame.run.events.append(Note(frame.where, Act.PAUSED))
        raise
    else:
        if visit:
            visit.results.append(frame.result)
    finally:
        current.reset(token)


def _snapshot(request: Any) -> Snapshot:
    try:
        system = [request.system_message] if request.system_message else []
        parts = parts_of(convert_to_messages([*system, *request.messages]), request.tools)
        options = {"model": _model_label(request.model), "tool_choice": str(request.tool_choice)}
        options["response_format"] = _format_label(request.response_format)
        for key, value in request.model_settings.items():
            options[f"model_settings.{key}"] = as_json(value)
    except (AttributeError, TypeError, ValueError, NotImplementedError):
        return Snapshot([], {}, 0)  # not a request: LangChain is about to say so
    return Snapshot(parts, options, id(request.model))


def _layer(middleware: Middleware, got: Snapshot, request: object) -> Layer:
    passed = _snapshot(request)
    changes = {}
    for key in got.options | passed.options:
        old, new = got.options.get(key, "None"), passed.options.get(key, "None")
        if old != new:
            changes[key] = old, new
    if got.model_id != passed.model_id and passed.options and "model" not in changes:
        changes["model"] = got.options["model"], "другой объект с тем же именем"
    return Layer(middleware, got.parts, passed.parts, changes=changes)


def _model_label(model: object) -> str:
    name = getattr(model, "model_name", None) or getattr(model, "model", type(model).__name__)
    values = {key: getattr(model, key, None) for key in ("temperature", "max_tokens")}
    given = ", ".join(f"{key}={value}" for key, value in values.items() if value is not None)
    return f"{name} ({given})" if given else str(name)


def _format_label(wanted: object) -> str:
    schema = wanted if isinstance(wanted, type) else getattr(wanted, "schema", wanted)
    return str(getattr(schema, "__name__", schema))


def _use(call: ToolCall) -> ToolUse:
    return ToolUse(call["name"], as_json(call["args"]))


def _state_update(result: object) -> Json:
    update = result.update if isinstance(result, Command) else result
    return update if isinstance(update, dict) else {}


def _text_of(result: object) -> str | None:
    """Return the text of what a model or a tool gave back, in any of the forms that it may take."""
    result = getattr(result, "model_response", result)
    if isinstance(result, Command):
        update = _state_update(result)
        said = [m.text for m in update.get("messages", []) if isinstance(m, ToolMessage)]
        return " ".join([*said, f"(Command, ключи состояния: {', '.join(update)})"])
    messages = [result] if isinstance(result, BaseMessage) else getattr(result, "result", None)
    if not isinstance(messages, list) or not all(isinstance(m, BaseMessage) for m in messages):
        return None
    return "\n".join(part.text for part in parts_of(messages))


def _is_a_slice(update: object, messages: list[BaseMessage]) -> bool:
    """Tell whether the update holds some of the messages as they are, and leaves others out."""
    returned = {id(message) for message in update} if isinstance(update, list) else set()
    return 0 < len(returned & set(map(id, messages))) < len(messages)


def _merged(messages: list[Any], update: Any) -> list[BaseMessage]:
    """Return the messages as they will be once a hook's update is applied."""
    if not update:
        return messages
    try:
        return convert_to_messages(add_messages(messages, update))  # type: ignore[arg-type]
    except (ValueError, NotImplementedError, TypeError):
        return messages  # a wrong update is for LangGraph to report, in a moment
