"""Решение задания: промпт из роли, блок с проектом и датой, отчёт о каждом шаге.

Условие лежит в README.md этой папки. Сначала попробуйте решить сами.

Запуск: python solution_prompt_report.py
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Literal

from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, ModelResponse, dynamic_prompt, wrap_model_call
from langchain.messages import AIMessage, ContentBlock, HumanMessage, SystemMessage
from langchain.tools import tool
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.exceptions import ModelError

PROJECT = "Портал заявок"
QUESTION = "Что сейчас с задачей 17?"
BASE_RULES = "Вы помощник команды. Отвечайте кратко."
RIGHTS = {
    "viewer": "Права пользователя: только чтение.",
    "editor": "Права пользователя: можно править задачи.",
}


@dataclass
class Context:
    role: Literal["viewer", "editor"]
    project: str


Request = ModelRequest[Context]
Handler = Callable[[Request], ModelResponse]


@tool
def get_task(task_id: int) -> str:
    """Узнать состояние задачи по её номеру."""
    return f"Задача {task_id} ждёт проверки."


def system_blocks(request: Request) -> list[ContentBlock]:
    return request.system_message.content_blocks if request.system_message else []


@dynamic_prompt
def rules_for_role(request: Request) -> str:
    return f"{BASE_RULES} {RIGHTS[request.runtime.context.role]}"


@wrap_model_call
def add_project(request: Request, handler: Handler) -> ModelResponse:
    text = f"Проект: {request.runtime.context.project}. Сегодня {date.today()}."
    message = SystemMessage(
        content_blocks=[*system_blocks(request), {"type": "text", "text": text}]
    )
    return handler(request.override(system_message=message))


@wrap_model_call
def report(request: Request, handler: Handler) -> ModelResponse:
    step = 1 + sum(isinstance(message, AIMessage) for message in request.state["messages"])
    print(f"  шаг {step}")
    for block in system_blocks(request):
        print(f"    блок: {block.get('text')}")
    for message in request.messages:
        print(f"    {type(message).__name__:<14} {message.text[:60]!r}")
    return handler(request)


def main() -> None:
    agent = create_agent(
        build_model(temperature=0, max_tokens=300),
        tools=[get_task],
        # Сначала тот, кто заменяет промпт, потом тот, кто дописывает, потом наблюдатель.
        middleware=[rules_for_role, add_project, report],
        context_schema=Context,
    )
    for context in (Context("viewer", PROJECT), Context("editor", PROJECT)):
        print("РОЛЬ:", context.role)
        usage = UsageMetadataCallbackHandler()
        try:
            state = agent.invoke(
                {"messages": [HumanMessage(QUESTION)]},
                config={"callbacks": [usage]},
                context=context,
            )
        except ModelError as error:  # общий предок всех сбоев провайдера, но не наших ошибок
            print(f"  СБОЙ ПРОВАЙДЕРА: {type(error).__name__}: {error}")
            continue
        print("  ответ:", state["messages"][-1].text)
        for tokens in usage.usage_metadata.values():
            print(f"  токены: вход {tokens['input_tokens']}, выход {tokens['output_tokens']}")


if __name__ == "__main__":
    main()
