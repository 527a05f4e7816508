"""Три источника промпта: контекст запуска, состояние разговора и хранилище.

Контекст живёт один запуск, состояние один разговор, а хранилище переживает оба.

Запуск: python extra_store.py
"""

from dataclasses import dataclass

from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, dynamic_prompt
from langchain.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

QUESTION = "Зачем нужен индекс в базе данных?"


@dataclass(frozen=True)
class Context:
    user_id: str
    role: str
    language: str


GUEST = Context("guest", "гость", "русский")
ANALYST = Context("user-1", "аналитик", "русский")
TESTER = Context("user-2", "тестировщик", "английский")


@dynamic_prompt
def prompt_from_three_sources(request: ModelRequest[Context | None]) -> str:
    # Без context= здесь None, даже если у полей dataclass есть значения по умолчанию.
    user = request.runtime.context or GUEST
    asked = sum(isinstance(message, HumanMessage) for message in request.state["messages"])
    # Без store= у агента здесь тоже None.
    store = request.runtime.store
    saved = store.get(("users", user.user_id), "preferences") if store else None

    parts = {
        "контекст": f"Ваш собеседник: {user.role}. Язык ответа: {user.language}.",
        "состояние": f"Это вопрос номер {asked} в разговоре.",
        "хранилище": saved.value["style"] if saved else "",
    }
    for source, text in parts.items():
        print(f"  {source:<10} {text!r}")
    return " ".join(parts.values()).strip()


def main() -> None:
    store = InMemoryStore()
    agent = create_agent(
        build_model(temperature=0, max_tokens=1024),
        middleware=[prompt_from_three_sources],
        context_schema=Context,
        checkpointer=InMemorySaver(),
        store=store,
    )

    def ask(title: str, thread: str, context: Context | None) -> None:
        print(title)
        agent.invoke(
            {"messages": [HumanMessage(QUESTION)]},
            config={"configurable": {"thread_id": thread}},
            context=context,
        )

    ask("АНАЛИТИК, ПЕРВЫЙ РАЗГОВОР", "a", ANALYST)
    # Так приложение сохранило бы выбор со страницы настроек. user_id в ключе отделяет чужое.
    store.put(("users", ANALYST.user_id), "preferences", {"style": "Пишите одним предложением."})
    ask("\nТОТ ЖЕ РАЗГОВОР, НАСТРОЙКА СОХРАНЕНА", "a", ANALYST)
    ask("\nАНАЛИТИК, НОВЫЙ РАЗГОВОР", "b", ANALYST)
    ask("\nДРУГОЙ ПОЛЬЗОВАТЕЛЬ", "c", TESTER)
    ask("\nЗАПУСК БЕЗ КОНТЕКСТА", "d", None)


if __name__ == "__main__":
    main()
