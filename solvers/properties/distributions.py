"""A game's distribution, which is tabulated once, and the figures that are read from it."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from ...compiler.ir import terms
from ...compiler.symbolic.core.values import Unsupported
from ...compiler.transition_system import compile_condition
from ...interpreter.encode_values import plain
from ...interpreter.play import holds
from ...interpreter.user_errors import FAULTS, LocatedModelError, describe, is_mistake, place_of, where
from ...language.claims import LeadsTo, Measure
from ...language.core.errors import Discarded
from ...language.figures import Distribution, Statistic
from ...language.monitors import Condition
from ...results.codec import json_text
from ...results.reasons import Obstacle
from ...results.types import Estimate, Example, Histogram
from ..base.compiled_game import compiled_game_of
from ..base.context import CheckContext, Crash, NoFigure, Status
from ..base.counterexample import crash_of, name_of
from ..base.identity import key_of
from ..base.labels import name_of_distribution
from ..base.product import Product
from ..base.undefined_odds import no_assume, requiring_policies
from ..base.wrapping import is_false
from ..distribution.conditioning import TooRare, condition
from ..distribution.moments import moments_of_total
from ..distribution.solve import tabulate
from ..distribution.statistics import Statistics, as_number, histograms_of
from ..distribution.tabulation import NEGLIGIBLE, Request, Tabulation
from .fuzz_oracle import observe
from .liveness import decide_leads_to
from .measures import MeasureRequest, compute_measure
from .safety import look_for_crashes

_RAREST = 1e-100
_HEAVY = Fraction(1, 2000)  # of a mean: if the edge of a tail can move it by more, what lies beyond may be anything


def _counts(_state: Any) -> bool:
    return True


def _having_met(given: Condition) -> Callable[[Any, Any], bool]:
    def update(has_met: bool, state: Any) -> Any:
        return has_met or not is_false(given(state))

    return update


class _Tabulator:
    def __init__(self, distribution: Distribution, context: CheckContext, insists: bool) -> None:
        self.bound_game, self.function, self.given = distribution.bound_game, distribution.function, distribution.given
        self.name, self.context, self.insists = name_of_distribution(distribution), context, insists
        self.negligible = NEGLIGIBLE
        self.product = self.given and Product(
            self.bound_game, False, _having_met(self.given), self.given, self.function
        )

    def _request(self) -> Request:
        function, product = self.function, self.product
        if product is None:
            compiled_game, read = compiled_game_of(self.bound_game, self.context), function or _counts
        else:

            def paired(has_met: bool, state: Any) -> Any:
                return has_met if function is None else (True, function(state)) if has_met else (False, None)

            compiled_game, read = compiled_game_of(product.bound_game, self.context), product.reading(paired)
        return Request(compiled_game, read, self.insists, self.negligible, counts_steps=function is None)

    def _counting_steps(self) -> Request:
        meet = _having_met(self.given or _counts)

        def update(memory: tuple[bool, int], state: Any) -> Any:
            return meet(memory[0], state), memory[1] + 1

        def remembered(memory: Any, _state: Any) -> Any:
            return memory

        product = Product(self.bound_game, (False, -1), update, self.given)
        return Request(compiled_game_of(product.bound_game, self.context), product.reading(remembered))

    def tabulate(self) -> Tabulation:
        """Where what is given is rare, a tail or a rounding that was negligible may be most of what is left."""
        with suppress(TooRare):
            return self._tabulate_once()
        self.insists, self.negligible = True, max(_RAREST, NEGLIGIBLE * float(self._odds_of_given().low))
        try:
            return self._tabulate_once()
        except TooRare:
            raise NoFigure(Obstacle("given too rare")) from None

    def _tabulate_once(self) -> Tabulation:
        request = self._request()
        found = tabulate(request, f"distribution of {self.name}", None if self.function else self._counting_steps)
        if found.failure:
            raise crash_of(found.failure, "sampling" if found.games else "exhaustive")
        if self.function and found.has_tail and not found.games:
            found.moments = moments_of_total(request.compiled_game, *self._total(self.function), self.insists)
        found.may_not_end |= found.moments is not None and not found.moments.always_ends
        if self.given:
            found = condition(found, partial(self._leads_to_end, self.given), self._odds_of_given, self.insists)
        elif self.function is None:
            joint, found = found, replace(found, results={}, weights={})
            for key, (_, length) in joint.results.items():
                found.add(length, joint.weights[key])
        return replace(found, moments=None) if found.may_not_end else found

    def _total(self, function: Condition) -> tuple[Condition, Condition | None]:
        """The score, and the test for an end that does not count."""
        if self.product is None:
            return function, None
        over = self.bound_game.game.over

        def score(_has_met: bool, state: Any) -> Any:
            return function(state)

        def is_excluded(has_met: bool, state: Any) -> Any:
            return not has_met and over(state)

        return self.product.reading(score), self.product.reading(is_excluded)

    def _leads_to_end(self, given: Condition) -> bool:
        claim = LeadsTo(self.bound_game, given, self.bound_game.game.over)
        return decide_leads_to(claim, self.context.child(runs=1)).status in (Status.TRUE, Status.VACUOUS)

    def _odds_of_given(self) -> Estimate:
        measure = Measure(self.bound_game, "probability", self.given)
        return compute_measure(measure, self.context, MeasureRequest(require_exact=True)).figure.value


def tabulation_of(distribution: Distribution, context: CheckContext, request: MeasureRequest) -> Tabulation:
    """Raises `NoFigure`, or `Impossible` if no run reaches what is given."""
    bound_game = distribution.bound_game
    compiled_game = compiled_game_of(bound_game, context)
    context.purity_scan.add(distribution.function, distribution.given)
    question = key_of(distribution.function), key_of(distribution.given), request.require_exact
    key = Distribution, compiled_game.key, question, replace(context.options, runs=0)
    if key not in context.cache:
        with requiring_policies(bound_game):
            if not (request.from_odds or request.require_exact):
                observe(compiled_game, context, distribution.given)
            found = context.share(
                key,
                lambda own: _Tabulator(distribution, own, request.require_exact).tabulate(),
                distribution.function,
                distribution.given,
            )
        if found.is_partial and not found.moments:
            look_for_crashes(bound_game, context)
        context.cache[key] = found
    known: Tabulation = context.cache[key]
    return known


def histograms_for(distribution: Distribution, found: Tabulation) -> list[Histogram]:
    histograms = histograms_of(found, name_of_distribution(distribution))
    if not (found.may_not_end or found.endless):
        return histograms
    return [replace(each, endless=Statistics(found).endless()) for each in histograms]


def _as_score(value: Any) -> Any:
    return int(value) if isinstance(value, int) else value


def compute_statistic(statistic: Statistic, found: Tabulation, risk: Fraction) -> Estimate:
    distribution = statistic.distribution
    if statistic.test:
        return _probability(statistic.test, Statistics(found, risk=risk), distribution.function is None)
    statistics = Statistics(found, _as_score, risk)
    for value, _ in statistics.values:
        if as_number(value) is None:
            message = f"{statistic.kind}() needs a function that gives a number, but it gave {json_text(plain(value))}."
            raise LocatedModelError(message, place_of(distribution.function))
    if found.games and found.endless and (statistic.kind != "quantile" or not statistics.values):
        raise NoFigure(Obstacle("unfinished samples", (int(found.endless * found.games),)))
    is_infinite = Estimate(math.inf, math.inf)
    if statistic.kind == "quantile":
        value = statistics.quantile(statistic.share) if statistics.values else is_infinite
        if distribution.function and found.endless and value.high == math.inf and not found.games:
            raise NoFigure(Obstacle("endless game"))
        return value
    if found.endless and distribution.function is None and statistic.kind == "mean":
        return is_infinite
    if found.endless or found.may_not_end:
        raise NoFigure(Obstacle("endless game"))
    value = statistics.mean() if statistic.kind == "mean" else statistics.sd()
    if value.is_rough and isinstance(value.high, float):
        raise NoFigure(Obstacle("heavy tail"))
    if value.is_cut and value.high - value.low > _HEAVY * max(1, value.high, -value.low):
        raise NoFigure(Obstacle("heavy tail"))
    return value


def _passes(test: Condition, value: Any) -> bool:
    try:
        return holds(test, value)
    except Discarded as discarded:
        raise no_assume(discarded) from None
    except FAULTS as fault:
        compared = [(f"the value that {name_of(test)} was given", plain(value))] * (not is_mistake(fault))
        raise Crash(Example(describe(fault), compared=compared, place=where(fault)), fault) from None


def _probability(test: Condition, statistics: Statistics, is_length: bool) -> Estimate:
    """A game that never ends has an infinite length, and no other value."""
    found = statistics.found
    weight = sum((weight for value, weight in statistics.values if _passes(test, value)), Fraction())
    if is_length and found.endless and not found.games and _passes(test, math.inf):
        weight += found.endless
    in_tail = _answer_from(test, found.tail_from) if found.slack and found.tail_from is not None else None
    if in_tail is not None and (not (found.may_not_end or found.unexplored) or _passes(test, math.inf) == in_tail):
        return Estimate(total := weight + in_tail * found.slack, total)
    if not (found.games or found.has_tail or found.may_not_end):
        answers = {_passes(test, value) for value, _ in statistics.values}
        if len(answers) == 1:  # Rounding leaves no doubt of a 0 or a 1.
            return Estimate(total := Fraction(answers.pop()), total)
    odds = statistics.odds(weight)
    return replace(odds, sampled=None) if found.games and found.endless > _HEAVY else odds


def _answer_from(test: Condition, least: int) -> bool | None:
    """What the test says of every whole number from this one up, if interval analysis shows that to be the same."""
    with suppress(Unsupported):
        outcome = compile_condition(test, terms.variable("int", least))
        if isinstance(outcome.value, bool) and outcome.abnormal.any is False and not outcome.abnormal.cuts:
            return outcome.value
    return None
