"""Proving that a block of draws repeats for ever and gains each time, by finding a recurrent set with Z3.

A recurrent set contains the loop's first state, and from each of its states the round gains and ends in the set again.
It is either a line of states, or a conjunction of facts that Houdini proves inductive.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ....compiler.ir import terms
from ....compiler.ir.evaluate import Evaluator, in_order, substitute
from ....compiler.ir.terms import Term, Truth, Value
from ....compiler.symbolic.choice_variables import evaluator_at, variables_of
from ....compiler.symbolic.core.concretise import concrete
from ....interpreter.trace import Script
from ...base.context import Disagreement
from ...smt import candidate_invariants
from ...smt.candidate_invariants import Rows
from ...smt.houdini import is_possible, preserved
from ...smt.solver import Session
from .holdings import CompiledHoldings

_MAX_TERMS = 100_000  # of a whole round
_MAX_COMPARISONS = 200


@dataclass
class Round:
    """One time through a block, from any state. If it `gains`, it makes those very draws, gains, and leads to `row`.

    It is `steady` if it gains just what the sampled round did.
    """

    gains: Truth
    steady: Truth
    row: dict[Term, Value]


def round_of(compiled: CompiledHoldings, constants: dict[str, Any], block: Script, rows: Rows) -> Round | None:
    """The round that CPython played from the first of the rows to the second, or None if it is not compiled."""
    system = compiled.system
    if len(block) * len(in_order([compiled.moves, *system.step.row.values()])) > _MAX_TERMS:
        return None
    at = evaluator_at(system.constants, constants)
    fixed = {variable: at(variable) for variable in variables_of(system.constants.values())}
    row: dict[Term, Value] = {variable: variable for variable in system.variables}
    sampled, needs = rows[0], list[Truth]()
    for values in block:
        evaluate = Evaluator(fixed | sampled)
        if not evaluate(need := terms.and_(_bind_draws(compiled, values, evaluate), compiled.moves)):
            return None
        drawn = {variable: evaluate(variable) for variable in variables_of(draw.pick for draw in system.step.draws)}
        need, *after = substitute([need, *system.step.row.values()], fixed | drawn | row)
        needs.append(need)
        row = dict(zip(system.step.row, after, strict=True))
        sampled = {variable: evaluate(value) for variable, value in system.step.row.items()}
    if sampled != rows[1]:
        raise Disagreement("CPython and the compiled rules end a round of a loop in different states")
    rises = list(map(terms.sub, substitute(compiled.held, row), compiled.held))
    steady = terms.all_of(terms.eq(rise, Evaluator(rows[0])(rise)) for rise in rises)
    return Round(terms.all_of((*needs, compiled.gain_between({}, row))), steady, row)


def _bind_draws(compiled: CompiledHoldings, values: list[Any], evaluate: Evaluator) -> Truth:
    """Give the step's draws these values. The result says that the same draws are made, and have the same values."""
    same, left = list[Truth](), values[::-1]

    def pinned(term: Value) -> Any:
        same.append(terms.eq(term, evaluate(term)))
        return evaluate(term)

    for draw in compiled.system.step.draws:
        if pinned(draw.when):
            if not left:
                return False
            evaluate.values |= draw.pick.locate(left[-1], evaluate)
            within = all(variable.lo <= evaluate(variable) <= variable.hi for variable in draw.pick.variables)
            if not within or concrete(draw.pick.value, pinned) != left.pop():
                return False
    return not left and terms.all_of(same)


@dataclass
class Extrapolation:
    """This many `rounds` gain, or all if None, each moving the state by the same amounts. They end at `row`."""

    rounds: int | None
    steady: bool
    row: dict[Term, Any]


def extrapolate(session: Session, one: Round, rows: Rows) -> Extrapolation:
    """Ask, for every k at once, whether the round leads from s + k * delta to s + (k + 1) * delta."""

    def after(k: Any) -> dict[Term, Any]:
        return {v: x if v.sort == "bool" else terms.add(x, terms.mul(k, rows[1][v] - x)) for v, x in rows[0].items()}

    k = terms.variable("int", lo=0)
    gains, steady, *row = substitute([one.gains, one.steady, *one.row.values()], after(k))
    then = after(terms.add(k, 1))
    deviates = terms.not_(terms.all_of((gains, *(terms.eq(x, then[v]) for v, x in zip(one.row, row, strict=True)))))
    session(k)
    if (model := session.find(session(deviates))) is None:
        return Extrapolation(None, not is_possible(session, terms.not_(steady)), {})
    low, high = 0, session.values(model, [k])[k]
    middle = high - 1  # Z3 often gives the first k, or else one that is far too high.
    while low < high:
        if (model := session.find(session(terms.and_(deviates, terms.le(k, middle))))) is None:
            low = middle + 1
        else:
            high = session.values(model, [k])[k]
        middle = min((low + high) // 2, 16 * (low + 1))
    return Extrapolation(low, False, after(low))


def find_recurrent_set(session: Session, one: Round, rows: Rows) -> list[Truth] | None:
    """Facts that hold at the first row, that make the round gain, and that hold again after it."""
    samples = [Evaluator(row) for row in rows]
    facts = [fact for fact in dict.fromkeys(_candidates(one, rows)) if all(evaluate(fact) for evaluate in samples)]
    kept = preserved(session, one.gains, facts, one.row)
    return kept if any(fact is one.gains for fact in kept) else None


def _candidates(one: Round, rows: Rows) -> Iterator[Truth]:
    yield from (one.gains, one.steady)
    for variable, first in rows[0].items():
        yield terms.eq(variable, first)
        if variable.sort == "bool":
            continue
        after, seen = one.row[variable], [row[variable] for row in rows]
        for low, high in ((min(seen), variable), (variable, max(seen)), (0, variable), (variable, 0)):
            yield terms.le(low, high)
        yield from (terms.le(variable, after), terms.le(after, variable))
        if variable.sort == "int" and (stride := math.gcd(*(x - first for x in seen))) > 1:
            yield terms.eq(terms.mod(variable, stride), first % stride)
    yield from candidate_invariants.equalities(rows)
    yield from candidate_invariants.relations(rows)
    comparisons = [term for term in in_order([one.gains, *one.row.values()]) if term.op in ("le", "eq")]
    for comparison in comparisons[:_MAX_COMPARISONS]:
        yield from (comparison, terms.not_(comparison))
