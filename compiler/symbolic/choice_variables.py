"""A value picked from a domain or a list of options, as unknowns and the rule that they obey."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import Any

from ...language.core.exact_numbers import is_number
from ...language.domains import Domain, Grid, Lists, OneOf, Reals
from ..ir import terms
from ..ir.evaluate import Evaluator
from ..ir.terms import INF, Amount, Term, Truth
from .core.concretise import concrete, require_data
from .core.merging import select
from .core.values import Unsupported, seq

MAX_LIST_ITEMS = 32


@dataclass
class Pick:
    """`value` is built on `variables`, which are `legal` when they stand for a value that can be picked.

    A pick that can be counted has one variable, which runs over `span`. Its `weights` are by position in
    the span, where 0 means never; with none, each position is as likely as any other.
    """

    value: Any
    variables: list[Term]
    legal: Truth
    locate: Callable[[Any, Evaluator], dict[Term, Any]]  # the variables' values for a value that was picked
    span: tuple[Amount, Amount] | None = None
    weights: Sequence[Amount] | None = None
    used: Mapping[Term, Truth] = field(default_factory=dict)  # when a variable matters, if it does not always


def variables_of(picks: Iterable[Pick]) -> list[Term]:
    return [variable for pick in picks for variable in pick.variables]


def evaluator_at(picks: Mapping[str, Pick], values: Mapping[str, Any]) -> Evaluator:
    """An evaluator in which each pick has the value given for its name."""
    evaluate = Evaluator({})
    for name, pick in picks.items():
        evaluate.values |= pick.locate(values[name], evaluate)
    return evaluate


def on_grid(first: Amount | None, last: Amount | None, origin: Amount = 0, step: int | Fraction = 1) -> Pick:
    k = terms.variable("int", -INF if first is None else terms.low(first), INF if last is None else terms.high(last))
    legal = terms.and_(first is None or terms.le(first, k), last is None or terms.le(k, last))
    return Pick(
        terms.add(terms.mul(k, step), origin),
        [k],
        legal,
        lambda value, evaluate: {k: (value - evaluate(origin)) // step},
        None if first is None or last is None else (first, last),
    )


def any_number(lo: Amount | None, hi: Amount | None) -> Pick:
    x = terms.variable("real", -INF if lo is None else terms.low(lo), INF if hi is None else terms.high(hi))
    legal = terms.and_(lo is None or terms.le(lo, x), hi is None or terms.le(x, hi))
    return Pick(x, [x], legal, lambda value, _: {x: value})


def among(values: Sequence[Any], weights: Sequence[Amount] | None = None) -> Pick:
    """One of the values, of those whose weight is above 0."""
    last = len(values) - 1
    if isinstance(values, range):
        pick = on_grid(0, last, values.start, values.step)
    elif _evenly_spaced(values):
        pick = on_grid(0, last, values[0], values[1] - values[0])
    else:
        index = terms.variable("int", 0, last)

        def locate(value: Any, evaluate: Evaluator) -> dict[Term, Any]:
            there = [k for k in range(last + 1) if weights is None or evaluate(weights[k]) > 0]
            equal = [(k, found) for k in there if (found := concrete(values[k], evaluate)) == value]
            return {index: min(equal, key=lambda pair: repr(pair[1]) != repr(value), default=(-1,))[0]}

        pick = Pick(select([require_data(value) for value in values], index), [index], True, locate, (0, last))
    if weights is not None:
        pick.weights = weights
        absent = (terms.and_(terms.le(w, 0), terms.eq(pick.variables[0], k)) for k, w in enumerate(weights))
        pick.legal = terms.not_(terms.any_of(absent))
    return pick


def _evenly_spaced(values: Sequence[Any]) -> bool:
    if len(values) < 3 or not all(type(value) is type(values[0]) and is_number(value) for value in values):
        return False
    return type(values[0]) in (int, Fraction) and {b - a for a, b in pairwise(values)} == {values[1] - values[0]} != {0}


def from_domain(domain: Domain[Any]) -> Pick:
    """Any value of a domain that is not empty."""
    match domain:
        case Grid():
            return on_grid(domain.first, domain.last, domain.origin, domain.step)
        case Reals():
            return any_number(domain.lo, domain.hi)
        case OneOf():
            return among(domain.values)
        case Lists() if domain.size == 1:
            return among([()])
        case Lists() if domain.max_size is not None and domain.max_size <= MAX_LIST_ITEMS:
            return _list_of(domain.items, domain.max_size)
        case Lists():
            raise Unsupported("a list that can be this long", f"give lists() a max_size up to {MAX_LIST_ITEMS}")
    raise Unsupported("a Hypothesis strategy", "use ints(), numbers(), one_of() or lists()")


def _list_of(domain: Domain[Any], max_size: int) -> Pick:
    size, items = terms.variable("int", 0, max_size), [from_domain(domain) for _ in range(max_size)]

    def locate(value: Any, evaluate: Evaluator) -> dict[Term, Any]:
        located = (item.locate(part, evaluate) for item, part in zip(items, value, strict=False))
        return {size: len(value)} | {variable: at for part in located for variable, at in part.items()}

    return Pick(
        seq(((terms.lt(k, size), item.value) for k, item in enumerate(items)), packed=True),
        [size, *variables_of(items)],
        terms.all_of(item.legal for item in items),
        locate,
        used={
            variable: terms.and_(terms.lt(k, size), item.used.get(variable, True))
            for k, item in enumerate(items)
            for variable in item.variables
        },
    )
