"""Deciding any claim, by handing its parts to the engines and putting their findings together."""

import operator
from dataclasses import replace
from fractions import Fraction

from ..language.claims import Both, CanForce, Claim, Comparison, Fact, Figure, Invariant, Measure, Not
from ..language.exact import number_text
from .exhaustive.values import NoFigure
from .goals import decide_forcing, measure_name, work_out
from .inquiry import Crash, Finding, Inquiry, Status
from .invariants import decide_invariant, look_for_crashes
from .results import Example
from .telling import name_of, plain

_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_OPPOSITES = {Status.LIKELY: Status.UNLIKELY, Status.UNLIKELY: Status.LIKELY}
# In a conjunction, the first of these that either side has is the outcome.
_WEAKEST_FIRST = (Status.FALSE, Status.VACUOUS, Status.UNLIKELY, Status.UNKNOWN, Status.LIKELY, Status.TRUE)


def decide(claim: Claim, inquiry: Inquiry, negated: bool = False) -> Finding:
    match claim:
        case Fact():
            return Finding(Status.TRUE) if claim.holds else Finding(Status.FALSE, Example("a plain condition is false"))
        case Not():
            return _negation(decide(claim.claim, inquiry, not negated), claim.claim)
        case Both():
            return conjunction([decide(part, inquiry, negated) for part in (claim.first, claim.second)])
        case Invariant():
            try:
                finding = decide_invariant(claim, inquiry)
            except Crash as crash:
                crash.foreseen = crash.stuck and claim.kind == "never_stuck" and not negated
                raise
            if negated and finding.status is Status.FALSE:
                look_for_crashes(claim.lineup, inquiry)
            return finding
        case CanForce():
            return decide_forcing(claim, inquiry).finding
    assert isinstance(claim, Comparison)
    return _comparison(claim, inquiry)


def conjunction(findings: list[Finding]) -> Finding:
    weakest = min(findings, key=lambda finding: _WEAKEST_FIRST.index(finding.status))
    if weakest.status is Status.TRUE:
        return Finding(Status.TRUE, witnesses=tuple(w for finding in findings for w in finding.witnesses))
    return weakest


def _negation(finding: Finding, claim: Claim) -> Finding:
    if finding.status is Status.FALSE:
        example = finding.example
        return Finding(Status.TRUE, witnesses=(example,) if example and example.steps else ())
    if finding.status is not Status.TRUE:
        return replace(finding, status=_OPPOSITES.get(finding.status, finding.status))
    if isinstance(claim, Invariant) and claim.kind == "never":
        return Finding(Status.FALSE, Example(f"no reachable state has {name_of(claim.condition)}"))
    return Finding(Status.FALSE, finding.witnesses[0] if finding.witnesses else Example("the opposite was proved"))


def _comparison(claim: Comparison, inquiry: Inquiry) -> Finding:
    try:
        left, right = _value(claim.left, inquiry), _value(claim.right, inquiry)
    except NoFigure as gap:
        return Finding(Status.UNKNOWN, why=str(gap))
    if _OPERATORS[claim.operator](left, right):
        return Finding(Status.TRUE)
    sides = [(_text(side), plain(value)) for side, value in ((claim.left, left), (claim.right, right)) if side.measures]
    reason = f"{_text(claim.left)} {claim.operator} {_text(claim.right)} is false"
    return Finding(Status.FALSE, Example(reason, compared=sides, engine="exhaustive"))


def _value(figure: Figure, inquiry: Inquiry) -> Fraction:
    total = Fraction(figure.constant)
    for sign, measure in figure.measures:
        if measure not in inquiry.cache:
            inquiry.cache[measure] = work_out(measure, inquiry)[0]
            _list_figures(inquiry)
        total += sign * inquiry.cache[measure].exact
    return total


def _list_figures(inquiry: Inquiry) -> None:
    """The figures so far. Where they are of games with different settings, each names its game."""
    worked_out = {measure: figure for measure, figure in inquiry.cache.items() if isinstance(measure, Measure)}
    games = {measure: plain(measure.lineup.game) for measure in worked_out}
    several = len(set(games.values())) > 1
    inquiry.figures[:] = [replace(f, name=f"{f.name} in {games[m]}") if several else f for m, f in worked_out.items()]


def _text(figure: Figure) -> str:
    terms = [(sign, measure_name(measure)) for sign, measure in figure.measures]
    if figure.constant or not terms:
        terms.append((1 if figure.constant >= 0 else -1, number_text(abs(Fraction(figure.constant)))))
    return " ".join(f"{'+' if sign > 0 else '-'} {text}" for sign, text in terms).removeprefix("+ ")
