"""Comparing unions of many names through tables, where comparing each pair of variants would take quadratic work."""

from collections.abc import Callable, Hashable
from enum import Enum
from typing import Any
from weakref import WeakKeyDictionary

from ...ir import terms
from ...ir.terms import Amount, Truth
from ..core.merging import select
from ..core.values import IndexedUnion, index_of, options_of, variants

# Two values that both have a key are related exactly if their keys are equal. None stands for no key.
Key = Callable[[Any], Hashable]
_Groups = dict[Hashable, list[int]]

_groups: WeakKeyDictionary[IndexedUnion, dict[Key, _Groups]] = WeakKeyDictionary()


def by_identity(value: Any) -> Hashable:
    return (id(value),) if value is None or isinstance(value, Enum) else None


def by_equality(value: Any) -> Hashable:
    equals: Any = type(value).__eq__
    if isinstance(value, str) and equals is str.__eq__:
        return str.__str__(value)
    if isinstance(value, int) and equals is int.__eq__:
        return int.__index__(value)
    return by_identity(value) if value is None or equals is object.__eq__ else None


def by_likeness(value: Any) -> Hashable:
    key = by_equality(value)
    return None if key is None else (id(type(value)), key)


def is_name(value: Any) -> bool:
    """Whether it is one of many values, none of which can equal a value of another class of the user's."""
    return isinstance(value, IndexedUnion) and all(
        type(option) is str or type(by_equality(option)) is tuple for option in value.options
    )


def _grouped(value: Any, key: Key) -> _Groups:
    """The positions of a value's options, by their keys."""
    known = _groups.setdefault(value, {}) if isinstance(value, IndexedUnion) else {}
    if key not in known:
        known[key] = {}
        for k, option in enumerate(options_of(value)):
            known[key].setdefault(key(option), []).append(k)
    return known[key]


def related(a: Any, b: Any, key: Key, relation: Callable[[Any, Any], Truth]) -> Truth:
    """`relation(a, b)`, which is asked only of the pairs of variants that their keys do not settle."""
    first, second = _grouped(a, key), _grouped(b, key)
    shared = [name for name in min(first, second, key=len) if name is not None and name in first and name in second]
    if len(shared) == 1:
        tests = ((index_of(a), first[shared[0]]), (index_of(b), second[shared[0]]))
        found = terms.all_of(terms.any_of(terms.eq(index, k) for k in places) for index, places in tests)
    else:
        found = bool(shared) and terms.eq(_renumbered(a, first, shared, -1), _renumbered(b, second, shared, -2))
    pairs = [(i, j) for i in first.get(None, ()) for j in range(len(options_of(b)))]
    pairs += [(i, j) for j in second.get(None, ()) for name, group in first.items() if name is not None for i in group]
    for i, j in pairs:
        (g, x), (h, y) = variants(a)[i], variants(b)[j]
        if (holds := g is not False and h is not False and relation(x, y)) is not False:
            found = terms.or_(found, terms.all_of((g, h, holds)))
    return found


def _renumbered(value: Any, groups: _Groups, keys: list[Hashable], otherwise: int) -> Amount:
    """The position of the value's key among `keys`."""
    numbers = [otherwise] * len(options_of(value))
    for number, name in enumerate(keys):
        for k in groups[name]:
            numbers[k] = number
    return terms.lookup(index_of(value), numbers)


def as_ranks(a: Any, b: Any, amount: Callable[[Any], Amount | None]) -> tuple[Any, Any]:
    """Numbers in the same order as two values that are among many strings or many IntEnums; or else the values."""
    if not (isinstance(a, IndexedUnion) or isinstance(b, IndexedUnion)):
        return a, b
    both = (*options_of(a), *options_of(b))
    if all(type(option) is str for option in both):
        amount = {text: k for k, text in enumerate(sorted(set(both)))}.get
    elif any(amount(option) is None for option in both):
        return a, b
    first, second = (select(list(map(amount, options_of(value))), index_of(value)) for value in (a, b))
    return first, second
