"""`<`, `<=`, `>` and `>=`, as CPython decides them."""

import ast
import math
from typing import Any

from ...ir import doubles, terms
from ...ir.terms import Truth
from ..core.known_values import generated_by, special_method
from ..core.path_state import PathState
from ..core.values import (
    Seq,
    SymbolicUnion,
    Unsupported,
    as_seq,
    class_of,
)
from .comparisons import amount, call_special, compared_fields, equal, is_misuse_of_none, is_numeric, truth
from .indexed_unions import as_ranks
from .scalars import is_at_most
from .sequences import (
    is_list,
    is_tuple,
    length,
    packed,
    sequence,
)

# For each order: its method, the reflection of that, whether it holds from right to left, and whether for equals.
_ORDERS: dict[type[ast.AST], tuple[str, str, bool, bool]] = {
    ast.Lt: ("__lt__", "__gt__", False, False),
    ast.LtE: ("__le__", "__ge__", False, True),
    ast.Gt: ("__gt__", "__lt__", True, False),
    ast.GtE: ("__ge__", "__le__", True, True),
}


def has_own_order(op: type[ast.AST], a: Any, b: Any) -> bool:
    return bool(special_method(a, _ORDERS[op][0]) or special_method(b, _ORDERS[op][1]))


def call_order(path: PathState, op: type[ast.AST], a: Any, b: Any) -> Any:
    return call_special(path, a, b, *_ORDERS[op][:2], path.fail)


def ordered(path: PathState, op: type[ast.AST], a: Any, b: Any) -> Truth:
    """`<`, `<=`, `>` or `>=`, among values that have a total order."""
    result: Truth
    a, b = as_ranks(a, b, amount)
    method, _, is_reversed, or_equal = _ORDERS[op]
    low, high = (b, a) if is_reversed else (a, b)
    if isinstance(a, SymbolicUnion) or isinstance(b, SymbolicUnion):
        result = path.each(a, lambda x: path.each(b, lambda y: ordered(path, op, x, y)))
    elif (x := amount(low)) is not None and (y := amount(high)) is not None:
        result = (terms.le if or_equal else terms.lt)(*doubles.in_same_order(x, y))
    elif is_numeric(a) and is_numeric(b):
        result = is_at_most(path, low, high) if or_equal else terms.not_(is_at_most(path, high, low))
    elif has_own_order(op, a, b):
        result = truth(path, call_order(path, op, a, b))
    elif is_misuse_of_none(a, b):
        path.fail()
    elif (is_tuple(a) and is_tuple(b)) or (is_list(a) and is_list(b)):
        result = _ordered_in_turn(path, op, sequence(path, a), sequence(path, b))
    elif class_of(a) is class_of(b) and generated_by(class_of(a), method):
        result = _ordered_in_turn(path, op, *(as_seq(compared_fields(path, each, method)) for each in (a, b)))
    elif all(is_numeric(v) or (type(v) is float and math.isinf(v)) for v in (a, b)):
        first, second = (0 if is_numeric(v) else v for v in (low, high))  # One of them is infinite.
        result = first <= second if or_equal else first < second
    elif type(a) is type(b) is str:
        result = low <= high if or_equal else low < high
    else:
        raise Unsupported("ordering this kind of value", "compare numbers, strings or tuples of them")
    return result


def _ordered_in_turn(path: PathState, op: type[ast.AST], a: Seq, b: Seq) -> Truth:
    """The first pair that differs decides, and failing that the lengths."""
    by_length = ordered(path, op, length(a), length(b))
    pairs = list(zip(packed(a), packed(b), strict=False))

    def from_pair(k: int) -> Any:
        if k == len(pairs):
            return by_length
        (g, x), (h, y) = pairs[k]
        differ = terms.all_of((g, h, terms.not_(equal(path, x, y))))
        return path.branch(differ, lambda: ordered(path, op, x, y), lambda: from_pair(k + 1))

    result: Truth = from_pair(0)
    return result
