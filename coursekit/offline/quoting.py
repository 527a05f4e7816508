"""Answers in free text. They only quote the request, so they are true whatever it means."""

from langchain_core.messages import BaseMessage

from coursekit.base.request import calls_in
from coursekit.offline.request import LABEL, Answer, OfflineRequest, is_simulated, text_of

# In characters. A longer text loses its middle, as middleware appends at the end.
MAX_QUOTE = 400
# Of a longer conversation, the first message and this many last ones are quoted.
LAST_MESSAGES = 8
GAP = "…"
SPEAKERS = {"system": "система", "human": "вы", "tool": "инструмент"}


def show_request(request: OfflineRequest) -> str:
    """Return a quote of the request, and say that its prompt had no effect."""
    remarks = []
    if not request.has_question:
        remarks.append("В конце запроса нет вопроса: сверьте messages.")
    turns = [_turn(item) for item in request.messages if item.text or item.type != "system"]
    if len(turns) > LAST_MESSAGES + 1:
        turns = [turns[0], GAP, *turns[-LAST_MESSAGES:]]
    if turns:
        remarks.append(f"В запросе: {'; '.join(turns)}")
    if request.prompt_sentences:
        remarks.append("Смысл промпта я не учла.")
    return " ".join(remarks + _tools_not_called(request))


def repeat_results(request: OfflineRequest) -> Answer | None:
    """Return the tools' results as they are, and what a real model would have read besides."""
    if not request.results:
        return None
    results = [result.text.strip() for result in request.results if result.text.strip()]
    remarks = []
    if len(results) < len(request.results):
        remarks.append("В результате инструмента нет текста.")
    if any(result.status == "error" for result in request.results):
        remarks.append("Вызов не удался. Исправлять аргументы офлайн-модель не умеет.")
    if request.prompt_sentences:
        remarks.append(f"Смысл промпта я не учла: {_quoted(request.prompt)}")
    remarks += _tools_not_called(request)
    if len(results) > 1:
        results = [text if text.endswith((".", "!", "?")) else f"{text}." for text in results]
    remark = " ".join(["", LABEL, *remarks])
    return Answer((" ".join(results) + remark).strip(), unbilled=len(remark))


def _turn(message: BaseMessage) -> str:
    """Return a message with its speaker. This model's own answers would nest, so they are a gap."""
    text = "" if is_simulated(message) else text_of(message)
    return f"{SPEAKERS.get(message.type, 'модель')} {_quoted(text or GAP)}"


def _quoted(text: str) -> str:
    return f"«{_shortened(' '.join(text.split()))}»"


def _shortened(text: str) -> str:
    if len(text) <= MAX_QUOTE:
        return text
    head, tail = text[: MAX_QUOTE // 2], text[-MAX_QUOTE // 2 :]
    return f"{head.rsplit(' ', 1)[0]} {GAP} {tail.split(' ', 1)[-1]}"


def _tools_not_called(request: OfflineRequest) -> list[str]:
    called = {call["name"] for call in calls_in(request.messages)}
    names = [tool.name for tool in request.tools if tool.name not in called]
    names += [tool["type"] for tool in request.options.get("tools") or [] if "function" not in tool]
    return [f"Я не вызвала: {_shortened(', '.join(names))}."] if names else []
