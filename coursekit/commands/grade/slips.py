"""A beginner's slips that show in the code on any machine, and their fixes."""

import ast
import difflib
import linecache
import re
import traceback


def fix_for(error: BaseException) -> str | None:
    if isinstance(error, UnboundLocalError):
        return _forgotten_declaration(error)
    if isinstance(error, AttributeError):
        return _missing_attribute(error)
    if named := re.fullmatch(r"(\w+)\(\) takes no arguments", str(error)):
        frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
        if getattr({**frame.f_globals, **frame.f_locals}.get(named[1]), "__annotations__", None):
            return (
                f"У класса {named[1]} есть поля, но нет конструктора. Поставьте над ним @dataclass."
            )
    return None


def has_unfilled_braces(prompt: str, source: bytes) -> bool:
    """Tell whether the prompt has `{BASE}` from a string that could see a variable `BASE`."""
    if "{" not in prompt:  # as in nearly every solution, which then need not be parsed
        return False
    for scope in ast.walk(ast.parse(source)):
        if not isinstance(scope, ast.Module | ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        values = [node.value for node in ast.walk(scope) if isinstance(node, ast.Constant)]
        sent = " ".join(text for text in values if isinstance(text, str) and text.strip() in prompt)
        if any(_lines_that_assign(name, scope) for name in re.findall(r"\{(\w+)[^{}]*\}", sent)):
            return True
    return False


def _forgotten_declaration(error: UnboundLocalError) -> str | None:
    frame, named = traceback.extract_tb(error.__traceback__)[-1], re.search(r"'(\w+)'", str(error))
    line, tree = frame.lineno or 0, ast.parse("".join(linecache.getlines(frame.filename)))
    around = [
        node
        for node in ast.walk(tree)  # outer ones come first
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and node.lineno <= line <= (node.end_lineno or 0)
    ]
    if not named or not around:
        return None
    name, (*outer, own) = named[1], around
    # An assignment above it may have been skipped on this machine only, as in a failed `try`.
    assigned = _lines_that_assign(name, own)
    if not assigned or min(assigned) < line:
        return None
    cause = f"Функция {own.name} присваивает {name}, поэтому Python считает это имя её собственным."
    if any(_lines_that_assign(name, function) for function in outer):
        return f"{cause} Напишите в её начале: nonlocal {name}"
    if _lines_that_assign(name, tree):
        return f"{cause} Напишите в её начале: global {name}"
    return f"{cause} Дайте ему значение до этой строки."


def _lines_that_assign(name: str, scope: ast.AST) -> list[int]:
    """Return the lines that bind the name in this scope, and not in functions inside it."""
    lines = []
    for node in ast.iter_child_nodes(scope):
        match node:
            case ast.Name(id=bound, ctx=ast.Store()) | ast.arg(arg=bound) if bound == name:
                lines.append(node.lineno)
            case ast.alias() if name in (node.name, node.asname):
                lines.append(node.lineno)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                pass
            case _:
                lines += _lines_that_assign(name, node)
    return lines


def _missing_attribute(error: AttributeError) -> str | None:
    owner, name = error.obj, error.name
    kind = type(owner)
    if not name or not kind.__module__.startswith(("langchain.", "langchain_core.", "langgraph.")):
        return None
    cause = f"У {kind.__name__} нет атрибута {name}."
    if hasattr(getattr(owner, "runtime", None), name):
        return f"{cause} Пишите request.runtime.{name}"
    public = [known for known in dir(owner) if not known.startswith("_")]
    if alike := difflib.get_close_matches(name, public, n=2):
        return f"{cause} Есть похожие: {', '.join(alike)}."
    return f"{cause} Все его атрибуты покажет dir()."
