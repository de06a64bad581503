"""Tuples, lists and ranges whose items, or whose lengths, depend on unknowns."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ...language.core.exact_numbers import is_named_tuple
from ...language.instrument.set_order.values import is_unordered
from ..ir import terms
from ..ir.terms import Amount, Term
from .path_state import PathState
from .values import (
    ConstDict,
    Guarded,
    ListRef,
    Record,
    Seq,
    SymbolicDict,
    SymbolicIterator,
    SymbolicRange,
    SymbolicSet,
    SymbolicUnion,
    TooBig,
    Unsupported,
    as_seq,
    class_of,
    first_of,
    is_dense,
    is_known,
    is_transparent,
    is_truth,
    same_items,
    select,
    seq,
    variants,
)

MAX_UNROLLING = 40  # of a loop whose length depends on unknowns
MAX_COUNTED = 200  # of a range whose length depends on unknowns, but has a known bound
MAX_ITEMS = 20_000
MAX_ARRANGED = 300  # items whose places depend on unknowns, since the work grows with their square


class LongLoop(Unsupported):
    def __init__(self) -> None:
        super().__init__(
            f"a loop that may go round more than {MAX_UNROLLING} times",
            "cap it, use a formula, or make each round a step",
        )


def loop_over_set() -> Unsupported:
    return Unsupported(
        "a loop over a set", "loop over sorted(the_set), or over all possible members with `if member in the_set`"
    )


def uses_doubles() -> Unsupported:
    return Unsupported("arithmetic in doubles", "put @rules on the function, if it is meant to be exact")


def whole(value: Any) -> Amount:
    """`value` where Python wants an int."""
    if is_truth(value):
        amount: Amount = terms.ite(value, 1, 0)
        return amount
    if isinstance(value, int):
        return int(value)
    if isinstance(value, Term) and value.sort == "int":
        return value
    raise Unsupported("a count or an index that may not be an int", "round it with floor() or int()")


def is_tuple(value: Any) -> bool:
    cls = class_of(value)
    return cls in (tuple, Seq) or (is_named_tuple(cls) and is_transparent(cls))


def is_list(value: Any) -> bool:
    return type(value) in (list, ListRef)


def is_set(value: Any) -> bool:
    return type(value) in (set, frozenset, SymbolicSet)


def range_length(span: SymbolicRange | range) -> Amount:
    distance = terms.sub(span.stop, span.start) if span.step > 0 else terms.sub(span.start, span.stop)
    if abs(span.step) != 1:
        distance = terms.floordiv(terms.add(distance, abs(span.step) - 1), abs(span.step))
    return terms.maximum(distance, 0)


def sequence(path: PathState, value: Any, any_order: bool = False) -> Seq:
    """What iterating over `value` gives. A set has no order that we could rely on."""
    match value:
        case Seq():
            return value
        case ListRef():
            return path.contents(value)
        case SymbolicUnion():
            return as_seq(path.each(value, lambda variant: sequence(path, variant, any_order)))
        case Record() if is_tuple(value):
            return as_seq(value.fields.values())
        case ConstDict():
            return as_seq(value.entries)
        case SymbolicDict():
            return column(path, value, 0)
        case Term():
            path.fail()
        case SymbolicRange():
            return _counted(path, value)
        case SymbolicIterator():
            fresh = all(same_items(path.contents(ref).items, was.items) for ref, was in value.sources.items())
            if value.used or not fresh:
                raise Unsupported("an iterator that is kept and used later", "wrap it in tuple()")
            value.used = True
            return Seq(value.items, is_dense(value.items))
        case SymbolicSet() if any_order:
            return Seq([(guard, member) for member, guard in value.guards.items()])
    if (is_set(value) or is_unordered(value)) and not any_order:
        raise loop_over_set()
    if not is_known(value) or isinstance(value, Iterator):
        raise Unsupported("a loop over this kind of value", "loop over a tuple, a list or a range")
    items = path.run_concretely(lambda: list(islice(value, MAX_ITEMS + 1)))
    if len(items) > MAX_ITEMS:
        raise Unsupported(f"a loop over more than {MAX_ITEMS:,} items", "use a formula, or make each a step")
    if any(isinstance(item, float) and math.isfinite(item) for item in items):
        raise Unsupported("a loop over doubles", "keep them in a tuple, and put @rules on the function")
    return as_seq(items)


def column(path: PathState, mapping: SymbolicDict, k: int) -> Seq:
    """A dict's keys, for 0, or its values, for 1."""
    pairs = path.contents(mapping.pairs)
    return Seq([(guard, as_seq(pair).items[k][1]) for guard, pair in pairs.items], pairs.packed)


def _counted(path: PathState, span: SymbolicRange) -> Seq:
    length = range_length(span)
    most = int(terms.high(length)) if terms.high(length) <= MAX_COUNTED else MAX_UNROLLING
    path.cut_if(terms.lt(most, length), LongLoop())
    return as_seq(seq(((terms.lt(k, length), terms.add(span.start, k * span.step)) for k in range(most)), True))


def length(items: Seq) -> Amount:
    return terms.total(terms.ite(guard, 1, 0) for guard, _ in items.items)


def positions(items: Seq) -> list[Amount]:
    """Where each item stands, if it is there."""
    if items.packed:
        return list(range(len(items.items)))
    found: list[Amount] = [0]
    for guard, _ in items.items:
        found.append(terms.add(found[-1], terms.ite(guard, 1, 0)))
    return found[:-1]


def arranged(items: Seq, places: list[Amount]) -> list[Guarded]:
    """The items, packed, with each one that is present moved to its given position."""
    if len(places) > MAX_ARRANGED:
        raise TooBig("a sequence that can be put together in so many ways", "change a list in place, or keep counts")
    size, result = length(items), []
    for k in range(len(places)):
        condition_in_call = [
            (terms.and_(g, terms.eq(at, k)), item) for (g, item), at in zip(items.items, places, strict=True)
        ]
        if condition_in_call := [option for option in condition_in_call if option[0] is not False]:
            result.append((terms.lt(k, size), first_of(condition_in_call)))
    return result


def packed(items: Seq) -> list[Guarded]:
    return items.items if items.packed else arranged(items, positions(items))


def checked_index(path: PathState, index: Any, size: Amount) -> Amount:
    at = whole(index)
    path.fail_if(terms.not_(terms.and_(terms.le(terms.mul(size, -1), at), terms.lt(at, size))))
    forward: Amount = terms.ite(terms.lt(at, 0), terms.add(at, size), at)
    return forward


def item_at(path: PathState, items: Seq, index: Any) -> Any:
    if not items.items:
        path.fail()
    at = checked_index(path, index, length(items))
    return select([item for _, item in packed(items)], at)


def sliced(items: Seq, start: Any, stop: Any, step: Any) -> Any:
    start, stop, step = (None if part is None else whole(part) for part in (start, stop, step))
    if is_dense(items.items) and all(map(is_known, (start, stop, step))) and step != 0:
        return seq(items.items[start:stop:step])
    if (start, stop, step) == (None, None, -1):
        return seq(reversed(items.items))
    if step not in (None, 1):
        raise Unsupported("a slice with a step", "use a comprehension with a condition")
    size = length(items)

    def edge(given: Any, default: Amount) -> Any:
        at = default if given is None else given
        return terms.ite(terms.lt(at, 0), terms.add(at, size), at)

    first, last = edge(start, 0), edge(stop, len(items.items))
    kept = [
        (terms.all_of((guard, terms.le(first, at), terms.lt(at, last))), item)
        for (guard, item), at in zip(items.items, positions(items), strict=True)
    ]
    return seq(kept, items.packed and isinstance(first, int))


def joined(first: Seq, second: Seq) -> Any:
    return seq(first.items + second.items, is_dense(first.items) and second.packed)


def by_length(items: Seq) -> list[Guarded]:
    """The items' values, for each number of them that there can be."""
    size, values = length(items), [item for _, item in packed(items)]
    options = [(terms.eq(size, k), values[:k]) for k in range(len(values) + 1)]
    return [option for option in options if option[0] is not False]


def make_iterator(
    path: PathState, items: list[Guarded], sources: tuple[Any, ...], is_aligned: bool = False
) -> SymbolicIterator:
    """An iterator over `items`, which remembers the lists that CPython would read as it goes."""
    lists: dict[ListRef, Seq] = {}
    for source in (variant for given in sources for _, variant in variants(given)):
        if isinstance(source, SymbolicIterator):
            lists |= source.sources
            is_aligned = is_aligned and source.is_aligned
        elif isinstance(source, ListRef | SymbolicDict):
            ref = source.pairs if isinstance(source, SymbolicDict) else source
            lists[ref] = path.contents(ref)
    return SymbolicIterator(items, lists, is_aligned and all(is_dense(was.items) for was in lists.values()))
