"""Calls that are added to a copy of the rules to watch them run. Both CPython and the compiler can make them."""

import ast
from typing import Any, TypeVar

from ..compiler.symbolic.core.path_state import PathState
from ..compiler.symbolic.library.registry import Builtin
from ..language.core.cached_functions import clear_cached_functions
from ..language.core.runtime import runtime
from ..language.core.source import Source
from ..language.core.transformer import HELPER

N = TypeVar("N", bound=ast.AST)


class Hook(Builtin):
    """A subclass says what a call does in CPython, with `__call__`, and what it does when it is `compiled`."""

    NAME = f"{HELPER}hook"

    def __init__(self) -> None:
        super().__init__(self.compiled)

    def compiled(self, path: PathState, *arguments: Any) -> Any:
        raise NotImplementedError

    def bind(self, source: Source) -> Source:
        """A source whose tree calls this hook, made ready to import: its module will have the hook as a global."""
        return Source(source.filename, source.lines, source.tree, {self.NAME: self})

    def clear_caches(self) -> None:
        """A rule with functools.cache must run again, or its hook calls would stay silent."""
        clear_cached_functions(lambda filename: filename in runtime.source_overrides)


def copy_position(node: N, at: ast.AST) -> N:
    """A new node, which takes the position of the one that it wraps."""
    return ast.fix_missing_locations(ast.copy_location(node, at))


def hook_call(at: ast.AST, *arguments: ast.expr | int) -> ast.expr:
    given = [part if isinstance(part, ast.expr) else ast.Constant(part) for part in arguments]
    return copy_position(ast.Call(ast.Name(Hook.NAME, ast.Load()), given, []), at)
