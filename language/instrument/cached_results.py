"""Noticing when a rule changes a value that `functools.cache` will hand out again."""

import ast
import sys
from collections.abc import Hashable
from typing import Any

from ..core.paths import short_path
from ..core.source import own_nodes
from ..core.transformer import Transformer, as_written

MAX_WATCHED = 10_000  # results, in one check

# Each mutable result by its identity: the value, its text when it was returned, and the place.
_results: dict[int, tuple[Any, str, str]] = {}


def _watch(value: Any) -> Any:
    if len(_results) < MAX_WATCHED and _may_change(value):
        frame = sys._getframe(1)
        _results[id(value)] = value, _text(value), f"{short_path(frame.f_code.co_filename)}:{frame.f_lineno}"
    return value


def _may_change(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_may_change, value))
    return not isinstance(value, Hashable) or (type(value).__hash__ is object.__hash__ and hasattr(value, "__dict__"))


def _text(value: Any) -> str:
    return repr(vars(value) if isinstance(value, Hashable) and hasattr(value, "__dict__") else value)


def find_changed_result() -> str | None:
    """The place that returned a cached value which has changed since."""
    return next((place for value, text, place in _results.values() if _text(value) != text), None)


def watched_results() -> dict[int, tuple[Any, str, str]]:
    return _results


def forget_results() -> None:
    _results.clear()


class CachedResults(Transformer):
    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self.generic_visit(node)
        called = (as_written(getattr(each, "func", each)) for each in map(as_written, self.source.decorators(node)))
        if any(getattr(each, "id", getattr(each, "attr", "")) in ("cache", "lru_cache") for each in called):
            for part in own_nodes(node):
                if isinstance(part, ast.Return) and part.value:
                    part.value = self.call(_watch, part, part.value)
        return node
