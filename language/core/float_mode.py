"""Making every exact function compute in IEEE doubles for a while, as a game's engine would.

Exact code reads its helpers and its decimals from closure cells. Switching replaces the contents of those cells, so
the mode costs nothing for each operation.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from types import CellType, MappingProxyType
from typing import Any

from .exact_numbers import (
    Opaque,
    field_names,
    is_frozen_dataclass,
    is_named_tuple,
    preferring_simple_fractions,
    with_parts,
)
from .runtime import runtime

# For each helper and each decimal of exact code: the one cell that holds it, and its counterpart in doubles.
_cells: dict[Any, tuple[CellType, Any]] = {}
_converted: dict[int, tuple[object, object]] = {}
_MAX_CONVERTED = 20_000


def mode_dependent_cell(exact_value: Any, in_doubles: Any) -> CellType:
    """A closure cell that holds whichever of the two values the current mode calls for."""
    if exact_value not in _cells:
        _cells[exact_value] = CellType(in_doubles if runtime.in_doubles else exact_value), in_doubles
    return _cells[exact_value][0]


def is_in_doubles() -> bool:
    return runtime.in_doubles


@contextmanager
def in_doubles() -> Iterator[None]:
    _set_mode(True)
    try:
        with preferring_simple_fractions():
            yield
    finally:
        _set_mode(False)


def _set_mode(on: bool) -> None:
    runtime.in_doubles = on
    _converted.clear()
    for exact_value, (cell, double) in _cells.items():
        cell.cell_contents = double if on else exact_value


def to_doubles(value: Any, *_: object) -> Any:
    """`value` with each fraction in it as the nearest double. The same object comes back if it has none."""
    kind = type(value)
    if kind is Fraction:
        return float(value)
    if kind in (int, float, bool, str):
        return value
    if known := _converted.get(id(value)):
        return known[1]
    if kind in (tuple, list, frozenset, set, deque) or is_named_tuple(kind):
        parts = list(value)
    elif isinstance(value, dict | MappingProxyType):
        parts = [*value, *value.values()]
    elif is_frozen_dataclass(kind) and not isinstance(value, Opaque):
        parts = [getattr(value, name, None) for name in field_names(kind)]
    else:
        return value
    changed = list(map(to_doubles, parts))
    result = value if all(new is old for new, old in zip(changed, parts, strict=True)) else with_parts(value, changed)
    if kind.__hash__ is not None and len(_converted) < _MAX_CONVERTED:
        _converted[id(value)] = value, result
    return result
