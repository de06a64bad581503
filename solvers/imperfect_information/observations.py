"""What a player observes at a decision, numbered so that two decisions look alike exactly when their numbers agree."""

from collections import Counter, OrderedDict, deque
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from itertools import repeat
from types import FunctionType
from typing import Any

import numpy

from ...interpreter.heap.graph import can_change
from ...interpreter.heap.kinds import Same
from ...interpreter.heap.options import Option
from ...language.core.errors import ModelError
from ...language.core.exact_numbers import is_frozen_dataclass
from ...language.core.ownership import OWN_MODULES
from ...language.core.strict_equality import attributes_of, named_parts
from ...language.decks.pile import Pile, entries_of
from ...language.decks.pools import MARKERS, Pool, follow
from ...language.game import Play
from ...language.instrument.shared_objects import shared_objects

_ATOMS = {int, str, bytes, Fraction, float, Decimal, type(None)}  # Equal numbers are alike, whatever their types.
_TRUTHS = (bool, False), (bool, True)  # shared, since there may be millions


@dataclass(frozen=True, slots=True)
class Observation:
    player: int
    decision: str
    sees: Any  # or, where the rule gives no `sees`, the state and the step's draws so far
    options: Sequence[Any]


@dataclass(frozen=True)
class FullView:
    state: Any
    draws: tuple[tuple[str, Any], ...]


def key_of(value: Any, met: dict[int, int] | None = None) -> Hashable:
    """Equal for two values that a player cannot tell apart. A set or a dict shows no order.

    `met` numbers the objects so far, since a player can tell one object shown twice from two that look alike.
    """
    kind: Any = type(value)
    if kind in _ATOMS:
        return value  # type: ignore[no-any-return]
    if kind is bool:
        return _TRUTHS[value]
    met = {} if met is None else met
    if kind is Pile:
        return key_of(entries_of(value), met)
    if _may_add_attributes(kind) and (attributes := attributes_of(value)):
        return _key_of_contents(value, met), key_of(sorted(attributes.items()), met)
    return _key_of_contents(value, met)


@lru_cache(maxsize=1024)
def _may_add_attributes(kind: type) -> bool:
    """Whether it is a user's subclass of a container."""
    is_ours = kind.__module__.startswith(OWN_MODULES) or kind.__module__ in ("builtins", "collections")
    return issubclass(kind, tuple | list | deque | set | frozenset | dict) and not (is_ours or issubclass(kind, Enum))


def _key_of_contents(value: Any, met: dict[int, int]) -> Hashable:
    kind: Any = type(value)
    if kind in MARKERS:  # An unread card shows what it may be.
        pool = follow(value)
        return (
            (Pool, frozenset(zip(map(key_of, pool.kinds), pool.counts, strict=True)))
            if type(pool) is Pool
            else key_of(pool, met)
        )
    if isinstance(value, tuple | list | range | deque):
        is_flat = _ATOMS.issuperset(map(type, value))
        return (kind if hasattr(kind, "_fields") else tuple), *(value if is_flat else map(key_of, value, repeat(met)))
    if isinstance(value, Enum | type | FunctionType) or kind is object:
        return kind, value
    if isinstance(value, set | frozenset):
        return frozenset(Counter(key_of(member, dict(met)) for member in value).items())
    if isinstance(value, OrderedDict):
        return OrderedDict, key_of(list(value.items()), met)
    if isinstance(value, Mapping):
        return dict, frozenset(Counter(key_of(item, dict(met)) for item in value.items()).items())
    if isinstance(value, numpy.ndarray | numpy.generic):
        return key_of(value.tolist(), met)
    if isinstance(value, Play):
        return Play
    if kind is Option:
        return Option, value.position, key_of(value.value)
    if (named := named_parts(value)) is None:
        raise ModelError(
            f"A player is shown a {kind.__name__}, which cannot be compared with what they see elsewhere. "
            "Build `sees` and the options from numbers, strings, enums, collections and objects of your own classes."
        )
    if kind.__eq__ is object.__eq__ and id(value) in shared_objects().by_id:
        return Same(value)
    if is_frozen_dataclass(kind):
        return kind, key_of(list(named.values()), met)
    if id(value) in met:
        return object, met[id(value)]
    met[id(value)] = len(met)
    return kind, key_of(sorted(named.items()), met)


def _keys_of_options(options: Sequence[Any]) -> list[Hashable]:
    """Two objects that look alike are still two options, since the rules may change the one that is chosen."""
    if _ATOMS.issuperset(map(type, options)):
        return list(options)
    keys, earlier = list(map(key_of, options)), Counter[Hashable]()
    for k, key in enumerate(keys):
        if earlier[key] and can_change(options[k]):
            keys[k] = Option, key, earlier[key]
        earlier[key] += 1
    return keys


class Observations(list[Observation]):
    def __init__(self) -> None:
        self._known: dict[Hashable, int] = {}
        self._orders: list[list[Hashable]] = []  # by observation, the keys of its options
        self._offers: dict[Hashable, tuple[frozenset[Hashable], list[Hashable]]] = {}  # shared, to save memory

    def number(self, player: int, decision: str, sees: Any, options: Iterable[Any]) -> tuple[int, list[int] | None]:
        """An observation's number; and where each of its options stands among these, unless they stand alike.

        The order of the options is not observed, since it could give away what the rules hide.
        """
        options = tuple(options)
        keys = _keys_of_options(options)
        if (offer := tuple(keys)) not in self._offers:
            self._offers[offer] = frozenset(keys), list(dict.fromkeys(keys))
        unordered, distinct = self._offers[offer]
        if (key := (player, decision, key_of(sees), unordered)) not in self._known:
            self._known[key] = len(self)
            self._orders.append(distinct)
            listed = options if len(distinct) == len(keys) else [options[keys.index(each)] for each in distinct]
            self.append(Observation(player, decision, sees, listed))
        order = self._orders[number := self._known[key]]
        return number, None if order == keys else [keys.index(each) for each in order]

    def indexes(self, number: int, options: Iterable[Any]) -> list[int]:
        """Where each of these options stands among those of their observation."""
        index = {key: k for k, key in enumerate(self._orders[number])}
        return [index[key] for key in _keys_of_options(tuple(options))]
