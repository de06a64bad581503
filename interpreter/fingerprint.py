"""Telling immutable values apart. `heap/graph.py` does so for those that can change."""

import sys
from collections.abc import Hashable
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from types import FunctionType
from typing import Any

import numpy

from ..language.core.exact_numbers import field_names, is_frozen_dataclass
from ..language.core.frozen_dict import FrozenDict
from ..language.core.runtime import runtime
from ..language.draws.sources import RandomSource

# Types none of whose values equals a value of another of them. The set grows as enums are met.
ATOMS: set[type] = {int, str, bytes, type(None)}
SCALARS: set[type] = {bool, float, Fraction, range, Decimal, complex}
_TRUTHS = (bool, False), (bool, True)


class Mutable(Exception):
    """The value can change, or is known by its identity."""


def fingerprint(state: Any) -> Hashable:
    """Equal for two states only if no rule can tell them apart, which `==` does not promise: 1 == True."""
    kind: Any = type(state)
    if kind in ATOMS:
        return state  # type: ignore[no-any-return]
    if kind is bool:
        return _TRUTHS[state]
    if isinstance(state, Enum):
        if not isinstance(state, int | str | float):
            ATOMS.add(kind)
        return state if kind in ATOMS else (kind, state)
    if kind is Fraction:
        return kind, state.numerator, state.denominator
    if isinstance(state, float):
        return kind, state if state and state == state else repr(state)  # -0.0 equals 0.0, and a NaN equals nothing.
    if isinstance(state, range | Decimal | complex | type) or kind is object:
        return kind, state
    if kind is FunctionType and "<locals>" not in state.__code__.co_qualname:
        return kind, state
    if isinstance(state, numpy.number | numpy.bool_ | numpy.str_):
        return kind, state.tobytes()
    if isinstance(state, RandomSource) and not state.is_fixed():
        return kind, state
    if kind in runtime.told_by_identity:
        raise Mutable
    if isinstance(state, frozenset):
        # Equal sets can be iterated in different orders, which a rule can see.
        return kind, sys.getsizeof(state), *map(fingerprint, state)
    if kind is FrozenDict:
        # Equal dicts can have their keys in different orders, which a rule can see.
        return kind, *map(fingerprint, state.items())
    if isinstance(state, tuple):
        parts = state
    elif is_frozen_dataclass(kind) and kind.__eq__ is not object.__eq__ and not _has_extra_attributes(state):
        parts = tuple([getattr(state, name) for name in field_names(kind)])
    else:
        raise Mutable
    if ATOMS.issuperset(map(type, parts)):
        return kind, *parts
    return kind, *map(fingerprint, parts)


def treat_as_atom(*kinds: type) -> None:
    """Count the values of these types as immutable, and as their own fingerprints."""
    ATOMS.update(kinds)


def bytes_in(key: Any) -> int:
    """Roughly how many bytes of memory a fingerprint takes."""
    if type(key) is tuple:
        return sys.getsizeof(key) + sum(map(bytes_in, key))
    return sys.getsizeof(key) if type(key) in (int, str, bytes) else 0


def _has_extra_attributes(state: Any) -> bool:
    """An undecorated subclass of a frozen dataclass can hold, and change, what its fields do not show."""
    kind = type(state)
    return "__dataclass_fields__" not in vars(kind) and len(getattr(state, "__dict__", ())) > len(field_names(kind))
