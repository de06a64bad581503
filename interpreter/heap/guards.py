"""Keeping conditions and policies from changing a state, and rules from changing the shared objects that it holds."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

from ...language.core.runtime import runtime
from ...language.instrument.shared_objects import shared_objects
from ..fingerprint import Mutable, fingerprint
from ..recall import Recalled
from ..user_errors import LocatedModelError, place_of
from .graph import Heap
from .kinds import Names, Uncopyable

T = TypeVar("T")
_REMEMBERED = 8  # states
_SMALL = 200  # objects; a larger shared graph is compared less often


class ChangedState(LocatedModelError):
    """Code has changed what it may only read."""


class _Recent(dict[int, Heap]):
    """The heaps of the latest states, by identity. An engine never changes a state, so none goes stale."""

    are_copies = False  # whether the states that conditions are given now are thrown away afterwards

    def remember(self, heap: Heap) -> Heap:
        if len(self) >= _REMEMBERED:
            del self[next(iter(self))]
        self[id(heap.value)] = heap
        return heap


_recent = _Recent()  # It is empty until a game has had a state that can change.


def remember(heap: Heap) -> Heap:
    if not _recent:
        runtime.on_exit(_recent.clear)
    return _recent.remember(heap)


def heap_of(state: Any) -> Heap | None:
    """None for an immutable state."""
    if heap := _recent.get(id(state)):
        return heap
    try:
        fingerprint(state)
    except Mutable:
        return remember(Heap(state))
    return None


def read_only(function: Callable[..., T], *states: Any) -> T:
    """Call a condition, or another function of states, which must leave them as they are."""
    if states and type(states[0]) is Recalled:
        states = tuple(each.state for each in states)
    if not _recent or _recent.are_copies:
        return function(*states)
    heaps = list(filter(None, map(heap_of, states)))
    try:
        return function(*states)
    finally:
        require_unchanged(heaps, function, "state")


def on_copies(function: Callable[..., T], *states: Any) -> T:
    """Call a function on states that nothing else will read, so that `read_only` need not guard them."""
    _recent.are_copies = True
    try:
        return function(*states)
    finally:
        _recent.are_copies = False


def require_unchanged(heaps: Iterable[Heap], function: Callable[..., object], root: str) -> None:
    """Undo what the function has changed, since other checks share these states. Raises unless it only read them."""
    paths = []
    for heap in heaps:
        for number in list(heap.changed()):
            if not _was_only_read(heap, number):
                paths.append(_changed_path(heap, number))
            heap.restore(number)
    if paths:
        name = getattr(function, "__name__", "<lambda>")
        raise ChangedState(
            f"{'A condition' if name == '<lambda>' else f'{name}()'} changes {root}{paths[0]}, which it may only read. "
            "Make the change in step(), or work on a copy, such as sorted(...) or copy.deepcopy(...).",
            place_of(function),
        )


def _was_only_read(heap: Heap, number: int) -> bool:
    """Reading fills in a key of a defaultdict, and the value of a cached_property."""
    node, before = heap.nodes[number], heap.rows[number]
    if type(node) is defaultdict:
        size = len(before) // 2
        return [node.default_factory, *list(node)[:size], *list(node.values())[:size]] == before
    if not before or type(before[0]) is not Names:
        return False
    names, *values = heap.kinds[number].parts(node)
    size = len(before) - 1
    added = (getattr(type(node), name, None) for name in names.names[size:])
    is_kept = names.names[:size] == before[0].names and values[:size] == before[1:]
    return is_kept and all(isinstance(member, cached_property) for member in added)


def _changed_path(heap: Heap, number: int) -> str:
    path, before = heap.path_to(number), heap.rows[number]
    if before and type(before[0]) is Names:
        names, *values = heap.kinds[number].parts(heap.nodes[number])
        old = dict(zip(before[0].names, before[1:], strict=True))
        for name, value in zip(names.names, values, strict=True):
            if name not in old or old[name] is not value:
                return f"{path}.{name}"
    return path


class _Watched:
    """What a shared object held when a state first referred to it."""

    def __init__(self, value: Any) -> None:
        try:
            self.heap: Heap | None = Heap(value, whole=True)
        except Uncopyable:  # The purity scan still compares it, after the check.
            self.heap = None
        self.calls = 0

    def find_change(self) -> str | None:
        self.calls += 1
        if self.heap is None or self.calls % (1 + len(self.heap.nodes) // _SMALL):
            return None
        paths = []
        for number in list(self.heap.changed()):
            if not _was_only_read(self.heap, number):
                paths.append(_changed_path(self.heap, number))
                self.heap.restore(number)
        return paths[0] if paths else None


def require_shared_unchanged(heap: Heap, rule: Callable[..., object]) -> None:
    """Every run refers to the one shared object, so a change to it would leak from each run into all the others."""
    registry = shared_objects()
    for value in heap.shared:
        if id(value) not in registry.contents:
            registry.contents[id(value)] = _Watched(value)
        elif (path := registry.contents[id(value)].find_change()) is not None:
            name = registry.name_of(value)
            what = f"{name}{path}" if name else f"{path.lstrip('.') or 'the contents'} of a {type(value).__name__}"
            raise ChangedState(
                f"A rule changes {what}, which was made before the game began, so the next game would start with that "
                f"change. Put a copy in the state: copy.deepcopy({name or '...'}).",
                place_of(rule),
            )
