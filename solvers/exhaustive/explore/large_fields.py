"""Naming the fields that make a game too large: those with the most distinct values among a sample of its states."""

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ....interpreter.heap.graph import state_key
from ....interpreter.recall import without_memories
from ....language.core.strict_equality import named_parts
from ....results.reasons import LargeField, Limit

SAMPLE = 400  # states
_NAMED = 3
_MAX_DEPTH = 5  # of the attributes that are named, since objects may refer to each other
_MIN_GROWING = 20  # values


def spread(count: int) -> list[int]:
    """The positions of a sample of this many states, in order."""
    positions: list[int] = np.unique(np.linspace(0, count - 1, min(count, SAMPLE)).astype(np.int64)).tolist()
    return positions


def with_large_fields(limit: Limit, states: Sequence[Any], is_in_order: bool) -> Limit:
    """If the states are in the order in which they were found, it also says which fields were still growing."""
    values: dict[str, list[Any]] = {}
    for state in states:
        for name, value in _fields(without_memories(state)):
            values.setdefault(name, []).append(value)
    distinct: dict[str, set[Hashable]] = {name: set(map(state_key, held)) for name, held in values.items()}
    names = sorted((name for name in values if len(distinct[name]) > 1), key=lambda name: -len(distinct[name]))
    named = [name for name in names[:_NAMED] if len(distinct[name]) ** 3 >= len(distinct[names[0]])]
    return replace(limit, fields=tuple(LargeField(name, is_in_order and _grows(values[name])) for name in named))


def _fields(state: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if type(state) is dict and not path:  # such as the variables of a loop
        yield from ((str(name), value) for name, value in state.items())
    elif path.count(".") < _MAX_DEPTH and (named := named_parts(state)) is not None:
        for name, value in named.items():
            yield from _fields(value, f"{path}.{name}" if path else name)
    elif type(state) is tuple and not path:
        yield from ((f"state[{k}]", value) for k, value in enumerate(state))
    else:
        yield path or "the state", state


def _size(value: Any, depth: int = _MAX_DEPTH) -> Any:
    if isinstance(value, str):
        return len(value)
    if isinstance(value, tuple | frozenset | list | set | dict | deque) and depth:
        return len(value) + sum(
            _size(item, depth - 1)
            for item in (
                value.values() if type(value) is dict else list.copy(value) if isinstance(value, list) else value
            )
        )
    return abs(value.numerator) + value.denominator if hasattr(value, "denominator") else 0


def _grows(values: list[Any]) -> bool:
    sizes, half = list(map(_size, values)), len(values) // 2
    return bool(half and max(sizes[half:]) > max(sizes[:half])) and max(sizes) >= _MIN_GROWING
