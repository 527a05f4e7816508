"""Puts the probes into every agent, and follows the runs through LangChain's callbacks."""

import copy
import functools
import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, cast
from uuid import UUID

import langchain.agents
import langchain.agents.factory
from langchain_core.messages import BaseMessage
from langchain_core.outputs import LLMResult
from langgraph.graph.message import add_messages
from langgraph.types import Command

from coursekit.base import process
from coursekit.harness.patches import layers_of, trail, with_probes
from coursekit.harness.recording import Call, Layer, Recording, Run, parts_of
from coursekit.provider.watcher import Watcher, answers_in

HOOK_NODE = re.compile(r"(.+)\.((?:before|after)_(?:agent|model))")

Rewrite = Callable[[dict[str, Any]], dict[str, Any]]


@contextmanager
def recording(stdout: IO[Any] | None = None, rewrite: Rewrite = dict) -> Iterator[Recording]:
    """Record the agents created inside the block. `rewrite` may change their arguments."""
    original = langchain.agents.create_agent
    record = Recording()

    @functools.wraps(original)
    def create_agent(*args: Any, **kwargs: Any) -> Any:
        try:
            given = inspect.signature(original).bind(*args, **kwargs).arguments
        except TypeError:
            given = None
        if given is None:  # let the script get LangChain's own error
            return original(*args, **kwargs)
        agent = rewrite(given)
        record.agents.append(agent)
        return original(**{**agent, "middleware": with_probes(agent, record)})

    recorder = _recorder()
    recorder.start(record, stdout)
    _set_create_agent(create_agent)
    try:
        yield record
    finally:
        _set_create_agent(original)
        recorder.start(None, None)


def _set_create_agent(function: Any) -> None:
    langchain.agents.create_agent = langchain.agents.factory.create_agent = function


@functools.cache
def _recorder() -> "Recorder":
    # LangChain cannot detach a handler, so there is one, which is idle between recordings.
    recorder = Recorder()
    process.watch_every_run(recorder, first=True)
    return recorder


class Recorder(Watcher):
    def start(self, record: Recording | None, stdout: IO[Any] | None) -> None:
        self._active, self._record, self._stdout = bool(record), record or Recording(), stdout
        self._runs: dict[UUID | None, Run] = {}
        self._calls: dict[UUID, Call] = {}
        self._running_hooks: dict[UUID, tuple[re.Match[str], Run, list[Any]]] = {}

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        super().on_chain_start(serialized, inputs, run_id=run_id, **kwargs)
        if self._active and (graph := self.graph_of(run_id)):
            run = self._run(graph)
            hook = HOOK_NODE.fullmatch(kwargs.get("name") or "")
            if hook and isinstance(inputs, dict) and "messages" in inputs:
                self._running_hooks[run_id] = hook, run, copy.deepcopy(inputs["messages"])

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        super().on_chain_end(outputs, run_id=run_id)
        if run_id in self._runs:
            self._runs[run_id].state = outputs
        if run_id in self._running_hooks:
            node, run, before = self._running_hooks.pop(run_id)
            update = outputs.update if isinstance(outputs, Command) else outputs
            update = update if isinstance(update, dict) else {}
            parts = parts_of(before), parts_of(_merged(before, update.get("messages") or []))
            other = bool(update.keys() - {"messages"})
            run.last_hooks.append(Layer(node[1], *parts, hook=node[2], changed_other=other))

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        super().on_chain_error(error, run_id=run_id)
        if run_id in self._runs:
            self._runs[run_id].error = error

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        if not self._active:
            return
        run = self._run(self.graph_of(kwargs.get("parent_run_id")) or run_id)
        tools = (kwargs.get("invocation_params") or {}).get("tools") or []
        call = Call(run, parts_of(messages[0], tools))
        sightings = trail.get()
        if sightings and sightings[-1].probe.inner is None:
            first = sightings[0]
            run.agent, run.context = first.probe.agent, first.request.runtime.context
            call.by_agent = True
            call.static = parts_of([first.request.system_message])
            call.layers, run.last_hooks = run.last_hooks + layers_of(sightings), []
        run.calls.append(call)
        self._record.calls.append(call)
        self._calls[run_id] = call

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        if call := self._calls.get(run_id):
            call.answer = next(iter(answers_in(response)), None)
            call.printed = self._stdout.tell() if self._stdout else 0

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if call := self._calls.get(run_id):
            call.error = error

    def _run(self, run_id: UUID) -> Run:
        if run_id not in self._runs:
            self._runs[run_id] = Run()
            self._record.runs.append(self._runs[run_id])
        return self._runs[run_id]


def _merged(messages: list[Any], update: Any) -> list[BaseMessage]:
    """Return the messages as they will be once a hook's update is applied."""
    # A wrong update is for LangGraph to report, in a moment.
    with suppress(ValueError, NotImplementedError):
        return cast(list[BaseMessage], add_messages(messages, copy.deepcopy(update)))
    return messages
