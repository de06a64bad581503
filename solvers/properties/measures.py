"""One probability or mean: solved on the game graph if that fits the limits, and else estimated by Monte Carlo."""

import gc
import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, partial
from itertools import product
from typing import Any

from ...interpreter.play import as_truth
from ...language.claims import BoundGame, Measure
from ...language.core.errors import ModelError
from ...language.simulation.game import Simulation
from ...results.figure_text import short_figure_text
from ...results.reasons import Limit, Obstacle, SampledFigure
from ...results.types import Cell, Estimate, FigureValue, Situation, Topic, counted
from ..base.compiled_game import CompiledGame, compiled_game_of
from ..base.context import CheckContext, Disagreement, NoFigure
from ..base.counterexample import crash_of
from ..base.identity import key_of
from ..base.labels import name_of_quantity, quantity_text, topic_of
from ..base.options import CPYTHON_STATES
from ..distribution.native_chain import native_game_for
from ..distribution.sampled import sample_natively
from ..distribution.statistics import as_number
from ..distribution.tabulation import Request
from ..exhaustive.solve.measure import Measured
from ..imperfect_information.measure import solve_with_sight
from ..native.machine_numbers import NativeUnsupported
from ..sampling.confidence import RISK, Tally
from ..sampling.monte_carlo import Sample, Sampler
from ..sampling.searched_games import require_no_search
from ..smt.parameter_regions import Cover, Region, position_of, single_cell
from ..tree_search.bound import played_by_search
from .fuzz_oracle import Observation, observe
from .opponent_constants import name_sole_opponents
from .safety import look_for_crashes, record_cells

MAX_SAMPLED_VALUES = 50  # of open constants
UNSOLVED = "unsolved"  # With a measure's function, the key in the cache of why it has only a bound.


@dataclass(frozen=True)
class MeasureRequest:
    """`risk` is the probability allowed for a sampled interval to miss the true value."""

    risk: Fraction = RISK
    require_exact: bool = False  # in place of bounds, which costs far more
    from_odds: bool = False  # the `odds` command skips the fuzzing, and lists the optimal moves
    takes_bound: bool = False  # whether a lone player's best that cannot be solved may be bounded on one side


@dataclass
class MeasureResult:
    figure: FigureValue
    situations: list[Situation] = field(default_factory=list)
    with_full_sight: Estimate | None = None


def _topic(measure: Measure, free: bool) -> Topic:
    who = f" by player {measure.by}" if measure.by else ""
    rest = f"optimal play{who} ({'highest' if measure.push == 'max' else 'lowest'})"
    return topic_of(measure.bound_game, quantity_text(measure), measure.function, rest if free else "")


def compute_measure(measure: Measure, context: CheckContext, request: MeasureRequest) -> MeasureResult:
    """A measure's value, and that of each cell if a constant is open. Raises `NoFigure` if it cannot."""
    bound_game = name_sole_opponents(measure.bound_game, measure.by, context)
    measure = replace(measure, bound_game=bound_game)
    compiled_game = compiled_game_of(bound_game, context)
    context.purity_scan.add(measure.function)
    compiled_game.note_if_absent(measure.by)
    if bound_game.open and measure.push is None:
        raise ModelError(
            f"The constant {', '.join(bound_game.open)} is still open, so {measure.kind}() depends on it. "
            "Add .max() or .min(), or give it a value in .playing(...)."
        )
    _constants_maximise(measure)  # It refuses constants on both sides, which should not wait for the search.
    goal = measure.function if measure.kind == "probability" else None
    observations = [] if request.from_odds or request.require_exact else observe(compiled_game, context, goal)
    if not context.uses("exhaustive"):
        raise NoFigure(Obstacle("figure needs exhaustive"))
    if context.options.sample:
        return _bound_by_search(measure, compiled_game, request) or _estimate(measure, compiled_game, request)
    try:
        require_no_search(bound_game)
        return _solve_exactly(measure, compiled_game, request, observations)
    except NoFigure as failure:
        if context.options.engine != "auto":
            raise
        why, can_sample = failure.reason, failure.can_sample
    if (isinstance(why, Limit) or can_sample) and (result := _bound_by_search(measure, compiled_game, request)):
        context.cache[UNSOLVED, measure.function] = why
    elif not can_sample:
        raise NoFigure(why)
    else:
        try:
            result = _estimate(measure, compiled_game, request)
        except NoFigure as failure:
            raise NoFigure(Obstacle("sampling failed too", (why, failure.reason))) from None
    context.note(SampledFigure(result.figure.name, why))
    return result


def _bound_by_search(measure: Measure, compiled_game: CompiledGame, request: MeasureRequest) -> MeasureResult | None:
    """From what a tree search reaches up to the most that there could be; or for a `.min()`, down to the least."""
    if not (request.takes_bound and measure.push and measure.function) or measure.bound_game.open:
        return None
    if _free_players(compiled_game) != {measure.by}:
        return None
    context = compiled_game.context
    try:
        played = played_by_search(measure, compiled_game)
        sample = Sampler(compiled_game_of(played.bound_game, context), played).sample({})
        reached = sample.estimate(request.risk, 1 - RISK)
    except NoFigure:
        return None
    is_max, is_probability = measure.push == "max", measure.kind == "probability"
    context.add_evidence("sampling", "searched games", game=sample.games)
    context.note(
        f"The {name_of_quantity(measure)} is bounded only from {'below' if is_max else 'above'}: "
        f"strong play reached {short_figure_text(reached, is_probability)}, and best play may do better."
    )
    low, high = (reached.low, sample.highest) if is_max else (sample.lowest, reached.high)
    return _best_of(
        [replace(single_cell({}, {}), value=replace(reached, low=low, high=high, sampled=None))], measure, True
    )


def _solve_exactly(
    measure: Measure, compiled_game: CompiledGame, request: MeasureRequest, observations: list[Observation]
) -> MeasureResult:
    bound_game, context = measure.bound_game, compiled_game.context

    def solve(constants: dict[str, Any]) -> tuple[Measured, Any]:
        found = _solve_once(compiled_game, constants, measure, request)
        return found, found.conditions

    cover = Cover(compiled_game, solve)
    regions = list(cover)
    if cover.gap:
        raise NoFigure(cover.gap)
    parts = [region.found for region in regions]
    free = any(part.is_free for part in parts)
    _cross_check(regions, observations)
    if any(part.stopped_early for part in parts):
        look_for_crashes(bound_game, context)
    is_exact = all(part.value.exact is not None for part in parts)
    context.add_evidence(
        "exhaustive",
        "exact value" if is_exact else "value bounds",
        state=sum(part.states for part in parts),
    )
    record_cells(context, bound_game, len(regions))
    cells = [replace(region.cell, value=region.found.value) for region in regions]
    result = _best_of(cells, measure if free or bound_game.open else replace(measure, push=None), free)
    if measure.kind == "mean" and isinstance(result.figure.exact, float):
        raise NoFigure(Obstacle("endless game"))
    if free and len(_free_players(compiled_game) - {measure.by}) > 1:
        result.figure = replace(result.figure, name=f"{result.figure.name} if the others team up")
    return replace(result, situations=parts[0].situations, with_full_sight=parts[0].with_full_sight)


def _solve_once(
    compiled_game: CompiledGame, constants: dict[str, Any], measure: Measure, request: MeasureRequest
) -> Measured:
    """A figure that was asked for before is not solved again, and brings the same notes and evidence."""
    context, is_open = compiled_game.context, bool(measure.bound_game.open)

    def solve(own: CheckContext) -> Measured:
        compiled_game.context, found = own, None
        try:
            advises = request.from_odds and not is_open
            return (found := solve_with_sight(compiled_game, constants, measure, request.require_exact, advises))
        finally:
            compiled_game.context = context
            if found and found.states > CPYTHON_STATES:
                gc.collect()

    question = measure.kind, key_of(measure.function), measure.push, measure.by, request
    key = "figure", compiled_game.key, question, replace(context.options, runs=0)
    return context.share(None if is_open else key, solve, measure.function)


def _free_players(compiled_game: CompiledGame) -> set[int]:
    """Those who were seen to decide with no policy, or whom the rules name for such a decision."""
    draws = (draw for trace in compiled_game.samples for step in trace.draws for draw in step)
    seen = {draw.offer.by for draw in draws if draw.offer.kind == "choose" and not draw.assignment}
    system = compiled_game.system()
    sites = (*system.start.draws, *system.step.draws) if system else ()
    return seen | {site.by for site in sites if site.kind == "choose" and type(site.by) is int}


def _estimate(measure: Measure, compiled_game: CompiledGame, request: MeasureRequest) -> MeasureResult:
    context, domains = compiled_game.context, measure.bound_game.open
    values = math.prod(domain.size or math.inf for domain in domains.values())
    if values > MAX_SAMPLED_VALUES:
        raise NoFigure(Obstacle("open constants in sample", (", ".join(domains),)))
    sampler, cells = cache(partial(Sampler, compiled_game, measure)), []
    for chosen in product(*domains.values()):
        constants = dict(zip(domains, chosen, strict=True))
        sample = _sample_simulation(measure, compiled_game) or sampler().sample(constants)
        cells.append(
            replace(single_cell(constants, domains), value=sample.estimate(request.risk / int(values), 1 - RISK))
        )
        context.add_evidence("sampling", "sampled games", game=sample.games)
        if sample.unfinished:
            context.note(
                f"{counted(sample.unfinished, 'sampled game')} went on for too long to be played to an end. "
                "The interval allows for either outcome."
            )
        if sample.games < (context.options.sample or 0):
            context.note(f"The games are so long that sampling stopped after {sample.games:,}.")
        if not sample.is_rigorous:
            context.note(
                "A sampled mean with no known limits can miss a rare and extreme outcome, so it refutes nothing."
            )
    return _best_of(cells, measure if domains else replace(measure, push=None))


def _sample_simulation(measure: Measure, compiled_game: CompiledGame) -> Sample | None:
    """A simulation is mostly one long loop, which only its automaton can run in native code."""
    if not isinstance(measure.bound_game.game, Simulation) or measure.bound_game.open or measure.function is None:
        return None
    request = Request(compiled_game, measure.function)
    with suppress(NativeUnsupported):
        if (game := native_game_for(request)) and (found := sample_natively(request, game)):
            if found.failure:
                raise crash_of(found.failure, "sampling")
            is_goal = measure.kind == "probability"
            sample = Sample(measure, Tally(), int(found.endless * found.games), *(Fraction(0), Fraction(1)) * is_goal)
            for key, weight in found.weights.items():
                value = as_truth(found.results[key]) if is_goal else as_number(found.results[key])
                if value is None:
                    return None
                sample.tally.add(value, int(weight * found.games))
            return sample
    return None


def _best_of(cells: list[Cell], measure: Measure, free: bool = False) -> MeasureResult:
    """The figure, with each cell that may reach it."""
    cells.sort(key=position_of)
    values = [cell.value for cell in cells if cell.value]
    pick = max if _constants_maximise(measure) else min
    value = replace(
        pick(values, key=lambda each: each.sampled or 0),
        low=pick(each.low for each in values),
        high=pick(each.high for each in values),
        excluded=tuple(x for x in values[0].excluded if all(x in each.excluded for each in values)),
    )
    cells = cells if measure.bound_game.open else []
    best = [cell for cell in cells if cell.value and cell.value.low <= value.high and value.low <= cell.value.high]
    is_probability = measure.kind == "probability"
    return MeasureResult(
        FigureValue(name_of_quantity(measure), value, is_probability, best, cells, _topic(measure, free))
    )


def _constants_maximise(measure: Measure) -> bool:
    """The player that a policy was handed to picks its constants. Without `by`, whoever asks does."""
    bound_game: BoundGame = measure.bound_game
    sides = {a.by in (None, measure.by) for a, labels in bound_game.labels.items() if labels}
    if len(sides) > 1:
        raise NoFigure(Obstacle("constants on both sides"))
    return (measure.push == "max") == (sides != {False})


def _cross_check(regions: list[Region[Measured]], observations: list[Observation]) -> None:
    for seen in observations:
        values = [region.found.value for region in regions if region.contains(seen.trace.constants)]
        if not values:
            raise Disagreement("fuzzing drew a constant that is in none of the cells")
        if not seen.was_up_to(None) and values[0].exact == (0 if seen.reached else 1):
            raise Disagreement("fuzzing found a run whose probability was worked out to be 0")
