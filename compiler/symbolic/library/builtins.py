"""The built-in and standard functions that are compiled when their arguments depend on unknowns."""

import ast
import dataclasses
import itertools
import math
import operator
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from ....language.contracts import assume
from ....language.core.unordered import OrderError
from ....language.instrument.set_order.values import is_unordered, sort_strictly
from ...ir import terms
from ...ir.evaluate import default_of
from ...ir.terms import Amount, Term, Truth
from ..core.card_counts import ordered_items, without_order
from ..core.known_values import special_method
from ..core.merging import first_of, merge
from ..core.path_state import PathState
from ..core.values import (
    UNBOUND,
    Counted,
    Generator,
    Guarded,
    InstanceRef,
    ListRef,
    Record,
    Seq,
    SetRef,
    SymbolicIterator,
    SymbolicRange,
    SymbolicUnion,
    Unsupported,
    as_seq,
    cases,
    has_part,
    is_amount,
    is_dense,
    is_known,
    options_of,
    present,
    seq,
    variants,
)
from ..operations.comparisons import amount, truth
from ..operations.operators import binary, compare
from ..operations.ordering import ordered
from ..operations.scalars import is_float
from ..operations.sequences import (
    MAX_ARRANGED,
    arranged,
    counted_in,
    is_set,
    is_tuple,
    length,
    loop_over_set,
    range_length,
    sequence,
    whole,
)
from ..operations.sets import set_of
from ..operations.text import render
from .registry import HANDLERS, handles

# Those that read all of their first argument at once, so that it may be a generator that has effects.
EAGER = (tuple, list, set, frozenset, dict, sum, min, max, sorted, math.prod)

_MISSING = object()
_SUM_IS_COMPENSATED = sys.version_info >= (3, 12)


@handles(bool)
def _bool(path: PathState, value: Any, /) -> Truth:
    return truth(path, value)


@handles(assume)
def _assume(path: PathState, condition: Any) -> None:
    path.discard_if(terms.not_(truth(path, condition)))


@handles(print, always=True)
def _print(path: PathState, *values: Any, **options: Any) -> None:
    for value in values:
        render(path, value, str, is_read=False)


HANDLERS[str] = lambda path, value, /: render(path, value, str)
HANDLERS[repr] = lambda path, value, /: render(path, value, repr)


def _refuse_iterator(name: str, value: Any) -> None:
    if any(isinstance(variant, SymbolicIterator | Generator) for _, variant in variants(value)):
        raise Unsupported(f"{name}() of an iterator", "wrap it in tuple()")


@handles(len)
def _len(path: PathState, value: Any, /) -> Any:
    if isinstance(value, SymbolicUnion):
        return path.each(value, lambda variant: _len(path, variant))
    if is_known(value):
        return path.run_concretely(len, value)
    if method := special_method(value, "__len__"):
        size = path.each(path.call(method, value), whole)
        path.fail_if(terms.lt(size, 0), ValueError)
        return size
    if cards := counted_in(path, value):
        return cards.size
    _refuse_iterator("len", value)
    path.fail_if(isinstance(value, InstanceRef | Record) and not is_tuple(value))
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


@handles(list, always=True)
def _list(path: PathState, values: Any = (), /) -> ListRef:
    return path.new_list(_tuple(path, values))


HANDLERS[frozenset] = lambda path, values, /: set_of(path, sequence(path, values, any_order=True).items)
HANDLERS[set] = lambda path, values, /: path.allocate(SetRef(), HANDLERS[frozenset](path, values))


def _fold(path: PathState, op: type[ast.AST], values: Any, start: Any) -> Any:
    if isinstance(start, str):
        path.fail()
    plain = dataclasses.replace(path.scope, exact=False)
    for guard, item in sequence(path, values, any_order=True).items:
        if op is ast.Add and is_amount(start) and (number := amount(item)) is not None:
            start = terms.add(start, terms.ite(guard, number, 0))
        elif op is ast.Add and _SUM_IS_COMPENSATED and any(map(is_float, (*options_of(item), *options_of(start)))):
            raise Unsupported("sum() of doubles", "put @rules on the function, or add them up in a loop")
        elif is_set(values) or is_unordered(values):
            raise Unsupported("adding up a set of values that are not numbers", "use sorted(the_set)")
        else:
            with path.inside(plain):
                start = path.branch(guard, lambda: binary(path, op, start, item), lambda: start)  # noqa: B023
    return start


HANDLERS[sum] = lambda path, values, /, start=0: _fold(path, ast.Add, values, start)
HANDLERS[math.prod] = lambda path, values, /, *, start=1: _fold(path, ast.Mult, values, start)


def _truths(path: PathState, values: Any) -> list[Guarded]:
    items = sequence(path, values, any_order=True).items
    reason = Unsupported("any() or all() of values whose truth may raise or draw", "compare each of them")
    return path.speculate(lambda: map_items(path, items, lambda item: truth(path, item)), reason)  # type: ignore[no-any-return]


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
        raise Unsupported("a key function that changes an object", "only read the item")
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
        path.fail_if(terms.not_(found), ValueError)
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
            is_better = partial(ordered, path, ast.Gt if largest else ast.Lt, rank, best_key)
            beats = path.branch(terms.and_(guard, found), is_better, lambda: guard)  # noqa: B023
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
    if isinstance(cards := values if isinstance(values, Counted) else counted_in(path, values), Counted):
        if key is None and set(map(type, cards.counts)) in ({int}, {str}):
            return Counted(cards.counts, False, _sorted_cards(cards, reverse))
        values = ordered_items(cards)
    if is_known(values) and key is None and not is_unordered(values):
        return tuple(path.run_concretely(sorted, values, reverse=reverse))
    items = _with_keys(path, values, key)
    keys = [rank for _, (_, rank) in items]
    if is_dense(items) and all(map(is_known, keys)):
        order = path.run_concretely(sorted, range(len(keys)), key=keys.__getitem__, reverse=reverse)
        return seq(present(items[k][1][0] for k in order))
    if key is None and all(map(is_amount, keys)) and len({terms.sort_of(rank) for rank in keys}) == 1:
        return _insertion_sort(path, [(guard, rank) for guard, (_, rank) in items], reverse)
    # CPython compares fewer pairs, so it might not raise or draw where these do.
    reason = Unsupported("sorting values that may have no order", "give sorted() a key that is a number")
    ranks = path.speculate(lambda: _ranks(path, [(guard, rank) for guard, (_, rank) in items], reverse, reason), reason)
    return seq(arranged(Seq([(guard, item) for guard, (item, _) in items]), ranks), packed=True)


def _sorted_cards(cards: Counted, reverse: bool) -> Any:
    most = terms.high(cards.size) if cards.ordered is None else len(as_seq(cards.ordered).items)
    if most > MAX_ARRANGED:
        raise without_order()
    kinds = sorted(cards.counts, reverse=reverse)
    ends = list(itertools.accumulate((cards.counts[card] for card in kinds), terms.add))
    places = ([(terms.lt(k, end), card) for end, card in zip(ends, kinds, strict=True)] for k in range(int(most)))
    return seq(((terms.lt(k, ends[-1]), first_of(options)) for k, options in enumerate(places)), packed=True)


def _ranks(path: PathState, keys: list[Guarded], reverse: bool, reason: Unsupported) -> list[Amount]:
    """An order of the user's own must turn out to be one, or the result would depend on which pairs are compared."""
    ranks: list[Amount] = [0] * len(keys)
    is_users_order = any(
        has_part(key, lambda part: bool(special_method(part, "__lt__") or special_method(part, "__gt__")))
        for _, key in keys
    )
    for (i, (g, early)), (j, (h, late)) in itertools.combinations(enumerate(keys), 2):
        path.spend(3)
        a, b = (early, late) if reverse else (late, early)
        swap = path.branch(terms.and_(g, h), partial(ordered, path, ast.Lt, a, b), lambda: False)
        if is_users_order:
            path.cut_if(path.branch(swap, partial(ordered, path, ast.Lt, b, a), lambda: False), reason)
        ranks[i] = terms.add(ranks[i], terms.ite(swap, 1, 0))
        ranks[j] = terms.add(ranks[j], terms.ite(terms.and_(g, terms.not_(swap)), 1, 0))
    for (i, (g, _)), (j, (h, _)) in itertools.combinations(enumerate(keys), 2) if is_users_order else ():
        path.cut_if(terms.all_of((g, h, terms.eq(ranks[i], ranks[j]))), reason)
    return ranks


def _insertion_sort(path: PathState, items: list[Guarded], reverse: bool) -> Any:
    """A sorting network for numbers of one type. After each item, only the sorted prefix is needed, not its order."""
    first, last = (terms.maximum, terms.minimum) if reverse else (terms.minimum, terms.maximum)
    network: list[Amount] = []
    size: Amount = 0
    for guard, item in items:
        path.spend(len(network))
        inserted = []
        for k, kept in enumerate([*network, default_of(item) if isinstance(item, Term) else item]):
            here = terms.ite(terms.lt(k, size), first(kept, item), item)
            here = last(network[k - 1], here) if k else here
            inserted.append(terms.ite(terms.and_(guard, terms.le(k, size)), here, kept))
        network, size = inserted, terms.add(size, terms.ite(guard, 1, 0))
    return seq(((terms.lt(k, size), item) for k, item in enumerate(network)), packed=True)


@handles(sorted, always=True)
def _sorted(path: PathState, values: Any, /, *, key: Any = None, reverse: Any = False) -> ListRef:
    return path.new_list(in_sorted_order(path, values, key, reverse))


def first_item(path: PathState, items: list[Guarded], error: type, default: Any = _MISSING) -> Any:
    if default is not _MISSING:
        return first_of([*items, (True, default)])
    path.fail_if(terms.not_(terms.any_of(guard for guard, _ in items)), error)
    return first_of(items)


def _operator(apply: Callable[..., Any], op: type[ast.AST]) -> Callable[..., Any]:
    return lambda path, a, b, /: apply(path, op, a, b)


_COMPARISONS = {"lt": ast.Lt, "le": ast.LtE, "gt": ast.Gt, "ge": ast.GtE, "eq": ast.Eq, "ne": ast.NotEq}
_OPERATORS = {"add": ast.Add, "sub": ast.Sub, "mul": ast.Mult}
HANDLERS.update({getattr(operator, name): _operator(compare, op) for name, op in _COMPARISONS.items()})
HANDLERS.update({getattr(operator, name): _operator(binary, op) for name, op in _OPERATORS.items()})
HANDLERS[operator.index] = lambda path, value, /: path.each(value, whole)
