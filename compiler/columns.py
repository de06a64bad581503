"""A column of known values, one for each case of a contract, compiled as one value that depends on the case.

The values can be games and closures too. What is read from a game is read in CPython from each case's own object, so
settings, `__post_init__`, properties and subclasses mean what they mean there. Anything else is `Unsupported`.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from types import CellType, FunctionType, MethodType
from typing import Any

from ..language.core.distributions import Outcomes
from ..language.core.exact_numbers import exact
from ..language.core.frozen_dict import FrozenDict
from ..language.instrument.exact_rewrite import copy_function, is_empty
from ..language.model import Model
from .ir import terms
from .ir.terms import FEW, Amount, Term
from .symbolic.choice_variables import among
from .symbolic.core.known_values import is_users
from .symbolic.core.merging import select
from .symbolic.core.path_state import PathState
from .symbolic.core.values import Bound, ConstDict, Instances, Unsupported
from .symbolic.library.registry import Builtin, handles
from .symbolic.operations.sequences import whole
from .symbolic_play import SymbolicDomain

_MAX_DEPTH = 8  # of closures and dicts that hold others


@dataclass(eq=False)
class Column:
    values: Sequence[Any]


def entry(column: Column, case: int) -> Any:
    return column.values[case]


@handles(entry)
def _entry(path: PathState, column: Column, case: Any) -> Any:
    index = whole(case)
    path.fail_if(terms.not_(terms.between(0, index, len(column.values) - 1)))
    return _generalise(column.values, index, 0) if isinstance(index, Term) else column.values[int(index)]


def _form_of(value: Any) -> Hashable:
    """Values of one form are generalised part by part. Plain data has none."""
    kind: Any = type(value)
    if kind is MethodType:
        return kind, id(getattr(value.__func__, "__code__", value.__func__))
    if kind is FunctionType and is_users(value) and not any(map(is_empty, value.__closure__ or ())):
        defaults = len(value.__defaults__ or ()), *(value.__kwdefaults__ or ())
        return kind, id(value.__code__), id(value.__globals__), defaults
    if kind in (dict, FrozenDict) and value:
        return dict, *map(_name_of, value)
    if kind is Outcomes and len(value.values) <= FEW:
        return kind, *map(_name_of, value.values)
    return Model if isinstance(value, Model) else None


def _name_of(value: Any) -> Hashable:
    return value if type(value) in (int, str) else (id(value),)


def _generalise(values: Sequence[Any], index: Amount, depth: int) -> Any:
    """`values[index]`."""
    if all(value is values[0] for value in values):
        return values[0]
    if set(map(type, values)) == {int}:
        return terms.lookup(index, values)
    forms = list(map(_form_of, values))
    examples = dict(zip(forms, values, strict=True))
    if len(examples) > FEW or depth > _MAX_DEPTH:
        raise Unsupported("settings that differ this much from case to case", "keep to numbers, names and tuples")
    if len(examples) == 1:
        return _of_one_form(values, forms[0], index, depth)
    options = [
        _of_one_form([v if own == form else example for own, v in zip(forms, values, strict=True)], form, index, depth)
        for form, example in examples.items()
    ]
    places = {form: k for k, form in enumerate(examples)}
    return select(options, terms.lookup(index, [places[form] for form in forms]))


def _of_one_form(values: Sequence[Any], form: Hashable, index: Amount, depth: int) -> Any:
    def read(getter: Callable[[Any], Any]) -> Any:
        try:
            parts = list(map(getter, values))
        except Exception:  # The rules may never read it in the cases where it raises.
            raise Unsupported("a setting or a property that raises in some cases", "give it a value in all") from None
        return _generalise(parts, index, depth + 1)

    first = values[0]
    if form is Model:
        return Instances(read)
    if type(first) is MethodType:
        return Bound(read(lambda method: method.__func__), read(lambda method: method.__self__))
    if type(first) is FunctionType and form:
        return _closure(first, read)
    if any(exact(value) is not value for value in values):
        raise Unsupported("a table of doubles", "")
    if form is None:
        return select(values, index)
    if type(first) is Outcomes:
        weights = [read(lambda outcomes: outcomes.weights[k]) for k in range(len(first.values))]  # noqa: B023
        return SymbolicDomain(True, lambda: among(first.values, weights))
    return ConstDict({key: read(lambda table: table[key]) for key in first})  # noqa: B023


def _closure(example: FunctionType, read: Callable[[Callable[[Any], Any]], Any]) -> Builtin:
    """The function, with symbolic values in its cells and defaults. It is wrapped, so that CPython never calls it."""
    cells = range(len(example.__closure__ or ()))
    closure = tuple(CellType(read(lambda f: f.__closure__[k].cell_contents)) for k in cells)  # noqa: B023
    function = copy_function(example, example.__code__, closure)
    defaults = range(len(example.__defaults__ or ()))
    function.__defaults__ = tuple(read(lambda f: f.__defaults__[k]) for k in defaults)  # noqa: B023
    function.__kwdefaults__ = {k: read(lambda f: f.__kwdefaults__[k]) for k in example.__kwdefaults__ or ()}  # noqa: B023
    return Builtin(lambda path, /, *arguments, **keywords: path.follow(function, *arguments, **keywords))
