"""From a contract, or a question about a game, to its result."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from ..interpreter.encode_values import plain, plain_by_name
from ..interpreter.external_session import add_program_notes, finish
from ..interpreter.random_values import Drawer
from ..interpreter.user_errors import located, place_of, where
from ..language.claims import CanForce, Claim, Measure
from ..language.contracts import Contract
from ..language.core.errors import RuleproofError
from ..language.domains import OneOf
from ..language.instrument.decimals import decimals_as_floats
from ..language.model import Model
from ..language.settings import spelling
from ..results.reasons import Limit, Obstacle, Undecided, UndecidedKind
from ..results.types import ERROR, FAILED, UNDECIDED, Answer, Example, Result, Verdict
from .base.context import CheckContext, ClaimResult, Crash, Disagreement, NoFigure, Status
from .base.options import Options
from .dispatch import conjunction, decide
from .fuzz.hypothesis_driver import fuzz
from .properties.can_force import decide_forcing
from .properties.for_all_inputs import call, case_count, decide_inputs, every_case, refutation
from .properties.measures import MeasureRequest, compute_measure

MAX_CASES = 500  # decided for a contract that returns a claim. With more, a random selection is decided.
_VERDICTS: dict[Status, Verdict] = {
    Status.TRUE: "proved",
    Status.FALSE: "refuted",
    Status.LIKELY: "tested",
    Status.UNLIKELY: "unknown",
    Status.UNKNOWN: "unknown",
    Status.VACUOUS: "vacuous",
}
_UNDECIDED_KINDS: dict[Status, UndecidedKind] = {Status.LIKELY: "unproved", Status.UNLIKELY: "unwitnessed"}


def check(contract: Contract, name: str, options: Options, progress: Callable[[str], None] = lambda _: None) -> Result:
    context = CheckContext(options, progress)
    return result_of(contract, name, context, lambda: _decide(contract, context))


def result_of(contract: Contract, name: str, context: CheckContext, work: Callable[[], ClaimResult]) -> Result:
    """Run `work`, turn its outcome or its error into a result, and release any external program that it used."""
    faults: list[BaseException] = []
    try:
        result = _result_of(contract, name, context, work, faults)
    finally:
        uses = finish()
    return add_program_notes(result, uses, faults)


def _result_of(
    contract: Contract, name: str, context: CheckContext, work: Callable[[], ClaimResult], faults: list[BaseException]
) -> Result:
    place = place_of(contract.function)
    result = Result(name, contract.promise, "error", place, contract.known_failure)
    result.figures, result.searches, result.notes = context.figures, context.searches, context.notes
    prefix = f"{place}: " if place else ""
    if contract.mistake:
        result.message = prefix + contract.mistake
        return result
    try:
        with decimals_as_floats():
            outcome = work()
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
    return _decide_cases(contract, outcome.inputs, context)


def _passes_assumptions(contract: Contract, inputs: dict[str, Any]) -> bool:
    called = call(contract, inputs)
    return called.failed or called.result is not None


def _all_cases(contract: Contract, context: CheckContext) -> list[dict[str, Any]] | None:
    """Every input that passes the contract's assumptions, or None if there are too many."""
    count = case_count(contract)
    if count is None or count > max(MAX_CASES, context.options.state_limit()):
        return None
    cases = list(islice(filter(partial(_passes_assumptions, contract), every_case(contract)), MAX_CASES + 1))
    return cases if len(cases) <= MAX_CASES else None


def _draw_cases(contract: Contract, first: dict[str, Any], context: CheckContext) -> list[dict[str, Any]]:
    cases = [first]

    def keep(drawer: Drawer) -> tuple[None, bool]:
        inputs = drawer.values(contract.domains)
        if counts := _passes_assumptions(contract, inputs) and inputs not in cases:
            cases.append(inputs)
        return None, counts

    fuzz(context, max(1, context.options.runs // 5), keep)
    return sorted(cases, key=lambda inputs: len(repr(inputs)))


def _decide_cases(contract: Contract, first: dict[str, Any], context: CheckContext) -> ClaimResult:
    """Decide the claim of each case in turn, until one is false."""
    listed = _all_cases(contract, context)
    cases, complete = listed or _draw_cases(contract, first, context), bool(listed)
    runs = max(min(10, context.options.runs), context.options.runs // max(1, len(cases)))
    outcomes = []
    for k, inputs in enumerate(cases):
        outcomes.append(_decide_and_merge_case(contract, inputs, f"case {k + 1} of {len(cases)}, ", runs, context))
        if outcomes[-1].status is Status.FALSE:
            break
    else:
        if len(cases) > 1 and context.evidence_counts:
            engine = context.evidence[0].engine
            context.add_evidence(engine, "all claim cases" if complete else "some claim cases", len(cases))
    checked = [outcome for outcome in outcomes if outcome.status is not Status.VACUOUS]
    outcome = conjunction(checked) if checked else ClaimResult(Status.VACUOUS)
    if outcome.status is Status.TRUE and not complete:
        return ClaimResult(Status.LIKELY, why=Limit("claim cases", len(cases)))
    return outcome


def _decide_and_merge_case(
    contract: Contract, inputs: dict[str, Any], progress_prefix: str, runs: int, parent: CheckContext
) -> ClaimResult:
    """Decide one case, and add its figures and evidence to `parent`. A failing case replaces the earlier evidence."""

    def progress(text: str) -> None:
        parent.progress(progress_prefix + text if inputs else text)

    case = CheckContext(replace(parent.options, runs=runs), progress, parent.purity_scan, notes=parent.notes)
    outcome = None
    try:
        return (outcome := _decide_case(contract, inputs, case))
    except Crash as crash:
        crash.example = replace(crash.example, inputs=plain_by_name(inputs))
        raise
    finally:
        label = ", ".join(f"{name}={plain(v) if isinstance(v, Model) else spelling(v)}" for name, v in inputs.items())
        for figure in case.figures:
            name, topic = figure.name + (label and f" ({label})"), figure.topic and replace(figure.topic, case=label)
            parent.figures.append(replace(figure, name=name, topic=topic))
        parent.searches += [replace(search, topic=replace(search.topic, case=label)) for search in case.searches]
        if outcome is None or outcome.status is Status.FALSE:
            parent.evidence_counts.clear()
        parent.merge_evidence(case)


def _decide_case(contract: Contract, inputs: dict[str, Any], context: CheckContext) -> ClaimResult:
    called = call(contract, inputs)
    if called.failed:
        context.add_evidence("exhaustive", "replayed input")
        return refutation(contract, called, "exhaustive")
    if not isinstance(called.result, Claim):
        return ClaimResult(Status.TRUE if called.result else Status.VACUOUS)
    outcome, given = decide(called.result, context), plain_by_name(inputs)
    witnesses = tuple(replace(witness, inputs=given) for witness in outcome.witnesses)
    return replace(outcome, example=outcome.example and replace(outcome.example, inputs=given), witnesses=witnesses)


def answer(question: CanForce | Measure, options: Options, progress: Callable[[str], None]) -> Answer:
    """What `safe` and `odds` print."""
    context = CheckContext(options, progress)
    found = Answer(notes=context.notes)
    try:
        with decimals_as_floats():
            if isinstance(question, Measure):
                measured = compute_measure(question, context, MeasureRequest(from_odds=True))
                found.figure, found.cells = measured.figure, measured.figure.cells
                found.situations, found.evidence = measured.situations, context.evidence
                found.with_full_sight = measured.with_full_sight
            else:
                safety = decide_forcing(question, context, every_cell=True)
                found.cells, found.safe = (safety.cells, None if safety.safe is None else plain_by_name(safety.safe))
                if safety.result.status is Status.UNKNOWN:
                    raise NoFigure(safety.result.why or Obstacle("cover stopped"))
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
