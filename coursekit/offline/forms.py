"""Answers of a set form: follow the examples, or fill in the form that the prompt describes."""

import json
import re
from itertools import pairwise

from langchain_core.messages import AIMessage, HumanMessage

from coursekit.offline import words
from coursekit.offline.instructions import LONGEST
from coursekit.offline.request import Answer, Request

UNKNOWN = "неизвестно"
_ASK = r"вопрос|вход|ввод|запрос|обращение|текст|пользователь|клиент|q|question|input|text|user"
# The names of the fields, as in `name|size|colour`, with or without brackets around each.
_FORM = re.compile(r"(?<!\w)\w+[>}\]]?(?:( ?\| ?|;)[<{\[]?\w+[>}\]]?)+")
_ITEM = r"[«\"']?[\w-]+[»\"']?(?: ?\([^()]*\))?"
_LIST = re.compile(rf"(?<![\w-]){_ITEM}(?:(?:,? или |,? or |, ?| ?/ ?){_ITEM})+")
_ROW = re.compile(r"(?<![\w-])([\w-]+)[»\"']?(?: [—–-] | ?(?:[—=:|→]|->|=>) ?)[«\"']?(?=([\w-]+))")
_CHOOSE = r"одним словом|одно из|категори|метк|классифи|one word|one of|categor|label|classif"


def by_example(request: Request) -> Answer | None:
    """Give the answer of the example that is closest to the question."""
    examples = _written(request.system) + _spoken(request)
    if not examples:
        return None
    notes = _notes(request.system)
    scores = [
        words.shared(request.asked, words.keys(f"{ask} {reply} {_about(reply, notes)}"))
        for ask, reply in examples
    ]
    best = max(range(len(examples)), key=lambda index: (scores[index], -index))
    rivals = {
        reply for (_, reply), score in zip(examples, scores, strict=True) if score == scores[best]
    }
    if not scores[best] and request.tools:
        return None
    answer = Answer(exact=examples[best][1], used=_about_form(request))
    answer.used |= {
        order
        for order in request.prompt.orders
        if re.search(r"(?i)пример(?!ом)|образ|example", order)
    }
    if not scores[best] or len(rivals) > 1:
        answer.guesses.append("ни один пример не похож на вопрос больше других, выбор произвольный")
    return answer


def by_description(request: Request) -> Answer | None:
    """Fill each field with a value that the prompt lists for it, or looks up in a table."""
    lines = [line for line in words.sentences(request.system) if len(line) <= LONGEST]
    form = next(filter(None, map(_FORM.search, request.prompt.orders + _formats(lines))), None)
    if form:
        lines = [line.replace(form[0], " ") for line in lines]
        fields = [_options(name, lines) for name in re.findall(r"\w+", form[0])]
    else:  # one label from a list
        asks = [line for line in lines if re.search(_CHOOSE, line, re.IGNORECASE)]
        fields = [options for line in asks if (options := _listed(line.partition(":")[2]))][:1]
        if not fields or not set(asks) & set(request.prompt.orders):
            return None
    answer, notes = Answer(used=_about_form(request)), _notes(request.system)
    table = [(words.key(row[0]), row[1]) for line in lines for row in _ROW.findall(line)]
    values: list[str] = []
    for options in fields:
        chosen = {words.key(value) for value in values}
        found = [value for name, value in table if name in chosen and value not in values]
        found = [value for value in found if value in options or not options]
        if found or not options:
            values.append(found[0] if found else UNKNOWN)
            continue
        scores = [
            words.shared(request.asked, words.keys(f"{o} {_about(o, notes)}")) for o in options
        ]
        values.append(options[scores.index(max(scores))])
        if not max(scores) and not answer.guesses:
            answer.guesses.append("в вопросе нет слов из списка значений, выбор произвольный")
    answer.exact = (form[1] if form else "").join(values)
    return answer


def _written(prompt: str) -> list[tuple[str, str]]:
    """Find the examples in a prompt: labelled lines, or arrows."""
    labelled = re.findall(
        rf"^[ \t\d.)*-]{{0,9}}(?:{_ASK}) ?:(.{{1,{LONGEST}}}?)\s\b[^\W\d]{{1,20}} ?: ?(.+)$",
        prompt,
        re.IGNORECASE | re.MULTILINE,
    )
    split = [re.split(r"->|=>|→", line, maxsplit=1) for line in prompt.splitlines()]
    arrows = [(parts[0], parts[1]) for parts in split if len(parts) == 2 and parts[1].strip()]
    # One arrow may be prose, and `word → code` beside a described form is a table.
    if _FORM.search(prompt) and not any(_FORM.search(reply) for _, reply in arrows):
        arrows = []
    if len(arrows) == 1 and not _is_record(arrows[0][1]):
        arrows = []
    return [(ask, reply.strip().strip("\"'«»`")) for ask, reply in labelled or arrows]


def _spoken(request: Request) -> list[tuple[str, str]]:
    """Find the examples among earlier turns. Talk is not examples: those have one form."""
    pairs = [
        (str(ask.text), reply.text.strip())
        for ask, reply in pairwise(request.history)
        if isinstance(ask, HumanMessage) and isinstance(reply, AIMessage) and reply.text
        if "simulation" not in reply.response_metadata  # the model's own answer teaches nothing
    ]
    replies = {words.fold(reply) for _, reply in pairs}
    talk = {"да", "нет", "ок", "хорошо", "привет", "понял", "ладно", "yes", "no", "ok", "hi"}
    if len(replies - talk) > 1 and all(re.fullmatch(r"[\w-]+", reply) for reply in replies):
        return pairs
    return [pair for pair in pairs if _is_record(pair[1])]


def _is_record(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        cells = re.split(r"[|;]", text.strip())
        return len(cells) > 1 and "\n" not in text and all(len(c.split()) < 4 for c in cells)


def _formats(lines: list[str]) -> list[str]:
    return [line for line in lines if re.search(r"(?i)формат|вид[ае]?\b|format|ответ", line)]


def _about_form(request: Request) -> set[str]:
    """The instructions that an answer of a set form obeys."""
    asks = rf"{_CHOOSE}|сортиру|{_FORM.pattern}"
    return {order for order in request.prompt.orders if re.search(asks, order[:LONGEST], re.I)}


def _notes(prompt: str) -> dict[str, str]:
    """What the prompt says of a value in the brackets right after it."""
    return dict(re.findall(r"(?<![\w-])([\w-]+) ?\(([^()]*)\)", prompt))


def _about(value: str, notes: dict[str, str]) -> str:
    return " ".join(notes.get(word, "") for word in re.findall(r"[\w-]+", value))


def _listed(text: str) -> list[str]:
    """Read `small, big or huge` where the text opens with it, or the left side of a table."""
    found = _LIST.match(text.strip(" —–-"))
    if not found:
        rows = [name for name, _ in _ROW.findall(text)]
        return rows if len(rows) > 1 else []
    items = re.findall(r"[\w-]+", re.sub(r"\([^()]*\)", "", found[0]))
    return [item for item in items if item not in ("или", "or")]


def _options(field: str, lines: list[str]) -> list[str]:
    """Find the list after the field's name: `Sizes: small, big`, `size is small or big`."""
    name = words.key(field)
    for line in lines:
        for word in words.WORD.finditer(line):
            if name and words.key(word[0]) == name:
                tail = re.sub(r"^[^:,]*:|^ (?:это|бывает|is)\b", "", line[word.end() :])
                if options := _listed(tail):
                    return options
    return []
