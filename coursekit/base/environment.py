"""Changes to the environment's variables, made so that they can be undone."""

import contextlib
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping

from coursekit.base.secrets import FOR_A_CLIENT, HIDDEN, NAMED_LIKE_A_KEY, SYSTEM_VARIABLE, named_in

# For a script that wants these set. There is no network to use them on.
PLACEHOLDERS = {"MODEL_BASE_URL": "http://localhost/v1", "OPENAI_API_KEY": HIDDEN}

# What `export` did to each variable: the value that it found, and the one that it left.
_exported: dict[str, tuple[str | None, str | None]] = {}


def shell_variables() -> dict[str, str]:
    """Return the environment as it would be without `export`."""
    variables: dict[str, str | None] = dict(os.environ)
    for name, (found, left) in _exported.items():
        if variables.get(name) == left:
            variables[name] = found
    return {name: value for name, value in variables.items() if value is not None}


def export(values: Mapping[str, str | None]) -> None:
    """Set these variables, or remove those that are None, in place of the previous export."""
    shell = shell_variables()
    _assign({name: shell.get(name) for name in _exported} | dict(values))
    _exported.clear()
    for name, value in values.items():
        # An equal value came from the same file, through a script's own `load_dotenv`.
        _exported[name] = None if shell.get(name) == value else shell.get(name), value


@contextlib.contextmanager
def environment(**values: str | None) -> Iterator[None]:
    """Set or remove variables for the block, and afterwards undo every change made in it."""
    saved, exported = dict(os.environ), dict(_exported)
    try:
        _assign(values)
        yield
    finally:
        _assign(dict.fromkeys(os.environ) | saved)
        _exported.clear()
        _exported.update(exported)


def whole_environment(variables: Mapping[str, str]) -> contextlib.AbstractContextManager[None]:
    """Have these variables and no others for the block."""
    return environment(**dict.fromkeys(os.environ) | dict(variables))


def child_environment(live_sources: Iterable[bytes] | None = None) -> dict[str, str]:
    """Return what someone else's script may see. One that runs on a provider gets more."""
    names = [name for name in os.environ if SYSTEM_VARIABLE.fullmatch(name)]
    if live_sources is not None:
        names += filter(FOR_A_CLIENT.fullmatch, os.environ)
        names += filter(NAMED_LIKE_A_KEY.fullmatch, os.environ)
        names += named_in(live_sources)
    return {name: os.environ[name] for name in names} | {"PYTHON_DOTENV_DISABLED": "1"}


def offline_environment() -> contextlib.AbstractContextManager[None]:
    """Select the offline model, with the system's variables alone."""
    return whole_environment(child_environment() | {"MODEL_NAME": "offline"})


def _assign(values: Mapping[str, str | None]) -> None:
    changed = {name: value for name, value in values.items() if os.environ.get(name) != value}
    for name, value in changed.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    if "TZ" in changed and hasattr(time, "tzset"):
        time.tzset()
    if changed:  # LangSmith keeps the values that it saw first, in the versions that have this
        with contextlib.suppress(KeyError, AttributeError):
            sys.modules["langsmith.utils"].get_env_var.cache_clear()
