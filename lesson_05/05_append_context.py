"""Дописать, а не заменить: каждый middleware добавляет к промпту свой блок.

Так авторы блоков ничего не знают друг о друге и ничего друг у друга не стирают.

Запуск: python 05_append_context.py
"""

from collections.abc import Callable
from datetime import date

from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, ModelResponse, wrap_model_call
from langchain.messages import ContentBlock, HumanMessage, SystemMessage
from langchain_core.exceptions import ModelInvalidRequestError

QUESTION = "Какая сегодня дата и на чём написан наш проект?"
SYSTEM_PROMPT = "Вы помощник команды разработки. Отвечайте по-русски и коротко."
PROJECT = "Проект: внутренний портал заявок. Стек: Python, FastAPI, PostgreSQL, очередь на Redis."

Handler = Callable[[ModelRequest], ModelResponse]


def system_blocks(request: ModelRequest) -> list[ContentBlock]:
    # У агента без промпта system_message равно None.
    return request.system_message.content_blocks if request.system_message else []


def with_block(request: ModelRequest, text: str) -> ModelRequest:
    message = SystemMessage(
        content_blocks=[*system_blocks(request), {"type": "text", "text": text}]
    )
    # override не меняет запрос, а возвращает новый.
    return request.override(system_message=message)


@wrap_model_call
def add_project_facts(request: ModelRequest, handler: Handler) -> ModelResponse:
    return handler(with_block(request, PROJECT))


@wrap_model_call
def add_today(request: ModelRequest, handler: Handler) -> ModelResponse:
    return handler(with_block(request, f"Сегодня {date.today()}."))


@wrap_model_call
def show_blocks(request: ModelRequest, handler: Handler) -> ModelResponse:
    print("СИСТЕМНОЕ СООБЩЕНИЕ, СОБРАННОЕ ТРЕМЯ MIDDLEWARE")
    for number, block in enumerate(system_blocks(request), start=1):
        print(f"  блок {number}: {block}")
    return handler(request)


def main() -> None:
    agent = create_agent(
        build_model(temperature=0, max_tokens=300),
        system_prompt=SYSTEM_PROMPT,
        middleware=[add_project_facts, add_today, show_blocks],
    )
    try:
        state = agent.invoke({"messages": [HumanMessage(QUESTION)]})
    except ModelInvalidRequestError as error:
        # Некоторые шлюзы не принимают список блоков. Ловим только такой отказ:
        # except Exception выдал бы за него и неверный ключ, и нашу собственную ошибку.
        print(f"\nПРОВАЙДЕР ОТКАЗАЛ: {type(error).__name__}: {error}")
    else:
        print("\nОТВЕТ:", state["messages"][-1].text)


if __name__ == "__main__":
    main()
