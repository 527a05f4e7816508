"""Tells when two solutions are the same code, apart from names, comments and layout."""

import ast
import hashlib
import warnings
from collections.abc import Iterable

_NAMED = {ast.Name: "id", ast.Attribute: "attr", ast.arg: "arg", ast.keyword: "arg"}
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler)


def fingerprint(sources: Iterable[bytes]) -> str | None:
    """Return None for code that is empty or does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            shapes = sorted(filter(None, (_shape(ast.parse(source)) for source in sources)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return hashlib.sha256(repr(shapes).encode()).hexdigest() if shapes else None


def _shape(tree: ast.Module) -> str:
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_layout(statement)]
    fields = {**_NAMED, **dict.fromkeys(_DEFINITIONS, "name")}
    named = [(node, fields[type(node)]) for node in ast.walk(tree) if type(node) in fields]
    numbers: dict[str, str] = {}
    own = {
        getattr(node, field)
        for node, field in named
        if isinstance(node, (ast.arg, *_DEFINITIONS))
        or isinstance(getattr(node, "ctx", 0), ast.Store)
    }
    for node, field in named:
        name = getattr(node, field)
        if isinstance(node, ast.Attribute | ast.keyword):
            setattr(node, field, "")  # a field's name may be the author's or a library's
        elif name in own:
            setattr(node, field, numbers.setdefault(name, str(len(numbers))))
    return ast.dump(tree) if tree.body else ""


def _is_layout(statement: ast.AST) -> bool:
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_text or isinstance(statement, ast.Import | ast.ImportFrom | ast.Pass)
