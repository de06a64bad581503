"""What a player is shown in a run between snapshots, where a stand-in may take the place of a part of it.

Two views that `key_of` would find alike, for any values of the stand-ins, come out equal. So a part that is a stand-in
in any view is left out of all, and a list whose order is unknown in any view has no order in all.
"""

from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any, NamedTuple

from ....language.core.exact_numbers import is_frozen_dataclass
from ....language.core.strict_equality import named_parts
from ....language.decks.pile import Pile, entries_of
from ....language.decks.pools import MARKERS, Pool, follow
from ....language.instrument.shared_objects import shared_objects
from .abstract_values import Bag
from .inspection import is_users

Path = tuple[Hashable, ...]


class View(NamedTuple):
    """`parts` are by position, key or name. A leaf has a `value`."""

    kind: str
    parts: tuple[tuple[Hashable, "View"], ...] = ()
    value: Hashable = None


_UNKNOWN = View("unknown")


def _view_of(value: Any, met: dict[int, int]) -> View:
    """`met` numbers the objects so far, as for `key_of`."""
    kind: Any = type(value)
    if kind is Bag:
        return _of_items("bag", value._items, met)
    if value is None or kind in (bool, int, str, bytes, Fraction, float, Decimal) or issubclass(kind, Enum):
        return View("leaf", value=value)
    if kind in MARKERS and type(pool := follow(value)) is Pool:
        cards = (_whole(card, met) for card in pool.kinds)
        return View("leaf", value=frozenset(zip(cards, pool.counts, strict=True)))
    if issubclass(kind, tuple | list | deque | range):
        return _of_items("fields", entries_of(value) if kind is Pile else value, met)
    if issubclass(kind, set | frozenset):
        return _of_items("set", value, met)
    if issubclass(kind, Mapping):
        return View("fields", tuple((_whole(key, met), _view_of(item, dict(met))) for key, item in value.items()))
    if not is_users(kind) or (named := named_parts(value)) is None:
        return _UNKNOWN
    if kind.__eq__ is object.__eq__ and id(value) in shared_objects().by_id:
        return View("leaf", value=(kind, id(value)))
    if not is_frozen_dataclass(kind):
        if id(value) in met:
            return View("leaf", value=(object, met[id(value)]))
        met[id(value)] = len(met)
    return View("fields", tuple((name, _view_of(named[name], met)) for name in sorted(named)), kind)


def _whole(value: Any, met: dict[int, int]) -> Hashable:
    return _masked(_view_of(value, dict(met)), (), set(), set())


def _of_items(kind: str, items: Iterable[Any], met: dict[int, int]) -> View:
    return View(kind, tuple(enumerate(_view_of(item, met if kind == "fields" else dict(met)) for item in items)))


def view_of_decision(name: str, sees: Any, options: Iterable[Any]) -> View:
    return View("fields", (((name, "sees"), _view_of(sees, {})), ((name, "options"), _of_items("set", options, {}))))


def _walk(view: View, path: Path = ()) -> Iterator[tuple[Path, str]]:
    yield path, view.kind
    for label, part in view.parts:
        yield from _walk(part, (*path, label))


def _masked(view: View, path: Path, unknown: set[Path], unordered: set[Path]) -> Hashable:
    if path in unknown:
        return None
    parts = [(label, _masked(part, (*path, label), unknown, unordered)) for label, part in view.parts]
    if view.kind == "set":
        return frozenset(part for _, part in parts)
    return view.value, frozenset(Counter(part for _, part in parts).items() if path in unordered else parts)


def comparable(views: Sequence[View]) -> list[Hashable]:
    kinds = {each for view in views for each in _walk(view)}
    unknown, bags, sets = ({path for path, own in kinds if own == kind} for kind in ("unknown", "bag", "set"))
    # Positions mean nothing without an order, so what is missing from one item is missing from all.
    inner = (path[:k] for path in unknown | bags for k in range(len(path)))
    unknown |= {path for path in inner if path in bags or path in sets}
    return [_masked(view, (), unknown, bags) for view in views]
