"""NumPy reads the clock in C, where no patch can see it, whenever it takes "now" or "today" for a date."""

from collections.abc import Callable
from typing import Any

from ..core.errors import CLOCK, ModelError

_WORDS = ("now", "today", b"now", b"today")


def call_without_clock(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Call a function or a method of NumPy's. Raises if it works with dates and is given one of those words."""
    result = function(*arguments, **keywords)
    given = (getattr(function, "__self__", None), *arguments, *keywords.values())
    has_dates = _kind_of(result) == "M" or "M" in map(_kind_of, given) or "busday" in getattr(function, "__name__", "")
    if has_dates and _names_the_present(given):
        raise ModelError(f"This line {CLOCK}")
    return result


def _kind_of(value: Any) -> object:
    return hasattr(type(value), "dtype") and getattr(value.dtype, "kind", None)


def _names_the_present(value: Any) -> bool:
    if isinstance(value, str | bytes):
        return value.lower() in _WORDS
    if _kind_of(value) in ("U", "S", "T", "O"):
        return _names_the_present(value.tolist())
    return isinstance(value, tuple | list) and any(map(_names_the_present, value))
