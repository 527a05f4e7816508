"""Агент-аналитик, чьи инструменты живут в другом процессе, на MCP-сервере.

Инструменты MCP только асинхронные, поэтому здесь ainvoke. Когда разговор
становится длиннее шести сообщений, промпт меняется.

Запуск: python extra_mcp_analyst.py
"""

import asyncio
import sys
from pathlib import Path

from course_model import build_model
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import ModelRequest, before_model, dynamic_prompt
from langchain.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.runtime import Runtime

try:
    from langchain_mcp_adapters.client import MultiServerMCPClient
    from langchain_mcp_adapters.tools import load_mcp_tools
except ImportError as error:
    raise SystemExit(
        "Для этого примера нужен пакет langchain-mcp-adapters. "
        'Выполните в корне репозитория: python -m pip install ".[mcp]"'
    ) from error

SERVER = Path(__file__).with_name("extra_mcp_server.py")
LONG_TALK = 6
BASE_PROMPT = "Вы аналитик сети кофеен. Цифры берите только из инструментов."
QUESTIONS = [
    "Какая выручка в Казани?",
    "А выручка в Перми?",
    "Сколько сотрудников в Казани?",
    "А сотрудников в Перми?",
]


# Синхронные хуки и @dynamic_prompt работают и под ainvoke, а синхронный @wrap_model_call нет.
@before_model
def log_step(state: AgentState, runtime: Runtime) -> None:
    last = state["messages"][-1]
    # Ответ MCP-инструмента приходит списком блоков, поэтому .text, а не .content.
    print(f"  сообщение {len(state['messages'])}: {type(last).__name__:<14} {last.text[:60]!r}")


@dynamic_prompt
def prompt_for_length(request: ModelRequest) -> str:
    long = len(request.state["messages"]) > LONG_TALK
    style = "Отвечайте одним предложением." if long else "Поясняйте каждую цифру."
    print(f"    стиль: {style!r}")
    return f"{BASE_PROMPT} {style}"


async def main() -> None:
    model = build_model(temperature=0, max_tokens=512)
    client = MultiServerMCPClient(
        {"coffee": {"transport": "stdio", "command": sys.executable, "args": [str(SERVER)]}}
    )
    # Без открытой сессии сервер запускался бы заново для каждого вызова инструмента.
    async with client.session("coffee") as session:
        tools = await load_mcp_tools(session)
        print("ИНСТРУМЕНТЫ СЕРВЕРА:", [tool.name for tool in tools])
        agent = create_agent(
            model, tools, middleware=[log_step, prompt_for_length], checkpointer=InMemorySaver()
        )
        for question in QUESTIONS:
            print("\nВОПРОС:", question)
            state = await agent.ainvoke(
                {"messages": [HumanMessage(question)]}, config={"configurable": {"thread_id": "1"}}
            )
            print("  ответ:", state["messages"][-1].text)


if __name__ == "__main__":
    asyncio.run(main())
