"""Keeps secrets out of text. A secret is known by where it came from, not by how it looks."""

import base64
import functools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import parse_qsl, unquote

HIDDEN = "***"
NAMED_LIKE_A_KEY = re.compile(
    r"(?i)(.*_)?((API)?KEY|TOKEN|SECRET|\w*PASSWORD|PASS|CREDENTIALS)(_.*)?"
)
# Anything shorter is a flag or a dummy such as "x", and may be a part of an ordinary word.
SECRET_LENGTH = 8
# People do choose shorter passwords. One is hidden only if the script names its variable, or it is
# in the provider's or the proxy's address, and only where it stands as a word.
PASSWORD_LENGTH = 4
SYSTEM_VARIABLE = re.compile(
    r"_|PATH|PATHEXT|HOME|USER|LOGNAME|HOSTNAME|SHELL|PWD|OLDPWD|TZ|LANG|LANGUAGE|LC_\w+|XDG_\w+"
    r"|TERM|TERM_PROGRAM|COLORTERM|DISPLAY|TMPDIR|TEMP|TMP|(DY)?LD_LIBRARY_PATH|TIKTOKEN_CACHE_DIR"
    r"|OS|COMSPEC|WINDIR|SYSTEM(ROOT|DRIVE)|USER(NAME|DOMAIN|PROFILE)|COMPUTERNAME|PROCESSOR_\w+"
    r"|HOME(DRIVE|PATH)|LOGONSERVER|USERDOMAIN_ROAMINGPROFILE|NUMBER_OF_PROCESSORS|ALLUSERSPROFILE"
    r"|(COMMON)?PROGRAM(DATA|FILES|FILES\(X86\)|W6432)|WINE[A-Z0-9]+"
    r"|(LOCAL)?APPDATA|PYTHON[A-Z0-9]+|VIRTUAL_ENV(_PROMPT)?|CONDA_(PREFIX|DEFAULT_ENV)"
)
PUBLIC_SETTING = re.compile(
    r"MODEL_(NAME\w*|BASE_URL|MAX_TOKENS|TIMEOUT|MAX_CALLS)|OPENAI_(BASE_URL|API_BASE)"
    r"|LANG(SMITH|CHAIN)_ENDPOINT|COURSE_DEBUG"
)
# What a client reads by itself: a provider's settings, proxies and certificates.
FOR_A_CLIENT = re.compile(
    r"(MODEL|OPENAI|ANTHROPIC|AWS|AZURE|GIGACHAT|GOOGLE|OLLAMA|YC)_\w+|\w+_(BASE_URL|API_BASE)"
    r"|(?i:\w+_proxy)|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE"
)
# Its value is an address, perhaps with no scheme, as in HTTPS_PROXY=ivan:password@host.
_ADDRESS = re.compile(r"(?i)\w+_(PROXY|BASE_URL|API_BASE)|(AZURE|LANG)\w+_ENDPOINT|OLLAMA_HOST")
_LOGIN = re.compile(r"(?<=//)[^/\s]+(?=@)")
_LOGIN_WITH_PASSWORD = re.compile(r"(?<=://)[^/\s:]*:[^/\s]+(?=@)")

_remembered: dict[str, str] = {}  # each secret, and the name of its variable
_keys: set[str] = set()  # the provider's, however short
_model_files: set[str] = set()


def remember_key(key: str) -> None:
    """Hide the provider's key in messages from now on, however short it is."""
    _keys.add(key.strip())


def remember_secret(value: str, name: str) -> None:
    """Hide this value everywhere from now on, also where no variable holds it."""
    if len(value) >= SECRET_LENGTH:
        _remembered.setdefault(value, name)


def remember_secrets(sources: Iterable[bytes]) -> None:
    """Go on hiding the keys that are in the environment now, and what a script's files name."""
    _remembered.update(_in_environment(tuple(os.environ.items()), tuple(named_in(sources))))


def named_in(sources: Iterable[bytes]) -> list[str]:
    """Return the variables of the environment whose names stand in these files."""
    words = {word.decode() for source in sources for word in re.findall(rb"\w+", source)}
    return [name for name in os.environ if name in words]


def remember_model(name: str) -> None:
    """Hide the folders in a model's name from now on: a local server may name it by its file."""
    if re.match(r"[/~\\]|\.\.?[/\\]|[A-Za-z]:[/\\]", name):
        _model_files.add(name)


def known_secrets() -> dict[str, str]:
    """Return each value to hide, with the name of its variable."""
    return _remembered | _in_environment(tuple(os.environ.items()))


def holds_a_secret(name: str, value: str) -> bool:
    """Tell whether a variable would be hidden if a script named it."""
    return bool(_in_environment(((name, value),), (name,)))


def secrets_in(text: str) -> list[str]:
    """Return the names of the variables whose values `hide_secrets` would hide in the text."""
    secrets = known_secrets()
    return sorted({secrets[value] for value in secrets if re.search(_as_pattern(value), text)})


def hide_secrets(value: Any) -> Any:
    """Return a text, or JSON data, with every secret in it hidden."""
    file_names = {path: PureWindowsPath(path).name for path in _model_files}
    replacements = dict.fromkeys(known_secrets(), HIDDEN) | file_names
    replacements |= {repr(old)[1:-1]: new for old, new in replacements.items()}
    longest_first = sorted(replacements, key=len, reverse=True)  # one may be a part of another
    pattern = re.compile("|".join(map(_as_pattern, longest_first)))

    def hide(item: object) -> object:
        if isinstance(item, dict):
            return {hide_in_key(key): hide(inner) for key, inner in item.items()}
        if isinstance(item, list):
            return [hide(inner) for inner in item]
        if not isinstance(item, str):
            return item
        if replacements:
            item = pattern.sub(lambda found: replacements[found[0]], item)
        return hide_logins(item)

    def hide_in_key(key: object) -> object:  # a password may be "name", which a tool call needs
        return key if len(str(key)) < SECRET_LENGTH else hide(key)

    return hide(value)


def hide_logins(text: str) -> str:
    return _LOGIN_WITH_PASSWORD.sub(HIDDEN, text)


def redact(text: str) -> str:
    """Return a message for the screen, with even a short key hidden: a server may quote it."""
    text = hide_secrets(text)
    in_environment = {value.strip() for n, value in os.environ.items() if n.endswith("_API_KEY")}
    for key in filter(None, _keys | in_environment):
        text = re.sub(_as_pattern(key), HIDDEN, text)
    return text


@functools.lru_cache(maxsize=4)
def _in_environment(
    variables: tuple[tuple[str, str], ...], named: tuple[str, ...] = ()
) -> dict[str, str]:
    """Return the secrets in the variables that a script is given: a client's, keys, and `named`."""
    model = dict(variables).get("MODEL_NAME", "")
    found: dict[str, str] = {}
    for name, value in variables:
        is_named, is_address = name in named, bool(_ADDRESS.fullmatch(name))
        is_public = SYSTEM_VARIABLE.fullmatch(name) or PUBLIC_SETTING.fullmatch(name)
        secrets = []
        if is_named or is_address or FOR_A_CLIENT.fullmatch(name):
            address = f"//{value.strip()}" if is_address and "//" not in value else value.strip()
            least = PASSWORD_LENGTH if is_named or is_address else SECRET_LENGTH
            secrets = [item for item in _in_address(address, is_address) if len(item) >= least]
        if (
            NAMED_LIKE_A_KEY.fullmatch(name) or (is_named and not is_public)
        ) and value not in model:
            least = PASSWORD_LENGTH if is_named and name.endswith("PASSWORD") else SECRET_LENGTH
            if len(value.strip()) >= least:
                secrets.append(value.strip())
        found |= dict.fromkeys(secrets, name)
    return found


def _in_address(address: str, with_query: bool) -> Iterator[str]:
    for login in _LOGIN.findall(address):
        password = login.split(":", maxsplit=1)[-1]
        if ":" in login or len(login) >= SECRET_LENGTH:  # not the `git` of ssh://git@host
            as_header = base64.b64encode(unquote(login).encode(errors="replace")).decode()
            yield from (login, password, unquote(password), as_header)
    if with_query and (query := address.partition("?")[2]):
        yield query
        for parameter, text in parse_qsl(query):  # a server may quote one by itself
            if NAMED_LIKE_A_KEY.fullmatch(parameter.replace("-", "_")):
                yield text


def _as_pattern(secret: str) -> str:
    if len(secret) >= SECRET_LENGTH:
        return re.escape(secret)
    return rf"(?<!\w){re.escape(secret)}(?!\w)"
