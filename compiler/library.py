"""The built-in and standard functions that are compiled when their arguments depend on unknowns."""

import ast
import dataclasses
import itertools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeVar

from ..language.contracts import assume
from ..language.exact import round_half_up
from . import graph
from .comparisons import amount, less, require_hashable, truth
from .graph import Amount, Term, Truth
from .operators import binary, rounded_half_even, uses_doubles
from .path import UNBOUND, Path, cases
from .sequences import (
    arranged,
    is_list,
    is_set,
    is_tuple,
    length,
    packed,
    positions,
    sequence,
    span_length,
    stream,
    whole,
)
from .values import (
    Choice,
    Guarded,
    ListRef,
    Members,
    Record,
    Seq,
    Span,
    Stream,
    Table,
    Unsupported,
    as_seq,
    fields_of,
    first_of,
    is_amount,
    is_known,
    is_transparent,
    members,
    merge,
    present,
    record,
    seq,
)

F = TypeVar("F", bound=Callable[..., Any])

# How each function is compiled. A handler takes the path, then the function's own arguments.
HANDLERS: dict[Any, Callable[..., Any]] = {}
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


def _of_a_number(function: Any, formula: Callable[[Amount], Any]) -> None:
    def of_variant(path: Path, value: Any) -> Any:
        if is_known(value):
            return path.native(function, value)
        if (number := amount(value)) is None:
            raise Unsupported(f"{function.__name__}() of this kind of value", "give it a number")
        return formula(number)

    HANDLERS[function] = lambda path, value, /: path.each(value, lambda variant: of_variant(path, variant))


def _ceil(x: Amount) -> Amount:
    return x if graph.sort_of(x) == "int" else graph.mul(graph.floor(graph.mul(x, -1)), -1)


def _truncated(x: Amount) -> Any:
    return graph.ite(graph.lt(x, 0), _ceil(x), graph.floor(x))


_of_a_number(math.floor, graph.floor)
_of_a_number(math.ceil, _ceil)
_of_a_number(math.trunc, _truncated)
_of_a_number(int, _truncated)
_of_a_number(abs, lambda x: graph.maximum(graph.maximum(x, graph.mul(x, -1)), 0))
_of_a_number(round_half_up, lambda x: x if graph.sort_of(x) == "int" else graph.floor(graph.add(x, Fraction(1, 2))))


def _number(value: Any) -> Amount:
    if (number := amount(value)) is None:
        raise Unsupported("this call on a value that may not be a number", "test for the other case first")
    return number


@handles(round)
def _round(path: Path, number: Any, ndigits: Any = None) -> Any:
    if ndigits is None:
        return path.each(number, lambda variant: rounded_half_even(_number(variant)))
    if type(ndigits) is not int:
        raise Unsupported("round() to a varying number of digits", "use a constant")
    unit = Fraction(10) ** -ndigits
    result = graph.mul(rounded_half_even(graph.div(_number(number), unit)), unit)
    return graph.floor(result) if graph.sort_of(_number(number)) == "int" else result


@handles(Fraction)
def _fraction(path: Path, top: Any, bottom: Any = 1, /) -> Any:
    path.fail_if(graph.eq(_number(bottom), 0))
    return graph.div(_number(top), _number(bottom))


@handles(float)
def _float(path: Path, value: Any, /) -> Any:
    raise uses_doubles()


@handles(divmod)
def _divmod(path: Path, a: Any, b: Any, /) -> Any:
    return seq(present(binary(path, op, a, b) for op in (ast.FloorDiv, ast.Mod)))


@handles(pow)
def _pow(path: Path, base: Any, exponent: Any, /) -> Any:
    if type(exponent) is not int or exponent < 0:
        raise Unsupported("pow() with this exponent", "use **")
    return binary(path, ast.Pow, base, exponent)


@handles(bool)
def _bool(path: Path, value: Any, /) -> Truth:
    return truth(path, value)


@handles(assume)
def _assume(path: Path, condition: Any) -> None:
    path.discard_if(graph.not_(truth(path, condition)))


@handles(print)
def _print(path: Path, *values: Any, **options: Any) -> None:
    return None


@handles(len)
def _len(path: Path, value: Any, /) -> Any:
    if isinstance(value, Choice):
        return path.each(value, lambda variant: _len(path, variant))
    if is_known(value):
        return path.native(len, value)
    if isinstance(value, Stream):
        path.fail()
    return span_length(value) if isinstance(value, Span) else length(sequence(path, value, any_order=True))


@handles(range)
def _range(path: Path, first: Any, second: Any = _MISSING, step: Any = 1, /) -> Any:
    if type(step) is not int or step == 0:
        raise Unsupported("a range whose step varies", "use a constant step")
    start, stop = (0, first) if second is _MISSING else (first, second)
    return Span(path.each(start, whole), path.each(stop, whole), step)


@handles(tuple)
def _tuple(path: Path, values: Any, /) -> Any:
    items = sequence(path, values)
    return seq(items.items, items.packed)


@handles(list)
def _list(path: Path, values: Any = (), /) -> ListRef:
    return path.new_list(_tuple(path, values))


def set_of(items: list[Guarded], cls: type) -> Any:
    guards: dict[Any, Truth] = {}
    for guard, item in items:
        require_hashable(item)
        options = cases(item)
        if options is None or not all(is_known(value) for _, value in options):
            raise Unsupported("a set of values that vary this widely", "keep enums, strings or small ints in sets")
        for condition, value in options:
            guards[value] = graph.or_(guards.get(value, False), graph.and_(guard, condition))
    return members(guards, cls)


HANDLERS[set] = lambda path, values, /: set_of(sequence(path, values, any_order=True).items, set)
HANDLERS[frozenset] = lambda path, values, /: set_of(sequence(path, values, any_order=True).items, frozenset)


def _folded(path: Path, op: type[ast.AST], values: Any, start: Any) -> Any:
    if isinstance(start, str):
        path.fail()
    for guard, item in sequence(path, values, any_order=True).items:
        if op is ast.Add and is_amount(start) and (number := amount(item)) is not None:
            start = graph.add(start, graph.ite(guard, number, 0))
        elif is_set(values):
            raise Unsupported("adding up a set of values that are not numbers", "use sorted(the_set)")
        else:
            start = path.branch(guard, lambda: binary(path, op, start, item), lambda: start)  # noqa: B023
    return start


HANDLERS[sum] = lambda path, values, /, start=0: _folded(path, ast.Add, values, start)
HANDLERS[math.prod] = lambda path, values, /, *, start=1: _folded(path, ast.Mult, values, start)


def _truths(path: Path, values: Any) -> list[Guarded]:
    return mapped(path, sequence(path, values, any_order=True).items, lambda item: truth(path, item))


HANDLERS[any] = lambda path, values, /: graph.any_of(graph.and_(g, t) for g, t in _truths(path, values))
HANDLERS[all] = lambda path, values, /: graph.all_of(graph.or_(graph.not_(g), t) for g, t in _truths(path, values))


def mapped(path: Path, items: list[Guarded], action: Callable[[Any], Any]) -> list[Guarded]:
    """`action` of each item that is there."""
    results = ((guard, path.when(guard, lambda: action(item))) for guard, item in items)  # noqa: B023
    return [(guard, result) for guard, result in results if result is not UNBOUND]


def _keyed(path: Path, values: Any, key: Any) -> list[Guarded]:
    """Each item with its key. Without a key, equal items are alike, so a set's order does not matter."""
    items = sequence(path, values, any_order=key is None).items
    return mapped(path, items, lambda item: (item, item if key is None else path.call(key, item)))


def _extreme(path: Path, largest: bool, arguments: tuple[Any, ...], key: Any, default: Any) -> Any:
    if len(arguments) != 1 and (not arguments or default is not _MISSING):
        path.fail()
    items = _keyed(path, arguments[0] if len(arguments) == 1 else seq(present(arguments)), key)
    found: Truth = False
    best = best_key = None
    for guard, (item, rank) in items:
        if found is False:
            best, best_key = item, rank
        elif key is None and found is True and is_amount(best) and is_amount(item):
            best = best_key = graph.ite(guard, (graph.maximum if largest else graph.minimum)(best, item), best)
        else:
            pair = (best_key, rank) if largest else (rank, best_key)
            beats = path.branch(graph.and_(guard, found), lambda: less(path, *pair), lambda: guard)  # noqa: B023
            best, best_key = merge(beats, item, best), merge(beats, rank, best_key)
        found = graph.or_(found, guard)
    if default is _MISSING:
        path.fail_if(graph.not_(found))
        return best
    return merge(found, best, default)


HANDLERS[min] = lambda path, *values, key=None, default=_MISSING: _extreme(path, False, values, key, default)
HANDLERS[max] = lambda path, *values, key=None, default=_MISSING: _extreme(path, True, values, key, default)


def in_sorted_order(path: Path, values: Any, key: Any, reverse: Any) -> Any:
    """Each item goes to its rank: the number of items that come before it."""
    if not isinstance(reverse, bool):
        return path.branch(
            truth(path, reverse),
            lambda: in_sorted_order(path, values, key, True),
            lambda: in_sorted_order(path, values, key, False),
        )
    if is_known(values) and is_known(key):
        return tuple(path.native(sorted, values, key=key, reverse=reverse))
    items = _keyed(path, values, key)
    ranks: list[Amount] = [0] * len(items)
    fails = path.trouble.fails
    for (i, (g, (_, early))), (j, (h, (_, late))) in itertools.combinations(enumerate(items), 2):
        path.spend(3)
        pair = (early, late) if reverse else (late, early)
        swap = path.branch(graph.and_(g, h), lambda: less(path, *pair), lambda: False)  # noqa: B023
        ranks[i] = graph.add(ranks[i], graph.ite(swap, 1, 0))
        ranks[j] = graph.add(ranks[j], graph.ite(graph.and_(g, graph.not_(swap)), 1, 0))
    if path.trouble.fails is not fails:  # CPython compares fewer pairs, so it might not have raised.
        raise Unsupported("sorting values that may have no order", "give sorted() a key that is a number")
    return seq(arranged(Seq([(guard, item) for guard, (item, _) in items]), ranks), packed=True)


@handles(sorted)
def _sorted(path: Path, values: Any, /, *, key: Any = None, reverse: Any = False) -> ListRef:
    return path.new_list(in_sorted_order(path, values, key, reverse))


@handles(reversed)
def _reversed(path: Path, values: Any, /) -> Stream:
    if isinstance(values, Stream):
        path.fail()
    return stream(path, sequence(path, values).items[::-1], (values,))


@handles(enumerate)
def _enumerate(path: Path, iterable: Any, start: Any = 0) -> Stream:
    items = sequence(path, iterable)
    numbered = zip(positions(items), items.items, strict=True)
    pairs = [(guard, seq(present((graph.add(at, whole(start)), item)))) for at, (guard, item) in numbered]
    return stream(path, pairs, (iterable,), in_step=True)


def _rows(columns: Any) -> list[Guarded]:
    return [(graph.all_of(g for g, _ in row), seq(present(item for _, item in row))) for row in columns]


@handles(zip)
def _zip(path: Path, *iterables: Any, strict: Any = False) -> Stream:
    columns = [sequence(path, iterable) for iterable in iterables]
    uneven = graph.any_of(graph.not_(graph.eq(length(column), length(columns[0]))) for column in columns)
    # CPython raises only once the loop gets to the end, which it may never do.
    path.cut_if(graph.and_(truth(path, strict), uneven), Unsupported("a strict zip of unequal lengths", "pad them"))
    return stream(path, _rows(zip(*map(packed, columns), strict=False)), iterables, in_step=True)


@handles(itertools.pairwise)
def _pairwise(path: Path, values: Any, /) -> Stream:
    return stream(path, _rows(itertools.pairwise(packed(sequence(path, values)))), (values,))


@handles(itertools.product)
def _product(path: Path, *iterables: Any, repeat: Any = 1) -> Stream:
    if type(repeat) is not int or repeat < 0:
        raise Unsupported("product() with a varying repeat", "use a constant")
    columns = [sequence(path, iterable).items for iterable in iterables] * repeat
    path.spend(math.prod(map(len, columns)))
    return Stream(_rows(itertools.product(*columns)), {})


def _lazily(path: Path, values: Any, action: Callable[[Any], Any]) -> list[Guarded]:
    """`mapped`, where CPython would run `action` later or never, so it must have no effect."""
    before = path.effects()
    results = mapped(path, sequence(path, values).items, action)
    if path.effects() != before:
        raise Unsupported("map() or filter() of a function that may raise or draw", "use a comprehension")
    return results


@handles(map)
def _map(path: Path, function: Any, values: Any, /) -> Stream:
    _require_fixed(function)
    return stream(path, _lazily(path, values, lambda item: path.call(function, item)), (values,))


@handles(filter)
def _filter(path: Path, function: Any, values: Any, /) -> Stream:
    _require_fixed(function)
    tested = _lazily(path, values, lambda x: (x, truth(path, x if function is None else path.call(function, x))))
    return stream(path, [(graph.and_(guard, kept), item) for guard, (item, kept) in tested], (values,))


def _require_fixed(function: Any) -> None:
    """A local function could read names that change before the iterator is used."""
    if not is_known(function):
        raise Unsupported("map() or filter() of a local function", "use a comprehension")


def first_item(path: Path, items: list[Guarded], default: Any = _MISSING) -> Any:
    if default is not _MISSING:
        return first_of([*items, (True, default)])
    path.fail_if(graph.not_(graph.any_of(guard for guard, _ in items)))
    return first_of(items)


@handles(isinstance)
def is_instance(path: Path, value: Any, cls: Any, /) -> Any:
    if not is_known(cls):
        raise Unsupported("isinstance() with a class that varies", "name the class")
    if isinstance(value, Choice):
        return path.each(value, lambda variant: is_instance(path, variant, cls))
    if is_known(value):
        return path.native(isinstance, value, cls)
    answers = {path.native(issubclass, possible, cls) for possible in _classes(value)}
    if len(answers) != 1:
        raise Unsupported("isinstance() on a number that may be an int or a fraction", "compare it with floor(x)")
    return answers.pop()


def _classes(value: Any) -> tuple[type, ...]:
    if isinstance(value, Term):
        return {"bool": (bool,), "int": (int,), "real": (int, Fraction)}[value.sort]
    if isinstance(value, Record | Members):
        return (value.cls,)
    if is_tuple(value) or is_list(value):
        return (tuple,) if is_tuple(value) else (list,)
    return (dict,) if isinstance(value, Table) else (range,) if isinstance(value, Span) else ()


@handles(dataclasses.replace)
def replaced(path: Path, original: Any, /, **changes: Any) -> Any:
    if isinstance(original, Choice):
        return path.each(original, lambda variant: replaced(path, variant, **changes))
    cls = original.cls if isinstance(original, Record) else type(original)
    if original is None or (is_transparent(cls) and changes.keys() - fields_of(original).keys()):
        path.fail()
    if not is_transparent(cls):
        raise opaque_class(cls)
    return record(cls, fields_of(original) | changes)


def opaque_class(cls: type) -> Unsupported:
    return Unsupported(
        f"building a {cls.__name__} from values that vary",
        "use a frozen dataclass or a named tuple with no __post_init__, __eq__ or __bool__ of its own",
    )


def table_of(path: Path, pairs: Any) -> Any:
    """A dict of (key, value) pairs."""
    entries = {}
    for guard, pair in sequence(path, pairs).items:
        parts = as_seq(pair).items if type(pair) in (tuple, Seq) else []
        if guard is not True or [g for g, _ in parts] != [True, True] or not is_known(parts[0][1]):
            raise Unsupported("a dict whose keys vary", "use constant keys, or a tuple of pairs")
        require_hashable(parts[0][1])
        entries[parts[0][1]] = parts[1][1]
    return entries if all(map(is_known, entries.values())) else Table(entries)


@handles(dict)
def _dict(path: Path, pairs: Any, /) -> Any:
    return Table(dict(pairs.entries)) if isinstance(pairs, Table) else table_of(path, pairs)
