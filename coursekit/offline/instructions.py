"""Sort a prompt's sentences into facts and instructions, and recognise the mechanical ones.

An instruction counts as recognised only if every word of it is accounted for. What is left over,
such as «…и с примером», gets the sentence admitted as ignored.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from coursekit.offline import words


class Roughly(int):
    """A number of sentences that the wording only suggests."""


BRIEF, DETAILED = Roughly(2), Roughly(5)
LONGEST = 600  # a longer sentence is never taken for a mechanical instruction
_COUNTS = "одн|один|one|single дв[аеу]|two тр[иеё]|three четыр|four пят|five шест|six"
_COUNT = r"(\d{1,3}|" + "|".join(rf"(?:{stem})[а-яё]*" for stem in _COUNTS.split()) + ")"
_VALUE = r"(?:«(?P<a>[^»]+)»|[\"'“`](?P<b>[^\"'”`]+)[\"'”`]|(?P<c>[^\s,.;:«\"']+))"
_WORD = r"(?:слов[а-я]*|фраз[а-я]*|подпись[а-я]*|(?:the )?(?:word|phrase))"
_NO = r"\b(?:не|нельзя|без|никогда|запрещ\w*|избега\w*|not|never|no|don'?t|avoid|without)\b"
_BOUND = r"(?:не (?:бол|длинн)[а-я]+(?: чем)?|no (?:more|longer) than|не превыша[а-я]+)"
_CONDITION = r"\b(?:если|когда|кроме|иначе|пока|if|when|unless|except)\b"
_DUTY = (
    r"\b(?:долж(?:ен|на|но|ны)|нельзя|нужно|надо|следует|запрещ\w+|обязательн\w+|всегда|никогда"
    r"|только чтение|must|should|never|always|do not|don't|only)\b"
    r"|^\W*(?:(?:язык|формат|стиль|тон|длина)(?: ответ\w+)?|language|format|style|tone) ?:"
    r"|^\W*(?:без|максимум|не бол\w+|никаких|обращение|no) |(?:твоя|ваша) задача|your (?:task|job)"
    r"|слово ответа|в ответ(?:е|ах)\b|(?:отвеча|говор|пиш)[еи](?:те|шь) (?!на |за |с )"
    r"|^\W*(?:please )?(?:answer|reply|respond|write|use|be|keep|start|begin|end|finish|avoid|ask"
    r"|explain|speak|talk|say|give|return|translate|call|include|make|add|think|act|cite|output)\b"
)
# Words that add nothing to an instruction once its kind is known.
_FILLER = re.compile(
    r"(?:отве[тч]|пиш|писа|напиш|говор|общай|дава|буд|укла[дж]|улож|использ|вызыва|возвращ|верн"
    r"|всегда|никогда|ровно|строго|только|кажд|сво[ий]|вс[ея]|максим|очень|долж|нуж|надо|следует"
    r"|обязат|нельзя|запрещ|язык|формат|длин|стил|текст|сообщен|букв|объект|вид|ничего|никак|теперь"
    r"|пользовател|прав|режим|доступ|исключит|answer|repl|respon|writ|use|keep|always|never|only"
    r"|exactly|every|each|all|any|must|should|very|not?|don|t$|most|max|language|format|letter"
    r"|object|valid|return|call|give|output|speak)"
)


@dataclass
class Directive:
    kind: str
    value: Any
    sentence: str  # empty if the question asked for it


@dataclass
class Prompt:
    facts: list[str] = field(default_factory=list)
    orders: list[str] = field(default_factory=list)
    unclear: set[str] = field(default_factory=set)  # orders with a part that no rule knows
    directives: list[Directive] = field(default_factory=list)

    def value(self, kind: str) -> Any:
        """The later instruction wins."""
        return next((d.value for d in reversed(self.directives) if d.kind == kind), None)


def _count(found: re.Match[str]) -> int:
    word = words.fold(found[1])
    named = (n for n, stem in enumerate(_COUNTS.split(), 1) if re.match(stem, word))
    return next(named, None) or max(1, int(word))


def _text(found: re.Match[str]) -> str:
    return found["a"] or found["b"] or found["c"]


def _names(found: re.Match[str]) -> list[str]:
    return [name for name in re.findall(r"\w+", found[1] or "") if name not in ("и", "and")]


_IF, _ANY = r"(?:если|if)[^.«\"]{0,50}", r"(?:на (?:люб|кажд|вс[её])\w*|to (?:any|every)|что бы)"
_UNKNOWN = rf"{_IF}(?:не зна|нет|n.t know|not know)[^.«\"]*(?=[«\"]){_VALUE}"
_ASK = rf"{_IF}(?:не назван|не указан|не хватает|missing|not given)[^.]*(?:спроси|уточни|ask).*"
_REPLY = rf"(?:отвечай\w*|reply|answer)(?: всегда| только| only| with| одн\w+| {_WORD})*"
_FIXED = rf"(?:{_ANY}[^:«\"]*|{_REPLY}):? ?(?=[«\"'“]){_VALUE}"
_WITH = rf"[^«\"',]{{0,40}}?(?:{_WORD}:? |(?=[«\"'“])|with (?!an?\b|the\b)){_VALUE}"
_SENTENCES = (
    rf"\b(?:(?:{_BOUND}|до|up to|(?:\d|дв\w+|одн\w+)[-–]) ?)?{_COUNT}(?: коротк\w+| short)?[ -]"
)
# The kind, its wording, its value, and its value under «не». None there: no rule for that.
WORDINGS: list[tuple[str, str, Any, Any]] = [
    ("unknown", _UNKNOWN, _text, None),
    ("ask", _ASK, True, None),
    ("opening", rf"(?:начина\w+|начни\w*|в начале|start|begin){_WITH}", _text, None),
    ("opening", rf"первое слово(?: \w+)? ?[—:-] {_VALUE}", _text, None),
    ("closing", rf"(?:заканчива\w+|законч\w+|заверш\w+|в конце|\bend|finish){_WITH}", _text, None),
    ("fixed", _FIXED, _text, None),
    ("fixed", rf"{_ANY}[^:]*: ([^.]+)", lambda found: found[1], None),
    ("length", rf"{_SENTENCES}(?:предложени|фраз|sentence)\w*", _count, None),
    ("length", r"\b(?:подробн|разв[её]рнут|детальн|длинн[оы]|detail|verbose)\w*", DETAILED, BRIEF),
    ("length", r"\b(?:кратк|(?:по)?коро[тч]|лаконичн|brief|concise|short)\w*", BRIEF, DETAILED),
    ("line", r"\b(?:одной строкой|в одну строку|(?:one|single) line)", True, None),
    ("case", r"\b(?:заглавн|прописн|капс|большими б|верхнем р)\w+", "upper", "usual"),
    ("case", r"\b(?:upper ?case|capitals?|caps)\b", "upper", "usual"),
    ("case", r"\b(?:строчн|маленькими б|нижнем р|lower ?cas)\w+", "lower", "usual"),
    ("language", r"\b(?:английск\w+|english)", "en", "ru"),
    ("language", r"\b(?:русск\w+|russian)", "ru", "en"),
    ("json", r"\bjson\b(?:[^.]{0,30}?\b(?:ключ|пол[еяю]|key|field)\w*:?([^.]+))?", _names, None),
    ("read only", r"\bтолько (?:для |на )?(?:чтени\w|читать)|\bread[- ]only", True, None),
    ("no tools", r"\b(?:инструмент\w*|функци\w+|tools?|functions?)\b", False, True),
]


def read_prompt(system: str, question: str, tools: list[str]) -> Prompt:
    prompt = Prompt()
    # A repeated sentence counts once, at its last place.
    for sentence in reversed(dict.fromkeys(reversed(words.sentences(system)))):
        if not is_order(sentence):
            if not re.match(r"\W*(?:вы|ты|you)\b", sentence, re.IGNORECASE):  # not a bare role
                prompt.facts.append(sentence)
            continue
        prompt.orders.append(sentence)
        found, whole = _recognise(sentence, tools)
        prompt.directives += [Directive(kind, value, sentence) for kind, value in found]
        if not whole:
            prompt.unclear.add(sentence)
    for sentence in words.sentences(question):
        found, whole = _recognise(sentence, tools)
        wanted = [item for item in found if whole or item[0] == "length"]
        prompt.directives += [Directive(kind, value, "") for kind, value in wanted]
    return prompt


def is_order(sentence: str) -> bool:
    if re.search(r"->|=>|→|^\W*(?:вопрос|вход|q|input)\s*:", sentence[:LONGEST], re.IGNORECASE):
        return False  # an example
    plain = words.QUOTED.sub(" ", sentence[:LONGEST])
    # «Ты отвечаешь кратко» is an order too, and «Ты отвечаешь за склад» is a role.
    stated = r"\b(?:json|предложени\w+|read-only)\b|^\W*(?:вы|ты) (?:не )?\w+[еи](?:те|шь) "
    return _has_order(plain) or bool(re.search(stated, plain, re.I) and _recognise(sentence, [])[0])


def _recognise(sentence: str, tools: list[str]) -> tuple[list[tuple[str, Any]], bool]:
    """Return the directives in their order, and whether they cover the whole sentence."""
    if len(sentence) > LONGEST:
        return [], False
    wordings = WORDINGS
    if named := [re.escape(name) for name in tools if name in sentence]:
        # «Не вызывайте инструмент X» bans that one alone.
        one = rf"\b(?:инструмент\w* |tool )?({'|'.join(named)})\b"
        wordings = [*WORDINGS[:-1], ("use", one, None, None)]
    rest, found = sentence, []
    for kind, wording, value, denied in wordings:
        if kind == "opening" and re.search(_CONDITION, words.QUOTED.sub("", rest), re.IGNORECASE):
            return [], False  # the rules cannot tell whether a condition holds
        while match := re.search(wording, rest, re.IGNORECASE):
            negated = _is_negated(rest, match)
            result = denied if negated else value(match) if callable(value) else value
            if kind == "use":
                found.append((match.start(), "ban" if negated else "use", match[1]))
            elif result is None:
                break
            else:
                # «Кратко, одним предложением» asks for one length: the number.
                found.append((LONGEST if value is _count else match.start(), kind, result))
            rest = rest[: match.start()] + " " * len(match[0]) + rest[match.end() :]
    whole = True
    for index, clause in enumerate(re.split(r"[,;]", rest)):
        left = [word for word in words.WORD.findall(clause) if words.key(word)]
        left = [word for word in left if not _FILLER.match(words.fold(word))]
        verbs = {words.key(word) for word in left} & words.CHANGES
        if verbs and re.search(_NO, clause, re.IGNORECASE):
            found += [(LONGEST, "ban", verb) for verb in sorted(verbs)]
        elif left:  # a sentence may open with a role or a reason, which asks for nothing
            opens = not index and all(start > len(clause) for start, _, _ in found)
            whole &= opens and not _has_order(clause)
    directives = [(kind, value) for _, kind, value in sorted(found, key=lambda item: item[0])]
    lengths = [item for item in directives if item[0] == "length"]
    others = [item for item in directives if item[0] != "length"]
    return others + lengths[-1:], whole and bool(found)


def _is_negated(sentence: str, match: re.Match[str]) -> bool:
    before = re.split(r"[,;:]| (?:а|но|but) ", sentence[: match.start()])[-1]
    before = re.sub(r".* (?:и|and) (?=\w+(?:йте|ите|й|и) )", "", before)  # another verb
    after = r"[^,;]*\b(?:нельзя|запрещ|не (?:вызыв|использ|нуж|надо))"
    if re.search(r"(?i)\b(?:не|never|not)\b.*\b(?:без|without) $", before):
        return False  # two negations
    return bool(re.search(_NO, before, re.IGNORECASE) or re.match(after, sentence[match.end() :]))


def _has_order(text: str) -> bool:
    imperative = any(words.read(word).is_order for word in words.WORD.findall(text))
    first = [words.read(word) for word in words.WORD.findall(text)[:2] if word.lower() != "не"]
    imperative |= bool(first) and first[0].kind == "infinitive"  # «Отвечать кратко»
    return imperative or bool(re.search(_DUTY, text, re.IGNORECASE))
