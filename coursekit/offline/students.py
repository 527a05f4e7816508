"""Recorded answers for a student with no key, who is told where each answer came from."""

import functools
import sys
from pathlib import Path

from langchain_core.messages import AIMessageChunk

from coursekit.base.errors import warn
from coursekit.base.text import one_line
from coursekit.offline.fingerprint import Difference, Part
from coursekit.offline.model import NOTICE
from coursekit.offline.recording import (
    BESIDE_SCRIPTS,
    RecordedAnswer,
    ScriptAnswers,
    read_recording,
)
from coursekit.offline.replay import Replay
from coursekit.offline.request import Request

PARTS = {
    Part.SYSTEM: "системное сообщение",
    Part.MESSAGE: "сообщение {}",
    Part.TOOL: "инструмент {}",
    Part.TOOL_LIST: "список инструментов",
    Part.FORM: "форма ответа",
    Part.OPTION: "параметр {}",
}
SIMULATED = "Дальше отвечает офлайн-модель."
INCOMPARABLE = (
    "Токены в записи считал провайдер, а у офлайн-модели это оценка: сравнивать их нельзя."
)


class StudentReplay(Replay):
    """Looks in the answers of every script of the folder, as a student may copy a script."""

    def __init__(self, script: str, scripts: dict[str, ScriptAnswers]) -> None:
        super().__init__(scripts.get(script) or next(iter(scripts.values())))
        own_first = sorted(scripts, key=lambda name: name != script)
        self._replays = [Replay(scripts[name], for_students=True) for name in own_first]
        # The answers that this script seems to follow, against which a miss is explained.
        self._followed = self._replays[0] if script in scripts else None
        self._source = ""

    def find(self, request: Request) -> RecordedAnswer | None:
        for replay in self._replays:
            if answer := replay.find(request):
                self._followed = self._followed or replay
                return self._labelled(answer, replay)
        if self._followed:
            warn(f"Запрос не такой, как в записи. {in_russian(self._followed.difference(request))}")
        self._say_source(SIMULATED)
        warn(NOTICE)
        return None

    def _labelled(self, answer: RecordedAnswer, replay: Replay) -> RecordedAnswer:
        recorded = replay.recorded
        label = {"model": one_line(recorded.model), "date": str(recorded.recorded_at.date())}
        self._say_source(f"Ответы записаны заранее: модель {label['model']}, {label['date']}.")
        if recorded.format == 1:
            warn("Параметры модели на ответы из этой записи не влияют.")
        if replay.moved_date:
            warn(f"В запросе стоит сегодняшняя дата, а модели при записи назвали {label['date']}.")
        answer.message.id = None  # or state would take a repeated answer for the same message
        answer.message.response_metadata["recorded"] = label
        if answer.chunks and isinstance(last := answer.chunks[-1], AIMessageChunk):
            last.response_metadata["recorded"] = label
        return answer

    def _say_source(self, source: str) -> None:
        previous, self._source = self._source, source
        if source == previous:
            return
        sys.stdout.flush()  # so that in a pipe too the line stands before its answer
        print(source, file=sys.stderr)
        if previous and SIMULATED in (source, previous):
            warn(INCOMPARABLE)


def in_russian(difference: Difference | None) -> str:
    if not difference:
        return "Что изменилось, по этой записи не узнать: она старого формата."
    now = f"Сейчас там: {difference.now}" if difference.now else "Сейчас этого в запросе нет."
    return f"Отличается {PARTS[difference.part].format(difference.name)}. {now}"


def replay_beside(script: Path) -> Replay | None:
    """Return the script's one replay, so that all its models take turns in the same answers."""
    file = script.with_name(BESIDE_SCRIPTS)
    return _replay(file, script.name, file.stat().st_mtime_ns) if file.is_file() else None


@functools.cache
def _replay(file: Path, script: str, _saved_at: int) -> Replay | None:
    scripts = read_recording(file)
    return StudentReplay(script, scripts) if scripts else None
