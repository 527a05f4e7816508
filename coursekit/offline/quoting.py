"""Answers in free text. They only quote the request, so they are true whatever it means."""

import re
from collections.abc import Iterable
from itertools import pairwise

from langchain_core.messages import BaseMessage

from coursekit.offline import instructions, words
from coursekit.offline.request import LABEL, Answer, Request, calls_in, is_simulated, text_of

# With its remarks, a quote of this length fits the examples' smallest `max_tokens`.
MAX_QUOTE = 450
MAX_SUMMARY, MAX_NAMES = 2000, 150
GAP = "…"
SPEAKERS = {"system": "система", "human": "вы", "tool": "инструмент"}

_SUMMARISE = re.compile(
    r"<messages>|<message type=|\b(?:summari[sz]e|summary of|перескаж|суммир|резюмир|сожми|подытож"
    r"|подведи\w* итог|(?:сдела|состав|напиш)\w* (?:\w+ )?(?:резюме|сводку|конспект|пересказ))",
    re.IGNORECASE,
)
# The two ways in which SummarizationMiddleware has written out a user's or a tool's turn.
_TURN = re.compile(r'<message type="(?:human|tool)"[^<>]*>([^<]*)|^(?:Human|Tool): (.*)', re.M)


def show_request(request: Request, ignored: list[str]) -> str:
    """Say what the request holds besides the question."""
    messages = request.messages
    if request.has_question and messages[-1].type == "human":
        messages = messages[:-1]
    remarks = [] if request.has_question else ["В конце запроса нет вопроса: сверьте messages."]
    if said := [_turn(message) for message in messages if message.text or message.type != "system"]:
        remarks.append(f"В запросе: {_quote(said, request)}")
    if taken := set(request.prompt_sentences) - set(ignored):
        remarks.append(f"Из промпта учтено только {_quote_of_prompt(taken, request)}")
    elif ignored:
        remarks.append("Смысл промпта я не учла.")
    return " ".join(remarks + _tools_not_called(request)) or "Кроме вопроса, в запросе ничего нет."


def repeat_results(request: Request, ignored: set[str]) -> Answer:
    """Give the tools' results as they are, and then say what a real model would do besides."""
    results = [result.text.strip() for result in request.results if result.text.strip()]
    remarks = []
    if len(results) < len(request.results):
        remarks.append("В результате инструмента нет текста.")
    if any(result.status == "error" for result in request.results):
        remarks.append("Вызов не удался. Исправлять аргументы офлайн-модель не умеет.")
    if telling := {sentence for sentence in ignored if not instructions.is_idle(sentence)}:
        remarks.append(f"Не учтено: {_quote_of_prompt(telling, request)}")
    remarks += _tools_not_called(request)
    if len(results) > 1:
        results = [text if text.endswith((".", "!", "?")) else f"{text}." for text in results]
    remark = f" {LABEL} {' '.join(remarks)}" if remarks else ""
    return Answer((" ".join(results) + remark).strip(), unbilled=len(remark))


def summarise(request: Request) -> Answer | None:
    """Keep the statements of the conversation, or of the text that came with the question."""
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
    return Answer(f"{heading}\n{_cut(kept, MAX_SUMMARY)}") if kept else None


def _turn(message: BaseMessage) -> tuple[str, list[str]]:
    """Return who spoke, and the sentences. This model's own answers would nest, so are a gap."""
    sentences = [] if is_simulated(message) else words.sentences(text_of(message))
    return f"{SPEAKERS.get(message.type, 'модель')} ", sentences or [GAP]


def _quote_of_prompt(wanted: set[str], request: Request) -> str:
    return _quote([("", [text for text in request.prompt_sentences if text in wanted])], request)


def _quote(turns: list[tuple[str, list[str]]], request: Request) -> str:
    """Keep the order. If not all fits, words shared with the question choose what stays."""
    every = []
    for turn, (_, texts) in enumerate(turns):
        every += [(turn, place, text) for place, text in enumerate(texts)]
    every.sort(key=lambda item: -len(words.stems(item[2]) & request.question_stems))
    kept: dict[int, dict[int, str]] = {}
    room = MAX_QUOTE
    for turn, place, text in every:
        if room <= 0:
            break
        if turn not in kept:
            room -= len(f"{turns[turn][0]}«»; ")
        kept.setdefault(turn, {})[place] = _cut(text, room)
        room -= len(text) + 1
    quotes = [GAP] * len(turns)
    for turn, shown in kept.items():
        speaker, texts = turns[turn]
        quotes[turn] = f"{speaker}«{_joined(' ', (shown.get(s, GAP) for s in range(len(texts))))}»"
    return _joined("; ", quotes)


def _joined(separator: str, pieces: Iterable[str]) -> str:
    """Gaps that stand side by side are one."""
    pairs = pairwise(["", *pieces])
    return separator.join(piece for last, piece in pairs if piece != GAP or not last.endswith(GAP))


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: max(limit, 0)].rsplit(" ", 1)[0] + GAP


def _tools_not_called(request: Request) -> list[str]:
    called = {call["name"] for call in calls_in(request.messages)}
    names = [tool.name for tool in request.tools if tool.name not in called]
    names += [tool["type"] for tool in request.options.get("tools") or [] if "function" not in tool]
    return [f"Я не вызвала: {_cut(', '.join(names), MAX_NAMES)}."] if names else []
