"""Errors that carry a fix.

`str(error)` is the cause in one line, and `error.advice` is what to do about it.
"""

from typing import TypeVar

E = TypeVar("E", bound=BaseException)


def advise(error: E, advice: str) -> E:
    """Attach the fix to any exception; it is then reported without a traceback."""
    vars(error)["advice"] = advice
    return error


class SettingsError(ValueError):
    """The settings cannot work."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(cause)
        self.advice = advice


class UnusableInput(Exception):
    """A command was given a file or a name that it cannot use."""
