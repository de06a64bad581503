"""Converting values to JSON for a program, and back."""

from collections import deque
from collections.abc import Mapping
from enum import Enum, Flag
from fractions import Fraction
from typing import Any

import msgspec

from ..core.errors import ModelError
from ..core.strict_equality import named_parts

MAX_DOUBLE = 2**1023  # A double holds anything below it.
_JSON_SCALARS = {int, str, bool, type(None)}
_MAX_EXPONENT_DIGITS = 4


def to_json(value: Any, within: tuple[int, ...] = ()) -> Any:
    """`within` has the identities of the values that hold this one."""
    if type(value) in _JSON_SCALARS:
        return value
    if isinstance(value, Enum):
        return [member.name for member in value] if isinstance(value, Flag) else value.name
    if isinstance(value, Fraction) and value.denominator == 1:
        return value.numerator
    if isinstance(value, Fraction | float) and -MAX_DOUBLE < value < MAX_DOUBLE:
        return float(value)
    within = entered(value, within)
    if (fields := fields_of(value)) is not None:
        return {name: to_json(item, within) for name, item in fields.items()}
    if isinstance(value, tuple | list | range | deque):
        return [to_json(item, within) for item in value]
    if hasattr(value, "__array__") and hasattr(value, "tolist"):
        return to_json(value.tolist(), within)
    if isinstance(value, frozenset | set):
        return sorted(
            (to_json(item, within) for item in value),
            key=lambda item: (0, item) if type(item) in (int, float) else (1, repr(item)),
        )
    raise ModelError(
        f"{repr(value)[:80]} cannot be sent to a program. "
        "Send finite numbers, text, bools, None, enums, tuples, sets, lists, dicts and objects of your own classes."
    )


def entered(value: Any, within: tuple[int, ...]) -> tuple[int, ...]:
    if id(value) in within:
        raise ModelError(
            f"A {type(value).__name__} that leads back to itself has no form in JSON. "
            "Leave that reference out, as with matches(program, view=lambda s: {...})."
        )
    return *within, id(value)


def fields_of(value: Any) -> dict[str, Any] | None:
    """The keys and values of a value that is sent as a JSON object. None for any other value."""
    if isinstance(value, Mapping):
        return {str(to_json(key)): item for key, item in value.items()}
    return named_parts(value)


def from_json(value: Any) -> Any:
    if type(value) is list:
        return tuple(map(from_json, value))
    return {key: from_json(item) for key, item in value.items()} if type(value) is dict else value


def is_deeper_than(value: Any, limit: int) -> bool:
    if type(value) not in (list, dict):
        return False
    return not limit or any(
        is_deeper_than(item, limit - 1) for item in (value.values() if type(value) is dict else value)
    )


def _parse_decimal(text: str) -> Fraction:
    digits, _, exponent = text.lower().partition("e")
    if not exponent:  # This is twice as quick as Fraction's own parser.
        whole, _, places = digits.partition(".")
        return Fraction(int(whole + places), 10 ** len(places))
    if len(exponent.lstrip("+-0")) > _MAX_EXPONENT_DIGITS:
        raise ValueError("a number is out of range")
    return Fraction(text)


encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder(float_hook=_parse_decimal).decode
