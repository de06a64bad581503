"""Work on a game that later claims and contracts can use again.

An entry is a function of its key and of the user's program, so a verdict is the same whether or not it was there. Who
owns a `SharedWork` must clear it when that program is loaded again.
"""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from ...language.core.runtime import runtime
from ...language.settings import Overrides, overrides, overriding

T = TypeVar("T")

_MAX_ENTRIES = 128  # The least recently used are dropped.


class SharedWork:
    """`is_current` says whether the user's program is as it was when it was loaded."""

    def __init__(self, is_current: Callable[[], bool] = lambda: False) -> None:
        self.is_current = is_current
        self._entries: dict[Hashable, tuple[Any, Overrides]] = {}

    def get(self, key: Hashable, compute: Callable[[], T], keeps: Callable[[T], bool] = lambda _: True) -> T:
        """Each use also records the settings and readings that the rules read while it was computed."""
        outer, key = overrides(), (key, runtime.told_by_identity)
        if (entry := self._entries.pop(key, None)) is None:
            with overriding(outer.texts, outer.ways) as read:
                try:
                    value = compute()
                finally:
                    outer.add(read)
            if not keeps(value):
                return value
            entry = value, read
        outer.add(entry[1])
        self._entries[key] = entry
        if len(self._entries) > _MAX_ENTRIES:
            del self._entries[next(iter(self._entries))]
        found: T = entry[0]
        return found

    def clear(self) -> None:
        self._entries.clear()
