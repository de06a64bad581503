"""Calls of built-in functions and libraries that are given a pile. Iterating over it would decide its whole order."""

from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

from .kinds import value_key
from .pile import Pile, read_all, sort_cards, tally_pile

_NEVER_TIE = ({str}, {int}, {Fraction})  # Two values of one of these types that are equal cannot be told apart.
_READS_STORAGE = {"_heapq", "array"}


def prepare_reader(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Callable[[], Any] | None:
    """The call in a form that decides fewer cards, or None if it is to be made as it is."""
    if getattr(function, "__module__", None) in _READS_STORAGE:
        return lambda: function(*[read_all(each) if type(each) is Pile else each for each in arguments], **keywords)
    if len(arguments) != 1:
        return None
    (pile,) = arguments
    if function is sorted:
        return partial(sort_cards, pile, **keywords)
    if keywords:
        return None
    if function is list:
        return partial(Pile.copy, pile)
    owner = getattr(function, "__self__", None)
    if type(owner) is list and function.__name__ == "extend":
        return partial(extend, owner, pile)
    if any(function is each for each in (sum, min, max, set, frozenset)):
        return partial(fold, function, pile)
    return None


def extend(items: list[Any], pile: list[Any]) -> None:
    items += pile


def fold(function: Any, pile: list[Any]) -> Any:
    """For a function whose result shows the order only where it adds doubles, or picks among equal cards."""
    cards = tally_pile(pile)
    if set(map(type, cards)) in _NEVER_TIE:
        return function(cards)
    if function in (set, frozenset) and len(made := function(cards)) == len(Counter(map(value_key, cards))):
        return made if None not in map(value_key, cards) else function(pile)
    return function(pile)
