"""Exact numbers, and how a double that arrives in exact code becomes one."""

import copy
import dataclasses
import math
import operator
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType
from typing import Any, TypeAlias

from .errors import ModelError

Number: TypeAlias = float | Fraction

# A double that needs more significant digits than this to print was computed, not typed.
MOST_DIGITS = 14

# Types whose values never hold a double that we could replace. The set grows as types are met.
_plain: set[type] = {int, bool, str, type(None), Fraction, range}
# The fields of each frozen dataclass that has been met.
_records: dict[type, tuple[str, ...]] = {}
# Containers already converted, by identity. Each entry keeps its container alive.
_converted: dict[int, tuple[object, object]] = {}
_MOST_CONVERTED = 20_000
# The latest large ones outlast a clearing, which their own items may have brought about.
_large: deque[tuple[int, tuple[object, object]]] = deque(maxlen=64)
_LARGE = 1000
_SMALL = 32
_MUTABLE = (list, set, dict, deque, MappingProxyType)
_takes_any_double = False


class Opaque:
    """Marks a class that keeps its own numbers exact, so that conversion does not look inside."""


def round_half_up(number: Number) -> int:
    """Round to the nearest whole number, and a half upward: 2.5 gives 3, and -2.5 gives -2."""
    top, bottom = number.as_integer_ratio()
    return (2 * top + bottom) // (2 * bottom)


def number_text(number: int | Fraction) -> str:
    """The number in full: as a decimal if it is a short one, and otherwise as a fraction."""
    whole, rest = divmod(abs(Fraction(number)) * 10**9, 10**9)
    if rest.denominator != 1:
        return str(number)
    return f"{'-' * (number < 0)}{whole}.{int(rest):09}".rstrip("0").rstrip(".")


def is_number(value: object) -> bool:
    return isinstance(value, int | Fraction) and not isinstance(value, bool)


def exact(value: Any, typed: bool = True) -> Any:
    """`value` with each double in it read as the decimal that it prints as.

    A `typed` double is one that somebody wrote down, so it is refused when evidently inexact.
    The same object comes back if there was nothing to convert.
    """
    if type(value) in _plain:
        return value
    known = _converted.get(id(value))
    return _convert(value, typed) if known is None else known[1]


def exact_number(value: object, what: str) -> int | Fraction:
    number = exact(value)
    if not isinstance(number, int | Fraction) or isinstance(number, bool):
        raise ModelError(f"{what} must be a number, not {value!r}.")
    return number


@contextmanager
def taking_any_double() -> Iterator[None]:
    """No double is refused, and one such as 1 / 3 is read as the simple fraction that it is nearest to."""
    global _takes_any_double
    _takes_any_double = True
    _converted.clear()
    _large.clear()
    try:
        yield
    finally:
        _takes_any_double = False
        _converted.clear()
        _large.clear()


def _decimal(value: float, typed: bool) -> Number:
    if not math.isfinite(value):
        return value
    if _takes_any_double:
        near = Fraction(value).limit_denominator(10**6)
        return near if float(near) == value else Fraction(float.__repr__(value))
    printed = Decimal(float.__repr__(value))
    if typed and len(printed.normalize().as_tuple().digits) > MOST_DIGITS and printed != Decimal(value):
        near = Fraction(value).limit_denominator(10_000)
        raise ModelError(
            f"{value!r} is a rounded double, not an exact number. Write the decimal that you mean, "
            f"or Fraction({near.numerator}, {near.denominator}), or compute it in a @rules function."
        )
    return Fraction(printed)


def _convert(value: Any, typed: bool) -> Any:
    kind = type(value)
    if kind in _records:
        parts = [getattr(value, name, None) for name in _records[kind]]
    elif isinstance(value, float) and not hasattr(kind, "__members__"):
        return _decimal(value, typed)
    elif kind in (tuple, list, frozenset, set, deque) or is_named_tuple(kind):
        parts = value
    elif isinstance(value, dict | MappingProxyType):
        parts = [*value, *value.values()]
    elif is_frozen_dataclass(kind) and not isinstance(value, Opaque):
        _records[kind] = field_names(kind)
        return _convert(value, typed)
    else:
        _plain.add(kind)
        return value
    result = value
    if not _plain.issuperset(map(type, parts)):
        changed = [part if type(part) in _plain else exact(part, typed) for part in parts]
        if any(map(operator.is_not, changed, parts)):
            result = rebuilt(value, changed)
    if len(parts) > _SMALL or not isinstance(value, _MUTABLE):
        if len(_converted) > _MOST_CONVERTED:
            _converted.clear()
            _converted.update(_large)
        _converted[id(value)] = (value, result)
        if len(parts) > _LARGE:
            _large.append((id(value), (value, result)))
    return result


def rebuilt(value: Any, parts: list[Any]) -> Any:
    """A container or a record like `value`, with other parts."""
    kind = type(value)
    if is_named_tuple(kind):
        return kind._make(parts)
    if isinstance(value, tuple | list | frozenset | set):
        return kind(parts)
    if isinstance(value, deque):
        return deque(parts, value.maxlen)
    if isinstance(value, MappingProxyType):
        return MappingProxyType(rebuilt(dict(value), parts))
    result = copy.copy(value)
    if isinstance(value, dict):
        result.clear()
        for key, item in zip(parts[: len(value)], parts[len(value) :], strict=True):
            result[key] = item
    else:
        for name, part in zip(field_names(kind), parts, strict=True):
            object.__setattr__(result, name, part)
    return result


def is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


def is_frozen_dataclass(kind: type) -> bool:
    return bool(getattr(getattr(kind, "__dataclass_params__", None), "frozen", False))


_fields: dict[type, tuple[str, ...]] = {}


def field_names(kind: Any) -> tuple[str, ...]:
    """The fields of a dataclass or a named tuple, in order."""
    if kind not in _fields:
        named = is_named_tuple(kind)
        _fields[kind] = kind._fields if named else tuple(field.name for field in dataclasses.fields(kind))
    return _fields[kind]


def divide(top: Any, bottom: Any) -> Any:
    """What `/` means in exact code."""
    if isinstance(bottom, int | Fraction) and not bottom and isinstance(top, int | Fraction):
        raise ZeroDivisionError("division by zero")
    if isinstance(top, int) and isinstance(bottom, int):
        return Fraction(top, bottom)
    return top / bottom


def power(base: Any, exponent: Any) -> Any:
    """What `**` means in exact code. A root is a double, read as the decimal that it prints as."""
    if isinstance(base, int) and isinstance(exponent, int) and exponent < 0:
        return Fraction(base) ** exponent
    return exact(base**exponent, False)
