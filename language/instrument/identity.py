"""The pass that notices when a rule asks whether two immutable values are one object.

Equal tuples and frozen objects are merged, in states and in shuffles, which only `is` and `id` can show. So a check
starts with all of them merged, and starts again without a class as soon as a rule asks that of its instances
(abstraction refinement). Up to that moment no run differs from a real one, so a check that never meets it is sound.
"""

import ast
import operator
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from ..core.exact_numbers import is_frozen_dataclass
from ..core.frozen_dict import FrozenDict
from ..core.io_guard import require_io_allowed
from ..core.runtime import runtime
from ..core.transformer import Transformer, as_written

T = TypeVar("T")

NOT_COMPILED = "`is` between numbers, strings, tuples or frozen objects", "use =="


class _IdentityRead(BaseException):
    def __init__(self, cls: type) -> None:
        self.cls = cls


def refining_identity(work: Callable[[], T]) -> T:
    """Run the work, and again from its start whenever another class has to be told apart by identity."""
    classes = runtime.told_by_identity
    while True:
        with runtime.patched(runtime, {"told_by_identity": classes, "refines_identity": True}):
            try:
                return work()
            except _IdentityRead as read:
                classes |= {read.cls}


@cache
def _is_merged(cls: Any) -> bool:
    is_record = is_frozen_dataclass(cls) and cls.__eq__ is not object.__eq__
    return is_record or issubclass(cls, tuple | frozenset | FrozenDict)


def _note_identity(value: T) -> T:
    cls: Any = type(value)
    if _is_merged(cls):
        require_io_allowed(*NOT_COMPILED)
        if runtime.refines_identity and cls not in runtime.told_by_identity:
            raise _IdentityRead(cls)
    return value


def _is(a: object, b: object) -> bool:
    return a is (_note_identity(b) if type(a) is type(b) else b)


def _is_not(a: object, b: object) -> bool:
    return not _is(a, b)


def _id(value: object) -> int:
    return id(_note_identity(value))


def _noting(function: Any) -> Any:
    if function is id:
        return _id
    return _is if function is operator.is_ else _is_not if function is operator.is_not else function


class Identity(Transformer):
    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        sides = [node.left, *node.comparators]
        for k, op in enumerate(node.ops):
            pair = sides[k : k + 2]
            if isinstance(op, ast.Is | ast.IsNot) and not any(type(as_written(side)) is ast.Constant for side in pair):
                if len(node.ops) == 1:
                    return self.call(_is if isinstance(op, ast.Is) else _is_not, node, *pair)
                node.comparators[k] = self.call(_note_identity, node, node.comparators[k])
        return node

    def _visit_reference(self, node: Any) -> Any:
        self.generic_visit(node)
        name = node.id if isinstance(node, ast.Name) else node.attr
        may_read = name in ("is_", "is_not") or (name == "id" and isinstance(node, ast.Name))
        return self.call(_noting, node, node) if may_read and isinstance(node.ctx, ast.Load) else node

    visit_Name = visit_Attribute = _visit_reference
