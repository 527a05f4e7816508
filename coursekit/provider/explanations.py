"""What each failure of a server means, and what to do about it.

Every error from here is both an `openai.APIError` and a LangChain `ModelError`, so a script
may catch either.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import httpx2
import openai
from langchain_core.exceptions import (
    ContextOverflowError,
    ModelAPIError,
    ModelError,
    ModelInvalidRequestError,
)
from langchain_openai.chat_models.base import OpenAIContextOverflowError, OpenAITimeoutError

from coursekit.base.errors import advise, causes
from coursekit.base.request import Request
from coursekit.base.secrets import redact
from coursekit.base.settings import is_local
from coursekit.base.text import one_line

CHECK_ADDRESS = "проверьте MODEL_BASE_URL: нужен адрес API, обычно он кончается на /v1."
TRY_LATER = "повторите позже или выберите другую модель в MODEL_NAME."
OTHER_MODEL = "выберите другую модель в MODEL_NAME."
TRACE = "Кто и как собрал запрос, покажет python -m coursekit trace ВАШ_ФАЙЛ.py"


class Cause(NamedTuple):
    text: str
    advice: str
    is_in_settings: bool = False  # no other request would get past it either


INVALID = Cause("сервер отклонил запрос", f"настройки проверит python -m coursekit doctor. {TRACE}")
NO_CREDIT = Cause(
    "на счёте не хватает средств",
    f"пополните баланс, задайте в MODEL_MAX_TOKENS лимит поменьше или {OTHER_MODEL}",
)
TOO_LONG = Cause(
    "запрос слишком велик для сервера или модели",
    "сократите промпт или историю, уменьшите MODEL_MAX_TOKENS, а у своего сервера увеличьте "
    "длину контекста.",
)
TOO_OFTEN = Cause(
    "слишком много запросов",
    "{wait}. Лимит бывает и минутным, и суточным. Если его превышает один запрос, ждать "
    "бесполезно: уменьшите MODEL_MAX_TOKENS или сократите запрос.",
)
UNKNOWN = Cause("причина не распознана", f"прочитайте ответ сервера; {TRY_LATER}")
WRONG_KEY = Cause("сервер не принял ключ", "сверьте OPENAI_API_KEY и MODEL_BASE_URL.", True)
NO_API = Cause("по адресу {address} нет API этой модели", f"{CHECK_ADDRESS} Сверьте и MODEL_NAME.")
# What a server's own words mean, whatever its status. The first that fits is taken.
BY_WORDS = {
    r"location is not supported|unsupported_country": Cause(
        "провайдер не работает в вашей стране", "возьмите другого или локальную модель.", True
    ),
    r"endpoints .{,20}support tool|not support tools": Cause(
        "модель не принимает инструменты", OTHER_MODEL
    ),
    r"endpoints .{,60}data policy": Cause(
        "модель закрыта настройкой приватности", f"измените её у провайдера или {OTHER_MODEL}"
    ),
    r"system message must be at the beginning": Cause(
        "модель принимает одно системное сообщение, и только первым", "дописывайте блоки в него."
    ),
    r"requires? --jinja": Cause(
        "сервер llama.cpp запущен без поддержки инструментов", "перезапустите его с флагом --jinja."
    ),
    r"enable-auto-tool-choice": Cause(
        "сервер vLLM запущен без поддержки инструментов",
        "перезапустите его с флагами --enable-auto-tool-choice и --tool-call-parser.",
    ),
    r"no models loaded": Cause(
        "на сервере не загружена ни одна модель", "загрузите модель в LM Studio.", True
    ),
    r"requires more system memory": Cause(
        "модели не хватает памяти", "закройте другие программы или возьмите модель поменьше."
    ),
    r"api.key (is )?(not valid|invalid)|(invalid|incorrect|wrong|a valid) (api.)?key\b": WRONG_KEY,
    r"insufficient.(quota|credit|balance|funds)|depleted": NO_CREDIT,
    r"per.?(minute|day)|retry ?(in|delay)|rate.?limit": TOO_OFTEN,
    r"context.?(length|size|window)|(prompt|input) (is )?too long|maximum prompt length"
    r"|reduce the length of the messages"
    r"|input (token count|tokens|length)\b.{,20}exceeds?\b": TOO_LONG,
    r"not support.{,12}tool.choice": Cause(
        "модель не принимает обязательный вызов инструмента, а им запрашивают и ответ по схеме",
        'отключите рассуждение (у DeepSeek это extra_body={{"thinking": {{"type": "disabled"}}}} '
        f"в build_model) или {OTHER_MODEL}",
    ),
    r"(invalid|unknown|no such|not a valid) model|supported (api )?model names|endpoints found for"
    r"|model\W+(\S+\W+)?(is |was |does )?not\W(found|exist)": Cause(
        "сервер не знает модель {model}", "сверьте MODEL_NAME со списком его моделей.", True
    ),
}
# What a status usually means.
BY_STATUS = {400: INVALID, 401: WRONG_KEY, 402: NO_CREDIT, 404: NO_API, 405: NO_API, 413: TOO_LONG}
BY_STATUS |= {422: INVALID, 429: TOO_OFTEN, 500: Cause("у сервера сбой", TRY_LATER)}
BY_STATUS[403] = Cause("доступ запрещён", "проверьте, открыта ли модель вашему ключу и стране.")
BY_STATUS[408] = Cause("сервер не дождался запроса", "повторите запуск; проверьте сеть и прокси.")
BY_STATUS |= dict.fromkeys(range(300, 400), NO_API)


class Server(NamedTuple):
    address: str
    model: str
    timeout: object


class BadResponseError(openai.APIError, ModelAPIError):
    """The status says success, but there is no answer."""


class ProviderStatusError(openai.APIStatusError, ModelError):
    """A status that LangChain has no class for, such as 402."""


class UnprocessableRequestError(openai.UnprocessableEntityError, ModelInvalidRequestError):
    """422, which gateways use as they use 400."""


class WrongSettingError(openai.BadRequestError, ModelError):
    """A 400 for the key, the model or the country, which no other request would get past either."""


class RequestTooLongError(OpenAIContextOverflowError, ModelInvalidRequestError):
    """The one 400 that LangChain does not count as an invalid request."""


def explain(error: openai.APIError, server: Server, sent: Request | None = None) -> openai.APIError:
    """Return the error with a one-line Russian cause, a fix, and no key."""
    if isinstance(error, openai.APIStatusError):
        return _refusal(error, server, sent)
    if not isinstance(error, openai.APIConnectionError):  # an error event inside a stream
        return _error_inside(error.body or error.message, server)
    error.message, advice = _network(error, server)
    error.args = (error.message,)
    return advise(error, advice)


@contextmanager
def checked(body: Any, server: Server, is_chunk: bool = False) -> Iterator[None]:
    """Raise unless the body of a successful response holds an answer that the block can read."""
    try:
        choices = body.get("choices") or []
        failed = [choice for choice in choices if choice.get("finish_reason") == "error"]
        if body.get("error") or failed:
            inside = body.get("error") or failed[0].get("error") or 'finish_reason="error"'
            raise _error_inside(inside, server)
        if not choices and not is_chunk:
            raise _bad_response(server, "без ответа модели: список choices пуст", TRY_LATER)
        yield
    except (AttributeError, LookupError, TypeError, ValueError):
        raise not_an_answer(server, body) from None


def not_an_answer(server: Server, body: object = None) -> BadResponseError:
    what = "веб-страницу (HTML)" if _is_html(body) else "непонятные данные"
    return _bad_response(server, f"и {what} вместо ответа модели", CHECK_ADDRESS)


def timed_out(server: Server) -> openai.APIError:
    """Return the error for a stalled stream, which LangChain ends without an error of the SDK."""
    return explain(OpenAITimeoutError(httpx2.Request("POST", server.address)), server)


def _error_inside(body: object, server: Server) -> openai.APIError:
    """Return the error that a 200 holds. Its own code stands for the status."""
    reason, details = _reason(body), body if isinstance(body, dict) else {}
    code = str(details.get("code"))
    cause = by_words(reason, code, details.get("type"))
    if not cause and code.isdecimal():
        cause = BY_STATUS.get(int(code))
    if not cause:  # LM Studio answers a wrong path with a 200 too
        advice = CHECK_ADDRESS if "unexpected endpoint" in reason.lower() else TRY_LATER
        return _bad_response(server, f"с ошибкой внутри: {reason}", advice)
    text, advice = _filled_in(cause, server)
    error = _bad_response(server, f"с ошибкой внутри: {text}. Ответ сервера: {reason}", advice)
    if cause is TOO_LONG:
        response = httpx2.Response(200, request=error.request)
        return advise(RequestTooLongError(error.message, response=response, body=None), advice)
    return error


def by_words(*told: object) -> Cause | None:
    text = " ".join(map(str, told)).lower()
    return next((cause for words, cause in BY_WORDS.items() if re.search(words, text)), None)


def _filled_in(cause: Cause, server: Server, seconds: str = "") -> tuple[str, str]:
    text = cause.text.format(model=one_line(server.model), address=redact(server.address))
    wait = f"подождите {seconds} с" if seconds.isdigit() else "подождите и сверьте свой тариф"
    return text, cause.advice.format(wait=wait)


def _bad_response(server: Server, what: str, advice: str) -> BadResponseError:
    cause = f"сервер {redact(server.address)} вернул статус 200 {what}"
    request = httpx2.Request("POST", server.address)
    return advise(BadResponseError(cause, request, body=None), advice)


def _refusal(
    error: openai.APIStatusError, server: Server, sent: Request | None
) -> openai.APIStatusError:
    status, reason = error.status_code, _reason(error.body)
    known = by_words(reason, error.code, error.type)
    if status == 413 and known is TOO_OFTEN:  # this one request is over the limit for a minute
        known = None
    kind: type[openai.APIStatusError] = type(error)
    if known is TOO_LONG or isinstance(error, ContextOverflowError):
        known, kind = TOO_LONG, RequestTooLongError
    elif known and known.is_in_settings and status in (400, 422):
        kind = WrongSettingError
    elif not isinstance(error, ModelError):
        kind = UnprocessableRequestError if status == 422 else ProviderStatusError

    usual = BY_STATUS.get(min(status, 500))
    seconds = error.response.headers.get("retry-after", "")
    text, advice = _filled_in(known or usual or UNKNOWN, server, seconds)
    if usual and not known:
        text = f"статус {status}, обычно это значит: {text}"
    else:
        text = f"{text} (статус {status})"
    if (known or usual) is INVALID and sent and (fault := sent.fault() or sent.oddity()):
        advice = f"проверьте запрос: {fault}. {TRACE}"
    message = f"{text}. Ответ сервера: {reason}"
    return advise(kind(message, response=error.response, body=_without_keys(error.body)), advice)


def _network(error: openai.APIConnectionError, server: Server) -> tuple[str, str]:
    address = redact(server.address)
    if isinstance(error, openai.APITimeoutError):
        seconds = f"{server.timeout:g}" if isinstance(server.timeout, float) else server.timeout
        return (
            f"сервер {address} не ответил за {seconds} с.",
            "проверьте сеть и MODEL_BASE_URL. Если модель медленная, увеличьте MODEL_TIMEOUT.",
        )
    transport = next((c for c in causes(error) if not isinstance(c, openai.APIError)), error)
    if "certificate" in str(transport).lower():
        return (
            f"сертификат сервера {address} не прошёл проверку: {one_line(str(transport))}",
            "проверьте дату на компьютере. Если трафик смотрит антивирус или прокси либо у сервиса "
            "свой корневой сертификат, укажите файл с ним в переменной SSL_CERT_FILE.",
        )
    if type(transport).__name__ not in ("ConnectError", "ProxyError"):
        return f"сервер {address} оборвал соединение.", "повторите запуск; проверьте VPN и прокси."
    cause = f"не удалось соединиться с {address}: {one_line(str(transport))}"
    if is_local(server.address):
        return cause, "запустите локальный сервер и сверьте http:// и порт в MODEL_BASE_URL."
    return cause, "проверьте MODEL_BASE_URL, интернет, VPN и прокси."


def _reason(body: object) -> str:
    """Dig the server's own words out of whichever shape it chose."""
    raw = None
    while isinstance(body, dict | list) and body:
        if isinstance(body, list):
            body = body[0]
            continue
        metadata = body.get("metadata")  # where OpenRouter puts the words of the model's own server
        raw = raw or (metadata.get("raw") if isinstance(metadata, dict) else None)
        inner = body.get("message") or body.get("error") or body.get("detail")
        if not inner:
            break
        body = inner
    if raw:
        with suppress(ValueError, TypeError):
            raw = json.loads(raw)
        return f"{one_line(str(body), 100)}: {_reason(raw)}"
    return "веб-страница (HTML)" if _is_html(body) else one_line(str(body or "пусто"))


def _is_html(body: object) -> bool:
    return isinstance(body, str) and body.lstrip().startswith("<")


def _without_keys(body: object) -> object:
    if isinstance(body, dict):
        return {name: _without_keys(value) for name, value in body.items()}
    if isinstance(body, list):
        return [_without_keys(value) for value in body]
    return redact(body) if isinstance(body, str) else body
