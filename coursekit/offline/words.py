"""Word forms. Only this file knows pymorphy3; without it, words are compared by beginnings."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

WORD = re.compile(r"[^\W_]+")
QUOTED = re.compile(r"«([^«»]*)»|“([^“”]*)”|\"([^\"]*)\"|(?<!\w)'([^']*)'(?!\w)|`([^`]*)`")
_SENTENCE = re.compile(r"(?:«[^«»\n]*»|[^.!?\n]|[.!?](?=[^\s]))+[.!?]?")
_RUSSIAN = re.compile(r"[а-я]{2,30}")
_SMALL = """а без бы быть в вам вас ваш весь во вот вы да для до его если еще же за и из или их к
как какая какие какой когда ко кто ли меня мне мое мои мой моя мы на нам наш не нет но ну о об он
она они от по под пожалуйста при про с свой сейчас сколько со так такое такой там твой то тот ты у
уже чем что чтобы это этот я где a about an and are at be by can do does for from how i in is it
me my of on or our please s that the this to was we what when where which who with you your"""
SMALL = frozenset(_SMALL.split())
# Verbs that tools are named with, so that «удали» finds delete_file and «снеси» finds «Удалить».
_VERBS = {
    "delete": "remove erase drop удалить удалять стереть стирать снести убрать",
    "save": "write store remember сохранить сохранять записать записывать запомнить",
    "create": "создать создавать завести оформить оформлять",
    "update": "change edit set изменить изменять менять поменять обновить обновлять",
    "send": "отправить отправлять послать посылать",
    "cancel": "отменить отменять",
    "refund": "return вернуть возвращать возврат",
    "book": "reserve забронировать бронировать",
    "pay": "buy заплатить платить купить покупать списать",
    "find": "search lookup найти искать поискать поиск",
    "read": "open прочитать прочесть читать открыть",
    "add": "sum plus сложить прибавить плюс сумма добавить",
    "multiply": "times умножить перемножить произведение",
    "divide": "разделить поделить делить",
    "calculate": "compute calculator посчитать вычислить подсчитать рассчитать",
}
_SIGNS = {"+": "add", "*": "multiply", "×": "multiply", "/": "divide"}
CHANGES = frozenset(
    {"delete", "save", "create", "update", "send", "cancel", "refund", "book", "pay"}
)


@dataclass(frozen=True)
class Word:
    lemma: str
    is_order: bool = False  # a verb in the imperative
    kind: str = ""  # place, name, noun, verb, infinitive, adjective, or nothing if it is not known


@cache
def _analyzer() -> Any:
    try:
        from pymorphy3 import MorphAnalyzer
    except ImportError:  # the course's own environment does not have it
        return None
    return MorphAnalyzer()


def fold(text: str) -> str:
    return text.lower().replace("ё", "е")


def _parses(word: str) -> list[Any]:
    if not _RUSSIAN.fullmatch(fold(word)) or not _analyzer():
        return []
    return sorted(_analyzer().parse(word), key=lambda parse: "Fixd" in parse.tag)


@lru_cache(maxsize=20_000)
def read(word: str) -> Word:
    parses = _parses(word)
    if not parses:
        return Word(fold(word), is_order=bool(re.search(r"[йиь]те$|[ая]й$", word)))
    tag = parses[0].tag
    orders = [parse for parse in parses if "impr" in parse.tag and "excl" in parse.tag]
    # «Говорите» is more often a statement and «удали» a noun, but not in a request.
    if orders and (tag.POS == "VERB" or fold(orders[0].normal_form) in _verbs()):
        return Word(fold(orders[0].normal_form), is_order=True, kind="verb")
    kinds = {"Geox": "place", "Name": "name", "Surn": "name", "Patr": "name", "NOUN": "noun"}
    kinds |= {"VERB": "verb", "INFN": "infinitive", "ADJF": "adjective"}
    kind = next((name for mark, name in kinds.items() if mark in tag), "")
    return Word(fold(parses[0].normal_form), kind=kind)


@cache
def _verbs() -> dict[str, str]:
    return {word: verb for verb, others in _VERBS.items() for word in [verb, *others.split()]}


@lru_cache(maxsize=20_000)
def key(word: str) -> str:
    """Return what the forms of one word have in common."""
    lemma = read(word).lemma
    if lemma in SMALL or fold(word) in SMALL:
        return ""
    if lemma.isascii():
        lemma = lemma if len(lemma) < 4 or lemma in _verbs() else re.sub(r"(?<!s)s$", "", lemma)
    elif not _analyzer():
        alike = (verb for known, verb in _verbs().items() if known[:5] == lemma[:5])
        return next(alike, lemma[: max(3, min(5, len(lemma) - 1))])
    return _verbs().get(lemma, lemma)


def keys(text: str) -> set[str]:
    signs = {_SIGNS[sign] for sign in re.findall(r"\d ?([+*×/]) ?\d", text)}
    return {key(word) for word in WORD.findall(text)} - {""} | signs


def shared(first: set[str], second: set[str]) -> float:
    """Count the common words. Kin, such as «проверить» and «проверка», count for a half."""
    starts = {word[:5] for word in second if len(word) > 4}
    return sum(1 if word in second else 0.5 * (word[:5] in starts) for word in first)


def nominative(phrase: str) -> str:
    """Turn «Нижнем Новгороде» into «Нижний Новгород»; a word that is not known stays as typed."""
    parts = re.split(r"([ -])", phrase)
    gender = None
    for index in range(len(parts) - 1, -1, -2):
        word = parts[index]
        known = [parse for parse in _parses(word) if parse.is_known]
        nouns = [parse for parse in known if parse.tag.POS == "NOUN"]
        proper = [parse for parse in nouns if {"Geox", "Name", "Surn"} & parse.tag.grammemes]
        adjectives = [parse for parse in known if parse.tag.POS == "ADJF"]
        if "-на-" in phrase and index or word.isupper():
            continue
        if gender and adjectives:
            form = adjectives[0].inflect({"nomn", "sing", gender})
        elif best := (proper if word.istitle() and proper else nouns)[:1]:
            form, gender = best[0].inflect({"nomn"}), best[0].tag.gender
        else:
            continue
        if form and fold(form.word) != fold(word):
            parts[index] = form.word.capitalize() if word.istitle() else form.word
    return "".join(parts)


def sentences(text: str) -> list[str]:
    """Split at full stops and at line ends, except where a line was wrapped inside a sentence."""
    text = re.sub(r"(?<=[\w,»]) ?\n(?=[a-zа-яё«][^\n:>=→|—]*(?:\n|$))", " ", text)
    return [part for found in _SENTENCE.findall(text) if (part := found.strip())]


def quoted(text: str) -> list[str]:
    return [found[found.lastindex or 0] for found in QUOTED.finditer(text)]
