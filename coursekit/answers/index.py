"""Finds the recorded answer to a request."""

import functools
import threading
from collections import defaultdict
from dataclasses import replace

from coursekit.answers.file import RecordedAnswer, ScriptAnswers
from coursekit.answers.fingerprint import Difference, Fingerprint, RequestPart
from coursekit.offline.request import Request

# Texts in a request that count as other texts.
Renamed = dict[str, str] | None


class AnswerIndex:
    """Hands out one script's answers. Those to one request come in their recorded order."""

    def __init__(self, recorded: ScriptAnswers, repeats: bool = False) -> None:
        """With `repeats`, the same may be asked any number of times."""
        self.recorded, self._repeats = recorded, repeats
        self._waiting: dict[str, list[RecordedAnswer]] = defaultdict(list)
        for answer in recorded.answers:
            self._waiting[answer.request].append(answer)
        self._lock = threading.Lock()

    @property
    def unasked(self) -> int:
        return sum(map(len, self._waiting.values()))

    def find(self, request: Request, renamed: Renamed = None) -> RecordedAnswer | None:
        """Return the answer itself, not a copy. It is tied to the options first asked with."""
        own = self._fingerprint(request, renamed)
        key = own.as_format_1() if self.recorded.format == 1 else own.request
        with self._lock:
            waiting = self._waiting.get(key, [])
            for index, answer in enumerate(waiting):
                if answer.options in (None, own.options):
                    del waiting[index]
                    if self._repeats:
                        waiting.append(answer)
                    if self.recorded.format > 1:
                        answer.options = own.options
                    return answer
        return None

    def difference(self, request: Request, renamed: Renamed = None) -> Difference:
        """Return the first part that is not as in the nearest recorded request."""
        if self.recorded.format == 1:
            return Difference(RequestPart.UNKNOWN)
        own = self._fingerprint(request, renamed)
        waiting = {id(answer) for answers in self._waiting.values() for answer in answers}
        candidates = []
        for index, answer in enumerate(self.recorded.answers):
            names = own.differing(answer.parts, answer.options)
            is_other, was_given = answer.request != own.request, id(answer) not in waiting
            distance = (
                is_other,
                len(names) > 1,
                RequestPart.MESSAGE in names,
                was_given,
                len(names),
                index,
            )
            candidates.append((distance, names))
        names = min(candidates)[1] if candidates else [RequestPart.MESSAGE]
        if not names:
            return Difference(RequestPart.REPEAT)
        first = own.difference(names[0], set(self.recorded.prefix_hashes))
        return replace(first, is_the_only_one=len(names) == 1 and bool(candidates))

    def _fingerprint(self, request: Request, renamed: Renamed) -> Fingerprint:
        name = str(request.options.get("model") or self.recorded.model).removeprefix("openai:")
        is_other = self.recorded.format > 2 and name != self.recorded.model.removeprefix("openai:")
        return _fingerprint(request, name if is_other else None, tuple((renamed or {}).items()))


@functools.lru_cache(maxsize=4)  # a student's request is looked up in every script's answers
def _fingerprint(
    request: Request, other_model: str | None, renamed: tuple[tuple[str, str], ...]
) -> Fingerprint:
    if other_model is not None:
        request = Request(request.messages, request.options | {"model name": other_model})
    return Fingerprint(request, dict(renamed))
