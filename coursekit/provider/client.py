"""ChatOpenAI, adjusted to what OpenAI-compatible servers expect and really send."""

import functools
import json
import re
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import openai
from langchain_core.language_models import LanguageModelInput
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI

from coursekit.base.settings import is_local
from coursekit.provider import explanations

# These refuse `max_tokens`. Most other models' servers ignore `max_completion_tokens`.
OPENAI_OWN_MODEL = re.compile(r"(.*/)?(ft:)?(gpt-\d|o\d)", re.IGNORECASE)
# DeepSeek can refuse the step after a tool call unless this field comes back.
REASONING = "reasoning_content"


def gateway_model(name: str, **kwargs: Any) -> ChatOpenAI:
    """Build the client for `kwargs["base_url"]`, or for OpenAI if that is None."""
    # A silent retry multiplies both the wait and the bill.
    kwargs.setdefault("max_retries", 0)
    address = kwargs["base_url"]
    if address and urlsplit(address).hostname != "api.openai.com":
        kwargs.setdefault("use_responses_api", False)
    if address and is_local(address):  # a system proxy cannot reach this computer's servers
        direct: dict[str, Any] = {"trust_env": False, "verify": _certificates()}
        kwargs.setdefault("openai_proxy", None)
        kwargs.setdefault("http_client", openai.DefaultHttpxClient(**direct))
        kwargs.setdefault("http_async_client", openai.DefaultAsyncHttpxClient(**direct))
    return GatewayModel(model=name, **kwargs)


@functools.cache
def _certificates() -> ssl.SSLContext:
    """Loading them takes longer than all the rest of building a client."""
    return ssl.create_default_context()


class GatewayModel(ChatOpenAI):
    def _get_request_payload(
        self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, stop=stop, **kwargs)
        if "max_completion_tokens" in payload and not OPENAI_OWN_MODEL.match(self.model_name):
            payload["max_tokens"] = payload.pop("max_completion_tokens")
        messages = self._convert_input(input_).to_messages()
        for message, sent in zip(messages, payload.get("messages", []), strict=False):
            if REASONING in message.additional_kwargs:
                sent[REASONING] = message.additional_kwargs[REASONING]
        return payload

    def _create_chat_result(
        self, response: Any, generation_info: dict[str, Any] | None = None
    ) -> ChatResult:
        body = response.to_dict(warnings=False) if hasattr(response, "to_dict") else response
        explanations.check_body(body, self._server)
        result = super()._create_chat_result(response, generation_info)
        for generation, choice in zip(result.generations, body["choices"], strict=True):
            if (reasoning := choice["message"].get(REASONING)) is not None:
                generation.message.additional_kwargs[REASONING] = reasoning
        return result

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], *args: Any, **kwargs: Any
    ) -> ChatGenerationChunk | None:
        result = super()._convert_chunk_to_generation_chunk(chunk, *args, **kwargs)
        for choice in (chunk.get("choices") or [])[:1]:
            explanations.check_finish(choice, self._server)
            if result and (reasoning := choice["delta"].get(REASONING)) is not None:
                result.message.additional_kwargs[REASONING] = reasoning
        return result

    def _generate(self, *args: Any, **kwargs: Any) -> ChatResult:
        with self._explained():
            return super()._generate(*args, **kwargs)

    async def _agenerate(self, *args: Any, **kwargs: Any) -> ChatResult:
        with self._explained():
            return await super()._agenerate(*args, **kwargs)

    def _stream(self, *args: Any, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        chunk = None
        with self._explained():
            for chunk in super()._stream(*args, **kwargs):
                yield chunk
        if chunk is None:
            raise explanations.not_an_answer(self._server)

    async def _astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        chunk = None
        with self._explained():
            async for chunk in super()._astream(*args, **kwargs):
                yield chunk
        if chunk is None:
            raise explanations.not_an_answer(self._server)

    @property
    def _server(self) -> explanations.Server:
        url = self.root_async_client.base_url.copy_with(username=None, password=None, query=None)
        return explanations.Server(str(url).rstrip("/"), self.model_name, self.request_timeout)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        # `from None`: the original error quotes the server, which may quote the key.
        try:
            yield
        except explanations.BadResponseError:
            raise
        except openai.APIError as error:
            raise explanations.explain(error, self._server) from None
        except (json.JSONDecodeError, UnicodeDecodeError):
            raise explanations.not_an_answer(self._server) from None
