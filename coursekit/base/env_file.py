"""Finds and reads `.env`."""

import contextlib
import io
import os
import re
import sys
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from coursekit.base.errors import SettingsError
from coursekit.base.process import warn
from coursekit.base.text import decode

# What comes along when a value is pasted from a page, or set with quotes in cmd.exe.
WRAPPING = " \t\r\n\u00a0\u200b\ufeff\"'«»“”‘’"


def find_env_file() -> Path | None:
    """Look beside the script, in the working directory and above it, then above the script."""
    if os.environ.get("PYTHON_DOTENV_DISABLED", "").lower() in ("1", "true", "t", "yes", "y"):
        return None
    here = Path.cwd()
    script = Path(sys.argv[0]).resolve()
    beside = script.parent if script.is_file() else here
    folders = [beside, here, *here.parents, *beside.parents]
    for folder in folders:
        if (folder / ".env").is_file():
            return folder / ".env"
    for folder in folders:
        if (folder / ".env.txt").is_file():
            warn(f"Внимание: файл {folder / '.env.txt'} не читается, переименуйте его в .env.")
            break
    return None


def read_env_file(path: Path | None) -> dict[str, str]:
    """Return the variables that have a value. No message quotes a line: it may hold a key."""
    if path is None:
        return {}
    try:
        decoded = decode(path.read_bytes())
    except OSError as error:
        raise SettingsError(
            f"файл {path} не открывается: {error.strerror}.", "проверьте права на файл."
        ) from None
    if decoded is None:
        raise SettingsError(f"файл {path} не похож на текст.", "сохраните его в кодировке UTF-8.")
    text = str(decoded)
    _check_lines(text, path)
    values = dotenv_values(stream=io.StringIO(text, newline=None))
    cleaned = {name: (value or "").strip(WRAPPING) for name, value in values.items()}
    return {name: value for name, value in cleaned.items() if value}


def export_env_file() -> None:
    """Copy `.env` into the environment, for other providers' keys and a script's own use."""
    # A faulty file is reported when a model is built from it.
    with contextlib.suppress(SettingsError):
        for name, value in read_env_file(find_env_file()).items():
            os.environ.setdefault(name, value)


def _check_lines(text: str, path: Path) -> None:
    seen: dict[str, str | None] = {}
    for binding in parse_stream(io.StringIO(text, newline=None)):
        name, source = binding.key, binding.original.string
        blank_lines = source[: len(source) - len(source.lstrip())].count("\n")
        number = binding.original.line + blank_lines
        well_formed = name is None or (
            re.fullmatch(r"[A-Za-z_][\w.-]*", name, re.ASCII) and binding.value is not None
        )
        if binding.error or not well_formed or "\0" in source:
            raise SettingsError(
                f"не удалось разобрать строку {number} в файле {path}.",
                "запишите её как ИМЯ=значение: имя латиницей, кавычки парные. "
                "Комментарий начинается с #.",
            )
        if name and seen.setdefault(name, binding.value) != binding.value:
            warn(f"Внимание: {name} задана в .env не один раз, действует последнее значение.")
