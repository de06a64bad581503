"""The value of a figure, and the truth of a comparison, from an interval for each quantity in it.

A comparison is decided only if it has one truth value for all the numbers in the intervals. An end that is a float is
infinite.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

from ...language.core.errors import ModelError
from ...language.figures import Comparison, Figure, Operation, Quantity, quantities_of
from ...results.reasons import Obstacle
from ...results.types import Estimate
from ..base.context import NoFigure

End = Fraction | float
Values = Mapping[Quantity, Estimate]

_ORDERS = {"<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}


class MayDivideByZero(Exception):
    pass


def _sum(ends: list[End], outward: float) -> End:
    infinite = {end for end in ends if isinstance(end, float)}
    return outward if outward in infinite else infinite.pop() if infinite else sum(ends, Fraction())


def _times(a: End, b: End) -> End:
    """A huge fraction must not meet a float, which it would be converted to."""
    if not (a and b):
        return Fraction()
    if isinstance(a, float) or isinstance(b, float):
        return math.inf if (a > 0) == (b > 0) else -math.inf
    return a * b


def _product(a: Estimate, b: Estimate) -> Estimate:
    for one, other in ((a, b), (b, a)):
        if isinstance(one.low, float) and one.low == one.high and other.low <= 0 <= other.high:
            raise NoFigure(Obstacle("infinite product"))
    corners = [_times(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
    return Estimate(min(corners), max(corners))


def _reciprocal(value: Estimate) -> Estimate:
    if value.low <= 0 <= value.high:
        raise MayDivideByZero
    low, high = (Fraction() if isinstance(end, float) else 1 / Fraction(end) for end in (value.high, value.low))
    return Estimate(low, high)


def _operate(operation: Operation, values: Values) -> Estimate:
    first, *others = (interval_of(operand, values) for operand in operation.operands)
    if operation.operator == "abs":
        return Estimate(max(Fraction(), first.low, -first.high), max(first.high, -first.low))
    if operation.operator == "*":
        return _product(first, *others)
    if others[0].exact == 0 and all(values[each].confidence is None for each in quantities_of(operation.operands[1])):
        raise ModelError("A figure is divided by one that is 0. Multiply instead: write `a >= 2 * b` for `a / b >= 2`.")
    return _product(first, _reciprocal(*others))


def interval_of(figure: Figure, values: Values) -> Estimate:
    """Raises `MayDivideByZero` if only narrower intervals can tell."""
    lows, highs = [figure.constant], [figure.constant]
    for times, term in figure.terms:
        value = _operate(term, values) if isinstance(term, Operation) else values[term]
        low, high = sorted(_times(Fraction(times), end) for end in (value.low, value.high))
        lows.append(low)
        highs.append(high)
    if math.inf in lows and -math.inf in highs:
        raise NoFigure(Obstacle("infinite difference"))
    return Estimate(_sum(lows, -math.inf), _sum(highs, math.inf))


def estimate_of(figure: Figure, values: Values) -> Estimate:
    """The interval, and if a part was sampled, the confidence and the sample's own value."""
    found, parts = interval_of(figure, values), {each: values[each] for each in quantities_of(figure)}
    if not (uncertain := [part for part in parts.values() if part.confidence]):
        return found
    is_rough, is_cut = any(part.is_rough for part in uncertain), all(part.is_cut for part in uncertain)
    found = replace(found, confidence=uncertain[0].confidence, is_rough=is_rough, is_cut=is_cut)
    if any(part.sampled is None for part in uncertain):
        return found
    points = {each: Estimate(at := v.low if v.sampled is None else v.sampled, at) for each, v in parts.items()}
    point = interval_of(figure, points).low
    return replace(found, sampled=None if isinstance(point, float) else point)


def compare_estimates(claim: Comparison, values: Values) -> bool | None:
    """None if the intervals leave it open."""
    try:
        left, right = (interval_of(side, values) for side in (claim.left, claim.right))
    except MayDivideByZero:
        return None
    is_finite = not any(isinstance(end, float) for side in (left, right) for end in (side.low, side.high))
    if is_finite and (left.exact is None or right.exact is None):
        left, right = interval_of(difference_of(claim), values), Estimate(Fraction(), Fraction())
    meet = left.low <= right.high and right.low <= left.high
    possible = {order for order, can in ((-1, left.low < right.high), (0, meet), (1, left.high > right.low)) if can}
    possible -= {0} if _cannot_be_equal(claim, values) else set()
    assert possible, "two numbers stand in some order"
    allowed = _ORDERS[claim.operator]
    return True if possible <= allowed else None if possible & allowed else False


def _cannot_be_equal(claim: Comparison, values: Values) -> bool:
    """A probability may be too close to 0 for its bounds to tell, and yet be known not to be 0."""
    if len(claim.left.terms + claim.right.terms) != 1:
        return False
    figure, number = (claim.left, claim.right) if claim.left.terms else (claim.right, claim.left)
    ((times, term),) = figure.terms
    if isinstance(figure.constant, float) or isinstance(term, Operation):
        return False
    balance = number.constant if isinstance(number.constant, float) else number.constant - figure.constant
    return _times(balance, 1 / Fraction(times)) in values[term].excluded


def difference_of(claim: Comparison) -> Figure:
    """The left less the right. A term that is on both sides cancels, so its interval adds no width."""
    whole, times = claim.left - claim.right, defaultdict[Any, Any](int)
    for factor, term in whole.terms:
        times[term] += factor
    return Figure(tuple((factor, term) for term, factor in times.items() if factor), whole.constant)
