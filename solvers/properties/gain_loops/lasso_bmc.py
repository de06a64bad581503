"""Bounded model checking for a lasso that gains. It finds loops that need values which no search would try.

A second copy of the state joins the run where the loop starts. It stands where very many rounds would lead, if each
changed the state as the first does. The same draws must gain there too, which rules out most gains that run out.
The result is only a candidate, which `classify_loop` must then prove.
"""

from dataclasses import replace

from ....compiler.ir import terms
from ....compiler.ir.evaluate import default_of, substitute
from ....compiler.ir.terms import Term, Value
from ....compiler.symbolic.choice_variables import Pick
from ....compiler.symbolic_play import Draw
from ....compiler.transition_system import Transition
from ...smt.houdini import far_beyond
from ...smt.safety_problem import Problem
from .holdings import CompiledHoldings

_CYCLES = 720_720  # a multiple of every short period, so that the far round falls in the same phase as the second


def lasso_problem(compiled: CompiledHoldings) -> Problem:
    """The problem whose counterexamples end with the first round of a likely loop."""
    system, step = compiled.system, compiled.system.step
    variables = system.variables

    def copies() -> dict[Term, Term]:
        return {v: terms.variable(v.sort, v.lo, v.hi, v.den) for v in variables}

    mark, far_mark, far, guess = copies(), copies(), copies(), copies()
    inside, begins = terms.variable("bool"), terms.variable("bool")
    far_now = {v: terms.ite(inside, far[v], guess[v]) for v in variables}
    far_moves, *far_next = substitute([compiled.moves, *(step.row[v] for v in variables)], far_now)
    row: dict[Term, Value] = {inside: terms.or_(inside, begins)}
    for v, value in zip(variables, far_next, strict=True):
        row[mark[v]] = terms.ite(inside, mark[v], v)
        row[far_mark[v]] = terms.ite(inside, far_mark[v], guess[v])
        row[far[v]] = terms.ite(terms.or_(inside, begins), value, default_of(v))
    hidden = Draw("any", False, Pick(None, [begins, *guess.values()], True, lambda *_: {}))
    deviates = terms.and_(terms.or_(inside, begins), terms.not_(far_moves))
    rounds = far_beyond([compiled.moves, *step.row.values()]) * _CYCLES + 1
    in_line = terms.all_of(
        terms.and_(terms.eq(v, mark[v]), terms.eq(v, far_mark[v]))
        if v.sort == "bool"
        else terms.eq(far_mark[v], terms.add(mark[v], terms.mul(terms.sub(v, mark[v]), rounds)))
        for v in variables
    )
    gains = (compiled.gain_between({**mark}, {}), compiled.gain_between({**far_mark}, {**far}))
    return Problem(
        compiled.compiled_game,
        replace(system.start, row=system.start.row | {variable: default_of(variable) for variable in row}),
        Transition(
            [*step.draws, hidden], step.row | row, replace(step.abnormal, any=terms.or_(step.abnormal.any, deviates))
        ),
        over=terms.not_(compiled.goes_on),
        bad_start=False,
        bad_state=terms.all_of((inside, compiled.goes_on, in_line, *gains)),
        bad_step=False,
        cut_state=False,
        cut_step=False,
        reached_state=True,
        reached_step=False,
        cuts=[],
    )
