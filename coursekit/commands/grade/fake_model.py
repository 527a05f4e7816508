"""What a solution gets in place of a provider: a scripted model, and a real client's errors."""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import httpx2
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.messages.tool import tool_call
from langchain_core.tools import ToolException
from langchain_openai.chat_models import base as client
from openai import APIStatusError

from coursekit.base.environment import offline_environment
from coursekit.base.errors import advise
from coursekit.offline.arguments import Arguments
from coursekit.offline.chat_model import MODEL_NAME, FunctionModel
from coursekit.offline.model import usage
from coursekit.offline.request import OfflineRequest
from coursekit.repeat.clock import Clock

# Said along with a tool call. An observer that cuts at 60 characters shows HEAD and not TAIL.
HEAD, TAIL = "Я проверочная имитация и вызываю инструмент", "хвост"
PREAMBLE = f"{HEAD}, а дальше будет длинный {TAIL}."
ANSWER = "Это имитация ответа."
REFUSALS = (LookupError, ValueError, OSError, ArithmeticError, RuntimeError, ToolException)


@dataclass
class Replies:
    """The replies of every model in one run of a solution."""

    error: Exception | None = None  # every request fails with it
    take_time: Callable[[], None] = lambda: None
    numbers: Iterator[int] = field(default_factory=itertools.count)

    def build_model(self, model_name: str | None = None, **kwargs: Any) -> FunctionModel:
        return FunctionModel(function=self.reply, callbacks=kwargs.get("callbacks"))

    def reply(self, request: OfflineRequest) -> AIMessage:
        """Call the tool once, never repeat the prompt, and give token counts that are unique."""
        if self.error:
            raise self.error
        number = next(self.numbers)
        self.take_time()
        answer = AIMessage(ANSWER, response_metadata={"model_name": MODEL_NAME})
        answer.usage_metadata = usage(110 + 37 * number, 21 + 7 * number)
        forced = request.tool_choice == "any"
        if request.tools and (forced or not request.results):
            tool = request.tools[-1 if request.results else 0]
            args = Arguments(request, tool.parameters).values
            answer.content = PREAMBLE
            answer.tool_calls = [tool_call(name=tool.name, args=args, id=f"call_{number}")]
        answer.response_metadata["finish_reason"] = "tool_calls" if answer.tool_calls else "stop"
        return answer


def warm_up() -> None:
    """Do once, before any process is forked, what LangChain does on its first run."""

    def ping(number: int) -> None:
        """Проверка."""

    with offline_environment(), Clock(time.time()).installed():
        agent = create_agent(Replies().build_model(), [ping], middleware=[ForgiveTools()])
        agent.invoke({"messages": [HumanMessage("Проверка 1")]})


class ForgiveTools(AgentMiddleware[Any, Any]):
    """The model guesses a tool's arguments, so a tool that refuses them is not at fault."""

    def wrap_tool_call(self, request: ToolCallRequest, handler: Any) -> Any:
        try:
            return handler(request)
        except REFUSALS as error:
            return _refusal(request, error)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Any) -> Any:
        try:
            return await handler(request)
        except REFUSALS as error:
            return _refusal(request, error)


def _refusal(request: ToolCallRequest, error: Exception) -> ToolMessage:
    # These RuntimeErrors are bugs. The first is what an async tool gives under `invoke`.
    if isinstance(error, NotImplementedError | RecursionError):
        raise error
    return ToolMessage("Ничего не найдено.", tool_call_id=request.tool_call["id"])


def provider_errors() -> dict[str, Exception]:
    """Return the errors of the real client, by what a student would call them. Nothing is sent."""
    request = httpx2.Request("POST", "http://localhost/v1")

    def status(kind: type[APIStatusError], code: int) -> Exception:
        return kind(f"статус {code}", response=httpx2.Response(code, request=request), body=None)

    errors = {
        "обрыв соединения": client.OpenAIConnectionError(request=request),
        "сервер не ответил вовремя": client.OpenAITimeoutError(request),
        "неверный ключ": status(client.OpenAIAuthenticationError, 401),
        "запрос отклонён": status(client.OpenAIInvalidRequestError, 400),
        "слишком много запросов": status(client.OpenAIRateLimitError, 429),
        "сбой сервера": status(client.OpenAIAPIError, 500),
    }
    return {what: advise(error, "повторите позже.") for what, error in errors.items()}
