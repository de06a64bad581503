"""What loops and comprehensions do at run time when their iterable has no known order.

The iterations must commute. `commutativity.py` establishes that for the local variables. For everything else, any side
effect is an error for as long as such an iteration is on the call stack.
"""

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from types import FrameType
from typing import Any

from ...core.exact_numbers import Opaque
from ...core.unordered import OrderError, Unordered
from .dict_iteration import guard
from .iterators import check_read, note_made, turns
from .values import MAYBE_UNORDERED, is_unordered, items_of, ordered, taint, unordered_dict

# The frame of each unordered iteration that has begun and not ended.
open_iterations: dict[object, FrameType] = {}
# The open iterations whose end is also the end of a search.
_last_iterations: set[object] = set()


class _SearchEnded(BaseException):
    pass


def _iterate(values: Any) -> Iterator[Any]:
    token, made = object(), dict[int, object]()
    open_iterations[token] = sys._getframe(1)
    turns[token] = open_iterations[token], made
    try:
        for item in guard(items_of(values)):
            made.clear()
            yield item
        if token in _last_iterations:
            raise _SearchEnded
    finally:
        del open_iterations[token], turns[token]
        _last_iterations.discard(token)


def _finish_open_iterations(generator: Any) -> None:
    """Run a generator expression to the end of the outermost unordered iteration that it is in, and no further."""
    if tokens := [token for token, frame in open_iterations.items() if frame is generator.gi_frame]:
        _last_iterations.add(tokens[0])
        with suppress(_SearchEnded):
            deque(generator, maxlen=0)


def call_on_each(function: Any, values: Any) -> Iterator[Any]:
    for item in _iterate(values):
        yield function(item)


def check_side_effect(target: Any = None) -> Any:
    """Raise if an unordered iteration is on the stack. Called on a non-local object that is about to be changed."""
    frame: FrameType | None = sys._getframe(1) if open_iterations else None
    while frame:
        if frame in open_iterations.values():
            raise OrderError(
                "changes something, or makes a choice, once for each member of a set, in the set's order",
                "Loop over sorted(the_set), with a key, such as a name, if its members have no order.",
            )
        frame = frame.f_back
    return target


class ComprehensionSite(Opaque):
    """One comprehension, or one literal with `*` or `**`. It counts the unordered iterables that it has read."""

    def __init__(self) -> None:
        self.count = 0

    def read(self, values: Any) -> Any:
        if turns:
            check_read(values)
        if not (isinstance(values, MAYBE_UNORDERED) and is_unordered(values)):
            return guard(values)
        self.count += 1
        return _iterate(values)

    def merge(self, mapping: Any) -> Any:
        self.count += is_unordered(mapping)
        return mapping

    def finish(self, count_before: int, result: Any, search: Any = None) -> Any:
        """It ignores `search`, which it takes because a resumable function calls it in place of `finish_search`."""
        result = result if self.count == count_before else taint(result)
        return note_made(result) if turns else result

    def finish_dict(self, count_before: int, pairs: list[Any]) -> Any:
        return dict(pairs) if self.count == count_before else unordered_dict(pairs)

    def finish_eagerly(self, count_before: int, items: Iterator[Any]) -> Any:
        """For a generator with several `for` clauses, whose inner iterables are known only once it has run."""
        return self.finish(count_before, iter(list(items)))

    def finish_search(self, count_before: int, items: Iterator[Any], search: Any = None) -> Iterator[Any]:
        """For such a generator in `any` or `all`. It reads on to the end of a set that it is in, as any item may raise.

        Another function of that name may stop anywhere, so for that the generator runs to its own end.
        """
        found = self._search(count_before, items, search)
        if turns:
            note_made(found)
        return found

    def _search(self, count_before: int, items: Iterator[Any], search: Any) -> Iterator[Any]:
        for item in items:
            if self.count == count_before:
                yield item
            elif search is not any and search is not all:
                yield from [item, *items]
            else:
                if (is_true := bool(item)) is (search is any):
                    _finish_open_iterations(items)
                yield is_true


def unpackable(value: Any, shape: tuple[Any, ...]) -> Any:
    """A value for a target such as `a, (b, c)`. `shape` has the position and the shape of each nested target."""
    ordered(value)
    if shape and isinstance(value, tuple | list):
        for position, inner in shape:
            if -len(value) <= position < len(value):
                unpackable(value[position], inner)
    return value


def each_unpackable(values: Any, shape: tuple[Any, ...]) -> Any:
    if isinstance(values, UnorderedLoop):
        values.values = each_unpackable(items_of(values.values), shape)
        return values
    return map(unpackable, values, iter(lambda: shape, None))


class UnorderedLoop:
    """One run of a `for` statement over an unordered iterable."""

    def __init__(self, values: Any) -> None:
        self.values, self.has_exited = values, False
        self.sizes: dict[str, int] = {}

    def __iter__(self) -> Iterator[Any]:
        return _iterate(self.values)

    def check(self, value: Any, name: str, operation: str) -> Any:
        """The value of an accumulator after the loop, if `operation` commutes for its type."""
        is_exact, is_set = isinstance(value, int | Fraction), isinstance(value, set | frozenset)
        match operation:
            case "store" if isinstance(value, list) or len(value) == self.sizes.get(name):
                return value
            case "store" | "append" | "add" if not is_exact and isinstance(value, list | tuple | dict):
                return value if isinstance(value, Unordered) else taint(value)
            case "extreme" if not is_set:
                return value
            case "add" | "sum" | "product" | "subtract" | "bits" if is_exact:
                return value
            case "subtract" | "bits" | "members" if is_set:
                return value
        raise OrderError

    def check_totals(self, table: Any) -> None:
        if not isinstance(table, dict | list):
            raise OrderError
        if not all(isinstance(v, int | Fraction) for v in (table if isinstance(table, list) else table.values())):
            raise OrderError


def begin_loop(values: Any) -> Any:
    if turns:
        check_read(values)
    return UnorderedLoop(values) if isinstance(values, MAYBE_UNORDERED) and is_unordered(values) else guard(values)


def begin_ordered_loop(values: Any) -> Any:
    return guard(ordered(values))
