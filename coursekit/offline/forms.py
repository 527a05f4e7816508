"""Answers of a set form: copy an example, or fill in the form that the prompt describes."""

import json
import re
from dataclasses import dataclass
from itertools import pairwise

from langchain_core.messages import AIMessage, HumanMessage

from coursekit.offline import words
from coursekit.offline.arguments import UNKNOWN
from coursekit.offline.request import Answer, Request, is_simulated

COPIED = "ответ скопирован из примера, который по словам ближе всех к вопросу"
NO_NEAREST = "ни один пример не ближе к вопросу по словам, чем другие"
BY_WORDS = "значения выбраны по общим словам с вопросом, без понимания смысла"

_ASK = "вопрос|вход|ввод|запрос|обращение|текст|пользователь|клиент|q|question|input|text|user"
_LABELLED = re.compile(
    rf"^[ \t\d.)*-]{{0,9}}(?:{_ASK}) ?:(.{{1,{words.MAX_SENTENCE}}}?)\s\b[^\W\d]{{1,20}} ?: ?(.+)$",
    re.IGNORECASE | re.MULTILINE,
)
_ARROW = re.compile("->|=>|→")
_CHAT = {"да", "нет", "ок", "хорошо", "привет", "понял", "ладно", "yes", "no", "ok", "hi"}
# The names of the fields, as in `name|size|colour`, with or without brackets around each.
_FORM = re.compile(r"(?<!\w)\w+[>}\]]?(?:( ?\| ?|;)[<{\[]?\w+[>}\]]?){1,9}")
_ASKS_FOR_FORM = re.compile(r"формат|вид[ае]?\b|отве[тч]|верни|format|answer|reply|return", re.I)
_ASKS_FOR_LABEL = re.compile(
    r"одним словом|одно из|категорию|классифиц|one word|one of|classify", re.I
)
_ITEM = r"[«\"']?[\w-]+[»\"']?(?: ?\([^()]*\))?"
_NOTE = re.compile(r"\b(\w+) ?\(([^()]*)\)")
_LIST = re.compile(rf"{_ITEM}(?:(?:,? или |,? or |, ?| ?/ ?){_ITEM})+")
_ROW = re.compile(r"(?<![\w-])([\w-]+)[»\"']?(?: [—–-] | ?(?:[—=:|→]|->|=>) ?)[«\"']?(?=([\w-]+))")


@dataclass(frozen=True)
class Example:
    question: str
    answer: str
    source: str = ""
    """Its text in the prompt, if that is where it stands."""


def by_example(request: Request) -> Answer | None:
    examples = _examples_in_prompt(request.prompt) + _examples_in_history(request)
    if not examples:
        return None
    # Of equally near examples, the one whose label the prompt explains in the question's words.
    notes = dict(_NOTE.findall(request.prompt))
    scores = []
    for item in examples:
        note = " ".join(notes.get(word, "") for word in words.WORD.findall(item.answer))
        scores.append((_score(request, f"{item.question} {item.answer}"), _score(request, note)))
    top = max(scores)
    if top[0] == 0 and request.tools:
        return None
    best = [item for item, score in zip(examples, scores, strict=True) if score == top]
    used = {sentence for item in examples for sentence in words.sentences(item.source)}
    if not any(top) or len({item.answer for item in best}) > 1:
        return Answer(UNKNOWN, used=used, guesses=[NO_NEAREST])
    return Answer(best[0].answer, used=used, guesses=[COPIED])


def by_description(request: Request) -> Answer | None:
    sentences = [item for item in request.prompt_sentences if len(item) <= words.MAX_SENTENCE]
    for sentence in sentences:
        if _ASKS_FOR_FORM.search(sentence) and (form := _FORM.search(sentence)):
            return _fill_form(request, form, sentences)
    for sentence in sentences:
        if _ASKS_FOR_LABEL.search(sentence) and (labels := _listed(sentence.partition(":")[2])):
            return Answer(_pick(labels, request), used={sentence}, guesses=[BY_WORDS])
    return None


def _examples_in_prompt(prompt: str) -> list[Example]:
    found = [(match[1], match[2], match[0]) for match in _LABELLED.finditer(prompt)]
    if not found:
        lines = [line for line in prompt.splitlines() if _ARROW.search(line)]
        for line in lines:
            question, answer = _ARROW.split(line, maxsplit=1)
            found.append((question, answer, line))
        # One arrow may be prose, and `word → code` beside a described form is a table.
        has_records = any(_is_record(answer) for _, answer, _ in found)
        if not has_records and (len(found) == 1 or _FORM.search(prompt)):
            return []
    examples = [Example(ask, reply.strip().strip("\"'«»`"), text) for ask, reply, text in found]
    return [example for example in examples if example.answer]


def _examples_in_history(request: Request) -> list[Example]:
    """Return the earlier turns if their answers have one form, which ordinary talk lacks."""
    pairs = [
        Example(question.text, answer.text.strip())
        for question, answer in pairwise(request.history)
        if isinstance(question, HumanMessage) and isinstance(answer, AIMessage)
        if answer.text and not is_simulated(answer)
    ]
    answers = {words.fold(pair.answer) for pair in pairs}
    if len(answers - _CHAT) > 1 and all(re.fullmatch(r"[\w-]+", answer) for answer in answers):
        return pairs
    return [pair for pair in pairs if _is_record(pair.answer)]


def _is_record(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        cells = re.split(r"[|;]", text.strip())
        is_one_short_line = "\n" not in text and len(text) <= words.MAX_SENTENCE
        return is_one_short_line and len(cells) > 1 and all(len(cell.split()) < 4 for cell in cells)


def _fill_form(request: Request, form: re.Match[str], sentences: list[str]) -> Answer:
    answer = Answer(used={form.string}, guesses=[BY_WORDS])
    values: list[str] = []
    for field in words.WORD.findall(form[0]):
        # A field's own sentence says the most: «Размеры: малый, большой», «Коды: малый — S».
        own = {text: _after_name(field, text.replace(form[0], " ")) for text in sentences}
        own = {text: tail for text, tail in own.items() if tail}
        value = (
            _from_table(own, values, answer)
            or _from_list(own, request, answer)
            or _from_another_table(field, sentences, values, answer)
        )
        if not value and not values:  # the first field may be the left side of a table
            keys = [key for text in sentences for key, _ in _ROW.findall(text.partition(":")[2])]
            named = [
                key for key in dict.fromkeys(keys) if _score(request, key) and key not in form[0]
            ]
            value = _pick(named, request) if named else ""
        values.append(value or UNKNOWN)
    answer.text = form[1].join(values)
    return answer


def _after_name(field: str, sentence: str) -> str:
    for word in words.WORD.finditer(sentence):
        if words.stem(field) and words.stem(word[0]) == words.stem(field):
            return re.sub(r"^[^:,]*:|^ (?:это|бывает|is)\b", "", sentence[word.end() :])
    return ""


def _from_table(tails: dict[str, str], chosen: list[str], answer: Answer) -> str:
    """Look up a value that an earlier field took, in rows such as «малый — S»."""
    keys = {words.fold(value) for value in chosen}
    for sentence, tail in tails.items():
        for key, value in _ROW.findall(tail):
            if words.fold(key) in keys and value not in chosen:
                answer.used.add(sentence)
                return str(value)
    return ""


def _from_another_table(field: str, sentences: list[str], chosen: list[str], answer: Answer) -> str:
    value = _from_table({sentence: sentence for sentence in sentences}, chosen, answer)
    if value:
        answer.guesses.append(f"поле «{field}» заполнено из таблицы, где оно не названо")
    return value


def _from_list(tails: dict[str, str], request: Request, answer: Answer) -> str:
    for sentence, tail in tails.items():
        if options := _listed(tail):
            answer.used.add(sentence)
            return _pick(options, request)
    return ""


def _listed(text: str) -> list[str]:
    """Read «малый, средний (до 5 кг) или большой» where the text opens with it."""
    found = _LIST.match(text.strip(" —–-"))
    items = re.findall(_ITEM, found[0]) if found else []
    return [item for item in items if item not in ("или", "or")]


def _pick(options: list[str], request: Request) -> str:
    """Take the option that shares most with the question, by itself or by its note in brackets."""
    scores = [_score(request, option) for option in options]
    best = max(scores)
    if best == 0 or scores.count(best) > 1:
        return UNKNOWN
    return options[scores.index(best)].partition("(")[0].strip(" «»\"'")


def _score(request: Request, text: str) -> int:
    return len(words.stems(text) & request.question_stems)
