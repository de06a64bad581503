"""Options that are objects of one run. Each run has its own, so a script names one by its position."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..fingerprint import ATOMS, Mutable, fingerprint
from .graph import Heap
from .kinds import Uncopyable

_MAX_KNOWN = 256
_immutable: dict[int, Sequence[Any]] = {}  # by identity, since a table of options is offered again and again


@dataclass(frozen=True, slots=True)
class Option:
    position: int
    value: Any = field(default=None, compare=False, repr=False)  # a copy, as it was when it was offered


def copy_options(options: Sequence[Any], find_shared: Callable[[], None]) -> Sequence[Any] | None:
    """The options as they are now; or None if they cannot change, and so stand for themselves."""
    if type(options) is range or id(options) in _immutable or ATOMS.issuperset(map(type, options)):
        return None
    options = tuple(options)
    try:
        fingerprint(options)
    except Mutable:
        find_shared()
        try:
            heap = Heap(options)
        except Uncopyable:
            return options
        if len(heap.nodes) > 2:  # more than the root and the tuple
            copied: Sequence[Any] = heap.copy()
            return copied
    if len(_immutable) > _MAX_KNOWN:
        _immutable.clear()
    _immutable[id(options)] = options
    return None
