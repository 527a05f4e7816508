"""What each failure of a server means, and what to do about it.

Every error from here is both an `openai.APIError` and a LangChain `ModelError`, so a script
may catch either.
"""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

import httpx2
import openai
from langchain_core.exceptions import ModelAPIError, ModelError, ModelInvalidRequestError
from langchain_openai.chat_models.base import OpenAIContextOverflowError

from coursekit.base.errors import advise
from coursekit.base.settings import is_local
from coursekit.base.text import one_line, redact

CHECK_ADDRESS = "проверьте MODEL_BASE_URL: нужен адрес API, обычно он кончается на /v1."
TRY_LATER = "повторите позже или выберите другую модель в MODEL_NAME."
INVALID = (
    "сервер отклонил запрос",
    "проверьте MODEL_NAME и параметры модели. Что умеет сервер, покажет "
    "python -m coursekit doctor.",
)
NO_CREDIT = ("на счёте нет средств", "пополните баланс у провайдера или смените MODEL_NAME.")
TOO_LONG = ("запрос слишком велик для сервера или модели", "сократите промпт или историю.")
# Some servers say these with status 400, as if the request were at fault.
WRONG_KEY = r"(?i)api.key (is )?(not valid|invalid)|(invalid|incorrect|a valid) api.key"
WRONG_MODEL = (
    r"(?i)(invalid|unknown|no such|not a valid) model|supported (api )?model names"
    r"|model\W+(\S+\W+)?(is |was |does )?not\W(found|exist)"
)
STATUSES = {
    400: INVALID,
    401: (
        "сервер не принял ключ",
        "проверьте OPENAI_API_KEY: он должен быть выдан сервисом из MODEL_BASE_URL и не отозван.",
    ),
    402: NO_CREDIT,
    403: (
        "доступ запрещён",
        "проверьте, открыта ли модель MODEL_NAME для ключа OPENAI_API_KEY и для вашей страны.",
    ),
    408: ("сервер не дождался конца запроса", "повторите запуск; проверьте сеть, VPN и прокси."),
    413: TOO_LONG,
    422: INVALID,
    429: ("слишком много запросов", "подождите минуту и повторите; проверьте лимиты тарифа."),
}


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
    """A 400 for the key or the model's name, which no other request would get past either."""


class RequestTooLongError(OpenAIContextOverflowError, ModelInvalidRequestError):
    """The one 400 that LangChain does not count as an invalid request."""


def explain(error: openai.APIError, server: Server) -> openai.APIError:
    """Return the error with a one-line Russian cause, a fix, and no key."""
    if isinstance(error, openai.APIStatusError):
        cause, advice = _status(error, server)
        kind = _status_class(error)
        error = kind("", response=error.response, body=_without_keys(error.body))
    elif isinstance(error, openai.APIConnectionError):
        cause, advice = _network(error, server)
    else:  # an error event inside a stream
        return _error_inside(error.body or error.message, server)
    error.message = cause
    error.args = (cause,)
    return advise(error, advice)


def check_body(body: Any, server: Server) -> None:
    """Raise unless the body of a successful response holds an answer."""
    if not isinstance(body, dict):
        raise not_an_answer(server, html=_is_html(body))
    if body.get("error"):
        raise _error_inside(body["error"], server)
    choices = body.get("choices")
    if not choices or not isinstance(choices, list):
        raise _bad_response(server, "без ответа модели: список choices пуст", TRY_LATER)
    for choice in choices:
        if isinstance(choice, dict):
            check_finish(choice, server)
        if not isinstance(choice, dict) or not isinstance(choice.get("message"), dict):
            raise not_an_answer(server)


def check_finish(choice: dict[str, Any], server: Server) -> None:
    if choice.get("finish_reason") == "error":
        raise _error_inside(choice.get("error") or 'finish_reason="error"', server)


def not_an_answer(server: Server, html: bool = False) -> BadResponseError:
    what = "веб-страницу (HTML)" if html else "непонятные данные"
    return _bad_response(server, f"и {what} вместо ответа модели", CHECK_ADDRESS)


def _error_inside(body: object, server: Server) -> BadResponseError:
    reason = _reason(body)  # LM Studio answers a wrong path this way
    advice = CHECK_ADDRESS if "unexpected endpoint" in reason.lower() else TRY_LATER
    return _bad_response(server, f"с ошибкой внутри: {reason}", advice)


def _bad_response(server: Server, what: str, advice: str) -> BadResponseError:
    cause = f"сервер {redact(server.address)} вернул статус 200 {what}"
    return advise(
        BadResponseError(cause, httpx2.Request("POST", server.address), body=None), advice
    )


def _status_class(error: openai.APIStatusError) -> type[openai.APIStatusError]:
    if isinstance(error, OpenAIContextOverflowError):
        return RequestTooLongError
    reason = _reason(error.body)
    wrong = any(re.search(pattern, reason) for pattern in (WRONG_KEY, WRONG_MODEL))
    if wrong and error.status_code in (400, 422):
        return WrongSettingError
    if isinstance(error, ModelError):
        return type(error)
    return UnprocessableRequestError if error.status_code == 422 else ProviderStatusError


def _status(error: openai.APIStatusError, server: Server) -> tuple[str, str]:
    status, reason = error.status_code, _reason(error.body)
    if isinstance(error, OpenAIContextOverflowError):
        cause, advice = TOO_LONG
    elif status == 429 and _is_out_of_money(str(error.body).lower()):
        cause, advice = NO_CREDIT
    elif status == 400 and re.search(WRONG_KEY, reason):
        cause, advice = STATUSES[401]
    elif re.search(
        r"(?i)model|модел|no endpoints" if status == 404 else WRONG_MODEL, reason
    ) and status in (400, 404, 422):
        cause = f"сервер не знает модель {one_line(server.model)}"
        advice = "сверьте MODEL_NAME со списком моделей провайдера (в Ollama: ollama list)."
    elif status == 429 and (wait := error.response.headers.get("retry-after", "")).isdigit():
        cause, advice = (
            STATUSES[429][0],
            f"подождите {wait} с и повторите; проверьте лимиты тарифа.",
        )
    elif status in STATUSES:
        cause, advice = STATUSES[status]
    elif status in (404, 405):
        cause = f"по адресу {redact(server.address)} нет API модели"
        advice = f"{CHECK_ADDRESS} Если адрес верен, проверьте MODEL_NAME."
    elif status >= 500:
        cause, advice = "сбой на стороне сервера", TRY_LATER
    else:
        cause, advice = "сервер не выполнил запрос", CHECK_ADDRESS
    return f"{cause} (статус {status}). Ответ сервера: {reason}", advice


def _is_out_of_money(told: str) -> bool:
    """A rate limit may mention billing too, but then it says when to come back."""
    timed = re.search(
        r"per.?(minute|day)|retry ?(in|delay)|try again in|rate.?limit|exhausted", told
    )
    return bool(
        re.search(r"insufficient|depleted" + r"|billing|credit|balance" * (not timed), told)
    )


def _network(error: openai.APIConnectionError, server: Server) -> tuple[str, str]:
    address = redact(server.address)
    if isinstance(error, openai.APITimeoutError):
        seconds = f"{server.timeout:g}" if isinstance(server.timeout, float) else server.timeout
        return (
            f"сервер {address} не ответил за {seconds} с.",
            "проверьте сеть и MODEL_BASE_URL. Если модель медленная, увеличьте MODEL_TIMEOUT.",
        )
    transport: BaseException = error
    while isinstance(transport, openai.APIError) and transport.__cause__:
        transport = transport.__cause__
    if "certificate" in str(transport).lower():
        return (
            f"сертификат сервера {address} не прошёл проверку: {one_line(str(transport))}",
            "проверьте дату на компьютере. Если трафик смотрит антивирус или прокси либо у сервиса "
            "свой корневой сертификат, укажите файл с ним в переменной SSL_CERT_FILE.",
        )
    if type(transport).__name__ not in ("ConnectError", "ProxyError"):
        return (
            f"сервер {address} оборвал соединение.",
            "повторите запуск; если не поможет, проверьте MODEL_BASE_URL, VPN и прокси.",
        )
    return (
        f"не удалось соединиться с {address}: {one_line(str(transport))}",
        "запустите локальный сервер и сверьте http:// и порт в MODEL_BASE_URL."
        if is_local(server.address)
        else "проверьте MODEL_BASE_URL, интернет, VPN и прокси.",
    )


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
