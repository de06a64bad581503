"""Which cards are interchangeable, and a canonical order for the others, so that a shuffle forgets the old order."""

from collections.abc import Iterable
from enum import Enum
from fractions import Fraction
from typing import Any

from ..core.exact_numbers import field_names, is_frozen_dataclass, is_named_tuple
from ..core.runtime import runtime

Key = tuple[Any, ...]


def value_key(card: Any) -> Key | None:
    """Equal for two cards only if no rule can tell them apart. None for a card that has an identity."""
    kind: Any = type(card)
    if kind is str or kind is bytes:
        return 1, kind.__name__, card
    if kind is int or kind is bool or kind is Fraction or (kind is float and card == card):
        return 0, card, kind.__name__, str(card)
    if card is None:
        return (2,)
    if issubclass(kind, Enum):
        return 3, kind.__module__, kind.__qualname__, id(kind), card._name_ or str(card._value_)
    if kind in runtime.told_by_identity:
        return None
    if kind is tuple or is_named_tuple(kind):
        parts = card
    elif is_frozen_dataclass(kind) and kind.__eq__ is not object.__eq__ and "__dataclass_fields__" in vars(kind):
        parts = [getattr(card, name, None) for name in field_names(kind)]
    else:
        return None
    keys = tuple(map(value_key, parts))
    return None if None in keys else (4, kind.__module__, kind.__qualname__, id(kind), keys)


def _object_key(card: Any) -> Key:
    """It puts objects that look alike side by side. Any order is sound, and this one lets more states merge."""
    if type(card) is dict:
        parts = card.values()
    else:
        parts = card if type(card) in (list, tuple) else getattr(card, "__dict__", {}).values()
    return 5, type(card).__qualname__, [key for key in map(value_key, parts) if key is not None]


def count_kinds(cards: Iterable[tuple[Any, int]]) -> list[tuple[Any, int]]:
    """Each kind of card with its count, in canonical order, from cards that each come with a count."""
    found: dict[object, list[Any]] = {}
    for card, count in cards:
        key = value_key(card)
        if (row := found.get(key or id(card))) is None:
            found[key or id(card)] = [key or _object_key(card), card, count]
        else:
            row[2] += count
    return [(card, count) for _, card, count in sorted(found.values(), key=lambda row: row[0])]
