"""`Pile`: a list whose unread places hold markers. Its methods decide a card only when their result depends on it.

`random.shuffle` changes the caller's own list, so a list becomes a pile in place, by a change of its type. The two have
the same layout in memory. CPython reads a list's storage directly only if its type is exactly `list`, except for the
operators, which a pile overrides from both sides, and for `heapq`, before which `readers.py` decides every card.
"""

import dis
import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from itertools import pairwise
from typing import Any, SupportsIndex

from ..core.exact_numbers import Opaque
from ..core.runtime import runtime
from .kinds import value_key
from .pools import MARKERS, Pool, Shared, decide, follow, identify, known_cards, tally
from .printing import is_only_shown

_HEAP_TYPE = 1 << 9  # Py_TPFLAGS_HEAPTYPE
(_ADD_IN_PLACE,) = ((each.opcode, each.arg) for each in dis.get_instructions("a += b") if each.opname == "BINARY_OP")  # type: ignore[arg-type]


class _Unread:
    """What is shown in place of a card that is not decided."""

    def __repr__(self) -> str:
        return "?"


UNREAD = _Unread()


def set_type(items: list[Any], kind: type) -> None:
    """Change the class of a list to another with the same layout, which assigning to `__class__` refuses for `list`."""
    import ctypes  # `import ruleproof` does not need it.

    if (old := type(items)) is kind:
        return
    if kind.__flags__ & _HEAP_TYPE:  # An instance owns a reference to such a class.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(kind))
    ctypes.c_void_p.from_address(id(items) + object.__basicsize__ - ctypes.sizeof(ctypes.c_void_p)).value = id(kind)
    if old.__flags__ & _HEAP_TYPE:
        ctypes.pythonapi.Py_DecRef(ctypes.py_object(old))


def entries_of(items: list[Any]) -> list[Any]:
    """What the places hold, as a plain list. A card that is decided is given as itself."""
    entries = list.copy(items)
    if Shared in map(type, entries):
        return [entry if type(end := follow(entry)) is Pool else end for entry in entries]
    return entries


def set_entries(items: list[Any], entries: list[Any]) -> list[Any]:
    """Fill a list or a pile. It is a pile afterwards if any place is unread."""
    set_type(items, list if MARKERS.isdisjoint(map(type, entries)) else Pile)
    list.__setitem__(items, slice(None), entries)
    return items


def as_shown(items: list[Any]) -> list[Any]:
    return [UNREAD if type(entry) in MARKERS else entry for entry in entries_of(items)]


def read(pile: list[Any], index: int) -> Any:
    card = decide(list.__getitem__(pile, index))
    if runtime.play is not None:
        list.__setitem__(pile, index, card)
    return card


def read_all(pile: list[Any]) -> list[Any]:
    """Every card, as a plain list: the pile itself, unless a condition is asking."""
    cards = [read(pile, index) for index in range(len(pile))]
    return cards if runtime.play is None else set_entries(pile, cards)


def share(items: Any, places: slice = slice(None)) -> list[Any]:
    """The entries of these places, for another list to hold as well."""
    if type(items) is not Pile:
        return list(items)
    if runtime.play is None:
        held = zip(range(len(items))[places], list.__getitem__(items, places), strict=True)
        return [Shared(entry, (id(items), k)) if type(entry) is Pool else entry for k, entry in held]
    entries = [Shared(entry) if type(entry) is Pool else entry for entry in list.__getitem__(items, places)]
    list.__setitem__(items, places, entries)
    return entries


def tally_pile(pile: list[Any], label: Callable[[Any], Any] = identify) -> list[Any]:
    """See `tally`. With the default label, these are the pile's cards in no meaningful order."""
    entries = list.copy(pile)
    if (cards := known_cards(entries)) is None:
        cards = tally(entries, label)
        list.__setitem__(pile, slice(None), entries)
    return cards


def is_deal(places: slice) -> bool:
    """Whether a slice says how many cards it takes, as `[:5]` and `[-5:]` do, and not how many it leaves."""
    start, stop, step = (
        None if end is None else operator.index(end) for end in (places.start, places.stop, places.step)
    )
    if step is not None and step < 0:
        return False
    return (start is not None and start < 0) or (stop is not None and stop >= 0)


def dealt(hand: list[Any]) -> list[Any]:
    """Cards that are dealt are face up. Deciding them can wait only where no player could act on them."""
    can_wait = runtime.play is None or getattr(runtime.play, "_has_no_decisions", False)
    return hand if can_wait or type(hand) is list else read_all(hand)


def _matcher(wanted: object) -> Callable[[Any], bool]:
    return lambda card: card is wanted or bool(card == wanted)


class PileIterator(Opaque):
    __slots__ = ("index", "pile", "step")

    def __init__(self, pile: list[Any], index: int, step: int) -> None:
        self.pile, self.index, self.step = pile, index, step

    def __iter__(self) -> "PileIterator":
        return self

    def __next__(self) -> Any:
        if not 0 <= self.index < len(self.pile):
            self.pile = []
            raise StopIteration
        card = read(self.pile, self.index)
        self.index += self.step
        return card

    def __reduce__(self) -> tuple[Any, ...]:
        return PileIterator, (self.pile, self.index, self.step)


class Pile(Opaque, list[Any]):
    """`append`, `insert`, `reverse`, `clear`, `del` and `len` are those of `list`, since they read no card.

    A method may outlive its object's being a pile, so none calls another through `self`.
    """

    __slots__ = ()

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            return read(self, index)
        part = set_entries([], share(self, index))
        return dealt(part) if is_deal(index) else part

    def __setitem__(self, index: Any, value: Any) -> None:
        list.__setitem__(self, index, share(value) if isinstance(index, slice) else value)

    def pop(self, index: SupportsIndex = -1, /) -> Any:
        return decide(list.pop(self, index))

    def __iter__(self) -> Iterator[Any]:
        return PileIterator(self, 0, 1)

    def __reversed__(self) -> Iterator[Any]:
        return PileIterator(self, len(self) - 1, -1)

    def count(self, value: Any, /) -> int:
        matches = _matcher(value)
        return sum(map(matches, tally_pile(self, matches)))

    def __contains__(self, value: object) -> bool:
        matches = _matcher(value)
        is_among_read = any(type(entry) not in MARKERS and matches(entry) for entry in entries_of(self))
        return is_among_read or any(map(matches, tally_pile(self, matches)))

    def index(self, value: Any, start: SupportsIndex = 0, stop: SupportsIndex = sys.maxsize, /) -> int:
        if (found := _find(self, value, slice(start, stop))) is None:
            raise ValueError(f"{value!r} is not in list")
        return found

    def remove(self, value: Any, /) -> None:
        if (found := _find(self, value, slice(None))) is None:
            raise ValueError("list.remove(x): x not in list")
        list.__delitem__(self, found)

    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        cards = sort_cards(self, key=key, reverse=reverse)
        set_entries(self, cards)

    def extend(self, items: Iterable[Any], /) -> None:
        list.extend(self, share(items) if type(items) is Pile else items)

    def __iadd__(self, items: Iterable[Any]) -> Any:  # type: ignore[misc]
        Pile.extend(self, items)
        return self

    def copy(self) -> list[Any]:
        return set_entries([], share(self))

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> list[Any]:
        entries = share(self) if all(map(_is_value, list.__iter__(self))) else read_all(self)
        made = memo[id(self)] = list[Any]()
        return set_entries(made, [entry if type(entry) in MARKERS else deepcopy(entry, memo) for entry in entries])

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return list, (), None, iter(self)

    def __add__(self, other: Any) -> Any:
        return set_entries([], share(self) + share(other)) if isinstance(other, list) else NotImplemented

    def __radd__(self, other: Any) -> Any:
        """Python also calls this for `other += self`, since a list's own operators come last."""
        if type(other) is list:
            caller = sys._getframe(1)
            operation = tuple(caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2])
            if operation[0] == _ADD_IN_PLACE[0]:
                return set_entries(other if operation == _ADD_IN_PLACE else [], other + share(self))
        if isinstance(other, list):
            return NotImplemented if (cards := read_all(self)) is self else other + cards
        return NotImplemented

    def __mul__(self, times: SupportsIndex) -> Any:
        return set_entries([], share(self) * times)

    __rmul__ = __mul__

    def __imul__(self, times: SupportsIndex) -> Any:
        return set_entries(self, share(self) * times)

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, list):
            return NotImplemented
        return len(self) == len(other) and _first_difference(self, other) is None

    def __ne__(self, other: object) -> Any:
        return NotImplemented if (is_equal := Pile.__eq__(self, other)) is NotImplemented else not is_equal

    def __repr__(self) -> str:
        return repr(as_shown(self) if is_only_shown(sys._getframe(1)) else read_all(self))


def _ordering(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        if not isinstance(other, list):
            return NotImplemented
        k = _first_difference(self, other)
        return compare(len(self), len(other)) if k is None else compare(read(self, k), read(other, k))

    return method


for _name in ("lt", "le", "gt", "ge"):
    setattr(Pile, f"__{_name}__", _ordering(getattr(operator, _name)))
Pile.__name__ = "list"  # for the messages of Python's own errors


def _first_difference(first: list[Any], second: list[Any]) -> int | None:
    for k in range(min(len(first), len(second))):
        entry = list.__getitem__(first, k)
        is_same = first is second or (type(entry) is Shared and entry is list.__getitem__(second, k))
        if not is_same and not _matcher(read(first, k))(read(second, k)):
            return k
    return None


def _find(pile: list[Any], value: object, places: slice) -> int | None:
    """It decides of each card that it passes only that it does not match."""
    matches = _matcher(value)
    for k in range(len(pile))[places]:
        entries = [list.__getitem__(pile, k)]
        (card,) = tally(entries, matches)
        list.__setitem__(pile, k, entries[0])
        if matches(card):
            return k
    return None


def _is_value(entry: Any) -> bool:
    end = follow(entry)
    return all(map(_is_value, end.kinds)) if type(end) is Pool else value_key(end) is not None


def sort_cards(pile: list[Any], *, key: Any = None, reverse: bool = False) -> list[Any]:
    """`sorted`. The order of the pile stays undecided unless it breaks a tie."""
    cards = tally_pile(pile)
    ranks = cards if key is None else list(map(key, cards))
    order = sorted(range(len(cards)), key=ranks.__getitem__, reverse=reverse)
    for a, b in pairwise(order):
        if identify(cards[a]) != identify(cards[b]) and not (ranks[b] < ranks[a] if reverse else ranks[a] < ranks[b]):
            return sorted(read_all(pile), key=key, reverse=reverse)
    return [cards[k] for k in order]
