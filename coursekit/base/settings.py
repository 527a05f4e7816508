"""The settings: where each comes from, and whether they can work."""

import contextlib
import difflib
import ipaddress
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from coursekit.base.env_file import WRAPPING, find_env_file, read_env_file
from coursekit.base.environment import export, shell_variables
from coursekit.base.errors import SettingsError, warn
from coursekit.base.secrets import remember_key, remember_secret
from coursekit.base.text import Json, one_line

NAME, ADDRESS, KEY = "MODEL_NAME", "MODEL_BASE_URL", "OPENAI_API_KEY"
MAX_TOKENS, TIMEOUT, MAX_CALLS = "MODEL_MAX_TOKENS", "MODEL_TIMEOUT", "MODEL_MAX_CALLS"
VARIABLES = (NAME, ADDRESS, KEY, MAX_TOKENS, TIMEOUT, MAX_CALLS)
# OpenAI's client reads these by itself, in this order, when it is given no address.
OPENAI_ADDRESSES = ("OPENAI_API_BASE", "OPENAI_BASE_URL")
# LangSmith obeys the first of these that is set.
TRACING = ("LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2", "LANGSMITH_TRACING", "LANGCHAIN_TRACING")
OFFLINE = "offline"
# Long enough for 1024 tokens from a small model on a laptop's processor.
DEFAULT_TIMEOUT = 120.0
# create_agent's own limit allows about 5,000 paid requests.
DEFAULT_MAX_CALLS = 12
# The client refuses to start without a key, even for a server that ignores it.
NO_KEY = "no-key"

Number = TypeVar("Number", int, float)


@dataclass(frozen=True)
class Settings:
    name: str = ""
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    max_tokens: int | None = None
    timeout: float | None = None
    openai_url: str = ""  # from OPENAI_ADDRESSES; it selects no provider
    is_blank: bool = False  # no name, address or key is set

    @property
    def offline(self) -> bool:
        return self.name.lower() == OFFLINE or not (self.name or self.base_url)

    def with_token_limit(self, options: Json) -> Json:
        """Return a script's options for a model, with MODEL_MAX_TOKENS in place of its limit."""
        if not self.max_tokens:
            return options
        others = {name: options[name] for name in options if name != "max_completion_tokens"}
        return others | {"max_tokens": self.max_tokens}

    def key_to_send(self) -> str:
        """Return the key for `base_url`, or for OpenAI itself if there is no address."""
        if not self.api_key and is_local(self.base_url, or_private=True):
            return NO_KEY
        if not self.api_key:
            host = urlsplit(self.base_url).hostname or "api.openai.com"
            raise SettingsError(
                f"серверу {host} нужен ключ, а {KEY} не задан.",
                f"впишите {KEY} в .env. С адресом из .env используется только ключ из .env.",
            )
        if not all("!" <= char <= "~" for char in self.api_key):
            raise SettingsError(
                f"в {KEY} есть русские буквы, пробелы или невидимые знаки.",
                "скопируйте ключ из кабинета провайдера заново, целиком.",
            )
        return self.api_key


@dataclass(frozen=True)
class Sources:
    """The settings as they were written, before any check."""

    env_file: Path | None
    values: dict[str, str] = field(repr=False)
    from_file: set[str]


def read_sources() -> Sources:
    """Merge the environment and `.env`, read anew each time. An empty value counts as none.

    The file's variables are exported, for other providers' keys and a script's own use.
    """
    path = find_env_file()
    in_file = read_env_file(path, VARIABLES) if path else {}
    shell = {name: value.strip(WRAPPING) for name, value in shell_variables().items()}
    # What differs from the file wins. An equal value may be the file's, loaded by the script.
    shell = {name: value for name, value in shell.items() if value not in ("", in_file.get(name))}
    for source in (in_file, shell):
        remember_key(source.get(KEY, ""))
        remember_secret(source.get(KEY, ""), KEY)
    exports: dict[str, str | None] = {k: v for k, v in in_file.items() if k not in shell}
    if KEY in shell and exports.keys() & {ADDRESS, *OPENAI_ADDRESSES}:
        warn(f"Внимание: {KEY} из окружения пропущен: с адресом из .env идёт только ключ из .env.")
        exports[KEY] = in_file.get(KEY)
    export(exports)

    merged = shell | exports
    values = {k: value for k in (*VARIABLES, *OPENAI_ADDRESSES) if (value := merged.get(k))}
    if overridden := [name for name in values if name in in_file and name not in exports]:
        warn(f"Внимание: {', '.join(overridden)} берётся из окружения, а не из .env.")
    _warn_of_typos(in_file, unset=[name for name in VARIABLES if name not in values])
    if notice := tracing_notice():
        warn(f"Внимание: {notice}")
    return Sources(path, values, values.keys() & exports.keys())


def load_settings(model_name: str | None = None) -> Settings:
    """Return checked settings. `model_name` replaces MODEL_NAME, unless that says `offline`."""
    try:
        sources = read_sources()
    except SettingsError as error:
        if OFFLINE not in (_from(os.environ, NAME).lower(), model_name):
            raise
        warn(f"Внимание: {error}")
        return Settings(OFFLINE)
    values = sources.values
    max_tokens = _positive(values, MAX_TOKENS, int)
    _positive(values, MAX_CALLS, int)
    if OFFLINE in (values.get(NAME, "").lower(), model_name):
        return Settings(OFFLINE, max_tokens=max_tokens)
    settings = Settings(
        name=model_name or values.get(NAME, ""),
        base_url=clean_address(values.get(ADDRESS, "")),
        api_key=values.get(KEY, ""),
        max_tokens=max_tokens,
        timeout=_positive(values, TIMEOUT, float),
        openai_url=_from(values, *OPENAI_ADDRESSES),
        is_blank=not _from(values, NAME, ADDRESS, KEY),
    )
    if settings.offline and KEY in sources.from_file:
        warn(f"Внимание: в .env есть {KEY}, но нет {NAME}, поэтому ключ не используется.")
    return settings


def max_calls() -> int:
    """Return how many requests in a row may call tools."""
    return _positive(os.environ, MAX_CALLS, int) or DEFAULT_MAX_CALLS


def tracing_notice() -> str:
    """Say where LangChain uploads every request, if it does."""
    switch = next((name for name in TRACING if os.environ.get(name, "").strip()), "")
    if os.environ.get(switch) != "true":
        return ""
    address = _from(os.environ, "LANGSMITH_ENDPOINT", "LANGCHAIN_ENDPOINT")
    return (
        f"задано {switch}=true, поэтому промпты и ответы уходят в LangSmith, на "
        f"{one_line(address or 'https://api.smith.langchain.com')}. Не нужно — уберите переменную."
    )


def clean_address(address: str) -> str:
    """Return the address as the client wants it. Errors do not quote it: it may be a key."""
    if not address:
        return ""
    try:
        url = urlsplit(address)
        valid = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        valid = False
    if not valid or " " in address or not address.isprintable():
        raise SettingsError(
            f"{ADDRESS} не похож на адрес сервера.",
            "начните его с https:// или http:// и проверьте порт и пробелы. "
            "Пример: http://localhost:11434/v1",
        )
    return address.rstrip("/").removesuffix("/chat/completions")


def is_local(address: str, or_private: bool = False) -> bool:
    """Tell whether the address is on this computer, or else in its private network."""
    host = urlsplit(address).hostname or ""
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or (or_private and host == "host.docker.internal")
    return ip.is_loopback or ip.is_unspecified or (or_private and ip.is_private)


def _warn_of_typos(in_file: Mapping[str, str], unset: list[str]) -> None:
    for name in sorted(in_file.keys() - set(VARIABLES)):
        if meant := difflib.get_close_matches(name.upper(), unset, n=1, cutoff=0.88):
            warn(f"Внимание: в .env есть {name}, но нет {meant[0]}. Это не опечатка?")


def _from(values: Mapping[str, str], *names: str) -> str:
    """Return the first of these variables that has a value."""
    for name in names:
        if value := values.get(name, "").strip(WRAPPING):
            return value
    return ""


def _positive(values: Mapping[str, str], name: str, kind: type[Number]) -> Number | None:
    if not (text := _from(values, name)):
        return None
    with contextlib.suppress(ValueError):
        # The upper bound keeps out infinity, and waits that a socket cannot count.
        if 0 < (number := kind(text)) <= 2_000_000:
            return number
    raise SettingsError(
        f"значение {name} не подходит: «{one_line(text, 40)}».",
        "впишите целое число от 1 до 2000000, без пробелов и единиц, или удалите эту строку.",
    )
