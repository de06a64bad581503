"""Python's operators on values that depend on unknowns."""

import ast
import operator
from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction
from types import FunctionType
from typing import Any

from ...language.core.exact_numbers import divide, power
from ...language.instrument.set_order.values import deeply_ordered
from ..ir import terms
from ..ir.terms import Amount, Term, Truth
from .comparisons import (
    amount,
    contains,
    equal,
    has_plain_equality,
    identical,
    is_misuse_of_none,
    less,
    require_comparable,
    subset,
    truth,
)
from .dicts import is_dict, lookup
from .indexed_unions import as_ranks
from .path_state import PathState, cases
from .sequences import (
    checked_index,
    is_list,
    is_set,
    is_tuple,
    item_at,
    joined,
    range_length,
    sequence,
    sliced,
    uses_doubles,
    whole,
)
from .values import (
    SymbolicRange,
    SymbolicSet,
    SymbolicUnion,
    Unsupported,
    class_of,
    distinct,
    guards_of,
    is_known,
    is_transparent,
    is_truth,
    members,
    options_of,
    seq,
    variants,
)

MAX_EXPONENT = 16
MAX_BITS = 64

_NATIVE: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: divide,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: power,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.MatMult: operator.matmul,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_RING = {ast.Add: terms.add, ast.Sub: terms.sub, ast.Mult: terms.mul}
_DIVISIONS = {ast.Div: terms.div, ast.FloorDiv: terms.floordiv, ast.Mod: terms.mod}
_LOGIC: dict[type[ast.AST], Callable[[Truth, Truth], Truth]] = {
    ast.BitAnd: terms.and_,
    ast.BitOr: terms.or_,
    ast.BitXor: lambda a, b: terms.not_(terms.eq(a, b)),
}


_METHODS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
}


def _own_method(value: Any, op: type[ast.AST], side: str = "") -> FunctionType | None:
    """The method that a record's class defines for an operator."""
    cls = class_of(value)
    method = getattr(cls, f"__{side}{_METHODS.get(op)}__", None) if is_transparent(cls) else None
    return method if isinstance(method, FunctionType) else None


def _overloaded(path: PathState, op: type[ast.AST], a: Any, b: Any) -> Any:
    """Which side Python asks first depends on the classes, so only the plain cases are taken."""
    forward, backward = _own_method(a, op), _own_method(b, op, "r")
    if forward and backward in (None, _own_method(a, op, "r")):
        result = path.call(forward, a, b)
    else:
        result = path.call(backward, b, a) if amount(a) is not None else NotImplemented
    if any(variant is NotImplemented for _, variant in variants(result)):
        raise Unsupported("this operator on these records", "call a method that says what is meant")
    return result


def unary(path: PathState, op: type[ast.AST], value: Any) -> Any:
    if op is ast.Not:
        return terms.not_(truth(path, value))
    if isinstance(value, SymbolicUnion):
        return path.each(value, lambda variant: unary(path, op, variant))
    if is_known(value):
        return path.run_concretely(_NATIVE[op], value)
    if method := _own_method(value, op):
        return path.call(method, value)
    number = amount(value)
    if number is None:
        raise Unsupported("a sign on this kind of value", "work on its fields")
    if op is ast.Invert:
        return terms.sub(-1, whole(number))
    return terms.mul(number, -1) if op is ast.USub else number


def binary(path: PathState, op: type[ast.AST], a: Any, b: Any) -> Any:
    if isinstance(a, SymbolicUnion) or isinstance(b, SymbolicUnion):
        return path.each(a, lambda x: path.each(b, lambda y: binary(path, op, x, y)))
    if not path.scope.exact and (op is ast.Div or (op is ast.Pow and not (type(b) is int and b >= 0))):
        raise uses_doubles()
    if is_known(a) and is_known(b):
        result = path.run_concretely(_NATIVE[op], a, path.run_concretely(deeply_ordered, b) if op is ast.Mod else b)
        return path.new_list(tuple(result)) if type(result) is list else result
    if op in _LOGIC and is_truth(a) and is_truth(b):
        return _LOGIC[op](a, b)
    x, y = amount(a), amount(b)
    if x is not None and y is not None:
        result = _arithmetic(path, op, x, y)
    elif _own_method(a, op) or _own_method(b, op, "r"):
        return _overloaded(path, op, a, b)
    elif is_misuse_of_none(a, b):
        path.fail()
    else:
        result = _of_containers(path, op, a, b)
    return _case_by_case(path, op, a, b) if result is None else result


def _case_by_case(path: PathState, op: type[ast.AST], a: Any, b: Any) -> Any:
    if isinstance(b, Term) and (options := cases(b)):
        return path.each_of(options, lambda y: binary(path, op, a, y))
    if isinstance(a, Term) and not isinstance(b, Term) and (options := cases(a)):
        return path.each_of(options, lambda x: binary(path, op, x, b))
    if op is ast.Pow and isinstance(b, Fraction) and b.denominator > 1:
        raise Unsupported("a root of a value that varies", "compare whole powers, or look it up in a tuple")
    if op in (ast.Pow, ast.LShift, ast.RShift, ast.Mult):
        raise Unsupported("a power, a shift or a repeat this wide", f"keep its count whole, and at most {MAX_EXPONENT}")
    if op in _LOGIC and amount(a) is not None:
        raise Unsupported("&, | or ^ on two numbers with no bounds", "keep one to a few bits, as in x % 256")
    raise Unsupported("this operator on these values", "keep numbers as numbers, and add to a dict with dict(d, key=x)")


def _arithmetic(path: PathState, op: Any, x: Amount, y: Amount) -> Amount | None:
    if op in _RING:
        return _RING[op](x, y)
    if op in _DIVISIONS:
        path.fail_if(terms.eq(y, 0))
        return _DIVISIONS[op](x, y)
    if op is ast.Pow and isinstance(y, int) and abs(y) <= MAX_EXPONENT:
        result: Amount = 1 if terms.sort_of(x) == "int" else terms.add(terms.mul(x, 0), 1)
        for k in range(abs(y)):
            result = terms.mul(result, x) if k else x
        return result if y >= 0 else _arithmetic(path, ast.Div, 1, result)
    if op in (ast.LShift, ast.RShift) and isinstance(y, int) and 0 <= y <= 4096:
        return (terms.mul if op is ast.LShift else terms.floordiv)(whole(x), 1 << y)
    if op in _LOGIC and (both := _bits_in_both(whole(x), whole(y))) is not None:
        return both if op is ast.BitAnd else terms.sub(terms.add(x, y), terms.mul(both, 1 + (op is ast.BitXor)))
    return None


def _bits_in_both(x: Amount, y: Amount) -> Amount | None:
    """`x & y`, if one of them has few enough bits."""
    if isinstance(x, int) or isinstance(y, int):
        number, mask = (y, x) if isinstance(x, int) else (x, y)
        assert isinstance(mask, int)
        if mask < 0:
            dropped = _bits_in_both(number, ~mask)
            return None if dropped is None else terms.sub(number, dropped)
        if mask & (mask + 1) == 0:
            return terms.mod(number, mask + 1)
    tops = [int(terms.high(v)) for v in (x, y) if terms.low(v) >= 0 and terms.high(v) < 2**MAX_BITS]
    if not tops:
        return None

    def bit(value: Amount, k: int) -> Truth:
        return terms.eq(terms.mod(terms.floordiv(value, 1 << k), 2), 1)

    return terms.total(terms.ite(terms.and_(bit(x, k), bit(y, k)), 1 << k, 0) for k in range(min(tops).bit_length()))


def _of_containers(path: PathState, op: type[ast.AST], a: Any, b: Any) -> Any:
    if is_set(a) and is_set(b) and (op in _LOGIC or op is ast.Sub):
        combine = _LOGIC.get(op, lambda x, y: terms.and_(x, terms.not_(y)))
        first, second = guards_of(a), guards_of(b)
        guards = {v: combine(first.get(v, False), second.get(v, False)) for v in distinct([*first, *second])}
        return members(guards, a.cls if isinstance(a, SymbolicSet) else type(a))
    if op is ast.Mult and type(a) in (int, bool):
        a, b = b, a
    if op is ast.Add and ((is_tuple(a) and is_tuple(b)) or (is_list(a) and is_list(b))):
        result = joined(sequence(path, a), sequence(path, b))
    elif op is ast.Mult and (is_tuple(a) or is_list(a)) and type(b) in (int, bool):
        path.spend(max(0, b))
        result = seq(sequence(path, a).items * b)
    else:
        return None
    return path.new_list(result) if is_list(a) else result


def compare(path: PathState, op: type[ast.AST], a: Any, b: Any) -> Any:
    if op in (ast.Is, ast.IsNot, ast.In, ast.NotIn):
        result = identical(a, b) if op in (ast.Is, ast.IsNot) else contains(path, b, a)
        return result if op in (ast.Is, ast.In) else terms.not_(result)
    if op not in (ast.Eq, ast.NotEq):
        a, b = as_ranks(a, b, amount)
    if is_known(a) and is_known(b):
        require_comparable(a, b)
        return path.run_concretely(_NATIVE[op], a, b)
    varies = isinstance(a, SymbolicUnion) or isinstance(b, SymbolicUnion)
    if op in (ast.Eq, ast.NotEq) and (not varies or all(map(has_plain_equality, (*options_of(a), *options_of(b))))):
        return equal(path, a, b) if op is ast.Eq else terms.not_(equal(path, a, b))
    if varies:
        return path.each(a, lambda x: path.each(b, lambda y: compare(path, op, x, y)))
    if op in (ast.Gt, ast.GtE):
        a, b = b, a
    or_equal = op in (ast.LtE, ast.GtE)
    if is_set(a) and is_set(b):
        return terms.and_(subset(a, b), or_equal or terms.not_(subset(b, a)))
    return less(path, a, b, or_equal)


def subscript(path: PathState, container: Any, index: Any) -> Any:
    if isinstance(container, SymbolicUnion) or isinstance(index, SymbolicUnion):
        return path.each(container, lambda c: path.each(index, lambda i: subscript(path, c, i)))
    if is_known(container) and is_known(index):
        if isinstance(container, defaultdict) and not path.run_concretely(operator.contains, container, index):
            raise Unsupported("reading a missing key of a defaultdict, which adds it", "use a dict and .get()")
        return path.run_concretely(operator.getitem, container, index)
    if is_dict(container):
        found, value = lookup(path, container, index)
        path.fail_if(terms.not_(found))
        return value
    if container is None or is_misuse_of_none(container, index):
        path.fail()
    if isinstance(container, SymbolicRange | range):
        at = checked_index(path, index, range_length(container))
        return terms.add(container.start, terms.mul(at, container.step))
    if is_tuple(container) or is_list(container) or type(container) is str:
        return item_at(path, sequence(path, container), index)
    if is_known(container) and (options := cases(index)) and isinstance(index, Term):
        return path.each_of(options, lambda i: subscript(path, container, i))
    raise Unsupported("indexing this kind of value", "use a tuple, a list or a dict")


def slice_of(path: PathState, container: Any, parts: list[Any]) -> Any:
    if isinstance(container, SymbolicUnion):
        return path.each(container, lambda variant: slice_of(path, variant, parts))
    if is_known(container) and all(map(is_known, parts)) and not is_list(container):
        return path.run_concretely(operator.getitem, container, slice(*parts))
    if not (is_tuple(container) or is_list(container)):
        raise Unsupported("slicing this kind of value", "use a tuple or a list")
    result = sliced(sequence(path, container), *parts)
    return path.new_list(result) if is_list(container) else result
