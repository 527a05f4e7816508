"""Records a script's runs and what each model finally received, through LangChain's callbacks."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from uuid import UUID

from langchain_core.messages import BaseMessage
from langchain_core.outputs import LLMResult
from langgraph.config import get_config

from coursekit.base import process
from coursekit.base.text import as_json
from coursekit.harness.follower import Follower, current
from coursekit.harness.patches import Rewrite, followed
from coursekit.harness.recording import Call, Recording, Run, parts_of
from coursekit.provider import guard
from coursekit.provider.watcher import Watcher, answers_in

OPTIONS = ("tool_choice", "response_format", "stop")


@contextmanager
def recording(stdout: IO[Any] | None = None, rewrite: Rewrite = dict) -> Iterator[Recording]:
    """Record the agents created inside the block. `rewrite` may change their arguments."""
    record, recorder, refused = Recording(), _recorder(), guard.install().refused
    recorder.start(record, stdout)
    try:
        with followed(Follower(record, recorder.running), rewrite):
            yield record
    finally:
        for run_id, call in recorder.calls.items():
            call.sent = run_id not in refused
        recorder.start(None, None)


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
        self._inputs: dict[UUID | None, list[str]] = {}
        self.calls: dict[UUID, Call] = {}

    def running(self) -> Run:
        """Return the run of the graph whose node is calling."""
        config = get_config()
        run = self._run(self.graph_of(getattr(config.get("callbacks"), "parent_run_id", None)))
        run.thread = config.get("configurable", {}).get("thread_id")
        return run

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        super().on_chain_start(serialized, inputs, run_id=run_id, **kwargs)
        if self._active and isinstance(inputs, dict):
            self._inputs[run_id] = list(inputs)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        super().on_chain_end(outputs, run_id=run_id)
        if run_id in self._runs:
            self._runs[run_id].state = outputs

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        super().on_chain_error(error, run_id=run_id)
        if run_id in self._runs and isinstance(error, Exception):  # not a stream left unread
            self._runs[run_id].error = error

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        if not self._active:
            return
        frame = current.get()
        run = frame.run if frame else self._run(self.graph_of(kwargs["parent_run_id"]) or run_id)
        params, about = kwargs.get("invocation_params") or {}, kwargs.get("metadata") or {}
        given = {key: about.get(f"ls_{key}") for key in ("temperature", "max_tokens")}
        given |= {key: params.get(key) for key in OPTIONS}
        call = Call(
            run,
            parts_of(messages[0], params.get("tools") or []),
            model=str(about.get("ls_model_name") or params.get("_type")),
            options={key: as_json(value) for key, value in given.items() if value is not None},
            owner=frame.owner if frame else "",
        )
        if frame and not frame.owner:
            frame.attempts.append(call)
            call.by_agent, call.layers = True, list(frame.layers)
            call.attempt, call.repeated_by = len(frame.attempts), frame.repeated_by
        run.events.append(call)
        self._record.calls.append(call)
        self.calls[run_id] = call

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        if call := self.calls.get(run_id):
            call.answer = next(iter(answers_in(response)), None)
            call.printed = self._stdout.tell() if self._stdout else 0

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if (call := self.calls.get(run_id)) and isinstance(error, Exception):
            call.error = error

    def _run(self, run_id: UUID | None) -> Run:
        if run_id not in self._runs:
            for last in self._record.runs[-1:]:
                self._record.overlapping |= bool(last.agent) and not (last.state or last.error)
            self._runs[run_id] = Run(input_keys=self._inputs.get(run_id, []))
            self._record.runs.append(self._runs[run_id])
        return self._runs[run_id]
