"""Finds the recorded answer to a request."""

import threading
from collections import defaultdict
from dataclasses import replace

from coursekit.answers.difference import Difference, RequestPart
from coursekit.answers.file import RecordedAnswer, ScriptAnswers
from coursekit.answers.fingerprint import Fingerprint


class AnswerIndex:
    """Hands out one script's answers. Those to one request come in their recorded order."""

    notice = ""
    """What a student should know about these answers."""

    def __init__(self, recorded: ScriptAnswers, repeats: bool = False) -> None:
        """With `repeats`, a question that is asked again gets its answer again."""
        self.recorded, self._repeats = recorded, repeats
        self._waiting: dict[str, list[RecordedAnswer]] = defaultdict(list)
        for answer in recorded.answers:
            self._waiting[answer.request].append(answer)
        self._lock = threading.Lock()

    @property
    def unasked(self) -> int:
        return sum(map(len, self._waiting.values()))

    def find(self, own: Fingerprint) -> RecordedAnswer | None:
        """Return the stored answer, not a copy. A new one takes on this request's options."""
        options = self._options(own)
        with self._lock:
            waiting = self._waiting.get(self._key(own), [])
            for index, answer in enumerate(waiting):
                if self._differing(answer, own, options):
                    continue
                del waiting[index]
                if self._repeats:
                    waiting.append(answer)
                if answer.options is None:
                    answer.options, answer.arguments = options, own.arguments() or None
                return answer
        return None

    def difference(self, own: Fingerprint) -> Difference:
        """Return the first part that is not as in the nearest recorded request."""
        options = self._options(own)
        waiting = {id(answer) for answers in self._waiting.values() for answer in answers}
        candidates = []
        for index, answer in enumerate(self.recorded.answers):
            parts = own.differing(answer.parts)
            names = parts + self._differing(answer, own, options)
            has_other_talk, was_given = RequestPart.MESSAGE in parts, id(answer) not in waiting
            candidates.append(((len(parts), has_other_talk, was_given, len(names), index), names))
        if not candidates:
            return own.difference(RequestPart.MESSAGE, set())
        _, names = min(candidates)
        if not names:
            return Difference(RequestPart.REPEAT)
        first = own.difference(names[0], set(self.recorded.prefix_hashes))
        return replace(first, is_the_only_one=len(names) == 1)

    def _key(self, own: Fingerprint) -> str:
        return own.request

    def _options(self, own: Fingerprint) -> dict[str, str]:
        return own.options(self.recorded.model) if own.body is None else own.fields()

    def _differing(
        self, answer: RecordedAnswer, own: Fingerprint, options: dict[str, str]
    ) -> list[str]:
        """Name the options that are not those of the recorded request."""
        if answer.options is None:
            return []
        stored = answer.options
        if answer.arguments:
            stored, options = stored | answer.arguments, options | own.arguments()
        return [name for name in options | stored if options.get(name) != stored.get(name)]
