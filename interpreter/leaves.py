"""The values at the ends of a state's structure, each with the path that leads to it."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy

from ..language.core.strict_equality import is_plain_object, named_parts
from .encode_values import plain
from .fingerprint import ATOMS
from .heap.graph import can_change


def leaves_of(value: Any, name: str = "", seen: set[int] | None = None) -> Iterator[tuple[str, Any]]:
    """An object that several paths lead to is listed under the first. A set is a leaf."""
    if type(value) in ATOMS:
        yield name or "state", value
        return
    seen = set() if seen is None else seen
    if isinstance(value, list | dict | deque) or (is_plain_object(value) and can_change(value)):
        if id(value) in seen:
            return
        seen.add(id(value))
    if (named := named_parts(value)) is not None:
        for field, part in named.items():
            yield from leaves_of(part, f"{name}.{field}".lstrip("."), seen)
    elif isinstance(value, tuple | list | deque | numpy.ndarray):
        for k, item in enumerate(value.ravel().tolist() if isinstance(value, numpy.ndarray) else value):
            yield from leaves_of(item, f"{name or 'state'}[{k}]", seen)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from leaves_of(item, f"{name or 'state'}[{plain(key)!r}]", seen)
    else:
        yield name or "state", value
