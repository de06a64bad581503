"""Comparisons of figures, by interval arithmetic.

A comparison is decided only if it has one truth value for all the numbers in the intervals. Sampled figures share one
risk of error, by the union bound, and never give a proof.
"""

import math
from collections import Counter
from dataclasses import replace
from fractions import Fraction

from ...interpreter.encode_values import plain
from ...language.claims import Comparison, Figure, Measure
from ...language.core.exact_numbers import number_text
from ...results.reasons import Obstacle
from ...results.types import Estimate, Example, FigureValue, Plain
from ..base.context import CheckContext, ClaimResult, NoFigure, Status
from ..sampling.confidence import RISK
from .measures import MeasureRequest, compute_measure, measure_name

_MAX_SAMPLED = 10  # figures in one comparison, which share the risk
_ORDERS = {"<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}


def decide_comparison(claim: Comparison, context: CheckContext) -> ClaimResult:
    measures = list(dict.fromkeys(measure for side in (claim.left, claim.right) for _, measure in side.measures))
    try:
        values = {measure: _value(measure, context) for measure in measures}
        if (holds := compare_estimates(claim, values)) is None:
            values = {measure: _value(measure, context, require_exact=True) for measure in measures}
            holds = compare_estimates(claim, values)
    except NoFigure as failure:
        return ClaimResult(Status.UNKNOWN, why=failure.reason)
    sampled = [value for value in values.values() if value.confidence]
    if holds is None or len(sampled) > _MAX_SAMPLED:
        return ClaimResult(Status.UNKNOWN, why=Obstacle("samples too close" if sampled else "too close"))
    if holds:
        return ClaimResult(Status.LIKELY, why=Obstacle("sampled")) if sampled else ClaimResult(Status.TRUE)
    if any(value.is_rough for value in sampled):
        return ClaimResult(Status.UNKNOWN, why=Obstacle("rough sample"))
    sides = [(_text(side), _plain_value(_total(side, values))) for side in (claim.left, claim.right) if side.measures]
    reason = f"{_text(claim.left)} {claim.operator} {_text(claim.right)} is false"
    reason += ", by sampling, at 99.9999% confidence" * bool(sampled)
    example = Example(reason, compared=sides, engine="sampling" if sampled else "exhaustive")
    return ClaimResult(Status.FALSE, example, sampled=bool(sampled))


def _value(measure: Measure, context: CheckContext, require_exact: bool = False) -> Estimate:
    known: FigureValue | None = context.cache.get(measure)
    if known is None or (require_exact and known.exact is None and not known.value.confidence):
        context.cache[measure] = known = compute_measure(
            measure, context, MeasureRequest(RISK / _MAX_SAMPLED, require_exact)
        ).figure
        _list_figures(context)
    return known.value


def _total(figure: Figure, values: dict[Measure, Estimate]) -> Estimate:
    lows = [figure.constant, *(values[m].low if sign > 0 else -values[m].high for sign, m in figure.measures)]
    highs = [figure.constant, *(values[m].high if sign > 0 else -values[m].low for sign, m in figure.measures)]
    if math.inf in lows and -math.inf in highs:
        raise NoFigure(Obstacle("infinite difference"))
    return Estimate(_sum(lows, -math.inf), _sum(highs, math.inf))


def _exact_total(figure: Figure, values: dict[Measure, Estimate]) -> Fraction | float:
    if isinstance(figure.constant, float):  # Adding to it would turn a huge fraction into a double.
        return figure.constant
    return sum((values[m].low if sign > 0 else -values[m].low for sign, m in figure.measures), figure.constant)


def _sum(ends: list[Fraction | float], outward: float) -> Fraction | float:
    infinite = {end for end in ends if isinstance(end, float)}
    return outward if outward in infinite else infinite.pop() if infinite else sum(ends, Fraction())


def compare_estimates(claim: Comparison, values: dict[Measure, Estimate]) -> bool | None:
    """None if the intervals leave it open."""
    if all(type(value.exact) is Fraction for value in values.values()):
        first, second = (_exact_total(side, values) for side in (claim.left, claim.right))
        return (0 if first == second else 1 if first > second else -1) in _ORDERS[claim.operator]
    left, right = (_total(side, values) for side in (claim.left, claim.right))
    if not any(isinstance(end, float) for side in (left, right) for end in (side.low, side.high)):
        left, right = _total(_difference(claim), values), Estimate(Fraction(), Fraction())
    meet = left.low <= right.high and right.low <= left.high
    possible = {order for order, can in ((-1, left.low < right.high), (0, meet), (1, left.high > right.low)) if can}
    possible -= {0} if _cannot_be_equal(claim, values) else set()
    assert possible, "two numbers stand in some order"
    allowed = _ORDERS[claim.operator]
    return True if possible <= allowed else None if possible & allowed else False


def _cannot_be_equal(claim: Comparison, values: dict[Measure, Estimate]) -> bool:
    """A probability may be too close to 0 for its bounds to tell, and yet be known not to be 0."""
    if len(claim.left.measures + claim.right.measures) != 1:
        return False
    figure, number = (claim.left, claim.right) if claim.left.measures else (claim.right, claim.left)
    ((sign, measure),) = figure.measures
    if isinstance(figure.constant, float):
        return False
    balance = number.constant if isinstance(number.constant, float) else number.constant - figure.constant
    return sign * balance in values[measure].excluded


def _difference(claim: Comparison) -> Figure:
    """The left less the right. A measure that is on both sides cancels, so its interval adds no width."""
    whole, times = claim.left - claim.right, Counter[Measure]()
    for sign, measure in whole.measures:
        times[measure] += sign
    return Figure(tuple((n // abs(n), m) for m, n in times.items() for _ in range(abs(n))), whole.constant)


def _plain_value(value: Estimate) -> Plain:
    if value.exact is None:
        return f"about {float(min(max((value.low + value.high) / 2, -1e308), 1e308)):.10g}"
    return plain(value.exact) if isinstance(value.exact, Fraction) else _constant_text(value.exact)


def _list_figures(context: CheckContext) -> None:
    """The figures so far. Where they are of games with different settings, each names its game."""
    computed = {measure: figure for measure, figure in context.cache.items() if isinstance(measure, Measure)}
    games = {measure: plain(measure.bound_game.game) for measure in computed}
    several = len(set(games.values())) > 1
    context.figures[:] = [replace(f, name=f"{f.name} in {games[m]}") if several else f for m, f in computed.items()]


def _constant_text(constant: Fraction | float) -> str:
    return f"{'minus ' * (constant < 0)}infinity" if isinstance(constant, float) else number_text(constant)


def _text(figure: Figure) -> str:
    terms = [(sign, measure_name(measure)) for sign, measure in figure.measures]
    if figure.constant or not terms:
        terms.append((1 if figure.constant >= 0 else -1, _constant_text(max(figure.constant, -figure.constant))))
    return " ".join(f"{'+' if sign > 0 else '-'} {text}" for sign, text in terms).removeprefix("+ ")
