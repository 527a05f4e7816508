"""What LangChain expects of a chat model, for the models that answer in this process."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.language_models.model_profile import ModelProfile
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import AliasChoices, ConfigDict, Field

from coursekit.base.text import Json, as_json
from coursekit.offline.request import OfflineRequest

MODEL_NAME = "offline-simulated"
PROFILE = ModelProfile(max_input_tokens=128_000, tool_calling=True, tool_choice=True)
# LangChain's default of 4 is for English; Russian text takes more tokens.
CHARS_PER_TOKEN = 3


class LocalChatModel(BaseChatModel):
    """A subclass supplies `answer`. A real model's options are kept, for scripts that read them."""

    model_config = ConfigDict(populate_by_name=True, arbitrary_types_allowed=True)

    model_name: str = Field(default=MODEL_NAME, alias="model")
    temperature: float | None = None
    max_tokens: int | None = Field(
        default=None, validation_alias=AliasChoices("max_tokens", "max_completion_tokens")
    )
    streaming: bool = False
    max_retries: int | None = None
    request_timeout: object = Field(default=None, alias="timeout")
    stop: list[str] | str | None = Field(default=None, alias="stop_sequences")
    profile: ModelProfile | None = Field(default_factory=PROFILE.copy, exclude=True)

    @classmethod
    def build(cls, model_name: str | None = None, **options: object) -> Self:
        return cls.model_validate({"model": model_name or MODEL_NAME, **options})

    @abstractmethod
    def answer(self, request: OfflineRequest) -> AIMessage: ...

    def answer_in_chunks(self, request: OfflineRequest) -> Iterator[AIMessageChunk]:
        return in_chunks(self.answer(request))

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: object = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        schemas = [convert_to_openai_tool(tool) for tool in tools]
        return self.bind(tools=schemas, tool_choice=tool_choice, **kwargs)

    def get_token_ids(self, text: str) -> list[int]:
        return [ord(letter) for letter in text[::CHARS_PER_TOKEN]]

    def get_num_tokens_from_messages(
        self, messages: list[BaseMessage], tools: Sequence[Any] | None = None
    ) -> int:
        return estimate(messages, [convert_to_openai_tool(tool) for tool in tools or []])

    @property
    def _llm_type(self) -> str:
        return MODEL_NAME

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: object,
    ) -> ChatResult:
        answer = self.answer(OfflineRequest(messages, {"stop": stop, **kwargs}))
        details = answer.response_metadata
        totals = {name: details[name] for name in ("token_usage", "model_name") if name in details}
        return ChatResult(generations=[ChatGeneration(message=answer)], llm_output=totals)

    def _combine_llm_outputs(self, llm_outputs: list[Json | None]) -> Json:
        outputs = [output for output in llm_outputs if output]
        totals = [output["token_usage"] for output in outputs if output.get("token_usage")]
        if len(totals) < 2:
            return outputs[0] if outputs else {}
        counts = ("prompt_tokens", "completion_tokens", "total_tokens")
        return outputs[0] | {"token_usage": {n: sum(t[n] for t in totals) for n in counts}}

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: object,
    ) -> Iterator[ChatGenerationChunk]:
        for chunk in self.answer_in_chunks(OfflineRequest(messages, {"stop": stop, **kwargs})):
            yield ChatGenerationChunk(message=chunk)


class FunctionModel(LocalChatModel):
    """A model whose answers a command decides, to see what a script does with them."""

    function: Callable[[OfflineRequest], AIMessage] = Field(exclude=True)

    def answer(self, request: OfflineRequest) -> AIMessage:
        return self.function(request)


def estimate(messages: Sequence[BaseMessage | str], tools: Sequence[Json] = ()) -> int:
    """Count tokens roughly."""
    # Tools are dumped here: LangChain would count each Russian letter as a six-character escape.
    schemas = [as_json(tool) for tool in tools]
    return count_tokens_approximately([*messages, *schemas], chars_per_token=CHARS_PER_TOKEN)


def in_chunks(answer: AIMessage) -> Iterator[AIMessageChunk]:
    """Split an answer as a provider would: words, pieces of each call, and then the usage."""
    for word in re.findall(r"\S+\s*|\s+", answer.text):
        yield AIMessageChunk(content=word)
    for index, call in enumerate(answer.tool_calls):
        opening = tool_call_chunk(name=call["name"], args="", id=call["id"], index=index)
        yield AIMessageChunk(content="", tool_call_chunks=[opening])
        for piece in re.findall(r".{1,8}", as_json(call["args"])):
            more = tool_call_chunk(args=piece, index=index)
            yield AIMessageChunk(content="", tool_call_chunks=[more])
    yield AIMessageChunk(
        content="",
        usage_metadata=answer.usage_metadata,
        response_metadata=answer.response_metadata,
        chunk_position="last",
    )
