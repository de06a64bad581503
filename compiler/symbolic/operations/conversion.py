"""What `exact` does to a value that arrives in exact code, and the logging of doubles that unmarked code makes."""

import operator
from typing import Any

import numpy

from ....language.core.exact_numbers import exact
from ....language.core.float_mode import to_doubles
from ....language.core.inexact_log import Cause, Site
from ....language.core.runtime import runtime
from ...ir.terms import Term
from ..core.merging import first_of
from ..core.path_state import PathState
from ..core.values import (
    InstanceRef,
    Record,
    Ref,
    Scalar,
    Seq,
    SymbolicUnion,
    Unsupported,
    class_of,
    has_part,
    is_known,
    options_of,
    parts_of,
    record,
    seq,
)
from .scalars import is_float, to_decimal


def _may_hold_double(value: Any) -> bool:
    if is_known(value):
        return exact(value) is not value
    return is_float(value) or (isinstance(value, Ref) and not isinstance(value, InstanceRef))


def to_exact(path: PathState, value: Any, _seen: frozenset[Ref] = frozenset()) -> Any:
    """The same object comes back if there is nothing to convert."""
    if is_known(value):
        return path.run_concretely(exact, value)
    if not has_part(value, _may_hold_double) or (isinstance(value, Ref) and value in _seen):
        return value
    if isinstance(value, Scalar):
        return to_decimal(value)
    inside = _seen | {value} if isinstance(value, Ref) else _seen
    parts = [path.heap[value]] if isinstance(value, Ref) else list(parts_of(value))
    converted = [to_exact(path, part, inside) for part in parts]
    if all(map(operator.is_, converted, parts)):
        return value
    match value:
        case SymbolicUnion():
            return first_of([(guard, part) for (guard, _), part in zip(value.variants, converted, strict=True)])
        case Seq():
            return seq([(guard, part) for (guard, _), part in zip(value.items, converted, strict=True)], value.packed)
        case Record():
            return record(value.cls, dict(zip(value.fields, converted, strict=True)))
    raise Unsupported("a list, set or dict of doubles that reaches exact code", "put @rules on the code that fills it")


def number_to_exact(path: PathState, value: Any) -> Any:
    """What an operator or a subscript gives in exact code: only a double itself is converted."""
    if not any(isinstance(option, float) or is_float(option) for option in options_of(value)):
        return value
    return path.each(value, lambda each: to_exact(path, each) if isinstance(each, float) or is_float(each) else each)


def to_inexact(value: Any) -> Any:
    """As `to_exact`, while exact code is made to compute in doubles."""
    if is_known(value):
        return to_doubles(value)
    if _holds_fraction(value):
        raise Unsupported("a fraction that varies, in doubles", "")
    return value


def _holds_fraction(value: Any) -> bool:
    if isinstance(value, Term):
        return value.sort == "real"
    return to_doubles(value) is not value if is_known(value) else any(map(_holds_fraction, parts_of(value)))


def log_if_double(path: PathState, value: Any) -> None:
    """As the pass `Unmarked` does in CPython, whose runs may never reach this line."""
    is_double = any(issubclass(class_of(option), float | numpy.floating) for option in options_of(value))
    if is_double and path.place and not path.scope.is_model:
        name = path.scope.function.__code__.co_qualname
        runtime.inexact_sites.setdefault(Site(Cause.UNMARKED, path.place[0], name, path.place[1], True))
