"""The range that a contract's claim requires of each figure, read from its comparisons with plain numbers."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction

from ...language.claims import Both, Claim, Either, Not
from ...language.figures import Comparison, Operation, Quantity
from ...results.types import FigureValue, Interval
from .measured_claims import NEGATED, MeasuredClaim

_MIRRORED = {"<": ">", "<=": ">=", ">=": "<=", ">": "<"}

Bound = tuple[str, Fraction]  # an operator, and the number on its right


def find_promised_ranges(claims: list[MeasuredClaim]) -> dict[str, Interval]:
    """By the figure's name."""
    bounds, first = defaultdict[str, list[Bound]](list), dict[str, FigureValue]()
    for claim, figures in claims:
        for quantity, own in _bounds_in(claim).items():
            figure = figures[quantity]
            if first.setdefault(figure.name, figure) != figure:  # A figure that is written out twice is listed twice.
                return {}
            bounds[figure.name] += own
    return {name: span for name, own in bounds.items() if (span := _range_within(own))}


def _bounds_in(claim: Claim) -> dict[Quantity, list[Bound]]:
    """Each quantity of the claim, with the bounds past which the claim is false whatever the others are."""
    found: dict[Quantity, list[Bound]] = {}
    for comparison, must_be in _comparisons(claim, True):
        for quantity in comparison.quantities():
            found.setdefault(quantity, [])
        sides = comparison.left, comparison.right
        if must_be is None or any(isinstance(side.constant, float) for side in sides):
            continue
        (factor, term), *others = (difference := comparison.left - comparison.right).terms
        operator = comparison.operator if must_be else NEGATED[comparison.operator]
        if not others and operator != "!=" and not isinstance(term, Operation):
            operator = _MIRRORED.get(operator, operator) if factor < 0 else operator
            found[term].append((operator, -Fraction(difference.constant) / factor))
    return found


def _comparisons(claim: Claim, must_be: bool | None) -> Iterator[tuple[Comparison, bool | None]]:
    """Each with the truth value that the whole claim needs of it, if it needs one."""
    if isinstance(claim, Comparison):
        yield claim, must_be
    elif isinstance(claim, Not):
        yield from _comparisons(claim.claim, None if must_be is None else not must_be)
    elif isinstance(claim, Both | Either):
        binds_each_part = must_be is isinstance(claim, Both)
        for part in (claim.first, claim.second):
            yield from _comparisons(part, must_be if binds_each_part else None)


def _range_within(bounds: list[Bound]) -> Interval | None:
    """None if there is no bound, or no number that keeps them all."""
    low = max((number for operator, number in bounds if "<" not in operator), default=None)
    high = min((number for operator, number in bounds if ">" not in operator), default=None)
    span = Interval(low, high, (">", low) not in bounds, ("<", high) not in bounds)
    if low is None or high is None:
        return span if bounds else None
    return span if low < high or (low == high and span.low_included and span.high_included) else None
