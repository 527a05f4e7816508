"""Runs a script and keeps a journal of it. What each model received comes from callbacks."""

import copy
import functools
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import UUID

from langchain_core.messages import BaseMessage
from langchain_core.outputs import LLMResult
from langgraph.config import get_config

from coursekit.base.errors import explanation
from coursekit.base.secrets import redact
from coursekit.base.text import as_json, shown_lines
from coursekit.observe.follower import Follower, current
from coursekit.observe.journal import Call, Journal, Run, parts_of
from coursekit.observe.patches import Rewrite, followed, watch_every_run_first
from coursekit.observe.workers import Workers
from coursekit.provider import guard
from coursekit.runner.scripts import Outcome, Output, Workspace, line_of_error, run_script

SHOWN_OPTIONS = ("tool_choice", "response_format", "stop")


@dataclass(frozen=True)
class ScriptRun:
    script: Path
    outcome: Outcome
    journal: Journal
    text: str  # what the script printed
    stderr: str = ""
    deprecations: tuple[str, ...] = ()  # where they are collected

    @functools.cached_property
    def lines(self) -> list[str]:
        return self._as_lines(self.text)

    @functools.cached_property
    def logged(self) -> list[str]:
        return self._as_lines(self.stderr)

    def _as_lines(self, text: str) -> list[str]:
        """Split the text. The script's folder is new in each run, and is written `.`."""
        folder = str(self.script.parent)
        return shown_lines(text.replace(repr(folder)[1:-1], ".").replace(folder, "."))

    @property
    def failure(self) -> tuple[str, int | None]:
        """Return what ended the script, with no traceback, and at which of its lines."""
        error = self.outcome.error
        told = self.outcome.message.strip() or f"exit code {self.outcome.exit_code}"
        if error and not isinstance(error, SystemExit) and not explanation(error):
            told = f"{type(error).__name__}: {getattr(error, 'msg', error)}"
            if isinstance(error, SyntaxError):
                told += f" ({Path(error.filename or '').name}, line {error.lineno})"
        return redact(told), line_of_error(self.script, error) if error else None


def watch_script(
    workspace: Workspace, rewrite: Rewrite | None = None, with_stderr: bool = False
) -> ScriptRun:
    stream = workspace.start_run()
    stderr = stream if with_stderr else workspace.stderr.anew()
    with redirect_stderr(stderr), watching(workspace.output, rewrite) as journal:
        outcome = run_script(workspace.script, stdout=stream)
    return ScriptRun(
        workspace.script, outcome, journal, workspace.output.text(), workspace.stderr.text()
    )


@contextmanager
def watching(output: Output | None = None, rewrite: Rewrite | None = None) -> Iterator[Journal]:
    """Keep a journal of the agents that are created inside the block."""
    journal, keeper, refused = Journal(), _keeper(), guard.install().refused
    keeper.start(journal, output)
    try:
        with followed(Follower(journal, keeper.running), rewrite):
            yield journal
    finally:
        for run_id, call in keeper.calls.items():
            call.sent = run_id not in refused
        journal.is_side_by_side = keeper.workers.were_side_by_side
        keeper.start(None, None)


@functools.cache
def _keeper() -> "JournalKeeper":
    # LangChain cannot detach a handler, so there is one, which is idle between journals.
    keeper = JournalKeeper()
    watch_every_run_first(keeper)
    return keeper


class JournalKeeper(guard.Watcher):
    def start(self, journal: Journal | None, output: Output | None) -> None:
        self._is_idle = journal is None
        self._journal = journal or Journal()
        self._output, self.workers = output, Workers()
        if output:
            output.on_write = self.workers.printed
        self._runs: dict[UUID | None, Run] = {}
        self._input_keys: dict[UUID | None, list[str]] = {}
        self.calls: dict[UUID, Call] = {}

    def running(self) -> Run:
        """Return the run of the graph whose node is calling."""
        config = get_config()
        run = self._run(self.graph_of(getattr(config.get("callbacks"), "parent_run_id", None)))
        run.thread = config.get("configurable", {}).get("thread_id")
        return run

    def on_chain_start(self, serialized: object, inputs: object, **kwargs: Any) -> None:
        super().on_chain_start(serialized, inputs, **kwargs)
        if self._is_idle:
            return
        self.workers.started_a_step()
        if isinstance(inputs, dict):
            self._input_keys[kwargs["run_id"]] = list(inputs)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: object) -> None:
        super().on_chain_end(outputs, run_id=run_id)
        if run_id in self._runs:
            self._runs[run_id].state = outputs

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: object) -> None:
        super().on_chain_error(error, run_id=run_id)
        if run_id in self._runs and isinstance(error, Exception):  # not a stream left unread
            self._runs[run_id].error = error

    def on_chat_model_start(
        self, serialized: object, messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        if self._is_idle:
            return
        self.workers.asked(run_id)
        frame = current.get()
        run = frame.run if frame else self._run(self.graph_of(kwargs["parent_run_id"]) or run_id)
        params, about = kwargs.get("invocation_params") or {}, kwargs.get("metadata") or {}
        given = {key: about.get(f"ls_{key}") for key in ("temperature", "max_tokens")}
        given |= {key: params.get(key) for key in SHOWN_OPTIONS}
        call = Call(
            run,
            parts_of(messages[0], params.get("tools") or [], count_tokens=True),
            model=str(about.get("ls_model_name") or params.get("_type")),
            options={key: as_json(value) for key, value in given.items() if value is not None},
            owner=frame.owner if frame else "",
        )
        if frame and not frame.owner:
            frame.attempts.append(call)
            call.by_agent, call.layers = True, list(frame.layers)
            call.attempt, call.repeated_by = len(frame.attempts), frame.repeated_by
        run.events.append(call)
        self._journal.calls.append(call)
        self.calls[run_id] = call

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: object) -> None:
        if call := self.calls.get(run_id):
            answers = guard.answers_in(response)
            call.answer = copy.copy(answers[0]) if answers else None  # a wrapper may edit it
            call.printed = self._output.length if self._output else 0
            self.workers.got_an_answer(run_id, len(call.answer.tool_calls) if call.answer else 0)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: object) -> None:
        self.workers.got_an_answer(run_id, 0)
        if run_id in self.calls and isinstance(error, Exception):
            self.calls[run_id].error = error

    def _run(self, run_id: UUID | None) -> Run:
        if run_id not in self._runs:
            runs = self._journal.runs
            if runs and runs[-1].is_agent_run and not (runs[-1].state or runs[-1].error):
                self._journal.overlapping = True
            self._runs[run_id] = Run(input_keys=self._input_keys.get(run_id, []))
            runs.append(self._runs[run_id])
        return self._runs[run_id]
