"""Runs a script, and runs it again with models that differ in all that a model decides."""

import re
import time
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from langchain_core.messages import AIMessage

from coursekit.base import process
from coursekit.harness.journal import Call
from coursekit.harness.patches import replaced
from coursekit.harness.scripts import Workspace
from coursekit.harness.watch import Watched, watch_script
from coursekit.offline.chat_model import FunctionModel
from coursekit.offline.model import offline_model, usage
from coursekit.offline.request import Request

# It shares no word with any real text, changes the quotes of a repr, and shows where lines break.
ODD = "ъх"
TWO_LINES = f"{ODD}\n{ODD}"
LONG_ANSWER = f"{TWO_LINES}'" + ODD * 200
LATER = 403 * 86400 + 11_111  # seconds: another year, month, weekday and hour


def first_run(workspace: Workspace, live: bool) -> Watched:
    with process.without_tracing() if live else process.offline_environment():
        return watch_script(workspace, None if live else offline_model)


def other_runs(workspace: Workspace, first: Watched) -> Iterator[Watched]:
    """Yield runs that take the first one's steps. Each is made only when it is asked for."""
    import time_machine

    texts = [str(answer.text) for answer in first.journal.answers if not answer.tool_calls] or [""]
    source = workspace.script.read_text(encoding="utf-8", errors="replace")
    known = " ".join(re.findall(r"\"([^\"\n]*)\"", source) + re.findall(r"'([^'\n]*)'", source))
    voices: list[Callable[[int], str]] = [
        lambda _: LONG_ANSWER,
        lambda number: texts[-1 - number % len(texts)],  # well formed, but for another question
        lambda _: ODD,
        lambda _: " ".join(known.split()),  # holds whatever the script looks for in an answer
    ]
    for order, voice in enumerate(voices):
        model, clock = _Other(first.journal.calls, voice, vary_calls=order == 2), time.perf_counter
        with (
            process.offline_environment(),
            process.environment(MODEL_NAME="zq"),
            time_machine.travel(time.time() + LATER) as traveller,
            replaced(time, "perf_counter", lambda m=model, c=clock: c() + 77.7 * m.count),
        ):
            model.pause = lambda t=traveller: t.shift(77.7)  # type: ignore[misc]
            printed = watch_script(workspace, model.build)
        yield printed


class _Other:
    def __init__(self, calls: list[Call], voice: Callable[[int], str], vary_calls: bool) -> None:
        self._calls, self._voice, self._vary_calls = calls, voice, vary_calls
        self.count = 0
        self.pause: Callable[[], None] = lambda: None

    def build(self, model_name: str | None = None, **kwargs: Any) -> FunctionModel:
        name = f"{ODD}{zlib.crc32(str(model_name).encode())}"
        kwargs |= {
            "model": model_name or ODD,
            "function": lambda request: self._reply(request, name),
        }
        return FunctionModel(**kwargs)

    def _reply(self, request: Request, name: str) -> AIMessage:
        number, self.count = self.count, self.count + 1
        self.pause()
        was = self._calls[number].answer if number < len(self._calls) else None
        answer = AIMessage(self._voice(number), response_metadata={"model_name": name})
        answer.usage_metadata = usage(91_234 + 1111 * number**2, 17_777 + 313 * number)
        answer.usage_metadata["input_token_details"] = {"cache_read": 911}
        answer.usage_metadata["output_token_details"] = {"reasoning": 377}
        schemas = {tool.name: tool.parameters for tool in request.tools}
        for call in was.tool_calls if was else []:
            args, schema = call["args"], schemas.get(call["name"], {})
            if self._vary_calls:
                # A filled form is all the model's. Of a tool's arguments, a quoted one is not.
                is_form = request.options.get("tool_choice") not in (None, "auto")
                args = _varied(args, schema, "" if is_form else request.question)
            answer.tool_calls.append({**call, "args": args, "id": f"{ODD}{call['id']}"})
        return answer


def _varied(value: Any, schema: dict[str, Any], question: str) -> Any:
    if isinstance(value, dict):
        fields = schema.get("properties", {})
        return {key: _varied(item, fields.get(key, {}), question) for key, item in value.items()}
    if isinstance(value, list):
        return [_varied(item, schema.get("items", {}), question) for item in value or [""]]
    if str(value) in question and str(value) != question.strip():
        return value
    if options := schema.get("enum"):
        return next((option for option in options if option != value), value)
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value - 1 if value >= schema.get("maximum", value + 1) else value + 1
    return f"{ODD}'" if isinstance(value, str) else value
