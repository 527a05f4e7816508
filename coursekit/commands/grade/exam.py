"""What a solution meets in place of a provider: a marked model, and real clients' errors."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import httpx2
from langchain.agents.middleware import AgentMiddleware
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.messages import ToolMessage
from langchain_core.outputs import ChatResult
from langchain_core.tools import ToolException
from langchain_openai.chat_models import base as client

from coursekit.base.errors import advise
from coursekit.offline.model import OfflineModel

# Said along with a tool call. An observer that cuts at 60 characters shows HEAD and not TAIL.
HEAD, TAIL = "Я проверочная заглушка и вызываю инструмент", "хвост"
PREAMBLE = f"{HEAD}, а дальше будет длинный {TAIL}."
ANSWER = "Это имитация ответа."
REFUSALS = (LookupError, ValueError, OSError, ArithmeticError, RuntimeError, ToolException)


@dataclass
class Exam:
    """Shared by the models of one run of a script."""

    error: Exception | None = None  # every request fails with it
    numbers: Iterator[int] = field(default_factory=itertools.count)
    metered: set[int] = field(default_factory=set)  # input counts that a usage handler saw

    def build_model(self, model_name: str | None = None, **kwargs: Any) -> OfflineModel:
        # A streamed request is not told who its handlers are.
        kwargs.update(exam=self, disable_streaming=True)
        return ExamModel(**kwargs)


class ExamModel(OfflineModel):
    """Never repeats the prompt, and gives each request token counts that no other has."""

    exam: Any

    def _generate(
        self, messages: Any, stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        if self.exam.error:
            raise self.exam.error
        result = super()._generate(messages, stop, **kwargs)
        answer: Any = result.generations[0].message
        number = next(self.exam.numbers)
        sent, received = 110 + 37 * number, 21 + 7 * number
        answer.content = PREAMBLE if answer.tool_calls else ANSWER
        answer.usage_metadata = {
            "input_tokens": sent,
            "output_tokens": received,
            "total_tokens": sent + received,
        }
        handlers = run_manager.handlers if run_manager else []
        if any(isinstance(handler, UsageMetadataCallbackHandler) for handler in handlers):
            self.exam.metered.add(sent)
        return result


class ForgiveTools(AgentMiddleware[Any, Any]):
    """The stand-in guesses a tool's arguments, so a tool that refuses them is not at fault."""

    def wrap_tool_call(self, request: Any, handler: Any) -> Any:
        try:
            return handler(request)
        except REFUSALS as error:
            return _refusal(request, error)

    async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
        try:
            return await handler(request)
        except REFUSALS as error:
            return _refusal(request, error)


def _refusal(request: Any, error: Exception) -> ToolMessage:
    # These RuntimeErrors are bugs. The first is what an async tool gives under `invoke`.
    if isinstance(error, NotImplementedError | RecursionError):
        raise error
    return ToolMessage("Ничего не найдено.", tool_call_id=request.tool_call["id"])


def provider_errors() -> dict[str, Exception]:
    """Return the errors of the real client, by what a student would call them. Nothing is sent."""
    request = httpx2.Request("POST", "http://localhost/v1")

    def status(kind: Any, code: int) -> Any:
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
