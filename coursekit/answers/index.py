"""Finds the recorded answer to a request."""

import threading
from collections import defaultdict
from dataclasses import replace

from coursekit.answers.difference import Difference, RequestPart
from coursekit.answers.file import RecordedAnswer, ScriptAnswers
from coursekit.answers.fingerprint import Fingerprint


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

    def find(self, own: Fingerprint) -> RecordedAnswer | None:
        """Return the answer itself, not a copy. It is tied to the options first asked with."""
        key = own.as_format_1() if self.recorded.format == 1 else own.request
        options = own.options(self.recorded)
        with self._lock:
            waiting = self._waiting.get(key, [])
            for index, answer in enumerate(waiting):
                if _differing_options(answer, options):
                    continue
                del waiting[index]
                if self._repeats:
                    waiting.append(answer)
                if answer.options is None and self.recorded.format > 1:
                    answer.options = options
                return answer
        return None

    def difference(self, own: Fingerprint) -> Difference:
        """Return the first part that is not as in the nearest recorded request."""
        if self.recorded.format == 1:
            return Difference(RequestPart.UNKNOWN)
        options = own.options(self.recorded)
        waiting = {id(answer) for answers in self._waiting.values() for answer in answers}
        candidates = []
        for index, answer in enumerate(self.recorded.answers):
            parts = own.differing(answer.parts)
            names = parts + _differing_options(answer, options)
            has_other_talk, was_given = RequestPart.MESSAGE in parts, id(answer) not in waiting
            candidates.append(((len(parts), has_other_talk, was_given, len(names), index), names))
        if not candidates:
            return own.difference(RequestPart.MESSAGE, set())
        _, names = min(candidates)
        if not names:
            return Difference(RequestPart.REPEAT)
        first = own.difference(names[0], set(self.recorded.prefix_hashes))
        return replace(first, is_the_only_one=len(names) == 1)


def _differing_options(answer: RecordedAnswer, own: dict[str, str]) -> list[str]:
    if answer.options is None:
        return []
    names = list(own | answer.options)
    # Up to format 3, a configurable model was recorded with its own options and not a call's.
    if (marker := f"{RequestPart.OPTION} configurable_fields") in answer.options.keys() - own:
        names = [name for name in answer.options if name != marker]
    return [name for name in names if own.get(name) != answer.options.get(name)]
