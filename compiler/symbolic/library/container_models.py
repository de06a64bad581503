"""Methods of containers that are written in terms of simpler ones. They are compiled, and never run."""

from collections import Counter
from operator import itemgetter
from typing import Any

_ABSENT = object()


def dict_setdefault(self: Any, key: Any, default: Any = None, /) -> Any:
    if key not in self:
        self[key] = default
    return self[key]


def dict_pop(self: Any, key: Any, default: Any = _ABSENT, /) -> Any:
    if key not in self:
        if default is _ABSENT:
            raise KeyError(key)
        return default
    value = self[key]
    del self[key]
    return value


def dict_fromkeys(keys: Any, value: Any = None, /) -> Any:
    return {key: value for key in keys}  # noqa: C420


def counter_new(given: Any = None, /, **named: Any) -> Any:
    counts: Any = Counter()
    counts.update(given, **named)
    return counts


def counter_update(self: Any, given: Any = None, /, **named: Any) -> None:
    if isinstance(given, dict):
        is_empty = not self
        for key, count in given.items():
            self[key] = count if is_empty else count + self.get(key, 0)
    elif given is not None:
        for key in tuple(given):
            self[key] = self.get(key, 0) + 1
    for key, count in named.items():
        self[key] = count + self.get(key, 0)


def counter_subtract(self: Any, given: Any, /) -> None:
    for key, count in given.items() if isinstance(given, dict) else [(key, 1) for key in given]:
        self[key] = self.get(key, 0) - count


def counter_most_common(self: Any, n: Any = None) -> Any:
    ranked = sorted(self.items(), key=itemgetter(1), reverse=True)
    return ranked if n is None else ranked[: max(0, n)]


def counter_total(self: Any, /) -> Any:
    return sum(self.values())


def set_remove(self: Any, member: Any, /) -> None:
    if member not in self:
        raise KeyError(member)
    self.discard(member)


def deque_extend(self: Any, values: Any, /) -> None:
    for value in tuple(values):
        self.append(value)


def deque_extendleft(self: Any, values: Any, /) -> None:
    for value in tuple(values):
        self.appendleft(value)


def deque_rotate(self: Any, steps: Any = 1, /) -> None:
    items = list(self)
    if items:
        cut = -steps % len(items)
        self.clear()
        self.extend(items[cut:] + items[:cut])


def smallest(n: Any, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key)[: max(0, n)]


def largest(n: Any, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key, reverse=True)[: max(0, n)]
