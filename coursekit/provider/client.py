"""ChatOpenAI, adjusted to what OpenAI-compatible servers expect and really send.

Private methods are only overridden, so one that a new release drops is simply not called.
"""

import functools
import json
import logging
import os
import re
import ssl
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
import openai
from langchain_core.messages import AIMessageChunk, BaseMessage, convert_to_messages
from langchain_core.messages.ai import UsageMetadata, subtract_usage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI
from pydantic import PrivateAttr, TypeAdapter, ValidationError

from coursekit.base.errors import FILTER_REASONS, SettingsError, say, warn
from coursekit.base.request import Request
from coursekit.base.settings import clean_address, is_local
from coursekit.base.text import Json, as_json, one_line
from coursekit.provider import explanations, reasoning

# These refuse `max_tokens`. Most other models' servers ignore `max_completion_tokens`.
OPENAI_OWN_MODEL = re.compile(r"(.*/)?(ft:)?(gpt-\d|o\d)", re.IGNORECASE)
# Settings that only tune an answer, so a request may go without one that the model refuses.
OPTIONAL = ("temperature", "top_p", "frequency_penalty", "presence_penalty")
# Those whose docs offer usage in a stream, with Ollama's port. Some gateways refuse the option.
STREAM_USAGE_HOSTS = {"api.openai.com", "api.deepseek.com", "openrouter.ai"}
STREAM_USAGE_HOSTS |= {"generativelanguage.googleapis.com"}
OLLAMA_PORT = 11434
# Loading certificates takes longer than all the rest of building a client.
_certificates = functools.cache(ssl.create_default_context)


def gateway_model(name: str, **kwargs: Any) -> ChatOpenAI:
    """Build the client for `kwargs["base_url"]`, or for OpenAI if that is None."""
    _announce_retries()
    address = kwargs["base_url"]
    url = urlsplit(address or "")
    if url.query:  # the SDK would put the endpoint's path after it
        kwargs["base_url"] = clean_address(address.partition("?")[0])
        kwargs["default_query"] = dict(parse_qsl(url.query)) | (kwargs.get("default_query") or {})
    if url.hostname in STREAM_USAGE_HOSTS or url.port == OLLAMA_PORT:
        kwargs.setdefault("stream_usage", True)
    if isinstance(kwargs["timeout"], int | float):  # an async stream has a limit of its own
        kwargs.setdefault("stream_chunk_timeout", kwargs["timeout"])
    if address and is_local(address):  # a system proxy cannot reach this computer's servers
        direct: Json = {"trust_env": False, "verify": _certificates()}
        kwargs.setdefault("openai_proxy", None)
        kwargs.setdefault("http_client", openai.DefaultHttpxClient(**direct))
        kwargs.setdefault("http_async_client", openai.DefaultAsyncHttpxClient(**direct))
    try:
        model = GatewayModel(model=name, **kwargs)
    except FileNotFoundError:
        if not (file := os.environ.get("SSL_CERT_FILE")):
            raise
        raise SettingsError(
            f"в SSL_CERT_FILE указан файл {file}, а его нет.",
            "уберите эту переменную или исправьте путь. Так бывает после conda.",
        ) from None
    except (ImportError, ValueError) as error:
        if not re.search("socks|proxy url", str(error), re.IGNORECASE):
            raise
        raise SettingsError(
            "в ALL_PROXY или HTTPS_PROXY задан прокси, с которым клиент не может работать.",
            "уберите переменную или впишите http://-адрес прокси. Для SOCKS адрес должен "
            "начинаться с socks5://, и нужен пакет: python -m pip install socksio",
        ) from None
    if kwargs.get("temperature") is not None and model.temperature is None:  # ChatOpenAI drops it
        warn(f"Внимание: модель {one_line(name)} не принимает temperature, запрос идёт без него.")
    return model


@functools.cache
def _announce_retries() -> None:
    """Print a line at each retry of the SDK, which only logs it, at a level that nobody sees."""
    logger = logging.getLogger("openai._base_client")

    def announce(record: logging.LogRecord) -> bool:
        if found := re.match(r"Retrying request .*?in ([\d.]+) seconds", record.getMessage()):
            say(f"Внимание: запрос не удался, повторю через {float(found[1]):.1f} с.")
        return bool(logger.parent and logger.parent.isEnabledFor(record.levelno))

    logger.setLevel(min(logging.INFO, logger.getEffectiveLevel()))
    logger.addFilter(announce)


class GatewayModel(ChatOpenAI):
    # What the server has asked for: a setting's new value, or None to leave it out.
    _adjusted: Json = PrivateAttr(default_factory=dict)

    def _use_responses_api(self, payload: Json) -> bool:
        if self._is_gateway:  # it may lack that endpoint, so the model's name alone is no reason
            nameless = self.model_copy(update={"model_name": ""})
            return ChatOpenAI._use_responses_api(nameless, payload)
        # OpenAI's chat endpoint does not take tools together with reasoning.
        effort = self.reasoning_effort or (self.profile or {}).get("reasoning_effort_default")
        if payload.get("tools") and effort not in (None, "none") and self.use_responses_api is None:
            return True
        return super()._use_responses_api(payload)

    def _get_request_payload(self, input_: Any, **kwargs: Any) -> Json:
        payload = super()._get_request_payload(input_, **kwargs)
        if "max_completion_tokens" in payload and not OPENAI_OWN_MODEL.match(self.model_name):
            payload["max_tokens"] = payload.pop("max_completion_tokens")
        if "temperature" in payload and (self.profile or {}).get("temperature") is False:
            self._adjust("temperature", None)
        messages = convert_to_messages(input_) if isinstance(input_, list) else []
        for message, sent in zip(messages, payload.get("messages", []), strict=False):
            reasoning.restore(message, sent)
        payload |= self._adjusted
        return {k: v for k, v in payload.items() if v is not None or k not in self._adjusted}

    def _create_chat_result(self, response: Any, *args: Any, **kwargs: Any) -> ChatResult:
        body = response.to_dict(warnings=False) if hasattr(response, "to_dict") else response
        with explanations.checked(body, self._server):
            received = [choice["message"] for choice in body["choices"]]
            mended = [_mend_calls(message) for message in received]
            result = super()._create_chat_result(body if any(mended) else response, *args, **kwargs)
            for generation, message in zip(result.generations, received, strict=True):
                reasoning.keep(message, generation.message)
                reasoning.Thoughts().take_out(generation, is_last=True)
            return result

    def _convert_chunk_to_generation_chunk(self, chunk: Json, *args: Any, **kwargs: Any) -> Any:
        with explanations.checked(chunk, self._server, is_chunk=True):
            delta = (chunk.get("choices") or [{}])[0].get("delta") or {}
            _mend_calls(delta)
            result = super()._convert_chunk_to_generation_chunk(chunk, *args, **kwargs)
            if result:
                reasoning.keep(delta, result.message)
            return result

    # In these four, control passes the `with` block only when the request should go again.
    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        while True:
            with self._explained(messages):
                try:
                    return super()._generate(messages, *args, **kwargs)
                except (AttributeError, TypeError, ValueError) as error:
                    return self._read_past_the_parser(error, kwargs.get("response_format"))

    async def _agenerate(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> ChatResult:
        while True:
            with self._explained(messages):
                try:
                    return await super()._agenerate(messages, *args, **kwargs)
                except (AttributeError, TypeError, ValueError) as error:
                    return self._read_past_the_parser(error, kwargs.get("response_format"))

    def _stream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        while True:
            with self._explained(messages), _Stream(self._server) as stream:
                yield from map(stream.read, super()._stream(messages, *args, **kwargs))
                return

    async def _astream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        while True:
            with self._explained(messages), _Stream(self._server) as stream:
                async for chunk in super()._astream(messages, *args, **kwargs):
                    yield stream.read(chunk)
                return

    def _read_past_the_parser(self, error: Exception, schema: Any) -> ChatResult:
        """Return a structured answer on which the SDK's parser failed, as it does on `<think>`."""
        response = getattr(error, "response", None)
        if not response or not response.url.path.endswith("/chat/completions"):
            raise error
        is_json = "json" in response.headers.get("content-type", "")
        result = self._create_chat_result(response.json() if is_json else response.text)
        message = result.generations[0].message
        if (result.generations[0].generation_info or {}).get("finish_reason") in FILTER_REASONS:
            raise openai.ContentFilterFinishReasonError from None
        if not isinstance(error, ValidationError):
            raise error
        # An answer that does not fit the schema fails here as it did there.
        message.additional_kwargs["parsed"] = TypeAdapter(schema).validate_json(message.text)
        return result

    @contextmanager
    def _explained(self, messages: list[BaseMessage]) -> Iterator[None]:
        """Raise a failure with its cause and fix, or swallow one that changed the settings."""
        sent_with = dict(self._adjusted), self.use_responses_api
        try:
            yield
        except explanations.BadResponseError:
            raise
        except openai.APIError as error:
            if getattr(error, "status_code", None) in (400, 404, 422):
                self._obey(str(error.body).lower())
            if sent_with == (self._adjusted, self.use_responses_api):
                # `from None`: the original error quotes the server, which may quote the key.
                raise explanations.explain(error, self._server, Request(messages, {})) from None
        except (TimeoutError, httpx2.TimeoutException):
            raise explanations.timed_out(self._server) from None
        except (json.JSONDecodeError, UnicodeDecodeError):
            raise explanations.not_an_answer(self._server) from None

    def _obey(self, refusal: str) -> None:
        if "v1/responses" in refusal and self.use_responses_api is None and not self._is_gateway:
            self.use_responses_api = True
        elif "tools" in refusal and "reasoning_effort" in refusal and not self.reasoning_effort:
            self._adjust("reasoning_effort", "none")
        elif re.search(r"unsupported|not support|only the default|only 1|deprecated", refusal):
            for name in (name for name in OPTIONAL if name in refusal):
                self._adjust(name, None)

    def _adjust(self, name: str, value: str | None) -> None:
        self._adjusted[name] = value
        what = f"требует {name}={value}" if value else f"не принимает {name}, запрос идёт без него"
        warn(f"Внимание: модель {one_line(self.model_name)} {what}.")

    @property
    def _is_gateway(self) -> bool:
        return urlsplit(self.openai_api_base or "").hostname not in (None, "api.openai.com")

    @property
    def _server(self) -> explanations.Server:
        url = self.root_async_client.base_url.copy_with(username=None, password=None, query=None)
        return explanations.Server(str(url).rstrip("/"), self.model_name, self.request_timeout)


class _Stream:
    """Reads a streamed answer, and in the end checks that it was whole."""

    def __init__(self, server: explanations.Server) -> None:
        self._server, self._thoughts = server, reasoning.Thoughts()
        self._has_begun = self._has_ended = False
        self._usage: UsageMetadata | None = None

    def read(self, chunk: ChatGenerationChunk) -> ChatGenerationChunk:
        details = (chunk.generation_info or {}) | chunk.message.response_metadata
        self._has_begun = True
        self._has_ended |= bool(details.get("finish_reason") or details.get("status"))
        self._thoughts.take_out(chunk, is_last=self._has_ended)
        # Some servers repeat the total in every chunk, and LangChain adds the chunks up.
        if isinstance(chunk.message, AIMessageChunk) and (total := chunk.message.usage_metadata):
            if self._usage:
                added = chunk.message.usage_metadata = subtract_usage(total, self._usage)
                for name in ("input_tokens", "output_tokens", "total_tokens"):
                    added[name] = total[name] - self._usage[name]  # a count may also go down
            self._usage = total
        return chunk

    def __enter__(self) -> "_Stream":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if not error and not self._has_begun:
            raise explanations.not_an_answer(self._server)
        if not error and not self._has_ended:
            warn("Внимание: поток кончился без finish_reason, ответ может быть оборван.")


def _mend_calls(message: Json) -> bool:
    """Give each tool call an id, and its arguments as text. Return whether any needed that."""
    before = as_json(message)
    for call in message.get("tool_calls") or []:
        function = call.get("function") or {}
        if function.get("name") and not call.get("id"):
            call["id"] = f"call_{uuid.uuid4().hex[:12]}"
        if isinstance(function.get("arguments"), dict):
            function["arguments"] = as_json(function["arguments"])
    return as_json(message) != before
