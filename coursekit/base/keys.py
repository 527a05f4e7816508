"""Keeps keys out of everything that is printed."""

import os
import re

HIDDEN = "***"
# Anything shorter is a dummy such as "x", and may be a part of an ordinary word.
REAL_KEY_LENGTH = 8

_known: set[str] = set()


def remember(key: str) -> None:
    """Hide this key from now on, wherever it came from."""
    _known.add(key)


def redact(text: str) -> str:
    """Replace every known key, and whatever looks like one."""
    keys = _known | {value for name, value in os.environ.items() if name.endswith("_API_KEY")}
    for key in sorted(filter(None, map(str.strip, keys)), key=len, reverse=True):
        pattern = re.escape(key)
        text = re.sub(pattern if len(key) >= REAL_KEY_LENGTH else rf"\b{pattern}\b", HIDDEN, text)
    text = re.sub(r"(?<=://)[^/\s@]+(?=@)", HIDDEN, text)  # user:password in an address
    return re.sub(r"\bsk-[\w*-]{8,}", HIDDEN, text)
