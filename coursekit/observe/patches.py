"""The patches of LangChain's agents and models, and every private name of it that the commands use.

An agent's graph and its list of middleware stay as they are: only functions are wrapped.
"""

import functools
import inspect
import pkgutil
import runpy
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn
from unittest.mock import patch

import langchain.agents
import langchain.agents.factory
from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langchain_core.callbacks import BaseCallbackHandler, UsageMetadataCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import LLMResult
from langchain_core.tracers import context as tracers
from langgraph.pregel import Pregel

from coursekit.base.errors import SettingsError
from coursekit.base.text import Json
from coursekit.observe.follower import Follower, Frame, Scope
from coursekit.observe.journal import Agent, Middleware
from coursekit.offline.model import OfflineModel
from coursekit.provider.guard import answers_in, watch_every_run
from coursekit.runner.scripts import Workspace

PRIVATE_NAMES = [
    "langchain.agents.factory:create_agent",
    "langchain.agents.factory:init_chat_model",
    "langchain.chat_models.base:_init_chat_model_helper",
    "langchain_core.language_models:BaseChatModel._generate",
    "langchain_core.language_models:BaseChatModel._stream",
    "langchain_core.language_models:BaseChatModel._agenerate",
    "langchain_core.language_models:BaseChatModel._astream",
    "langchain_core.tracers.context:_configure_hooks",
    "langgraph.prebuilt:ToolNode._run_one",
    "langgraph.prebuilt:ToolNode._arun_one",
]
# Looked for only where a recording is used, as importing the client is slow.
CLIENT_NAMES = ["langchain_openai.chat_models.base:BaseChatOpenAI._get_request_payload"]
NODE_NAMES = ["func", "afunc"]  # of a node of an agent's graph

Function = Callable[..., Any]
# Stands in for `build_model`.
Build = Callable[..., BaseChatModel]
# Gives an agent other middleware, or another system prompt.
Rewrite = Callable[[Agent], Agent]


def check_private_names() -> None:
    """Refuse a LangChain that lacks one. Otherwise a script would be blamed for the failure."""
    check_names(PRIVATE_NAMES)
    node = langchain.agents.create_agent(OfflineModel()).nodes.get("model")
    for name in NODE_NAMES:
        if not hasattr(getattr(node, "bound", None), name):
            raise _unsupported(f"nodes['model'].bound.{name}")


def check_names(names: list[str]) -> None:
    for name in names:
        try:
            pkgutil.resolve_name(name)
        except (ImportError, AttributeError):
            raise _unsupported(name) from None


def _unsupported(name: str) -> SettingsError:
    return SettingsError(
        f"эта версия LangChain не поддерживается: в ней нет {name}.",
        "установите проверенные версии: python -m pip install -r requirements.txt",
    )


def watch_every_run_first(handler: BaseCallbackHandler) -> None:
    """Put the handler before the loop guard, whose error would hide a request from it."""
    watch_every_run(handler)
    tracers._configure_hooks.insert(0, tracers._configure_hooks.pop())


@contextmanager
def followed(follower: Follower, rewrite: Rewrite | None) -> Iterator[None]:
    """Follow the agents that are created inside the block."""
    original, original_override = langchain.agents.create_agent, ModelRequest.override
    one_at_a_time = threading.RLock()  # agents that are built in two threads may share middleware

    @functools.wraps(original)
    def create_agent(*args: Any, **kwargs: Any) -> object:
        try:
            given = inspect.signature(original).bind(*args, **kwargs).arguments
        except TypeError:
            given = None
        listed = given.get("middleware", ()) if given else None
        if given is None or not isinstance(listed, list | tuple):
            return original(*args, **kwargs)  # the script gets LangChain's own error
        if others := [item for item in listed if not isinstance(item, AgentMiddleware)]:
            follower.journal.not_middleware += [getattr(o, "__name__", repr(o)) for o in others]
            return original(*args, **kwargs)
        agent = Agent(**{f.name: given[f.name] for f in fields(Agent) if given.get(f.name)})
        if rewrite:
            agent = rewrite(agent)
            given |= {"middleware": agent.middleware, "system_prompt": agent.system_prompt}
        follower.journal.agents.append(agent)  # first, as LangChain may refuse it
        with one_at_a_time, ExitStack() as spies:
            for middleware in agent.middleware:
                # Through its dict, which works on a frozen dataclass too.
                own = dict(_wrapper_spies(middleware, follower))
                spies.enter_context(patch.dict(vars(middleware), own))
            graph = original(**given)
        _follow_nodes(graph.nodes, agent, follower)
        return graph

    def override(request: ModelRequest[Any], **changes: Any) -> object:
        new = original_override(request, **changes)
        follower.overridden(new)
        return new

    with (
        patch.object(langchain.agents, "create_agent", create_agent),
        patch.object(langchain.agents.factory, "create_agent", create_agent),
        patch.object(ModelRequest, "override", override),
    ):
        yield


@contextmanager
def models_from(build: Build, workspace: Workspace, configurable: bool = False) -> Iterator[None]:
    """Put `build` in place of `init_chat_model`, `ChatOpenAI` and our `build_model`.

    With `configurable`, `init_chat_model` stays, and only the clients that it makes are replaced.
    `ChatOpenAI` is slow to import, so it is replaced only if it has been imported.
    """

    def client(model: str | None = None, **kwargs: object) -> BaseChatModel:
        return build(kwargs.pop("model_name", model), **kwargs)

    chat = type("ChatOpenAI", (), {"__new__": lambda _, *args, **kwargs: client(*args, **kwargs)})
    places = ["langchain.chat_models.init_chat_model", "langchain.agents.factory.init_chat_model"]
    spies: Json = dict.fromkeys(places, client)
    if configurable:  # like the real function, it fails when it is given no model
        helper = "langchain.chat_models.base._init_chat_model_helper"
        like_real = functools.wraps(pkgutil.resolve_name(helper))
        spies = {helper: like_real(lambda model, **kwargs: client(model, **kwargs))}
    builder = sys.modules.pop("course_model", None)
    if not workspace.has_own_builder:
        sys.modules["course_model"] = _course_model(build, workspace.script)
    try:
        with ExitStack() as patches:
            for target, spy in spies.items():
                patches.enter_context(patch(target, spy))
            for name in sys.modules.keys() & {"langchain_openai", "langchain_openai.chat_models"}:
                patches.enter_context(patch.object(sys.modules[name], "ChatOpenAI", chat))
            yield
    finally:
        sys.modules.pop("course_model", None)
        if builder:
            sys.modules["course_model"] = builder


@contextmanager
def contexts_changed(change: Callable[[object], object]) -> Iterator[None]:
    """Give every run another context, unknown to the script's variables."""

    def changing(method: Function) -> Function:
        def call(*args: object, context: object = None, **kwargs: object) -> object:
            return method(*args, context=change(context), **kwargs)

        return call

    # `invoke` and `ainvoke` go through these two.
    with (
        patch.object(Pregel, "stream", changing(Pregel.stream)),
        patch.object(Pregel, "astream", changing(Pregel.astream)),
    ):
        yield


class _UsageByModel(dict[str, Any]):
    """A usage handler's `usage_metadata`, which tells its KeyError from any other dict's."""

    def __missing__(self, key: str) -> NoReturn:
        error = KeyError(key)
        vars(error)["is_of_usage"] = key in UsageMetadata.__annotations__
        raise error


@contextmanager
def usage_watched() -> Iterator[dict[int, object]]:
    """Collect which `UsageMetadataCallbackHandler` saw each answer, by its input tokens."""
    handlers: dict[int, object] = {}
    build, original = UsageMetadataCallbackHandler.__init__, UsageMetadataCallbackHandler.on_llm_end

    def __init__(handler: UsageMetadataCallbackHandler) -> None:
        build(handler)
        handler.usage_metadata = _UsageByModel()

    def on_llm_end(handler: UsageMetadataCallbackHandler, response: LLMResult, **kw: Any) -> None:
        for answer in answers_in(response):
            if answer.usage_metadata:
                handlers[answer.usage_metadata["input_tokens"]] = handler
        original(handler, response, **kw)

    with patch.multiple(UsageMetadataCallbackHandler, __init__=__init__, on_llm_end=on_llm_end):
        yield handlers


def _course_model(build: Build, script: Path) -> ModuleType:
    """Return a stand-in. The script's own file is run only if another name is wanted from it."""

    @functools.cache
    def own_names() -> Json:
        files = [folder / "course_model.py" for folder in script.parents[:2]]
        return next((runpy.run_path(str(file)) for file in files if file.is_file()), {})

    def other_name(name: str) -> object:
        if name.startswith("__") or name not in own_names():
            raise AttributeError(f"module 'course_model' has no attribute {name!r}")
        return own_names()[name]

    module = ModuleType("course_model")
    vars(module).update(build_model=build, gateway_kwargs=dict, __getattr__=other_name)
    return module


def _wrapper_spies(middleware: Middleware, follower: Follower) -> Iterator[tuple[str, Function]]:
    """Yield spies to set on the instance, from which create_agent takes a class's wrappers."""
    scopes: dict[str, Scope] = {
        "wrap_model_call": follower.model_wrapper,
        "wrap_tool_call": follower.tool_wrapper,
    }
    for hook, scope in scopes.items():
        names = hook, f"a{hook}"
        if any(getattr(type(middleware), n) is not getattr(AgentMiddleware, n) for n in names):
            for name in names:
                own_scope = functools.partial(scope, middleware, name)
                yield name, _within(own_scope, getattr(middleware, name), is_async=name != hook)


def _follow_nodes(nodes: Json, agent: Agent, follower: Follower) -> None:
    by_name = {middleware.name: middleware for middleware in agent.middleware}
    for name, node in nodes.items():
        owner, _, hook = name.rpartition(".")
        if name == "model":
            _surround(node.bound, "func", functools.partial(follower.step, agent))
            _surround(node.bound, "afunc", functools.partial(follower.step, agent))
        elif name == "tools":
            _surround(node.bound, "_run_one", functools.partial(follower.tool, agent))
            _surround(node.bound, "_arun_one", functools.partial(follower.tool, agent))
        elif owner in by_name:
            scope = functools.partial(follower.hook, agent, by_name[owner])
            # A hook that is async only has no `func`, and fails in `invoke`.
            sync = "func" if node.bound.func else "invoke"
            _surround(node.bound, sync, functools.partial(scope, hook))
            _surround(node.bound, "afunc", functools.partial(scope, f"a{hook}"))


def _surround(node: object, method: str, scope: Scope) -> None:
    if function := getattr(node, method):
        spy = _within(scope, function, is_async=method in ("afunc", "_arun_one"))
        object.__setattr__(node, method, spy)


def _within(scope: Scope, function: Function, is_async: bool) -> Function:
    """Run the function inside a scope, which gets its arguments and then its result."""

    def arguments(frame: Frame, args: tuple[Any, ...]) -> tuple[object, ...]:
        if frame.handler:  # a wrapper's second argument, which has a scope of its own
            return args[0], _within(frame.handler, args[1], is_async)
        return args

    def spy(*args: object, **kwargs: object) -> object:
        with scope(*args, **kwargs) as frame:
            frame.result = function(*arguments(frame, args), **kwargs)
        return frame.result

    async def async_spy(*args: object, **kwargs: object) -> object:
        with scope(*args, **kwargs) as frame:
            frame.result = await function(*arguments(frame, args), **kwargs)
        return frame.result

    return async_spy if is_async else spy
