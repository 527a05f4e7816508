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


class Kind(Enum):
    OPENING = auto()
    CLOSING = auto()
    FIXED_REPLY = auto()
    CASE = auto()
    JSON = auto()
    BAN = auto()


@dataclass(frozen=True)
class Instruction:
    kind: Kind
    value: str
    """The word or the reply; `upper` or `lower`; the JSON keys; the tool, or nothing for all."""
    sentence: str


_QUOTED = r"«([^»]+)»|[\"'“`]([^\"'”`]+)[\"'”`]"
_ANSWER = (
    r"(?: (?:кажд\w+|свой|every|each|your|the))?(?: (?:ответ\w*|answers?|repl\w+|responses?))?"
)
_MORE = r"(?: всегда| только| only| with| одн\w+| слов\w*| фраз\w*| the word| the phrase)*"
_WORD = r"(?:слов[а-я]*|фраз[а-я]*|подпись[а-я]*|(?:the )?(?:word|phrase))"
_WITH = rf"{_ANSWER}(?: со?| with)? (?:(?:{_WORD}:? )?(?:{_QUOTED})|{_WORD}:? ([\w-]+))"
_REPLY = r"(?:отвечай\w*|reply|answer)"
_TO_ANY = r"(?:на (?:люб|кажд|вс[её])\w* вопрос\w*|to (?:any|every) question)"
_USE = r"(?:вызыва\w+|использ\w+|польз\w+|use|call)"
_TOOLS = r"(?:никаки\w+ |any |the )?(?:инструмент\w*|функци\w+|tools?|functions?)"
_BANNED = rf"(?:(?:{_TOOLS} )?`?(?!{_TOOLS}\b)([a-z_]\w*)`?|{_TOOLS})"
_KEYS = r"(?: (?:с|with)(?: the)? (?:ключ|пол[еяю]|key|field)\w*:? ([\w\"'«»`, ]+))?"

# Each kind with a wording, and its value where the wording's group does not give one.
_WORDINGS = [
    (Kind.OPENING, rf"(?:начина\w+|начни\w*|start|begin){_WITH}", ""),
    (Kind.OPENING, rf"первое слово(?: ответа)? ?[—:-] (?:{_QUOTED}|([\w-]+))", ""),
    (Kind.CLOSING, rf"(?:заканчива\w+|законч\w+|заверш\w+|end|finish){_WITH}", ""),
    (Kind.CLOSING, rf"в конце{_ANSWER} (?:пиши|добавляй)(?:те)?{_WITH}", ""),
    (Kind.FIXED_REPLY, rf"{_TO_ANY} {_REPLY}{_MORE}: ([^«\"'“.]+)", ""),
    (Kind.FIXED_REPLY, rf"(?:{_TO_ANY} )?{_REPLY}{_MORE}:? (?:{_QUOTED})", ""),
    (Kind.CASE, r"заглавн\w+|прописн\w+|капсом|большими буквами|верхнем регистре", "upper"),
    (Kind.CASE, r"upper ?case|capitals?|caps", "upper"),
    (Kind.CASE, r"строчн\w+|маленькими буквами|нижнем регистре|lower ?case", "lower"),
    (Kind.JSON, rf"json{_KEYS}", ""),
    (Kind.BAN, rf"(?:(?:никогда )?не|нельзя|запрещено|do not|don't|never) {_USE} {_BANNED}", ""),
    (Kind.BAN, rf"{_BANNED} {_USE} (?:нельзя|запрещено)", ""),
    (Kind.BAN, rf"(?:без|without) {_TOOLS}", ""),
]
# Words that ask for nothing by themselves, as in «Вы помощник. Отвечайте кратко.»
_IDLE = re.compile(
    r"вы|ты|помощник|ассистент|полезный|отве[тч]\w*|пиши(?:те)?|писать|верни(?:те)?|возвращай(?:те)?"
    r"|кратко|коротко|всегда|только|строго|кажд\w+|буквами|формате?|виде|в|и"
    r"|you|are|a|an|helpful|assistant|be|brief|briefly|concise|answers?|reply|respond|write|return"
    r"|always|only|valid|letters|format|all|use|in|and|please"
)


def is_idle(text: str) -> bool:
    return all(_IDLE.fullmatch(word) for word in words.WORD.findall(words.fold(text)))


def of_kind(request: Request, kind: Kind) -> list[Instruction]:
    """Return such instructions in their order: the question's, and then the prompt's."""
    sentences = [*words.sentences(request.question), *request.prompt_sentences]
    return [item for sentence in sentences for item in _read(sentence) if item.kind is kind]


def latest(request: Request, kind: Kind) -> Instruction | None:
    """Of two instructions of one kind, the later wins."""
    found = of_kind(request, kind)
    return found[-1] if found else None


def rivals(request: Request, obeyed: Instruction) -> list[str]:
    """A real model may follow either of two that disagree, even the one in the question."""
    others = [item for item in of_kind(request, obeyed.kind) if item.value != obeyed.value]
    return [f"выполнено «{obeyed.sentence}», а не «{others[0].sentence}»"] if others else []


@lru_cache(maxsize=20_000)
def _read(sentence: str) -> list[Instruction]:
    if len(sentence) > words.MAX_SENTENCE:
        return []
    found = []
    rest = sentence
    for kind, wording, default in _WORDINGS:
        if match := re.search(rf"\b(?:{wording})(?!\w)", rest, re.IGNORECASE):
            value = match[match.lastindex] if match.lastindex else default
            found.append(Instruction(kind, value, sentence))
            rest = f"{rest[: match.start()]} {rest[match.end() :]}"
    return found if is_idle(rest) else []
