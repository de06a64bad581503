"""The built-in and standard functions that are compiled when their arguments depend on unknowns."""

import ast
import dataclasses
import itertools
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from ...language.contracts import assume
from ...language.core.exact_numbers import is_named_tuple
from ...language.core.unordered import OrderError
from ...language.instrument.set_order.values import is_unordered, sort_strictly
from ..ir import terms
from ..ir.evaluate import default_of
from ..ir.terms import Amount, Term, Truth
from .comparisons import amount, less, require_hashable, truth
from .dicts import dict_of, entries, is_dict
from .math_builtins import NUMERIC
from .operators import binary
from .path_state import UNBOUND, NoLivePath, PathState, cases
from .sequences import (
    MAX_ITEMS,
    arranged,
    is_list,
    is_set,
    is_tuple,
    length,
    loop_over_set,
    make_iterator,
    packed,
    positions,
    range_length,
    sequence,
    whole,
)
from .values import (
    Guarded,
    ListRef,
    Record,
    Seq,
    SymbolicIterator,
    SymbolicRange,
    SymbolicSet,
    SymbolicUnion,
    Unsupported,
    class_of,
    distinct,
    fields_of,
    first_of,
    is_amount,
    is_dense,
    is_known,
    is_transparent,
    members,
    merge,
    present,
    record,
    seq,
    variants,
)

F = TypeVar("F", bound=Callable[..., Any])

# How each function is compiled. A handler takes the path, then the function's own arguments.
HANDLERS: dict[Any, Callable[..., Any]] = dict(NUMERIC)
# Those that make a list or an iterator, which the compiler must follow even when its items are known.
ALWAYS = (list, sorted, reversed, enumerate, zip, map, filter, itertools.pairwise, itertools.product, print)
# Those that read all of their first argument at once, so that it may be a generator expression.
EAGER = (tuple, list, set, frozenset, dict, sum, min, max, sorted, math.prod)

_MISSING = object()


def handles(*functions: Any) -> Callable[[F], F]:
    def register(handler: F) -> F:
        HANDLERS.update(dict.fromkeys(functions, handler))
        return handler

    return register


@handles(bool)
def _bool(path: PathState, value: Any, /) -> Truth:
    return truth(path, value)


@handles(assume)
def _assume(path: PathState, condition: Any) -> None:
    path.discard_if(terms.not_(truth(path, condition)))


@handles(print)
def _print(path: PathState, *values: Any, **options: Any) -> None:
    return None


def _refuse_iterator(name: str, value: Any) -> None:
    if any(isinstance(variant, SymbolicIterator) for _, variant in variants(value)):
        raise Unsupported(f"{name}() of an iterator or of a dict's view", "wrap it in tuple()")


@handles(len)
def _len(path: PathState, value: Any, /) -> Any:
    if isinstance(value, SymbolicUnion):
        return path.each(value, lambda variant: _len(path, variant))
    if is_known(value):
        return path.run_concretely(len, value)
    _refuse_iterator("len", value)
    return range_length(value) if isinstance(value, SymbolicRange) else length(sequence(path, value, any_order=True))


@handles(range)
def _range(path: PathState, first: Any, second: Any = _MISSING, step: Any = 1, /) -> Any:
    if type(step) is not int or step == 0:
        raise Unsupported("a range whose step varies", "loop over range(n), and multiply by the step")
    start, stop = (0, first) if second is _MISSING else (first, second)
    return SymbolicRange(path.each(start, whole), path.each(stop, whole), step)


@handles(tuple)
def _tuple(path: PathState, values: Any, /) -> Any:
    items = sequence(path, values)
    return seq(items.items, items.packed)


@handles(list)
def _list(path: PathState, values: Any = (), /) -> ListRef:
    return path.new_list(_tuple(path, values))


def set_of(items: list[Guarded], cls: type) -> Any:
    found: list[Guarded] = []
    for guard, item in items:
        require_hashable(item)
        options = cases(item)
        if options is None or not all(is_known(value) for _, value in options):
            raise Unsupported(
                "a set of values that vary this widely", "use a tuple, or only enums, strings and small ints"
            )
        found += [(terms.and_(guard, condition), value) for condition, value in options]
    guards: dict[Any, Truth] = dict.fromkeys(distinct(value for _, value in found), False)
    for guard, value in found:
        guards[value] = terms.or_(guards[value], guard)
    return members(guards, cls)


HANDLERS[set] = lambda path, values, /: set_of(sequence(path, values, any_order=True).items, set)
HANDLERS[frozenset] = lambda path, values, /: set_of(sequence(path, values, any_order=True).items, frozenset)


def _fold(path: PathState, op: type[ast.AST], values: Any, start: Any) -> Any:
    if isinstance(start, str):
        path.fail()
    for guard, item in sequence(path, values, any_order=True).items:
        if op is ast.Add and is_amount(start) and (number := amount(item)) is not None:
            start = terms.add(start, terms.ite(guard, number, 0))
        elif is_set(values) or is_unordered(values):
            raise Unsupported("adding up a set of values that are not numbers", "use sorted(the_set)")
        else:
            start = path.branch(guard, lambda: binary(path, op, start, item), lambda: start)  # noqa: B023
    return start


HANDLERS[sum] = lambda path, values, /, start=0: _fold(path, ast.Add, values, start)
HANDLERS[math.prod] = lambda path, values, /, *, start=1: _fold(path, ast.Mult, values, start)


def _truths(path: PathState, values: Any) -> list[Guarded]:
    return map_items(path, sequence(path, values, any_order=True).items, lambda item: truth(path, item))


HANDLERS[any] = lambda path, values, /: terms.any_of(terms.and_(g, t) for g, t in _truths(path, values))
HANDLERS[all] = lambda path, values, /: terms.all_of(terms.or_(terms.not_(g), t) for g, t in _truths(path, values))


def map_items(path: PathState, items: list[Guarded], action: Callable[[Any], Any]) -> list[Guarded]:
    """`action` of each item that is there."""
    results = ((guard, path.when(guard, lambda: action(item))) for guard, item in items)  # noqa: B023
    return [(guard, result) for guard, result in results if result is not UNBOUND]


def _require_total_order(items: list[Guarded]) -> None:
    options = [value for _, item in items for _, value in cases(item) or [(True, item)]]
    try:
        sort_strictly(value for value in options if is_known(value))
    except OrderError:
        raise loop_over_set() from None
    except Exception:  # The comparison that raises is compiled later.
        return


def _with_keys(path: PathState, values: Any, key: Any) -> list[Guarded]:
    """Each item with its key. Without a key, a set's order does not matter unless its members can tie."""
    items = sequence(path, values, any_order=key is None).items
    if any(is_set(variant) or is_unordered(variant) for _, variant in variants(values)):
        _require_total_order(items)

    def rank(item: Any) -> Any:
        return path.each(key, lambda function: item if function is None else path.call(function, item))

    with path.track_effects() as effects:
        keyed = map_items(path, items, lambda item: (item, rank(item)))
    if effects.changes:
        raise Unsupported("a key function that changes a list", "only read the item")
    return keyed


def _extreme(path: PathState, largest: bool, arguments: tuple[Any, ...], key: Any, default: Any) -> Any:
    if len(arguments) != 1 and (not arguments or default is not _MISSING):
        path.fail()
    values = arguments[0] if len(arguments) == 1 else seq(present(arguments))
    found, best = path.interleave(
        lambda: _with_keys(path, values, key),
        lambda items: _best(path, largest, items, key is None),
        Unsupported("a key function that draws or assumes, and may give no number", "work out the keys first"),
    )
    if default is _MISSING:
        path.fail_if(terms.not_(found))
        return best
    return merge(found, best, default)


def _best(path: PathState, largest: bool, items: list[Guarded], own_keys: bool) -> tuple[Truth, Any]:
    """Whether there is an item, and the first whose key no other beats."""
    found: Truth = False
    best: Any = None
    best_key: Any = None
    for guard, (item, rank) in items:
        if found is False:
            best, best_key = item, rank
        elif own_keys and found is True and is_amount(best) and is_amount(item):
            best = best_key = terms.ite(guard, (terms.maximum if largest else terms.minimum)(best, item), best)
        else:
            pair = (best_key, rank) if largest else (rank, best_key)
            beats = path.branch(terms.and_(guard, found), lambda: less(path, *pair), lambda: guard)  # noqa: B023
            best, best_key = merge(beats, item, best), merge(beats, rank, best_key)
        found = terms.or_(found, guard)
    return found, best


HANDLERS[min] = lambda path, *values, key=None, default=_MISSING: _extreme(path, False, values, key, default)
HANDLERS[max] = lambda path, *values, key=None, default=_MISSING: _extreme(path, True, values, key, default)


def in_sorted_order(path: PathState, values: Any, key: Any, reverse: Any) -> Any:
    """Each item goes to its rank: the number of items that come before it."""
    if not isinstance(reverse, bool):
        return path.branch(
            truth(path, whole(reverse)),
            lambda: in_sorted_order(path, values, key, True),
            lambda: in_sorted_order(path, values, key, False),
        )
    if is_known(values) and key is None and not is_unordered(values):
        return tuple(path.run_concretely(sorted, values, reverse=reverse))
    items = _with_keys(path, values, key)
    keys = [rank for _, (_, rank) in items]
    if is_dense(items) and all(map(is_known, keys)):
        order = path.run_concretely(sorted, range(len(keys)), key=keys.__getitem__, reverse=reverse)
        return seq(present(items[k][1][0] for k in order))
    if key is None and all(map(is_amount, keys)) and len({terms.sort_of(rank) for rank in keys}) == 1:
        return _insertion_sort(path, [(guard, rank) for guard, (_, rank) in items], reverse)
    ranks: list[Amount] = [0] * len(items)
    fails = path.abnormal.fails
    for (i, (g, (_, early))), (j, (h, (_, late))) in itertools.combinations(enumerate(items), 2):
        path.spend(3)
        pair = (early, late) if reverse else (late, early)
        swap = path.branch(terms.and_(g, h), lambda: less(path, *pair), lambda: False)  # noqa: B023
        ranks[i] = terms.add(ranks[i], terms.ite(swap, 1, 0))
        ranks[j] = terms.add(ranks[j], terms.ite(terms.and_(g, terms.not_(swap)), 1, 0))
    if path.abnormal.fails is not fails:  # CPython compares fewer pairs, so it might not have raised.
        raise Unsupported("sorting values that may have no order", "give sorted() a key that is a number")
    return seq(arranged(Seq([(guard, item) for guard, (item, _) in items]), ranks), packed=True)


def _insertion_sort(path: PathState, items: list[Guarded], reverse: bool) -> Any:
    """A sorting network for numbers of one type. After each item, only the sorted prefix is needed, not its order."""
    first, last = (terms.maximum, terms.minimum) if reverse else (terms.minimum, terms.maximum)
    ordered: list[Amount] = []
    size: Amount = 0
    for guard, item in items:
        path.spend(len(ordered))
        inserted = []
        for k, kept in enumerate([*ordered, default_of(item) if isinstance(item, Term) else item]):
            here = terms.ite(terms.lt(k, size), first(kept, item), item)
            here = last(ordered[k - 1], here) if k else here
            inserted.append(terms.ite(terms.and_(guard, terms.le(k, size)), here, kept))
        ordered, size = inserted, terms.add(size, terms.ite(guard, 1, 0))
    return seq(((terms.lt(k, size), item) for k, item in enumerate(ordered)), packed=True)


@handles(sorted)
def _sorted(path: PathState, values: Any, /, *, key: Any = None, reverse: Any = False) -> ListRef:
    return path.new_list(in_sorted_order(path, values, key, reverse))


@handles(reversed)
def _reversed(path: PathState, values: Any, /) -> SymbolicIterator:
    _refuse_iterator("reversed", values)
    if is_known(values) and not (is_tuple(values) or is_list(values)):
        backward = path.run_concretely(lambda: tuple(itertools.islice(reversed(values), MAX_ITEMS + 1)))
        return make_iterator(path, sequence(path, backward).items, ())
    return make_iterator(path, sequence(path, values).items[::-1], (values,))


@handles(enumerate)
def _enumerate(path: PathState, iterable: Any, start: Any = 0) -> SymbolicIterator:
    items = sequence(path, iterable)
    numbered = zip(positions(items), items.items, strict=True)
    pairs = [(guard, seq(present((terms.add(at, whole(start)), item)))) for at, (guard, item) in numbered]
    return make_iterator(path, pairs, (iterable,), is_aligned=True)


def _rows(columns: Any) -> list[Guarded]:
    return [(terms.all_of(g for g, _ in row), seq(present(item for _, item in row))) for row in columns]


@handles(zip)
def _zip(path: PathState, *iterables: Any, strict: Any = False) -> SymbolicIterator:
    columns = [sequence(path, iterable) for iterable in iterables]
    uneven = terms.any_of(terms.not_(terms.eq(length(column), length(columns[0]))) for column in columns)
    # CPython raises only once the loop gets to the end, which it may never do.
    path.cut_if(terms.and_(truth(path, strict), uneven), Unsupported("a strict zip of unequal lengths", "pad them"))
    return make_iterator(path, _rows(zip(*map(packed, columns), strict=False)), iterables, is_aligned=True)


@handles(itertools.pairwise)
def _pairwise(path: PathState, values: Any, /) -> SymbolicIterator:
    return make_iterator(path, _rows(itertools.pairwise(packed(sequence(path, values)))), (values,))


@handles(itertools.product)
def _product(path: PathState, *iterables: Any, repeat: Any = 1) -> SymbolicIterator:
    if type(repeat) is not int or repeat < 0:
        raise Unsupported("product() with a varying repeat", "give it a constant, with an `if` for each value")
    columns = [sequence(path, iterable).items for iterable in iterables] * repeat
    path.spend(math.prod(map(len, columns)))
    return SymbolicIterator(_rows(itertools.product(*columns)), {})


def _map_lazily(path: PathState, values: Any, action: Callable[[Any], Any]) -> list[Guarded]:
    """`map_items`, where CPython would run `action` later or never, so it must have no effect."""
    items = sequence(path, values).items
    if any(_may_change(item) for _, item in items):
        raise Unsupported("map() or filter() over lists", "use a comprehension")
    results = None
    plain = dataclasses.replace(path.scope, exact=False)  # Nothing converts a double that the function gives.
    with suppress(NoLivePath), path.track_effects() as effects, path.inside(plain):
        results = map_items(path, items, action)
    if effects or results is None:
        raise Unsupported("map() or filter() of a function that may raise or draw", "use a comprehension")
    return results


def _may_change(value: Any) -> bool:
    match value:
        case SymbolicUnion(parts) | Seq(parts):
            return any(_may_change(part) for _, part in parts)
        case Record():
            return any(map(_may_change, value.fields.values()))
    return not (is_known(value) or isinstance(value, Term | SymbolicSet))


@handles(map)
def _map(path: PathState, function: Any, values: Any, /) -> SymbolicIterator:
    _require_fixed(function)
    return make_iterator(path, _map_lazily(path, values, lambda item: path.call(function, item)), (values,))


@handles(filter)
def _filter(path: PathState, function: Any, values: Any, /) -> SymbolicIterator:
    _require_fixed(function)
    tested = _map_lazily(path, values, lambda x: (x, truth(path, x if function is None else path.call(function, x))))
    return make_iterator(path, [(terms.and_(guard, kept), item) for guard, (item, kept) in tested], (values,))


def _require_fixed(function: Any) -> None:
    """A local function could read names that change before the iterator is used."""
    if not is_known(function):
        raise Unsupported("map() or filter() of a local function", "use a comprehension")


def first_item(path: PathState, items: list[Guarded], default: Any = _MISSING) -> Any:
    if default is not _MISSING:
        return first_of([*items, (True, default)])
    path.fail_if(terms.not_(terms.any_of(guard for guard, _ in items)))
    return first_of(items)


@handles(dataclasses.replace)
def _replace(path: PathState, original: Any, /, **changes: Any) -> Any:
    def of_variant(value: Any) -> Any:
        path.fail_if(is_named_tuple(class_of(value)))
        return replaced(path, value, **changes)

    return path.each(original, of_variant)


def replaced(path: PathState, original: Any, /, **changes: Any) -> Any:
    cls = class_of(original)
    if original is None or (is_transparent(cls) and changes.keys() - fields_of(original).keys()):
        path.fail()
    if not is_transparent(cls):
        raise opaque_class(cls)
    return record(cls, fields_of(original) | changes)


def opaque_class(cls: type) -> Unsupported:
    return Unsupported(
        f"building a {cls.__name__} from values that vary",
        "use a named tuple, or a frozen dataclass with plain fields and no __post_init__, __eq__ or __bool__",
    )


@handles(dict)
def _dict(path: PathState, given: Any = (), /, **named: Any) -> Any:
    if is_dict(given):
        pairs = [(guard, seq(present(entry))) for guard, *entry in entries(path, given)]
    elif isinstance(given, SymbolicUnion) or hasattr(given.cls if isinstance(given, Record) else given, "keys"):
        raise Unsupported("dict() of this kind of value", "write {key: value for ...}")
    else:
        pairs = sequence(path, given).items
    return dict_of(path, seq([*pairs, *present(seq(present(entry)) for entry in named.items())]))
