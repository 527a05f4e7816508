"""The few instructions that can be obeyed without understanding them.

A sentence counts only if all of its words are accounted for. One with a word left over, which
may be a condition or a «не», is not taken into account at all.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from coursekit.offline import words
from coursekit.offline.request import Request


class InstructionKind(Enum):
    OPENING = auto()
    JSON = auto()
    BAN = auto()


@dataclass(frozen=True)
class Instruction:
    kind: InstructionKind
    value: str
    """The opening word; the JSON keys; the banned tool, or nothing for all tools."""
    sentence: str


_QUOTED = r"«([^»]+)»|[\"'“`]([^\"'”`]+)[\"'”`]"
_ANSWER = (
    r"(?: (?:кажд\w+|свой|every|each|your|the))?(?: (?:ответ\w*|answers?|repl\w+|responses?))?"
)
_WORD = r"(?:слов[а-я]*|фраз[а-я]*|(?:the )?(?:word|phrase))"
_WITH = rf"{_ANSWER}(?: со?| with)? (?:(?:{_WORD}:? )?(?:{_QUOTED})|{_WORD}:? ([\w-]+))"
_USE = r"(?:вызыва\w+|использ\w+|польз\w+|use|call)"
_TOOLS = r"(?:никаки\w+ |any |the )?(?:инструмент\w*|функци\w+|tools?|functions?)"
_BANNED = rf"(?:(?:{_TOOLS} )?`?(?!{_TOOLS}\b)([a-z_]\w*)`?|{_TOOLS})"
_KEYS = r"(?: (?:с|with)(?: the)? (?:ключ|пол[еяю]|key|field)\w*:? ([\w\"'«»`, ]+))?"

# A wording's last group is the instruction's value.
_WORDINGS = [
    (InstructionKind.OPENING, rf"(?:начина\w+|начни\w*|start|begin){_WITH}"),
    (InstructionKind.OPENING, rf"первое слово(?: ответа)? ?[—:-] (?:{_QUOTED}|([\w-]+))"),
    (InstructionKind.JSON, rf"json{_KEYS}"),
    (
        InstructionKind.BAN,
        rf"(?:(?:никогда )?не|нельзя|запрещено|do not|don't|never) {_USE} {_BANNED}",
    ),
    (InstructionKind.BAN, rf"{_BANNED} {_USE} (?:нельзя|запрещено)"),
    (InstructionKind.BAN, rf"(?:без|without) {_TOOLS}"),
]
# Words that ask for nothing by themselves, as in «Вы помощник. Отвечайте кратко.»
_FILLER = re.compile(
    r"вы|ты|помощник|ассистент|полезный|отве[тч]\w*|пиши(?:те)?|писать|верни(?:те)?|возвращай(?:те)?"
    r"|кратко|коротко|всегда|только|строго|кажд\w+|формате?|виде|в|и"
    r"|you|are|a|an|helpful|assistant|be|brief|briefly|concise|answers?|reply|respond|write|return"
    r"|always|only|valid|format|all|use|in|and|please"
)


def asks_nothing(text: str) -> bool:
    """Tell whether the text holds only words such as those of «Вы помощник»."""
    return all(_FILLER.fullmatch(word) for word in words.WORD.findall(words.fold(text)))


def of_kind(request: Request, kind: InstructionKind) -> list[Instruction]:
    """Return such instructions in their order: the question's, and then the prompt's."""
    sentences = [*words.sentences(request.question), *request.prompt_sentences]
    return [item for sentence in sentences for item in _read(sentence) if item.kind is kind]


def latest(request: Request, kind: InstructionKind) -> Instruction | None:
    """Return the last instruction of this kind, which wins over the earlier ones."""
    found = of_kind(request, kind)
    return found[-1] if found else None


def rivals(request: Request, obeyed: Instruction) -> list[str]:
    """Return a remark if another instruction disagrees: a real model may follow either."""
    others = [item for item in of_kind(request, obeyed.kind) if item.value != obeyed.value]
    return [f"выполнено «{obeyed.sentence}», а не «{others[0].sentence}»"] if others else []


@lru_cache(maxsize=20_000)
def _read(sentence: str) -> list[Instruction]:
    if len(sentence) > words.MAX_SENTENCE:
        return []
    found = []
    rest = sentence
    for kind, wording in _WORDINGS:
        if match := re.search(rf"\b(?:{wording})(?!\w)", rest, re.IGNORECASE):
            value = match[match.lastindex] if match.lastindex else ""
            found.append(Instruction(kind, value, sentence))
            rest = f"{rest[: match.start()]} {rest[match.end() :]}"
    return found if asks_nothing(rest) else []
