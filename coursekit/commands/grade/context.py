"""Finds the role and the project in a run's context, whatever its fields are called."""

import copy
import dataclasses
from enum import Enum

ROLES = ("viewer", "editor")
OTHER_PROJECT = "Подставной"


def role_of(context: object) -> str | None:
    for value in _fields(context).values():
        if role := _role(value):
            return role
    return None


def projects_of(context: object) -> list[str]:
    """Return the text of every field but the role: any of them may be the project's name."""
    values = [value for value in _fields(context).values() if value and not _role(value)]
    return [str(value.value if isinstance(value, Enum) else value) for value in values]


def swapped(context: object) -> object:
    """Return a copy with the other role and another project."""
    values = {name: _other(value) for name, value in _fields(context).items()}
    if isinstance(context, dict):
        return values
    context = copy.copy(context)
    for name, value in values.items():
        object.__setattr__(context, name, value)  # it may be frozen
    return context


def _other(value: object) -> object:
    role = _role(value)
    if isinstance(value, Enum):
        return next((item for item in type(value) if _role(item) not in (None, role)), value)
    if not isinstance(value, str):
        return value
    if not role:
        return OTHER_PROJECT
    other = "editor" if role == "viewer" else "viewer"
    if value.isupper():
        return other.upper()
    return other.title() if value.istitle() else other


def _role(value: object) -> str | None:
    names = (value.name, value.value) if isinstance(value, Enum) else (value,)
    return next((n.lower() for n in names if isinstance(n, str) and n.lower() in ROLES), None)


def _fields(context: object) -> dict[str, object]:
    if dataclasses.is_dataclass(context):
        return {item.name: getattr(context, item.name) for item in dataclasses.fields(context)}
    return context if isinstance(context, dict) else getattr(context, "__dict__", {})
