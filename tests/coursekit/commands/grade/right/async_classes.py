"""Async classes, logging, an agent for each run, rights in a block of their own, an exit code."""

import asyncio
import logging
import sys
import textwrap
from dataclasses import dataclass
from datetime import date

from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, dynamic_prompt
from langchain.messages import SystemMessage
from langchain.tools import tool
from langchain_core.callbacks import get_usage_metadata_callback
from langchain_core.exceptions import ModelError

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", force=True)


@dataclass(frozen=True, slots=True)
class Session:
    user_role: str
    project_name: str = "Склад"


@tool
async def stock(item: str) -> str:
    """Остаток товара."""
    return {"болты": "120"}[item]


@dynamic_prompt
async def rules(request):
    viewer = request.runtime.context.user_role == "viewer"
    return SystemMessage(["Ты кладовщик, отвечай по делу", "Просмотр" if viewer else "Правка"])


class Stamp(AgentMiddleware):
    async def awrap_model_call(self, request, handler):
        texts = [request.runtime.context.project_name, f"{date.today():%B %d, %Y}"]
        blocks = request.system_message.content_blocks
        blocks += [{"type": "text", "text": text} for text in texts]
        return await handler(request.override(system_message=SystemMessage(content_blocks=blocks)))


class Watch(AgentMiddleware):
    step = 0

    async def awrap_model_call(self, request, handler):
        response = await handler(request)
        self.step += 1
        logging.info("[%d]", self.step)
        if request.system_message:
            logging.info("%s", request.system_message.content_blocks)
        for message in request.messages:
            logging.info("%s: %s", message.type, textwrap.shorten(message.text, 60))
        return response


async def main():
    for role in ("viewer", "editor"):
        agent = create_agent(
            model=build_model(temperature=0),
            tools=[stock],
            middleware=(rules, Stamp(), Watch()),
            context_schema=Session,
        )
        with get_usage_metadata_callback() as usage:
            try:
                await agent.ainvoke({"messages": [("user", "Есть гайки?")]}, context=Session(role))
            except ModelError as error:
                logging.error(type(error).__name__)
                return 1
        logging.info(usage.usage_metadata)
    return 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
