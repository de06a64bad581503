"""Proof of an invariant by induction, strengthened with candidate invariants that Houdini has filtered.

If a set of facts holds at the start, is preserved by every step, and excludes every bad state and step, then no run of
any length goes wrong. Code that was not compiled counts as bad, so it cannot hide a failure.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ...compiler.ir import terms
from ...compiler.ir.evaluate import substitute
from ...compiler.ir.terms import Truth
from .candidate_invariants import candidate_sets
from .houdini import houdini
from .safety_problem import Problem, finishes
from .solver import GaveUp, Session


@dataclass
class Proof:
    used_guesses: bool
    used_lemma: bool


def prove(
    problem: Problem, lemma: Truth | None, effort: float, on_give_up: Callable[[], None] = lambda: None
) -> Proof | None:
    """`on_give_up` is called for each attempt that ran out of effort."""
    good = terms.not_(terms.or_(problem.bad_state, problem.cut_state))
    stated = [good] if lemma is None else [good, lemma]
    session = Session(effort, name_products=True)
    for candidates in candidate_sets(problem):
        # A candidate need only hold while the game goes on, since no step is taken from the end.
        facts = [terms.or_(problem.over, candidate) for candidate in dict.fromkeys(candidates) if candidate is not True]
        for roughly in (True, False):
            session.refill()
            try:
                if (kept := _prove_with(session, problem, stated + facts, roughly)) is not None:
                    return Proof(bool(facts), lemma is not None and 1 in kept)
            except GaveUp:
                on_give_up()
            if not session.products:
                break
    return None


def _prove_with(session: Session, problem: Problem, facts: list[Truth], roughly: bool) -> list[int] | None:
    """The largest set of the facts that is inductive, if it has the first and makes every step safe.

    A model only ever drops facts, so a spurious one, found `roughly`, can lose a proof but not make a false one.
    """
    start, step = problem.start, problem.step
    kept = list(range(len(facts)))
    stages = (
        (start, True, terms.or_(problem.bad_start, start.abnormal.cut)),
        (step, terms.not_(problem.over), terms.or_(problem.bad_step, problem.cut_step)),
    )
    for transition, possible, wrong in stages:
        given, done = session(terms.and_(possible, transition.legal)), session(finishes(transition))
        now = {k: session(facts[k]) for k in kept if transition is step}
        then = dict(zip(kept, map(session, substitute([facts[k] for k in kept], transition.row)), strict=True))
        kept = houdini(session, [given, done], now, then, required=0, roughly=roughly)
        if 0 not in kept:
            return None
        assumed = [now[k] for k in kept if k in now]
        if wrong is not False and session.find(given, *assumed, session(wrong), roughly=roughly) is not None:
            return None
    return kept
