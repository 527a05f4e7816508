"""The file that holds a real model's answers."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from langchain_core.messages import AIMessage, AIMessageChunk
from pydantic import AwareDatetime, BaseModel, Field

from coursekit.base.errors import SettingsError
from coursekit.base.saving import check_writable, locked, save
from coursekit.base.text import Json

FORMAT = 4
BESIDE_SCRIPTS = "recorded_answers.json"
MAX_BYTES = 50 * 2**20


class RecordedAnswer(BaseModel):
    request: str
    """The request's fingerprint, without its options."""
    parts: dict[str, str] = {}
    """A hash of each part of it, by which a miss is explained."""
    options: dict[str, str] | None = None
    """A hash of each field of the request's body or, for students, of each option that the script
    passed. The replay that follows a recording fills it in; until then any options fit."""
    arguments: dict[str, str] | None = None
    """The same for the arguments of the client's class. 3.0.0 stored none, and then any fit."""
    asked: str
    """The start of its last message, for people who read the file."""
    at: AwareDatetime
    """When it came."""
    seconds: float | None = None
    """How long it took."""
    message: AIMessage
    chunks: list[str | AIMessageChunk] = []
    """How it was streamed, if it was. A chunk that is only text is a string."""

    def chunk_messages(self) -> list[AIMessageChunk]:
        return [self.text_chunk(c) if isinstance(c, str) else c for c in self.chunks]

    def text_chunk(self, text: str) -> AIMessageChunk:
        provider = self.message.response_metadata.get("model_provider")
        details = {"model_provider": provider} if provider else {}
        return AIMessageChunk(content=text, response_metadata=details)


class ScriptAnswers(BaseModel, extra="allow"):  # an older format's own fields stay in the file
    """The answers that one run of one script got, in the order of their requests."""

    format: int = 1
    """A script keeps its format when a newer coursekit records another one into the file."""
    model: str
    recorded_at: AwareDatetime
    seconds: float | None = None
    """How long the live run took."""
    zone: str = ""
    """The name of the author's time zone."""
    profile: Json | None = None
    other_profiles: dict[str, Json] = {}
    """The profiles of the models that the script names itself, as in `build_model("big")`."""
    variables: dict[str, str] = {}
    """What a replay finds in the variables that the script reads. A secret is `***`."""
    answers: list[RecordedAnswer] = []
    prefix_hashes: list[str] = Field(default=[], alias="beginnings")
    """A hash of each conversation up to each message. It tells which message was edited."""
    source: str = ""
    """A hash of a lesson's script."""
    recorded_as: str = ""
    """The script's name in `source`, if it has been renamed since."""
    data_files: dict[str, str] | None = None
    """If it follows the clock, a hash of each other file that it gets. 3.0.0 stored none."""
    follows_the_clock: bool = False
    """The script prints a duration or a time, which is trusted only while `source` is the same."""
    timed_lines: dict[int, str] = {}
    """By their index, the live lines with a duration or a time of day."""
    differs_from_live: bool = False
    """The first replay printed some other line otherwise than the live run."""
    logged_live: list[str] = []
    """A hash of each line of the lesson that only the live run's stderr had: the client's log."""

    @property
    def live_seconds(self) -> float:
        last = max((answer.at for answer in self.answers), default=self.recorded_at)
        return self.seconds or (last - self.recorded_at).total_seconds()

    @property
    def providers(self) -> set[str]:
        details = [answer.message.response_metadata for answer in self.answers]
        return {item["model_provider"] for item in details if item.get("model_provider")}

    @property
    def texts(self) -> list[str]:
        return [str(answer.message.text) for answer in self.answers]


class RecordingFile(BaseModel):
    format: int
    scripts: dict[str, ScriptAnswers]


def read_recording(path: Path) -> dict[str, ScriptAnswers]:
    """Return each script's answers, or nothing if there is no such file."""
    advice = "верните файл из git, удалите его или запишите ответы заново, в новый файл."
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SettingsError(f"запись ответов {path} больше {MAX_BYTES >> 20} МБ.", advice)
        data = json.loads(path.read_bytes())
        if data["format"] > FORMAT:
            cause = f"запись ответов {path} сделана более новой версией coursekit."
            raise SettingsError(cause, "обновите репозиторий или пакет.")
        return RecordingFile.model_validate(data).scripts
    except FileNotFoundError:
        return {}
    except SettingsError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        raise SettingsError(f"запись ответов {path} повреждена или не читается.", advice) from None


def check_before_recording(path: Path) -> None:
    """Refuse a file that is damaged or cannot be written, before any request is paid for."""
    read_recording(path)
    with _explained_if_unwritable(path):
        check_writable(path)


def as_bytes(scripts: dict[str, ScriptAnswers]) -> bytes:
    recording = RecordingFile(format=FORMAT, scripts=scripts)
    data = recording.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    return f"{json.dumps(data, ensure_ascii=False, indent=1)}\n".encode(errors="replace")


def save_recording(
    path: Path, new: dict[str, ScriptAnswers], removed: Collection[str] = ()
) -> None:
    """Replace these scripts' answers, and keep the others' unless they are `removed`."""
    with _explained_if_unwritable(path), locked(path):
        merged = read_recording(path) | new
        content = as_bytes({name: merged[name] for name in sorted(merged) if name not in removed})
        if len(content) > MAX_BYTES:  # it could not be read again, and the old answers with it
            cause = (
                f"запись ответов {path} стала бы больше {MAX_BYTES >> 20} МБ, и она не изменена."
            )
            raise SettingsError(cause, "разнесите скрипты по разным урокам или папкам.")
        save(path, content)


@contextmanager
def _explained_if_unwritable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"не удалось сохранить {path}: {error.strerror or error}."
        raise SettingsError(cause, "проверьте права на папку и место на диске.") from None
