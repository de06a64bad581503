"""Calls from users' code to code that is not instrumented, which must not be shown the order of a set."""

import collections
import copy
import dataclasses
import functools
import heapq
import inspect
import itertools
import math
import operator
import random
import statistics
from collections.abc import Callable, Iterable, Iterator
from enum import EnumType
from fractions import Fraction
from functools import partial
from types import (
    BuiltinMethodType,
    FunctionType,
    GeneratorType,
    MappingProxyType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any

from ...core.ownership import ENGINE_MODULES
from ...core.strict_equality import alike
from ...core.unordered import OrderError, Unordered
from ...decks.pile import Pile
from ...decks.readers import prepare_reader
from ...draws.sources import RandomSource
from ..numpy_clock import call_without_clock
from .dict_iteration import DICT_OR_VIEW, guard, guard_iterator, note_call, note_library_call, watches
from .iteration import begin_ordered_loop, call_on_each, check_side_effect, open_iterations
from .iterators import check_read, note_made
from .values import (
    UnorderedIterator,
    UnorderedTuple,
    deeply_ordered,
    hash_method,
    instrumented_files,
    is_instrumented,
    is_unordered,
    items_of,
    ordered,
    parts_of,
    sort_strictly,
    taint,
    tie_error,
    unordered_dict,
)

MAX_PERMUTED = 7  # doubles whose sum is tried in every order

MUTATORS = {
    *("append", "appendleft", "extend", "extendleft", "insert", "pop", "popleft", "popitem", "remove", "clear"),
    *("sort", "reverse", "rotate", "add", "discard", "update", "setdefault", "subtract", "move_to_end", "write"),
    *("difference_update", "intersection_update", "symmetric_difference_update", "send", "__next__", "__setitem__"),
}
_MUTATING = {setattr, delattr, operator.setitem, heapq.heappush, heapq.heappop, heapq.heapreplace, heapq.heappushpop}
# With the iterator classes and the generator functions, these give a new iterator.
_ITERATOR_MAKERS = {"iter", "tee", "from_iterable", "finditer", "elements", "__iter__", "__reversed__"}
_NUMBERS = {int, bool, float, Fraction}
# The commonest calls, which need no check on these types.
_COMMON = set(map(id, (sum, min, max, any, all, tuple, list, sorted, zip, enumerate, reversed)))
_ORDERED = {*_NUMBERS, tuple, list, range, GeneratorType}
# These store an argument, or read it without iterating over it.
_ORDER_INSENSITIVE = {
    *(len, bool, isinstance, type, id, print, getattr, setattr, hasattr, next, MappingProxyType, itertools.repeat),
    *(copy.copy, copy.deepcopy, dataclasses.replace, dataclasses.field, dataclasses.asdict, dataclasses.astuple),
    *(heapq.heappush, functools.cache, functools.lru_cache, functools.wraps),
}
_ORDER_INSENSITIVE_METHODS = {
    "append",
    "appendleft",
    "insert",
    "remove",
    "count",
    "index",
    "get",
    "setdefault",
    "pop",
    "_replace",
}
_ORDER_INSENSITIVE_MODULES = {"_operator", "typing", "logging"}
_SHALLOW_MODULES = {
    *("builtins", "bisect", "collections", "contextlib", "dataclasses", "enum", "functools", "heapq", "itertools"),
    *("math", "operator", "random", "types", "hypothesis", "ruleproof"),
}
_TEXT = {str, repr, ascii, format}
_TEXT_MODULES = {"json", "pprint", "_pickle", "yaml", "string"}
# For `eval` and its like. standalone.py fills this in, since the code that it compiles calls this module.
code_preparers: dict[Any, Callable[[Any, tuple[Any, ...], dict[str, Any]], Callable[[], Any]]] = {}


def prepare(function: Any, /, *arguments: Any, **keywords: Any) -> Callable[[], Any]:
    """The call, ready to be made from the user's own frame, which `namedtuple` and `eval` look at."""
    if open_iterations:
        if _has_effect(function):
            check_side_effect()
    elif id(function) in _COMMON and arguments and not keywords and _ORDERED.issuperset(map(type, arguments)):
        return partial(function, *arguments)
    code = getattr(function, "__code__", None) if type(function) in (FunctionType, MethodType) else None
    if code and code.co_filename in instrumented_files:
        call = partial(function, *arguments, **keywords)
        return partial(_make_iterator, function, call) if open_iterations and _makes_iterator(function) else call
    return prepare_local(function, *arguments, **keywords)


def prepare_local(function: Any, /, *arguments: Any, **keywords: Any) -> Callable[[], Any]:
    """As `prepare`, for a method of an object that the calling function made. Changing that is no side effect."""
    if not open_iterations:
        return _prepare_call(function, arguments, keywords)
    for value in (owner := getattr(function, "__self__", None), *arguments, *keywords.values()):
        parts: Any = value if type(value) in (list, tuple) and value is not owner else (value,)  # as in dict([pair])
        for part in parts:
            check_read(part)
    call = _prepare_call(function, arguments, keywords)
    return partial(_make_iterator, function, call) if _makes_iterator(function) else call


def _makes_iterator(function: Any) -> bool:
    if isinstance(function, type):
        return hasattr(function, "__next__")
    if getattr(function, "__name__", "") in _ITERATOR_MAKERS and not _is_trusted(function):
        return True
    return inspect.isgeneratorfunction(function)


def _make_iterator(function: Any, call: Callable[[], Any]) -> Any:
    result = call()
    return tuple(map(note_made, result)) if function is itertools.tee else note_made(result)


def _prepare_call(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Callable[[], Any]:
    if not callable(function):
        return function  # type: ignore[no-any-return]  # Calling it raises Python's own error.
    if watches:
        note_call(function, arguments)
    if arguments and not keywords and _NUMBERS.issuperset(map(type, arguments)):
        return partial(function, *arguments)
    if _is_trusted(function):
        if UnorderedIterator in map(type, arguments) and _module_of(function).startswith(ENGINE_MODULES):
            arguments = tuple(UnorderedTuple(a.take()) if type(a) is UnorderedIterator else a for a in arguments)
        return partial(function, *arguments, **keywords)
    if watches:
        note_library_call(function, (arguments, keywords))
    call = _prepare_foreign(function, arguments, keywords)
    return _guard_dict_iteration(call) if type(call) is partial else call


def _guard_dict_iteration(call: "partial[Any]") -> Callable[[], Any]:
    """For a call that keeps an iterator over a dict, so that the rules run between one item and the next."""
    function, arguments = call.func, call.args
    if not any(issubclass(type(each), DICT_OR_VIEW) for each in (getattr(function, "__self__", None), *arguments)):
        return call
    if function is iter or function is reversed or getattr(function, "__name__", "") in ("__iter__", "__reversed__"):
        return lambda: guard_iterator(call())
    if function is itertools.chain:
        return lambda: itertools.chain.from_iterable(map(guard, arguments))
    is_lazy = _makes_iterator(function) and _module_of(function) in ("builtins", "itertools")
    if (is_lazy and function is not itertools.repeat) or ((function is min or function is max) and len(arguments) == 1):
        return partial(function, *map(guard, arguments), **call.keywords)
    return call


def _module_of(function: Any) -> str:
    return getattr(function, "__module__", None) or ""


_BOUND_BUILTINS = (BuiltinMethodType, MethodWrapperType)


def _is_trusted(function: Any) -> bool:
    """Whether it is instrumented, or ruleproof's own, or a constructor that only stores its arguments."""
    if type(function) is MethodType:
        function = function.__func__
    if type(function) is FunctionType:
        return is_instrumented(function) or _module_of(function).startswith("ruleproof.")
    if isinstance(function, type):
        if hasattr(function, "__dataclass_fields__") or hasattr(function, "_fields"):
            return True
        if isinstance(function, EnumType):
            return bool(function.__members__)
        return issubclass(function, BaseException) or any(
            type(method := getattr(function, name)) is FunctionType and _is_trusted(method)
            for name in ("__init__", "__new__")
        )
    if hasattr(function, "cache_parameters"):
        return _is_trusted(function.__wrapped__)
    return type(call := type(function).__call__) is FunctionType and _is_trusted(call)


def _has_effect(function: Any) -> bool:
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if isinstance(owner, ModuleType | None):
        if name == "assume":  # Discarding the run could hide a failure for another member.
            return True
        return any(function is mutator for mutator in _MUTATING) or name.startswith("insort")
    if name == "choose" and _module_of(function).startswith(ENGINE_MODULES):
        return True  # A player knows the earlier choices when making a later one.
    if isinstance(owner, RandomSource) and not owner.is_fixed():
        return name == "shuffle"  # Other draws are independent, so their order makes no difference.
    is_generator = isinstance(owner, random.Random) or _module_of(type(owner)).startswith("numpy.random")
    return is_generator or (name in MUTATORS and (isinstance(owner, Unordered) or not _is_trusted(function)))


def _wrap_callback(function: Any) -> Any:
    """Wrap a function that is passed to a library, so that the library's calls to it are checked too."""
    if not callable(function) or (_is_trusted(function) and not (open_iterations and _makes_iterator(function))):
        return function
    return lambda *arguments: prepare(function, *arguments)()


def _prepare_foreign(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Callable[[], Any]:
    if type(function) is partial:
        return prepare(function.func, *function.args, *arguments, **(function.keywords | keywords))
    is_unbound = type(function) in (MethodDescriptorType, WrapperDescriptorType)
    if is_unbound and arguments and arguments[0] is not None and isinstance(arguments[0], function.__objclass__):
        function, arguments = function.__get__(arguments[0]), arguments[1:]
    if type(function) in _BOUND_BUILTINS and type(function.__self__) is Pile:
        function = getattr(function.__self__, function.__name__)
    if "key" in keywords and function is not dict:
        keywords["key"] = _wrap_callback(keywords["key"])
    if Pile in map(type, arguments) and (reader := prepare_reader(function, arguments, keywords)):
        return reader
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if (_module_of(function) or _module_of(type(owner))).startswith("numpy"):
        deeply_ordered((arguments, keywords))
        return partial(call_without_clock, function, *arguments, **keywords)
    if not isinstance(owner, ModuleType | None):
        return _prepare_method(function, owner, name, arguments, keywords)
    known = function if hash_method(function) else None
    if known in _ORDER_INSENSITIVE or known is partial or _module_of(function) in _ORDER_INSENSITIVE_MODULES:
        return partial(function, *arguments, **keywords)
    if known in (map, filter, itertools.starmap, functools.reduce, iter) and len(arguments) > 1:
        arguments = (_wrap_callback(arguments[0]), *arguments[1:])
    if known in code_preparers and arguments:
        return code_preparers[known](function, arguments, keywords)
    if known is hash:
        _require_fixed_hash(arguments)
    elif known in _TEXT or _module_of(function).partition(".")[0] in _TEXT_MODULES:
        deeply_ordered((arguments, keywords))
    elif known in _READERS and any(map(is_unordered, arguments[:2] if known in _MAPPERS else arguments[:1])):
        return partial(_READERS[known], function, *arguments, **keywords)
    elif known in _COMBINERS and any(map(is_unordered, arguments)):
        if known is itertools.chain:
            _refuse_ordered_iterators(arguments)
        return lambda: taint(function(*map(items_of, arguments), **keywords))
    elif known not in (min, max, sum, dict):
        _require_order(function, *arguments, *keywords.values())
    return partial(function, *arguments, **keywords)


def _require_order(function: Any, *values: Any) -> None:
    """Any other library may also loop over the sets inside its arguments."""
    package = (_module_of(function) or _module_of(type(getattr(function, "__self__", None)))).partition(".")[0]
    for value in values:
        (ordered if package.lstrip("_") in _SHALLOW_MODULES else deeply_ordered)(value)


def _prepare_method(
    function: Any, owner: Any, name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Callable[[], Any]:
    if isinstance(owner, set | frozenset):
        if name == "pop" and is_unordered(owner):
            raise OrderError(
                "pops whichever member a set gives first", "Take sorted(the_set)[0], and then remove it from the set."
            )
        if name in ("__iter__", "__repr__", "__str__"):
            ordered(owner)
        arguments = tuple(map(items_of, arguments))
    elif name == "fromkeys" and arguments and is_unordered(arguments[0]):
        return lambda: taint(function(items_of(arguments[0]), *arguments[1:]))
    elif name == "from_iterable" and arguments:
        return partial(_flatten, *arguments)
    elif name == "__hash__":
        _require_fixed_hash((owner,))
    elif isinstance(owner, str) and name.startswith("format"):
        deeply_ordered((arguments, keywords))
    elif isinstance(owner, Unordered) and name == "extend":
        arguments = tuple(map(items_of, arguments))
    elif (
        name not in _ORDER_INSENSITIVE_METHODS
        and _module_of(function) not in _ORDER_INSENSITIVE_MODULES
        and not name.startswith("__set")
    ):
        _require_order(function, *arguments, *(() if isinstance(owner, dict) else keywords.values()))
    return partial(function, *arguments, **keywords)


def _flatten(groups: Any) -> Iterator[Any]:
    if isinstance(groups, Iterator) and not is_unordered(groups):  # It may be endless.
        return itertools.chain.from_iterable(map(begin_ordered_loop, groups))
    listed = list(map(check_read, items_of(groups)))
    flat = itertools.chain.from_iterable(map(guard, map(items_of, listed)))
    if not (is_unordered(groups) or any(map(is_unordered, listed))):
        return flat
    _refuse_ordered_iterators(listed)
    return UnorderedIterator(flat)


def _refuse_ordered_iterators(chained: Iterable[Any]) -> None:
    """A chain with a set in it is read to its end, which would drain an iterator that cannot refuse a later reader."""
    if any(isinstance(part, Iterator) and not is_unordered(part) for part in chained):
        raise OrderError("chains an iterator with a set, so what is left of the iterator can depend on the set's order")


def _require_fixed_hash(values: Any) -> None:
    for value in values:
        if isinstance(value, tuple | frozenset) or dataclasses.is_dataclass(type(value)):
            _require_fixed_hash(parts_of(value))
        elif hash_method(value) not in (int.__hash__, float.__hash__, Fraction.__hash__, None):
            raise OrderError(
                f"uses the hash of {value!r}", "For a fixed number, write zlib.crc32(repr(value).encode())."
            )


def _read_all(function: Any, values: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Every item is evaluated, even where `any` would stop, since some order reaches each one that raises."""
    return function(list(items_of(values)), *arguments, **keywords)


def _fold(function: Any, values: Any, /, *arguments: Any, **keywords: Any) -> Any:
    items = list(items_of(values))
    result = function(items, *arguments, **keywords)
    if isinstance(result, list | tuple):
        return taint(result)
    if isinstance(result, int | Fraction) or all(alike(items[0], item) for item in items):
        return result
    if isinstance(result, float) and len(items) <= MAX_PERMUTED:
        if all(function(order, *arguments, **keywords) == result for order in itertools.permutations(items)):
            return result
    elif isinstance(result, float) and function is sum and _adds_exactly([*items, *arguments, *keywords.values()]):
        return result
    raise OrderError


def _adds_exactly(numbers: list[Any]) -> bool:
    """Whether every partial sum fits in the 53 bits of a double."""
    if not all(isinstance(number, int | float) and math.isfinite(number) for number in numbers):
        return False
    sizes = [abs(Fraction(number)) for number in numbers]
    return sum(sizes) * max(size.denominator for size in sizes) <= 2**53


def _min_or_max(function: Any, first: Any, /, *others: Any, key: Any = None, **keywords: Any) -> Any:
    if others:
        return function(first, *others, key=key, **keywords)
    items = list(items_of(first))
    if not items:
        return function(items, **keywords)
    pairs = list(zip(items if key is None else call_on_each(key, items), items, strict=True))
    best_rank, best = function(pairs, key=operator.itemgetter(0))
    for rank, item in pairs:
        if not (best_rank < rank if function is min else rank < best_rank) and not alike(item, best):
            raise tie_error(best, item)
    return best


def _sort(function: Any, values: Any, /, *, key: Any = None, reverse: bool = False) -> Any:
    items = list(items_of(values))
    ranks = iter(items if key is None else list(call_on_each(key, items)))
    return sort_strictly(items, key=lambda _: next(ranks), reverse=reverse)


def _collect(function: Any, values: Any, /, **keywords: Any) -> Any:
    return taint(function(items_of(values), **keywords))


def _collect_dict(function: Any, values: Any, /, **keywords: Any) -> Any:
    return taint(dict(values if hasattr(values, "keys") else unordered_dict(items_of(values)), **keywords))


def _map(function: Any, action: Any, values: Any, /, *others: Any) -> Any:
    if others:
        _require_order(values, *others)
        return function(action, values, *others)
    if function is map:
        return UnorderedIterator(call_on_each(action, values))
    tested = call_on_each(lambda item: (item, (action or bool)(item)), values)
    return UnorderedIterator(item for item, is_kept in tested if is_kept)


def _reduce(function: Any, action: Any, values: Any, /, *start: Any) -> Any:
    return function(action, ordered(values), *start)


SYMMETRIC_READERS = (_read_all, _fold, _min_or_max, _sort)
_MAPPERS = {map: _map, filter: _map, functools.reduce: _reduce}
_READERS: dict[Any, Callable[..., Any]] = {
    **dict.fromkeys((set, frozenset, any, all, math.fsum, statistics.mean, statistics.median), _read_all),
    **dict.fromkeys((list, tuple, iter, reversed, collections.Counter), _collect),
    **dict.fromkeys((sum, math.prod), _fold),
    **dict.fromkeys((min, max), _min_or_max),
    sorted: _sort,
    dict: _collect_dict,
    **_MAPPERS,
}
# Each gives the same items, in some order, for every order of its arguments. `combinations` does not.
_COMBINERS = {itertools.chain, itertools.product, itertools.permutations}
