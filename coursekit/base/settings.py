"""The five settings: where each comes from, and whether they can work."""

import contextlib
import difflib
import ipaddress
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from coursekit.base import keys
from coursekit.base.env_file import WRAPPING, find_env_file, read_env_file
from coursekit.base.errors import SettingsError
from coursekit.base.process import warn
from coursekit.base.text import one_line

NAME, ADDRESS, KEY = "MODEL_NAME", "MODEL_BASE_URL", "OPENAI_API_KEY"
MAX_TOKENS, TIMEOUT = "MODEL_MAX_TOKENS", "MODEL_TIMEOUT"
VARIABLES = (NAME, ADDRESS, KEY, MAX_TOKENS, TIMEOUT)
OFFLINE = "offline"
# Long enough for 1024 tokens from a small model on a laptop's processor.
DEFAULT_TIMEOUT = 120.0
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

    @property
    def offline(self) -> bool:
        return self.name.lower() == OFFLINE or not (self.name or self.base_url)

    def key_to_send(self) -> str:
        """Return the key for `base_url`, or for OpenAI itself if there is no address."""
        if not self.api_key and is_local(self.base_url):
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
    """Merge the environment and `.env`. An empty value counts as none."""
    path = find_env_file()
    in_file = read_env_file(path)
    in_shell = {name: value for name in VARIABLES if (value := _from_shell(name))}
    for source in (in_file, in_shell):
        keys.remember(source.get(KEY, ""))
    values = {name: in_file[name] for name in VARIABLES if name in in_file} | in_shell
    # By value, because `.env` may have been copied into the environment already.
    from_file = {name for name, value in values.items() if in_file.get(name) == value}

    if ADDRESS in from_file and KEY in in_shell and KEY not in from_file:
        warn(f"Внимание: {KEY} из окружения пропущен: с адресом из .env идёт только ключ из .env.")
        del values[KEY]
        if KEY in in_file:
            values[KEY] = in_file[KEY]
            from_file.add(KEY)
    if overridden := [name for name in values if name in in_file and name not in from_file]:
        warn(f"Внимание: {', '.join(overridden)} берётся из окружения, а не из .env.")
    unset = [name for name in VARIABLES if name not in values]
    for name in sorted(in_file.keys() - set(VARIABLES)):
        for meant in difflib.get_close_matches(name.upper(), unset, n=1, cutoff=0.88):
            warn(f"Внимание: в .env есть {name}, но нет {meant}. Это не опечатка?")
    return Sources(path, values, from_file)


def load_settings(model_name: str | None = None) -> Settings:
    """Return checked settings. `model_name` replaces MODEL_NAME, unless that says `offline`."""
    forced_offline = OFFLINE in (_from_shell(NAME).lower(), model_name)
    try:
        sources = read_sources()
    except SettingsError:
        if not forced_offline:
            raise
        return Settings(OFFLINE)
    values = sources.values
    max_tokens = _positive(values, MAX_TOKENS, int)
    if forced_offline or values.get(NAME, "").lower() == OFFLINE:
        return Settings(OFFLINE, max_tokens=max_tokens)
    settings = Settings(
        name=model_name or values.get(NAME, ""),
        base_url=clean_address(values.get(ADDRESS, "")),
        api_key=values.get(KEY, ""),
        max_tokens=max_tokens,
        timeout=_positive(values, TIMEOUT, float),
    )
    if settings.offline and KEY in sources.from_file:
        warn(f"Внимание: в .env есть {KEY}, но нет {NAME}, поэтому ключ не используется.")
    return settings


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


def is_local(address: str) -> bool:
    """Tell whether the address is on this computer."""
    host = urlsplit(address).hostname or ""
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return ip.is_loopback or ip.is_unspecified


def _from_shell(name: str) -> str:
    return os.environ.get(name, "").strip(WRAPPING)


def _positive(values: dict[str, str], name: str, kind: type[Number]) -> Number | None:
    if name not in values:
        return None
    with contextlib.suppress(ValueError):
        # The upper bound keeps out infinity, and waits that a socket cannot count.
        if 0 < (number := kind(values[name])) <= 2_000_000:
            return number
    raise SettingsError(
        f"значение {name} не подходит: «{one_line(values[name], 40)}».",
        "впишите целое число от 1 до 2000000, без пробелов и единиц, или удалите эту строку.",
    )
