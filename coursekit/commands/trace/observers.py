"""Finds a middleware of the user's that only watches, and stands too early to see the request."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from typing import Any

from coursekit.harness.recording import Layer, Recording, is_dynamic_prompt, is_users

# A body with any of these may act on another run: retry, limit, edit or answer by itself.
_ACTS = (ast.Try, ast.Raise, ast.While)


def early_observers(record: Recording) -> Iterator[tuple[str, str]]:
    """Yield each such middleware with the last editor after it."""
    hooks = [[e for e in run.events if isinstance(e, Layer)] for run in record.runs]
    chains = [call.layers for call in record.calls] + [c for h in hooks for c in _chains(h)]
    acted = {(id(x.middleware), x.hook) for chain in chains for x in chain if x.edits}
    for visit in (visit for run in record.runs for visit in run.visits):
        passed_on = len(visit.results) == 1 and visit.returned in (..., *visit.results)
        if visit.overrides or not passed_on:
            acted.add((id(visit.middleware), ""))
    found = {}
    for chain in chains:
        for index, layer in enumerate(chain):
            later = [
                item
                for item in chain[index + 1 :]
                if item.before != item.after or not item.hook and item.edits
            ]
            if later and (id(layer.middleware), layer.hook) not in acted:
                found[layer.name, later[-1].name] = layer
    yield from (names for names, layer in found.items() if _only_watches(layer))


def _chains(hooks: list[Layer]) -> Iterator[list[Layer]]:
    """Split a run's hooks into rounds. After-hooks run in reverse, so they are left out."""
    chain: list[Layer] = []
    for layer in hooks:
        if chain and (layer.hook != chain[0].hook or layer.middleware is chain[0].middleware):
            yield chain
            chain = []
        chain += [layer] * layer.hook.startswith("before")
    yield chain


def _only_watches(layer: Layer) -> bool:
    """It did nothing in this recording. Its source tells whether it could have."""
    if not is_users(layer.middleware) or is_dynamic_prompt(layer.middleware):
        return False
    hook = layer.hook or "wrap_model_call"
    methods = [vars(type(layer.middleware)).get(name) for name in (hook, f"a{hook}")]
    try:
        source = inspect.getsource(_undecorated(next(filter(None, methods))))
        nodes = list(ast.walk(ast.parse(textwrap.dedent(source))))
    except (OSError, TypeError, SyntaxError, StopIteration):
        return False
    returns = [
        n for n in nodes if isinstance(n, ast.Return) and n.value and ast.unparse(n.value) != "None"
    ]
    acts = any(isinstance(n, _ACTS) or getattr(n, "attr", "") == "override" for n in nodes)
    return not acts and len(returns) <= (0 if layer.hook else 1)


def _undecorated(method: Any) -> Any:
    return inspect.getclosurevars(method).nonlocals.get("func", method)
