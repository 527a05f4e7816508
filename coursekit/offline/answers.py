"""Rules for a text answer, tried in the order of `answer_text`."""

import re

from coursekit.offline.forms import by_description, by_example
from coursekit.offline.request import Request, sentences, stems

DEFAULT_SENTENCES = 3
# How many sentences a wording asks for. The last such wording in the request wins.
LENGTHS = {
    r"\b(одн\w+|1)( \w+)? (предложени|фраз)|\b(one|single|1)[ -](\w+ )?sentence": 1,
    r"\b(дв\w+|2) предложени|\btwo sentences": 2,
    r"\b(тр[иеё]\w*|3) предложени|\bthree sentences": 3,
    r"подробн|разв[её]рнут|детальн|in detail|detailed": 5,
}
BRIEF = r"кратк|коротк|brief|concise"
# A role or an order, as opposed to a fact.
INSTRUCTION = re.compile(r"^(вы|ты|you|answer|reply)\b|\w(йте|ите|ьте|[ая]й)\b", re.IGNORECASE)
DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?\.\d\d\.\d{4}")


def answer_text(request: Request) -> str:
    limit = _sentence_limit(request)
    if request.results:
        return _fit(_from_results(request), limit)
    if formal := by_example(request) or by_description(request):
        return formal
    if facts := _facts(request):
        return _fit(facts, limit)
    return " ".join(_stand_in(request)[:limit])


def _sentence_limit(request: Request) -> int:
    text = f"{request.system}\n{request.question}".lower()
    asked = [
        (found.start(), count)
        for wording, count in LENGTHS.items()
        for found in re.finditer(wording, text)
    ]
    if asked:
        return max(asked)[1]
    return 2 if re.search(BRIEF, text) else DEFAULT_SENTENCES


def _fit(parts: list[str], limit: int) -> str:
    """Keep everything: asked for one sentence, join the parts into one."""
    if limit > 1:
        return " ".join(parts)
    clauses = [sentence.rstrip(".!?") for part in parts for sentence in sentences(part)]
    return "; ".join(clauses) + "."


def _from_results(request: Request) -> list[str]:
    return [
        f"Инструмент вернул ошибку: {result.text}"
        if result.status == "error"
        else result.text.strip() or "Инструмент ничего не вернул."
        for result in request.results
    ]


def _facts(request: Request) -> list[str]:
    """Return the prompt's lines that share a word with the question, less the instructions."""
    found = []
    for line in request.system.splitlines():
        facts = " ".join(part for part in sentences(line) if not INSTRUCTION.search(part))
        topic = stems(facts) | (
            stems("дата число сегодня date today") if DATE.search(facts) else set()
        )
        if topic & stems(request.question):
            found.append(facts)
    return found


def _stand_in(request: Request) -> list[str]:
    """Admit to knowing nothing, and describe the request, so that a changed prompt shows."""
    prompt = sentences(request.system)
    return [
        "Я офлайн-заглушка и ответа на этот вопрос не знаю.",
        f"Промпт кончается так: «{prompt[-1].rstrip('.!?')}»."
        if prompt
        else "Системного промпта в запросе нет.",
        f"Сообщений получено: {len(request.messages)}.",
        "Я умею вызывать инструменты, повторять факты из промпта и следовать примерам.",
        "По существу ответит настоящая модель.",
    ]
