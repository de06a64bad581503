"""Z3's search for inputs and runs that put a comparison or a rounding exactly on its edge.

Most edges are products of several unknowns. So it also takes a plain case, and solves for one unknown at a time.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice, product
from random import Random
from typing import Any

from ...compiler import graph
from ...compiler.evaluation import Evaluator, default_of, in_order, substitute
from ...compiler.graph import Term, Truth, Value
from ...compiler.picks import evaluator_at, variables_of
from ...compiler.programs import compile_promise
from ...compiler.values import Unsupported, concrete
from ...language.claims import Invariant
from ...language.contracts import Contract
from ..drawing import Drawer
from ..inquiry import Inquiry
from ..runs import Script, Trace
from ..smt import bounded
from ..smt.problem import Problem, finishes, problem_for
from ..smt.session import GaveUp, Session
from ..subject import Subject, subject_of
from .plays import Arena
from .taps import Taps

_CENTS = 100  # A number that is solved for has two decimals at most, as one that somebody typed would.
_SIZES = (10, 1000, 10**6, 10**9)
_MOST_EDGES, _PLAIN_CASES = 40, 4
_PLAIN_RUNS, _MOST_FREED, _STEPS_ON = 80, 250, 4
_WIDE = 20  # values; random runs try those of a narrower draw
_SEARCH_DEPTH = 40

Values = dict[Term, Any]


def plain_drawer(inquiry: Inquiry) -> Drawer:
    """One that mostly draws the simplest values, which leave round numbers to solve for."""
    random = Random(inquiry.options.seed)

    def integer(lo: int, hi: int) -> int:
        if hi - lo <= 3 or random.random() < 0.15:
            return random.randint(lo, hi)
        return max(lo, min(hi, 0))

    return Drawer(integer, inquiry.survey)


def _typed(variable: Term) -> tuple[Term, Value]:
    """A whole unknown, and the value of `variable` in terms of it."""
    if variable.sort != "real":
        return variable, variable
    cents = graph.variable("int")
    return cents, graph.mul(cents, Fraction(1, _CENTS))


def _solutions(session: Session, condition: Truth, free: dict[Term, tuple[Term, Value]], each: int) -> Iterator[Values]:
    """Up to so many of `each` size, whole numbers first."""
    values = [value for _, value in free.values()]
    within = [
        graph.le(*pair)
        for variable, (_, value) in free.items()
        for pair in ((variable.lo, value), (value, variable.hi))
        if variable.sort == "real" and not any(isinstance(end, float) for end in pair)
    ]
    numbers = [value for value in values if graph.sort_of(value) != "bool"]
    whole = graph.all_of(graph.eq(graph.floor(value), value) for value in numbers)
    unknowns, wanted = [unknown for unknown, _ in free.values()], graph.all_of((condition, *within))
    if wanted is False:
        return
    for unknown in unknowns:
        session(unknown)
    session.refill()
    facts = [session(wanted)]
    with suppress(GaveUp):
        for grid, size in product(dict.fromkeys((whole, True)), _SIZES) if session.find(*facts) is not None else ():
            near = session(graph.all_of((grid, *(graph.between(-size, value, size) for value in numbers))))
            for _ in range(each):
                if (model := session.find(near, *facts)) is None:
                    break
                found = session.values(model, unknowns)
                facts.append(session(graph.not_(graph.all_of(graph.eq(u, value) for u, value in found.items()))))
                yield dict(zip(free, map(Evaluator(found), values), strict=True))


def _edges_on(taps: Taps, variables: list[Term]) -> dict[int, Truth]:
    """By tap. A game is compiled several times over, and only the last is on these variables."""
    edges, known = dict[int, Truth](), set(variables)
    for tap, edge in dict.fromkeys(taps.edges):
        if isinstance(edge, Term) and all(term in known for term in in_order([edge]) if term.op == "var"):
            edges[tap] = graph.or_(edges.get(tap, False), edge)
    return dict(islice(edges.items(), _MOST_EDGES))


def edge_inputs(contract: Contract, taps: Taps, inquiry: Inquiry) -> Iterator[dict[str, Any]]:
    """Raises `Unsupported` if the contract does not compile."""
    taps.edges.clear()
    picks = compile_promise(contract).inputs
    variables, legal = variables_of(picks.values()), graph.all_of(pick.legal for pick in picks.values())
    drawer, session = plain_drawer(inquiry), Session(inquiry.options.z3_effort / 20)
    plans: list[tuple[Values, list[Term]]] = [({}, variables)]
    for _ in range(_PLAIN_CASES * (len(variables) > 1)):
        evaluate = evaluator_at(picks, drawer.values(contract.domains))
        plans += [
            ({v: evaluate(v) for v in variables}, [one])
            for one in variables
            if one.hi - one.lo > _WIDE or one.sort == "real"
        ]
    for edge, (case, freed) in product(_edges_on(taps, variables).values(), plans):
        free = {variable: _typed(variable) for variable in freed}
        (condition,) = substitute([graph.and_(edge, legal)], case | {v: value for v, (_, value) in free.items()})
        for found in _solutions(session, condition, free, 2 if case else 12):
            yield {name: concrete(pick.value, Evaluator(case | found)) for name, pick in picks.items()}


def edge_runs(arena: Arena, taps: Taps, inquiry: Inquiry) -> Iterator[tuple[dict[str, Any], Script]]:
    """The constants and the script of each. Raises `Unsupported` if the game does not compile."""
    taps.edges.clear()
    subject = subject_of(arena.lineup, inquiry)
    if (problem := problem_for(Invariant(arena.lineup, "never_stuck"), subject)) is None:
        raise subject.declined or Unsupported("this game", "")
    for watcher in arena.watchers:
        if watcher.function:
            subject.compiled(watcher.function, watcher.of_step)
    starting, stepping = (
        [v for draw in transition.draws for v in draw.pick.variables] for transition in (problem.start, problem.step)
    )
    early = _edges_on(taps, [*problem.constants, *starting])
    late = _edges_on(taps, [*problem.constants, *problem.start.row, *stepping])
    if not (early or late):
        return
    drawer, met = plain_drawer(inquiry), set[int]()
    runs = (drawer.run(arena.lineup, 2 * _STEPS_ON) for _ in range(_PLAIN_RUNS))
    plans = (plan for run in runs for plan in _unknowns_of(run, subject, problem))
    for fixed, drawn, step, variable in islice(plans, _MOST_FREED):
        for tap, constants, script in _freeing(problem, fixed, drawn, step, variable, early, late):
            met.add(tap)
            yield constants, script
    effort = inquiry.options.z3_effort / 50
    for tap in sorted((early.keys() | late.keys()) - met):
        aimed = replace(problem, bad_start=early.get(tap, False), bad_state=False, bad_step=late.get(tap, False))
        if (found := bounded.search(aimed, _SEARCH_DEPTH, effort, inquiry.progress)).script:
            yield found.constants, found.script or []


def _unknowns_of(run: Trace, subject: Subject, problem: Problem) -> Iterator[tuple[Values, list[Values], int, Term]]:
    """The run's constants and draws, with each that has many values and the step from which it matters."""
    system = subject.system()
    assert system is not None
    steps = [subject.evaluator_of(system, run, k) for k in range(len(run.moves))]
    drawn = [{v: evaluate(v) for d in transition.draws for v in d.pick.variables} for transition, evaluate in steps]
    fixed = {variable: steps[0][1](variable) for variable in problem.constants} if steps else {}
    yield from ((fixed, drawn, 0, variable) for variable in fixed)
    for k, (transition, evaluate) in enumerate(steps):
        for draw in transition.draws:
            span = draw.pick.span
            if evaluate(draw.when) and (span is None or evaluate(span[1]) - evaluate(span[0]) > _WIDE):
                yield from ((fixed, drawn, k, variable) for variable in draw.pick.variables)


def _freeing(
    problem: Problem,
    fixed: Values,
    drawn: list[Values],
    first: int,
    variable: Term,
    early: dict[int, Truth],
    late: dict[int, Truth],
) -> Iterator[tuple[int, dict[str, Any], Script]]:
    """Runs that differ in one value, and meet an edge soon after it."""
    free, session = {variable: _typed(variable)}, None
    defaults = {v: default_of(v) for draw in problem.step.draws for v in draw.pick.variables}
    drawn, row = [*drawn, *[defaults] * _STEPS_ON][: first + _STEPS_ON], dict[Term, Any]()
    so_far: Truth = True
    for k, values in enumerate(drawn):
        transition, edges = (problem.step, late) if k else (problem.start, early)
        given = fixed | row | values | ({variable: free[variable][1]} if k == first or variable in fixed else {})
        going = graph.not_(problem.over) if k else True
        roots = [going, transition.legal, finishes(transition), *edges.values(), *transition.row.values()]
        goes_on, is_legal, finished, *rest = substitute(roots, given)
        for tap, edge in zip(edges, rest, strict=False):
            if isinstance(edge, Term):
                session = session or Session(problem.subject.inquiry.options.z3_effort / 100)
                for found in islice(_solutions(session, graph.all_of((so_far, is_legal, edge)), free, 1), 2):
                    point = fixed | (found if variable in fixed else {})
                    draws = [each | (found if j == first else {}) for j, each in enumerate(drawn[: k + 1])]
                    picks = problem.subject.constants or {}
                    constants = {label: concrete(pick.value, Evaluator(point)) for label, pick in picks.items()}
                    yield tap, constants, problem.script_of(point, draws)
        row = dict(zip(transition.row, rest[len(edges) :], strict=True))
        if (so_far := graph.all_of((so_far, goes_on, is_legal, finished))) is False:
            return
