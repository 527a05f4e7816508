"""ChatOpenAI, adjusted to what OpenAI-compatible servers expect and really send."""

import asyncio
import functools
import json
import re
import ssl
import sys
import time
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import openai
from langchain_core.language_models import LanguageModelInput
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI
from pydantic import PrivateAttr

from coursekit.base.errors import SettingsError, warn
from coursekit.base.settings import is_local
from coursekit.base.text import one_line
from coursekit.provider import explanations, send_back

# These refuse `max_tokens`. Most other models' servers ignore `max_completion_tokens`.
OPENAI_OWN_MODEL = re.compile(r"(.*/)?(ft:)?(gpt-\d|o\d)", re.IGNORECASE)
# Settings that only tune an answer, so a request may go without one that the model refuses.
OPTIONAL = ("temperature", "top_p", "frequency_penalty", "presence_penalty")
WAITS, LONGEST_WAIT = 2, 60  # how often, and for how many seconds, Retry-After is obeyed


def gateway_model(name: str, **kwargs: Any) -> ChatOpenAI:
    """Build the client for `kwargs["base_url"]`, or for OpenAI if that is None."""
    # A silent retry multiplies both the wait and the bill.
    kwargs["waits"] = 0 if "max_retries" in kwargs else WAITS
    kwargs.setdefault("max_retries", 0)
    address = kwargs["base_url"]
    if address and urlsplit(address).hostname != "api.openai.com":
        kwargs.setdefault("use_responses_api", False)
    if address and is_local(address):  # a system proxy cannot reach this computer's servers
        direct: dict[str, Any] = {"trust_env": False, "verify": _certificates()}
        kwargs.setdefault("openai_proxy", None)
        kwargs.setdefault("http_client", openai.DefaultHttpxClient(**direct))
        kwargs.setdefault("http_async_client", openai.DefaultAsyncHttpxClient(**direct))
    try:
        return GatewayModel(model=name, **kwargs)
    except (ImportError, ValueError) as error:
        if not re.search("socks|proxy url", str(error), re.IGNORECASE):
            raise
        raise SettingsError(
            "в ALL_PROXY или HTTPS_PROXY задан прокси, с которым клиент не может работать.",
            "уберите переменную или впишите http://-адрес прокси. Для SOCKS адрес должен "
            "начинаться с socks5://, и нужен пакет: python -m pip install socksio",
        ) from None


@functools.cache
def _certificates() -> ssl.SSLContext:
    """Loading them takes longer than all the rest of building a client."""
    return ssl.create_default_context()


def _call_id() -> str:
    return f"call_{uuid.uuid4().hex[:12]}"


class GatewayModel(ChatOpenAI):
    waits: int = 0
    # What the server has asked for: a setting's new value, or None to leave it out.
    _adjusted: dict[str, Any] = PrivateAttr(default_factory=dict)

    def _use_responses_api(self, payload: dict[str, Any]) -> bool:
        # OpenAI's chat endpoint does not take tools together with reasoning.
        effort = self.reasoning_effort or (self.profile or {}).get("reasoning_effort_default")
        needed = payload.get("tools") and effort not in (None, "none")
        return bool(needed and self.use_responses_api is None) or super()._use_responses_api(
            payload
        )

    def _get_request_payload(
        self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, stop=stop, **kwargs)
        if "max_completion_tokens" in payload and not OPENAI_OWN_MODEL.match(self.model_name):
            payload["max_tokens"] = payload.pop("max_completion_tokens")
        if "temperature" in payload and (self.profile or {}).get("temperature") is False:
            self._adjust("temperature", None)
        messages = self._convert_input(input_).to_messages()
        for message, sent in zip(messages, payload.get("messages", []), strict=False):
            send_back.restore(message, sent)
        payload |= self._adjusted
        return {k: v for k, v in payload.items() if v is not None or k not in self._adjusted}

    def _create_chat_result(
        self, response: Any, generation_info: dict[str, Any] | None = None
    ) -> ChatResult:
        body = response.to_dict(warnings=False) if hasattr(response, "to_dict") else response
        explanations.check_body(body, self._server)
        received = [choice["message"] for choice in body["choices"]]
        unnamed = [
            c for message in received for c in message.get("tool_calls") or [] if not c.get("id")
        ]
        for call in unnamed:
            call["id"] = _call_id()
        result = super()._create_chat_result(body if unnamed else response, generation_info)
        for generation, message in zip(result.generations, received, strict=True):
            send_back.keep(message, generation.message)
        return result

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], *args: Any, **kwargs: Any
    ) -> ChatGenerationChunk | None:
        choice = (chunk.get("choices") or [{}])[0]
        explanations.check_finish(choice, self._server)
        delta = choice.get("delta") or {}
        for call in delta.get("tool_calls") or []:
            if (call.get("function") or {}).get("name") and not call.get("id"):
                call["id"] = _call_id()
        result = super()._convert_chunk_to_generation_chunk(chunk, *args, **kwargs)
        if result:
            send_back.keep(delta, result.message)
        return result

    def _generate(self, *args: Any, **kwargs: Any) -> ChatResult:
        pauses: list[float] = []
        while True:
            with self._explained(pauses):
                return super()._generate(*args, **kwargs)
            time.sleep(pauses[-1])

    async def _agenerate(self, *args: Any, **kwargs: Any) -> ChatResult:
        pauses: list[float] = []
        while True:
            with self._explained(pauses):
                return await super()._agenerate(*args, **kwargs)
            await asyncio.sleep(pauses[-1])

    def _stream(self, *args: Any, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        pauses: list[float] = []
        while True:
            with self._explained(pauses):
                chunk = None
                for chunk in super()._stream(*args, **kwargs):
                    yield chunk
                if chunk is None:
                    raise explanations.not_an_answer(self._server)
                return
            time.sleep(pauses[-1])

    async def _astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        pauses: list[float] = []
        while True:
            with self._explained(pauses):
                chunk = None
                async for chunk in super()._astream(*args, **kwargs):
                    yield chunk
                if chunk is None:
                    raise explanations.not_an_answer(self._server)
                return
            await asyncio.sleep(pauses[-1])

    def _remedy(self, error: openai.APIStatusError, waited: int) -> float | None:
        """Do what a refusal asks for, and return the seconds to wait; None if nothing will help."""
        if error.status_code in (429, 503):
            seconds = self.root_async_client._parse_retry_after_header(error.response.headers)
            if seconds is None or not 0 <= seconds <= LONGEST_WAIT or waited >= self.waits:
                return None
            asked = f"статус {error.status_code}, сервер просит подождать {seconds:.0f} с"
            print(f"Внимание: {asked}. Жду и повторяю запрос.", file=sys.stderr)
            return max(float(seconds), 0.01)
        told = str(error.body).lower() if error.status_code in (400, 404, 422) else ""
        if "v1/responses" in told and self.use_responses_api is None:
            self.use_responses_api = True
            return 0
        if "tools" in told and "reasoning_effort" in told and not self.reasoning_effort:
            return 0 if self._adjust("reasoning_effort", "none") else None
        refused = re.search(r"unsupported|not support|only the default|only 1|deprecated", told)
        names = [name for name in OPTIONAL if refused and name in told]
        return 0 if any(self._adjust(name, None) for name in names) else None

    def _adjust(self, name: str, value: Any) -> bool:
        """Return False if that has been tried."""
        if name in self._adjusted:
            return False
        self._adjusted[name] = value
        what = f"требует {name}={value}" if value else f"не принимает {name}, запрос идёт без него"
        warn(f"Внимание: модель {one_line(self.model_name)} {what}.")
        return True

    @property
    def _server(self) -> explanations.Server:
        url = self.root_async_client.base_url.copy_with(username=None, password=None, query=None)
        return explanations.Server(str(url).rstrip("/"), self.model_name, self.request_timeout)

    @contextmanager
    def _explained(self, pauses: list[float]) -> Iterator[None]:
        """Raise a failure with its cause and fix, or swallow it and add a pause before a retry."""
        # `from None`: the original error quotes the server, which may quote the key.
        try:
            yield
        except explanations.BadResponseError:
            raise
        except openai.APIError as error:
            refusal = error if isinstance(error, openai.APIStatusError) else None
            if not refusal or (pause := self._remedy(refusal, sum(map(bool, pauses)))) is None:
                raise explanations.explain(error, self._server) from None
            pauses.append(pause)
        except (json.JSONDecodeError, UnicodeDecodeError):
            raise explanations.not_an_answer(self._server) from None
