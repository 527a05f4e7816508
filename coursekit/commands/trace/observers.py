"""Finds a middleware of the user's that only watches, and stands too early to see the request."""

import ast
import inspect
import re
import textwrap

from coursekit.observe.journal import Journal, Layer, is_dynamic_prompt, is_user_defined

# A body with any of these may act on another run: retry, limit, edit or answer by itself.
_ACTS = (ast.Try, ast.Raise, ast.While)


def early_observers(journal: Journal) -> list[tuple[str, str]]:
    """Return each such middleware with the last editor after it."""
    chains = [call.layers for call in journal.calls]
    chains += [chain for run in journal.runs for chain in _rounds(run.hooks)]
    acted = {(id(layer.middleware), layer.hook) for c in chains for layer in c if layer.edits}
    for visit in (visit for run in journal.runs for visit in run.visits):
        passed_on = len(visit.results) == 1 and visit.returned in (..., *visit.results)
        if visit.overrides or visit.edited_answer or not passed_on:
            acted.add((id(visit.middleware), ""))
    found = {}
    for chain in chains:
        for index, layer in enumerate(chain):
            editors = [later for later in chain[index + 1 :] if _edits_the_request(later)]
            if editors and (id(layer.middleware), layer.hook) not in acted:
                found[layer.name, editors[-1].name] = layer
    return [names for names, layer in found.items() if _only_watches(layer)]


def _edits_the_request(layer: Layer) -> bool:
    return layer.before != layer.after if layer.hook else layer.edits


def _rounds(hooks: list[Layer]) -> list[list[Layer]]:
    """Split a run's hooks into rounds. After-hooks run in reverse, so they are left out."""
    rounds: list[list[Layer]] = [[]]
    for layer in hooks:
        last = rounds[-1]
        if last and (layer.hook != last[0].hook or layer.middleware is last[0].middleware):
            rounds.append([])
        if layer.hook.startswith("before"):
            rounds[-1].append(layer)
    return rounds


def _only_watches(layer: Layer) -> bool:
    """Tell from its source that a middleware which did nothing this time never could."""
    if not is_user_defined(layer.middleware) or is_dynamic_prompt(layer.middleware):
        return False
    hook, defined = layer.hook or "wrap_model_call", vars(type(layer.middleware))
    try:
        method = defined.get(hook) or defined[f"a{hook}"]
        undecorated = inspect.getclosurevars(method).nonlocals.get("func", method)
        nodes = list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(undecorated)))))
    except (OSError, TypeError, SyntaxError, KeyError):
        return False
    if any(isinstance(node, _ACTS) or getattr(node, "attr", "") == "override" for node in nodes):
        return False
    if _touches_the_answer(nodes):
        return False
    returned = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    values = [value for value in returned if ast.unparse(value) != "None"]
    return len(values) <= (0 if layer.hook else 1)


def _touches_the_answer(nodes: list[ast.AST]) -> bool:
    """Look for an assignment such as `response.result[0].content = ...`."""
    stored = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    return any(re.search(r"\.(content|result|tool_calls)\b", ast.unparse(node)) for node in stored)
