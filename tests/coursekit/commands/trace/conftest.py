import os
import re

import pytest

PRELUDE = """
import asyncio, sys
from course_model import build_model
from coursekit.offline.chat_model import FunctionModel
from langchain.agents import create_agent
from langchain.agents.middleware import *
from langchain.agents.structured_output import ProviderStrategy
from langchain.messages import *
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel

def wrapper(name, edit=lambda request: request):
    class Wrapper(AgentMiddleware):
        def wrap_model_call(self, request, handler):
            return handler(edit(request))
        async def awrap_model_call(self, request, handler):
            return await handler(edit(request))
    return type(name, (Wrapper,), {})()

def system(name, new):
    return wrapper(name, lambda r: r.override(system_message=SystemMessage(new(r.system_message))))

look = wrapper("look")
append = system("append", lambda old: [*old.content_blocks, {"type": "text", "text": "Блок"}])
join = system("join", lambda old: old.text + " и ещё")
replace = system("replace", lambda old: "Новый")

def agent(*middleware, prompt="Старый", model=None, **options):
    model = model or build_model()
    return create_agent(model, system_prompt=prompt, middleware=middleware, **options)

def find(number: int):
    "Найти заявку."
    return f"Заявка {number} открыта."

def broken(name="big"):
    def fail(request):
        raise TimeoutError
    return FunctionModel(model=name, function=fail)

ask = {"messages": ["Раз", "Два"]}
task = {"messages": "Найди заявку 7"}
thread = {"configurable": {"thread_id": "1"}}
"""


@pytest.fixture
def traced(cli, script, monkeypatch):
    """Trace a few lines of code, which may use what PRELUDE defines."""

    def run(code):
        if "MODEL_NAME" not in os.environ:
            monkeypatch.setenv("MODEL_NAME", "offline")
        return cli("trace", script(PRELUDE + code))

    return run


@pytest.fixture
def told(traced):
    """The trace as one line, without bars and wrapping."""
    return lambda code: " ".join(re.sub("[█░].*|─", "", traced(code).out).split())
