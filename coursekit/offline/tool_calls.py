"""Rules that call tools: none, one, several at once, or one after another."""

import re
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage

from coursekit.offline import memory, words
from coursekit.offline.arguments import MISSING, Arguments
from coursekit.offline.instructions import Directive
from coursekit.offline.request import QUESTION_LIMIT, Answer, Json, Request

_AND = r"(?:,? (?:и|а|and) (?:потом |затем |ещ[её] |then )?|, (?:потом|затем|then) |(?<=[.!?;]) )"
_PROPER = {"place", "name", "where"}
_REJECTED = r"(?i)ошибк|error|неизвестн|недопустим|не поддерж|не найден|нет так|unknown|invalid"
_CHOICES = (
    r"(?i)(?:доступн|допустим|возможн|вариант|выбер|одно из|есть|availab|valid|allow|one of"
    r"|should be)[^:'\n]{0,30}:?(.+)"
)


@dataclass
class Step:
    """A part of the question, with the tool that fits it."""

    tool: Json
    filled: Arguments
    args: Json
    score: float

    @property
    def rank(self) -> tuple[float, int]:
        return self.score, -len(self.filled.missing)


def forced_call(request: Request) -> Answer | None:
    """`tool_choice` leaves no other answer. Structured output is asked for this way."""
    choice = request.options.get("tool_choice")
    if isinstance(choice, dict):
        choice = choice.get("function", choice).get("name")
    if choice in (None, False, "auto", "none") or not request.tools:
        return None
    tools = [tool for tool in request.tools if tool["name"] == choice]
    if not tools:
        if (usual := retry(request) or call(request)) and usual.calls:
            return usual
        tools = request.tools[-1:]  # create_agent puts the answer's schema last
    args, guesses = structured(request, tools[0].get("parameters", {}), _about(tools[0]))
    return Answer(calls=[(tools[0]["name"], args)], guesses=guesses)


def structured(request: Request, schema: Json, about: str = "") -> tuple[Json, list[str]]:
    """Fill a whole schema, and admit each field that the request had nothing for."""
    filled = Arguments(request.question, about, _known(request), forced=True)
    args = filled.fill_all(schema)
    if request.results:
        told = " ".join(str(result.text) for result in request.results)
        args = {key: told if value == request.question else value for key, value in args.items()}
    missing = [f"для поля {name} в запросе нет значения, стоит заглушка" for name in filled.missing]
    return args, missing + filled.guesses


def retry(request: Request) -> Answer | None:
    """The tool rejected a value and listed the right ones: try once with one of them."""
    if not request.results or not request.calls:
        return None
    result, last = request.results[-1], request.calls[-1]
    text = str(result.text)[:QUESTION_LIMIT]
    listed = re.search(_CHOICES, text)
    repeated = any(_is_rejection(other) for other in request.results[:-1])
    if not listed or not _is_rejection(result) or repeated:
        return None
    items = re.split(r",| или | or ", re.split(r"\.(?:\s|$)", listed[1])[0])
    options = [option for item in items if (option := item.strip(" '\"«»[]()"))]
    wrong = [key for key, value in last["args"].items() if str(value) not in options]
    wrong = [key for key in wrong if str(last["args"][key]) in text] or wrong
    if len(options) < 2 or not wrong:
        return None
    filled = Arguments(request.question)
    value = filled.fill(wrong[0], {"enum": options})
    return Answer(calls=[(last["name"], last["args"] | {wrong[0]: value})], guesses=filled.guesses)


def call(request: Request) -> Answer | None:
    may_call = request.tools and request.options.get("tool_choice") != "none"
    if not may_call or any(map(_is_rejection, request.results)):
        return None
    steps = _plan(request)
    # A middleware may have changed the arguments, so steps are counted, not compared.
    for done in request.calls:
        if made := next((step for step in steps if step.tool["name"] == done["name"]), None):
            steps = [s for s in steps if s.filled is not made.filled]
    if not steps:
        return None
    first = steps[0]
    if _is_banned(first.tool, request):
        russian = f"Инструкция запрещает вызывать {first.tool['name']}, поэтому я этого не делаю."
        english = f"The instructions forbid calling {first.tool['name']}, so I do not."
        told = [str(result.text) for result in request.results]
        return Answer([*told, request.say(russian, english)], own_words=not told)
    if first.filled.missing:
        fields = _fields(first.tool)
        needed = ", ".join(_label(name, fields.get(name, {})) for name in first.filled.missing)
        ask = request.say(f"Уточните, пожалуйста: {needed}.", f"Please tell me: {needed}.")
        return Answer(
            [*(str(result.text) for result in request.results), ask], own_words=not request.calls
        )
    # One tool may be called several times at once; the next tool waits for these results.
    now = [step for step in steps if step.tool is first.tool and not step.filled.missing]
    now = now[:1] if request.options.get("parallel_tool_calls") is False else now
    calls = [call for step in now for call in _each(step)]
    return Answer(calls=calls, guesses=[guess for step in now for guess in step.filled.guesses])


def _plan(request: Request) -> list[Step]:
    """Split the question where another action begins, and find a tool for each part."""
    parts: list[str] = []
    for part in re.split(f"({_AND})", request.question):
        is_action = not re.fullmatch(_AND, part) and _names_tool(part, request)
        if parts and not (is_action and _names_tool(parts[-1], request)):
            parts[-1] += part
        else:
            parts.append(part)
    steps: list[Step] = []
    known = _known(request)
    numbers = [
        str(result.text) for result in request.results if re.fullmatch(r"-?[\d.]+", result.text)
    ]
    for part in parts[:10]:
        if 0 < len(steps) <= len(numbers):  # «…и умножь результат на 10»
            part = re.sub(r"(?i)\b(?:результат\w*|the result)", numbers[len(steps) - 1], part)
        fits = [_step(part, tool, request, steps, known) for tool in request.tools]
        best = max(fits, key=lambda step: step.rank)
        if best.score <= 0:
            continue
        if [step.rank for step in fits].count(best.rank) > 1:
            name = best.tool["name"]
            best.filled.guesses.append(f"подходит не один инструмент, {name} выбран произвольно")
        steps.append(best)
    return steps


def _step(part: str, tool: Json, request: Request, earlier: list[Step], known: str) -> Step:
    filled = Arguments(part, _about(tool), known)
    fields = _fields(tool)
    before = [call for m in request.history if isinstance(m, AIMessage) for call in m.tool_calls]
    follows = bool(before and re.match(r"(?i)\W*(?:а|и|and|what about)\b", part))
    # «…и верни за него деньги», «А в Перми?»: what is not said again stays as it was.
    inherited = {
        k: v for step in earlier for k, v in step.args.items() if k not in step.filled.missing
    }
    if before and (follows or re.search(r"(?i)\b(?:н?его|н?её|н?ему|там|it|there)\b", part)):
        inherited = before[-1]["args"] | inherited
    args = filled.fill_all(tool.get("parameters", {}))
    for name in fields.keys() & inherited.keys():
        plain = name in filled.taken and not any(name in guess for guess in filled.guesses)
        is_number = fields[name].get("type") in ("integer", "number") and not name.endswith("id")
        if not plain and not (is_number and request.results and name not in filled.missing):
            args[name] = inherited[name]
            filled.missing = [other for other in filled.missing if other != name]
            filled.guesses = [guess for guess in filled.guesses if name not in guess]
    asked, about = words.keys(part), words.keys(_about(tool))
    score = words.shared(asked, about) + 2 * (tool["name"] in part)
    # A description may open with any verb, such as «Возвращает», so only the name counts.
    changes = words.keys(tool["name"].partition("_")[0]) & words.CHANGES
    if changes and not _verbs(tool) & asked and tool["name"] not in part:
        score = 0  # a tool that changes something is called only when asked to
    elif follows and before[-1]["name"] == tool["name"] and filled.evidence:
        score += 0.7
    elif not score and filled.evidence and not filled.missing and not filled.guesses:
        # No word in common, as with an English docstring, but the question holds the arguments.
        is_statement = memory.about_me(request) and not request.is_question
        score = 0.1 * filled.evidence * (not is_statement and not _is_answered(request, 0))
        filled.guesses.append(
            f"у вопроса нет общих слов с {tool['name']}, подошли только аргументы"
        )
    elif score and not filled.evidence and _is_answered(request, score):
        score = 0
    elif not score and len(request.tools) == 1 and re.search(r"query|question", " ".join(fields)):
        score = 0.1 * (request.is_question and not _is_answered(request, 0))
    return Step(tool, filled, args, score)


def _each(step: Step) -> list[tuple[str, Json]]:
    """«В Москве и Казани» is two calls."""
    name, text = step.tool["name"], step.filled.question
    calls = [(name, step.args)]
    for key, piece in step.filled.taken.items():
        field = _fields(step.tool).get(key, {})
        end, others = piece.end, []
        for other in step.filled.pieces if field and field.get("type") != "array" else []:
            gap = text[end : other.start] if other.start > end else "-"
            alike = other.kind == piece.kind or {other.kind, piece.kind} <= _PROPER
            taken = any(p.start == other.start for p in step.filled.taken.values())
            if alike and not taken and re.fullmatch(r"(?:,|,? и|,? and)(?: во?| in| на)? ", gap):
                end = other.end
                value = Arguments(f"- {text[other.start : other.end]}").fill(key, field, False)
                others.append(other.text if value is MISSING else value)
        if re.search(r" (?:и|and) ", text[piece.end : end]):
            calls += [(name, step.args | {key: value}) for value in others]
    return calls


def forbids(directive: Directive, tool: Json) -> bool:
    if directive.kind == "read only":
        return bool(_verbs(tool) & words.CHANGES)
    banned = directive.kind == "ban" and directive.value in {tool["name"], *_verbs(tool)}
    return banned or (directive.kind, directive.value) == ("no tools", True)


def _is_banned(tool: Json, request: Request) -> bool:
    """The last instruction that speaks of the tool decides."""
    verdicts = [
        directive.kind != "use"
        for directive in request.prompt.directives
        if forbids(directive, tool) or (directive.kind, directive.value) == ("use", tool["name"])
    ]
    return verdicts[-1:] == [True]


def _is_answered(request: Request, score: float) -> bool:
    """The prompt's facts or the talk so far fit the question better than the tool does."""
    facts = words.keys(" ".join(memory.facts(request)))
    return bool(facts and words.shared(request.asked, facts) >= score or memory.recall(request))


def _is_rejection(result: Any) -> bool:
    return result.status == "error" or bool(re.search(_REJECTED, str(result.text)[:80]))


def _names_tool(part: str, request: Request) -> bool:
    asked = words.keys(part)
    return any(words.shared(asked, words.keys(_about(tool))) >= 1 for tool in request.tools)


def _verbs(tool: Json) -> set[str]:
    """What a tool does is the first word of its name or of its description."""
    firsts = [words.WORD.findall(text)[:1] for text in (tool["name"], tool.get("description", ""))]
    return words.keys(" ".join(firsts[0] + firsts[1]))


def _fields(tool: Json) -> dict[str, Json]:
    fields = tool.get("parameters", {}).get("properties", {})
    return {name: field if isinstance(field, dict) else {} for name, field in fields.items()}


def _about(tool: Json) -> str:
    return f"{tool['name']}; {tool.get('description', '')}"[:QUESTION_LIMIT]


def _known(request: Request) -> str:
    results = [str(result.text) for result in request.results]
    said = [str(message.text) for message in request.history[-6:] if message.type == "human"]
    return "\n".join(results or [*memory.facts(request), *said])


def _label(name: str, schema: Json) -> str:
    number = "номер" if re.search(r"(^|_)(id|number)$", name) else ""
    note = schema.get("description", number).rstrip(".")
    return f"{note} ({name})" if note else name
