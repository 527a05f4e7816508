"""Finds and parses `.env`. Its packages are imported late, so `doctor` can report their lack."""

import io
import os
import re
import shlex
import sys
from collections.abc import Collection
from pathlib import Path

from coursekit.base.errors import ROOT, SettingsError, warn
from coursekit.base.secrets import HIDDEN, holds_a_secret
from coursekit.base.text import decode

# What comes along when a value is pasted from a page, or set with quotes in cmd.exe.
WRAPPING = " \t\r\n\u00a0\u200b\ufeff\"'«»“”‘’"


def find_env_file() -> Path | None:
    """Look beside the script, in the working directory and above it, then above the script."""
    if os.environ.get("PYTHON_DOTENV_DISABLED", "").lower() in ("1", "true", "t", "yes", "y"):
        return None
    beside, here = _near()
    folders = [beside, here, *here.parents, *beside.parents]
    for folder in folders:
        if (folder / ".env").is_file():
            return folder / ".env"
    for folder in folders:
        if (folder / ".env.txt").is_file():
            warn(f"Внимание: файл {folder / '.env.txt'} не читается, переименуйте его в .env.")
            break
    return None


def read_env_file(path: Path, settings: Collection[str]) -> dict[str, str]:
    """Return the variables that have a value. No message quotes a line: it may hold a key.

    A file in a folder above, with no word of a model, is another project's: its faults pass.
    """
    text = ""
    try:
        text = _text_of(path)
        return _parse(text, path, settings)
    except SettingsError:
        if path.parent in (*_near(), ROOT) or "MODEL_" in text.upper():
            raise
        return {}


def without_secrets(data: bytes) -> str:
    """Return the file's variables with `***` for each secret. A comment may hold an old key."""
    from dotenv import dotenv_values

    values = dotenv_values(stream=io.StringIO(str(decode(data) or "")), interpolate=False)
    lines = [
        f"{name}={HIDDEN if holds_a_secret(name, value) else shlex.quote(value)}\n"
        for name, value in values.items()
        if value is not None
    ]
    return "".join(lines)


def script_path() -> Path:
    """Return the running script; in a notebook or a shell, a name in the working directory."""
    script = Path(sys.argv[0]).resolve()
    return script if script.is_file() else Path.cwd() / "-"


def _near() -> tuple[Path, Path]:
    return script_path().parent, Path.cwd()


def _text_of(path: Path) -> str:
    try:
        decoded = decode(path.read_bytes())
    except OSError as error:
        raise SettingsError(
            f"файл {path} не открывается: {error.strerror}.", "проверьте права на файл."
        ) from None
    if decoded is None or "\0" in str(decoded):
        cause = f"файл {path} не похож на текст или сохранён в UTF-16 без BOM."
        raise SettingsError(cause, "сохраните его в кодировке UTF-8.")
    return str(decoded)


def _parse(text: str, path: Path, settings: Collection[str]) -> dict[str, str]:
    """Do the two steps of `dotenv_values`, which by itself skips a faulty line."""
    from dotenv.main import resolve_variables
    from dotenv.parser import parse_stream

    seen: dict[str, str | None] = {}
    pairs = []
    for binding in parse_stream(io.StringIO(text, newline=None)):
        name, source = binding.key, binding.original.string
        blank_lines = source[: len(source) - len(source.lstrip())].count("\n")
        # A bare DEBUG is a flag. Any other bare word is a key or a setting that lost its half.
        spelling = r"[A-Z_]+" if binding.value is None else r"[A-Za-z_][\w.-]*"
        well_formed = name is None or re.fullmatch(spelling, name, re.ASCII)
        halved = name in settings and binding.value is None
        if binding.error or not well_formed or halved:
            number = binding.original.line + blank_lines
            raise SettingsError(
                f"не удалось разобрать строку {number} в файле {path}.",
                "запишите её как ИМЯ=значение: имя латиницей, кавычки парные. "
                "Комментарий начинается с #.",
            )
        if name is None:
            continue
        pairs.append((name, binding.value))
        if seen.setdefault(name, binding.value) != binding.value:
            warn(f"Внимание: {name} задана в .env не один раз, действует последнее значение.")
    values = resolve_variables(pairs, override=True)
    cleaned = {name: (value or "").strip(WRAPPING) for name, value in values.items()}
    return {name: value for name, value in cleaned.items() if value}
