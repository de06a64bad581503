"""Houdini: finding the largest inductive subset of a set of candidate invariants.

Z3 looks for a state that satisfies every remaining candidate and has a successor that violates one, and the violated
candidates are dropped. What is left when there is no such state is inductive, however it was guessed.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import z3

from ...compiler.ir import terms
from ...compiler.ir.evaluate import in_order, substitute
from ...compiler.ir.terms import Term, Truth, Value
from .solver import GaveUp, Session, is_true


def houdini(
    session: Session,
    given: Sequence[Any],
    before: Mapping[int, Any],
    after: Mapping[int, Any],
    *,
    required: int | None = None,
    roughly: bool = False,
) -> list[int]:
    """The keys of the largest set of candidates whose `before` formulas, with `given`, imply their `after` formulas.

    If the `required` candidate is refuted, it returns at once, and the others are not proved. Raises `GaveUp` if Z3
    cannot tell.
    """
    kept = list(after)
    while kept and (required is None or required in kept):
        assumed = (before[k] for k in kept if k in before)
        model = session.find(*given, *assumed, z3.Not(session.all_of(after[k] for k in kept)), roughly=roughly)
        if model is None:
            break
        survivors = [k for k in kept if is_true(model, after[k])]
        if len(survivors) == len(kept):
            raise GaveUp
        kept = survivors
    return kept


def implied(session: Session, given: Truth, facts: Sequence[Truth]) -> list[int]:
    """The positions of the facts that hold wherever `given` does."""
    return _houdini_on_terms(session, given, [True] * len(facts), facts)


def preserved(session: Session, given: Truth, facts: Sequence[Truth], row: Mapping[Term, Value]) -> list[Truth]:
    """The largest subset of the facts that is inductive, when `given` holds and the variables become `row`."""
    return [facts[k] for k in _houdini_on_terms(session, given, facts, substitute(facts, row))]


def _houdini_on_terms(session: Session, given: Truth, before: Sequence[Truth], after: Sequence[Truth]) -> list[int]:
    now, then = (dict(enumerate(map(session, facts))) for facts in (before, after))
    return houdini(session, [session(given)], now, then) if then else []


def is_possible(session: Session, *truths: Truth) -> bool:
    truth = terms.all_of(truths)
    return truth is not False and session.find(session(truth)) is not None


def far_beyond(values: Sequence[Value]) -> int:
    """A number well past any that these terms mention. Nothing is unsound if it is too small."""
    parts = (term.args[1].entries if term.op == "lookup" else term.args for term in in_order(values))
    written = [arg for args in parts for arg in args if not isinstance(arg, Term)]
    largest: int = max(1000, *(abs(n.numerator) + n.denominator for n in (0, *written)))
    return min(largest, 10**100) ** 3
