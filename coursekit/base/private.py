"""Keys, passwords and a person's folders: how they are known, and how they are kept out of text."""

import os
import re
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import unquote

HIDDEN_KEY = "***"
SECRET_SUFFIXES = ("_KEY", "_TOKEN", "_SECRET", "_PASSWORD")
# Anything shorter is a dummy such as "x", and may be a part of an ordinary word.
REAL_KEY_LENGTH = 8
# People do choose shorter passwords. Those are hidden where they stand as a word.
PASSWORD_LENGTH = 4
_LOGIN = re.compile(r"(?<=://)[^/\s]+(?=@)")  # user:password in an address

_remembered_keys: set[str] = set()
_model_files: set[str] = set()


def remember_key(key: str) -> None:
    """Hide this key from now on, wherever it came from."""
    _remembered_keys.add(key)


def remember_model(name: str) -> None:
    """A local server may name a model by its file. Hide the folders from now on."""
    if re.match(r"[/~\\]|\.\.?[/\\]|[A-Za-z]:[/\\]", name):
        _model_files.add(name)


def hide_private(value: Any, stand_in: str = HIDDEN_KEY) -> Any:
    """Clean a text, or every text in JSON data, before it is stored. The rest stays as it is."""
    replacements = dict.fromkeys(_secrets(), stand_in)
    replacements |= {path: PureWindowsPath(path).name for path in _model_files}
    replacements |= {repr(old)[1:-1]: new for old, new in replacements.items()}
    if not replacements:
        return value
    longest_first = sorted(replacements, key=len, reverse=True)  # one may be a part of another
    pattern = re.compile("|".join(map(_as_pattern, longest_first)))

    def hide(item: object) -> object:
        if isinstance(item, dict):
            return {hide(key): hide(inner) for key, inner in item.items()}
        if isinstance(item, list):
            return [hide(inner) for inner in item]
        if isinstance(item, str):
            return pattern.sub(lambda found: replacements[found[0]], item)
        return item

    return hide(value)


def redact(text: str) -> str:
    """For the screen: also hide a short key, and whatever only looks like a key or a login."""
    text = hide_private(text)
    for key in _api_keys():
        if len(key) < REAL_KEY_LENGTH:
            text = re.sub(_as_pattern(key), HIDDEN_KEY, text)
    text = _LOGIN.sub(HIDDEN_KEY, text)
    return re.sub(r"\bsk-[\w*-]{8,}", HIDDEN_KEY, text)


def _api_keys() -> set[str]:
    in_environment = {os.environ[name] for name in os.environ if name.endswith("_API_KEY")}
    return {key.strip() for key in _remembered_keys | in_environment} - {""}


def _secrets() -> set[str]:
    keys = {key.strip() for key in _remembered_keys}
    passwords = set()
    for name in os.environ:
        if name.endswith("_PASSWORD"):
            passwords.add(os.environ[name].strip())
        elif name.endswith(SECRET_SUFFIXES):
            keys.add(os.environ[name].strip())
        elif name.endswith(("_BASE_URL", "_API_BASE")):
            for login in _LOGIN.findall(os.environ[name]):
                password = login.split(":", maxsplit=1)[-1]
                passwords |= {login, password, unquote(password)}
    real_keys = {key for key in keys if len(key) >= REAL_KEY_LENGTH}
    return real_keys | {password for password in passwords if len(password) >= PASSWORD_LENGTH}


def _as_pattern(secret: str) -> str:
    if len(secret) >= REAL_KEY_LENGTH:
        return re.escape(secret)
    return rf"(?<!\w){re.escape(secret)}(?!\w)"
