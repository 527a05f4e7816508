"""Хуки middleware: в каком порядке они срабатывают и как меняют состояние.

before-хуки идут по списку, after-хуки в обратном порядке, а обёртки вложены друг в друга.

Запуск: python extra_hooks.py
"""

from collections.abc import Callable
from typing import Any

from course_model import build_model
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.messages import HumanMessage, ToolMessage
from langchain.tools import ToolRuntime, tool
from langgraph.runtime import Runtime
from langgraph.types import Command

QUESTION = "Сохрани заметку «купить кофе»."


class State(AgentState, total=False):
    model_calls: int
    note: str


@tool
def save_note(note: str, runtime: ToolRuntime) -> Command[Any]:
    """Сохранить заметку."""
    print("      инструмент save_note")
    # Вернув Command, инструмент пишет в состояние. ToolMessage тогда создаём сами.
    reply = ToolMessage("Заметка сохранена.", tool_call_id=runtime.tool_call_id)
    return Command(update={"note": note, "messages": [reply]})


class Watcher(AgentMiddleware[State]):
    """Только печатает. Хук, который вернул None, состояние не трогает."""

    state_schema = State

    def before_agent(self, state: State, runtime: Runtime) -> None:
        print(f"{self.name}.before_agent")

    def before_model(self, state: State, runtime: Runtime) -> dict[str, Any] | None:
        print(f"  {self.name}.before_model, model_calls={state.get('model_calls', 0)}")
        return None

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        print(f"    {self.name}.wrap_model_call: вход")
        response = handler(request)
        print(f"    {self.name}.wrap_model_call: выход")
        return response

    def after_model(self, state: State, runtime: Runtime) -> None:
        print(f"  {self.name}.after_model")

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        print(f"    {self.name}.wrap_tool_call: вход")
        result = handler(request)
        print(f"    {self.name}.wrap_tool_call: выход")
        return result

    def after_agent(self, state: State, runtime: Runtime) -> None:
        print(f"{self.name}.after_agent")


class Counter(Watcher):
    """Печатает то же, но возвращает из хука словарь, и тот применяется к состоянию."""

    def before_model(self, state: State, runtime: Runtime) -> dict[str, Any]:
        super().before_model(state, runtime)
        return {"model_calls": state.get("model_calls", 0) + 1}


def main() -> None:
    agent = create_agent(
        build_model(temperature=0, max_tokens=256),
        tools=[save_note],
        middleware=[Counter(), Watcher()],
    )
    state = agent.invoke({"messages": [HumanMessage(QUESTION)]})

    print("\nСОСТОЯНИЕ ПОСЛЕ ПРОГОНА")
    print("  model_calls, от хука:", state["model_calls"])
    print("  note, от инструмента:", state.get("note"))


if __name__ == "__main__":
    main()
