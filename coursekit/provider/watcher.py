"""A base for callback handlers that see every run without being passed to it."""

from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage
from langchain_core.outputs import LLMResult


class Watcher(BaseCallbackHandler):
    """Knows which run of a graph each step belongs to."""

    raise_error = True
    run_inline = True

    def __init__(self) -> None:
        self._graphs: dict[UUID | None, UUID | None] = {}

    def graph_of(self, run_id: UUID | None) -> UUID | None:
        """Return the id of the nearest graph run around a running step, if there is one."""
        return self._graphs.get(run_id)

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        parent = kwargs.get("parent_run_id")
        is_node = any(tag.startswith("graph:step:") for tag in kwargs.get("tags") or [])
        self._graphs[run_id] = parent if is_node else self.graph_of(parent)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        self._graphs.pop(run_id, None)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self._graphs.pop(run_id, None)


def answers_in(response: LLMResult) -> list[AIMessage]:
    messages = [getattr(item, "message", None) for row in response.generations for item in row]
    return [message for message in messages if isinstance(message, AIMessage)]
