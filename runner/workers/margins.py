"""How far a contract is from changing its verdict: robustness, as in the quantitative semantics of temporal logic.

Margins only steer a search. No verdict rests on them.
"""

import math
from contextlib import suppress
from fractions import Fraction

from ...language.claims import Both, Claim, Either, Fact, Not
from ...language.core.errors import ModelError
from ...language.figures import Comparison, Quantity
from ...results.types import Example, FigureValue, Result
from .measured_claims import NEGATED, MeasuredClaim

_LARGEST = 1e100  # Its square must fit a double.


def find_margins(result: Result, claims: list[MeasuredClaim]) -> dict[str, float]:
    """Numbers that the contract needs to be at least 0. A key means the same at every point of a grid."""
    found = {
        f"{case}.{k}": margin
        for case, (claim, figures) in enumerate(claims)
        for k, margin in enumerate(_margins(claim, figures, True))
    }
    if not found and result.counterexample and not result.raised:
        found = _shortfall(result.counterexample)
    return {key: margin for key, margin in found.items() if abs(margin) < _LARGEST}


def _margins(claim: Claim, figures: dict[Quantity, FigureValue], must_be: bool) -> list[float]:
    """One for each conjunct of the negation normal form. It is NaN where the figures do not tell."""
    if isinstance(claim, Not):
        return _margins(claim.claim, figures, not must_be)
    if isinstance(claim, Both | Either):
        first, second = (_margins(part, figures, must_be) for part in (claim.first, claim.second))
        if isinstance(claim, Both) is must_be:
            return first + second
        known = [min(side) for side in (first, second) if not any(map(math.isnan, side))]
        return [max(known, default=math.nan)]
    if isinstance(claim, Fact):
        return [math.inf if claim.holds is must_be else -math.inf]
    if not isinstance(claim, Comparison):
        return [math.nan]
    gap, operator = _difference(claim, figures), claim.operator if must_be else NEGATED[claim.operator]
    return {"==": [gap, -gap], "!=": [abs(gap)]}.get(operator, [gap if ">" in operator else -gap])


def _difference(claim: Comparison, figures: dict[Quantity, FigureValue]) -> float:
    from ...solvers.base.context import NoFigure
    from ...solvers.properties.interval_arithmetic import MayDivideByZero, difference_of, estimate_of

    with suppress(NoFigure, MayDivideByZero, ModelError, OverflowError):
        value = estimate_of(difference_of(claim), {quantity: each.value for quantity, each in figures.items()})
        return float((value.low + value.high) / 2 if value.sampled is None else value.sampled)
    return math.nan


def _shortfall(example: Example) -> dict[str, float]:
    """The branch distance of a failed comparison of plain numbers. A side that is a literal is not in the example."""
    sides = [value for _, value in example.compared if type(value) in (int, Fraction)]
    if len(sides) != 2 or abs(sides[0] - sides[1]) >= _LARGEST:
        return {}
    return {str(example.place): -float(abs(sides[0] - sides[1]))}
