"""Динамический промпт: собирается из контекста запуска и заменяет статический.

Агент один, а промпт у каждой роли свой. Найдите в выводе STATIC_PROMPT: его там нет.

Запуск: python 04_dynamic_prompt.py
"""

from collections.abc import Callable
from dataclasses import dataclass

from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, ModelResponse, dynamic_prompt, wrap_model_call
from langchain.messages import HumanMessage

QUESTION = "Зачем нужна очередь задач?"
STATIC_PROMPT = "СТАТИЧЕСКИЙ ПРОМПТ, ЗАДАННЫЙ ПРИ СОЗДАНИИ АГЕНТА"
BASE = "Вы отвечаете на вопросы по разработке. Отвечайте по-русски, до трёх предложений."
STYLES = {
    "expert": "Отвечайте технически, термины не расшифровывайте.",
    "beginner": "Объясняйте на бытовом примере, без терминов.",
}


@dataclass
class Context:
    """Данные одного запуска. Модель их не видит, пока мы сами не впишем их в промпт."""

    user_role: str


Request = ModelRequest[Context]
Handler = Callable[[Request], ModelResponse]


@dynamic_prompt
def role_prompt(request: Request) -> str:
    style = STYLES.get(request.runtime.context.user_role)
    return f"{BASE} {style}" if style else BASE


@wrap_model_call
def show_system(request: Request, handler: Handler) -> ModelResponse:
    text = request.system_message.text if request.system_message else None
    print(f"  системное сообщение: {text!r}")
    return handler(request)


def main() -> None:
    agent = create_agent(
        build_model(temperature=0, max_tokens=300),
        system_prompt=STATIC_PROMPT,
        # Наблюдатель стоит последним: только там виден запрос со всеми правками.
        middleware=[role_prompt, show_system],
        context_schema=Context,
    )

    def ask(role: str) -> None:
        print("РОЛЬ:", role)
        state = agent.invoke({"messages": [HumanMessage(QUESTION)]}, context=Context(role))
        print("  ответ:", state["messages"][-1].text)

    ask("expert")
    print()
    ask("beginner")


if __name__ == "__main__":
    main()
