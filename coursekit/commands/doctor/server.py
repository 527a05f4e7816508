"""A few small requests that show what a server can do."""

from collections.abc import Iterator
from typing import NamedTuple

from langchain_core.exceptions import ModelInvalidRequestError, ModelNotFoundError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage

from coursekit.base.errors import RAISE_LIMIT, SettingsError, advise
from coursekit.base.text import Json
from coursekit.provider.guard import QUIET

TINY_LIMIT = 16  # the least that OpenAI accepts
EXAMPLE_LIMIT = 256  # the smallest in the examples
TOOL: Json = {
    "name": "get_time",
    "description": "Get the current time in a city.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
}


class Finding(NamedTuple):
    question: str
    passed: bool
    consequence: str = ""
    examples: tuple[str, ...] = ()


def probe_server(model: BaseChatModel) -> Iterator[Finding]:
    """Yield findings as they come. A failure that would stop every example is raised."""
    counting = "Count from 1 to 40, separated by commas."
    answer = model.invoke(counting, QUIET, max_tokens=TINY_LIMIT)
    usage = answer.usage_metadata
    yield Finding("сервер отвечает", True)
    no_price = "03 не сможет посчитать цену."
    yield Finding("сообщает расход токенов", bool(usage), no_price, ("03",))
    named = bool(answer.response_metadata.get("model_name"))
    yield Finding("сообщает имя модели", named, no_price, ("03",))
    # With no usage to go by, count words: each takes at least one token.
    used = usage["output_tokens"] if usage else len(answer.text.split())
    yield Finding(
        "соблюдает лимит токенов",
        used <= TINY_LIMIT + 1,  # some servers count the closing token too
        "ответы будут длиннее и дороже, чем задано в примерах.",
    )

    try:
        model.invoke([SystemMessage("Be brief."), HumanMessage("Hi")], QUIET, max_tokens=TINY_LIMIT)
    except (ModelInvalidRequestError, ModelNotFoundError) as error:
        advice = "модель не принимает системное сообщение, а урок о нём. Смените MODEL_NAME."
        raise _unless_explained(error, advice) from None

    blocks = SystemMessage(content_blocks=[{"type": "text", "text": t} for t in ("Be", "brief.")])
    try:
        model.invoke([blocks, HumanMessage("Hi")], QUIET, max_tokens=TINY_LIMIT)
        accepted = True
    except ModelInvalidRequestError:
        accepted = False
    yield Finding(
        "принимает системные блоки списком", accepted, "05 напечатает «ПРОВАЙДЕР ОТКАЗАЛ».", ("05",)
    )
    yield from _probe_tools(model)


def _probe_tools(model: BaseChatModel) -> Iterator[Finding]:
    with_tool = model.bind_tools([TOOL])
    question = HumanMessage("What time is it in Oslo? Use the tool.")
    try:
        answer = with_tool.invoke([question], QUIET)
        results = [ToolMessage("12:00", tool_call_id=call["id"]) for call in answer.tool_calls]
        last = with_tool.invoke([question, answer, *results], QUIET) if results else answer
    except (ModelInvalidRequestError, ModelNotFoundError) as error:
        raise _unless_explained(
            error, "с инструментами сервер не работает, а они нужны 02 и 03. Смените MODEL_NAME."
        ) from None
    yield Finding(
        "вызывает инструменты", bool(results), "в 02 и 03 будет один шаг вместо двух.", ("02", "03")
    )
    cut = last.response_metadata.get("finish_reason") == "length"
    if cut and not last.text.strip() and not last.tool_calls:
        raise SettingsError(
            "лимит токенов кончается раньше, чем модель начинает ответ.", RAISE_LIMIT
        )


def _unless_explained(error: Exception, advice: str) -> Exception:
    """Give this advice, unless the server's own words name the cause, as a flag that it lacks."""
    from coursekit.provider.explanations import by_words  # late, as it imports openai

    return error if by_words(error) and hasattr(error, "advice") else advise(error, advice)
