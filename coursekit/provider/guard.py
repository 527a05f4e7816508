"""Watches any provider's model: stops a tool loop, and warns of an unusable answer."""

import functools
import logging
import warnings
from collections import Counter
from contextvars import ContextVar
from itertools import takewhile
from typing import Any, NamedTuple
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.exceptions import ModelError
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import LLMResult
from langchain_core.runnables import RunnableConfig
from langchain_core.tracers.context import register_configure_hook

from coursekit.base.errors import FILTER_REASONS, FILTERED, REWORD, advise, warn
from coursekit.base.settings import MAX_CALLS, max_calls
from coursekit.base.text import one_line

# The config of a request whose answer is expected to be cut.
QUIET: RunnableConfig = {"tags": ["coursekit:quiet"]}
# In characters. Real text has three or four to a token.
LONG_REQUEST, MAX_CHARS_PER_TOKEN = 6000, 8


class RunawayError(ModelError):
    """The model keeps calling tools and never answers."""


@functools.cache
def install() -> "Guard":
    guard = Guard()
    watch_every_run(guard)
    # LangChain logs whatever a callback raises as that callback's fault.
    logging.getLogger("langchain_core.callbacks.manager").addFilter(
        lambda record: RunawayError.__name__ not in record.getMessage()
    )
    # In async code it also leaves the calls of the other handlers unawaited.
    warnings.filterwarnings("ignore", "coroutine 'ahandle_event' was never awaited")
    return guard


def watch_every_run(handler: BaseCallbackHandler) -> None:
    """Give a callback handler every later LangChain run, in any thread. This cannot be undone."""
    register_configure_hook(ContextVar("watcher", default=handler), inheritable=True)


class Watcher(BaseCallbackHandler):
    """A handler that sees every run, and knows which run of a graph each step belongs to."""

    raise_error = True
    run_inline = True

    def __init__(self) -> None:
        self._graphs: dict[UUID | None, UUID | None] = {}

    def graph_of(self, run_id: UUID | None) -> UUID | None:
        """Return the id of the nearest graph run around a running step, if there is one."""
        return self._graphs.get(run_id)

    def on_chain_start(self, serialized: object, inputs: object, **kwargs: Any) -> None:
        parent = kwargs.get("parent_run_id")
        is_node = any(tag.startswith("graph:step:") for tag in kwargs.get("tags") or [])
        self._graphs[kwargs["run_id"]] = parent if is_node else self.graph_of(parent)

    def on_chain_end(self, outputs: object, *, run_id: UUID, **kwargs: object) -> None:
        self._graphs.pop(run_id, None)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: object) -> None:
        self._graphs.pop(run_id, None)


class _Sent(NamedTuple):
    graph: UUID | None = None
    length: int = 0
    demands_a_call: bool = False


class Guard(Watcher):
    def __init__(self) -> None:
        super().__init__()
        self.refused: set[UUID] = set()
        self._requests: dict[UUID, _Sent] = {}
        self._tool_steps: Counter[UUID | None] = Counter()
        self._last_was_simulated = False

    def on_chat_model_start(
        self, serialized: object, messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        graph = self.graph_of(kwargs.get("parent_run_id"))
        # A graph's steps are counted here, because middleware may trim what is sent.
        # A hand-written loop has no graph, but its steps show in the messages.
        turn = takewhile(lambda message: not isinstance(message, HumanMessage), messages[0][::-1])
        steps = self._tool_steps[graph] if graph else sum(map(_calls_tools, turn))
        if steps >= max_calls():
            self.refused.add(run_id)
            raise _runaway(steps, self._last_was_simulated)
        choice = (kwargs.get("invocation_params") or {}).get("tool_choice")
        length = sum(len(" ".join(message.text.split())) for message in messages[0])
        self._requests[run_id] = _Sent(graph, length, demands_a_call=choice in ("required", "any"))

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: object) -> None:
        graph, length, demands_a_call = self._requests.pop(run_id, _Sent())
        for answer in answers_in(response):
            self._last_was_simulated = "simulation" in answer.response_metadata
            # An agent asks again, without end, while a model withholds a call that it demands.
            if graph and (_calls_tools(answer) or demands_a_call):
                self._tool_steps[graph] += 1
            else:
                del self._tool_steps[graph]
            if (problem := _problem(answer, length)) and kwargs.get("tags") != QUIET["tags"]:
                warn(f"Внимание: {problem}")

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: object) -> None:
        self._requests.pop(run_id, None)
        if isinstance(error, ModelError) and not hasattr(error, "advice"):
            # From another provider's package, or a client that the script built itself.
            error.args = (f"{type(error).__name__}: {one_line(str(error))}",)
            advise(error, "проверьте MODEL_NAME, ключ и баланс у провайдера.")


def answers_in(response: LLMResult) -> list[AIMessage]:
    messages = [getattr(item, "message", None) for row in response.generations for item in row]
    return [message for message in messages if isinstance(message, AIMessage)]


def finish_reasons(answer: AIMessage) -> set[str]:
    """Return why the answer ended, in the words of OpenAI's two APIs, Anthropic or Ollama."""
    details = answer.response_metadata
    reasons = [
        details.get(key) for key in ("finish_reason", "stop_reason", "done_reason", "status")
    ]
    reasons.append((details.get("incomplete_details") or {}).get("reason"))
    return {str(reason) for reason in reasons if reason}


def is_cut(answer: AIMessage) -> bool:
    return bool(finish_reasons(answer) & {"length", "max_tokens", "max_output_tokens"})


def is_filtered(answer: AIMessage) -> bool:
    return bool(finish_reasons(answer) & FILTER_REASONS)


def is_declined(answer: AIMessage) -> bool:
    """Tell whether the model sent a `refusal` in place of a text, in either of OpenAI's APIs."""
    blocks = [block for block in answer.content if isinstance(block, dict)]
    return any(part.get("refusal") for part in (answer.additional_kwargs, *blocks))


def _runaway(steps: int, is_simulated: bool) -> RunawayError:
    if is_simulated:
        return advise(
            RunawayError(f"офлайн-модель зациклилась: вызовов инструментов подряд: {steps}."),
            "на один и тот же вопрос она всегда отвечает одинаково. Проверьте, доходит ли до неё "
            "результат инструмента, или запустите скрипт с настоящей моделью.",
        )
    return advise(
        RunawayError(f"модель зациклилась: {steps} запросов подряд вызывает инструменты."),
        "проверьте, что инструмент возвращает понятный ответ, а промпт не велит вызывать "
        f"его снова. Если агенту нужно больше шагов, увеличьте {MAX_CALLS} в .env.",
    )


def _calls_tools(message: BaseMessage) -> bool:
    return isinstance(message, AIMessage) and bool(message.tool_calls or message.invalid_tool_calls)


def _problem(answer: AIMessage, request_length: int) -> str:
    counted = answer.usage_metadata["input_tokens"] if answer.usage_metadata else 0
    if request_length > LONG_REQUEST and 0 < counted < request_length / MAX_CHARS_PER_TOKEN:
        return (
            "сервер насчитал в запросе мало токенов. Он либо не считает взятые из кэша, либо "
            "обрезал запрос. Если модель не видит его начала, увеличьте длину контекста "
            "(в Ollama это OLLAMA_CONTEXT_LENGTH)."
        )
    if is_filtered(answer):
        return f"{FILTERED} {REWORD.capitalize()}"
    if is_declined(answer):
        return f"модель отказалась отвечать. {REWORD.capitalize()}"
    empty = not answer.text.strip() and not answer.tool_calls
    if is_cut(answer) and "recorded" in answer.response_metadata:
        return "этот ответ оборвал лимит токенов ещё при записи."
    if is_cut(answer) and "simulation" in answer.response_metadata:
        return "имитацию оборвал лимит токенов, как оборвал бы и настоящий ответ такой длины."
    if is_cut(answer):
        what = "лимит токенов кончился раньше ответа" if empty else "ответ оборван лимитом токенов"
        return f"{what}. Увеличьте MODEL_MAX_TOKENS в .env."
    if answer.invalid_tool_calls:
        name = one_line(str(answer.invalid_tool_calls[0]["name"]))
        return f"аргументы для инструмента {name} не разобраны как JSON, он не вызван."
    if empty:
        return "модель вернула пустой ответ. Увеличьте MODEL_MAX_TOKENS или смените модель."
    return ""
