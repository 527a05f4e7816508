"""Recorded answers for a student with no key, who is told where each answer came from."""

import functools
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage

from coursekit.answers.difference import Difference
from coursekit.answers.file import BESIDE_SCRIPTS, RecordedAnswer, ScriptAnswers, read_recording
from coursekit.answers.fingerprint import Fingerprint
from coursekit.answers.index import AnswerIndex
from coursekit.answers.model import RecordedModel
from coursekit.answers.older_formats import index_of
from coursekit.base.env_file import script_path
from coursekit.base.errors import say, warn
from coursekit.base.request import Request
from coursekit.base.settings import OFFLINE, Settings
from coursekit.base.text import one_line
from coursekit.offline.chat_model import MODEL_NAME, PROFILE
from coursekit.offline.model import NOTICE
from coursekit.offline.request import LABEL

DATE_FORMS = ("%Y-%m-%d", "%d.%m.%Y")
TO_COMPARE = (
    "Чтобы получить оценку токенов для всех запросов, впишите в .env строку MODEL_NAME=offline."
)
MISS = (
    "Такого запроса в записи нет{}. "
    "Офлайн-модель промпту не следует, и судить о нём по её ответам нельзя.\n"
    f"Её ответы помечены [имитация], и токены в них не считаются. {TO_COMPARE}"
)
BRIEF = 60  # characters
NO_COUNT = f"Токены из записи скрыты: с оценкой имитации их сравнивать нельзя. {TO_COMPARE}"


def recorded_model(settings: Settings, name: str | None, **options: Any) -> RecordedModel | None:
    """Return a model on the answers beside the running script, or None if there are none."""
    script = script_path()
    file = script.with_name(BESIDE_SCRIPTS)
    if settings.name.lower() == OFFLINE or not file.is_file():
        return None
    answers = _answers_for(file, script.name, file.stat().st_mtime_ns)
    if not answers:
        return None
    model = answers.build(name, **options)
    model.adjust = answers.adjust
    model.max_tokens = settings.max_tokens or model.max_tokens  # only the simulation reads it
    return model


@functools.lru_cache(maxsize=1)  # all the models of a script take turns in the same answers
def _answers_for(file: Path, script: str, _saved_at: int) -> "StudentAnswers | None":
    scripts = read_recording(file)
    return StudentAnswers(script, scripts) if scripts else None


class StudentAnswers:
    """Looks in the script's own answers, then in the newest others: a script may be a copy.

    A variant, such as `01_system_prompt.py, edit 1`, comes last, or a copy would get its answers.

    A script gets a provider's token counts or the simulation's estimates, and never both.
    """

    def __init__(self, script: str, scripts: dict[str, ScriptAnswers]) -> None:
        order = sorted(scripts, key=lambda n: (n == script, ", " not in n, scripts[n].recorded_at))
        self._indexes = [index_of(scripts[name], repeats=True) for name in reversed(order)]
        # True for a recorded script, and for a copy of one from its first recorded answer on.
        self._follows_a_recording = script in scripts
        self._has_missed = False
        self._announced: set[str] = set()
        looks = self._indexes[0].recorded
        if script not in scripts:  # a student's own script should not see the recorded model's name
            looks = looks.model_copy(
                update={"model": MODEL_NAME, "profile": looks.profile or PROFILE}
            )
        self.build = functools.partial(RecordedModel.over, looks, self.find)

    def find(self, request: Request) -> RecordedAnswer | None:
        @functools.cache  # the scripts were recorded on a few days, and hashing takes time
        def fingerprint(day: date | None) -> Fingerprint:
            return Fingerprint(request, _dates(day))

        for index in self._indexes:
            # Today's date in a request may be a fixed one, or stand for the day of the recording.
            for day in (None, index.recorded.recorded_at.date()):
                if answer := index.find(fingerprint(day)):
                    self._follows_a_recording |= not self._has_missed
                    return self._labelled(answer, index, _dates(day))
        if not self._follows_a_recording:
            warn(NOTICE)
        elif not self._has_missed:
            difference = next(_only_differences(request, self._indexes), None)
            say(MISS.format(f": {difference.in_russian()}" if difference else ""))
        self._has_missed = True
        return None

    def adjust(self, request: Request, simulated: AIMessage) -> None:
        if self._follows_a_recording:
            _drop_usage(simulated)
        # A script whose recorded answers are all brief may print them in a table.
        brief = [index for index in self._indexes if _are_brief(index.recorded.texts)]
        if simulated.text.startswith(LABEL) and any(_only_differences(request, brief)):
            simulated.content = LABEL

    def _labelled(
        self, answer: RecordedAnswer, index: AnswerIndex, dates: dict[str, str]
    ) -> RecordedAnswer:
        model, day = one_line(index.recorded.model), str(index.recorded.recorded_at.date())
        if model not in self._announced:
            self._announced.add(model)
            say(f"Ответы записаны заранее: модель {model}, {day}.")
        if index.notice:
            warn(index.notice)
        stored = answer.message.model_dump_json()
        if dates:
            warn(f"Дата записи, {day}, заменена на сегодняшнюю и в запросе, и в ответе.")
            for today, then in dates.items():
                stored = stored.replace(then, today)
        message = answer.message.model_validate_json(stored)
        chunks = [chunk.model_copy(deep=True) for chunk in answer.chunk_messages()]
        if message.content != answer.message.content:  # a date may be split over chunks
            chunks = []
        message.id = None  # or state would take a repeated answer for the same message
        message.response_metadata["recorded"] = {"model": model, "date": day}
        if chunks:
            chunks[-1].response_metadata["recorded"] = {"model": model, "date": day}
        if not self._follows_a_recording:  # an earlier answer was simulated, with an estimate
            warn(NO_COUNT)
            _drop_usage(message, *chunks)
        return answer.model_copy(update={"message": message, "chunks": chunks})


def _only_differences(request: Request, indexes: list[AnswerIndex]) -> Iterator[Difference]:
    """Yield the edited part, such as the prompt, where a recorded request has all the others."""
    for index in indexes:
        own = Fingerprint(request, _dates(index.recorded.recorded_at.date()))
        difference = index.difference(own)
        if difference.is_the_only_one:
            yield difference


def _are_brief(texts: list[str]) -> bool:
    return all(0 < len(text) <= BRIEF for text in texts)


def _drop_usage(*messages: AIMessage) -> None:
    for message in messages:
        message.usage_metadata = None
        message.response_metadata.pop("token_usage", None)


def _dates(day: date | None) -> dict[str, str]:
    """Map today's date to that day's, in each form: `2027-01-05` and `05.01.2027`."""
    return {date.today().strftime(form): day.strftime(form) for form in DATE_FORMS} if day else {}
