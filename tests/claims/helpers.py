"""Shorthand for the claims. They use LangChain itself; only the model is a stand-in."""

from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain.messages import SystemMessage

from coursekit.offline.model import OfflineModel

ASK = {"messages": [("user", "Вопрос")]}
THREAD = {"configurable": {"thread_id": "1"}}


def ping():  # a tool, which makes a run two steps long
    """Узнать ответ на вопрос."""
    return "pong"


def agent(*middleware, **options):
    return create_agent(OfflineModel(), middleware=middleware, **options)


def editor(edit, name="editor"):
    return wrap_model_call(name=name)(lambda request, handler: handler(edit(request)))


def observer(seen, name="observer"):
    """Append every request to `seen`."""
    return editor(lambda request: seen.append(request) or request, name)


def appender(text):
    """As the lessons write it, with no guard against a missing system message."""

    def append(request):
        blocks = [*request.system_message.content_blocks, {"type": "text", "text": text}]
        return request.override(system_message=SystemMessage(content=blocks))

    return editor(append, "appender")


def types(messages):
    return [message.type for message in messages]
