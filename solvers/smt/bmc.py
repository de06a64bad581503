"""Bounded model checking: is there a run that goes wrong within 0 steps, 1 step, 2 steps, and so on?

The first counterexample found is a shortest one. The search is a proof only if it is `complete`: no run is longer than
the depth reached, and all the code was compiled.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import z3

from ...compiler.ir import terms
from ...compiler.ir.evaluate import Evaluator
from ...compiler.ir.terms import Term, Truth
from ...compiler.symbolic.core.concretise import concrete
from ...compiler.transition_system import Transition
from ...interpreter.trace import Script
from .minimize_model import simplest
from .safety_problem import Problem, finishes
from .solver import WATCHDOG, GaveUp, Irrational, Session, value_in


@dataclass
class Search:
    cleared: int = -1  # no run of up to this many steps goes wrong
    complete: bool = False  # and there is no longer run
    script: Script | None = None
    constants: dict[str, Any] = field(default_factory=dict)
    irrational: float | None = None  # about the value that a failing run needs, if that is no fraction


class _Unrolling:
    def __init__(self, problem: Problem, session: Session) -> None:
        self.problem, self.session = problem, session
        self.solver = session.solver()
        self.solver.add(session.bounds(problem.constants))
        self.copies: dict[Term, Any] = {}  # of the latest state's variables, and of the next step's draws
        self.drawn: list[dict[Term, Any]] = []

    def now(self, formula: Any) -> Any:
        return (
            z3.substitute(formula, *((self.session(v), copy) for v, copy in self.copies.items()))
            if self.copies
            else formula
        )

    def require(self, condition: Truth) -> None:
        self.solver.add(self.now(self.session(condition)))

    def _copy(self, variables: list[Term], prefix: str) -> dict[Term, Any]:
        made = {v: self.session.unknown(v, f"{prefix}{len(self.drawn)}_{k}") for k, v in enumerate(variables)}
        self.copies |= made
        self.solver.add(self.now(self.session.all_of(self.session.bounds(variables))))
        return made

    def begin(self, transition: Transition) -> None:
        self.drawn.append(self._copy([v for draw in transition.draws for v in draw.pick.variables], "d"))
        self.require(transition.legal)

    def finish(self, transition: Transition) -> None:
        self.require(finishes(transition))
        session, row = self.session, transition.row
        values = [self.now(session.scaled(x, v.den)) for v, x in row.items()]
        self.solver.add([copy == x for copy, x in zip(self._copy(list(row), "s").values(), values, strict=True)])

    def find(self, *formulas: Any) -> Any:
        self.solver.push()
        try:
            self.solver.add(formulas)
            return self.session.check(self.solver)
        finally:
            self.solver.pop()

    def run_to(self, condition: Truth, search: Search) -> bool:
        """Whether the condition can hold now. If so, `search` gets the run."""
        wanted = self.now(self.session(condition))
        model = None if condition is False else self.find(wanted)
        if model is None:
            return False
        problem, session = self.problem, self.session
        unknowns = [(session(v), v) for v in problem.constants]
        unknowns += [(copy, v) for copies in self.drawn for v, copy in copies.items()]
        session.refill(0.2)
        model = simplest(lambda *more: self.find(wanted, *more), model, unknowns)
        fixed = session.values(model, problem.constants)
        picks = problem.compiled_game.constants or {}
        search.constants = {label: concrete(pick.value, Evaluator(fixed)) for label, pick in picks.items()}
        drawn = [{v: value_in(model, copy, v) for v, copy in copies.items()} for copies in self.drawn]
        search.script = problem.script_of(fixed, drawn)
        return True


def search(
    problem: Problem, depth: int, effort: float, progress: Callable[[str], None], seconds: int = WATCHDOG
) -> Search:
    found, unrolling = Search(), _Unrolling(problem, Session(effort, seconds=seconds))
    covered = not problem.cuts and problem.cut_state is False
    try:
        for k in range(depth + 1):
            progress(f"Z3, step {k}")
            transition = problem.step if k else problem.start
            unrolling.begin(transition)
            if unrolling.run_to(problem.bad_step if k else problem.bad_start, found):
                break
            unrolling.finish(transition)
            if unrolling.run_to(problem.bad_state, found):
                break
            found.cleared = k
            unrolling.require(terms.not_(terms.or_(problem.over, problem.cut_state)))
            if unrolling.find() is None:
                found.complete = covered
                break
    except GaveUp as reason:
        found.script, found.irrational = None, reason.near if isinstance(reason, Irrational) else None
    return found
