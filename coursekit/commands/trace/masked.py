"""Finds the values that a middleware masked, so that the trace prints none of them anywhere."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

HIDDEN = "<скрыто>"
_MASK = re.compile(r"\[[^\]]{1,99}\]|<[^>]{1,99}>|[*█•#]{2,}|[XХxх]{3,}")
_PRIVATE = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w.-]*\w|\+?\d(?:[ ().-]{0,2}\d){5,}")
_TOKEN = re.compile(r"[\w@+-]+(?:[./:][\w@/+-]+)*|\S")
MAX_TOKENS = 2000  # tokens of an edit that are compared word by word
LONE_VALUE = 4  # tokens in a name, a key or a card number


class MaskedValues:
    def __init__(self, rewrites: Iterable[tuple[str, str]]) -> None:
        values = {value for old, new in set(rewrites) for value in _masked(old, new)}
        longest_first = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<!\w)(?:{longest_first})(?!\w)") if values else None
        self.were_hidden = False

    def hide(self, text: str) -> str:
        if self._pattern and self._pattern.search(text):
            self.were_hidden = True
            return self._pattern.sub(HIDDEN, text)
        return text


def _masked(old: str, new: str) -> Iterator[str]:
    before, after = list(_TOKEN.finditer(old)), list(_TOKEN.finditer(new))
    old_words, new_words = [token[0] for token in before], [token[0] for token in after]
    beside_masks = set(_TOKEN.findall(_MASK.sub(" ", new)))
    keeps_much = len(set(old_words) & beside_masks) * 3 >= len(set(old_words))
    adds_only_masks = _MASK.search(new) and beside_masks <= set(old_words)
    if not keeps_much and not adds_only_masks:
        return  # another text, not an edit of this one
    # An address or a long number counts even if it was only cut out.
    yield from (value for value in _PRIVATE.findall(old) if value not in new)
    if not beside_masks and len(old_words) > LONE_VALUE:
        return  # a passage that was cleared, as old results of tools are
    matcher = SequenceMatcher(None, old_words[:MAX_TOKENS], new_words[:MAX_TOKENS])
    for action, start, end, first, last in matcher.get_opcodes():
        if action == "replace" and _MASK.search("".join(new_words[first:last])):
            value = old[before[start].start() : before[end - 1].end()]
            if len(value) > 2:
                yield value
