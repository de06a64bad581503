"""Merging two values at an `if`, and selecting among many."""

import operator
from collections.abc import Hashable, Sequence
from fractions import Fraction
from itertools import zip_longest
from typing import Any

import numpy

from ....language.core.exact_numbers import field_names
from ...ir import doubles, terms
from ...ir.terms import FEW, Amount, Term, Truth
from .card_counts import as_counted
from .values import (
    UNBOUND,
    Attributes,
    Counted,
    Entries,
    Guarded,
    IndexedUnion,
    Scalar,
    SymbolicUnion,
    as_seq,
    as_set,
    by_kind,
    distinct,
    fields_of,
    guards_of,
    index_of,
    is_known,
    is_unread,
    kind_of,
    members,
    options_of,
    record,
    seq,
    union_at,
    variants,
)


def merge(condition: Truth, a: Any, b: Any) -> Any:
    """`a if condition else b`."""
    if a is b or condition is True:
        return a
    if condition is False:
        return b
    if isinstance(a, IndexedUnion) or isinstance(b, IndexedUnion):
        return _merge_indexed(condition, a, b)
    if isinstance(a, Counted) or isinstance(b, Counted):
        return _merge_counted(condition, as_counted(a), as_counted(b))
    first = {kind_of(value): (guard, value) for guard, value in variants(a)}
    second = {kind_of(value): (guard, value) for guard, value in variants(b)}
    if len(first | second) > FEW:
        return _merge_indexed(condition, a, b)
    merged = []
    for kind in first | second:
        guard, one = first.get(kind) or (False, second[kind][1])
        other_guard, other = second.get(kind) or (False, one)
        guard = terms.ite(condition, guard, other_guard)
        if guard is not False:
            merged.append((guard, _merge_alike(condition, kind, one, other)))
    return SymbolicUnion(merged) if len(merged) > 1 else merged[0][1] if merged else a


def merge_names(condition: Truth, a: dict[str, Any], b: dict[str, Any]) -> dict[str, Any]:
    return {name: merge(condition, a.get(name, UNBOUND), b.get(name, UNBOUND)) for name in a | b}


def _merge_indexed(condition: Truth, a: Any, b: Any) -> Any:
    """The value with more kinds keeps its numbering, and the other is renumbered to match."""
    if len(options_of(a)) < len(options_of(b)):
        condition, a, b = terms.not_(condition), b, a
    first, second = options_of(a), options_of(b)
    if len(first) == len(second) and all(map(operator.is_, first, second)):
        return union_at(terms.ite(condition, index_of(a), index_of(b)), first)
    options, others = dict(by_kind(a)), by_kind(b)
    for kind, option in others.items():
        options[kind] = _merge_alike(condition, kind, options.get(kind, option), option)
    places = dict(zip(options, range(len(options)), strict=True))
    renumbered = terms.lookup(index_of(b), [places[kind] for kind in others])
    merged = union_at(terms.ite(condition, index_of(a), renumbered), list(options.values()))
    if isinstance(merged, IndexedUnion):
        merged.by_kind = options  # It would only be worked out again.
    return merged


def _merge_alike(condition: Truth, kind: Hashable, a: Any, b: Any) -> Any:
    if a is b or isinstance(kind, tuple):
        return a
    if kind in (bool, Fraction):
        return terms.ite(condition, a, b)
    if isinstance(a, Scalar):
        choose = doubles.choose if issubclass(a.cls, float | numpy.floating) else terms.ite
        sign = terms.ite(condition, a.is_negative_zero, b.is_negative_zero)
        return Scalar(a.cls, choose(condition, a.value, b.value), sign)
    if kind is Attributes:
        return Attributes(merge_names(condition, a.fields, b.fields))
    if kind is Entries:
        return Entries(_merge_keyed(condition, a.items, b.items), terms.ite(condition, a.version, b.version))
    if is_unread(a) or is_unread(b):
        return a if is_unread(a) else b
    if kind is tuple:
        first, second = as_seq(a), as_seq(b)
        items = []
        for one, other in zip_longest(first.items, second.items):
            one, other = one or (False, other[1]), other or (False, one[1])
            items.append((terms.ite(condition, one[0], other[0]), merge(condition, one[1], other[1])))
        return seq(items, first.packed and second.packed)
    if kind is frozenset:
        x, y = as_set(a).guards, as_set(b).guards
        guards = {v: terms.ite(condition, x.get(v, False), y.get(v, False)) for v in distinct([*x, *y])}
        return members(guards, _merge_keyed(condition, as_set(a).others, as_set(b).others))
    others = fields_of(b)
    return record(kind, {name: merge(condition, value, others[name]) for name, value in fields_of(a).items()})


def _merge_counted(condition: Truth, a: Counted, b: Counted) -> Counted:
    distinct([*a.counts, *b.counts])
    counts = {card: terms.ite(condition, a.counts.get(card, 0), b.counts.get(card, 0)) for card in a.counts | b.counts}
    ordered = None if a.ordered is None or b.ordered is None else merge(condition, a.ordered, b.ordered)
    return Counted(counts, terms.ite(condition, a.is_shuffled, b.is_shuffled), ordered)


def _merge_keyed(condition: Truth, a: Sequence[Any], b: Sequence[Any]) -> list[Any]:
    """Rows of a guard, a key and perhaps a value. Those with the same key are merged, for as long as both go alike."""
    merged = []
    for one, other in zip(a, b, strict=False):
        if not (one[1] is other[1] or (type(one[1]) in (int, str) and terms.same(one[1], other[1]))):
            break
        values = (merge(condition, x, y) for x, y in zip(one[2:], other[2:], strict=True))
        merged.append(one if one is other else (terms.ite(condition, one[0], other[0]), one[1], *values))
    sides = (condition, a[len(merged) :]), (terms.not_(condition), b[len(merged) :])
    merged += [(terms.and_(side, guard), *rest) for side, rows in sides for guard, *rest in rows]
    return [row for row in merged if row[0] is not False]


def first_of(options: Sequence[Guarded]) -> Any:
    """The first value whose guard holds, or else the last."""
    if len(options) > FEW:
        return select([value for _, value in options], terms.first_true([guard for guard, _ in options[:-1]]))
    result = options[-1][1]
    for guard, value in reversed(options[:-1]):
        result = merge(guard, value, result)
    return result


def select(values: Sequence[Any], index: Amount, offset: int = 0) -> Any:
    """`values[index - offset]`, for an index that is in range."""
    if len(values) == 1:
        return values[0]
    if len(values) > FEW and isinstance(index, Term) and all(map(is_known, values)):
        first, last = (int(min(max(edge - offset, 0), len(values) - 1)) for edge in (index.lo, index.hi))
        return _tabulate(values[first : last + 1], terms.sub(index, offset + first))
    half = len(values) // 2
    early = terms.lt(index, offset + half)
    earlier = select(values[:half], index, offset) if early is not False else None
    later = select(values[half:], index, offset + half) if early is not True else None
    return merge(early, earlier, later)


def _tabulate(values: Sequence[Any], index: Amount) -> Any:
    """`select` among known values, with one `lookup` for each number in them."""
    if all(value is values[0] for value in values):
        return values[0]
    kinds = list(map(kind_of, values))
    options = dict(zip(kinds, values, strict=True))
    for kind, example in options.items():
        if not isinstance(kind, tuple):
            alike = [value if own == kind else example for own, value in zip(kinds, values, strict=True)]
            options[kind] = _tabulate_alike(kind, alike, index)
    places = {kind: k for k, kind in enumerate(options)}
    return union_at(terms.lookup(index, [places[kind] for kind in kinds]), list(options.values()))


def _tabulate_alike(kind: Hashable, values: Sequence[Any], index: Amount) -> Any:
    if kind is bool:
        return terms.eq(terms.lookup(index, list(map(int, values))), 1)
    if kind is Fraction:
        return terms.lookup(index, values)
    if kind is tuple:
        size, longest = terms.lookup(index, list(map(len, values))), max(values, key=len)
        columns = ([(value if k < len(value) else longest)[k] for value in values] for k in range(len(longest)))
        return seq(((terms.lt(k, size), _tabulate(column, index)) for k, column in enumerate(columns)), packed=True)
    if kind is frozenset:
        possible = distinct(member for value in values for member in guards_of(value))
        return members({m: _tabulate_alike(bool, [m in value for value in values], index) for m in possible})
    names = field_names(kind)
    return record(kind, {name: _tabulate([getattr(value, name) for value in values], index) for name in names})
