"""Answers in free text. They only quote the request, so they are true whatever it means."""

import re

from coursekit.offline import instructions, words
from coursekit.offline.request import LABEL, Request, calls_in, is_simulated

# With its remarks, a quote of this length fits the examples' smallest `max_tokens`.
MAX_QUOTE = 400
MAX_SUMMARY = 2000
MAX_NAMES = 8

_SUMMARISE = re.compile(
    r"<messages>|<message type=|\b(?:summari[sz]e|summary of|перескаж|суммир|резюмир|сожми|подытож"
    r"|подведи\w* итог|(?:сдела|состав|напиш)\w* (?:\w+ )?(?:резюме|сводку|конспект|пересказ))",
    re.IGNORECASE,
)
# The two ways in which SummarizationMiddleware has written out a user's or a tool's turn.
_TURN = re.compile(r'<message type="(?:human|tool)"[^<>]*>([^<]*)|^(?:Human|Tool): (.*)', re.M)


def show_request(request: Request, ignored: list[str]) -> str:
    """Say what the request holds besides the question."""
    remarks = []
    said = request.prompt_sentences + request.earlier_sentences
    said += [item.text for item in request.since_question if item.text and not is_simulated(item)]
    if said:
        remarks.append(f"В запросе: {quote(_related_first(said, request))}")
    talk = request.history + request.since_question
    unquoted = [message for message in talk if is_simulated(message) or not message.text.strip()]
    if unquoted:
        remarks.append(f"Не цитирую свои ответы и сообщения без текста: {len(unquoted)}.")
    if taken := set(request.prompt_sentences) - set(ignored):
        in_order = [sentence for sentence in request.prompt_sentences if sentence in taken]
        remarks.append(f"Из промпта учтено только {quote(in_order)}")
    elif ignored:
        remarks.append("Смысл промпта я не учла.")
    remarks += _tools_not_called(request)
    return " ".join(remarks) or "Кроме вопроса, в запросе ничего нет."


def repeat_results(request: Request, ignored: list[str]) -> str:
    """Give the tools' results as they are, and then say what a real model would do besides."""
    results = [result.text.strip() for result in request.results if result.text.strip()]
    remarks = []
    if len(results) < len(request.results):
        remarks.append("В результате инструмента нет текста.")
    if any(result.status == "error" for result in request.results):
        remarks.append("Вызов не удался. Исправлять аргументы офлайн-модель не умеет.")
    if telling := [sentence for sentence in ignored if not instructions.is_idle(sentence)]:
        remarks.append(f"Не учтено: {quote(_related_first(telling, request))}")
    remarks += _tools_not_called(request)
    text = " ".join(map(_ended, results)) if len(results) > 1 else "".join(results)
    return f"{text} {LABEL} {' '.join(remarks)}".strip() if remarks else text


def summarise(request: Request) -> str | None:
    """Keep the statements of the conversation, or of the text that came with the question."""
    text = request.whole_question
    if not _SUMMARISE.search(text):
        return None
    turns = ["".join(turn) for turn in _TURN.findall(text)] or [
        re.split("[:\n]", text, maxsplit=1)[-1]
    ]
    said = request.earlier_sentences + [part for turn in turns for part in words.sentences(turn)]
    facts = [item for item in said if not item.endswith(("?", ":")) and not _SUMMARISE.search(item)]
    # An earlier summary comes back as a part of the conversation, with its heading.
    facts = [fact for fact in facts if LABEL not in fact]
    if not facts:
        return None
    shown, left_out = _fitted(facts, MAX_SUMMARY)
    heading = f"{LABEL} Вместо пересказа выписки из разговора"
    return (
        f"{heading}, не вошло знаков: {left_out}.\n{shown}" if left_out else f"{heading}.\n{shown}"
    )


def quote(sentences: list[str]) -> str:
    shown, left_out = _fitted(sentences, MAX_QUOTE)
    return f"«{shown}» И ещё знаков: {left_out}." if left_out else f"«{shown}»"


def _ended(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."


def _fitted(sentences: list[str], limit: int) -> tuple[str, int]:
    """Return as much of the text as fits, and how many characters did not."""
    text = " ".join(" ".join(dict.fromkeys(sentences)).split())
    if len(text) <= limit:
        return text, 0
    shown = text[:limit].rpartition(" ")[0] or text[:limit]
    return f"{shown}…", len(text) - len(shown)


def _related_first(sentences: list[str], request: Request) -> list[str]:
    return sorted(sentences, key=lambda text: -len(words.stems(text) & request.question_stems))


def _tools_not_called(request: Request) -> list[str]:
    called = {call["name"] for call in calls_in(request.since_question)}
    names = [tool.name for tool in request.tools if tool.name not in called]
    names += [tool["type"] for tool in request.options.get("tools") or [] if "function" not in tool]
    if len(names) > MAX_NAMES:
        names[MAX_NAMES:] = [f"и ещё {len(names) - MAX_NAMES}"]
    return [f"Я не вызвала: {', '.join(names)}."] if names else []
