"""Четыре частые ошибки. Каждая запускается дважды: как не надо и как надо.

Исключение даёт только первая. Остальные три проходят молча.

Запуск: python extra_mistakes.py
"""

from collections.abc import Callable

from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ModelRequest,
    ModelResponse,
    dynamic_prompt,
    wrap_model_call,
)
from langchain.messages import AnyMessage, HumanMessage, SystemMessage

RULES = "Не называйте цен."
STYLE = "Отвечайте кратко."

Handler = Callable[[ModelRequest], ModelResponse]


@dynamic_prompt
def style_only(request: ModelRequest) -> str:
    return STYLE


@dynamic_prompt
def rules_and_style(request: ModelRequest) -> str:
    static = request.system_message.text if request.system_message else ""
    return f"{static} {STYLE}".strip()


@wrap_model_call
def observer(request: ModelRequest, handler: Handler) -> ModelResponse:
    text = request.system_message.text if request.system_message else None
    print(f"    наблюдатель видит: {text!r}")
    return handler(request)


def run(*middleware: AgentMiddleware) -> list[AnyMessage]:
    model = build_model(temperature=0, max_tokens=256)
    agent = create_agent(model, system_prompt=RULES, middleware=middleware)
    messages: list[AnyMessage] = agent.invoke({"messages": [HumanMessage("Привет!")]})["messages"]
    return messages


def main() -> None:
    print("1. ИМЯ ПАРАМЕТРА")
    print("  неверно: prompt=")
    try:
        create_agent(build_model(), prompt=RULES)  # type: ignore[call-overload]
    except TypeError as error:
        print(f"    TypeError: {error}")
    print("  верно: system_prompt=")
    run(observer)

    print("\n2. ГДЕ ИСКАТЬ СИСТЕМНОЕ СООБЩЕНИЕ")
    print("  неверно: в состоянии")
    print("    найдено:", [message for message in run() if isinstance(message, SystemMessage)])
    print("  верно: в запросе")
    run(observer)

    print("\n3. @dynamic_prompt ЗАМЕНЯЕТ СТАТИЧЕСКИЙ ПРОМПТ")
    print("  неверно: вернуть только добавку")
    run(style_only, observer)
    print("  верно: вернуть промпт целиком")
    run(rules_and_style, observer)

    # Модель оба раза получает одно и то же. Меняется только то, что видим мы.
    print("\n4. МЕСТО НАБЛЮДАТЕЛЯ")
    print("  неверно: первым в списке")
    run(observer, rules_and_style)
    print("  верно: последним")
    run(rules_and_style, observer)


if __name__ == "__main__":
    main()
