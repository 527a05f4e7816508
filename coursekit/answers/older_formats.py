"""All that is known of recordings of formats 1 to 3. No other module looks at the number."""

import json

from coursekit.answers.difference import Difference, RequestPart
from coursekit.answers.file import FORMAT, RecordedAnswer, ScriptAnswers
from coursekit.answers.fingerprint import Fingerprint, essence, shape_of
from coursekit.answers.index import AnswerIndex
from coursekit.base.text import as_json

SINCE_FORMAT_4 = ("name", "tool_call_id", "tools", "default", "response_format")
CONFIGURABLE, PARALLEL = "option configurable_fields", "option parallel_tool_calls"


class Format3Index(AnswerIndex):
    """It has the options that the script passed, and not the body that the client sent."""

    lacks: tuple[str, ...] = SINCE_FORMAT_4

    def _options(self, own: Fingerprint) -> dict[str, str]:
        options = own.options(self.recorded.model)
        return {k: v for k, v in options.items() if k.partition(" ")[2] not in self.lacks}

    def _differing(
        self, answer: RecordedAnswer, own: Fingerprint, options: dict[str, str]
    ) -> list[str]:
        names, stored = super()._differing(answer, own, options), answer.options or {}
        if CONFIGURABLE in stored and CONFIGURABLE not in options:
            # A configurable model was stored with its own options, and without each call's.
            names = [name for name in names if name in stored and name != CONFIGURABLE]
        request = own.source
        is_added = request.tool_choice and request.options.get("parallel_tool_calls") is False
        if is_added and PARALLEL not in stored:  # the client adds it to a forced tool call
            names = [name for name in names if name != PARALLEL]
        return names


class Format2Index(Format3Index):
    lacks = (*SINCE_FORMAT_4, "model name")


class Format1Index(AnswerIndex):
    """It has one hash of the whole request, without its options."""

    notice = "Параметры модели на ответы из этой записи не влияют."

    def difference(self, own: Fingerprint) -> Difference:
        return Difference(RequestPart.UNKNOWN)

    def _key(self, own: Fingerprint) -> str:
        request = own.source
        tools = [[tool.name, tool.description, shape_of(tool.parameters)] for tool in request.tools]
        messages = [essence(message) for message in request.messages]
        parts = [messages, tools, request.tool_choice, shape_of(request.schema)]
        return own.hash(*json.loads(as_json(parts)))  # through JSON, so that keys sort as text

    def _options(self, own: Fingerprint) -> dict[str, str]:
        return {}


def index_of(recorded: ScriptAnswers, repeats: bool = False) -> AnswerIndex:
    older: dict[int, type[AnswerIndex]] = {1: Format1Index, 2: Format2Index, 3: Format3Index}
    return older.get(recorded.format, AnswerIndex)(recorded, repeats)


def lacks_durations(recorded: ScriptAnswers) -> bool:
    """Tell whether it fails to say which figures followed the clock."""
    return recorded.format < FORMAT


def may_have_hidden_a_duration(recorded: ScriptAnswers) -> bool:
    return lacks_durations(recorded) and differs_from_live(recorded)


def needs_each_request(recorded: ScriptAnswers) -> bool:
    """An older one may hold answers that no replay has ever asked for."""
    return recorded.format >= FORMAT


def differs_from_live(recorded: ScriptAnswers) -> bool:
    older_fields = {"unlike_live", "live_lines"} & set(recorded.model_extra or ())
    return recorded.differs_from_live or bool(older_fields)


def shows_logins(recorded: ScriptAnswers) -> bool:
    """Tell whether its lesson was written with `ftp://ivan:pass@host` left as it is."""
    return recorded.format < 3


def lacks_its_address(recorded: ScriptAnswers, has_own_builder: bool) -> bool:
    """Tell whether it fails to say if the author had set MODEL_BASE_URL."""
    return recorded.format < 3 or (recorded.format == 3 and not has_own_builder)


def lacks_option_of_builder(recorded: ScriptAnswers, miss: Difference) -> bool:
    """Tell whether a lesson's own `course_model.py` may explain it: format 2 did not run that."""
    return recorded.format == 2 and miss.part is RequestPart.OPTION and bool(miss.now)
