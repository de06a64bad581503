"""Asking Z3 for a run that ends in a likely gain loop, for loops that need values which no search would try.

A second copy of the state joins the run where the loop starts. It stands where very many rounds would lead, if each
changed the state as the first does. The same draws must gain there too, which rules out most gains that run out.
"""

from dataclasses import replace

from ...compiler import graph
from ...compiler.draws import Draw
from ...compiler.evaluation import default_of, substitute
from ...compiler.graph import Term, Value
from ...compiler.picks import Pick
from ...compiler.programs import Transition
from ..smt.problem import Problem
from .closure import far_beyond
from .holdings import Economy

_CYCLES = 720_720  # a multiple of every short period, so that the far round falls in the same phase as the second


def looping(economy: Economy) -> Problem:
    """The problem whose counterexamples end with the first round of a likely loop."""
    system, step = economy.system, economy.system.step
    variables = system.variables

    def copies() -> dict[Term, Term]:
        return {v: graph.variable(v.sort, v.lo, v.hi, v.den) for v in variables}

    mark, far_mark, far, guess = copies(), copies(), copies(), copies()
    inside, begins = graph.variable("bool"), graph.variable("bool")
    far_now = {v: graph.ite(inside, far[v], guess[v]) for v in variables}
    far_moves, *far_next = substitute([economy.moves, *(step.row[v] for v in variables)], far_now)
    row: dict[Term, Value] = {inside: graph.or_(inside, begins)}
    for v, value in zip(variables, far_next, strict=True):
        row[mark[v]] = graph.ite(inside, mark[v], v)
        row[far_mark[v]] = graph.ite(inside, far_mark[v], guess[v])
        row[far[v]] = graph.ite(graph.or_(inside, begins), value, default_of(v))
    hidden = Draw("any", False, Pick(None, [begins, *guess.values()], True, lambda *_: {}))
    strays = graph.and_(graph.or_(inside, begins), graph.not_(far_moves))
    rounds = far_beyond([economy.moves, *step.row.values()]) * _CYCLES + 1
    in_line = graph.all_of(
        graph.and_(graph.eq(v, mark[v]), graph.eq(v, far_mark[v]))
        if v.sort == "bool"
        else graph.eq(far_mark[v], graph.add(mark[v], graph.mul(graph.sub(v, mark[v]), rounds)))
        for v in variables
    )
    gains = (economy.gain_between({**mark}, {}), economy.gain_between({**far_mark}, {**far}))
    return Problem(
        economy.subject,
        replace(system.start, row=system.start.row | {variable: default_of(variable) for variable in row}),
        Transition(
            [*step.draws, hidden], step.row | row, replace(step.trouble, any=graph.or_(step.trouble.any, strays))
        ),
        over=graph.not_(economy.goes_on),
        bad_start=False,
        bad_state=graph.all_of((inside, economy.goes_on, in_line, *gains)),
        bad_step=False,
        cut_state=False,
        cut_step=False,
        reached_state=True,
        reached_step=False,
        cuts=[],
    )
