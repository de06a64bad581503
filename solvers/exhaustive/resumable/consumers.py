"""The built-in functions that consume an iterator, in Python, so that what they have accumulated is a variable.

Each is run as a resumable function, and returns a thunk that finishes the work in the caller's frame. Only exact
numbers are folded on the way, since for those the grouping of the operations makes no difference.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any

from ....language.instrument.set_order.calls import prepare
from .abstract_values import Total

Thunk = Callable[[], Any]
_EXACT = (int, bool, Fraction)


def identity(value: Any) -> Any:
    return value


def _list(function: Any, items: Iterator[Any], /) -> Thunk:
    found = []
    for item in items:
        found.append(item)
    return partial(identity, found)


def _collect(function: Any, items: Iterator[Any], /, *arguments: Any, **keywords: Any) -> Thunk:
    found = []
    for item in items:
        found.append(item)
    return prepare(function, found, *arguments, **keywords)


def _sum(function: Any, items: Iterator[Any], /, start: Any = 0) -> Thunk:
    others: tuple[Any, ...] = ()
    for item in items:
        if not others and {type(start), type(item)} <= {*_EXACT, Total}:
            start = start + item
        else:
            others += (item,)
    return partial(sum, others, start)


def _extreme(function: Any, items: Iterator[Any], /, **keywords: Any) -> Thunk:
    found: tuple[Any, ...] = ()
    for item in items:
        can_fold = len(found) == 1 and "key" not in keywords and type(found[0]) in _EXACT and type(item) in _EXACT
        found = (function(found[0], item),) if can_fold else (*found, item)
    return partial(function, found, **keywords)


def _search(function: Any, items: Iterator[Any], /) -> Thunk:
    for item in items:
        if bool(item) is (function is any):
            return partial(identity, function is any)
    return partial(identity, function is all)


# By the identity of the function, which is passed on as the first argument.
CONSUMERS: dict[int, Callable[..., Thunk]] = {
    **dict.fromkeys(map(id, (sorted, tuple, set, frozenset, dict, Counter, math.prod)), _collect),
    **dict.fromkeys(map(id, (min, max)), _extreme),
    **dict.fromkeys(map(id, (any, all)), _search),
    id(list): _list,
    id(sum): _sum,
}
