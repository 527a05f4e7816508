"""The common mistakes, each with its fix. `trace` prints them and `grade` gives them as hints."""

import inspect
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from langchain.agents.middleware import ModelRequest, ToolCallRequest

from coursekit.harness.recording import Run, is_dynamic_prompt, is_users, system_blocks


@dataclass(frozen=True)
class Mistake:
    kind: str
    cause: str
    fix: str

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}"


NO_CONTEXT = Mistake(
    "context",
    "Агент запущен без контекста, и runtime.context равен None.",
    "Передайте его отдельным аргументом: agent.invoke({...}, context=...).",
)


def mistakes(runs: list[Run]) -> list[Mistake]:
    """Return each mistake once, those that end a run first."""
    checks = (_wrong_return, _no_context, _no_system, _appended_early, _lost_override, _twice)
    found = (mistake for check in checks for run in runs for mistake in check(run))
    return list(dict.fromkeys(found))


def _wrong_return(run: Run) -> Iterator[Mistake]:
    for visit in reversed(run.visits):  # the innermost is at fault, the others pass it on
        name, value = visit.middleware.name, visit.returned
        if inspect.iscoroutine(value):
            yield Mistake(
                "return", f"{name} вернул корутину.", "Пишите return await handler(request)."
            )
        elif value is None or isinstance(value, ModelRequest | ToolCallRequest | str):
            what = "строку" if isinstance(value, str) else "запрос" if value else "None"
            fix = "Обёртка должна вернуть ответ: return handler(request)."
            yield Mistake("return", f"{name} вернул {what}.", fix)
        else:
            continue
        return


def _no_context(run: Run) -> Iterator[Mistake]:
    if run.context is not None or not run.agent:
        return
    fields = set(getattr(run.agent.get("context_schema"), "__annotations__", ()))
    state = set(getattr(run.agent.get("state_schema"), "__annotations__", ()))
    misplaced = sorted(set(run.input_keys) & {"context", *fields} - state)
    if misplaced:
        cause = f"Контекст лежит во входном словаре (ключ {misplaced[0]}), а оттуда он не читается."
        yield Mistake("context", cause, NO_CONTEXT.fix)
    elif run.error and "NoneType" in str(run.error):
        lines = [frame.line or "" for frame in traceback.extract_tb(run.error.__traceback__)]
        if getattr(run.error, "name", None) in fields or "context" in "".join(lines[-1:]):
            yield NO_CONTEXT


def _no_system(run: Run) -> Iterator[Mistake]:
    stop = run.stop
    if not (stop and run.error is stop.error and stop.middleware and "NoneType" in str(stop.error)):
        return
    if getattr(stop.error, "name", None) not in ("content_blocks", "content", "text"):
        return
    if run.agent.get("system_prompt") or any(system_blocks(x.after) for x in stop.passed[-1:]):
        return
    name, listed = stop.middleware.name, list(run.agent.get("middleware", ()))
    later = [
        item.name for item in listed[listed.index(stop.middleware) :] if is_dynamic_prompt(item)
    ]
    swap = f"Поставьте {name} после {later[0]}." if later and later[0] != name else ""
    cause = f"В {name} системного сообщения ещё нет: request.system_message равно None."
    yield Mistake("order", cause, swap or "Проверьте его на None или задайте system_prompt.")


def _appended_early(run: Run) -> Iterator[Mistake]:
    for layer, later in (pair for call in run.calls for pair in combinations(call.layers, 2)):
        if is_dynamic_prompt(layer.middleware) or not is_dynamic_prompt(later.middleware):
            continue
        old, new, kept = (
            "".join(system_blocks(p)) for p in (layer.before, layer.after, later.after)
        )
        if new.replace(old, "", 1).strip() not in kept:
            cause = f"{layer.name} дописал промпт, а {later.name} после него всё заменил."
            yield Mistake("order", cause, "Поменяйте их местами в списке middleware.")


def _lost_override(run: Run) -> Iterator[Mistake]:
    # A wrapper may prepare a spare request: then it does pass one on at times.
    editors = {layer.name for visit in run.visits for layer in visit.passed if layer.edits}
    for visit in run.visits:
        name = visit.middleware.name
        if visit.dropped_override and is_users(visit.middleware) and name not in editors:
            cause = f"{name} вызвал request.override(...), а дальше передал прежний запрос."
            fix = "override возвращает новый: return handler(request.override(...))."
            yield Mistake("override", cause, fix)


def _twice(run: Run) -> Iterator[Mistake]:
    for visit in run.visits:
        name, requests = visit.middleware.name, [(x.after, x.changes) for x in visit.passed]
        failed = any(isinstance(result, Exception) for result in visit.results)
        same = len(requests) == 2 and requests[0] == requests[1]
        if same and not failed and is_users(visit.middleware):
            cause = f"{name} вызвал handler дважды с одним запросом, и оба вызова платные."
            fix = "Если это не задумано, сохраните ответ: response = handler(request)."
            yield Mistake("twice", cause, fix)
