"""Puts a command between a provider's client and its server. The client itself stays real."""

import functools
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol
from unittest.mock import patch

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from pydantic import SecretStr

from coursekit.base.request import Request
from coursekit.base.secrets import HIDDEN, SECRET_LENGTH, remember_secret
from coursekit.base.text import Json
from coursekit.runner.scripts import Workspace

# The steps of a chat model that send a request.
SENDING = ("_generate", "_agenerate", "_stream", "_astream")


@dataclass(frozen=True)
class Outgoing:
    """A request that a client is about to send."""

    client: Any
    built_with: Json  # the arguments of the client's class
    messages: list[BaseMessage]
    options: Json  # those of this call
    is_stream: bool
    send: Callable[[], Any]  # the client's own step

    @property
    def request(self) -> Request:
        given = {name: value for name, value in self.options.items() if value is not None}
        return Request(self.messages, self.built_with | given)

    def arguments(self) -> Json:
        """Return the arguments of the client's class, without its key."""
        return {k: v for k, v in self.built_with.items() if not k.endswith("api_key")}

    def body(self) -> Json | None:
        """Return what would be sent, and how. None if the client does not tell."""
        client, options = self.client, dict(self.options)
        if not hasattr(client, "_get_request_payload"):
            return None
        how = {
            "timeout": getattr(client, "request_timeout", self.built_with.get("timeout")),
            "max_retries": getattr(client, "max_retries", None),
            "base_url": self.built_with.get("base_url"),
            "has_own_key": self.built_with.get("api_key") not in (None, HIDDEN),
            "default_headers": self.built_with.get("default_headers"),
            "default_query": self.built_with.get("default_query"),
        }
        if self.is_stream:
            options["stream"] = True
            how["stream_usage"] = options.pop("stream_usage", getattr(client, "stream_usage", None))
        body: Json = client._get_request_payload(self.messages, **options)
        return how | body


class Sender(Protocol):
    def generate(self, outgoing: Outgoing) -> ChatResult: ...
    async def agenerate(self, outgoing: Outgoing) -> ChatResult: ...
    def stream(self, outgoing: Outgoing) -> Iterator[ChatGenerationChunk]: ...
    def astream(self, outgoing: Outgoing) -> AsyncIterator[ChatGenerationChunk]: ...


@contextmanager
def sent_through(sender: Sender, workspace: Workspace) -> Iterator[list[str]]:
    """Give the sender the requests of every client that is built inside the block.

    Yields the keys that the clients get. Each is a secret from then on, unless the script shows it.
    """
    keys: list[str] = []
    build, lock = BaseChatModel.__init__, threading.Lock()
    built: dict[int, tuple[BaseChatModel, Json]] = {}  # a client is kept, so its id is not reused
    patched: set[type] = set()

    def step(kind: type, name: str) -> Callable[..., object]:
        original = getattr(kind, name)

        def send(
            client: BaseChatModel,
            messages: list[BaseMessage],
            stop: list[str] | None = None,
            run_manager: object = None,
            **options: object,
        ) -> object:
            options["stop"] = stop
            own = functools.partial(original, client, messages, run_manager=run_manager, **options)
            if _providers_class(client) is not kind:  # a subclass has called `super()`
                return own()
            _, built_with = built.get(id(client), (client, {}))
            outgoing = Outgoing(client, built_with, messages, options, "stream" in name, own)
            return getattr(sender, name.lstrip("_"))(outgoing)

        return send

    def __init__(client: BaseChatModel, /, *args: Any, **arguments: Any) -> None:
        build(client, *args, **arguments)
        if not (kind := _providers_class(client)):
            return
        for key in _keys_in(arguments):
            if len(key) >= SECRET_LENGTH and key.encode() not in workspace.script.read_bytes():
                remember_secret(key, "the client's key")
                keys.append(key)
        with lock:
            built[id(client)] = client, {"model": arguments.get("model_name")} | arguments
            if kind in patched:
                return
            patched.add(kind)
            for name in SENDING:
                if getattr(kind, name) is not getattr(BaseChatModel, name):
                    patches.enter_context(patch.object(kind, name, step(kind, name)))

    with ExitStack() as patches, patch.object(BaseChatModel, "__init__", __init__):
        yield keys


def _keys_in(arguments: Json) -> list[str]:
    given = [value for name, value in arguments.items() if name.endswith("api_key")]
    plain = [key.get_secret_value() if isinstance(key, SecretStr) else key for key in given]
    return [key.strip() for key in plain if isinstance(key, str)]


def _providers_class(model: BaseChatModel) -> type | None:
    """Return the class that talks to a server. A fake model, or a script's own, has none."""
    for kind in type(model).__mro__:
        module = kind.__module__
        if module.startswith("langchain_core."):
            break
        if module.startswith(("langchain_", "coursekit.provider.")):
            return kind
    return None
