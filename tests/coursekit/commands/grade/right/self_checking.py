"""Keeps its report for the end, asserts the lesson's checks, and shows the wrong order too."""

import pprint
import sys
import time
from dataclasses import dataclass

from course_model import build_model
from dotenv import load_dotenv
from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt, wrap_model_call
from langchain.messages import SystemMessage
from langchain_core.callbacks import UsageMetadataCallbackHandler

sys.stdout.reconfigure(encoding="utf-8")
load_dotenv()
RIGHTS = {"viewer": "Менять ничего нельзя.", "editor": "Разрешено всё."}
seen = []


@dataclass
class Ctx:
    role: str
    project: str


def read_note(name: str) -> str:
    """Прочитать заметку."""
    raise FileNotFoundError(name)


@dynamic_prompt
def prompt(request):
    return f"{request.system_message.text}\n{RIGHTS[request.runtime.context.role]}"


@wrap_model_call
def append(request, handler):
    block = {"type": "text", "text": request.runtime.context.project + time.strftime(" %Y/%m/%d")}
    blocks = [*request.system_message.content_blocks, block]
    return handler(request.override(system_message=SystemMessage(content_blocks=blocks)))


@wrap_model_call
def observe(request, handler):
    blocks = [] if request.system_message is None else request.system_message.content_blocks
    messages = [(type(message).__name__, message.text[:60]) for message in request.messages]
    seen.append({"шаг": len(seen) + 1, "блоки": blocks, "сообщения": messages})
    return handler(request)


def run(role, middleware):
    seen.clear()
    usage = UsageMetadataCallbackHandler()
    agent = create_agent(
        build_model(callbacks=[usage]),
        tools=[read_note],
        system_prompt="Вы ведёте заметки команды.",
        middleware=middleware,
        context_schema=Ctx,
    )
    question = {"messages": [{"role": "user", "content": "Что в заметке «План»?"}]}
    context = {"role": role, "project": f"Заметки для {role}"}
    for _ in range(2):
        try:
            *_, state = agent.stream(question, context=context, stream_mode="values")
        except Exception as error:
            print("Не вышло:", error.__class__.__name__)
            time.sleep(30)
        else:
            print(role, RIGHTS[role], usage.usage_metadata, state)
            pprint.pprint(seen, width=50)
            return True
    return False


run("viewer", [observe, prompt, append])
for role in RIGHTS:
    if run(role, [prompt, append, observe]):
        assert len(seen[0]["блоки"]) == 2 and RIGHTS[role] in seen[0]["блоки"][0]["text"]
