"""Answers in free text. They only quote the request, so they are true whatever it means."""

import re
from collections.abc import Collection

from langchain_core.messages import BaseMessage

from coursekit.offline import instructions, words
from coursekit.offline.request import LABEL, Answer, Request, calls_in, is_simulated, text_of

# In characters. A longer text loses its middle, as middleware appends at the end.
MAX_QUOTE, MAX_SUMMARY = 400, 2000
# Of a longer conversation, the first message and this many last ones are quoted.
LAST_MESSAGES = 8
GAP = "…"
SPEAKERS = {"system": "система", "human": "вы", "tool": "инструмент"}

_SUMMARISE = re.compile(
    r"<messages>|<message type=|\b(?:summari[sz]e|summary of|перескаж|суммир|резюмир|сожми|подытож"
    r"|подведи\w* итог|(?:сдела|состав|напиш)\w* (?:\w+ )?(?:резюме|сводку|конспект|пересказ))",
    re.IGNORECASE,
)
# The two ways in which SummarizationMiddleware has written out a user's or a tool's turn.
_TURN = re.compile(r'<message type="(?:human|tool)"[^<>]*>([^<]*)|^(?:Human|Tool): (.*)', re.M)


def show_request(request: Request, ignored: Collection[str]) -> str:
    """Return a quote of the request, and say which sentences of the prompt had an effect."""
    remarks = []
    if not request.has_question:
        remarks.append("В конце запроса нет вопроса: сверьте messages.")
    turns = [_turn(item) for item in request.messages if item.text or item.type != "system"]
    if len(turns) > LAST_MESSAGES + 1:
        turns = [turns[0], GAP, *turns[-LAST_MESSAGES:]]
    if turns:
        remarks.append(f"В запросе: {'; '.join(turns)}")
    if obeyed := [text for text in request.prompt_sentences if text not in ignored]:
        remarks.append(f"Из промпта учтено только {_quoted(' '.join(obeyed))}")
    elif ignored:
        remarks.append("Смысл промпта я не учла.")
    return " ".join(remarks + _tools_not_called(request))


def repeat_results(request: Request, ignored: Collection[str]) -> Answer:
    """Return the tools' results as they are, and what a real model would have read besides."""
    results = [result.text.strip() for result in request.results if result.text.strip()]
    remarks = []
    if len(results) < len(request.results):
        remarks.append("В результате инструмента нет текста.")
    if any(result.status == "error" for result in request.results):
        remarks.append("Вызов не удался. Исправлять аргументы офлайн-модель не умеет.")
    unread = [text for text in request.prompt_sentences if text in ignored]
    if unread := [text for text in unread if not instructions.asks_nothing(text)]:
        remarks.append(f"Не учтено: {_quoted(' '.join(unread))}")
    remarks += _tools_not_called(request)
    if len(results) > 1:
        results = [text if text.endswith((".", "!", "?")) else f"{text}." for text in results]
    remark = f" {LABEL} {' '.join(remarks)}" if remarks else ""
    return Answer((" ".join(results) + remark).strip(), unbilled=len(remark))


def summarise(request: Request) -> Answer | None:
    """Return the statements of the conversation, if the question asks for a summary."""
    text = request.whole_question
    if not _SUMMARISE.search(text):
        return None
    after_the_order = re.split("[:\n]", text, maxsplit=1)[-1]
    turns = ["".join(turn) for turn in _TURN.findall(text)] or [after_the_order]
    said = request.earlier_sentences + [part for turn in turns for part in words.sentences(turn)]
    facts = [item for item in said if not item.endswith(("?", ":")) and not _SUMMARISE.search(item)]
    # An earlier summary comes back as a part of the conversation, with its heading.
    kept = " ".join(dict.fromkeys(fact for fact in facts if LABEL not in fact))
    heading = f"{LABEL} Вместо пересказа выписки из разговора."
    return Answer(f"{heading}\n{_shortened(kept, MAX_SUMMARY)}") if kept else None


def _turn(message: BaseMessage) -> str:
    """Return a message with its speaker. This model's own answers would nest, so they are a gap."""
    text = "" if is_simulated(message) else text_of(message)
    return f"{SPEAKERS.get(message.type, 'модель')} {_quoted(text or GAP)}"


def _quoted(text: str) -> str:
    return f"«{_shortened(' '.join(text.split()), MAX_QUOTE)}»"


def _shortened(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    head, tail = text[: limit // 2], text[-limit // 2 :]
    return f"{head.rsplit(' ', 1)[0]} {GAP} {tail.split(' ', 1)[-1]}"


def _tools_not_called(request: Request) -> list[str]:
    called = {call["name"] for call in calls_in(request.messages)}
    names = [tool.name for tool in request.tools if tool.name not in called]
    names += [tool["type"] for tool in request.options.get("tools") or [] if "function" not in tool]
    return [f"Я не вызвала: {_shortened(', '.join(names), MAX_QUOTE)}."] if names else []
