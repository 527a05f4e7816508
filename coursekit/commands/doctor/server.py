"""Three small requests that show what a server can do."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from langchain_core.exceptions import ModelInvalidRequestError, ModelNotFoundError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, SystemMessage

from coursekit.base.errors import advise
from coursekit.provider.guard import QUIET

TINY_LIMIT = 16  # the least that OpenAI accepts
TOOL_LIMIT = 256  # as in examples 02 and 03
TOOL: dict[str, Any] = {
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

    blocks = SystemMessage(content_blocks=[{"type": "text", "text": t} for t in ("Be", "brief.")])
    try:
        model.invoke([blocks, HumanMessage("Hi")], QUIET, max_tokens=TINY_LIMIT)
        accepted = True
    except ModelInvalidRequestError:
        accepted = False
    yield Finding(
        "принимает системные блоки списком", accepted, "05 напечатает «ПРОВАЙДЕР ОТКАЗАЛ».", ("05",)
    )
    yield _probe_tools(model)


def _probe_tools(model: BaseChatModel) -> Finding:
    limit = getattr(model, "max_tokens", None) or TOOL_LIMIT
    try:
        answer = model.bind_tools([TOOL]).invoke(
            "What time is it in Oslo? Use the tool.", QUIET, max_tokens=limit
        )
    except (ModelInvalidRequestError, ModelNotFoundError) as error:
        raise advise(
            error, "с инструментами сервер не работает, а они нужны 02 и 03. Смените MODEL_NAME."
        ) from None
    consequence = "в 02 и 03 будет один шаг вместо двух."
    if answer.response_metadata.get("finish_reason") == "length":
        consequence += " Ответ упёрся в лимит: возможно, поможет MODEL_MAX_TOKENS побольше."
    return Finding("вызывает инструменты", bool(answer.tool_calls), consequence, ("02", "03"))
