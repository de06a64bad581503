"""From a claim to its checker. `_CHECKERS` has one row for each class of claim."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..language.claims import (
    AlwaysPossible,
    Both,
    CanForce,
    Claim,
    Either,
    Ends,
    Fact,
    GameClaim,
    Invariant,
    LeadsTo,
    Matches,
    Measure,
    NoGainLoop,
    Not,
)
from ..language.figures import Comparison, Conditional, Quantity
from ..language.monitors import Condition
from ..results.reasons import Obstacle
from ..results.types import Example, counted
from .base.context import CheckContext, ClaimResult, Crash, NoFigure, NoMove, Status
from .base.counterexample import name_of
from .players.prepare import prepare_players
from .properties.can_force import decide_forcing
from .properties.comparisons import decide_comparison
from .properties.conformance.check import decide_match
from .properties.gain_loops.check import decide_gains
from .properties.liveness import decide_always_possible, decide_leads_to
from .properties.quantities import label_quantities
from .properties.safety import decide_invariant, look_for_crashes
from .properties.termination import decide_ending
from .sampling.searched_games import searches_in

_SEARCHED = 500  # states to list where each move costs a search, and no proof can come of them
_OPPOSITES = {Status.LIKELY: Status.UNLIKELY, Status.UNLIKELY: Status.LIKELY}
# In a conjunction, the first of these that either side has is the outcome.
_WEAKEST_FIRST = (Status.FALSE, Status.VACUOUS, Status.UNLIKELY, Status.UNKNOWN, Status.LIKELY, Status.TRUE)
_STRONGEST_FIRST = (Status.TRUE, Status.LIKELY, Status.UNKNOWN, Status.UNLIKELY, Status.VACUOUS, Status.FALSE)

Leaf = GameClaim | Measure
_Leaves = Iterator[tuple[Leaf, Invariant | None]]
_Decide = Callable[[Any, CheckContext, bool | None], ClaimResult]


def decide(claim: Claim, context: CheckContext) -> ClaimResult:
    label_quantities(quantities_in(claim), context)
    try:
        for leaf, _ in leaves(claim):
            prepare_players(leaf.bound_game, context)
    except NoFigure as failure:
        return ClaimResult(Status.UNKNOWN, why=failure.reason)
    if not any(searches_in(leaf.bound_game) for leaf, _ in leaves(claim)):
        return _decide(claim, context, True)
    if any(isinstance(leaf, GameClaim) and searches_in(leaf.bound_game) for leaf, _ in leaves(claim)):
        context = replace(context, options=replace(context.options, max_states=context.options.max_states or _SEARCHED))
    try:
        result = _decide(claim, context, True)
    except NoMove as failure:
        return ClaimResult(Status.UNKNOWN, why=failure.reason)
    if result.status is Status.TRUE:
        return ClaimResult(Status.LIKELY, witnesses=result.witnesses, why=Obstacle("tree search"))
    if result.status is Status.LIKELY and not isinstance(claim, Comparison):
        return replace(result, why=Obstacle("tree search"))
    return result


def _decide(claim: Claim, context: CheckContext, must_be: bool | None) -> ClaimResult:
    """`must_be` is as for `leaves`. The result is still that of the claim itself."""
    checker = _CHECKERS[type(claim)]
    result = checker.decide(claim, context, must_be)
    if result.status is Status.TRUE and not (result.finding or must_be):
        return replace(result, finding=checker.describe_proof(claim))
    return result


def quantities_in(claim: Claim) -> list[Quantity]:
    if isinstance(claim, Both | Either):
        return quantities_in(claim.first) + quantities_in(claim.second)
    if isinstance(claim, Not):
        return quantities_in(claim.claim)
    return claim.quantities() if isinstance(claim, Comparison) else []


def leaves(claim: Claim, must_be: bool | None = True) -> _Leaves:
    """Each part of a claim that is about one game, paired with itself if one bad run of it refutes the whole.

    `must_be` is the value that this claim must have for the whole to hold, or None if neither value is required.
    """
    return _CHECKERS[type(claim)].leaves(claim, must_be)


def conjunction(results: list[ClaimResult]) -> ClaimResult:
    weakest = min(results, key=lambda result: (_WEAKEST_FIRST.index(result.status), result.sampled))
    if weakest.status is Status.TRUE:
        return ClaimResult(Status.TRUE, witnesses=tuple(w for result in results for w in result.witnesses))
    return weakest


def _decide_fact(claim: Fact, _context: CheckContext) -> ClaimResult:
    return ClaimResult(Status.TRUE) if claim.holds else ClaimResult(Status.FALSE, Example("a plain condition is false"))


def _decide_both(claim: Both, context: CheckContext, must_be: bool | None) -> ClaimResult:
    results = [_decide(part, context, must_be or None) for part in (claim.first, claim.second)]
    return replace(conjunction(results), finding="; and ".join(result.finding for result in results))


def _decide_either(claim: Either, context: CheckContext, must_be: bool | None) -> ClaimResult:
    """Both sides are decided, since a rule that raises in either refutes the contract."""
    results = [_decide(part, context, False if must_be is False else None) for part in (claim.first, claim.second)]
    strongest = min(results, key=lambda result: _STRONGEST_FIRST.index(result.status))
    if strongest.status is not Status.FALSE:
        return strongest
    examples = [result.example for result in results if result.example]
    shown = max(examples, key=lambda example: bool(example.steps))
    others = (f"; and {'in another run ' * bool(each.steps)}{each.reason}" for each in examples if each is not shown)
    reason = shown.reason + "".join(others)
    return ClaimResult(Status.FALSE, replace(shown, reason=reason), sampled=any(result.sampled for result in results))


def _decide_not(claim: Not, context: CheckContext, must_be: bool | None) -> ClaimResult:
    result = _decide(claim.claim, context, None if must_be is None else not must_be)
    if result.sampled:
        return ClaimResult(Status.LIKELY, why=Obstacle("sampled"))
    if result.status is Status.FALSE:
        example = result.example
        witnesses = (example,) if example and example.steps else ()
        return ClaimResult(Status.TRUE, witnesses=witnesses, finding=example.reason if example else "")
    if result.status is not Status.TRUE:
        return replace(result, status=_OPPOSITES.get(result.status, result.status))
    finding = result.finding or _CHECKERS[type(claim.claim)].describe_proof(claim.claim)
    return ClaimResult(Status.FALSE, result.witnesses[0] if result.witnesses else Example(finding))


def _either_polarity(checker: Callable[[Any, CheckContext], ClaimResult]) -> _Decide:
    return lambda claim, context, _must_be: checker(claim, context)


def _safety(checker: Callable[[Any, CheckContext], ClaimResult]) -> _Decide:
    """A safety checker stops at the first violation. Unless that refutes the whole, crashes must still be sought."""

    def decide_safety(claim: Invariant, context: CheckContext, must_be: bool | None) -> ClaimResult:
        try:
            result = checker(claim, context)
        except Crash as crash:
            crash.foreseen = crash.stuck and claim.monitor.is_about_deadlock and bool(must_be)
            raise
        if not must_be and result.status is Status.FALSE:
            look_for_crashes(claim.bound_game, context)
        return result

    return decide_safety


def _describe_safety_proof(claim: Invariant) -> str:
    return claim.monitor.proof_text.format(
        condition=name_of(claim.function), steps=counted(claim.monitor.step_bound or 0, "step")
    )


def _no_leaves(_claim: Fact, _must_be: bool | None) -> _Leaves:
    yield from ()


def _own_leaf(claim: GameClaim, _must_be: bool | None) -> _Leaves:
    yield claim, None


def _safety_leaf(claim: Invariant, must_be: bool | None) -> _Leaves:
    yield claim, claim if must_be else None


def _leaves_of_not(claim: Not, must_be: bool | None) -> _Leaves:
    return leaves(claim.claim, None if must_be is None else not must_be)


def _leaves_of_both(claim: Both, must_be: bool | None) -> _Leaves:
    for part in (claim.first, claim.second):
        yield from leaves(part, must_be or None)


def _leaves_of_either(claim: Either, must_be: bool | None) -> _Leaves:
    for part in (claim.first, claim.second):
        yield from leaves(part, False if must_be is False else None)


def _leaves_of_comparison(claim: Comparison, _must_be: bool | None) -> _Leaves:
    """Any other quantity stands as measures that call the same functions on the same states."""
    for each in claim.quantities():
        if isinstance(each, Measure):
            yield each, None
            continue
        if isinstance(each, Conditional):
            given: Condition | None = each.given
            own = Measure(each.bound_game, "probability", each.goal)
        else:
            function, given = each.distribution.function, each.distribution.given
            own = Measure(each.bound_game, "mean" if function else "length", function)
        yield own, None
        if given:
            yield Measure(each.bound_game, "probability", given), None


@dataclass(frozen=True)
class _Checker:
    decide: _Decide
    leaves: Callable[[Any, bool | None], _Leaves] = _own_leaf
    describe_proof: Callable[[Any], str] = lambda _: ""


_CHECKERS: dict[type[Claim], _Checker] = {
    Fact: _Checker(_either_polarity(_decide_fact), _no_leaves, lambda _: "a plain condition is true"),
    Not: _Checker(_decide_not, _leaves_of_not),
    Both: _Checker(_decide_both, _leaves_of_both),
    Either: _Checker(_decide_either, _leaves_of_either),
    Comparison: _Checker(_either_polarity(decide_comparison), _leaves_of_comparison),
    Invariant: _Checker(_safety(decide_invariant), _safety_leaf, _describe_safety_proof),
    Matches: _Checker(_safety(decide_match), _safety_leaf, _describe_safety_proof),
    CanForce: _Checker(
        _either_polarity(lambda claim, context: decide_forcing(claim, context).result),
        describe_proof=lambda claim: f"player {claim.by} can make sure of {name_of(claim.goal)}",
    ),
    Ends: _Checker(_either_polarity(decide_ending), describe_proof=lambda _: "the game ends, whatever the players do"),
    NoGainLoop: _Checker(
        _either_polarity(decide_gains),
        describe_proof=lambda claim: f"no loop gains {name_of(claim.holdings)} for ever",
    ),
    AlwaysPossible: _Checker(
        _either_polarity(decide_always_possible),
        describe_proof=lambda claim: f"{name_of(claim.goal)} can be reached from every state before it",
    ),
    LeadsTo: _Checker(
        _either_polarity(decide_leads_to),
        describe_proof=lambda claim: f"{name_of(claim.trigger)} always leads to {name_of(claim.response)}",
    ),
}
