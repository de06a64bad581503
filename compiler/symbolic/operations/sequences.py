"""Tuples, lists and ranges whose items, or whose lengths, depend on unknowns."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy

from ....language.core.exact_numbers import is_named_tuple
from ....language.core.frozen_dict import FrozenDict
from ....language.instrument.set_order.values import UnorderedDict, is_unordered
from ...ir import terms
from ...ir.terms import Amount, Term
from ..core.known_values import special_method
from ..core.merging import first_of, select
from ..core.path_state import MAX_UNROLLING, PathState
from ..core.record_classes import is_transparent
from ..core.values import (
    ConstDict,
    Counted,
    DictRef,
    DictView,
    Entries,
    Generator,
    Guarded,
    ListRef,
    Read,
    Record,
    Ref,
    Scalar,
    Seq,
    SetRef,
    SymbolicIterator,
    SymbolicRange,
    SymbolicSet,
    SymbolicUnion,
    TooBig,
    Unsupported,
    as_seq,
    as_set,
    class_of,
    is_dense,
    is_known,
    is_truth,
    options_of,
    present,
    seq,
)

MAX_COUNTED = 200  # of a range whose length depends on unknowns, but has a known bound
MAX_ITEMS = 20_000
MAX_ARRANGED = 300  # items whose places depend on unknowns, since the work grows with their square


class LongLoop(Unsupported):
    """`is_costly` says that it was cut short, since each round takes so much work to compile."""

    def __init__(self, is_costly: bool = False) -> None:
        super().__init__(
            f"a loop that may go round more than {MAX_UNROLLING} times",
            "cap it, use a formula, or make each round a step",
        )
        self.is_costly = is_costly


def loop_over_set() -> Unsupported:
    return Unsupported(
        "a loop over a set", "loop over sorted(the_set), or over all possible members with `if member in the_set`"
    )


def whole(value: Any) -> Amount:
    """`value` where Python wants an int."""
    if is_truth(value):
        amount: Amount = terms.ite(value, 1, 0)
        return amount
    if isinstance(value, int | numpy.integer):
        return int(value)
    if isinstance(value, Scalar) and issubclass(value.cls, numpy.integer):
        return whole(value.value)
    if isinstance(value, Term) and value.sort == "int":
        return value
    raise Unsupported("a count or an index that may not be an int", "round it with floor() or int()")


def is_tuple(value: Any) -> bool:
    cls = class_of(value)
    return cls in (tuple, Seq) or (is_named_tuple(cls) and is_transparent(cls))


def is_list(value: Any) -> bool:
    return type(value) in (list, ListRef)


def is_set(value: Any) -> bool:
    return type(value) in (set, frozenset, SymbolicSet, SetRef)


def is_dict(value: Any) -> bool:
    return type(value) in (dict, FrozenDict, ConstDict, DictRef, UnorderedDict, Counter, defaultdict)


def set_contents(path: PathState, value: Any) -> SymbolicSet:
    return as_set(path.read(value) if isinstance(value, SetRef) else value)


def entries(path: PathState, table: Any, any_order: bool = False) -> Entries:
    if isinstance(table, UnorderedDict) and not any_order:
        raise loop_over_set()
    if isinstance(table, DictRef):
        return path.read(table)  # type: ignore[no-any-return]
    return Entries(
        [(True, key, item) for key, item in (table.entries if isinstance(table, ConstDict) else table).items()]
    )


def pair(first: Any, second: Any) -> Any:
    return seq(present((first, second)))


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
        case ConstDict() | DictRef():
            return sequence(path, DictView(value, "keys"))
        case DictView():
            part = _VIEWS[value.part]
            rows = [(guard, part(key, item)) for guard, key, item in entries(path, value.owner, any_order).items]
            return Seq(rows, is_dense(rows))
        case Term() | Scalar():
            path.fail()
        case SymbolicRange():
            return _counted(path, value)
        case SymbolicIterator():
            _use(value)
            return value.items
        case Generator():
            return _run_ahead(path, value)
        case SymbolicSet() | SetRef() if any_order:
            held = set_contents(path, value)
            return Seq([*((guard, member) for member, guard in held.guards.items()), *held.others])
    if (is_set(value) or is_unordered(value)) and not any_order:
        raise loop_over_set()
    if method := special_method(value, "__iter__"):
        return sequence(path, path.call(method, value), any_order)
    if not is_known(value) or isinstance(value, Iterator):
        raise Unsupported("a loop over this kind of value", "loop over a tuple, a list or a range")
    items = path.run_concretely(lambda: list(islice(value, MAX_ITEMS + 1)))
    if len(items) > MAX_ITEMS:
        raise Unsupported(f"a loop over more than {MAX_ITEMS:,} items", "use a formula, or make each a step")
    return as_seq(items)


_VIEWS: dict[str, Callable[[Any, Any], Any]] = {
    "keys": lambda key, _: key,
    "values": lambda _, item: item,
    "items": pair,
}


def _use(iterator: SymbolicIterator | Generator) -> None:
    if iterator.used or not all(check() for check in iterator.checks):
        raise Unsupported("an iterator that is kept and used later", "wrap it in tuple()")
    iterator.used = True


def drain(generator: Generator, read: Read = lambda item: (item, False)) -> list[Guarded]:
    """Run a generator for a reader that takes its items at once, so that its effects happen now."""
    _use(generator)
    return generator.produce(read)


def drained(path: PathState, values: Any) -> Seq:
    """`sequence`, for a reader that only stores the items."""
    if isinstance(values, SymbolicUnion):
        return as_seq(path.each(values, lambda variant: drained(path, variant)))
    return as_seq(seq(drain(values))) if isinstance(values, Generator) else sequence(path, values)


def _run_ahead(path: PathState, generator: Generator) -> Seq:
    """All its items, before the reader asks for them. That is right if it has no effect, and what it read stays so."""
    reason = Unsupported("a generator that may raise, draw or change something, and is read bit by bit", "use [...]")
    with path.recording_reads() as reads:
        items = path.speculate(lambda: drain(generator), reason)
    generator.checks = [generator.watch_names(), *(is_unchanged(path, ref) for ref in reads if ref in path.heap)]
    return as_seq(seq(items))


def is_unchanged(path: PathState, ref: Ref) -> Callable[[], bool]:
    """A check that an object is still as it is now."""
    was = path.heap[ref]
    return lambda: path.heap.get(ref) is was


def _counted(path: PathState, span: SymbolicRange) -> Seq:
    length = range_length(span)
    most = int(terms.high(length)) if terms.high(length) <= MAX_COUNTED else path.max_unrolling
    most = int(min(most, terms.high(length)))
    path.cut_if(terms.lt(most, length), LongLoop())
    return as_seq(seq(((terms.lt(k, length), terms.add(span.start, k * span.step)) for k in range(most)), True))


def counted_in(path: PathState, value: Any) -> Counted | None:
    """The contents of a list, if they are kept as counts."""
    held = path.read(value) if isinstance(value, ListRef) else None
    return held if isinstance(held, Counted) else None


def length(items: Seq) -> Amount:
    last = items.items[-1][0] if items.packed and items.items else None
    if isinstance(last, Term) and last.op == "not" and last.args[0].op == "le":  # Perhaps each guard is `k < size`.
        size = last.args[0].args[0]
        is_whole = terms.sort_of(size) == "int" and terms.between(0, size, len(items.items)) is True
        if is_whole and all(guard is terms.lt(k, size) for k, (guard, _) in enumerate(items.items)):
            return size  # type: ignore[no-any-return]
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
    path.fail_if(terms.not_(terms.and_(terms.le(terms.mul(size, -1), at), terms.lt(at, size))), IndexError)
    forward: Amount = terms.ite(terms.lt(at, 0), terms.add(at, size), at)
    return forward


def item_at(path: PathState, items: Seq, index: Any) -> Any:
    at = checked_index(path, index, length(items))
    if not items.items:
        path.fail(IndexError)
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
    path: PathState, sources: Sequence[Any], combine: Callable[..., Seq], is_aligned: bool = False
) -> SymbolicIterator:
    """An iterator over `combine` of the items of each source. It `is_aligned` if item k comes from their items k."""
    inner = [iterate(path, source) for source in sources]
    rereads = [each.reread for each in inner if each.reread]

    def reread() -> Seq:
        return combine(*(again() for again in rereads))

    checks = [check for each in inner for check in each.checks]
    can_reread = is_aligned and len(rereads) == len(inner)
    return SymbolicIterator(combine(*(each.items for each in inner)), checks, reread if can_reread else None)


def iterate(path: PathState, value: Any) -> SymbolicIterator:
    """What `iter(value)` gives."""
    if method := special_method(value, "__iter__"):
        return iterate(path, path.call(method, value))
    if any(special_method(variant, "__iter__") for variant in options_of(value)):
        raise Unsupported("a loop over one of several objects of a class of your own", "loop over a list in it")
    items, checks = sequence(path, value), list[Callable[[], bool]]()
    sources = [variant.owner if isinstance(variant, DictView) else variant for variant in options_of(value)]
    for source in sources:
        if isinstance(source, SymbolicIterator | Generator):
            checks += source.checks
        elif isinstance(source, Ref):
            checks.append(is_unchanged(path, source))
    if isinstance(value, SymbolicIterator):
        return SymbolicIterator(items, checks, value.reread)
    if not checks:
        return SymbolicIterator(items, checks, lambda: items)
    if all(isinstance(source, DictRef) or type(source) in (ListRef, tuple, Seq) for source in sources):
        versions = {source: path.heap[source].version for source in sources if isinstance(source, DictRef)}
        return SymbolicIterator(items, checks, partial(_reread, path, value, items, versions))
    return SymbolicIterator(items, checks)


def _reread(path: PathState, value: Any, first: Seq, versions: dict[DictRef, Amount]) -> Seq:
    """A list is read by position, whatever happens to it. A dict may only have its values changed."""
    now = sequence(path, value)
    if not all(is_list(variant) or is_tuple(variant) for variant in options_of(value)):
        kept = (terms.eq(version, path.heap[table].version) for table, version in versions.items())
        is_reshaped = terms.not_(terms.all_of((terms.eq(length(first), length(now)), *kept)))
        path.cut_if(is_reshaped, Unsupported("adding or removing keys while looping over a dict", "loop over a copy"))
        return Seq(packed(now)[: len(first.items)], True)
    return now
