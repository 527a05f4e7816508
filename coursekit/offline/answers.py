"""The rules in the order in which they are tried, and how instructions shape an answer."""

import json
import re
from collections.abc import Callable

from coursekit.base.text import as_json
from coursekit.offline import forms, memory, tool_calls, words
from coursekit.offline.arguments import Arguments
from coursekit.offline.instructions import BRIEF, DETAILED, Directive, Roughly
from coursekit.offline.request import Answer, Request

USUAL_LENGTH = 3  # sentences
_GREETING = r"привет\w*|здравствуй\w*|добрый (?:день|вечер)|доброе утро|спасибо|hello|hi|thanks"


def by_schema(request: Request) -> Answer | None:
    wanted = request.options.get("response_format") or {}
    if schema := wanted.get("json_schema", {}).get("schema"):
        value, guesses = tool_calls.structured(request, schema)
        return Answer(exact=as_json(value), guesses=guesses)
    return None


def fixed_reply(request: Request) -> Answer | None:
    text = request.prompt.value("fixed")
    return Answer(exact=text) if text else None


def greeting(request: Request) -> Answer | None:
    if not re.fullmatch(rf"\W*(?:{_GREETING})\W*", request.question, re.IGNORECASE):
        return None
    russian = "Я офлайн-заглушка, слушаю вас."
    return Answer([request.say(russian, "I am an offline stand-in, go ahead.")], own_words=True)


def tool_results(request: Request) -> Answer | None:
    failed = request.say("Инструмент вернул ошибку", "The tool failed")
    empty = request.say("Инструмент ничего не вернул.", "The tool returned nothing.")
    told = [
        f"{failed}: {result.text}" if result.status == "error" else result.text.strip() or empty
        for result in request.results
    ]
    ended = [text if text[-1] in ".!?" or not told[1:] else f"{text}." for text in told]
    return Answer(ended) if told else None


def noted(request: Request) -> Answer | None:
    """The user said something of themselves, and asked nothing."""
    orders = any(words.read(word).is_order for word in words.WORD.findall(request.question))
    if request.is_question or orders or not memory.about_me(request):
        return None
    return Answer([request.say("Принято.", "Noted.")], own_words=True)


def no_knowledge(request: Request) -> Answer:
    if text := request.prompt.value("unknown"):
        return Answer(exact=text)
    count = len(request.messages)
    first, *spare = [
        request.say(*pair)
        for pair in [
            (
                "Я офлайн-заглушка и ответа на этот вопрос не знаю.",
                "I am an offline stand-in and do not know the answer.",
            ),
            ("По существу ответит настоящая модель.", "A real model would give one."),
            (f"Сообщений в запросе: {count}.", f"Messages in the request: {count}."),
            (
                "Я умею вызывать инструменты и следовать примерам.",
                "I can call tools and follow examples.",
            ),
            (
                "Ещё я повторяю факты из промпта и разговора.",
                "I also repeat facts from the request.",
            ),
        ]
    ]
    unused = "ни один инструмент не подошёл по словам, а настоящая модель могла бы его вызвать"
    return Answer([first], spare=spare, own_words=True, guesses=[unused] * bool(request.tools))


RULES: dict[str, Callable[[Request], Answer | None]] = {
    "forced_call": tool_calls.forced_call,
    "fixed_reply": fixed_reply,
    "summary": memory.summary,
    "retry": tool_calls.retry,
    "tool_call": tool_calls.call,
    "schema": by_schema,
    "tool_results": tool_results,
    "example": forms.by_example,
    "described_form": forms.by_description,
    "greeting": greeting,
    "recall": memory.recall,
    "noted": noted,
    "prompt_facts": memory.from_prompt,
    "not_in_request": memory.forgotten,
    "no_knowledge": no_knowledge,
}


def respond(request: Request) -> tuple[str, Answer, str]:
    """Return the name of the first rule that answers, its answer, and the answer's text."""
    name, answer = next((name, found) for name, rule in RULES.items() if (found := rule(request)))
    return name, answer, "" if answer.calls else _shape(request, name, answer)


def _shape(request: Request, rule: str, answer: Answer) -> str:
    prompt = request.prompt
    text = answer.exact if answer.exact is not None else _fit(answer, prompt.value("length"))
    if rule == "schema":
        return text
    opening, closing = prompt.value("opening"), prompt.value("closing")
    text = " ".join(filter(None, [opening, text, closing]))
    text = {"upper": text.upper(), "lower": text.lower()}.get(prompt.value("case"), text)
    if prompt.value("line"):
        text = " ".join(text.split())
    names = prompt.value("json")
    if (names is None and not request.options.get("response_format")) or _is_json(text):
        return text
    # The text goes under the key that sounds like an answer, or else under the last one.
    names = names or ["answer"]
    main = next((n for n in names if re.match(r"answer|ответ|text|reply|result", n)), names[-1])
    filled = Arguments(request.question)
    nullable = {"anyOf": [{"type": "string"}, {"type": "null"}]}
    return as_json({name: text if name == main else filled.fill(name, nullable) for name in names})


def _fit(answer: Answer, limit: int | None) -> str:
    """Drop what is spare, and join the rest: no fact is lost to a limit of length."""
    parts = [*answer.sentences, *answer.spare[: (limit or USUAL_LENGTH) - 1]]
    split = [sentence for part in parts for sentence in words.sentences(part)]
    if not limit or isinstance(limit, Roughly) or len(split) <= limit:
        return " ".join(parts)
    last = "; ".join(sentence.rstrip(".!?") for sentence in split[limit - 1 :])
    return " ".join([*split[: limit - 1], f"{last}."])


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False


def ignored(request: Request, answer: Answer, text: str) -> list[str]:
    """Return the prompt's instructions that had no effect, or not their whole effect."""
    prompt = request.prompt
    latest = {directive.kind: directive.value for directive in prompt.directives}

    def holds(directive: Directive) -> bool:
        kind, value = directive.kind, directive.value
        if kind == "no tools" and not value:  # it asks for them
            return bool(answer.calls or request.calls)
        if kind in ("ban", "no tools", "read only"):
            return not any(
                tool_calls.forbids(directive, t) for t in request.tools if t["name"] in called
            )
        if kind == "use":
            return bool(answer.calls) or any(call["name"] == value for call in request.calls)
        if kind in ("ask", "unknown") or (answer.calls and kind != "fixed"):
            return True  # nothing to apply it to yet
        if kind == "language":
            own = words.WORD.findall(text) if not answer.own_words else []
            russian = any(not word.isascii() for word in own)
            return value == latest[kind] and (not own or russian == (value == "ru"))
        if kind == "length":
            count = len(words.sentences(text))
            fits = count > USUAL_LENGTH if value is DETAILED else value is BRIEF or count <= value
            return value == latest[kind] and fits
        if kind in ("fixed", "opening", "closing"):
            return value.lower() in text.lower()
        return bool(value == latest[kind])

    called = {name for name, _ in answer.calls}
    failed = {directive.sentence for directive in prompt.directives if not holds(directive)}
    used = answer.used | {
        d.sentence
        for d in prompt.directives
        if d.kind == "use" and d.value in called | {c["name"] for c in request.calls}
    }
    return [order for order in prompt.orders if order in failed or order in prompt.unclear - used]
