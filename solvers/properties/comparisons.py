"""Comparisons of figures. Sampled figures share one risk of error, by the union bound, and never give a proof."""

from fractions import Fraction
from functools import partial

from ...interpreter.encode_values import plain
from ...language.claims import Measure
from ...language.figures import Comparison
from ...results.figure_text import rounded, short_figure_text
from ...results.reasons import Obstacle
from ...results.types import Estimate, Example, Plain
from ..base.context import CheckContext, ClaimResult, NoFigure, Status
from ..distribution.conditioning import Impossible
from .comparison_text import describe_comparison, expression_text
from .interval_arithmetic import compare_estimates, estimate_of
from .measures import UNSOLVED
from .quantities import MAX_SAMPLED, full_name, value_of


def decide_comparison(claim: Comparison, context: CheckContext) -> ClaimResult:
    try:
        values = {each: value_of(each, context) for each in claim.quantities()}
        if (holds := compare_estimates(claim, values)) is None or any(value.is_cut for value in values.values()):
            values = {each: value_of(each, context, require_exact=True) for each in values}
            holds = compare_estimates(claim, values)
    except NoFigure as failure:
        return ClaimResult(Status.UNKNOWN, why=failure.reason)
    except Impossible:
        return ClaimResult(Status.VACUOUS, why=Obstacle("given unreachable"))
    uncertain = [value for value in values.values() if value.confidence]
    is_sampled = not all(value.is_cut for value in uncertain)
    keys = ((UNSOLVED, each.function) for each in values if isinstance(each, Measure))
    if holds is None and (unsolved := next(filter(None, map(context.cache.get, keys)), None)):
        return ClaimResult(Status.UNKNOWN, why=unsolved)
    if holds is None or len(uncertain) > MAX_SAMPLED:
        return ClaimResult(Status.UNKNOWN, why=Obstacle("samples too close" if is_sampled else "too close"))
    if holds and uncertain:
        return ClaimResult(Status.LIKELY, why=Obstacle("sampled" if is_sampled else "tail left out"))
    if any(value.is_rough for value in uncertain):
        return ClaimResult(Status.UNKNOWN, why=Obstacle("rough sample" if is_sampled else "tail left out"))
    name = partial(full_name, context=context)
    text = describe_comparison(claim, values, name, holds)
    if holds:
        return ClaimResult(Status.TRUE, finding=text)
    sides = (side for side in (claim.left, claim.right) if side.terms)
    compared = [(expression_text(side, name), _plain_value(estimate_of(side, values))) for side in sides]
    reason = text + ", by sampling, at 99.9999% confidence" * is_sampled
    example = Example(reason, compared=compared, engine="sampling" if is_sampled else "exhaustive", states_values=True)
    return ClaimResult(Status.FALSE, example, sampled=is_sampled)


def _plain_value(value: Estimate) -> Plain:
    if isinstance(value.exact, Fraction):
        return plain(value.exact)
    if value.sampled is None and (value.confidence or float in (type(value.low), type(value.high))):
        return short_figure_text(value, False)
    point = Fraction(value.low + value.high) / 2 if value.sampled is None else value.sampled
    return f"about {rounded(point, 10):g}"
