"""Turns a notebook into a script that prints what its cells would show."""

import ast
import re
import warnings
from contextlib import suppress

from coursekit.runner.files import Unreadable
from coursekit.runner.scripts import CELL, parsed

# A cell in another language, such as `%%bash`, or one that only writes a file of settings.
_NOT_PYTHON = re.compile(r"\s*%%(?!time|capture|writefile (?!course_model)\S+\.py)")
MAGIC_MARKS = {"system": "!", "run_line_magic": "%", "magic": "%", "run_cell_magic": "%%"}
_MAGIC_CALL = re.compile(rf"(?m)^([ \t]*)get_ipython\(\)\.({'|'.join(MAGIC_MARKS)})\((.*)\)\r?$")
_DISPLAY_IMPORT = re.compile(r"(?m)^([ \t]*)from IPython\.display import display\s*?(#.*)?$")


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


def is_exported(source: bytes) -> bool:
    """Tell whether a `.py` file is a notebook that was saved as a script."""
    text = source.decode("utf-8-sig", errors="replace")
    if "\ufffd" in text:
        return False
    if _MAGIC_CALL.search(text) or _DISPLAY_IMPORT.search(text):
        return True
    return (
        bool(re.search(r"(?m)^\s*[!%]", text)) and not parsed(text) and bool(parsed(_python(text)))
    )


def exported_cells(source: bytes) -> dict[int, str]:
    def as_typed(call: re.Match[str]) -> str:
        name, *rest = ast.literal_eval(f"[{call[3]}]")
        return call[1] + MAGIC_MARKS[call[2]] + "\n".join([" ".join([name, *rest[:1]]), *rest[1:]])

    text = source.decode("utf-8-sig").replace("\r\n", "\n")
    with suppress(ValueError, SyntaxError, TypeError):  # not a call that Jupyter wrote
        text = _MAGIC_CALL.sub(as_typed, text)
    cells = enumerate(
        re.split(r"(?m)^# (?:In\[.*\]:|%%.*)$", text), start=0 if "# In[" in text else 1
    )
    return {number: _python(cell) for number, cell in cells if not _NOT_PYTHON.match(cell)}


def as_script(cells: dict[int, str]) -> bytes:
    shown = [f"{CELL}{number}\n{_displaying(cell)}\n" for number, cell in cells.items()]
    return "".join(shown).encode(errors="replace")


def _python(cell: str) -> str:
    cell = re.sub(r"(?m)^from __future__ import .*", "", cell)  # a script allows it only on top
    cell = _DISPLAY_IMPORT.sub(r"\1pass", cell)  # a notebook has `display` anyway
    if parsed(cell):  # a line of a string or of an expression may start with % too
        return cell
    cell = re.sub(r"(?m)^([ \t]*)%time ", r"\1", cell)
    return re.sub(r"(?m)^([ \t]*)(?:[%!]|pip install )(?:.*\\\n)*.*", r"\1pass", cell)


def _displaying(cell: str) -> str:
    """Return the cell with a line that shows its last expression, as Jupyter does."""
    tree = parsed(cell)
    last = tree.body[-1] if tree and tree.body else None
    if not isinstance(last, ast.Expr) or last.col_offset or cell.rstrip().endswith(";"):
        return cell
    lines = cell.split("\n")
    lines[last.lineno - 1] = f"_ = {lines[last.lineno - 1]}"
    return "\n".join([*lines, "display(_)"])
