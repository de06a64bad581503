"""Exact numbers, and how a double that arrives in exact code becomes one."""

import copy
import dataclasses
import math
import operator
import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction
from itertools import chain
from types import MappingProxyType
from typing import Any, TypeAlias

from .errors import ModelError
from .frozen_dict import FrozenDict
from .inexact_log import Cause, record
from .runtime import runtime
from .unordered import PlainSequence

Number: TypeAlias = float | Fraction

# A double that needs more significant digits than this to print may have been rounded.
MAX_TYPED_DIGITS = 12

# Types whose values never hold a double that we could replace. The set grows as types are met.
_plain_types: set[type] = {int, bool, str, type(None), Fraction, range}
# The fields of each frozen dataclass that has been met.
_record_fields: dict[type, tuple[str, ...]] = {}
# Containers already converted, by identity. Each entry keeps its container alive.
_converted: dict[int, tuple[object, object]] = {}
_MAX_CONVERTED = 20_000
# The latest large entries are kept when `_converted` is cleared, since converting their own items may have filled it.
_large: deque[tuple[int, tuple[object, object]]] = deque(maxlen=64)
# The exact copy of each mutable container that holds doubles, with the parts that both had when it was made.
_copies: dict[int, tuple[Any, list[Any], Any, list[Any]]] = {}
_LARGE = 1000  # items
_SMALL = 32  # items; a mutable container up to this size is examined again on each read
_ONLY_DICTS = {dict}
_MUTABLE = (list, set, dict, deque, MappingProxyType)


class Opaque:
    """Marks a class that keeps its own numbers exact, so that conversion does not look inside."""

    __slots__ = ()


_WITHOUT_DOUBLES = (Opaque, str, bytes, bytearray, range, type(os.environ))


def round_half_up(number: Number) -> int:
    """Round to the nearest whole number, and a half upward: 2.5 gives 3, and -2.5 gives -2."""
    numerator, denominator = number.as_integer_ratio()
    return (2 * numerator + denominator) // (2 * denominator)


def number_text(number: int | Fraction) -> str:
    """The number in full: as a decimal if it is a short one, and otherwise as a fraction."""
    whole, rest = divmod(abs(Fraction(number)) * 10**9, 10**9)
    if rest.denominator != 1:
        return str(number)
    return f"{'-' * (number < 0)}{whole}.{int(rest):09}".rstrip("0").rstrip(".")


def is_number(value: object) -> bool:
    return isinstance(value, int | Fraction) and not isinstance(value, bool)


def exact(value: Any) -> Any:
    """`value` with each double in it read as the decimal that it prints as.

    The same object comes back if there was nothing to convert.
    """
    if type(value) in _plain_types:
        return value
    known = _converted.get(id(value))
    return _convert(value) if known is None else known[1]


def exact_number(value: object, what: str) -> int | Fraction:
    number = exact(value)
    if not isinstance(number, int | Fraction) or isinstance(number, bool):
        raise ModelError(f"{what} must be a number, not {value!r}.")
    return number


def has_changed_copy() -> bool:
    """Whether a container or its exact copy has changed, so that exact and unmarked code saw different contents."""
    return not all(_has_parts(a, parts) and _has_parts(b, others) for a, parts, b, others in _copies.values())


def _has_parts(container: Any, parts: list[Any]) -> bool:
    now = [*container, *container.values()] if isinstance(container, Mapping) else container
    return len(now) == len(parts) and all(map(operator.is_, now, parts))


def forget_conversions() -> None:
    _copies.clear()
    _converted.clear()
    _large.clear()


@contextmanager
def preferring_simple_fractions() -> Iterator[None]:
    """Inside this, a rounded double such as 1 / 3 is read as the simple fraction that rounds to it."""
    forget_conversions()
    try:
        with runtime.patched(runtime, {"prefers_simple_fractions": True}):
            yield
    finally:
        forget_conversions()


def _read_as_decimal(value: float) -> Number:
    if not math.isfinite(value):
        return value
    printed = Decimal(float.__repr__(value))
    if len(printed.normalize().as_tuple().digits) > MAX_TYPED_DIGITS and value not in runtime.typed_doubles:
        may_simplify = runtime.prefers_simple_fractions or not runtime.open_files
        if may_simplify and float(near := Fraction(value).limit_denominator(10**6)) == value:
            return near
        record(Cause.ROUNDED)
    return Fraction(printed)


def _convert(value: Any) -> Any:
    kind = type(value)
    if (kind is list or kind is dict) and _is_small_and_plain(value):
        return value
    if kind in _record_fields:
        parts = [getattr(value, name, None) for name in _record_fields[kind]]
    elif isinstance(value, float) and not hasattr(kind, "__members__"):
        return _read_as_decimal(value)
    elif kind in (tuple, list, frozenset, set, deque) or is_named_tuple(kind) or isinstance(value, PlainSequence):
        parts = value
    elif isinstance(value, dict | MappingProxyType):
        parts = [*value, *value.values()]
    elif is_frozen_dataclass(kind) and not isinstance(value, Opaque):
        _record_fields[kind] = field_names(kind)
        return _convert(value)
    elif hasattr(kind, "__array__") or (
        isinstance(value, Mapping | Sequence) and not isinstance(value, _WITHOUT_DOUBLES)
    ):
        return _log_unconvertible(value)
    else:
        _plain_types.add(kind)
        return value
    if (copied := _copies.get(id(value))) and _has_parts(value, copied[1]):
        return copied[2]
    result = value
    if not _plain_types.issuperset(map(type, parts)):
        changed = [part if type(part) in _plain_types else exact(part) for part in parts]
        if any(map(operator.is_not, changed, parts)):
            result = with_parts(value, changed)
            if result is not value and isinstance(value, _MUTABLE) and not isinstance(value, FrozenDict):
                _keep_copy(value, list(parts), result)
    if len(parts) > _SMALL or not isinstance(value, _MUTABLE):
        if len(_converted) > _MAX_CONVERTED:
            _converted.clear()
            _converted.update(_large)
        _converted[id(value)] = (value, result)
        if len(parts) > _LARGE:
            _large.append((id(value), (value, result)))
    return result


def _is_small_and_plain(container: Any) -> bool:
    """A quick test for the commonest case: a short list or dict of plain values, or of dicts of those."""
    if len(container) > _SMALL or _copies:
        return False
    if type(container) is list:
        return _plain_types.issuperset(map(type, container))
    if not _plain_types.issuperset(map(type, container)):
        return False
    rows = container.values()
    return _plain_types.issuperset(map(type, rows)) or (
        _ONLY_DICTS.issuperset(map(type, rows))
        and sum(map(len, rows)) <= _SMALL * _SMALL
        and _plain_types.issuperset(map(type, chain(*rows, *map(dict.values, rows))))
    )


def _keep_copy(value: Any, parts: list[Any], result: Any) -> None:
    """Remember a mutable container's exact copy, so that exact code sees its own changes on the next read."""
    if id(value) in _copies or len(_copies) > _MAX_CONVERTED:
        record(Cause.COPIED)
        _copies.clear()
    _copies[id(value)] = value, parts, result, [*result, *result.values()] if isinstance(result, Mapping) else [*result]


def _log_unconvertible(value: Any) -> Any:
    """Log a container of doubles that cannot be rebuilt. Exact code converts each item it reads; a library does not."""
    if hasattr(type(value), "__array__"):
        has_doubles = getattr(getattr(value, "dtype", None), "kind", "f") == "f"
    else:
        parts = [*value, *value.values()] if isinstance(value, Mapping) else value
        has_doubles = any(exact(part) is not part for part in parts)
        if len(value) > _SMALL:
            _converted[id(value)] = (value, value)
    if has_doubles:
        record(Cause.ROUNDED)
    return value


def with_parts(value: Any, parts: list[Any]) -> Any:
    """A container that the current run owns takes the parts itself, since a change to a copy would be lost."""
    owns = getattr(runtime.play, "_owns", None)
    if not (isinstance(value, list | set | dict | deque) and type(value) is not FrozenDict and owns and owns(value)):
        return rebuild(value, parts)
    if isinstance(value, dict):
        pairs = list(zip(parts[: len(value)], parts[len(value) :], strict=True))
        value.clear()
        for key, part in pairs:
            value[key] = part
    elif isinstance(value, set):
        value.clear()
        value.update(parts)
    else:
        base: Any = list if isinstance(value, list) else deque
        for k, part in enumerate(parts):
            base.__setitem__(value, k, part)
    return value


def rebuild(value: Any, parts: list[Any]) -> Any:
    """A container or a record like `value`, with other parts."""
    kind = type(value)
    if is_named_tuple(kind):
        return kind._make(parts)
    if isinstance(value, tuple | list | frozenset | set):
        return kind(parts)
    if isinstance(value, deque):
        return deque(parts, value.maxlen)
    if isinstance(value, MappingProxyType):
        return MappingProxyType(rebuild(dict(value), parts))
    if kind is FrozenDict:
        return FrozenDict(rebuild(dict(value), parts))
    result = copy.copy(value)
    if isinstance(value, dict):
        result.clear()
        for key, part in zip(parts[: len(value)], parts[len(value) :], strict=True):
            result[key] = part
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


def item(value: Any) -> Any:
    """What a subscript gives in exact code. Only a container that could not be converted still holds doubles."""
    return exact(value) if isinstance(value, float) else value


def computed(value: Any) -> Any:
    """What an operator gives in exact code. It is a double only if an operand was one."""
    if isinstance(value, float) and math.isfinite(value):
        if value:  # Zero is what a division by math.inf gives.
            record(Cause.UNCONVERTED)
        return exact(value)
    return value


def divide(numerator: Any, denominator: Any) -> Any:
    """What `/` means in exact code."""
    if isinstance(denominator, int | Fraction) and not denominator and isinstance(numerator, int | Fraction):
        raise ZeroDivisionError("division by zero")
    if isinstance(numerator, int) and isinstance(denominator, int):
        return Fraction(numerator, denominator)
    return computed(numerator / denominator)


def power(base: Any, exponent: Any) -> Any:
    """What `**` means in exact code. A root is a double, read as the decimal that it prints as."""
    if isinstance(base, int) and isinstance(exponent, int) and exponent < 0:
        return Fraction(base) ** exponent
    return exact(base**exponent)
