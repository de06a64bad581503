"""Proof by induction: facts that hold at the start, that every step keeps, and that rule out going wrong."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import z3

from ...compiler import graph
from ...compiler.graph import Truth
from ...compiler.programs import Transition
from . import guesses
from .problem import Problem, finishes
from .session import GaveUp, Session, is_true


@dataclass
class Proof:
    inferred: int  # how many guessed facts it kept
    used_lemma: bool


def prove(problem: Problem, lemma: Truth | None, effort: int) -> Proof | None:
    good = graph.not_(graph.or_(problem.bad_state, problem.cut_state))
    stated = [good] if lemma is None else [good, lemma]
    for guessed in _attempts(problem):
        # A guess need only hold while the game goes on, since no step is taken from the end.
        facts = [graph.or_(problem.over, guess) for guess in dict.fromkeys(guessed) if guess is not True]
        with suppress(GaveUp):
            kept = _inductive(Session(effort), problem, stated + facts)
            if kept is not None:
                return Proof(sum(k >= len(stated) for k in kept), lemma is not None and 1 in kept)
    return None


def _attempts(problem: Problem) -> Iterator[list[Truth]]:
    yield []
    rows = problem.sampled_rows()
    simple = [*guesses.bounds(problem, rows), *guesses.equalities(rows[:: len(rows) // 120 + 1])]
    yield simple
    yield [*simple, *guesses.relations(rows)]


def after(session: Session, transition: Transition, formulas: list[Any]) -> list[Any]:
    """The formulas, said of the state that the transition leads to."""
    pairs = [
        (session(v), session.real(x) if v.sort == "real" else session(x)) for v, x in transition.row.items()
    ]
    if not pairs:
        return formulas
    holder = z3.Function("each", *[z3.BoolSort(session.context)] * (len(formulas) + 1))
    return list(z3.substitute(holder(*formulas), *pairs).children())


def _inductive(session: Session, problem: Problem, facts: list[Truth]) -> list[int] | None:
    """The largest set of the facts that is inductive, if it has the first and makes every step safe."""
    start, step = problem.start, problem.step
    now = [session(fact) for fact in facts]
    kept = list(range(len(facts)))
    stages = (
        (start, True, graph.or_(problem.bad_start, start.trouble.cut)),
        (step, graph.not_(problem.over), graph.or_(problem.bad_step, problem.cut_step)),
    )
    for transition, possible, wrong in stages:
        given = session(graph.and_(possible, transition.legal))
        then, done, unsafe = after(session, transition, now), session(finishes(transition)), session(wrong)
        while True:
            assumed = [now[k] for k in kept] if transition is step else []
            model = session.find(given, done, *assumed, z3.Not(session.all_of(then[k] for k in kept)))
            if model is None:
                break
            still = [k for k in kept if is_true(model, then[k])]
            if 0 not in still or len(still) == len(kept):
                return None
            kept = still
        if wrong is not False and session.find(given, *assumed, unsafe) is not None:
            return None
    return kept
