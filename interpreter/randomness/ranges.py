"""What each line that calls `random` was seen to draw from, as its author would say it."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from ...language.core.exact_numbers import number_text
from ...language.core.paths import short_path
from ...language.draws.primitives import ideal
from ...results.types import DrawSite, Place
from ..encode_values import plain

MAX_RANGES = 4  # of one line
_MAX_SHOWN = 8  # options


Sites = dict[tuple[str, int, str], DrawSite]
recorders: list[Sites] = []


@contextmanager
def recording_ranges() -> Iterator[Sites]:
    """The sites of the calls that runs in CPython make meanwhile, by file, line and function."""
    recorders.append({})
    try:
        yield recorders[-1]
    finally:
        recorders.pop()


def record(
    frame: FrameType, function: str, model: Callable[..., Any] | None, arguments: tuple[Any, ...], keywords: Any
) -> None:
    """Note a call that has succeeded. It reads no value that would need a further draw."""
    key = frame.f_code.co_filename, frame.f_lineno, function
    if (site := recorders[-1].get(key)) is None:
        site = recorders[-1][key] = DrawSite(Place(short_path(key[0]), key[1]), function)
    site.is_sampled |= model is None
    if site.varies:
        return
    if model is None:
        text = f"{function}({', '.join([*map(_show, arguments), *(f'{k}={_show(v)}' for k, v in keywords.items())])})"
    else:
        given = inspect.signature(model).bind("", *arguments, **keywords)
        given.apply_defaults()
        text = _describe(function, given.arguments)
    if text not in site.ranges:
        site.varies = len(site.ranges) == MAX_RANGES
        site.ranges += [] if site.varies else [text]


def _describe(function: str, given: dict[str, Any]) -> str:
    match function, given:
        case "randint", {"a": a, "b": b}:
            return _options(range(int(a), int(b) + 1))
        case "randrange", {"start": start, "stop": stop, "step": step}:
            return _options(range(int(start)) if stop is None else range(int(start), int(stop), int(step)))
        case "randint" | "integers", {"low": low, "high": high}:
            first, stop = (0, low) if high is None else (low, high)
            return _options(range(int(first), int(stop) + given.get("endpoint", False)))
        case "getrandbits", {"k": k}:
            return _options(range(1 << k))
        case "uniform", {"a": low, "b": high} | {"low": low, "high": high}:
            return f"any number from {_show(low)} to {_show(high)}"
        case "binomial" | "binomialvariate", {"n": n}:
            return _options(range(n + 1))
        case _, {"seq": items} | {"population": items} | {"a": items} | {"x": items}:
            return _options(range(items) if hasattr(items, "__index__") and not hasattr(items, "__len__") else items)
    return "any number from 0 to 1"


def _options(items: Any) -> str:
    if isinstance(items, range) and items:
        first, last = items[0], items[-1]
        return str(first) if first == last else f"{first} to {last}" + f" in steps of {items.step}" * (items.step != 1)
    if hasattr(items, "tolist"):
        items = items.tolist()
    if type(items) not in (list, tuple, str):
        return f"one of {len(items)} items"
    texts = list(dict.fromkeys(map(_show, items)))
    if len(texts) > _MAX_SHOWN and all(type(item) is int for item in items):
        span = range(min(items), max(items) + 1)
        if len(span) == len(texts):
            return _options(span)
    shown = texts if len(texts) <= _MAX_SHOWN else [*texts[: _MAX_SHOWN - 2], "...", texts[-1]]
    return ", ".join(shown) + f" ({len(items)} items)" * (len(shown) != len(items))


def _show(value: Any) -> str:
    if isinstance(value, str):
        return repr(value)
    if not isinstance(value, int) and (number := ideal(value)) is not None:
        return number_text(number)
    if type(value) is tuple and len(value) <= _MAX_SHOWN:
        return f"({', '.join(map(_show, value))})"
    if value is None or isinstance(value, int) or hasattr(type(value), "__members__"):
        return str(plain(value))
    name = getattr(value, "__dict__", {}).get("name")
    return f"{type(value).__name__}({repr(name) if isinstance(name, str) else '...'})"
