"""Python's operators on values that depend on unknowns."""

import ast
import operator
import re
from collections import defaultdict, deque
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy

from ....language.core.exact_numbers import divide
from ....language.core.exact_numbers import power as exact_power
from ....language.core.frozen_dict import FrozenDict
from ....language.instrument.set_order.values import deeply_ordered
from ...ir import terms
from ...ir.terms import Amount, Term, Truth
from ..core.known_values import special_method
from ..core.path_state import PathState
from ..core.values import (
    MAX_CASES,
    UNREAD_TEXT,
    ConstDict,
    DictRef,
    Scalar,
    SymbolicRange,
    SymbolicUnion,
    Unsupported,
    cases,
    class_of,
    is_dense,
    is_known,
    is_truth,
    options_of,
    present,
    seq,
)
from .comparisons import (
    amount,
    call_equal,
    call_special,
    equal,
    has_plain_equality,
    identical,
    is_misuse_of_none,
    is_numeric,
    require_comparable,
    subset,
    truth,
)
from .dicts import fill, get_item
from .evaluation import evaluate
from .indexed_unions import as_ranks
from .membership import contains
from .ordering import call_order, has_own_order, ordered
from .scalars import (
    float_arithmetic,
    negate,
    power,
    result_class,
    to_float,
    to_numpy_integer,
    true_divide,
    with_few_constants,
    wrapped,
)
from .sequences import (
    checked_index,
    entries,
    is_dict,
    is_list,
    is_set,
    is_tuple,
    item_at,
    joined,
    range_length,
    sequence,
    sliced,
    whole,
)
from .sets import combine, like
from .text import concatenate, is_text, render

MAX_EXPONENT = 16
MAX_BITS = 64

_NATIVE: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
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
_EXACT = _NATIVE | {ast.Div: divide, ast.Pow: exact_power}
_RING = {ast.Add: terms.add, ast.Sub: terms.sub, ast.Mult: terms.mul}
_DIVISIONS = {ast.Div: terms.div, ast.FloorDiv: terms.floordiv, ast.Mod: terms.mod}
_LOGIC: dict[type[ast.AST], Callable[[Truth, Truth], Truth]] = {
    ast.BitAnd: terms.and_,
    ast.BitOr: terms.or_,
    ast.BitXor: lambda a, b: terms.not_(terms.eq(a, b)),
}


METHODS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
}


def unary(path: PathState, op: type[ast.AST], value: Any) -> Any:
    if op is ast.Not:
        return terms.not_(truth(path, value))
    if isinstance(value, SymbolicUnion):
        return path.each(value, lambda variant: unary(path, op, variant))
    if method := special_method(value, f"__{METHODS[op]}__"):
        return path.call(method, value)
    if is_known(value):
        return evaluate(path, partial(_NATIVE[op], value))
    if isinstance(value, Scalar):
        cls = result_class(_NATIVE[op], value)
        if cls is numpy.bool_:
            return Scalar(cls, terms.not_(value.value))
        if issubclass(cls, numpy.integer):
            return wrapped(cls, unary(path, op, value.value))
        return negate(value) if op is ast.USub else value
    number = amount(value)
    if number is None:
        raise Unsupported("a sign on this kind of value", "work on its fields")
    if op is ast.Invert:
        return terms.sub(-1, whole(number))
    return terms.mul(number, -1) if op is ast.USub else number


def binary(path: PathState, op: type[ast.AST], a: Any, b: Any) -> Any:
    if op is ast.Add and all(map(is_text, options_of(a))) and all(map(is_text, options_of(b))):
        return concatenate(path, a, b)
    if isinstance(a, SymbolicUnion) or isinstance(b, SymbolicUnion):
        a, b = with_few_constants(a), with_few_constants(b)
        return path.each(a, lambda x: path.each(b, lambda y: binary(path, op, x, y)))
    forward, backward = f"__{METHODS[op]}__", f"__r{METHODS[op]}__"
    if special_method(a, forward) or special_method(b, backward):
        return call_special(path, a, b, forward, backward, path.fail)
    if is_known(a) and is_known(b):
        right = path.run_concretely(deeply_ordered, b) if op is ast.Mod else b
        return evaluate(path, partial((_EXACT if path.is_exact else _NATIVE)[op], a, right))
    if op in _LOGIC and is_truth(a) and is_truth(b):
        return _LOGIC[op](a, b)
    x, y = amount(a), amount(b)
    if x is not None and y is not None:
        result = _exact_arithmetic(path, op, x, y)
    elif is_numeric(a) and is_numeric(b):
        return _scalar_arithmetic(path, op, a if x is None else x, b if y is None else y)
    elif is_misuse_of_none(a, b):
        path.fail()
    else:
        result = _of_containers(path, op, a, b)
    return _case_by_case(path, op, a, b) if result is None else result


def _exact_arithmetic(path: PathState, op: Any, x: Amount, y: Amount) -> Any:
    """Of ints and fractions. Without @rules, two ints may give a double; and a root always does."""
    if op is ast.Pow and isinstance(y, Fraction) and y.denominator > 1:
        return power(path, to_float(path, x), to_float(path, y))
    may_round = op is ast.Div or (op is ast.Pow and isinstance(y, int) and y < 0)
    if path.is_exact or not may_round or Fraction in (type(x), type(y)):
        return _arithmetic(path, op, x, y)
    if "real" in (terms.sort_of(x), terms.sort_of(y)):
        raise Unsupported("dividing a number that may be an int or a fraction", "put @rules on the function")
    return true_divide(path, x, y) if op is ast.Div else power(path, to_float(path, x), to_float(path, y))


def _scalar_arithmetic(path: PathState, op: type[ast.AST], a: Any, b: Any) -> Any:
    cls = result_class(_NATIVE[op], a, b)
    if issubclass(cls, float | numpy.floating):
        return float_arithmetic(path, op, to_float(path, a, cls), to_float(path, b, cls))
    x, y = (whole(to_numpy_integer(path, each, numpy.int8 if cls is numpy.bool_ else cls)) for each in (a, b))
    if op in (ast.FloorDiv, ast.Mod, ast.Pow, ast.LShift, ast.RShift):
        is_odd = terms.eq(y, 0) if op in _DIVISIONS else terms.not_(terms.between(0, y, numpy.iinfo(cls).bits - 1))
        path.cut_if(is_odd, Unsupported("a division by 0 or a wide shift of NumPy's integers", "test for it with `if`"))
        y = y if op in _DIVISIONS else terms.maximum(0, terms.minimum(y, numpy.iinfo(cls).bits - 1))
    number = binary(path, op, x, y)
    return Scalar(cls, terms.lt(0, number)) if cls is numpy.bool_ else wrapped(cls, number)


def _case_by_case(path: PathState, op: type[ast.AST], a: Any, b: Any) -> Any:
    if isinstance(b, Term) and (options := cases(b)):
        return path.each_of(options, lambda y: binary(path, op, a, y))
    if isinstance(a, Term) and not isinstance(b, Term) and (options := cases(a)):
        return path.each_of(options, lambda x: binary(path, op, x, b))
    if op in (ast.Pow, ast.LShift, ast.RShift, ast.Mult):
        reason = Unsupported(
            "a power, a shift or a repeat this wide", f"keep its count whole, and at most {MAX_EXPONENT}"
        )
        if op is ast.Mult or not is_known(a) or not isinstance(b, Term) or b.sort != "int":
            raise reason
        path.cut_if(terms.not_(terms.between(0, b, MAX_CASES - 1)), reason)
        return binary(path, op, a, terms.maximum(0, terms.minimum(b, MAX_CASES - 1)))
    if op in _LOGIC and amount(a) is not None:
        raise Unsupported("&, | or ^ on two numbers with no bounds", "keep one to a few bits, as in x % 256")
    raise Unsupported("this operator on these values", "keep numbers as numbers, and use a method or a loop")


def _arithmetic(path: PathState, op: Any, x: Amount, y: Amount) -> Amount | None:
    if op in _RING:
        return _RING[op](x, y)
    if op in _DIVISIONS:
        path.fail_if(terms.eq(y, 0), ZeroDivisionError)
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
        return like(path, a, combine(path, op, a, b))
    if op is ast.BitOr and all(is_dict(each) and class_of(each) in (dict, FrozenDict, ConstDict) for each in (a, b)):
        return fill(path, DictRef(), [*entries(path, a).items, *entries(path, b).items])
    if op is ast.Mod and type(a) is str:
        return _percent_format(path, a, b)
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


def _percent_format(path: PathState, template: str, given: Any) -> Any:
    """It is unread, if no value can make it raise."""
    values = sequence(path, given).items if is_tuple(given) else present([given])
    codes = [code for code in re.findall(r"%[-+ 0#]*\d*(?:\.\d+)?(.?)", template) if code != "%"]
    if not is_dense(values) or len(codes) != len(values) or (isinstance(given, Term) and cases(given)):
        return None
    for code, (_, value) in zip(codes, values, strict=True):
        if code not in ("s", "r") and not (code in ("d", "i", "f", "g") and all(map(is_numeric, options_of(value)))):
            return None
        render(path, value, repr if code == "r" else str, is_read=False)
    return UNREAD_TEXT


def compare(path: PathState, op: type[ast.AST], a: Any, b: Any) -> Any:
    if op in (ast.Is, ast.IsNot, ast.In, ast.NotIn):
        result = identical(a, b) if op in (ast.Is, ast.IsNot) else contains(path, b, a)
        return result if op in (ast.Is, ast.In) else terms.not_(result)
    is_equality = op in (ast.Eq, ast.NotEq)
    if not is_equality:
        a, b = as_ranks(a, b, amount)
    if is_known(a) and is_known(b):
        require_comparable(a, b)
        return path.run_concretely(_NATIVE[op], a, b)
    if is_equality and all(map(has_plain_equality, (*options_of(a), *options_of(b)))):
        return terms.eq(equal(path, a, b), op is ast.Eq)
    if isinstance(a, SymbolicUnion) or isinstance(b, SymbolicUnion):
        return path.each(a, lambda x: path.each(b, lambda y: compare(path, op, x, y)))
    if op is ast.NotEq and (special_method(a, "__ne__") or special_method(b, "__ne__")):
        if not all(special_method(each, "__ne__") or has_plain_equality(each) for each in (a, b)):
            raise Unsupported("!= between these classes", "write `not a == b`")
        return call_special(path, a, b, "__ne__", "__ne__", lambda: a is not b)
    if is_equality and (special_method(a, "__eq__") or special_method(b, "__eq__")):
        answer = call_equal(path, a, b)
        return answer if op is ast.Eq else terms.not_(truth(path, answer))
    if not is_equality and has_own_order(op, a, b):
        return call_order(path, op, a, b)
    if not is_equality and is_set(a) and is_set(b):
        low, high = (b, a) if op in (ast.Gt, ast.GtE) else (a, b)
        return terms.and_(subset(path, low, high), op in (ast.LtE, ast.GtE) or terms.not_(subset(path, high, low)))
    holds = terms.eq(equal(path, a, b), op is ast.Eq) if is_equality else ordered(path, op, a, b)
    is_numpys = any(issubclass(class_of(each), numpy.generic) for each in (a, b)) and a is not None and b is not None
    return Scalar(numpy.bool_, holds) if is_numpys else holds


def subscript(path: PathState, container: Any, index: Any) -> Any:
    if isinstance(container, SymbolicUnion) or isinstance(index, SymbolicUnion):
        return path.each(container, lambda c: path.each(index, lambda i: subscript(path, c, i)))
    if method := special_method(container, "__getitem__"):
        return path.call(method, container, index)
    if is_known(container) and is_known(index):
        if isinstance(container, defaultdict) and not path.run_concretely(operator.contains, container, index):
            raise Unsupported("reading a missing key of a defaultdict, which adds it", "use .get()")
        return path.run_concretely(operator.getitem, container, index)
    if is_dict(container):
        return get_item(path, container, index)
    if container is None or is_misuse_of_none(container, index):
        path.fail()
    if isinstance(container, SymbolicRange | range):
        at = checked_index(path, index, range_length(container))
        return terms.add(container.start, terms.mul(at, container.step))
    if is_tuple(container) or class_of(container) in (list, deque, str):
        return item_at(path, sequence(path, container), index)
    if is_known(container) and (options := cases(index)) and isinstance(index, Term | Scalar):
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
