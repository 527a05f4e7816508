"""Chooses tools by the words that they share with the question. One question gets one step."""

import re
from dataclasses import dataclass

from langchain_core.exceptions import ModelError

from coursekit.base.errors import advise
from coursekit.base.request import Tool, calls_in
from coursekit.base.text import Json, as_json, one_line
from coursekit.offline import words
from coursekit.offline.arguments import Arguments, Choice, Source
from coursekit.offline.request import MAX_QUESTION, Answer, OfflineRequest
from coursekit.offline.values import LINK

FILLED_BLINDLY = "поля заполнены словами из запроса, без понимания смысла"
_SMALL_TALK = "привет здравствуйте добрый день вечер утро дела спасибо пока hello hi thanks bye"
_ABOUT_ONESELF = re.compile(r"\b(?:я|меня|мо[йяеёи]|i|my)\b", re.IGNORECASE)


class OfflineModelError(ModelError):
    """The offline model has nothing else to try."""


@dataclass
class Fit:
    """How well one tool suits the question."""

    tool: Tool
    arguments: Arguments
    shared: set[str]
    """The question's words that are in the tool's name or description."""


def choose(request: OfflineRequest) -> list[Fit]:
    """Return the tools that the question asks for, the likeliest first."""
    if calls_in(request.since_question) or request.tool_choice == "none":
        return []
    if not request.tools or request.question_stems <= words.stems(_SMALL_TALK):
        return []
    fits = [_fit(tool, request) for tool in request.tools]
    # Among equals, «А в Перми?» goes to the tool of the previous question.
    previous = _previous_subject(request)
    fits.sort(
        key=lambda fit: (
            fit.tool.name in request.question,
            len(fit.shared),
            not fit.arguments.missing,
            len(previous & _stems_of(fit.tool)),
        ),
        reverse=True,
    )
    if not fits[0].shared:
        return [fit for fit in fits if _fits_without_words(fit, request)][:1]
    chosen: list[Fit] = []
    explained: set[str] = set()
    for fit in fits:
        if fit.shared - explained:  # another tool needs a word of its own
            chosen.append(fit)
            explained |= fit.shared
    return chosen


def call(request: OfflineRequest, chosen: list[Fit]) -> Answer:
    """Return the calls of these tools, each with a line that says what chose it."""
    answer = Answer()
    for fit in chosen:
        said = [
            word for word in words.WORD.findall(request.question) if words.stem(word) in fit.shared
        ]
        why = f"по слову «{said[0]}»" if said else "без общих с вопросом слов"
        for arguments in _for_each_listed_value(fit.arguments, request.question):
            answer.calls.append((fit.tool.name, arguments))
            answer.guesses.append(f"вызов {fit.tool.name}({as_json(arguments)}) выбран {why}")
    if request.options.get("parallel_tool_calls") is False:
        del answer.calls[1:], answer.guesses[1:]
    return answer


def forced_call(request: OfflineRequest) -> Answer | None:
    """Return the call that `tool_choice` demands. Structured output is asked for this way."""
    if request.tool_choice in (None, "none") or not request.tools:
        return None
    allowed = [tool for tool in request.tools if tool.name == request.tool_choice] or request.tools
    # create_agent puts the schema of the final answer last.
    final = allowed[-1]
    for fit in choose(request):
        if fit.tool in allowed[:-1] and not fit.arguments.missing:
            return call(request, [fit])

    _refuse_to_repeat(request, final)
    values = Arguments(request, final.parameters).values
    why = f"вызов {final.name}({as_json(values)}) обязателен, {FILLED_BLINDLY}"
    return Answer(calls=[(final.name, values)], guesses=[why])


def _fit(tool: Tool, request: OfflineRequest) -> Fit:
    return Fit(tool, Arguments(request, tool.parameters), _stems_of(tool) & request.question_stems)


def _stems_of(tool: Tool) -> set[str]:
    return words.stems(f"{tool.name} {tool.description[:MAX_QUESTION]}")


def _previous_subject(request: OfflineRequest) -> set[str]:
    if calls := calls_in(request.history):
        return words.stems(calls[-1]["name"])
    return words.stems(" ".join(request.earlier_sentences[-2:]))


def _fits_without_words(fit: Fit, request: OfflineRequest) -> bool:
    """Tell whether to call a tool that shares no word with the question, as in a follow-up."""
    if fit.arguments.missing:
        return False
    is_question = "?" in request.question
    is_about_oneself = bool(_ABOUT_ONESELF.search(request.question))
    if any(choice.taken.source is Source.QUESTION for choice in fit.arguments.choices):
        return is_question or not is_about_oneself
    is_alone = len(request.tools) == 1
    return is_alone and is_question and not is_about_oneself and not fit.arguments.choices


def _for_each_listed_value(arguments: Arguments, question: str) -> list[Json]:
    """Return the arguments of each call: «в Москве и Казани» is two."""
    for choice in arguments.choices:
        count = _listed_after(choice, arguments, question)
        if count and arguments.values.get(choice.field) == choice.taken.value:
            listed = [choice.taken, *choice.others[:count]]
            return [arguments.values | {choice.field: item.value} for item in listed]
    return [arguments.values]


def _listed_after(choice: Choice, arguments: Arguments, question: str) -> int:
    """Count the candidates that follow the taken one in a list that ends with «и»."""
    if choice.taken.source is not Source.QUESTION:
        return 0
    count = 0
    end = choice.taken.piece.end
    for number, other in enumerate(choice.others, start=1):
        link = question[end : other.piece.start]
        if not LINK.fullmatch(link) or arguments.is_taken(other.piece):
            break
        if {"и", "and"} & set(link.split()):
            count = number
        end = other.piece.end
    return count


def _refuse_to_repeat(request: OfflineRequest, tool: Tool) -> None:
    """Raise if the tool was called already: a second try would end as the first did."""
    if not any(made["name"] == tool.name for made in calls_in(request.since_question)):
        return
    reply = one_line(request.results[-1].text, 200) if request.results else ""
    cause = (
        f"офлайн-модель уже вызывала {tool.name}, а вызов требуется снова. "
        f"Исправлять значения она не умеет. Ответ на прошлый вызов: «{reply}»"
    )
    raise advise(
        OfflineModelError(cause),
        "это предел офлайн-модели. Запустите скрипт с настоящей моделью (см. .env.example) "
        "или впишите подходящие значения в сам вопрос.",
    )
