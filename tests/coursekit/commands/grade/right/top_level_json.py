"""Top-level code, an Enum role, editor first, English, JSON, totals, the SDK's base error."""

import datetime
import enum
import itertools
import json
from dataclasses import dataclass

import course_model
import langchain.agents as agents
import openai
from langchain.agents import middleware
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.messages import SystemMessage


class Role(enum.Enum):
    VIEWER = enum.auto()
    EDITOR = enum.auto()


@dataclass
class Who:
    title: str
    access: Role


def count_pages(document: str) -> int:
    """Count the pages of a document."""
    return len(document)


@middleware.dynamic_prompt
def prompt(request):
    editor = request.runtime.context.access is Role.EDITOR
    rights = "may not only read but also edit" if editor else "may look, and must not edit"
    return f"You look after the docs of {request.runtime.context.title}.\nThe user {rights}."


@middleware.wrap_model_call
def stamp(request, handler):
    text = f"{request.runtime.context.title}, {datetime.date.today():%d.%m.%y}"
    blocks = [*request.system_message.content_blocks, {"type": "text", "text": text}]
    return handler(request.override(system_message=SystemMessage(content=blocks)))


steps = itertools.count()


@middleware.wrap_model_call
def spy(request, handler):
    system = getattr(request.system_message, "content_blocks", [])
    messages = [[message.type, message.text[:60]] for message in request.messages]
    print(json.dumps({"system": system, "messages": messages, "n": next(steps)}))
    return handler(request)


agent = agents.create_agent(
    course_model.build_model(),
    [count_pages],
    middleware=[prompt, stamp, spy],
    context_schema=Who,
)
try:
    for who in (Who("Атлас 2024", Role.EDITOR), Who("Атлас 2024", Role.VIEWER)):
        meter = UsageMetadataCallbackHandler()
        agent.invoke({"messages": "How long is README.md?"}, {"callbacks": [meter]}, context=who)
        print(json.dumps({"spent": sum(u["total_tokens"] for u in meter.usage_metadata.values())}))
except openai.OpenAIError as error:
    print(json.dumps({"error": repr(error)}))
