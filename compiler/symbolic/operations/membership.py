"""`in`, and what may be a key, as CPython decides them."""

from collections import deque
from collections.abc import KeysView, ValuesView
from typing import Any

import numpy

from ....language.core.frozen_dict import FrozenDict
from ....language.core.unordered import PlainSequence
from ...ir import terms
from ...ir.terms import Term, Truth
from ..core.known_values import special_method
from ..core.path_state import PathState
from ..core.values import (
    ConstDict,
    DictView,
    Generator,
    InstanceRef,
    Instances,
    ListRef,
    Record,
    Ref,
    Seq,
    SymbolicIterator,
    SymbolicRange,
    SymbolicUnion,
    Unsupported,
    class_of,
    is_known,
    options_of,
)
from .comparisons import amount, count_in, equal, has_plain_equality, is_numeric, require_value, truth
from .scalars import integer_of
from .sequences import (
    counted_in,
    is_dict,
    is_list,
    is_set,
    is_tuple,
    range_length,
    sequence,
)


def contains(path: PathState, container: Any, item: Any) -> Truth:
    result: Truth
    for variant in options_of(item):
        require_value(variant)
    if isinstance(container, SymbolicUnion):
        result = path.each(container, lambda variant: contains(path, variant, item))
    elif method := special_method(container, "__contains__"):
        result = truth(path, path.call(method, container, item))
    elif is_known(container) and all(map(is_known, options_of(item))):
        if hasattr(container, "__next__"):
            raise Unsupported("`in` on an iterator", "make it a tuple where it is defined")
        result = path.each(item, lambda variant: path.run_concretely(lambda: variant in container))
    elif cards := counted_in(path, container):
        result = terms.lt(0, count_in(path, cards, item))
    elif isinstance(container, SymbolicRange | range):
        result = path.each(item, lambda variant: in_range(container, variant))
    elif (in_order := _is_searched_in_order(container)) or is_set(container) or _is_keyed(container):
        items = sequence(path, container, any_order=True).items
        for key in () if in_order else (item, *(member for _, member in items)):
            require_hashable(key)
        result = terms.any_of(terms.and_(guard, equal(path, member, item)) for guard, member in items)
    else:
        raise Unsupported("`in` on this kind of value", "use a tuple, a range, a set or a dict")
    return result


def _is_searched_in_order(container: Any) -> bool:
    if isinstance(container, DictView):
        return container.part == "values"
    kinds = ListRef | deque | SymbolicIterator | Generator | ValuesView | PlainSequence  # type: ignore[type-arg]
    return (
        is_tuple(container)
        or is_list(container)
        or isinstance(container, kinds)
        or bool(special_method(container, "__iter__"))
    )


def _is_keyed(container: Any) -> bool:
    return (
        is_dict(container)
        or isinstance(container, KeysView)
        or (isinstance(container, DictView) and container.part == "keys")
    )


def require_hashable(value: Any) -> None:
    """Also that `equal` tells which keys are the same: a decimal equals its double, but has another hash."""
    for variant in options_of(value):
        if type(variant) in (int, str) or isinstance(variant, Term):
            continue
        if isinstance(variant, Seq | Record | tuple):
            for part in (
                variant
                if isinstance(variant, tuple)
                else variant.fields.values()
                if isinstance(variant, Record)
                else (v for _, v in variant.items)
            ):
                require_hashable(part)
        elif isinstance(variant, InstanceRef):
            if variant.cls.__hash__ is not object.__hash__ or variant.cls.__eq__ is not object.__eq__:
                raise Unsupported("a key that can change, and has its own __eq__ or __hash__", "use a frozen dataclass")
        elif isinstance(variant, Ref | ConstDict | list | dict | set) and type(variant) is not FrozenDict:
            raise Unsupported("a list, set or dict as a key", "use a tuple or a frozenset")
        elif issubclass(class_of(variant), float | numpy.floating) and not (is_known(variant) and variant % 1 == 0):
            raise Unsupported("a double as a key", "put @rules on the function, or use whole numbers")
        elif isinstance(variant, Instances):
            variant.read(lambda each: hash(each) is None)
        elif is_known(variant):
            try:
                hash(variant)
            except TypeError:
                raise Unsupported("a key that cannot be hashed", "use a tuple or a frozen dataclass") from None


def in_range(span: SymbolicRange | range, item: Any) -> Truth:
    number = integer_of(item) if amount(item) is None else amount(item)
    if number is None:
        if isinstance(item, int) or is_numeric(item) or not has_plain_equality(item):
            raise Unsupported("looking for this kind of value in a range", "convert it with int()")
        return False
    offset = terms.sub(number, span.start)
    if span.step == 1 and terms.sort_of(offset) == "int":
        return terms.and_(terms.le(span.start, number), terms.lt(number, span.stop))
    k = terms.floordiv(offset, span.step)
    return terms.all_of((terms.eq(terms.mod(offset, span.step), 0), terms.le(0, k), terms.lt(k, range_length(span))))
