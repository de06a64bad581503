"""Values whose order is unspecified: sets, and the lists, dicts and iterators that are built from them.

The classes here carry the taint. Each holds its items in some order, and refuses any operation that would reveal it.
"""

import sys
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import is_dataclass
from enum import Enum
from fractions import Fraction
from itertools import pairwise
from types import MappingProxyType
from typing import Any

from ...core.ownership import ENGINE_MODULES
from ...core.strict_equality import alike
from ...core.unordered import OrderError, PlainSequence, Unordered
from .iterators import check_read, turns

_MIN_TABLE_SIZE = 8  # of a set in CPython
_ATOMS = {int, bool, str, float, Fraction, type(None), range}
# These modules compare and index values only to store or show them. The compiler does so on behalf of the rules.
_OBSERVERS = (
    *ENGINE_MODULES,
    *("ruleproof.results.", "ruleproof.runner.", "ruleproof.reports.", "ruleproof.language.domains"),
    *(
        f"ruleproof.language.core.{name}"
        for name in ("strict_equality", "exact_numbers", "float_mode", "distributions")
    ),
    "ruleproof.language.instrument.closure_copy",
)


MAYBE_UNORDERED = (set, frozenset, Unordered, MappingProxyType)


def is_unordered(value: Any) -> bool:
    if not isinstance(value, MAYBE_UNORDERED):
        return False
    if isinstance(value, UnorderedIterator):
        return True
    if isinstance(value, MappingProxyType):
        return is_unordered(value.values())
    items: Any = value
    return len(items) > 1 and (isinstance(value, Unordered) or not _is_dense(items))


def hash_method(value: object) -> object:
    return type(value).__hash__


def _is_dense(members: set[Any]) -> bool:
    """Whether the members are ints so small that each has its own slot in any hash table, so they come in order.

    The order of other ints depends on how the set was built, which two equal states need not share.
    """
    size = max(_MIN_TABLE_SIZE, 1 << len(members).bit_length())
    is_small = all(hash_method(member) is int.__hash__ and 0 <= member < size for member in members)
    return is_small and list(members) == sorted(members)


def are_alike(items: Iterable[Any]) -> bool:
    listed = list(items)
    return all(alike(listed[0], item) for item in listed[1:])


def items_of(value: Any) -> Any:
    """An iterable over the items, for a reader to which their order makes no difference."""
    return value.take() if isinstance(value, UnorderedIterator) else value


def ordered(value: Any) -> Any:
    """Return the value to code that observes its order. Raises if that order is unspecified and could matter."""
    if turns:
        check_read(value)
    if not isinstance(value, MAYBE_UNORDERED) or isinstance(value, UnorderedIterator):  # It checks in __next__.
        return value
    if is_unordered(value) and not are_alike(items_of(value)):
        raise OrderError
    return value


def ordered_if_dict(value: Any) -> Any:
    return ordered(value) if isinstance(value, dict) else check_read(value)


def parts_of(value: Any) -> Iterable[Any]:
    if isinstance(value, dict | MappingProxyType):
        return [*value, *value.values()]
    if isinstance(value, tuple | list | set | frozenset | deque | type({}.values()) | type({}.items())):
        return value
    if is_dataclass(value) and not isinstance(value, type | Enum):
        return [getattr(value, name, None) for name in value.__dataclass_fields__]
    return ()


def deeply_ordered(value: Any) -> Any:
    """As `ordered`, for code that observes the order of everything inside the value, as `str` does."""
    if type(value) in _ATOMS:
        return value
    pending, seen = [value], {}
    while pending:
        part = pending.pop()
        if type(part) not in _ATOMS and id(part) not in seen:
            seen[id(part)] = ordered(part)
            if not hasattr(type(part).__repr__, "__code__") or not is_instrumented(type(part).__repr__):
                pending += parts_of(part)
    return value


instrumented_files: set[str] = set()


def is_instrumented(function: Any) -> bool:
    return function.__code__.co_filename in instrumented_files


class UnorderedIterator(Unordered):
    """It gives its items to one reader, since what is left after an early stop or a raise depends on the order."""

    def __init__(self, items: Iterator[Any]) -> None:
        self._items: Iterator[Any] | None = items

    def take(self) -> Iterator[Any]:
        items, self._items = self._items, None
        if items is None:
            raise OrderError("reads an iterator over a set again, and what is left of it can depend on the set's order")
        return items

    def __copy__(self) -> "UnorderedIterator":
        return UnorderedIterator(self.take())

    def __iter__(self) -> Iterator[Any]:
        return self

    def __contains__(self, item: object) -> bool:
        return item in list(self.take())

    def __next__(self) -> Any:
        items = list(self.take())
        if not are_alike(items):
            raise OrderError
        self._items = iter(items)
        return next(self._items)


def _guard(base: type, name: str) -> Callable[..., Any]:
    """Wrap a method that observes the order, so that it raises when it is called for the rules."""

    def method(self: Any, *arguments: Any) -> Any:
        differs = name in ("__eq__", "__ne__") and not _may_equal(self, *arguments)
        if not differs and not sys._getframe(1).f_globals.get("__name__", "").startswith(_OBSERVERS):
            ordered(self)
        return getattr(base, name)(self, *arguments)

    return method


def _may_equal(items: Any, other: Any) -> bool:
    return isinstance(other, list | tuple) and len(items) == len(other)


def _propagate(base: type, name: str) -> Callable[..., Any]:
    """Wrap a method whose result has the same items, so that the result is tainted too."""

    def method(self: Any, *arguments: Any) -> Any:
        result = getattr(base, name)(self, *arguments)
        return result if result is NotImplemented else taint(result)

    return method


class _Sequence(Unordered, PlainSequence):
    __slots__ = ()

    def __radd__(self: Any, other: Any) -> Any:
        base = list if isinstance(self, list) else tuple
        return taint(base([*other, *self])) if isinstance(other, base) else NotImplemented


class UnorderedTuple(_Sequence, tuple[Any, ...]):
    pass


class SortedList(PlainSequence, list[Any]):
    """What an `UnorderedList` becomes when it is sorted in place, since no object can be turned into a plain list."""

    __slots__ = ()


class UnorderedList(_Sequence, list[Any]):
    __slots__ = ()

    def __iadd__(self, other: Any) -> Any:  # type: ignore[misc]
        return list.__iadd__(self, items_of(other))

    def sort(self: Any, *, key: Any = None, reverse: bool = False) -> None:
        list.__init__(self, sort_strictly(self, key=key, reverse=reverse))
        self.__class__ = SortedList


def sort_strictly(values: Any, /, *, key: Any = None, reverse: bool = False) -> list[Any]:
    """`sorted`, where the order of the input must not break a tie."""
    pairs = [(item if key is None else key(item), item) for item in items_of(values)]
    pairs.sort(key=lambda pair: pair[0], reverse=reverse)
    for (early, first), (late, second) in pairwise(pairs):
        if not (late < early if reverse else early < late) and not alike(first, second):
            raise tie_error(first, second)
    return [item for _, item in pairs]


def tie_error(first: object, second: object) -> OrderError:
    return OrderError(
        f"breaks a tie between {' and '.join(sorted(map(repr, (first, second))))} by the order of a set",
        "Put sorted(...) round the set, with a key, such as a name, if its members have no order.",
    )


class _Mapping(Unordered):
    def keys(self: Any) -> Any:
        return _Keys(dict.keys(self))

    def values(self: Any) -> Any:
        return UnorderedTuple(dict.values(self))

    def items(self: Any) -> Any:
        return UnorderedTuple(dict.items(self))


class _Keys(Unordered, frozenset[Any]):
    pass


class UnorderedDict(_Mapping, dict[Any, Any]):
    pass


class _DefaultDict(_Mapping, defaultdict[Any, Any]):
    pass


class _Counter(_Mapping, Counter[Any]):
    def elements(self) -> Any:
        return UnorderedIterator(super().elements())

    def most_common(self, n: int | None = None) -> Any:
        ranked = super().most_common()
        return UnorderedList(ranked[:n]) if n is None and _has_tie(ranked) else _require_no_tie(ranked, n)


def _has_tie(ranked: list[tuple[Any, int]]) -> bool:
    return len({count for _, count in ranked}) < len(ranked)


def _require_no_tie(ranked: list[tuple[Any, int]], n: int | None) -> list[tuple[Any, int]]:
    if _has_tie(ranked[: None if n is None else n + 1]):
        raise OrderError
    return ranked[:n]


def _install(mark: type, base: type, guarded: str, propagated: str) -> None:
    for make, names in ((_guard, guarded), (_propagate, propagated)):
        for name in names.split():
            setattr(mark, name, make(base, name))
    mark.__name__ = base.__name__


_POSITIONAL = "__getitem__ __eq__ __ne__ __lt__ __le__ __gt__ __ge__ index"
_install(UnorderedTuple, tuple, f"{_POSITIONAL} __hash__", "__add__ __mul__ __rmul__")
_install(UnorderedList, list, f"{_POSITIONAL} __setitem__ __delitem__ pop", "__add__ __mul__ __rmul__ copy")
_install(UnorderedDict, dict, "popitem", "__or__ __ror__ copy")
_install(_DefaultDict, defaultdict, "popitem", "__or__ __ror__ copy")
_install(_Counter, Counter, "popitem", "__or__ __and__ __add__ __sub__ __pos__ __neg__")
_TAINTED_CLASSES: dict[type, type] = {
    list: UnorderedList,
    SortedList: UnorderedList,
    tuple: UnorderedTuple,
    dict: UnorderedDict,
    Counter: _Counter,
}


def taint(value: Any) -> Any:
    """A copy of a new collection or iterator, marked as having no known order."""
    if isinstance(value, Unordered | set | frozenset):
        return value
    if isinstance(value, Iterator):
        return UnorderedIterator(value)
    if len(value) < 2:
        return value
    if type(value) is defaultdict:
        return _DefaultDict(value.default_factory, value)
    if type(value) not in _TAINTED_CLASSES:
        raise OrderError
    return _TAINTED_CLASSES[type(value)](value)


def unordered_dict(pairs: Iterable[Any]) -> Any:
    """A dict from pairs in no known order. Raises if a key has two values, since either could come last."""
    result: dict[Any, Any] = {}
    for key, value in map(ordered, pairs):
        if not alike(result.setdefault(key, value), value):
            raise OrderError
    return taint(result)
