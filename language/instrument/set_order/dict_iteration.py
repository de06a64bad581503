"""Iteration over a dict, which must not go on once a key has been removed.

If the size is then another, CPython always raises. If it is the same again, CPython raises, skips keys or repeats them,
according to the gaps and the room in the dict's table. Equal dicts differ in those, and the engines run on copies.
"""

import gc
import operator
import sys
from collections import Counter, UserDict
from collections.abc import Iterator
from typing import Any
from weakref import WeakValueDictionary

from ...core.errors import ModelError
from ...core.runtime import runtime
from ...draws.undecided import parts_within

_VIEWS = (dict.keys, dict.values, dict.items)
DICT_OR_VIEW: tuple[type, ...] = (dict, *(type(view({})) for view in _VIEWS))
VIEW_OF: dict[type, Any] = {type(iter(view({}))): view for view in _VIEWS}
_NATIVE = {*VIEW_OF, *(type(reversed(view({}))) for view in _VIEWS)}


class _Watch:
    """Shared by the iterators over one dict."""

    __slots__ = ("__weakref__", "mapping", "removals")

    def __init__(self, mapping: dict[Any, Any]) -> None:
        self.mapping, self.removals = mapping, 0


watches = WeakValueDictionary[int, _Watch]()


class DictIterator:
    __slots__ = ("_removals", "_size", "native", "watch")

    def __init__(self, native: Iterator[Any]) -> None:
        mapping = next((each for each in gc.get_referents(native) if isinstance(each, dict)), {})
        self.native, self.watch = native, watches.setdefault(id(mapping), _Watch(mapping))
        self._size, self._removals = len(mapping), self.watch.removals

    @property
    def is_unchanged(self) -> bool:
        return self._removals == self.watch.removals and self._size == len(self.watch.mapping)

    def __iter__(self) -> "DictIterator":
        return self

    def __length_hint__(self) -> int:
        return operator.length_hint(self.native)

    def __reduce__(self) -> Any:
        return self.native.__reduce__()

    def __next__(self) -> Any:
        watch = self.watch
        if watch.removals != self._removals and len(watch.mapping) == self._size:
            raise ModelError(
                "This loop goes on after a key was removed from its dict and one was added, or after a library was "
                "given the chance to do so. Python may then skip a key, repeat one or raise. Loop over a copy, such as "
                "list(the_dict) or list(the_dict.items())."
            )
        try:
            return next(self.native)
        except StopIteration:
            self.watch, self._size, self._removals = _Watch({}), 0, 0
            raise


def guard_iterator(iterator: Any) -> Any:
    return DictIterator(iterator) if type(iterator) in _NATIVE else iterator


def guard(values: Any) -> Any:
    """An iterable that is about to be iterated over, and is used for nothing else."""
    return guard_iterator(iter(values)) if issubclass(type(values), DICT_OR_VIEW) else values


def note_removal(owner: Any) -> Any:
    """Called on an object that loses a key."""
    if isinstance(owner, dict) and (watch := watches.get(id(owner))):
        watch.removals += 1
    return owner


def note_attribute_removal(owner: Any) -> Any:
    if watches:
        note_removal(getattr(owner, "__dict__", None))
    return owner


def note_call(function: Any, arguments: tuple[Any, ...]) -> None:
    """Called before a call, while some dict is being iterated over."""
    name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
    if name not in ("pop", "popitem", "clear", "__delitem__", "delitem", "delattr"):
        return
    if not isinstance(owner, dict) and arguments and not hasattr(function, "__code__"):
        is_method = hasattr(function, "__objclass__")
        owner, arguments = (arguments[0], arguments[1:]) if is_method or name.startswith("del") else (owner, arguments)
    if name == "delattr":
        note_attribute_removal(owner)
    elif isinstance(owner, dict) and id(owner) in watches and (not arguments or arguments[0] in owner):
        note_removal(owner)


def note_library_call(function: Any, arguments: object) -> None:
    """A third-party library is not instrumented, so it may remove a key from any dict that it can reach."""
    module = getattr(function, "__module__", None) or type(getattr(function, "__self__", function)).__module__
    if module.partition(".")[0] not in sys.stdlib_module_names:
        for part in parts_within((function, arguments)):
            note_removal(part)


def watch_collections() -> None:
    """`Counter` and `UserDict` remove keys, and `UserDict` iterates, in code that is not instrumented."""
    runtime.install_once(_patch_collections)


def _patch_collections() -> None:
    remove = Counter.__delitem__

    def remove_from_counter(self: Any, key: Any) -> None:
        remove(note_removal(self) if key in self else self, key)

    def remove_from_user_dict(self: Any, key: Any) -> None:
        del self.data[key]
        note_removal(self.data)

    runtime.patch(Counter, "__delitem__", remove_from_counter)
    runtime.patch(UserDict, "__delitem__", remove_from_user_dict)
    runtime.patch(UserDict, "__iter__", lambda self: guard_iterator(iter(self.data)))
