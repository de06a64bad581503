"""Compiling code that is in none of the user's files: the text of an `eval`, or a module of an installed package.

It gets the checks that change no number. Its globals are not ours to add to, so the helpers become its constants.
"""

import __future__

import ast
import copy
import os
from collections.abc import Callable
from functools import lru_cache, partial
from types import CodeType
from typing import Any

from ..core.ownership import user_frame
from ..core.source import Source
from .own_errors import OwnErrors
from .set_order.calls import code_preparers
from .set_order.rewrite import SetOrder

_TEXT_FILE = (
    "<text>"  # Python's own "<string>" also names code that is not instrumented, such as a dataclass's methods.
)


def check_evaluated_code() -> None:
    """From now on, what users' code passes to `eval`, `exec` or `compile` is compiled here."""
    code_preparers.update(dict.fromkeys((eval, exec, compile), _prepare_code))


def _prepare_code(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Callable[[], Any]:
    source, *rest = arguments
    if function is compile:
        named = dict(zip(("filename", "mode", "flags"), rest, strict=False)) | keywords
        if (
            isinstance(source, str | bytes | ast.AST)
            and {"filename", "mode"} <= named.keys()
            and not named.get("flags")
        ):
            return partial(_compile_for_user, source, os.fsdecode(named["filename"]), named["mode"])
    elif isinstance(source, str | bytes):
        source = _compile_for_user(source.lstrip() if function is eval else source, "<string>", function.__name__)
    return partial(function, source, *rest, **keywords)


def _compile_for_user(source: str | bytes | ast.AST, filename: str, mode: str) -> CodeType:
    """What `compile` gives the calling line of the user's, with the checks in it."""
    frame = user_frame(through_language=True)
    flags = frame.f_code.co_flags & __future__.annotations.compiler_flag if frame else 0
    compile_source = compile_standalone if isinstance(source, ast.AST) else _compile_text
    return compile_source(source, _TEXT_FILE if filename == "<string>" else filename, mode, flags)


def compile_standalone(source: str | bytes | ast.AST, filename: str, mode: str, flags: int = 0) -> CodeType:
    tree: Any = copy.deepcopy(source) if isinstance(source, ast.AST) else ast.parse(source, filename, mode)
    parsed, helpers = Source(filename, [], tree if isinstance(tree, ast.Module) else None), dict[str, object]()
    for each in (OwnErrors, SetOrder):
        tree = each(parsed, helpers).visit(tree)
    tree = ast.fix_missing_locations(_NamesToConstants(helpers).visit(tree))
    code: CodeType = _with_values(compile(tree, filename, mode, flags, dont_inherit=True), helpers)
    return code


_compile_text = lru_cache(maxsize=1024)(compile_standalone)


class _NamesToConstants(ast.NodeTransformer):
    def __init__(self, helpers: dict[str, object]) -> None:
        self.helpers = helpers

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in self.helpers:
            return node
        # Python warns about a call of a bare constant.
        return ast.copy_location(ast.IfExp(ast.Constant(True), ast.Constant(node.id), ast.Constant(None)), node)


def _with_values(constant: Any, helpers: dict[str, object]) -> Any:
    if isinstance(constant, CodeType):
        return constant.replace(co_consts=tuple(_with_values(part, helpers) for part in constant.co_consts))
    return helpers.get(constant, constant) if isinstance(constant, str) else constant
