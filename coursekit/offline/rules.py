"""The rules in the order in which they are tried, and how instructions then shape the text."""

import json
import re
from collections.abc import Callable

from coursekit.base.text import as_json
from coursekit.offline import forms, instructions, quoting, tool_calls, words
from coursekit.offline.arguments import Arguments
from coursekit.offline.instructions import Instruction, InstructionKind
from coursekit.offline.request import LABEL, Answer, Request

# The order in which these are applied to a text.
SHAPING = (InstructionKind.OPENING, InstructionKind.JSON)
# The other rules would answer a request with no question as if it had one.
WITHOUT_QUESTION = ("forced_call", "schema", "tool_results", "show_request")


def tool_call(request: Request) -> Answer | None:
    chosen = [fit for fit in tool_calls.choose(request) if not tool_calls.bans(request, fit.tool)]
    if ready := [fit for fit in chosen if not fit.arguments.missing]:
        return tool_calls.call(request, ready)
    if not chosen or request.schema:
        return None
    fields = ", ".join(chosen[0].arguments.missing)
    ask = f"Уточните {fields}: это значение для {chosen[0].tool.name} я выбрать не смогла."
    remark = quoting.show_request(request, _ignored_in_free_text(request))
    return Answer(f"{LABEL} {ask} {remark}", unbilled=len(remark))


def schema(request: Request) -> Answer | None:
    if not request.schema:
        return None
    values = Arguments(request, request.schema).values
    return Answer(as_json(values), guesses=[tool_calls.FILLED_BLINDLY])


def tool_results(request: Request) -> Answer | None:
    if not request.results:
        return None
    unused = _ignored_in_free_text(request) - tool_calls.sentences_drawn_on(request)
    return quoting.repeat_results(request, unused)


def show_request(request: Request) -> Answer:
    quote = quoting.show_request(request, _ignored_in_free_text(request))
    return Answer(f"{LABEL} {quote}", unbilled=len(quote))


RULES: dict[str, Callable[[Request], Answer | None]] = {
    "forced_call": tool_calls.forced_call,
    "tool_call": tool_call,
    "schema": schema,
    "tool_results": tool_results,
    "summary": quoting.summarise,
    "example": forms.by_example,
    "described_form": forms.by_description,
    "show_request": show_request,
}


def respond(request: Request) -> tuple[str, Answer]:
    """Return the name of the first rule that answers, and its answer."""
    for name, rule in RULES.items():
        if not request.has_question and name not in WITHOUT_QUESTION:
            continue
        answer = rule(request)
        if answer is None:
            continue
        if rule is not tool_calls.forced_call:
            answer.used |= _obeyed_bans(request)
        if not answer.calls and rule is not schema:
            _shape(answer, request)
        return name, answer
    raise AssertionError("the last rule always answers")


def ignored(request: Request, used: set[str]) -> list[str]:
    """Return every sentence of the prompt that no rule acted on."""
    return [item for item in dict.fromkeys(request.prompt_sentences) if item not in used]


def _ignored_in_free_text(request: Request) -> set[str]:
    obeyed = {instruction.sentence for instruction in _shaping(request)}
    return set(request.prompt_sentences) - obeyed - _obeyed_bans(request)


def _obeyed_bans(request: Request) -> set[str]:
    return {ban.sentence for tool in request.tools for ban in tool_calls.bans(request, tool)}


def _shaping(request: Request) -> list[Instruction]:
    found = [instructions.latest(request, kind) for kind in SHAPING]
    return [instruction for instruction in found if instruction]


def _shape(answer: Answer, request: Request) -> None:
    for instruction in _shaping(request):
        answer.used.add(instruction.sentence)
        answer.guesses += instructions.rivals(request, instruction)
        if instruction.kind is InstructionKind.OPENING:
            answer.text = f"{instruction.value} {answer.text}"
        else:
            listed = re.findall(r"\w+", instruction.value)
            keys = [word for word in listed if word not in ("и", "and")]
            _wrap_in_json(answer, keys or ["answer"])
    if (request.options.get("response_format") or {}).get("type") == "json_object":
        _wrap_in_json(answer, ["answer"])


def _wrap_in_json(answer: Answer, keys: list[str]) -> None:
    """Put the text under the key that sounds like an answer, or else under the last one."""
    if _is_json(answer.text):
        return
    likely = [key for key in keys if re.match("answer|ответ|text|reply|result", words.fold(key))]
    main = likely[0] if likely else keys[-1]
    answer.text = as_json(dict.fromkeys(keys) | {main: answer.text})
    if others := [key for key in keys if key != main]:
        answer.guesses.append(f"весь ответ положен в {main}, а в {', '.join(others)} стоит null")


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
