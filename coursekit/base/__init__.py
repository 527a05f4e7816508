"""Errors, text, settings, `.env`, and what a script's start changes in its process."""

import sys

# Every entry imports this file first, and the rest of the code cannot even load on an old Python.
if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(
        f"Ошибка: это Python {sys.version_info[0]}.{sys.version_info[1]}, а нужен 3.11 или новее. "
        "Установите его с python.org и создайте виртуальное окружение заново."
    )
