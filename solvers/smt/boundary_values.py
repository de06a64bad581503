"""Boundary value analysis: Z3 finds values that put a comparison or a rounding exactly on its boundary.

Most boundaries are products of several unknowns, which Z3 solves poorly. So the search starts from a run with simple
values, and solves for one unknown at a time.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import islice, product
from random import Random
from typing import Any, NamedTuple, TypeVar

from ...compiler.ir import terms
from ...compiler.ir.evaluate import Evaluator, default_of, substitute
from ...compiler.ir.terms import Term, Truth, Value
from ...compiler.symbolic.core.concretise import concrete
from ...interpreter.random_values import Drawer
from ...interpreter.trace import Script
from ..base.context import CheckContext
from .safety_problem import Problem, finishes
from .solver import GaveUp, Session

_CENTS = 100  # A number that is solved for has two decimals at most, as one that somebody typed would.
_SIZES = (10, 1000, 10**6, 10**9)
_BASE_RUNS, _STEPS_AHEAD = 80, 4
WIDE = 20  # a draw with fewer values than this is left to random runs

K = TypeVar("K")
Values = dict[Term, Any]


class BaseRun(NamedTuple):
    """A run's constants and draws, with one wide `variable` to solve for, and the `first` step that it affects."""

    fixed: Values
    drawn: list[Values]
    first: int
    variable: Term


def plain_drawer(context: CheckContext) -> Drawer:
    """A drawer that mostly picks the simplest values, so that the equations to solve have round numbers."""
    random = Random(context.options.seed)

    def integer(lo: int, hi: int) -> int:
        if hi - lo <= 3 or random.random() < 0.15:
            return random.randint(lo, hi)
        return max(lo, min(hi, 0))

    return Drawer(integer, context.purity_scan)


def typed(variable: Term) -> tuple[Term, Value]:
    """An integer unknown, and `variable` in terms of it. A real is limited to two decimals, as a person would type."""
    if variable.sort != "real":
        return variable, variable
    cents = terms.variable("int")
    return cents, terms.mul(cents, Fraction(1, _CENTS))


def solutions(session: Session, condition: Truth, free: dict[Term, tuple[Term, Value]], each: int) -> Iterator[Values]:
    """Values that satisfy the condition: up to `each` for every order of magnitude, whole numbers first."""
    values = [value for _, value in free.values()]
    within = [
        terms.le(*pair)
        for variable, (_, value) in free.items()
        for pair in ((variable.lo, value), (value, variable.hi))
        if variable.sort == "real" and not any(isinstance(end, float) for end in pair)
    ]
    numbers = [value for value in values if terms.sort_of(value) != "bool"]
    whole = terms.all_of(terms.eq(terms.floor(value), value) for value in numbers)
    unknowns, wanted = [unknown for unknown, _ in free.values()], terms.all_of((condition, *within))
    if wanted is False:
        return
    for unknown in unknowns:
        session(unknown)
    session.refill()
    facts = [session(wanted)]
    with suppress(GaveUp):
        for grid, size in product(dict.fromkeys((whole, True)), _SIZES) if session.find(*facts) is not None else ():
            near = session(terms.all_of((grid, *(terms.between(-size, value, size) for value in numbers))))
            for _ in range(each):
                if (model := session.find(near, *facts)) is None:
                    break
                found = session.values(model, unknowns)
                facts.append(session(terms.not_(terms.all_of(terms.eq(u, value) for u, value in found.items()))))
                yield dict(zip(free, map(Evaluator(found), values), strict=True))


def base_runs(problem: Problem) -> Iterator[BaseRun]:
    compiled_game, drawer = problem.compiled_game, plain_drawer(problem.compiled_game.context)
    system = compiled_game.system()
    assert system is not None
    for _ in range(_BASE_RUNS):
        run = drawer.run(compiled_game.bound_game, 2 * _STEPS_AHEAD)
        steps = [compiled_game.evaluator_of(system, run, k) for k in range(len(run.moves))]
        drawn = [{v: evaluate(v) for d in move.draws for v in d.pick.variables} for move, evaluate in steps]
        fixed = {variable: steps[0][1](variable) for variable in problem.constants} if steps else {}
        yield from (BaseRun(fixed, drawn, 0, variable) for variable in fixed)
        for k, (transition, evaluate) in enumerate(steps):
            for draw in transition.draws:
                span = draw.pick.span
                if evaluate(draw.when) and (span is None or evaluate(span[1]) - evaluate(span[0]) > WIDE):
                    yield from (BaseRun(fixed, drawn, k, variable) for variable in draw.pick.variables)


def runs_to_boundaries(
    problem: Problem,
    base: BaseRun,
    watched: tuple[list[Any], list[Any]],
    boundaries_in: Callable[[int, list[Any]], Iterable[tuple[K, Truth]]],
) -> Iterator[tuple[K, dict[str, Any], Script]]:
    """Runs that differ from the base run in one value, and meet a boundary soon after it.

    `watched` has terms of the start and of a step. `boundaries_in` is given the number of each step, and those terms
    with the run so far substituted into them.
    """
    fixed, drawn, first, variable = base
    free, session = {variable: typed(variable)}, None
    defaults = {v: default_of(v) for draw in problem.step.draws for v in draw.pick.variables}
    drawn, row = [*drawn, *[defaults] * _STEPS_AHEAD][: first + _STEPS_AHEAD], dict[Term, Any]()
    path_condition: Truth = True
    for k, values in enumerate(drawn):
        transition, observed = problem.step if k else problem.start, watched[k > 0]
        given = fixed | row | values | ({variable: free[variable][1]} if k == first or variable in fixed else {})
        going = terms.not_(problem.over) if k else True
        roots = [going, transition.legal, finishes(transition), *observed, *transition.row.values()]
        goes_on, is_legal, finished, *rest = substitute(roots, given)
        for label, boundary in boundaries_in(k, rest[: len(observed)]):
            if isinstance(boundary, Term):
                session = session or Session(problem.compiled_game.context.options.z3_effort / 100)
                for found in islice(solutions(session, terms.all_of((path_condition, is_legal, boundary)), free, 1), 2):
                    point = fixed | (found if variable in fixed else {})
                    draws = [each | (found if j == first else {}) for j, each in enumerate(drawn[: k + 1])]
                    picks = problem.compiled_game.constants or {}
                    constants = {name: concrete(pick.value, Evaluator(point)) for name, pick in picks.items()}
                    yield label, constants, problem.script_of(point, draws)
        row = dict(zip(transition.row, rest[len(observed) :], strict=True))
        if (path_condition := terms.all_of((path_condition, goes_on, is_legal, finished))) is False:
            return
