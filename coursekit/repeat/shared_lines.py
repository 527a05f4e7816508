"""What a live run and its replay both print. A replay has no secret, so this has none."""

import re
from collections import Counter
from difflib import SequenceMatcher

UNKNOWN = "[…]"
# A word runs to a space, a quote or a bracket, so `12:00:07,125` and `key=a%2Bb` are one each.
_TOKEN = re.compile(r"""(?:[^\s'"()\[\]{},]|,(?=\S))+|\s+|.""")

# A line as it is to be written, and the replay's own line if `[…]` hides a part of that.
SharedLine = tuple[str, str | None]
GAP: SharedLine = UNKNOWN, ""  # for lines that one run has more of than the other


def words(lines: list[str]) -> Counter[str]:
    """Count the words and marks. A race moves them about, and changes none."""
    return Counter(re.findall(r"\w+|\S", " ".join(lines)))


def shared_lines(live: list[str], replayed: list[str]) -> list[SharedLine]:
    """Return the replay's lines, with `[…]` for what the live run printed otherwise."""
    if live == replayed or is_reordered(live, replayed):
        return [(line, None) for line in replayed]
    # A line that both print is left out of the comparison, wherever it has moved.
    in_live = Counter(live)
    shared: list[SharedLine] = []
    only_live, only_replayed = in_live - Counter(replayed), Counter(replayed) - in_live
    for action, start, end, first, last in SequenceMatcher(None, live, replayed).get_opcodes():
        others = [line for line in live[start:end] if action != "equal" and only_live[line]]
        own = [line for line in replayed[first:last] if action != "equal" and only_replayed[line]]
        are_pairs = len(others) == len(own)
        for line in replayed[first:last]:
            if action == "equal" or not only_replayed[line]:
                shared.append((line, None))
            elif are_pairs:
                shared.append((shared_words(others.pop(0), line), line))
            elif shared[-1:] != [GAP]:
                shared.append(GAP)
        if others and not own:
            shared.append(GAP)
    return shared


def is_reordered(live: list[str], replayed: list[str]) -> bool:
    return live != replayed and len(live) == len(replayed) and words(live) == words(replayed)


def shared_words(live: str, replayed: str) -> str:
    tokens, parts = _TOKEN.findall(replayed), []
    pairing = SequenceMatcher(None, _TOKEN.findall(live), tokens, autojunk=len(tokens) > 2000)
    for action, _, _, first, last in pairing.get_opcodes():
        parts.append("".join(tokens[first:last]) if action == "equal" else "\0")
    # Between two words that differ, a space or a quote agrees only by chance.
    return re.sub(r"\0(?:\W*\0)*", UNKNOWN, "".join(parts))
