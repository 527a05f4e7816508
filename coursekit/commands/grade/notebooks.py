"""Turns a notebook into a script that prints what its cells would show."""

import ast
import re
import warnings

from coursekit.harness.files import Unreadable
from coursekit.harness.scripts import CELL

# A cell in another language, such as `%%bash`, or one that only writes a file of settings.
_NOT_PYTHON = re.compile(r"\s*%%(?!time|capture|writefile (?!course_model)\S+\.py)")


def code_cells(data: bytes) -> dict[int, str]:
    """Return the Python of each cell by its number, less shell commands and magics."""
    import nbformat

    try:
        with warnings.catch_warnings(action="ignore"):
            cells = nbformat.reads(data.decode("utf-8-sig"), 4).cells  # type: ignore[no-untyped-call]
        sources = {n: cell.source for n, cell in enumerate(cells, 1) if cell.cell_type == "code"}
        return {n: _python(text) for n, text in sources.items() if not _NOT_PYTHON.match(text)}
    except Exception:  # nbformat raises whatever the damaged structure leads it to
        raise Unreadable("Блокнот повреждён: Jupyter не сможет его открыть.") from None


def as_script(cells: dict[int, str]) -> bytes:
    shown = [f"{CELL}{number}\n{_displaying(cell)}\n" for number, cell in cells.items()]
    return "".join(shown).encode(errors="replace")


def _python(cell: str) -> str:
    cell = re.sub(r"(?m)^from __future__ import .*", "", cell)  # a script allows it only on top
    if _parsed(cell):  # a line of a string or of an expression may start with % too
        return cell
    cell = re.sub(r"(?m)^([ \t]*)%time ", r"\1", cell)
    return re.sub(r"(?m)^([ \t]*)(?:[%!]|pip install )(?:.*\\\n)*.*", r"\1pass", cell)


def _displaying(cell: str) -> str:
    """Jupyter shows the value of a cell's last expression."""
    tree = _parsed(cell)
    last = tree.body[-1] if tree and tree.body else None
    if not isinstance(last, ast.Expr) or last.col_offset or cell.rstrip().endswith(";"):
        return cell
    lines = cell.split("\n")
    lines[last.lineno - 1] = f"_ = {lines[last.lineno - 1]}"
    return "\n".join([*lines, "display(_)"])


def _parsed(cell: str) -> ast.Module | None:
    try:
        return ast.parse(cell)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
