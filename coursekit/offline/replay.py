"""A model that gives recorded answers, and the offline model's to any other request."""

import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from datetime import date
from typing import Any

from langchain_core.exceptions import OutputParserException
from langchain_core.language_models import LanguageModelInput
from langchain_core.language_models.model_profile import ModelProfile
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.output_parsers import JsonOutputParser, PydanticOutputParser
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.pydantic import is_basemodel_subclass
from pydantic import Field

from coursekit.base.text import Json
from coursekit.offline.chat_model import in_chunks
from coursekit.offline.fingerprint import Difference, Fingerprint, Part
from coursekit.offline.model import OfflineModel
from coursekit.offline.recording import RecordedAnswer, ScriptAnswers
from coursekit.offline.request import Request

DATE_FORMS = ("%Y-%m-%d", "%d.%m.%Y")


class Replay:
    """Hands out one script's answers. Those to one request come in their recorded order."""

    def __init__(self, recorded: ScriptAnswers, for_students: bool = False) -> None:
        """A student's clock is not moved, and a student may ask the same any number of times."""
        self.recorded = recorded
        self._for_students = for_students
        self._by_request: dict[str, list[int]] = defaultdict(list)  # the answers' indexes
        for index, answer in enumerate(recorded.answers):
            self._by_request[answer.request].append(index)
        self._asked_with: dict[int, dict[str, str]] = {}  # the options, for each answer given
        self._lock = threading.Lock()
        self.missed: Request | None = None  # the first request that had no answer
        self.moved_date = False  # the last request was looked up under the recorded date

    def find(self, request: Request) -> RecordedAnswer | None:
        found = self._take(Fingerprint(request))
        self.moved_date = not found and bool(self._dates())
        if self.moved_date:
            found = self._take(Fingerprint(request, self._dates()))
        if not found:
            self.missed = self.missed or request
        return found

    def build(self, model_name: str | None = None, **options: object) -> "RecordedModel":
        name = (model_name or self.recorded.model).removeprefix("openai:")
        # An older LangChain warns of each key that it does not know.
        profile = self.recorded.profile or {}
        known = {key: profile[key] for key in profile if key in ModelProfile.__annotations__}
        own = {"model": name, "profile": known or None, "replay": self, "script_options": options}
        return RecordedModel.model_validate(own | options)

    @property
    def unasked(self) -> int:
        return len(self.recorded.answers) - len(self._asked_with)

    def with_options(self) -> ScriptAnswers:
        """Return the answers, each tied to the options that the script has now asked for it with.

        A live client cannot tell them: there they are mixed with its own and with `.env`'s.
        """
        recorded = self.recorded.model_copy(deep=True)
        for index, options in self._asked_with.items():
            recorded.answers[index].options = options
        return recorded

    def difference(self, request: Request) -> Difference | None:
        """Return the first part that is not as in the nearest recorded request.

        None means that there is no such part, or that format 1 does not tell.
        """
        if self.recorded.format == 1:
            return None
        own = Fingerprint(request, self._dates())
        candidates = []
        for index, answer in enumerate(self.recorded.answers):
            names = own.differing(answer.parts, answer.options)
            is_other = answer.request != own.request
            distance = is_other, Part.MESSAGE in names, index in self._asked_with, len(names), index
            candidates.append((distance, names))
        names = min(candidates)[1] if candidates else [Part.MESSAGE]
        return own.difference(names[0], set(self.recorded.beginnings)) if names else None

    def _take(self, own: Fingerprint) -> RecordedAnswer | None:
        key = own.as_format_1() if self.recorded.format == 1 else own.request
        with self._lock:
            waiting = self._by_request.get(key, [])
            for index in waiting:
                answer = self.recorded.answers[index]
                if answer.options in (None, own.options):
                    waiting.remove(index)
                    if self._for_students:
                        waiting.append(index)
                    self._asked_with.setdefault(index, own.options)
                    return answer.model_copy(deep=True)
        return None

    def _dates(self) -> dict[str, str]:
        """For a student, today's date in a request stands for the day of the recording."""
        today, then = date.today(), self.recorded.recorded_at.date()
        if not self._for_students or today == then:
            return {}
        return {today.strftime(form): then.strftime(form) for form in DATE_FORMS}


class RecordedModel(OfflineModel):
    replay: Replay = Field(exclude=True, repr=False)
    script_options: Json = Field(exclude=True, repr=False)

    def answer(self, request: Request) -> AIMessage:
        found = self._find(request)
        return found.message if found else super().answer(request)

    def answer_in_chunks(self, request: Request) -> Iterator[AIMessageChunk]:
        found = self._find(request)
        if not found or not found.chunks:
            return in_chunks(found.message if found else super().answer(request))
        return (AIMessageChunk(content=c) if isinstance(c, str) else c for c in found.chunks)

    def _find(self, request: Request) -> RecordedAnswer | None:
        for_this_call = {k: v for k, v in request.options.items() if v is not None}
        return self.replay.find(Request(request.messages, self.script_options | for_this_call))

    # By default these two go through threads, in which equal requests would race for the answers.
    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        answer = self.answer(Request(messages, {"stop": stop, **kwargs}))
        return ChatResult(generations=[ChatGeneration(message=answer)])

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        for chunk in self.answer_in_chunks(Request(messages, {"stop": stop, **kwargs})):
            yield ChatGenerationChunk(message=chunk)

    def with_structured_output(
        self, schema: Any = None, *, include_raw: bool = False, **kwargs: object
    ) -> Runnable[LanguageModelInput, Any]:
        """Ask as the recorded client did: OpenAI's sends a schema, where others send a tool."""
        messages = [answer.message for answer in self.replay.recorded.answers]
        is_openai = any(m.response_metadata.get("model_provider") == "openai" for m in messages)
        if not is_openai or kwargs.get("method") == "function_calling":
            return super().with_structured_output(schema, include_raw=include_raw)
        parser = JsonOutputParser()
        if is_basemodel_subclass(schema):
            parser = PydanticOutputParser(pydantic_object=schema)

        def with_raw(raw: AIMessage) -> Json:
            try:
                return {"raw": raw, "parsed": parser.invoke(raw), "parsing_error": None}
            except OutputParserException as error:
                return {"raw": raw, "parsed": None, "parsing_error": error}

        wanted = {"type": "json_object"} if kwargs.get("method") == "json_mode" else schema
        model = self.bind(response_format=wanted)
        return model | with_raw if include_raw else model | parser
