"""Recorded answers for a student with no key, who is told where each answer came from."""

import functools
from datetime import date
from pathlib import Path
from typing import Any

from coursekit.base.env_file import script_path
from coursekit.base.errors import say, warn
from coursekit.base.settings import OFFLINE, Settings
from coursekit.base.text import one_line
from coursekit.offline.chat_model import MODEL_NAME, PROFILE
from coursekit.offline.model import NOTICE
from coursekit.offline.request import Request
from coursekit.recording.file import BESIDE_SCRIPTS, RecordedAnswer, ScriptAnswers, read_recording
from coursekit.recording.model import RecordedModel
from coursekit.recording.replay import Replay

DATE_FORMS = ("%Y-%m-%d", "%d.%m.%Y")
SIMULATED = "simulated"
INCOMPARABLE = "Токены в записи считал провайдер, а у имитации это оценка: сравнивать их нельзя."


def recorded_model(settings: Settings, name: str | None, **options: Any) -> RecordedModel | None:
    """Return a model on the answers beside the running script, or None if there are none."""
    script = script_path()
    file = script.with_name(BESIDE_SCRIPTS)
    if settings.name.lower() == OFFLINE or not file.is_file():
        return None
    answers = _answers_for(file, script.name, file.stat().st_mtime_ns)
    return answers.build(name, **options) if answers else None


@functools.lru_cache(maxsize=1)  # all the models of a script take turns in the same answers
def _answers_for(file: Path, script: str, _saved_at: int) -> "StudentAnswers | None":
    scripts = read_recording(file)
    return StudentAnswers(script, scripts) if scripts else None


class StudentAnswers:
    """Looks in the script's own answers, then in the newest others: a script may be a copy."""

    def __init__(self, script: str, scripts: dict[str, ScriptAnswers]) -> None:
        order = sorted(scripts, key=lambda name: (name == script, scripts[name].recorded_at))
        self._replays = [Replay(scripts[name], repeats=True) for name in reversed(order)]
        # The answers that this script seems to follow, against which a miss is explained.
        self._followed = self._replays[0] if script in scripts else None
        self._source = ""
        looks = self._replays[0].recorded
        if script not in scripts:  # it will most likely be simulated, so its model looks so
            looks = looks.model_copy(
                update={"model": MODEL_NAME, "profile": looks.profile or PROFILE}
            )
        self.build = functools.partial(RecordedModel.over, looks, self.find)

    def find(self, request: Request) -> RecordedAnswer | None:
        for replay in self._replays:
            # Today's date in a request may be a fixed one, or stand for the day of the recording.
            for dates in ({}, _dates(replay)):
                if answer := replay.find(request, dates):
                    self._followed = self._followed or replay
                    return self._labelled(answer, replay, dates)
        if self._followed and self._source != SIMULATED:
            difference = self._followed.difference(request, _dates(self._followed))
            say(f"Такого запроса в записи нет: {difference.in_russian()}")
        warn(NOTICE)
        self._change_source(SIMULATED)
        return None

    def _labelled(
        self, answer: RecordedAnswer, replay: Replay, dates: dict[str, str]
    ) -> RecordedAnswer:
        model, day = one_line(replay.recorded.model), str(replay.recorded.recorded_at.date())
        source = f"Ответы записаны заранее: модель {model}, {day}."
        if source != self._source:
            say(source)
        self._change_source(source)
        if replay.recorded.format == 1:
            warn("Параметры модели на ответы из этой записи не влияют.")
        stored = answer.message.model_dump_json()
        if dates:
            warn(f"Дата записи, {day}, заменена на сегодняшнюю и в запросе, и в ответе.")
            for today, then in dates.items():
                stored = stored.replace(then, today)
        message = answer.message.model_validate_json(stored)
        # A date may be split over chunks, so an answer with a new one is split anew.
        chunks = answer.chunk_messages() if message.content == answer.message.content else []
        message.id = None  # or state would take a repeated answer for the same message
        message.response_metadata["recorded"] = {"model": model, "date": day}
        if chunks:
            chunks[-1].response_metadata["recorded"] = {"model": model, "date": day}
        return answer.model_copy(update={"message": message, "chunks": chunks})

    def _change_source(self, source: str) -> None:
        if self._source and (self._source == SIMULATED) != (source == SIMULATED):
            warn(INCOMPARABLE)
        self._source = source


def _dates(replay: Replay) -> dict[str, str]:
    """Return each way to write today's date, with the day of the recording written so."""
    today, then = date.today(), replay.recorded.recorded_at.date()
    return {today.strftime(form): then.strftime(form) for form in DATE_FORMS}
