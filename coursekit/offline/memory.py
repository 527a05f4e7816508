"""Answers from what the request already holds: the prompt's facts and the earlier turns."""

import re

from langchain_core.messages import AIMessage

from coursekit.offline import words
from coursekit.offline.request import Answer, Request

DATE = r"\b(?:\d{4}-\d\d-\d\d|\d\d?\.\d\d\.\d{4}|\d\d? [а-я]+[ая] \d{4})"
SUMMARY_LIMIT = 20  # facts
_ABOUT_ME = r"\b(?:я|меня|мне|мной|мо[йяеёию]\w*|мы|нас|i|me|my|we)\b"
_SUMMARISE = (
    r"<messages>|\b(?:summari[sz]e|summary of|перескаж|суммир|резюмир|сожми|подытож"
    r"|подведи\w* итог|(?:сдела|состав|напиш)\w* (?:\w+ )?(?:резюме|сводку|конспект|пересказ))"
)
_MY_NAME = r"(?i:меня зовут|зовут меня|зови\w* меня|мо[её] имя|my name|call me)"
_MY_NAME += r"|\b(?:[яЯ]|I'm|I am)\W+[A-ZА-ЯЁ]"
_EARLIER = (
    r"\bя (?:\w+ ){0,2}(?:спрашивал|спросил)|(?:перв|предыдущ|прошл)\w+ (?:вопрос|сообщ)|did i ask"
)
# Words that ask for the same thing.
_ALIKE = ["зовут имя name", "лет возраст old age", "живу город откуда live city", "работаю работа"]


def facts(request: Request) -> list[str]:
    """Return the prompt's facts that share a word with the question."""
    asked = _widened(request.asked)
    # A shared verb alone, as in «Как работает…», says nothing of the subject.
    verbs = {
        words.key(w) for w in words.WORD.findall(request.question) if words.read(w).kind == "verb"
    }
    asked -= verbs if request.asked - verbs else set()
    wants_date = bool(asked & words.keys("дата число сегодня день date today"))
    found = {
        fact
        for fact in request.prompt.facts
        if len(fact.split()) > 1
        and (words.shared(asked, words.keys(fact)) >= 1 or wants_date and re.search(DATE, fact))
    }
    # The rest of a line goes with it: «Проект: портал. Стек: Python.»
    known = set(request.prompt.facts)
    lines = [words.sentences(line) for line in request.system.splitlines()] if found else []
    near = {
        part
        for line in lines
        if 1 < len(line) < 4 and ":" in line[0] and found & set(line)
        for part in line
    }
    return [fact for fact in request.prompt.facts if fact in found or fact in near & known][:10]


def from_prompt(request: Request) -> Answer | None:
    found = facts(request)
    return Answer(found) if found else None


def recall(request: Request) -> Answer | None:
    """Quote the latest statement that has every word of the question."""
    if not request.is_question:
        return None
    wanted = [_widened({word}) for word in request.asked - _asking()]
    said = _statements(request)
    if re.search(_EARLIER, request.question, re.IGNORECASE):
        found = [str(message.text) for message in request.history if message.type == "human"]
        found = found[:1] if re.search(r"(?i)перв|first", request.question) else found
    elif wanted == [_widened(words.keys("name"))] and about_me(request):
        found = [statement for statement in said if re.search(_MY_NAME, statement)]
    else:  # «Какой мой любимый цвет?» is not answered by a favourite film
        known = [(statement, words.keys(statement)) for statement in said]
        found = [
            text for text, has in known if wanted and all(words.shared(w, has) for w in wanted)
        ]
    if not found:
        return None
    lead = request.say("В разговоре было сказано", "Earlier in the conversation")
    return Answer([f"{lead}: «{found[-1].rstrip('.!')}»."])


def forgotten(request: Request) -> Answer | None:
    """A question about the user, when the turn that told of it is not in the request."""
    advice = r"\b(?:как|что|где) мне\b|\bмогу\b|\b(?:do|can|should) i\b"
    if (
        not about_me(request)
        or not request.is_question
        or re.search(advice, request.question, re.I)
    ):
        return None
    russian = "В запросе, который я получила, я этого не нашла."
    return Answer([request.say(russian, "I do not find that in the request.")], own_words=True)


def summary(request: Request) -> Answer | None:
    """Keep the statements of the conversation, or of the text that came with the question."""
    if not re.search(_SUMMARISE, f"{request.system} {request.text}", re.IGNORECASE):
        return None
    if "<messages>" in request.text:  # as SummarizationMiddleware sends them
        talk = request.text.rpartition("<messages>")[2]
        turns = re.findall(r'<message type="(?:human|tool)"[^>]*>([^<]*)', talk)
        turns = turns or re.findall(r"^(?:Human|Tool): (.*)", talk, re.MULTILINE)
        said = [part for turn in turns for part in _stated(turn)]
    else:
        given = re.split(r"[:\n]", request.text, maxsplit=1)[-1]
        said = [*_statements(request, own_turn=False), *_stated(given)]
        said = [part for part in said if not re.search(_SUMMARISE, part, re.IGNORECASE)]
    said = list(dict.fromkeys(said))
    # What names a person or a number is kept first.
    telling = [part for part in said if re.search(rf"\d|. [A-ZА-ЯЁ]|(?i:{_ABOUT_ME})", part)]
    others = set(said) - set(telling)
    kept = set([*(part for part in said if part in others), *telling][-SUMMARY_LIMIT:])
    if not kept:
        return Answer([request.say("Фактов в разговоре не было.", "No facts so far.")])
    used = {order for order in request.prompt.orders if re.search(_SUMMARISE, order, re.I)}
    return Answer([part.rstrip(".!") + "." for part in said if part in kept], used=used)


def about_me(request: Request) -> bool:
    return bool(re.search(_ABOUT_ME, request.question, re.IGNORECASE))


def _statements(request: Request, own_turn: bool = True) -> list[str]:
    """What the user and the tools said. The model's own answers add no facts."""
    texts = [
        str(message.text)
        for message in request.history
        if not (isinstance(message, AIMessage) and "simulation" in message.response_metadata)
        if not (isinstance(message, AIMessage) and about_me(request))
    ]
    said = [part for text in texts for part in _stated(text)]
    if own_turn:  # «Я из Омска. Откуда я?»
        said += _stated(" ".join(words.sentences(request.question)[:-1]))
    return said


def _stated(text: str) -> list[str]:
    parts = words.sentences(text)
    return [part for part in parts if not part.endswith(("?", ":")) and len(part.split()) > 1]


def _asking() -> set[str]:
    return words.keys(
        "номер был напомни помнишь скажи назови говорил называл знаешь remember tell say"
    )


def _widened(asked: set[str]) -> set[str]:
    groups = [words.keys(group) for group in _ALIKE]
    return asked.union(*(group for group in groups if group & asked))
