"""From a question about a game, with no contract, to its answer: what `odds`, `safe` and `solve` give."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

from ..interpreter.encode_values import plain_by_name
from ..interpreter.user_errors import located
from ..language.claims import CanForce, Measure
from ..language.core.errors import ModelError, RuleproofError
from ..language.figures import Distribution, Figure, Statistic, quantities_of
from ..language.instrument.decimals import decimals_as_floats
from ..language.instrument.identity import refining_identity
from ..language.simulation.game import Simulation
from ..results.reasons import Obstacle, Undecided
from ..results.types import ERROR, FAILED, UNDECIDED, Answer, FigureValue
from .base.context import CheckContext, Crash, NoFigure, Status
from .base.options import Options
from .check import message_of
from .distribution.conditioning import Impossible
from .distribution.tabulation import Tabulation
from .players.prepare import prepare_players
from .properties.can_force import decide_forcing
from .properties.comparison_text import expression_text, is_probability
from .properties.distributions import histograms_for, tabulation_of
from .properties.interval_arithmetic import MayDivideByZero, estimate_of
from .properties.measures import MeasureRequest, compute_measure
from .properties.quantities import MAX_SAMPLED, full_name, label_quantities, value_of
from .properties.simulations import describe_simulation
from .sampling.searched_games import require_no_search

Question: TypeAlias = CanForce | Measure | Figure | Distribution | Simulation[Any]


def answer(
    question: Question,
    options: Options,
    progress: Callable[[str], None],
    keep: Callable[[Tabulation], None] = lambda _: None,
) -> Answer:
    """A `Measure` comes with its optimal moves. `keep` is given the tabulation of a distribution."""
    return refining_identity(lambda: _guarded(question, CheckContext(options, progress), keep))


def _guarded(question: Question, context: CheckContext, keep: Callable[[Tabulation], None]) -> Answer:
    try:
        with decimals_as_floats():
            for each in quantities_of(question) if isinstance(question, Figure) else [question]:
                if not isinstance(each, Simulation):
                    prepare_players(each.bound_game, context)
            match question:
                case Simulation():
                    found = describe_simulation(question, context)
                case Measure():
                    found = _describe_measure(question, context)
                case Figure():
                    found = _describe_figure(question, context)
                case Distribution():
                    found = _describe_distribution(question, context, keep)
                case CanForce():
                    found = _describe_forcing(question, context)
        context.purity_scan.check_simulations()
        if changed := context.purity_scan.changed():
            raise NoFigure(Obstacle("impure", (changed,)))
    except NoFigure as failure:
        return Answer(UNDECIDED, message=Undecided("unknown", failure.reason), notes=context.notes)
    except Impossible:
        return Answer(FAILED, message=Obstacle("given unreachable"))
    except Crash as crash:
        status = ERROR if crash.malformed else FAILED
        return Answer(status, message=message_of(crash.example), counterexample=crash.example)
    except RuleproofError as mistake:
        return Answer(ERROR, message=located(mistake))
    return found


def _describe_measure(measure: Measure, context: CheckContext) -> Answer:
    measured = compute_measure(measure, context, MeasureRequest(from_odds=True, takes_bound=True))
    found = Answer(figure=measured.figure, cells=measured.figure.cells, evidence=context.evidence, notes=context.notes)
    return replace(found, situations=measured.situations, with_full_sight=measured.with_full_sight)


def _describe_figure(figure: Figure, context: CheckContext) -> Answer:
    label_quantities(quantities_of(figure), context)
    values = {each: value_of(each, context) for each in quantities_of(figure)}
    for each, value in values.items():
        if value.is_cut or (isinstance(each, Statistic) and each.kind == "quantile"):
            values[each] = value_of(each, context, require_exact=True)
    if sum(bool(value.confidence) for value in values.values()) > MAX_SAMPLED:
        raise ModelError(f"This has more than {MAX_SAMPLED} sampled figures in it. Solve them a few at a time.")
    try:
        value = estimate_of(figure, values)
    except MayDivideByZero:
        raise NoFigure(Obstacle("divisor near zero")) from None
    name = expression_text(figure, partial(full_name, context=context))
    found = FigureValue(name, value, is_probability(figure))
    if len(context.figures) == 1 and (figure.constant, figure.terms) == (0, ((1, next(iter(values))),)):
        (found,) = context.figures
    return Answer(figure=found, cells=found.cells, evidence=context.evidence, notes=context.notes)


def _describe_distribution(
    distribution: Distribution, context: CheckContext, keep: Callable[[Tabulation], None]
) -> Answer:
    """A quantile that falls on a step of the cumulative odds can be told only in fractions."""
    for insists in (False, True):
        context.evidence_counts.clear()
        found = tabulation_of(distribution, context, MeasureRequest(require_exact=insists, from_odds=True))
        histograms = histograms_for(distribution, found)
        if found.games or all(value.exact is not None for each in histograms for _, value in each.quantiles):
            break
    keep(found)
    return Answer(histograms=histograms, evidence=context.evidence, notes=context.notes)


def _describe_forcing(claim: CanForce, context: CheckContext) -> Answer:
    require_no_search(claim.bound_game)
    safety = decide_forcing(claim, context, every_cell=True)
    if safety.result.status is Status.UNKNOWN:
        raise NoFigure(safety.result.why or Obstacle("cover stopped"))
    safe = None if safety.safe is None else plain_by_name(safety.safe)
    return Answer(safe=safe, cells=safety.cells, notes=context.notes)
