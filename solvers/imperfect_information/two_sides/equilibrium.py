"""The value of a two-sided acyclic game: candidate plans from HiGHS or CFR+, certified by exact best responses."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

import numpy as np

from ....results.types import Estimate
from ...native.structs import Doubles
from ..solution import InformationSet, Solution
from .cfr import Cfr
from .double_oracle import double_oracle
from .linear_program import LinearProgram
from .plan_controller import PlanController
from .sequence_form import Numbers, SequenceForm, whole_numbers

MAX_LP_SEQUENCES = 8_000  # of both sides together, for one linear program of the whole game
MAX_LP_WORK = 3_000_000_000  # pivots times rows and columns, over all the linear programs of a game
MAX_BASIS_SEQUENCES = 20_000  # for solving the optimal basis exactly, unless the caller insists
MAX_CFR_WORK = 20_000_000_000  # runs and sequences, times iterations
FIRST_ITERATIONS = 100  # of CFR+, to choose the options that the double oracle starts with
CFR_GAP = 1e-4  # as a share of the payoffs' range
_DENOMINATORS = (10**4, 10**7)


class _Certificate:
    """The best plan so far for each side, and what it guarantees."""

    def __init__(self, form: SequenceForm) -> None:
        self.form = form
        self.best: dict[int, tuple[Fraction, Numbers]] = {}

    @property
    def value(self) -> Estimate:
        return Estimate(self.best[0][0], self.best[1][0])

    @property
    def is_closed(self) -> bool:
        return len(self.best) == 2 and self.value.exact is not None

    def offer(self, plans: Sequence[Numbers]) -> None:
        for side, plan in enumerate(plans):
            if self.form.sides[side].is_plan(plan):
                value = self.form.guarantee(side, plan)
                if side not in self.best or (value < self.best[side][0] if side else value > self.best[side][0]):
                    self.best[side] = value, plan

    def offer_rounded(self, plans: Sequence[Doubles]) -> None:
        self.offer([side.whole_plan(plan) for side, plan in zip(self.form.sides, plans, strict=True)])


def _simple_fractions(plan: Doubles, denominator: int) -> Numbers:
    values, inverse = np.unique(np.round(plan, 13), return_inverse=True)
    return whole_numbers([Fraction(value).limit_denominator(denominator) for value in values.tolist()])[0][inverse]


def solve_two_sides(
    form: SequenceForm, players: Sequence[Sequence[int]], insists: bool, progress: Callable[[str], None]
) -> Solution:
    certificate, sequences = _Certificate(form), sum(side.count for side in form.sides)
    program = LinearProgram(form) if sequences <= MAX_LP_SEQUENCES else None
    if program and (plans := program.solve(MAX_LP_WORK)):
        _offer_vertex(certificate, program, plans, insists, list)
    else:
        cfr, iterations = Cfr(form), MAX_CFR_WORK // (len(form.term) + 4 * sequences)
        progress("CFR+")
        if found := double_oracle(form, cfr.run(FIRST_ITERATIONS), MAX_LP_WORK, progress):
            game, plans = found
            _offer_vertex(certificate, game.program, plans, insists, game.extend)
        else:
            certificate.offer_rounded(_run_cfr(cfr, iterations, progress))
    size, best = sum(len(side.parent) for side in form.sides), [certificate.best[side][1] for side in (0, 1)]
    return Solution(certificate.value, size, lambda: _strategy(form, best), lambda: PlanController(form, players, best))


def _offer_vertex(
    certificate: _Certificate,
    program: LinearProgram,
    plans: Sequence[Doubles],
    insists: bool,
    extend: Callable[[Sequence[Numbers]], list[Numbers]],
) -> None:
    """Try exact forms of a linear program's solution, cheapest first. `extend` makes them plans of the whole game."""
    sides = program.form.sides

    def candidates() -> Iterator[list[Numbers]]:
        for denominator in _DENOMINATORS:
            yield [_simple_fractions(plan, denominator) for plan in plans]
        is_affordable = insists or sides[0].count + sides[1].count <= MAX_BASIS_SEQUENCES
        if is_affordable and (vertex := program.solve_basis()):
            yield [whole_numbers(plan)[0] for plan in vertex]
        yield [side.whole_plan(plan) for side, plan in zip(sides, plans, strict=True)]

    for candidate in candidates():
        if any(side.is_plan(plan) for side, plan in zip(sides, candidate, strict=True)):
            certificate.offer(extend(candidate))
        if certificate.is_closed:
            return


def _run_cfr(cfr: Cfr, iterations: int, progress: Callable[[str], None]) -> tuple[Doubles, Doubles]:
    form, payoffs = cfr.form, [payoff for _, payoff in cfr.form.terms]
    while True:
        plans = cfr.run(25)
        gap = sum(form.sides[side].maximise(form.gains(side, plans[1 - side]))[0] for side in (0, 1))
        progress(f"CFR+, within {gap:.2g}")
        if gap <= CFR_GAP * (max(payoffs) - min(payoffs)) or cfr.iterations >= iterations:
            return plans


def _strategy(form: SequenceForm, plans: list[Numbers]) -> Iterator[InformationSet]:
    sides = (_information_sets(form, side, plans[side], plans[1 - side]) for side in (0, 1))
    return heapq.merge(*sides, key=lambda each: -each.reach)


def _information_sets(form: SequenceForm, side: int, own: Numbers, opposing: Numbers) -> Iterator[InformationSet]:
    """Those that the plans reach, the likeliest first."""
    treeplex, (odds, odds_scale) = form.sides[side], whole_numbers([odds for odds, _ in form.terms])
    # Luck and the other side reach an information set as often whichever option is then taken.
    reach, whole = treeplex.maximise(form.exact_totals(side, opposing, odds))[treeplex.first], odds_scale * opposing[0]
    weights = own[treeplex.parent] * reach
    reached, (payoffs, scale) = np.flatnonzero(weights), form.best_response(side, opposing)
    for k in reached[np.argsort(-weights[reached], kind="stable")].tolist():
        options, parent = range(treeplex.first[k], treeplex.first[k] + treeplex.size[k]), int(treeplex.parent[k])
        shares = [Fraction(own[s], own[parent]) for s in options]
        values = [Fraction(payoffs[s] * whole, scale * reach[k]) for s in options]
        likelihood = Fraction(weights[k], whole * own[0])
        yield InformationSet(int(treeplex.observation[k]), treeplex.history(parent), likelihood, shares, values)
