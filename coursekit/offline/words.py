"""Words and sentences. Only this file knows pymorphy3; without it, endings are simply cut off."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pymorphy3 import MorphAnalyzer
    from pymorphy3.analyzer import Parse

WORD = re.compile(r"[^\W_]+")
# Patterns are tried only on sentences up to this long, which keeps the time linear.
MAX_SENTENCE = 600
# Kindred words, such as «проверка» and «проверить», mostly agree this far.
STEM_LENGTH = 5

_SENTENCE = re.compile(r"(?:«[^«»\n]*»|[^.!?\n]|[.!?](?=\S))+[.!?]?")
_WRAPPED_LINE = re.compile(r"(?<=[\w,»]) ?\n(?=[a-zа-яё«][^\n:>=→|—]*(?:\n|$))")
_ENDING = re.compile(r"(?<=\w{3})(?:[ая]ми|[ое][вм]|[ая][хм]|[аеиоуыьюяй]{1,2}|s)$")
_RUSSIAN = re.compile(r"[а-я]{2,30}")
_SMALL_WORDS = """а без бы быть в вам вас ваш весь во вот вы да для до его если еще же за и из или
их к как какая какие какой когда ко кто ли меня мне мое мои мой моя мы на нам наш не нет но ну о об
он она они от по под пожалуйста при про с свой сейчас сколько со так такое такой там твой то тот ты
у уже чем что чтобы это этот я где a about an and are at be by can do does for from how i in is it
me my of on or our please s that the this to was we what when where which who with you your"""
_SMALL = frozenset(_SMALL_WORDS.split())


def fold(text: str) -> str:
    return text.lower().replace("ё", "е")


def sentences(text: str) -> list[str]:
    """Split at full stops and at line ends, except where a line was wrapped inside a sentence."""
    parts = _SENTENCE.findall(_WRAPPED_LINE.sub(" ", text))
    return [part.strip() for part in parts if part.strip()]


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """Return what the forms of one word have in common, or nothing for a word like «на»."""
    parses = _parses(word)
    lemma = fold(parses[0].normal_form if parses else word)
    if lemma in _SMALL or fold(word) in _SMALL:
        return ""
    if not lemma.isalpha():
        return lemma
    return _ENDING.sub("", lemma)[:STEM_LENGTH]


def stems(text: str) -> set[str]:
    return {stem(word) for word in WORD.findall(text)} - {""}


def is_place(word: str) -> bool:
    return _has_tag(word, "Geox")


def is_person(word: str) -> bool:
    return _has_tag(word, "Name") or _has_tag(word, "Surn")


def nominative(phrase: str) -> str:
    """Turn «Нижнем Новгороде» into «Нижний Новгород»; a word that is not known stays as typed."""
    first, link, river = phrase.partition("-на-")  # in «Ростов-на-Дону» only the start declines
    parts = re.split(r"([ -])", first)
    gender = None
    for index in reversed(range(0, len(parts), 2)):  # a noun gives its adjective the gender
        word = parts[index]
        form = _nominative_form(word, gender)
        if form is None:
            continue
        gender = form.tag.gender
        if fold(form.word) != fold(word):
            parts[index] = form.word.capitalize() if word.istitle() else form.word
    return "".join(parts) + link + river


def _nominative_form(word: str, gender: str | None) -> "Parse | None":
    if word.isupper():
        return None
    known = [parse for parse in _parses(word) if parse.is_known]
    adjectives = [parse for parse in known if parse.tag.POS == "ADJF"]
    if gender and adjectives:
        return adjectives[0].inflect({"nomn", "sing", gender})
    nouns = [parse for parse in known if parse.tag.POS == "NOUN"]
    proper = [parse for parse in nouns if "Geox" in parse.tag]
    if word.istitle() and proper:
        nouns = proper
    return nouns[0].inflect({"nomn"}) if nouns else None


def _has_tag(word: str, tag: str) -> bool:
    parses = _parses(word)
    return bool(parses) and tag in parses[0].tag


@lru_cache(maxsize=2000)
def _parses(word: str) -> "list[Parse]":
    """Return the readings of a Russian word, the likeliest first."""
    if not _RUSSIAN.fullmatch(fold(word)) or _analyzer() is None:
        return []
    return sorted(_analyzer().parse(word), key=lambda parse: "Fixd" in parse.tag)


@cache
def _analyzer() -> "MorphAnalyzer":
    try:
        from pymorphy3 import MorphAnalyzer
    except ImportError:  # the course's own environment does not have it
        return None
    return MorphAnalyzer()
