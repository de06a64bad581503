"""Telling states apart, and refusing those that can change."""

import dataclasses
import sys
from collections.abc import Hashable
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from types import FunctionType
from typing import Any

from ..language.core.exact_numbers import field_names, is_frozen_dataclass
from ..language.core.frozen_dict import FrozenDict

# Types none of whose values equals a value of another of them. The set grows as enums are met.
_DISTINCT: set[type] = {int, str, bytes, type(None)}
_INSTEAD: dict[type, str] = {list: "a tuple", set: "a frozenset", dict: "a frozen dataclass or a tuple of pairs"}


class Mutable(Exception):
    def __init__(self, value: object) -> None:
        self.value, self.path = value, ""

    def __str__(self) -> str:
        kind = type(self.value)
        repair = "Declare it with @dataclass(frozen=True)" if dataclasses.is_dataclass(kind) else None
        repair = repair or f"Use {_INSTEAD.get(kind, 'numbers, strings, enums, tuples and frozen dataclasses')}"
        return f"A state must be immutable and hashable, but state{self.path} is a {kind.__name__}. {repair}."


def fingerprint(state: Any) -> Hashable:
    """Equal for two states only if no rule can tell them apart, which `==` does not promise: 1 == True."""
    kind: Any = type(state)
    if kind in _DISTINCT:
        return state  # type: ignore[no-any-return]
    if isinstance(state, Enum):
        if not isinstance(state, int | str | float):
            _DISTINCT.add(kind)
        return state if kind in _DISTINCT else (kind, state)
    if kind is Fraction:
        return kind, state.numerator, state.denominator
    if isinstance(state, bool | float | range | Decimal | type | FunctionType) or kind is object:
        return kind, state
    if isinstance(state, frozenset):
        # Equal sets can be iterated in different orders, which a rule can see.
        return kind, sys.getsizeof(state), *map(fingerprint, state)
    if kind is FrozenDict:
        # Equal dicts can have their keys in different orders, which a rule can see.
        return kind, *map(fingerprint, state.items())
    if isinstance(state, tuple):
        parts = state
    elif is_frozen_dataclass(kind) and not _has_extra_attributes(state):
        parts = tuple([getattr(state, name) for name in field_names(kind)])
    else:
        raise Mutable(state)
    if _DISTINCT.issuperset(map(type, parts)):
        return kind, *parts
    try:
        return kind, *map(fingerprint, parts)
    except Mutable as mutable:
        k = next(k for k, part in enumerate(parts) if _is_mutable(part))
        mutable.path = (f"[{k}]" if kind is tuple else f".{field_names(kind)[k]}") + mutable.path
        raise


def treat_as_atom(*kinds: type) -> None:
    """Count the values of these types as immutable, and as their own fingerprints."""
    _DISTINCT.update(kinds)


def bytes_in(key: Any) -> int:
    """Roughly how many bytes of memory a fingerprint takes."""
    if type(key) is tuple:
        return sys.getsizeof(key) + sum(map(bytes_in, key))
    return sys.getsizeof(key) if type(key) in (int, str, bytes) else 0


def _has_extra_attributes(state: Any) -> bool:
    """An undecorated subclass of a frozen dataclass can hold, and change, what its fields do not show."""
    kind = type(state)
    return "__dataclass_fields__" not in vars(kind) and len(getattr(state, "__dict__", ())) > len(field_names(kind))


def _is_mutable(value: Any) -> bool:
    try:
        fingerprint(value)
    except Mutable:
        return True
    return False
