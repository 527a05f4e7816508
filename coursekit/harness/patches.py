"""Middleware that sits between a script's own middlewares and notes what passes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langchain_core.messages import convert_to_messages

from coursekit.harness.recording import Layer, Part, Recording, parts_of

Middleware = AgentMiddleware[Any, Any]


@dataclass(frozen=True)
class Sighting:
    probe: "Probe"
    request: ModelRequest[Any]
    parts: list[Part]
    options: object


# The sightings of the request now on its way in, outermost first.
trail: ContextVar[tuple[Sighting, ...]] = ContextVar("trail", default=())


class Probe(AgentMiddleware[Any, Any]):
    def __init__(self, index: int, inner: str | None, agent: dict[str, Any], record: Recording):
        self.index, self.agent, self.record = index, agent, record
        self.inner = inner  # the next wrapper's name, or None right before the model

    @property
    def name(self) -> str:
        return f"coursekit_probe_{self.index}"

    def wrap_model_call(self, request: ModelRequest[Any], handler: Any) -> Any:
        with self._seen(request):
            return self._checked(handler(request))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Any) -> Any:
        with self._seen(request):
            return self._checked(await handler(request))

    @contextmanager
    def _seen(self, request: ModelRequest[Any]) -> Iterator[None]:
        messages = [request.system_message] if request.system_message else []
        parts = parts_of(convert_to_messages([*messages, *request.messages]), request.tools)
        options = id(request.model), request.tool_choice, dict(request.model_settings)
        outer = trail.get() if self.index else ()
        token = trail.set((*outer, Sighting(self, request, parts, options)))
        try:
            yield
        finally:
            trail.reset(token)

    def _checked(self, response: Any) -> Any:
        if response is None and self.inner:
            self.record.returned_none.append(self.inner)
        return response


def is_wrapper(middleware: object) -> bool:
    """Tell whether the middleware wraps the model call, as `@dynamic_prompt` also does."""
    return isinstance(middleware, AgentMiddleware) and any(
        getattr(type(middleware), method) is not getattr(AgentMiddleware, method)
        for method in ("wrap_model_call", "awrap_model_call")
    )


def with_probes(agent: dict[str, Any], record: Recording) -> list[Middleware]:
    """Return the agent's middleware with a probe before each wrapper, and one after them all."""
    result: list[Middleware] = []
    for middleware in agent.get("middleware", ()):
        if is_wrapper(middleware):
            index = sum(isinstance(item, Probe) for item in result)
            result.append(Probe(index, middleware.name, agent, record))
        result.append(middleware)
    return [*result, Probe(sum(isinstance(item, Probe) for item in result), None, agent, record)]


def layers_of(sightings: Sequence[Sighting]) -> list[Layer]:
    return [
        Layer(str(a.probe.inner), a.parts, b.parts, changed_other=a.options != b.options)
        for a, b in pairwise(sightings)
    ]
