"""From a quantity to the solver for its kind, and from there to the figures that a result lists."""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from typing import Any

from ...language.claims import Measure
from ...language.figures import Conditional, Quantity, Statistic
from ...results.reasons import Obstacle
from ...results.types import Estimate, FigureValue
from ..base.context import CheckContext, NoFigure
from ..base.counterexample import name_of
from ..base.labels import distinguishing_labels, name_of_distribution, name_of_quantity
from ..base.product import Product
from ..base.undefined_odds import requiring_policies
from ..base.wrapping import is_false
from ..distribution.conditioning import Impossible
from ..sampling.confidence import RISK
from .comparison_text import is_probability
from .distributions import compute_statistic, histograms_for, tabulation_of
from .measures import MeasureRequest, compute_measure

MAX_SAMPLED = 10  # figures in one comparison, which share the risk


def label_quantities(quantities: Iterable[Quantity], context: CheckContext) -> None:
    """Call this with all those of a claim, before any is worked out."""
    listed = list(dict.fromkeys(quantities))
    distributions = list(dict.fromkeys(each.distribution for each in listed if isinstance(each, Statistic)))
    context.labels |= zip(listed, distinguishing_labels(listed, list(map(name_of_quantity, listed))), strict=True)
    names = list(map(name_of_distribution, distributions))
    context.labels |= zip(distributions, distinguishing_labels(distributions, names), strict=True)


def full_name(quantity: Quantity, context: CheckContext) -> str:
    return name_of_quantity(quantity) + context.labels.get(quantity, "")


def value_of(quantity: Quantity, context: CheckContext, require_exact: bool = False) -> Estimate:
    """It is also listed among the figures. Raises `NoFigure`, or `Impossible` if no run reaches what is given."""
    known: FigureValue | None = context.cache.get(quantity)
    is_loose = known is not None and known.exact is None and (known.value.is_cut or not known.value.confidence)
    if known is None or (require_exact and is_loose):
        found = compute_quantity(quantity, context, MeasureRequest(RISK / MAX_SAMPLED, require_exact, takes_bound=True))
        context.cache[quantity] = known = replace(found, name=found.name + context.labels.get(quantity, ""))
        context.figures[:] = [figure for each, figure in context.cache.items() if isinstance(each, Quantity)]
    return known.value


def compute_quantity(quantity: Quantity, context: CheckContext, request: MeasureRequest) -> FigureValue:
    if isinstance(quantity, Measure):
        return compute_measure(quantity, context, request).figure
    if isinstance(quantity, Conditional):
        value = _conditional_probability(quantity, context, request)
    else:
        context.purity_scan.add(quantity.test)
        distribution = quantity.distribution
        found, label = tabulation_of(distribution, context, request), context.labels.get(distribution, "")
        shown = {each.name: each for each in context.histograms}
        for each in histograms_for(distribution, found):
            shown[each.name + label] = replace(each, name=each.name + label)
        context.histograms[:] = shown.values()
        value = compute_statistic(quantity, found, request.risk)
    return FigureValue(name_of_quantity(quantity), value, is_probability(quantity))


def _conditional_probability(quantity: Conditional, context: CheckContext, request: MeasureRequest) -> Estimate:
    """The odds of reaching both, in either order, over those of reaching what is given."""
    bound_game, goal, given = quantity.bound_game, quantity.goal, quantity.given

    def update(met: tuple[bool, bool], state: Any) -> Any:
        return met[0] or not is_false(goal(state)), met[1] or not is_false(given(state))

    def has_both(met: tuple[bool, bool], _state: Any) -> bool:
        return met[0] and met[1]

    context.purity_scan.add(goal, given)
    product, request = Product(bound_game, (False, False), update, goal, given), replace(request, risk=request.risk / 2)
    both = Measure(
        product.bound_game, "probability", product.reading(has_both, f"{name_of(goal)} and {name_of(given)}")
    )
    with requiring_policies(bound_game):
        whole = compute_measure(Measure(bound_game, "probability", given), context, request).figure.value
        if whole.exact == 0:
            raise Impossible
        if whole.sampled == 0:
            raise NoFigure(Obstacle("given not sampled"))
        part = compute_measure(both, context, request).figure.value
    low = min(Fraction(1), Fraction(part.low) / Fraction(whole.high))
    high = min(Fraction(1), Fraction(part.high) / Fraction(whole.low)) if whole.low else Fraction(bool(part.high))
    if not whole.low and not whole.confidence and 0 not in whole.excluded:
        raise NoFigure(Obstacle("given too rare"))
    if not (confidence := part.confidence or whole.confidence):
        return Estimate(low, high, excluded=tuple(each for each in part.excluded if each == 0))
    top, bottom = (each.sampled if each.confidence else Fraction(each.high) for each in (part, whole))
    return Estimate(low, high, confidence, min(high, top / bottom) if top is not None and bottom else None)
