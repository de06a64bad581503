"""Finding the inputs of a policy's answer, other than its open constants."""

from collections.abc import Iterable

from .ir.evaluate import in_order
from .ir.terms import Term, Value


def decisions_in(roots: Iterable[Value], constants: Iterable[Term]) -> dict[Term, list[Term]]:
    """Each policy's answer, with the terms through which the state and the draws reach it."""
    found = {}
    for decision in in_order(roots):
        if decision.op == "decision":
            tainted, frontier = set(constants), dict[Term, None]()
            for term in in_order([decision.args[0]]):
                if term.op != "decision" and any(arg in tainted for arg in term.args if isinstance(arg, Term)):
                    tainted.add(term)
            waiting = [decision.args[0]]
            for term in waiting:
                if term not in tainted:
                    frontier[term] = None
                else:
                    waiting += [arg for arg in term.args if isinstance(arg, Term) and arg not in waiting]
            found[decision] = list(frontier)
    return found
