"""Truth, equality, order, identity and membership, as CPython decides them."""

import math
from collections.abc import KeysView, ValuesView
from enum import Enum, IntEnum
from fractions import Fraction
from functools import cache, partial
from itertools import zip_longest
from types import BuiltinMethodType, MethodType
from typing import Any

from ...language.core.distributions import Outcomes
from ...language.core.frozen_dict import FrozenDict
from ...language.core.strict_equality import alike
from ...language.core.unordered import PlainSequence
from ...language.instrument.set_order.values import UnorderedDict
from ..ir import terms
from ..ir.terms import Amount, Term, Truth
from .indexed_unions import as_ranks, by_equality, by_identity, by_likeness, related
from .path_state import PathState
from .sequences import is_list, is_set, is_tuple, length, packed, range_length, sequence
from .values import (
    Bound,
    ConstDict,
    Guarded,
    IndexedUnion,
    Instances,
    ListRef,
    Record,
    Seq,
    SymbolicDict,
    SymbolicIterator,
    SymbolicRange,
    SymbolicSet,
    SymbolicUnion,
    Unsupported,
    as_seq,
    class_of,
    fields_of,
    guards_of,
    is_amount,
    is_generated,
    is_known,
    is_transparent,
    is_truth,
    kind_of,
    options_of,
    variants,
)

_NOT_VALUES = (MethodType, BuiltinMethodType, Bound, Outcomes)
_INT_HOOKS = vars(int).keys() - {"__doc__", "__new__", "__repr__", "__format__", "__hash__"}


@cache
def _acts_as_int(cls: type) -> bool:
    """Whether a subclass of int, such as an IntEnum, leaves its arithmetic and its comparisons alone."""
    added = (base for base in cls.__mro__ if base not in (int, *IntEnum.__mro__))
    return not any(name in _INT_HOOKS for base in added for name in vars(base))


def amount(value: Any) -> Amount | None:
    """`value` as a number, if Python's arithmetic would take it as one."""
    if is_truth(value):
        counted: Amount = terms.ite(value, 1, 0)
        return counted
    if isinstance(value, int) and isinstance(value, Enum) and _acts_as_int(value.__class__):
        return int(value)
    number: Amount = value
    return number if is_amount(value) else None


def not_called() -> Unsupported:
    return Unsupported("a function or dice used as a value", "call it or roll them, or write `is not None`")


def _require_value(value: Any) -> None:
    """In CPython the pass `Uncalled` refuses these or lets them through, depending on the code round them."""
    if isinstance(value, _NOT_VALUES):
        raise not_called()


def require_comparable(a: Any, b: Any) -> None:
    if type(a) is not type(b) and a is not None and b is not None:
        _require_value(a)
        _require_value(b)


def truth(path: PathState, value: Any) -> Truth:
    result: Truth
    _require_value(value)
    match value:
        case Term():
            result = value if value.sort == "bool" else terms.not_(terms.eq(value, 0))
        case SymbolicUnion():
            result = path.each(value, lambda variant: truth(path, variant))
        case Seq() | ListRef() | SymbolicSet() | SymbolicDict():
            result = terms.any_of(guard for guard, _ in sequence(path, value, any_order=True).items)
        case SymbolicRange():
            result = terms.lt(0, range_length(value))
        case Record() | ConstDict():
            result = True
        case _ if is_known(value):
            result = path.run_concretely(bool, value)
        case _:
            raise Unsupported("a function or an iterator used as a condition", "call it, or use any()")
    return result


def has_plain_equality(value: Any) -> bool:
    """Whether `value` can equal only another of its own family, and `!=` is the opposite of `==`."""
    if not is_known(value):
        return isinstance(value, Term | Record | Seq | ListRef | SymbolicSet)
    cls: Any = type(value)
    if isinstance(value, float):
        return cls is float and math.isinf(value)
    if isinstance(value, int | Fraction | tuple | list | set | frozenset):
        return amount(value) is not None or is_tuple(value) or is_list(value) or is_set(value)
    if is_generated(cls, "__eq__"):
        return cls.__ne__ is object.__ne__
    ordinary: tuple[Any, ...] = (object, type, str, dict, range, type(None))
    return any(cls.__eq__ is known.__eq__ and cls.__ne__ is known.__ne__ for known in ordinary)


def equal(path: PathState, a: Any, b: Any) -> Truth:
    if isinstance(a, IndexedUnion) or isinstance(b, IndexedUnion):
        return related(a, b, by_equality, partial(equal, path))
    path.spend()
    if isinstance(a, SymbolicUnion) or isinstance(b, SymbolicUnion):
        pairs = ((terms.and_(g, h), x, y) for g, x in variants(a) for h, y in variants(b))
        return terms.any_of(terms.and_(both, equal(path, x, y)) for both, x, y in pairs if both is not False)
    require_comparable(a, b)
    if is_known(a) and is_known(b):
        try:
            return bool(a == b)
        except Exception:  # CPython may never compare this pair.
            raise Unsupported("an __eq__ that raises", "return NotImplemented for other types") from None
    if is_truth(a) and is_truth(b):
        return terms.eq(a, b)
    x, y = (int(v) if isinstance(v, int) and type(v).__eq__ is int.__eq__ else amount(v) for v in (a, b))
    if x is not None and y is not None:
        return terms.eq(x, y)
    if not (has_plain_equality(a) and has_plain_equality(b)):
        raise Unsupported("== on this kind of value", "compare numbers, tuples or plain frozen dataclasses")
    if (is_tuple(a) and is_tuple(b)) or (is_list(a) and is_list(b)):
        items = zip_longest(packed(sequence(path, a)), packed(sequence(path, b)))
        return terms.all_of(_equal_items(path, one, other) for one, other in items)
    if is_set(a) and is_set(b):
        return terms.and_(subset(a, b), subset(b, a))
    if class_of(a) is class_of(b):
        others = fields_of(b)
        return terms.all_of(equal(path, value, others[name]) for name, value in fields_of(a).items())
    return False


def _equal_items(path: PathState, one: Guarded | None, other: Guarded | None) -> Truth:
    if one is None or other is None:
        return terms.not_((one or other or (False,))[0])
    return terms.and_(terms.eq(one[0], other[0]), terms.or_(terms.not_(one[0]), equal(path, one[1], other[1])))


def is_alike(path: PathState, a: Any, b: Any) -> Truth:
    """`strict_equality.alike`, of two values that are equal."""
    if isinstance(a, IndexedUnion) or isinstance(b, IndexedUnion):
        return related(a, b, by_likeness, partial(is_alike, path))
    if isinstance(a, SymbolicUnion) or isinstance(b, SymbolicUnion):
        pairs = ((terms.and_(g, h), x, y) for g, x in variants(a) for h, y in variants(b))
        return terms.any_of(terms.and_(both, is_alike(path, x, y)) for both, x, y in pairs if both is not False)
    if is_known(a) and is_known(b):
        return alike(a, b)
    if not (is_list(a) and is_list(b)) and kind_of(a) != kind_of(b):
        return False
    if is_set(a):
        members = {member: member for member in guards_of(b)}
        return terms.all_of(terms.not_(g) for m, g in guards_of(a).items() if not alike(m, members.get(m, m)))
    if is_tuple(a) or is_list(a):
        items = zip(packed(sequence(path, a)), packed(sequence(path, b)), strict=False)
        return terms.all_of(terms.or_(terms.not_(there), is_alike(path, x, y)) for (there, x), (_, y) in items)
    return (
        isinstance(a, Term)
        or isinstance(b, Term)
        or terms.all_of(is_alike(path, value, fields_of(b)[name]) for name, value in fields_of(a).items())
    )


def subset(a: Any, b: Any) -> Truth:
    others = guards_of(b)
    return terms.all_of(terms.or_(terms.not_(guard), others.get(v, False)) for v, guard in guards_of(a).items())


def is_misuse_of_none(a: Any, b: Any) -> bool:
    """Whether an operator on the two must raise: one is None, and the other has no operators of its own."""
    plain = (v is None or amount(v) is not None or type(v) in (tuple, Seq, ListRef, SymbolicSet) for v in (a, b))
    return (a is None or b is None) and all(plain)


def less(path: PathState, a: Any, b: Any, or_equal: bool = False) -> Truth:
    """`a < b` or `a <= b`, among values that have a total order."""
    result: Truth
    a, b = as_ranks(a, b, amount)
    if isinstance(a, SymbolicUnion) or isinstance(b, SymbolicUnion):
        result = path.each(a, lambda x: path.each(b, lambda y: less(path, x, y, or_equal)))
    elif (x := amount(a)) is not None and (y := amount(b)) is not None:
        result = terms.le(x, y) if or_equal else terms.lt(x, y)
    elif is_misuse_of_none(a, b):
        path.fail()
    elif (is_tuple(a) and is_tuple(b)) or (is_list(a) and is_list(b)):
        result = _less_in_turn(path, sequence(path, a), sequence(path, b), or_equal)
    elif class_of(a) is class_of(b) and is_transparent(class_of(a)) and is_generated(class_of(a), "__lt__"):
        result = _less_in_turn(path, as_seq(fields_of(a).values()), as_seq(fields_of(b).values()), or_equal)
    elif all(amount(v) is not None or (type(v) is float and math.isinf(v)) for v in (a, b)):
        first, second = (v if isinstance(v, float) else 0 for v in (a, b))  # One of them is infinite.
        result = first <= second if or_equal else first < second
    elif type(a) is type(b) is str:
        result = a <= b if or_equal else a < b
    else:
        raise Unsupported("ordering this kind of value", "compare numbers, strings or tuples of them")
    return result


def _less_in_turn(path: PathState, a: Seq, b: Seq, or_equal: bool) -> Truth:
    """The first pair that differs decides, and failing that the lengths."""
    by_length = (terms.le if or_equal else terms.lt)(length(a), length(b))
    pairs = list(zip(packed(a), packed(b), strict=False))

    def from_pair(k: int) -> Any:
        if k == len(pairs):
            return by_length
        (g, x), (h, y) = pairs[k]
        differ = terms.all_of((g, h, terms.not_(equal(path, x, y))))
        return path.branch(differ, lambda: less(path, x, y, or_equal), lambda: from_pair(k + 1))

    result: Truth = from_pair(0)
    return result


def identical(a: Any, b: Any) -> Truth:
    """`a is b`, where one side is a singleton. Merging keeps no other identity."""
    if isinstance(a, IndexedUnion) or isinstance(b, IndexedUnion):
        return related(a, b, by_identity, identical)
    if isinstance(a, SymbolicUnion) or isinstance(b, SymbolicUnion):
        return terms.any_of(terms.all_of((g, h, identical(x, y))) for g, x in variants(a) for h, y in variants(b))
    if is_truth(a) and is_truth(b):
        return terms.eq(a, b)
    if is_truth(a) or is_truth(b):
        _require_value(a)
        _require_value(b)
    if any(v is None or is_truth(v) or isinstance(v, Enum | type) or type(v) is object for v in (a, b)):
        return a is b
    raise Unsupported("`is` between values that are not None, bools or enums", "use ==")


def contains(path: PathState, container: Any, item: Any) -> Truth:
    result: Truth
    for variant in options_of(item):
        _require_value(variant)
    if isinstance(container, SymbolicUnion):
        result = path.each(container, lambda variant: contains(path, variant, item))
    elif is_known(container) and all(map(is_known, options_of(item))):
        if hasattr(container, "__next__"):
            raise Unsupported("`in` on an iterator", "make it a tuple where it is defined")
        result = path.each(item, lambda variant: path.run_concretely(lambda: variant in container))
    elif isinstance(container, SymbolicRange | range):
        result = path.each(item, lambda variant: in_range(container, variant))
    elif (ordered := _is_searched_in_order(container)) or is_set(container) or _is_keyed(container):
        if not ordered:
            require_hashable(item)
        items = sequence(path, container, any_order=True).items
        result = terms.any_of(terms.and_(guard, equal(path, member, item)) for guard, member in items)
    else:
        raise Unsupported("`in` on this kind of value", "use a tuple, a range, a set or a dict")
    return result


def _is_searched_in_order(container: Any) -> bool:
    return (
        is_tuple(container)
        or is_list(container)
        or isinstance(container, SymbolicIterator | ValuesView | PlainSequence)
    )


def _is_keyed(container: Any) -> bool:
    return type(container) in (dict, FrozenDict, ConstDict, SymbolicDict) or isinstance(
        container, KeysView | UnorderedDict
    )


def require_hashable(value: Any) -> None:
    for variant in options_of(value):
        if isinstance(variant, Seq | Record):
            for part in variant.fields.values() if isinstance(variant, Record) else (v for _, v in variant.items):
                require_hashable(part)
        elif (
            isinstance(variant, ListRef | ConstDict | SymbolicDict | list | dict | set)
            and type(variant) is not FrozenDict
        ) or (isinstance(variant, SymbolicSet) and variant.cls is set):
            raise Unsupported("a list, set or dict as a key", "use a tuple or a frozenset")
        elif isinstance(variant, Instances):
            variant.read(lambda each: hash(each) is None)
        elif is_known(variant):
            try:
                hash(variant)
            except TypeError:
                raise Unsupported("a key that cannot be hashed", "use a tuple or a frozen dataclass") from None


def in_range(span: SymbolicRange | range, item: Any) -> Truth:
    number = amount(item)
    if number is None:
        if isinstance(item, int) or not has_plain_equality(item):
            raise Unsupported("looking for this kind of value in a range", "convert it with int()")
        return False
    offset = terms.sub(number, span.start)
    if span.step == 1 and terms.sort_of(offset) == "int":
        return terms.and_(terms.le(span.start, number), terms.lt(number, span.stop))
    k = terms.floordiv(offset, span.step)
    return terms.all_of((terms.eq(terms.mod(offset, span.step), 0), terms.le(0, k), terms.lt(k, range_length(span))))
