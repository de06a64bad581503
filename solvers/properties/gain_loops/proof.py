"""Proving that there is no gain loop, by invariants and ranking functions that Z3 synthesises.

A gain loop is an infinite run. The proof refines a condition that every step of such a run must satisfy from some point
on, until no step does, or until those steps cannot raise a total in which every holding has a positive weight.

A *measure* is a number computed from the state. Its denominator is known, so it cannot converge by ever smaller
changes.
"""

from contextlib import suppress
from dataclasses import dataclass

from ....compiler.ir import terms
from ....compiler.ir.evaluate import Evaluator, in_order, substitute
from ....compiler.ir.terms import Amount, Term, Truth
from ....compiler.symbolic.choice_variables import variables_of
from ....language.claims import Invariant
from ....language.monitors import NeverStuck
from ...smt.candidate_invariants import candidate_sets
from ...smt.houdini import far_beyond, implied, is_possible, preserved
from ...smt.safety_problem import finishes, problem_for
from ...smt.solver import GaveUp, Session
from .holdings import CompiledHoldings
from .ranking_function import WeightSynthesis, weighted

_FEW_VALUES = 16  # of a field, for each to be taken as a case of its own
_MAX_REFINEMENTS = 60


@dataclass
class Proof:
    """If `weights` are given, no step at all raises the total of the holdings under them."""

    weights: list[int] | None = None
    ends: bool = False  # whether it shows that every run ends


def prove(compiled: CompiledHoldings, effort: int) -> Proof | None:
    problem = problem_for(Invariant(compiled.compiled_game.bound_game, NeverStuck()), compiled.compiled_game)
    assert problem is not None
    far = far_beyond([compiled.moves, *compiled.held, *problem.step.row.values(), *problem.start.row.values()])
    numbers = [*(v for v in compiled.system.variables if v.sort != "bool"), *compiled.held]
    bounded = (terms.le(terms.mul(number, sign), far) for number in numbers for sign in (1, -1))
    for candidates in candidate_sets(problem, bounded):
        session = Session(effort, name_products=True)
        with suppress(GaveUp):
            steps = _steps(session, compiled, candidates)
            if steps is not None and (proof := _RankingProof(session, compiled, far).prove(steps)):
                return proof
    for reason in problem.cuts:
        compiled.compiled_game.context.note_uncompiled(reason)
    return None


def _steps(session: Session, compiled: CompiledHoldings, candidates: list[Truth]) -> Truth | None:
    """What is true of every step of an infinite run; or None if a run may reach code that was not compiled."""
    start, step, over = compiled.system.start, compiled.system.step, compiled.system.over
    facts = [
        terms.or_(terms.not_(compiled.goes_on), candidate)
        for candidate in dict.fromkeys(candidates)
        if candidate is not True
    ]
    facts = [facts[k] for k in implied(session, terms.and_(start.legal, finishes(start)), substitute(facts, start.row))]
    known = terms.and_(compiled.goes_on, terms.all_of(preserved(session, compiled.moves, facts, step.row)))
    uncovered = terms.or_(over.abnormal.cut, terms.and_(finishes(over), terms.not_(compiled.readable)))
    for transition, given in ((start, True), (step, known)):
        leaves = terms.and_(finishes(transition), substitute([uncovered], transition.row)[0])
        if is_possible(session, given, transition.legal, terms.or_(transition.abnormal.cut, leaves)):
            return None
    return terms.all_of((known, compiled.moves, *substitute([known], step.row)))


def _measure(value: Amount) -> Amount:
    if isinstance(value, Term) and value.sort == "bool":
        count: Amount = terms.ite(value, 1, 0)
        return count
    return terms.floor(value) if terms.denominator(value) is None else value


class _RankingProof:
    def __init__(self, session: Session, compiled: CompiledHoldings, far: int) -> None:
        self.session, self.compiled, self.far = session, compiled, far
        self.row, self.held = compiled.system.step.row, compiled.held
        parts = (*compiled.system.variables, *self.held, *variables_of(compiled.system.constants.values()))
        self.measures = [m for m in dict.fromkeys(map(_measure, parts)) if isinstance(m, Term)]
        self.signed = [terms.mul(measure, sign) for measure in self.measures for sign in (1, -1)]
        self.refinements = 0

    def _next(self, value: Amount) -> Amount:
        after: Amount = substitute([value], self.row)[0]
        return after

    def prove(self, steps: Truth) -> Proof | None:
        if weights := WeightSynthesis(self.session, steps, self.row, self.held).find_weights([1] * len(self.held)):
            return Proof(weights)
        if not is_possible(self.session, steps := self._stabilise(steps)):
            return Proof(ends=True)
        return Proof() if self._cannot_gain(steps) else None

    def _stabilise(self, steps: Truth) -> Truth:
        """Add that each measure that never falls eventually stops changing, or stays above any given bound."""
        waiting = self.signed
        while True:
            rising = implied(self.session, steps, list(map(terms.le, waiting, substitute(waiting, self.row))))
            if not rising:
                return steps
            for measure in (waiting[k] for k in rising):
                stays = terms.eq(measure, self._next(measure))
                steps = terms.and_(steps, terms.or_(stays, terms.lt(self.far, measure)))
            waiting = [measure for k, measure in enumerate(waiting) if k not in rising]

    def _cannot_gain(self, steps: Truth) -> bool:
        """Whether no gain loop can consist only of these steps."""
        self.refinements += 1
        if self.refinements > _MAX_REFINEMENTS:
            raise GaveUp
        # If the total never rises, each round that gains must lower its reserves, which can happen only so often.
        reserves = self._reserves(steps)
        amounts = [*self.held, *reserves]
        synthesis = WeightSynthesis(self.session, steps, self.row, amounts)
        if synthesis.find_weights([1] * len(self.held) + [0] * len(reserves)):
            return True
        # A total of measures that never rises, and has a floor at the end of each round, stops changing.
        if weights := synthesis.find_weights(
            [None if terms.denominator(t) is None else 0 for t in amounts], falling=True
        ):
            cases: list[Truth] | None = [terms.eq(weighted(synthesis.changes, weights), 0)]
        else:
            cases = self._cases(steps)
        return cases is not None and all(self._cannot_gain(self._stabilise(terms.and_(steps, case))) for case in cases)

    def _reserves(self, steps: Truth) -> list[Amount]:
        """Measures with a lower bound: a stock, the distance to a cap, and whether a field has a certain value."""
        others = [measure for measure in self.signed if not any(measure is held for held in self.held)]
        floored = [others[k] for k in implied(self.session, steps, [terms.le(-self.far, m) for m in others])]
        fields = [v for v in self.row if v.sort == "int" and not any(v is held for held in self.held)]
        tests = [
            terms.eq(v, k) for v in fields if 1 < v.hi - v.lo < _FEW_VALUES for k in range(int(v.lo), int(v.hi) + 1)
        ]
        for term in in_order([self.compiled.moves, *self.row.values()]):
            if term.op in ("eq", "le") and all(not isinstance(arg, Term) or arg in fields for arg in term.args):
                tests += [term, terms.not_(term)]
        return [*floored, *(terms.ite(test, 1, 0) for test in dict.fromkeys(tests))]

    def _cases(self, steps: Truth) -> list[Truth] | None:
        """A measure that no step changes keeps one value. Where it has few, each is a case with its own weights."""
        session = self.session
        for k in implied(session, steps, [terms.eq(measure, self._next(measure)) for measure in self.measures]):
            measure, cases = self.measures[k], list[Truth]()
            session(measure)
            while len(cases) <= _FEW_VALUES:
                if (model := session.find(session(terms.and_(steps, terms.not_(terms.any_of(cases)))))) is None:
                    break
                cases.append(terms.eq(measure, Evaluator(session.values(model, session.variables))(measure)))
            if 1 < len(cases) <= _FEW_VALUES:
                return cases
        return None
