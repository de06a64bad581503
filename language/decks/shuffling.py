"""Shuffles and samples. Each is named as a draw is, and gives a list whose cards are decided as they are read."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any

from ..core.errors import ModelError
from ..core.runtime import runtime
from ..core.unordered import OrderError, PlainSequence, Unordered
from .kinds import value_key
from .pile import Pile, dealt, entries_of, read_all, set_entries, share
from .pools import Pool, known_cards, pool_of, take

MAX_LISTED = 2000  # numbers of a range; from a longer one, a sample is drawn without listing it
_READS_STORAGE = {type(each) for each in (iter([]), reversed([]), [].pop, [].__iter__)}  # type: ignore[var-annotated]
_READS_NO_CARD = {"append", "insert", "reverse", "clear", "extend"}


def _pool(name: str, items: Any, entries: list[Any]) -> Pool:
    """The new order is independent of the old one. So where the cards are known, the old pools are not needed."""
    if isinstance(items, set | frozenset | Unordered) and None in map(value_key, entries):
        raise OrderError("shuffles objects that came from a set, and a run is replayed by their positions")
    cards = known_cards(entries) if type(items) is Pile else None
    return pool_of(name, entries if cards is None else cards)


def _places(play: Any, pool: Pool, size: int) -> list[Any]:
    """A `play` that no engine is running cannot be found again later, so it decides every card now."""
    return [pool] * size if play is runtime.play else [take(pool, play) for _ in range(size)]


def shuffled(play: Any, name: str, items: Iterable[Any]) -> list[Any]:
    """A new list of the items, in random order."""
    if not isinstance(name, str):
        raise ModelError('play.shuffle() takes a name first: play.shuffle("deck", cards).')
    if isinstance(items, Mapping) or not isinstance(items, Iterable):
        raise ModelError(f"play.shuffle({name!r}) cannot shuffle {items!r}. Give it a list of the cards.")
    return set_entries([], _places(play, pool := _pool(name, items, _cards(items)), sum(pool.counts)))


def _cards(items: Any) -> list[Any]:
    if type(items) is Pile:
        return entries if known_cards(entries := entries_of(items)) is not None else share(items)
    forget_order = getattr(type(items), "_in_any_order", list)
    return list(forget_order(items))


def shuffle_in_place(play: Any, name: str, items: Any) -> None:
    """`random.shuffle`. Only a list can hold unread cards, so any other sequence has all its cards decided now."""
    if hasattr(type(items), "_replace_order"):
        items._replace_order(shuffled(play, name, items))
    elif type(items) in (list, Pile) or (isinstance(items, list) and isinstance(items, PlainSequence)):
        set_entries(items, _places(play, _pool(name, items, entries_of(items)), len(items)))
        if _has_direct_reader(items):
            read_all(items)
    elif len(items) > 1:
        items[0] = items[0]  # It raises for a sequence that cannot change, before any draw.
        cards = items.copy() if hasattr(items, "ndim") else [items[k] for k in range(len(items))]
        is_array = hasattr(items, "ndim")
        for k, card in enumerate(shuffled(play, name, range(len(cards)) if is_array else cards)):
            items[k] = cards[card] if is_array else card


def _has_direct_reader(items: list[Any]) -> bool:
    """Whether an iterator or a bound method from before the shuffle would read the list's storage, markers and all."""
    holders = runtime.later_referrers(items, _READS_STORAGE)
    return any(getattr(each, "__name__", "") not in _READS_NO_CARD for each in holders)


def take_sample(play: Any, name: str, items: Any, size: int) -> list[Any]:
    """`random.sample`: the first `size` cards of a shuffle."""
    if not 0 <= operator.index(size) <= len(items):
        raise ValueError("Sample larger than population or is negative")
    if isinstance(items, range) and len(items) > MAX_LISTED:
        return [items[position] for position in _distinct_positions(play, name, len(items), size)]
    return dealt(set_entries([], _places(play, _pool(name, items, _cards(items)), size)))


def _distinct_positions(play: Any, name: str, among: int, size: int) -> list[int]:
    positions: list[int] = []
    for _ in range(size):
        position = play.roll(name, range(among - len(positions)))
        for earlier in sorted(positions):
            position += earlier <= position
        positions.append(position)
    return positions
