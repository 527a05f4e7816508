"""Every patch of LangChain's internals.

An agent's graph and its list of middleware stay as they are: only functions are wrapped.
"""

import functools
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import langchain.agents
import langchain.agents.factory
import langchain.chat_models
from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.messages import AIMessage
from langgraph.pregel import Pregel

from coursekit.harness.follower import Follower, Frame
from coursekit.provider.watcher import answers_in

Rewrite = Callable[[dict[str, Any]], dict[str, Any]]
Scope = Callable[..., AbstractContextManager[Frame]]


@contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    had, old = name in vars(owner), vars(owner).get(name)
    assign = setattr if isinstance(owner, type) else object.__setattr__  # past a frozen dataclass
    assign(owner, name, value)
    try:
        yield
    finally:
        if had:
            assign(owner, name, old)
        else:
            object.__delattr__(owner, name)


@contextmanager
def followed(follower: Follower, rewrite: Rewrite) -> Iterator[None]:
    """Follow the agents created inside the block. `rewrite` may change their arguments."""
    original, override = langchain.agents.create_agent, ModelRequest.override
    one_at_a_time = threading.RLock()  # agents that are built in two threads may share middleware

    @functools.wraps(original)
    def create_agent(*args: Any, **kwargs: Any) -> Any:
        try:
            given = inspect.signature(original).bind(*args, **kwargs).arguments
        except TypeError:
            given = None
        if given is None or not _is_middleware(given.get("middleware", ())):
            return original(*args, **kwargs)  # the script gets LangChain's own error
        agent = rewrite(given)
        with one_at_a_time, ExitStack() as spies:
            for middleware in agent.get("middleware", ()):
                for name, spy in _wrapper_spies(middleware, follower):
                    spies.enter_context(replaced(middleware, name, spy))
            graph = original(**agent)
        follower.record.agents.append(agent)
        _follow_nodes(graph, agent, follower)
        return graph

    def noted_override(request: Any, **changes: Any) -> Any:
        return follower.overridden(override(request, **changes))

    with (
        replaced(langchain.agents, "create_agent", create_agent),
        replaced(langchain.agents.factory, "create_agent", create_agent),
        replaced(ModelRequest, "override", noted_override),
    ):
        yield


@contextmanager
def every_client(build: Callable[..., Any]) -> Iterator[None]:
    """Give a script that builds its own client the model from `build` instead.

    `ChatOpenAI` is slow to import, so it is replaced only if the caller has imported it.
    """

    def client(model: str | None = None, **kwargs: Any) -> Any:
        return build(kwargs.pop("model_name", model), **kwargs)

    chat = type("ChatOpenAI", (), {"__new__": lambda _, *args, **kwargs: client(*args, **kwargs)})
    with ExitStack() as patches:
        for module in (langchain.chat_models, langchain.agents.factory):
            patches.enter_context(replaced(module, "init_chat_model", client))
        for name in sys.modules.keys() & {"langchain_openai", "langchain_openai.chat_models"}:
            patches.enter_context(replaced(sys.modules[name], "ChatOpenAI", chat))
        yield


@contextmanager
def contexts_changed(change: Callable[[Any], Any]) -> Iterator[None]:
    """Give every run another context, unknown to the script's variables."""

    def changing(method: Any) -> Any:
        def call(*args: Any, context: Any = None, **kwargs: Any) -> Any:
            return method(*args, context=change(context), **kwargs)

        return call

    # `invoke` and `ainvoke` go through these two.
    with (
        replaced(Pregel, "stream", changing(Pregel.stream)),
        replaced(Pregel, "astream", changing(Pregel.astream)),
    ):
        yield


@contextmanager
def metered_answers() -> Iterator[list[AIMessage]]:
    """Collect the answers that any `UsageMetadataCallbackHandler` is told of."""
    answers: list[AIMessage] = []
    original = UsageMetadataCallbackHandler.on_llm_end

    def on_llm_end(handler: Any, response: Any, **kwargs: Any) -> None:
        answers.extend(answers_in(response))
        original(handler, response, **kwargs)

    with replaced(UsageMetadataCallbackHandler, "on_llm_end", on_llm_end):
        yield answers


def _is_middleware(items: Any) -> bool:
    return isinstance(items, list | tuple) and all(isinstance(m, AgentMiddleware) for m in items)


def _wrapper_spies(middleware: Any, follower: Follower) -> Iterator[tuple[str, Any]]:
    """create_agent finds a wrapper on the class, and then takes it from the instance."""
    scopes = {"wrap_model_call": follower.model_wrapper, "wrap_tool_call": follower.tool_wrapper}
    for hook, scope in scopes.items():
        names = hook, f"a{hook}"
        if any(getattr(type(middleware), n) is not getattr(AgentMiddleware, n) for n in names):
            for name in names:
                spy = functools.partial(scope, middleware)
                yield name, _within(spy, getattr(middleware, name), is_async=name != hook)


def _follow_nodes(graph: Any, agent: dict[str, Any], follower: Follower) -> None:
    by_name = {middleware.name: middleware for middleware in agent.get("middleware", ())}
    for name, node in graph.nodes.items():
        owner, _, hook = name.rpartition(".")
        methods = "func", "afunc"
        if name == "model":
            scope = functools.partial(follower.step, agent)
        elif name == "tools":
            scope, methods = functools.partial(follower.tool, agent), ("_run_one", "_arun_one")
        elif owner in by_name:
            scope = functools.partial(follower.hook, agent, by_name[owner], hook)
        else:
            continue
        for method in methods:
            if function := getattr(node.bound, method):
                spy = _within(scope, function, is_async=method == methods[1])
                object.__setattr__(node.bound, method, spy)


def _within(scope: Scope, function: Any, is_async: bool) -> Any:
    """Run the function inside a scope, which gets its arguments and then its result."""

    def arguments(frame: Frame, args: tuple[Any, ...]) -> tuple[Any, ...]:
        # A wrapper's second argument is its handler, which has a scope of its own.
        return (args[0], _within(frame.handler, args[1], is_async)) if frame.handler else args

    def spy(*args: Any, **kwargs: Any) -> Any:
        with scope(*args, **kwargs) as frame:
            frame.result = function(*arguments(frame, args), **kwargs)
        return frame.result

    async def async_spy(*args: Any, **kwargs: Any) -> Any:
        with scope(*args, **kwargs) as frame:
            frame.result = await function(*arguments(frame, args), **kwargs)
        return frame.result

    return async_spy if is_async else spy
