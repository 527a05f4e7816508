"""A chat model that gives recorded answers, and the offline model's to any other request."""

from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, Self

from langchain_core.exceptions import OutputParserException
from langchain_core.language_models import LangSmithParams, LanguageModelInput
from langchain_core.language_models.model_profile import ModelProfile
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.output_parsers import JsonOutputParser, PydanticOutputParser
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.pydantic import is_basemodel_subclass
from pydantic import Field

from coursekit.answers.file import RecordedAnswer, ScriptAnswers
from coursekit.base.errors import warn
from coursekit.base.request import Request
from coursekit.base.text import Json
from coursekit.offline.chat_model import MODEL_NAME, in_chunks
from coursekit.offline.model import OfflineModel
from coursekit.offline.request import OfflineRequest

Find = Callable[[Request], RecordedAnswer | None]
# Edits a simulated answer that follows recorded ones: it drops the token estimate, for one.
Adjust = Callable[[Request, AIMessage], None]


class RecordedModel(OfflineModel):
    recorded: ScriptAnswers = Field(exclude=True, repr=False)
    find: Find = Field(exclude=True, repr=False)
    script_options: Json = Field(exclude=True, repr=False)
    adjust: Adjust | None = Field(default=None, exclude=True, repr=False)

    @classmethod
    def over(
        cls, recorded: ScriptAnswers, find: Find, /, model_name: str | None = None, **options: Any
    ) -> Self:
        """Build the model with the arguments that the script gave to `build_model`."""
        name = (model_name or recorded.model).removeprefix("openai:")
        profile = recorded.other_profiles.get(name, recorded.profile) or {}
        # An older LangChain warns of each key that it does not know.
        known = {key: profile[key] for key in profile if key in ModelProfile.__annotations__}
        own: Json = {"model": name, "profile": known or None, "recorded": recorded, "find": find}
        own["script_options"] = options | {"model": model_name}
        return cls.model_validate(own | options)

    def answer(self, request: OfflineRequest) -> AIMessage:
        found = self.find(self._with_options(request))
        return given_message(found, request) if found else self._simulated(request)

    def answer_in_chunks(self, request: OfflineRequest) -> Iterator[AIMessageChunk]:
        found = self.find(self._with_options(request))
        if found and not found.chunks:
            warn("Этот ответ записан целиком: на куски его разрезали мы, а не модель.")
        return given_chunks(found, request) if found else in_chunks(self._simulated(request))

    def _simulated(self, request: OfflineRequest) -> AIMessage:
        answer = super().answer(request)
        if self.adjust:
            self.adjust(self._with_options(request), answer)
        return answer

    def _name_in_answers(self, request: OfflineRequest) -> str:
        """Return the name for a simulated answer, which must not be the recorded model's."""
        return super()._name_in_answers(request) if self.script_options["model"] else MODEL_NAME

    def _with_options(self, request: Request) -> Request:
        for_this_call = {k: v for k, v in request.options.items() if v is not None}
        return Request(request.messages, self.script_options | for_this_call)

    @property
    def _provider(self) -> str | None:
        return min(self.recorded.providers, default=None)

    @property
    def _identifying_params(self) -> Json:
        """Return what tells one model from another in a cache."""
        return {"model": self.model_name, "temperature": self.temperature, "limit": self.max_tokens}

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> LangSmithParams:
        """Name the recorded provider: LangChain trusts an answer's usage only if it is the same."""
        params = super()._get_ls_params(stop, **kwargs)
        params["ls_provider"] = self._provider or params["ls_provider"]
        return params

    # By default these two go through threads, in which equal requests would race for the answers.
    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return self._generate(messages, stop, **kwargs)

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        for chunk in self._stream(messages, stop, **kwargs):
            yield chunk

    def with_structured_output(
        self, schema: Any = None, *, include_raw: bool = False, **kwargs: object
    ) -> Runnable[LanguageModelInput, Any]:
        """Ask as the recorded client did: OpenAI's sends a schema, where others send a tool."""
        if self._provider != "openai" or kwargs.get("method") == "function_calling":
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


def given_message(answer: RecordedAnswer, request: Request) -> AIMessage:
    """Return a copy of the answer, parsed into the request's class as a client does it."""
    message = answer.message.model_copy(deep=True)
    schema = request.options.get("response_format")
    if schema and is_basemodel_subclass(schema) and message.text and not message.tool_calls:
        message.additional_kwargs["parsed"] = schema.model_validate_json(message.text)
    return message


def given_chunks(answer: RecordedAnswer, request: Request) -> Iterator[AIMessageChunk]:
    chunks = [chunk.model_copy(deep=True) for chunk in answer.chunk_messages()]
    *first, last = chunks or in_chunks(answer.message.model_copy(deep=True))
    yield from first
    if parsed := given_message(answer, request).additional_kwargs.get("parsed"):
        last.additional_kwargs["parsed"] = parsed
    yield last
