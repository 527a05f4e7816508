"""The common mistakes, each with its fix. `trace` prints them and `grade` gives them as hints."""

import inspect
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ToolCallRequest

from coursekit.observe.journal import (
    TOOL,
    Agent,
    Journal,
    Middleware,
    Part,
    Run,
    is_dynamic_prompt,
    is_user_defined,
    system_blocks,
)

HOOKS = ["before_agent", "before_model", "wrap_model_call"]
HOOKS += ["after_model", "wrap_tool_call", "after_agent"]


class MistakeKind(Enum):
    RETURN = auto()
    CONTEXT = auto()
    ORDER = auto()
    OVERRIDE = auto()
    TWICE = auto()
    ASYNC = auto()
    TRIM = auto()
    SET_UP = auto()
    STATE = auto()
    LAST_MESSAGE = auto()


@dataclass(frozen=True)
class Mistake:
    kind: MistakeKind
    cause: str
    fix: str


NO_CONTEXT = Mistake(
    MistakeKind.CONTEXT,
    "Агент запущен без контекста, и runtime.context равен None.",
    "Передайте его отдельным аргументом: agent.invoke({...}, context=...).",
)


def mistakes(runs: list[Run]) -> list[Mistake]:
    """Return each mistake once, those that end a run first."""
    fatal = (_wrong_return, _other_kind_of_call, _no_context, _no_system)
    silent = (_appended_early, _lost_override, _twice, _returned_fewer_messages, _edited_state)
    checks = (*fatal, *silent, _ends_with_an_answer)
    found = (mistake for check in checks for run in runs for mistake in check(run))
    return list(dict.fromkeys(found))


def set_up_mistake(error: BaseException | None, journal: Journal) -> Mistake | None:
    """Return the mistake that ended the script outside a run, as in building an agent or a tool."""
    prompts = [agent.system_prompt for agent in journal.agents]
    if any(callable(prompt) or isinstance(prompt, AgentMiddleware) for prompt in prompts):
        cause = "В system_prompt передана функция, а он принимает строку или SystemMessage."
        fix = "Пометьте её @dynamic_prompt и поставьте в список middleware."
    elif error and journal.not_middleware:
        cause = f"В списке middleware стоит {journal.not_middleware[0]}, а это не middleware."
        fix = "Функцию пометьте @wrap_model_call или @dynamic_prompt, а у класса создайте объект."
    elif str(error).startswith("create_agent() got an unexpected keyword argument 'prompt'"):
        cause, fix = "У create_agent нет параметра prompt.", "Пишите system_prompt=."
    elif isinstance(error, ValueError) and "must have a docstring" in str(error):
        cause = "У инструмента нет docstring, а модель узнаёт о его назначении оттуда."
        fix = 'Первой строкой функции напишите описание: """Что делает инструмент."""'
    elif getattr(error, "is_of_usage", False):
        cause = f"Ключи в usage_metadata обработчика — имена моделей, а {error} лежит уровнем ниже."
        fix = "Пишите for tokens in usage.usage_metadata.values(), как в примере 03."
    else:
        return None
    return Mistake(MistakeKind.SET_UP, cause, fix)


def without_hooks(agents: list[Agent]) -> list[Mistake]:
    """Name each middleware with no method that LangChain calls. It accepts such a class."""
    idle = [item for agent in agents for item in agent.middleware if not _has_any_effect(item)]
    fix = f"LangChain вызывает только методы с именами {', '.join(HOOKS)}."
    found = [
        Mistake(MistakeKind.SET_UP, f"{m.name} ничего не сделал: в нём нет хуков.", fix)
        for m in idle
    ]
    return list(dict.fromkeys(found))


def _has_any_effect(middleware: Middleware) -> bool:
    for name in (*HOOKS, *(f"a{hook}" for hook in HOOKS), "state_schema"):
        if getattr(type(middleware), name) is not getattr(AgentMiddleware, name):
            return True
    return any(getattr(middleware, name, None) for name in ("tools", "transformers"))


def _wrong_return(run: Run) -> Iterator[Mistake]:
    for visit in reversed(run.visits):  # the innermost is at fault, the others pass it on
        fix = "Обёртка должна вернуть ответ: return handler(request)."
        if inspect.iscoroutine(visit.returned):
            what, fix = "корутину", "Пишите return await handler(request)."
        elif visit.returned is None:
            what = "None"
        elif isinstance(visit.returned, str):
            what = "строку"
        elif isinstance(visit.returned, ModelRequest | ToolCallRequest):
            what = "запрос"
        else:
            continue
        yield Mistake(MistakeKind.RETURN, f"{visit.middleware.name} вернул {what}.", fix)
        return


def _other_kind_of_call(run: Run) -> Iterator[Mistake]:
    """Yield the mistake if the run reached a method that the middleware does not define."""
    stop = run.stop
    if not (stop and run.error is stop.error and stop.middleware and stop.method):
        return
    if getattr(type(stop.middleware), stop.method) is not getattr(AgentMiddleware, stop.method):
        return
    name = stop.middleware.name
    if stop.method.startswith("awrap"):
        cause = f"{name} написан без async, а агент запущен через ainvoke или astream."
        yield Mistake(
            MistakeKind.ASYNC, cause, "Напишите его через async def или вызывайте invoke."
        )
    else:
        cause = f"{name} написан через async def, а агент запущен через invoke или stream."
        yield Mistake(
            MistakeKind.ASYNC, cause, "Уберите async или вызывайте await agent.ainvoke(...)."
        )


def _no_context(run: Run) -> Iterator[Mistake]:
    if run.context is not None or not run.is_agent_run:
        return
    fields = set(getattr(run.agent.context_schema, "__annotations__", ()))
    state = set(getattr(run.agent.state_schema, "__annotations__", ()))
    misplaced = sorted(set(run.input_keys) & {"context", *fields} - state)
    if misplaced:
        cause = f"Контекст лежит во входном словаре (ключ {misplaced[0]}), а оттуда он не читается."
        yield Mistake(MistakeKind.CONTEXT, cause, NO_CONTEXT.fix)
    elif run.error and "NoneType" in str(run.error):
        frames = traceback.extract_tb(run.error.__traceback__)
        line = frames[-1].line if frames else None
        if getattr(run.error, "name", None) in fields or "context" in (line or ""):
            yield NO_CONTEXT


def _no_system(run: Run) -> Iterator[Mistake]:
    stop = run.stop
    if not (stop and run.error is stop.error and stop.middleware and "NoneType" in str(stop.error)):
        return
    if getattr(stop.error, "name", None) not in ("content_blocks", "content", "text"):
        return
    if run.agent.system_prompt or (stop.passed and system_blocks(stop.passed[-1].after)):
        return
    name, listed = stop.middleware.name, run.agent.middleware
    later = [m.name for m in listed[listed.index(stop.middleware) :] if is_dynamic_prompt(m)]
    fix = "Проверьте его на None или задайте system_prompt."
    if later and later[0] != name:
        fix = f"Поставьте {name} после {later[0]}."
    cause = f"В {name} системного сообщения ещё нет: request.system_message равно None."
    yield Mistake(MistakeKind.ORDER, cause, fix)


def _appended_early(run: Run) -> Iterator[Mistake]:
    for layer, later in (pair for call in run.calls for pair in combinations(call.layers, 2)):
        if is_dynamic_prompt(layer.middleware) or not is_dynamic_prompt(later.middleware):
            continue
        old, new = "".join(system_blocks(layer.before)), "".join(system_blocks(layer.after))
        if new.replace(old, "", 1).strip() not in "".join(system_blocks(later.after)):
            cause = f"{layer.name} дописал промпт, а {later.name} после него всё заменил."
            yield Mistake(MistakeKind.ORDER, cause, "Поменяйте их местами в списке middleware.")


def _lost_override(run: Run) -> Iterator[Mistake]:
    # A wrapper may prepare a spare request: then it does pass one on at times.
    editors = {layer.name for visit in run.visits for layer in visit.passed if layer.edits}
    for visit in run.visits:
        name = visit.middleware.name
        if visit.dropped_override and is_user_defined(visit.middleware) and name not in editors:
            cause = f"{name} вызвал request.override(...), а дальше передал прежний запрос."
            fix = "override возвращает новый: return handler(request.override(...))."
            yield Mistake(MistakeKind.OVERRIDE, cause, fix)


def _twice(run: Run) -> Iterator[Mistake]:
    for visit in run.visits:
        if len(visit.passed) != 2 or not is_user_defined(visit.middleware):
            continue
        first, second = visit.passed
        is_retry = any(isinstance(result, Exception) for result in visit.results)
        if (first.after, first.changes) == (second.after, second.changes) and not is_retry:
            cause = f"{first.name} вызвал handler дважды с одним запросом, и оба вызова платные."
            fix = "Если это не задумано, сохраните ответ: response = handler(request)."
            yield Mistake(MistakeKind.TWICE, cause, fix)


def _returned_fewer_messages(run: Run) -> Iterator[Mistake]:
    for layer in run.hooks:
        if layer.returned_fewer_messages and is_user_defined(layer.middleware):
            cause = f"{layer.name} вернул часть сообщений, но список сливается с состоянием "
            cause += "и ничего из него не удаляет."
            fix = "Удаляйте через RemoveMessage или в обёртке: request.override(messages=...)."
            yield Mistake(MistakeKind.TRIM, cause, fix)


def _edited_state(run: Run) -> Iterator[Mistake]:
    for visit in run.visits:
        if visit.edited_state:
            cause = f"{visit.middleware.name} изменил request.messages на месте, а это список "
            cause += "состояния: правки остаются в нём и копятся с каждым шагом."
            fix = "Пишите request.override(messages=[...]), а для промпта system_message=."
            yield Mistake(MistakeKind.STATE, cause, fix)
        if visit.edited_prompt:
            cause = (
                f"{visit.middleware.name} изменил request.system_message на месте, а это промпт "
            )
            cause += "самого агента: правки остаются в нём и копятся с каждым шагом."
            fix = "Создайте новое сообщение и передайте его в request.override(system_message=...)."
            yield Mistake(MistakeKind.STATE, cause, fix)


def _ends_with_an_answer(run: Run) -> Iterator[Mistake]:
    def has_answer_last(parts: list[Part]) -> bool:
        kinds = [part.kind for part in parts if part.kind != TOOL]
        return kinds[-1:] == ["AIMessage"]

    hooks = [layer for layer in run.hooks if layer.hook.startswith("before")]
    for call in run.calls:
        if not has_answer_last(call.received):
            continue
        for layer in [*hooks, *call.layers]:
            if has_answer_last(layer.after) and not has_answer_last(layer.before):
                cause = (
                    f"После {layer.name} запрос кончается сообщением самой модели, а не вопросом."
                )
                fix = "Если это не задумано, ставьте свои сообщения перед request.messages."
                yield Mistake(MistakeKind.LAST_MESSAGE, cause, fix)
