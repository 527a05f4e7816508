"""Tells when two solutions are the same code, apart from names, comments and layout."""

import ast
import hashlib
import warnings
from collections.abc import Iterable

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler)


def fingerprint(sources: Iterable[bytes]) -> str:
    """Return nothing for code that is empty or does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            shapes = sorted(filter(None, (_shape(ast.parse(source)) for source in sources)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ""
    # The letter keeps a spreadsheet from reading a number.
    return f"c{hashlib.sha256(repr(shapes).encode()).hexdigest()[:12]}" if shapes else ""


def _shape(tree: ast.Module) -> str:
    """Dump the tree without its layout, and with a number for each name that the author chose."""
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_layout(statement)]
    chosen = filter(None, map(_name_defined_by, ast.walk(tree)))
    numbers = {name: str(number) for number, name in enumerate(dict.fromkeys(chosen))}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = numbers.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = numbers[node.arg]
        elif isinstance(node, _DEFINITIONS) and node.name:
            node.name = numbers[node.name]
        elif isinstance(node, ast.Attribute):  # these two may be the author's or a library's
            node.attr = ""
        elif isinstance(node, ast.keyword):
            node.arg = ""
    return ast.dump(tree) if tree.body else ""


def _name_defined_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return node.id
    if isinstance(node, ast.arg):
        return node.arg
    return node.name if isinstance(node, _DEFINITIONS) else None


def _is_layout(statement: ast.AST) -> bool:
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_text or isinstance(statement, ast.Import | ast.ImportFrom | ast.Pass)
