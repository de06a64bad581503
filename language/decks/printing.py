"""Whether a pile's text is only shown. Any other text could reach a verdict, so its cards are decided."""

import ast
from itertools import islice
from types import CodeType, FrameType

from ..core.errors import ModelError
from ..core.ownership import is_users_file
from ..core.runtime import runtime
from ..core.source import source_of

_MAKES_TEXT = {"__repr__", "__str__", "__format__"}
_is_printing: dict[tuple[int, int], tuple[CodeType, bool]] = {}  # by the code's identity and an instruction


def is_only_shown(frame: FrameType | None) -> bool:
    """`frame` asks for the text."""
    while frame and (frame.f_code.co_name in _MAKES_TEXT or not is_users_file(frame.f_code.co_filename)):
        if frame.f_globals.get("__name__", "").startswith(("ruleproof.reports", "ruleproof.runner", "logging")):
            return True
        if frame.f_globals.get("__name__", "").startswith(("ruleproof.interpreter", "ruleproof.solvers")):
            return runtime.play is None
        frame = frame.f_back
    if frame is None:
        return True
    if (key := (id(frame.f_code), frame.f_lasti)) not in _is_printing:
        _is_printing[key] = frame.f_code, _is_in_print(frame.f_code, frame.f_lasti)
    return _is_printing[key][1]


def _is_in_print(code: CodeType, offset: int) -> bool:
    line, last_line, column, last_column = next(islice(code.co_positions(), offset // 2, None))
    try:
        nodes = list(ast.walk(source_of(code).tree))
    except ModelError:
        return False
    if any("print" in (getattr(node, "name", ""), getattr(node, "arg", "")) for node in nodes):
        return False
    for node in nodes:
        match node:
            case ast.Expr(ast.Call(ast.Name("print"), _, keywords) as call):
                starts, ends = (call.lineno, call.col_offset), (call.end_lineno or 0, call.end_col_offset or 0)
                if starts <= (line or 0, column or 0) and (last_line or 0, last_column or 0) <= ends:
                    return all(keyword.arg in ("sep", "end", "flush") for keyword in keywords) and _only_formats(call)
    return False


def _only_formats(call: ast.Call) -> bool:
    """Whether no text that is made in this call of `print` could be kept, or handed to a function that keeps it."""
    for node in ast.walk(call):
        if isinstance(node, ast.NamedExpr):
            return False
        name = getattr(node.func, "id", getattr(node.func, "attr", "")) if isinstance(node, ast.Call) else "print"
        if name not in ("print", "str", "repr", "format", "len", "count", "sum", "sorted", "join"):
            return False
    return True
