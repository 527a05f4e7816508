"""The rules, in the order in which they are tried. None of them follows a prompt."""

from collections.abc import Callable

from coursekit.base.text import as_json
from coursekit.offline import quoting, tool_calls
from coursekit.offline.arguments import Arguments
from coursekit.offline.request import LABEL, Answer, OfflineRequest


def tool_call(request: OfflineRequest) -> Answer | None:
    chosen = tool_calls.choose(request) if request.has_question else []
    if ready := [fit for fit in chosen if not fit.arguments.missing]:
        return tool_calls.call(request, ready)
    if not chosen or request.schema:
        return None
    fields = ", ".join(chosen[0].arguments.missing)
    ask = f"Уточните {fields}: это значение для {chosen[0].tool.name} я выбрать не смогла."
    quote = quoting.show_request(request)
    return Answer(f"{LABEL} {ask} {quote}", unbilled=len(quote))


def schema(request: OfflineRequest) -> Answer | None:
    if not request.schema:
        return None
    values = Arguments(request, request.schema).values
    return Answer(as_json(values), guesses=[tool_calls.FILLED_BLINDLY])


def show_request(request: OfflineRequest) -> Answer:
    quote = quoting.show_request(request)
    return Answer(f"{LABEL} {quote}", unbilled=len(quote))


RULES: dict[str, Callable[[OfflineRequest], Answer | None]] = {
    "forced_call": tool_calls.forced_call,
    "tool_call": tool_call,
    "schema": schema,
    "tool_results": quoting.repeat_results,
    "show_request": show_request,
}


def respond(request: OfflineRequest) -> tuple[str, Answer]:
    """Return the name of the first rule that answers, and its answer."""
    for name, rule in RULES.items():
        answer = rule(request)
        if answer is None:
            continue
        if request.wants_any_json and not answer.calls:
            answer.text = as_json({"answer": answer.text})
        return name, answer
    raise AssertionError("the last rule always answers")
