"""From a contract, or a question about a game, to its result."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..interpreter.encode_values import plain_by_name
from ..interpreter.external_session import add_program_notes, finish
from ..interpreter.user_errors import located, place_of, where
from ..language.claims import CanForce, Measure
from ..language.contracts import Contract
from ..language.core.errors import RuleproofError
from ..language.domains import OneOf
from ..language.instrument.decimals import decimals_as_floats
from ..language.instrument.identity import refining_identity
from ..language.simulation.game import Simulation
from ..results.reasons import Obstacle, Undecided, UndecidedKind
from ..results.types import ERROR, FAILED, UNDECIDED, Answer, Example, Result, Verdict
from .base.context import CheckContext, ClaimResult, Crash, Disagreement, NoFigure, Status
from .base.options import Options
from .base.shared_work import SharedWork
from .cases.check import decide_cases
from .properties.can_force import decide_forcing
from .properties.for_all_inputs import decide_inputs
from .properties.measures import MeasureRequest, compute_measure
from .properties.simulations import describe_simulation

Work = Callable[[CheckContext], ClaimResult]

_VERDICTS: dict[Status, Verdict] = {
    Status.TRUE: "proved",
    Status.FALSE: "refuted",
    Status.LIKELY: "tested",
    Status.UNLIKELY: "unknown",
    Status.UNKNOWN: "unknown",
    Status.VACUOUS: "vacuous",
}
_UNDECIDED_KINDS: dict[Status, UndecidedKind] = {Status.LIKELY: "unproved", Status.UNLIKELY: "unwitnessed"}


def check(
    contract: Contract,
    name: str,
    options: Options,
    progress: Callable[[str], None] = lambda _: None,
    shared: SharedWork | None = None,
) -> Result:
    new_context = partial(CheckContext, options, progress, shared=shared or SharedWork())
    return result_of(contract, name, new_context, partial(_decide, contract))


def result_of(contract: Contract, name: str, new_context: Callable[[], CheckContext], work: Work) -> Result:
    """Run `work`, turn its outcome or its error into a result, and release any external program that it used."""
    faults: list[BaseException] = []
    try:
        result = refining_identity(lambda: _result_of(contract, name, new_context(), work, faults))
    finally:
        uses = finish()
    return add_program_notes(result, uses, faults)


def _result_of(contract: Contract, name: str, context: CheckContext, work: Work, faults: list[BaseException]) -> Result:
    place = place_of(contract.function)
    result = Result(name, contract.promise, "error", place, contract.known_failure)
    result.figures, result.searches, result.notes = context.figures, context.searches, context.notes
    result.histograms = context.histograms
    prefix = f"{place}: " if place else ""
    if contract.mistake:
        result.message = prefix + contract.mistake
        return result
    try:
        with decimals_as_floats():
            outcome = work(context)
        context.purity_scan.check_simulations()
        if outcome.status is Status.LIKELY and context.options.engine != "fuzz" and context.purity_scan.nondeterminism:
            raise context.purity_scan.nondeterminism  # No run got there, but no engine ruled it out.
    except Crash as crash:
        faults.append(crash.fault)
        result.counterexample, result.raised = crash.example, not crash.foreseen
        result.lacks_something = crash.external
        result.verdict = "error" if crash.malformed else "refuted"
        result.message = _message_of(crash.example) if crash.malformed else None
        return result
    except RuleproofError as mistake:
        result.is_our_fault = isinstance(mistake, Disagreement)
        result.message = located(mistake) if where(mistake) else prefix + str(mistake)
        return result
    finally:
        result.evidence = context.evidence
    if outcome.status is Status.TRUE and (changed := context.purity_scan.changed()):
        outcome = ClaimResult(Status.LIKELY, why=Obstacle("impure", (changed,)))
    result.verdict, result.witnesses = _VERDICTS[outcome.status], list(outcome.witnesses)
    result.counterexample = outcome.example if outcome.status is Status.FALSE else None
    if outcome.status is Status.VACUOUS:
        result.message = outcome.why or Obstacle("unreachable")
    elif outcome.why:
        result.message = Undecided(_UNDECIDED_KINDS.get(outcome.status, "unknown"), outcome.why)
    return result


def _message_of(example: Example) -> str:
    return f"{example.place}: {example.reason}" if example.place else example.reason


def _decide(contract: Contract, context: CheckContext) -> ClaimResult:
    listed = [domain.values for domain in contract.domains.values() if isinstance(domain, OneOf)]
    context.purity_scan.add(contract.function, *contract.fixed.values(), *listed)
    outcome = decide_inputs(contract, context)
    if isinstance(outcome, ClaimResult):
        return outcome
    context.evidence_counts.clear()
    context.notes.clear()
    return decide_cases(contract, outcome.inputs, context)


def answer(question: CanForce | Measure | Simulation[Any], options: Options, progress: Callable[[str], None]) -> Answer:
    """What `safe` and `odds` print."""
    return refining_identity(lambda: _answer(question, CheckContext(options, progress)))


def _answer(question: CanForce | Measure | Simulation[Any], context: CheckContext) -> Answer:
    found = Answer(notes=context.notes)
    try:
        with decimals_as_floats():
            if isinstance(question, Simulation):
                found = describe_simulation(question, context)
            elif isinstance(question, Measure):
                measured = compute_measure(question, context, MeasureRequest(from_odds=True))
                found.figure, found.cells = measured.figure, measured.figure.cells
                found.situations, found.evidence = measured.situations, context.evidence
                found.with_full_sight = measured.with_full_sight
            else:
                safety = decide_forcing(question, context, every_cell=True)
                found.cells, found.safe = (safety.cells, None if safety.safe is None else plain_by_name(safety.safe))
                if safety.result.status is Status.UNKNOWN:
                    raise NoFigure(safety.result.why or Obstacle("cover stopped"))
        context.purity_scan.check_simulations()
        if changed := context.purity_scan.changed():
            raise NoFigure(Obstacle("impure", (changed,)))
    except NoFigure as failure:
        return Answer(UNDECIDED, message=Undecided("unknown", failure.reason), notes=context.notes)
    except Crash as crash:
        return Answer(
            ERROR if crash.malformed else FAILED, message=_message_of(crash.example), counterexample=crash.example
        )
    except RuleproofError as mistake:
        return Answer(ERROR, message=located(mistake))
    return found
