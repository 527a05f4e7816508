"""Answers in free text. They only quote the request, so they are true whatever it means."""

import re
from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage

from coursekit.offline import instructions, words
from coursekit.offline.request import LABEL, Answer, Request, calls_in, is_simulated, text_of

# With its remarks, a quote of this length fits the examples' smallest `max_tokens`.
MAX_QUOTE = 450
MAX_SUMMARY = 2000
MAX_NAMES = 150
GAP = "…"
SPEAKERS = {"system": "система", "human": "вы", "tool": "инструмент"}

_SUMMARISE = re.compile(
    r"<messages>|<message type=|\b(?:summari[sz]e|summary of|перескаж|суммир|резюмир|сожми|подытож"
    r"|подведи\w* итог|(?:сдела|состав|напиш)\w* (?:\w+ )?(?:резюме|сводку|конспект|пересказ))",
    re.IGNORECASE,
)
# The two ways in which SummarizationMiddleware has written out a user's or a tool's turn.
_TURN = re.compile(r'<message type="(?:human|tool)"[^<>]*>([^<]*)|^(?:Human|Tool): (.*)', re.M)


@dataclass
class Turn:
    """One message in a quote."""

    speaker: str
    sentences: list[str]
    kept: dict[int, str] = field(default_factory=dict)
    """What there was room for, by each sentence's place in the message."""

    def quoted(self) -> str:
        if not self.kept:
            return GAP
        shown = [self.kept.get(place, GAP) for place in range(len(self.sentences))]
        return f"{self.speaker}«{_joined(' ', shown)}»"


def show_request(request: Request, ignored: list[str]) -> str:
    """Say what the request holds besides the question."""
    messages = request.messages
    remarks = []
    if not request.has_question:
        remarks.append("В конце запроса нет вопроса: сверьте messages.")
    elif messages[-1].type == "human":
        messages = messages[:-1]
    turns = [_turn(message) for message in messages if message.text or message.type != "system"]
    if turns:
        remarks.append(f"В запросе: {_quote(turns, request)}")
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


def _turn(message: BaseMessage) -> Turn:
    """This model's own answers would nest, so they are a gap."""
    sentences = [] if is_simulated(message) else words.sentences(text_of(message))
    return Turn(f"{SPEAKERS.get(message.type, 'модель')} ", sentences or [GAP])


def _quote_of_prompt(wanted: set[str], request: Request) -> str:
    sentences = [text for text in request.prompt_sentences if text in wanted]
    return _quote([Turn(speaker="", sentences=sentences)], request)


def _quote(turns: list[Turn], request: Request) -> str:
    """Keep the order. If not all fits, words shared with the question choose what stays."""

    def shared_words(candidate: tuple[Turn, int]) -> int:
        turn, place = candidate
        return len(words.stems(turn.sentences[place]) & request.question_stems)

    candidates = [(turn, place) for turn in turns for place in range(len(turn.sentences))]
    room = MAX_QUOTE
    for turn, place in sorted(candidates, key=shared_words, reverse=True):
        if room <= 0:
            break
        if not turn.kept:
            room -= len(f"{turn.speaker}«»; ")
        sentence = turn.sentences[place]
        turn.kept[place] = _cut(sentence, max(room, 0))
        room -= len(sentence) + 1
    return _joined("; ", [turn.quoted() for turn in turns])


def _joined(separator: str, pieces: list[str]) -> str:
    """Gaps that stand side by side are one."""
    shown: list[str] = []
    for piece in pieces:
        if piece == GAP and shown and shown[-1].endswith(GAP):
            continue
        shown.append(piece)
    return separator.join(shown)


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return text[:limit].rsplit(" ", 1)[0] + GAP


def _tools_not_called(request: Request) -> list[str]:
    called = {call["name"] for call in calls_in(request.messages)}
    names = [tool.name for tool in request.tools if tool.name not in called]
    names += [tool["type"] for tool in request.options.get("tools") or [] if "function" not in tool]
    return [f"Я не вызвала: {_cut(', '.join(names), MAX_NAMES)}."] if names else []
