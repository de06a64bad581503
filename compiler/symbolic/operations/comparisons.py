"""Truth, equality and identity, as CPython decides them."""

import dataclasses
import math
from collections import Counter, deque
from collections.abc import Callable
from enum import Enum, IntEnum
from fractions import Fraction
from functools import cache, partial
from itertools import zip_longest
from types import BuiltinMethodType, MethodType
from typing import Any

import numpy

from ....language.core.distributions import Outcomes
from ....language.core.exact_numbers import is_frozen_dataclass
from ....language.core.strict_equality import alike, is_plain_object
from ....language.instrument.identity import NOT_COMPILED
from ...ir import doubles, terms
from ...ir.terms import Amount, Term, Truth
from ..core.card_counts import as_counted
from ..core.known_values import class_member, generated_by, special_method
from ..core.path_state import PathState
from ..core.record_classes import is_transparent
from ..core.values import (
    Alias,
    Bound,
    BuiltinError,
    ConstDict,
    Counted,
    DictRef,
    DictView,
    Guarded,
    IndexedUnion,
    InstanceRef,
    ListRef,
    Record,
    Ref,
    Scalar,
    Seq,
    SetRef,
    Symbolic,
    SymbolicRange,
    SymbolicSet,
    SymbolicUnion,
    Unsupported,
    class_of,
    fields_of,
    guards_of,
    is_amount,
    is_known,
    is_truth,
    kind_of,
    variants,
)
from .indexed_unions import by_equality, by_identity, by_likeness, related
from .scalars import is_at_most, scalar_of
from .sequences import (
    counted_in,
    entries,
    is_dict,
    is_list,
    is_set,
    is_tuple,
    packed,
    range_length,
    sequence,
    set_contents,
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


def require_value(value: Any) -> None:
    """In CPython the pass `Uncalled` refuses these or lets them through, depending on the code round them."""
    if isinstance(value, _NOT_VALUES):
        raise not_called()


def require_comparable(a: Any, b: Any) -> None:
    if type(a) is not type(b) and a is not None and b is not None:
        require_value(a)
        require_value(b)


def truth(path: PathState, value: Any) -> Truth:
    result: Truth
    require_value(value)
    if method := special_method(value, "__bool__"):
        answer = path.call(method, value)
        return truth(path, path.each(answer, lambda each: each if is_truth(each) else path.fail()))
    match value:
        case Term():
            result = value if value.sort == "bool" else terms.not_(terms.eq(value, 0))
        case Scalar():
            result = (
                value.value
                if is_truth(value.value)
                else terms.not_(doubles.eq(value.value, 0))
                if issubclass(value.cls, float | numpy.floating)
                else truth(path, value.value)
            )
        case SymbolicUnion():
            result = path.each(value, lambda variant: truth(path, variant))
        case ListRef() if cards := counted_in(path, value):
            result = terms.lt(0, cards.size)
        case Seq() | ListRef() | SymbolicSet() | SetRef() | DictRef() | DictView():
            result = terms.any_of(guard for guard, _ in sequence(path, value, any_order=True).items)
        case SymbolicRange():
            result = terms.lt(0, range_length(value))
        case _ if special_method(value, "__len__"):
            result = truth(path, path.call(len, value))
        case Record() | ConstDict() | InstanceRef() | BuiltinError():
            result = True
        case _ if is_known(value):
            result = path.run_concretely(bool, value)
        case _:
            raise Unsupported(
                "a function, an iterator or text made from a number used as a condition", "call it, or use any()"
            )
    return result


def has_plain_equality(value: Any) -> bool:
    """Whether `value` can equal only another of its own family, `==` gives a bool, and `!=` is its opposite."""
    if isinstance(value, InstanceRef):
        return not (special_method(value, "__eq__") or special_method(value, "__ne__"))
    if not is_known(value):
        return isinstance(value, Term | Record | Seq | Ref | SymbolicSet) or class_of(value) is float
    cls: Any = type(value)
    if isinstance(value, float):
        return cls is float and not math.isnan(value)
    if isinstance(value, int | Fraction | tuple | list | set | frozenset):
        return amount(value) is not None or is_tuple(value) or is_list(value) or is_set(value)
    if generated_by(cls, "__eq__"):
        return cls.__ne__ is object.__ne__
    ordinary: tuple[Any, ...] = (object, type, str, dict, range, type(None))
    return any(cls.__eq__ is known.__eq__ and cls.__ne__ is known.__ne__ for known in ordinary)


def is_numeric(value: Any) -> bool:
    return amount(value) is not None or scalar_of(value) is not None


def call_special(path: PathState, a: Any, b: Any, forward: str, backward: str, otherwise: Callable[[], Any]) -> Any:
    """An operator by the methods of the user's classes, in Python's order. A comparison is its own reflection."""
    first, second = class_of(a), class_of(b)
    attempts = [(special_method(a, forward), a, b), (special_method(b, backward), b, a)]
    is_comparison = not backward.startswith("__r")
    if first is second and not is_comparison:
        del attempts[1]
    elif first is not second and issubclass(second, first):
        is_overridden = class_member(second, backward) is not class_member(first, backward)
        attempts = attempts[::-1] if is_comparison or is_overridden else attempts
    if not attempts[0][0] and not (isinstance(a, Symbolic | Term) or first.__module__ in ("builtins", "fractions")):
        return path.cut_if(
            True, Unsupported("this operator between these classes", "call a method that says what is meant")
        )

    def attempt(left: list[Any]) -> Any:
        if not left:
            return otherwise()
        return path.each(path.call(*left[0]), lambda got: attempt(left[1:]) if got is NotImplemented else got)

    if isinstance(a, Scalar) and a.cls is not float:
        raise Unsupported("this operator on one of NumPy's numbers", "convert it with int() or float()")
    return attempt([each for each in attempts if each[0]])


def call_equal(path: PathState, a: Any, b: Any) -> Any:
    """`a == b`, where one has an `__eq__` of the user's."""
    return call_special(path, a, b, "__eq__", "__eq__", lambda: _same_object(a, b))


def _same_object(a: Any, b: Any) -> bool:
    if not (isinstance(a, Ref) or isinstance(b, Ref)) and class_of(a) is class_of(b):
        raise Unsupported("an __eq__ that gives NotImplemented for its own class", "")
    return a is b


def equal(path: PathState, a: Any, b: Any) -> Truth:
    """Whether a container counts two values as equal. CPython may never compare the pair, so this has no effects."""
    if isinstance(a, IndexedUnion) or isinstance(b, IndexedUnion):
        return related(a, b, by_equality, partial(equal, path))
    path.spend()
    if isinstance(a, SymbolicUnion) or isinstance(b, SymbolicUnion):
        pairs = ((terms.and_(g, h), x, y) for g, x in variants(a) for h, y in variants(b))
        return terms.any_of(terms.and_(both, equal(path, x, y)) for both, x, y in pairs if both is not False)
    require_comparable(a, b)
    if a is b and (isinstance(a, Ref) or special_method(a, "__eq__")):
        return True
    if is_known(a) and is_known(b):
        try:
            return bool(a == b)
        except Exception:
            raise Unsupported("an __eq__ that raises", "return NotImplemented for other types") from None
    if isinstance(a, Counted) or isinstance(b, Counted):  # Only snapshots are compared so.
        ours, theirs = as_counted(a), as_counted(b)
        same = (terms.eq(ours.counts.get(card, 0), theirs.counts.get(card, 0)) for card in ours.counts | theirs.counts)
        return terms.all_of((terms.eq(ours.is_shuffled, theirs.is_shuffled), *same))
    if isinstance(a, Alias) or isinstance(b, Alias):
        return bool(a == b)
    if is_truth(a) and is_truth(b):
        return terms.eq(a, b)
    x, y = (int(v) if isinstance(v, int) and type(v).__eq__ is int.__eq__ else amount(v) for v in (a, b))
    if x is not None and y is not None:
        return terms.eq(*doubles.in_same_order(x, y))
    if is_numeric(a) and is_numeric(b):
        return terms.and_(is_at_most(path, a, b), is_at_most(path, b, a))
    if special_method(a, "__eq__") or special_method(b, "__eq__"):
        reason = Unsupported("an __eq__ that may raise or change something", "return NotImplemented for other types")
        answer: Truth = path.speculate(lambda: truth(path, call_equal(path, a, b)), reason)
        return answer
    if not all(has_plain_equality(v) or (scalar_of(v) and w is None) for v, w in ((a, b), (b, a))):
        raise Unsupported("== on this kind of value", "compare numbers, tuples or plain frozen dataclasses")
    return _equal_containers(path, a, b)


def _equal_containers(path: PathState, a: Any, b: Any) -> Truth:
    if (is_tuple(a) and is_tuple(b)) or (class_of(a) is class_of(b) and class_of(a) in (list, deque)):
        items = zip_longest(packed(sequence(path, a)), packed(sequence(path, b)))
        return terms.all_of(_equal_items(path, one, other) for one, other in items)
    if is_set(a) and is_set(b):
        return terms.and_(subset(path, a, b), subset(path, b, a))
    if is_dict(a) and is_dict(b):
        if class_of(a) is class_of(b) is Counter:
            raise Unsupported("== on two Counters", "compare dict(a) with dict(b)")
        return terms.and_(_has_entries(path, a, b), _has_entries(path, b, a))
    if class_of(a) is not class_of(b) or not (
        isinstance(a, Record) or isinstance(b, Record) or generated_by(class_of(a), "__eq__")
    ):
        return False
    pairs = zip(compared_fields(path, a, "__eq__"), compared_fields(path, b, "__eq__"), strict=True)
    return terms.all_of(equal(path, x, y) for x, y in pairs)


def compared_fields(path: PathState, value: Any, method: str) -> list[Any]:
    if isinstance(value, Record) or is_transparent(class_of(value)):
        return list(fields_of(value).values())
    fields = dataclasses.fields(generated_by(class_of(value), method))
    reason = Unsupported("comparing a dataclass that may lack a field", "give each field a value")
    return [path.speculate(partial(path.call, getattr, value, each.name), reason) for each in fields if each.compare]


def _has_entries(path: PathState, table: Any, other: Any) -> Truth:
    ours, theirs = (entries(path, each, any_order=True).items for each in (table, other))

    def has(key: Any, value: Any) -> Truth:
        hits = ((terms.and_(guard, equal(path, known, key)), item) for guard, known, item in ours)
        return terms.any_of(terms.and_(hit, equal(path, item, value)) for hit, item in hits if hit is not False)

    return terms.all_of(terms.or_(terms.not_(guard), has(key, value)) for guard, key, value in theirs)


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
    if isinstance(a, Scalar) or (isinstance(a, Ref) and not is_list(a)):
        return True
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


def count_in(path: PathState, cards: Counted, item: Any) -> Amount:
    return terms.total(terms.ite(equal(path, card, item), count, 0) for card, count in cards.counts.items())


def has_member(path: PathState, held: SymbolicSet, item: Any) -> Truth:
    known = [(guard, member) for member, guard in held.guards.items()] if not is_known(item) else []
    tested = (terms.and_(guard, equal(path, member, item)) for guard, member in (*known, *held.others))
    return terms.any_of((*([held.guards.get(item, False)] if is_known(item) else []), *tested))


def subset(path: PathState, a: Any, b: Any) -> Truth:
    others, items = set_contents(path, b), sequence(path, set_contents(path, a), any_order=True).items
    return terms.all_of(terms.or_(terms.not_(guard), has_member(path, others, member)) for guard, member in items)


def is_misuse_of_none(a: Any, b: Any) -> bool:
    """Whether an operator on the two must raise: one is None, and the other has no operators of its own."""
    plain = (v is None or amount(v) is not None or type(v) in (tuple, Seq, ListRef, SymbolicSet) for v in (a, b))
    return (a is None or b is None) and all(plain)


def identical(a: Any, b: Any) -> Truth:
    """`a is b`, where one side is a singleton or can change. Merging keeps no other identity."""
    if isinstance(a, IndexedUnion) or isinstance(b, IndexedUnion):
        return related(a, b, by_identity, identical)
    if isinstance(a, SymbolicUnion) or isinstance(b, SymbolicUnion):
        return terms.any_of(terms.all_of((g, h, identical(x, y))) for g, x in variants(a) for h, y in variants(b))
    if is_truth(a) and is_truth(b):
        return terms.eq(a, b)
    if is_truth(a) or is_truth(b):
        require_value(a)
        require_value(b)
    if any(map(_has_identity, (a, b))):
        return a is b
    raise Unsupported(*NOT_COMPILED)


def _has_identity(value: Any) -> bool:
    if value is None or value is NotImplemented or is_truth(value) or isinstance(value, Enum | type):
        return True
    is_object = isinstance(value, Ref) or type(value) in (object, list, dict, set) or is_plain_object(value)
    return (
        is_object
        and not isinstance(value, Record | Term)
        and (is_known(value) or isinstance(value, Ref))
        and not is_frozen_dataclass(class_of(value))
    )
