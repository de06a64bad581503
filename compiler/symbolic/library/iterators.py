"""The built-in and standard functions that make iterators. These are followed even when their items are known."""

import dataclasses
import itertools
import math
from collections.abc import Callable
from typing import Any

from ...ir import terms
from ..core.path_state import PathState
from ..core.values import (
    Generator,
    Guarded,
    InstanceRef,
    Seq,
    SymbolicIterator,
    Unsupported,
    as_seq,
    has_part,
    is_dense,
    is_known,
    is_ref,
    options_of,
    present,
    seq,
)
from ..operations.comparisons import truth
from ..operations.sequences import (
    MAX_ITEMS,
    is_list,
    is_tuple,
    iterate,
    length,
    make_iterator,
    packed,
    pair,
    positions,
    sequence,
    whole,
)
from .builtins import map_items
from .registry import handles


@handles(iter, always=True)
def _iter(path: PathState, values: Any, /) -> SymbolicIterator:
    return iterate(path, values)


@handles(reversed, always=True)
def _reversed(path: PathState, values: Any, /) -> SymbolicIterator:
    if is_known(values) and not (is_tuple(values) or is_list(values)):
        backward = path.run_concretely(lambda: tuple(itertools.islice(reversed(values), MAX_ITEMS + 1)))
        return iterate(path, backward)
    if any(isinstance(each, SymbolicIterator | Generator | InstanceRef) for each in options_of(values)):
        raise Unsupported("reversed() of an iterator or an object", "wrap it in tuple()")
    return make_iterator(path, [values], lambda items: Seq(items.items[::-1], is_dense(items.items)))


@handles(enumerate, always=True)
def _enumerate(path: PathState, iterable: Any, start: Any = 0) -> SymbolicIterator:
    def numbered(items: Seq) -> Seq:
        placed = zip(positions(items), items.items, strict=True)
        return Seq([(guard, pair(terms.add(at, whole(start)), item)) for at, (guard, item) in placed], items.packed)

    return make_iterator(path, [iterable], numbered, is_aligned=True)


def _rows(columns: Any, is_packed: bool = True) -> Seq:
    rows = [(terms.all_of(g for g, _ in row), seq(present(item for _, item in row))) for row in columns]
    return Seq(rows, is_packed or is_dense(rows))


@handles(zip, always=True)
def _zip(path: PathState, *iterables: Any, strict: Any = False) -> SymbolicIterator:
    def zipped(*columns: Seq) -> Seq:
        uneven = terms.any_of(terms.not_(terms.eq(length(column), length(columns[0]))) for column in columns)
        # CPython raises only once the loop gets to the end, which it may never do.
        path.cut_if(terms.and_(truth(path, strict), uneven), Unsupported("a strict zip of unequal lengths", "pad them"))
        return _rows(zip(*map(packed, columns), strict=False))

    return make_iterator(path, iterables, zipped, is_aligned=True)


@handles(itertools.pairwise, always=True)
def _pairwise(path: PathState, values: Any, /) -> SymbolicIterator:
    return make_iterator(path, [values], lambda items: _rows(itertools.pairwise(packed(items))))


@handles(itertools.chain, always=True)
def _chain(path: PathState, *iterables: Any) -> SymbolicIterator:
    return make_iterator(path, iterables, lambda *parts: as_seq(seq(item for part in parts for item in part.items)))


@handles(itertools.product, always=True)
def _product(path: PathState, *iterables: Any, repeat: Any = 1) -> SymbolicIterator:
    if type(repeat) is not int or repeat < 0:
        raise Unsupported("product() with a varying repeat", "give it a constant, with an `if` for each value")
    columns = [sequence(path, iterable).items for iterable in iterables] * repeat
    path.spend(math.prod(map(len, columns)))
    return SymbolicIterator(_rows(itertools.product(*columns), is_packed=False), [])


def _map_lazily(path: PathState, function: Any, items: Seq, action: Callable[[Any], Any]) -> list[Guarded]:
    """`map_items`, where CPython would run `action` later or never. So all that it reads must stay as it is."""
    if not is_known(function):
        raise Unsupported("map() or filter() of a local function", "use a comprehension")
    if path.variables or any(has_part(item, is_ref) for _, item in items.items):
        raise Unsupported("map() or filter() over lists or objects", "use a comprehension")
    reason = Unsupported("map() or filter() of a function that may raise or draw", "use a comprehension")
    with path.inside(dataclasses.replace(path.scope, exact=False)):  # Nothing converts a double that it gives.
        return path.speculate(lambda: map_items(path, items.items, action), reason)  # type: ignore[no-any-return]


@handles(map, always=True)
def _map(path: PathState, function: Any, values: Any, /) -> SymbolicIterator:
    def mapped(items: Seq) -> Seq:
        return as_seq(seq(_map_lazily(path, function, items, lambda item: path.call(function, item))))

    return make_iterator(path, [values], mapped)


@handles(filter, always=True)
def _filter(path: PathState, function: Any, values: Any, /) -> SymbolicIterator:
    def test(item: Any) -> Any:
        return item, truth(path, item if function is None else path.call(function, item))

    def kept(items: Seq) -> Seq:
        tested = _map_lazily(path, function, items, test)
        return as_seq(seq((terms.and_(guard, is_kept), item) for guard, (item, is_kept) in tested))

    return make_iterator(path, [values], kept)
