"""A model that gives recorded answers, and the offline model's to any other request."""

import functools
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from langchain_core.exceptions import OutputParserException
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.output_parsers import JsonOutputParser, PydanticOutputParser
from langchain_core.runnables import Runnable
from langchain_core.utils.pydantic import is_basemodel_subclass
from pydantic import Field

from coursekit.base.errors import warn
from coursekit.base.text import Json, one_line
from coursekit.offline.chat_model import in_chunks
from coursekit.offline.model import NOTICE, OfflineModel
from coursekit.offline.recording import (
    BESIDE_SCRIPTS,
    RecordedAnswer,
    Take,
    fingerprint,
    read_takes,
)
from coursekit.offline.request import Request


class Replay:
    """Hands out each answer once. Those to one request come in their recorded order."""

    def __init__(self, take: Take) -> None:
        self.take = take
        self.queues: dict[str, deque[RecordedAnswer]] = defaultdict(deque)
        for answer in take.answers:
            self.queues[answer.request].append(answer)

    def find(self, request: Request) -> RecordedAnswer | None:
        queue = self.queues.get(fingerprint(request))
        return queue.popleft().model_copy(deep=True) if queue else None

    def build(self, model_name: str | None = None, **options: object) -> "RecordedModel":
        name = (model_name or self.take.model).removeprefix("openai:")
        own = {"model": name, "profile": self.take.profile, "replay": self}
        return RecordedModel.model_validate(own | options)


class StudentReplay(Replay):
    """Looks in the answers of every script of the folder, and says which answers are recorded."""

    def __init__(self, script: str, takes: dict[str, Take]) -> None:
        super().__init__(takes.get(script) or next(iter(takes.values())))
        self._script = script if script in takes else None
        self._replays = [self, *map(Replay, takes.values())]

    def find(self, request: Request) -> RecordedAnswer | None:
        wanted = fingerprint(request)
        for replay in self._replays:
            if queue := replay.queues.get(wanted):
                answer = queue[0]
                queue.rotate(-1)
                return _labelled(answer.model_copy(deep=True), replay.take)
        if self._script:
            warn(
                f"Запрос из {self._script} не такой, как в записи: после правки или из-за даты. "
                "На него отвечает офлайн-модель."
            )
        warn(NOTICE)
        return None


class RecordedModel(OfflineModel):
    replay: Replay = Field(exclude=True)

    def answer(self, request: Request) -> AIMessage:
        found = self.replay.find(request)
        return found.message if found else super().answer(request)

    def answer_in_chunks(self, request: Request) -> Iterator[AIMessageChunk]:
        found = self.replay.find(request)
        if not found or not found.chunks:
            return in_chunks(found.message if found else super().answer(request))
        return (AIMessageChunk(content=c) if isinstance(c, str) else c for c in found.chunks)

    def with_structured_output(
        self, schema: Any = None, *, include_raw: bool = False, **kwargs: object
    ) -> Runnable[LanguageModelInput, Any]:
        """Ask as the recorded client did: OpenAI's sends a schema, where others send a tool."""
        messages = [answer.message for answer in self.replay.take.answers]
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


def replay_beside(script: Path) -> Replay | None:
    """Return the script's one replay, so that all its models take turns in the same answers."""
    file = script.with_name(BESIDE_SCRIPTS)
    return _replay(file, script.name, file.stat().st_mtime_ns) if file.is_file() else None


@functools.cache
def _replay(file: Path, script: str, _saved_at: int) -> Replay | None:
    takes = read_takes(file)
    return StudentReplay(script, takes) if takes else None


def _labelled(answer: RecordedAnswer, take: Take) -> RecordedAnswer:
    label = {"model": one_line(take.model), "date": str(take.recorded_at.date())}
    warn(
        f"Ответы записаны заранее: модель {label['model']}, {label['date']}. "
        "Параметры модели на них не влияют."
    )
    answer.message.id = None  # or state would take a repeated answer for the same message
    answer.message.response_metadata["recorded"] = label
    if answer.chunks and isinstance(last := answer.chunks[-1], AIMessageChunk):
        last.response_metadata["recorded"] = label
    return answer
