"""Follows control through an agent's steps, hooks, wrappers and tools, and records what they do."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage, convert_to_messages
from langgraph.errors import GraphBubbleUp
from langgraph.graph.message import add_messages
from langgraph.runtime import get_runtime
from langgraph.types import Command

from coursekit.base.text import as_json
from coursekit.harness.recording import (
    Call,
    Layer,
    Note,
    Part,
    Recording,
    Run,
    Stop,
    ToolUse,
    Visit,
    parts_of,
)

View = tuple[list[Part], dict[str, str], int]  # a request's parts, its options, and its model


@dataclass
class Frame:
    """Where control is."""

    run: Run
    where: str
    owner: str = ""  # whose own code is running; empty while it is the agent's
    middleware: Any = None
    layers: tuple[Layer, ...] = ()
    attempts: list[Call] = field(default_factory=list)  # shared by the frames of one step
    repeated_by: str = ""
    visit: Visit | None = None
    use: ToolUse | None = None
    handler: Any = None  # the scope for a wrapper's handler
    result: Any = None


current: ContextVar[Frame | None] = ContextVar("frame", default=None)


class Follower:
    """Each scope is entered with the arguments of the function that it surrounds."""

    def __init__(self, record: Recording, running: Callable[[], Run]) -> None:
        self.record, self._running = record, running

    @contextmanager
    def step(self, agent: dict[str, Any], *_: Any, **__: Any) -> Iterator[Frame]:
        with _entered(Frame(self._run(agent), "шаг модели")) as frame:
            yield frame

    @contextmanager
    def hook(
        self, agent: dict[str, Any], middleware: Any, hook: str, state: Any, **_: Any
    ) -> Iterator[Frame]:
        run, name = self._run(agent), middleware.name
        messages = list(state["messages"])
        before = parts_of(messages)
        asked = {call["id"]: _use(call) for m in messages[-1:] for call in _calls(m)}
        with _entered(Frame(run, f"{name}.{hook}", name, middleware)) as frame:
            yield frame
        update = frame.result.update if isinstance(frame.result, Command) else frame.result
        update = update if isinstance(update, dict) else {}
        merged = _merged(messages, update["messages"]) if update.get("messages") else None
        changes = {key: ("", as_json(value)) for key, value in update.items() if key != "messages"}
        after = before if merged is None else parts_of(merged)
        run.events.append(Layer(middleware, before, after, hook, changes))
        for message in (merged or [])[len(messages) :]:
            if use := asked.get(getattr(message, "tool_call_id", "")):
                use.result = _told(message)
                use.notes.append(f"{name} не дал вызвать инструмент и ответил сам")
                run.events.append(use)

    @contextmanager
    def model_wrapper(self, middleware: Any, request: Any, _: Any) -> Iterator[Frame]:
        outer, visit, got = self._visit(middleware), Visit(middleware), _view(request)
        name, answers = middleware.name, []

        @contextmanager
        def handler(passed: Any) -> Iterator[Frame]:
            layer = _layer(middleware, got, _view(passed))
            visit.dropped_override = not layer.edits and any(
                _layer(middleware, got, _view(made)).edits for made in visit.overrides
            )
            by = name if visit.passed else outer.repeated_by
            visit.passed.append(layer)
            inner = replace(outer, layers=(*outer.layers, layer), repeated_by=by)
            with _entered(inner, visit) as frame:
                yield frame
            answers.append(_told(frame.result))

        own = replace(outer, where=name, owner=name, middleware=middleware, visit=visit)
        with _entered(replace(own, handler=handler)) as frame:
            outer.run.visits.append(visit)
            yield frame
        visit.returned, text = frame.result, _told(frame.result)
        if text is not None and text not in answers:
            self.record.rewrites += [(old, text) for old in answers[-1:] if old]
            what = "изменил ответ модели" if answers else "ответил сам, вместо модели"
            outer.run.events.append(Note(f"{name} {what}: «{text}»"))
        if update := getattr(getattr(frame.result, "command", None), "update", None):
            outer.run.events.append(Note(f"{name} записал в состояние: {', '.join(dict(update))}"))

    def overridden(self, request: Any) -> Any:
        if (frame := current.get()) and frame.visit:
            frame.visit.overrides.append(request)
        return request

    @contextmanager
    def tool(self, agent: dict[str, Any], call: Any, *_: Any) -> Iterator[Frame]:
        run, use, name = self._run(agent), _use(call), f"инструмент {call['name']}"
        run.events.append(use)
        with _entered(Frame(run, name, name, use=use)) as frame:
            yield frame
        use.result = _told(frame.result)

    @contextmanager
    def tool_wrapper(self, middleware: Any, request: Any, _: Any) -> Iterator[Frame]:
        outer, visit, got = self._visit(middleware), Visit(middleware), _use(request.tool_call)
        name, notes, results = middleware.name, (outer.use or got).notes, []

        @contextmanager
        def handler(passed: Any) -> Iterator[Frame]:
            if visit.results:
                last = visit.results[-1]
                why = f" после {type(last).__name__}" if isinstance(last, Exception) else ""
                notes.append(f"{name} повторил вызов{why}")
            if (new := _use(passed.tool_call)).name != got.name or new.args != got.args:
                self.record.rewrites.append((got.args, new.args))
                notes.append(f"{name} изменил вызов: {new.name}({new.args})")
            with _entered(replace(outer), visit) as frame:
                yield frame
            results.append(_told(frame.result))

        own = replace(outer, where=name, owner=name, middleware=middleware, handler=handler)
        with _entered(own) as frame:
            outer.run.visits.append(visit)
            yield frame
        visit.returned, text = frame.result, _told(frame.result)
        if not visit.results:
            notes.append(f"{name} не дал вызвать инструмент и ответил сам")
        elif isinstance(error := visit.results[-1], Exception):
            notes.append(f"{name} перехватил {type(error).__name__} и ответил сам")
        elif text is not None and text not in results:
            self.record.rewrites.append((results[-1] or "", text))
            notes.append(f"{name} изменил результат")

    def _run(self, agent: dict[str, Any]) -> Run:
        run, outer = self._running(), current.get()
        run.agent, run.context = agent, get_runtime().context
        run.inside = outer.owner if outer else ""
        return run

    def _visit(self, middleware: Any) -> Frame:
        return current.get() or Frame(Run(), middleware.name)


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
            frame.run.stop = Stop(error, frame.where, frame.middleware, frame.layers)
            if isinstance(error, GraphBubbleUp):
                frame.run.events.append(Note(f"{frame.where} прервал прогон и ждёт решения"))
        raise
    else:
        if visit:
            visit.results.append(frame.result)
    finally:
        current.reset(token)


def _view(request: Any) -> View:
    try:
        messages = convert_to_messages([*filter(None, [request.system_message]), *request.messages])
        parts = parts_of(messages, request.tools)
        options = {"model": model_label(request.model), "tool_choice": str(request.tool_choice)}
        options["response_format"] = _format_label(request.response_format)
        options |= {f"model_settings.{k}": as_json(v) for k, v in request.model_settings.items()}
    except (AttributeError, TypeError, ValueError, NotImplementedError):
        return [], {}, 0  # not a request: LangChain is about to say so
    return parts, options, id(request.model)


def _layer(middleware: Any, got: View, passed: View) -> Layer:
    old, new = got[1], passed[1]
    pairs = {key: (old.get(key, "None"), new.get(key, "None")) for key in old | new}
    changes = {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}
    if got[2] != passed[2] and new:
        changes.setdefault("model", (old.get("model", "None"), "другой объект с тем же именем"))
    return Layer(middleware, got[0], passed[0], changes=changes)


def model_label(model: Any) -> str:
    name = getattr(model, "model_name", None) or getattr(model, "model", type(model).__name__)
    values = {key: getattr(model, key, None) for key in ("temperature", "max_tokens")}
    given = ", ".join(f"{key}={value}" for key, value in values.items() if value is not None)
    return f"{name} ({given})" if given else str(name)


def _format_label(wanted: Any) -> str:
    schema = getattr(wanted, "schema", wanted) if not isinstance(wanted, type) else wanted
    return str(getattr(schema, "__name__", schema))


def _calls(message: BaseMessage) -> list[Any]:
    return list(getattr(message, "tool_calls", []))


def _use(call: Any) -> ToolUse:
    return ToolUse(call["name"], as_json(call["args"]))


def _told(result: Any) -> str | None:
    """Return the text of what a model or a tool gave back, in any of the forms that it may take."""
    result = getattr(result, "model_response", result)
    if isinstance(result, Command):
        update = result.update if isinstance(result.update, dict) else {}
        said = [m.text for m in update.get("messages", []) if isinstance(m, ToolMessage)]
        return " ".join([*said, f"(Command, ключи состояния: {', '.join(update)})"])
    messages = [result] if isinstance(result, BaseMessage) else getattr(result, "result", None)
    if not isinstance(messages, list) or not all(isinstance(m, BaseMessage) for m in messages):
        return None
    return "\n".join(part.text for part in parts_of(messages))


def _merged(messages: list[Any], update: Any) -> list[BaseMessage] | None:
    """Return the messages as they will be once a hook's update is applied."""
    # A wrong update is for LangGraph to report, in a moment.
    with suppress(ValueError, NotImplementedError, TypeError):
        return convert_to_messages(add_messages(messages, update))  # type: ignore[arg-type]
    return None
