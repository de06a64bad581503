"""Naming the fields that make a game too large: those with the most distinct values among a sample of its states."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ....compiler.symbolic.values import class_of, fields_of, is_transparent
from ....interpreter.fingerprint import fingerprint
from ....results.reasons import LargeField, Limit

SAMPLE = 400  # states
_NAMED = 3
_MIN_GROWING = 20  # values


def spread(count: int) -> list[int]:
    """The positions of a sample of this many states, in order."""
    positions: list[int] = np.unique(np.linspace(0, count - 1, min(count, SAMPLE)).astype(np.int64)).tolist()
    return positions


def with_large_fields(limit: Limit, states: Sequence[Any], is_in_order: bool) -> Limit:
    """If the states are in the order in which they were found, it also says which fields were still growing."""
    values: dict[str, list[Any]] = {}
    for state in states:
        for name, value in _fields(state):
            values.setdefault(name, []).append(value)
    distinct: dict[str, set[Hashable]] = {name: set(map(fingerprint, held)) for name, held in values.items()}
    names = sorted((name for name in values if len(distinct[name]) > 1), key=lambda name: -len(distinct[name]))
    named = [name for name in names[:_NAMED] if len(distinct[name]) ** 3 >= len(distinct[names[0]])]
    return replace(limit, fields=tuple(LargeField(name, is_in_order and _grows(values[name])) for name in named))


def _fields(state: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if type(state) is dict:  # the variables of a loop
        yield from state.items()
    elif is_transparent(class_of(state)):
        for name, value in fields_of(state).items():
            yield from _fields(value, f"{path}.{name}" if path else name)
    elif type(state) is tuple and not path:
        yield from ((f"state[{k}]", value) for k, value in enumerate(state))
    else:
        yield path or "the state", state


def _size(value: Any) -> Any:
    if isinstance(value, tuple | frozenset | str):
        return len(value) + (0 if isinstance(value, str) else sum(map(_size, value)))
    return abs(value.numerator) + value.denominator if hasattr(value, "denominator") else 0


def _grows(values: list[Any]) -> bool:
    sizes, half = list(map(_size, values)), len(values) // 2
    return bool(half and max(sizes[half:]) > max(sizes[:half])) and max(sizes) >= _MIN_GROWING
