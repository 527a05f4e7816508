"""Users' text: decoding their files, and showing text with no key in it."""

import json
import re
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from coursekit.base.secrets import redact

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

# A JSON object whose shape someone else decides: a schema, a tool's arguments, a server's reply.
Json = dict[str, Any]

# What editors save Russian text in. An open guess goes wrong on files as short as a `.env`.
ENCODINGS = ["utf_8", "utf_16", "cp1251"]

_INVISIBLE = re.compile(r"\x1b\[[0-?]*[@-~]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufeff]")
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes, encodings: Sequence[str] = ENCODINGS) -> "CharsetMatch | None":
    """Return the text with its encoding, or None if the bytes are not text."""
    from charset_normalizer import from_bytes

    # With one sample of one byte, no encoding is ranked by how noisy keys and code look in it.
    # And an `encoding="cp1251"` in the text is about some other file.
    return from_bytes(
        data,
        cp_isolation=list(encodings),
        threshold=10,
        steps=1,
        chunk_size=1,
        preemptive_behaviour=False,
    ).best()


def tidy(line: str) -> str:
    """Return a line without colour codes, and without what a browser or an editor adds unasked."""
    line = re.sub("[\u00a0\u2007\u202f]", " ", _INVISIBLE.sub("", line))
    return unicodedata.normalize("NFC", line).rstrip()


def shown_lines(output: str) -> list[str]:
    """Return the lines as a terminal leaves them: a carriage return starts one anew."""
    return [tidy(line.rstrip("\r").rpartition("\r")[2]) for line in output.split("\n")]


def spelled_out(text: str) -> str:
    """Return the text with its control characters escaped, so that a terminal obeys none."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def printable(text: str) -> str:
    return spelled_out(redact(text))


def one_line(text: str, limit: int = 300) -> str:
    """Return `text` as one printable line of at most `limit` characters."""
    line = spelled_out(" ".join(redact(text).split()))  # a key may have a line break in it
    return line if len(line) <= limit else line[: limit - 1] + "…"


def as_json(value: object) -> str:
    """Dump anything, with Russian letters as they are."""
    return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
