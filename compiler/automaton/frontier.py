"""Live values: the terms through which all that came before a site reaches all that comes after it."""

from collections.abc import Callable, Iterable, Sequence

from ..ir import terms
from ..ir.evaluate import in_order
from ..ir.terms import Term, Truth, Value

IsEarly = Callable[[Term], bool]


def _under_bijection(term: Term) -> Term:
    while term.op == "not" or (term.op in ("add", "mul") and not isinstance(term.args[1], Term) and term.args[1]):
        term = term.args[0]
    return term


def frontier(
    roots: Iterable[Value], is_early: IsEarly, constants: Sequence[Term], is_minimal: bool = True
) -> list[Term]:
    """The largest early terms under the roots. If `is_minimal`, less any that can be worked out from the others."""
    seen, found, waiting = set[Term](), dict[Term, None](), list(roots)
    while waiting:
        term = waiting.pop()
        if type(term) is Term and term not in seen:
            seen.add(term)
            if is_early(term):
                found[_under_bijection(term)] = None
            else:
                waiting += term.args
    if not is_minimal:
        return [term for term in in_order(found) if term in found and term not in constants]
    available, kept = set(constants), []
    for term in in_order(found):
        if term in available or (term.args and all(arg in available for arg in term.args if type(arg) is Term)):
            available.add(term)
        elif term in found:
            available.add(term)
            kept.append(term)
    return kept


def observability(roots: Sequence[Value], live: Sequence[Term], is_early: IsEarly) -> dict[Term, Truth]:
    """For each live term, a condition on early terms without which its value cannot change any of the roots.

    A test that hides a value is observed wherever that value could be, so any number of them may change at once.
    """
    held = dict.fromkeys(live)
    observed: dict[Term, Truth] = {root: True for root in roots if isinstance(root, Term)}
    for term in reversed(in_order(roots, held)):
        conditions: list[Truth] = [True] * len(term.args)
        if term.op == "ite" and is_early(test := term.args[0]):
            conditions[1:] = test, terms.not_(test)
        elif term.op in ("and", "or") and is_early(term.args[0]) != is_early(term.args[1]):
            late = int(is_early(term.args[0]))
            conditions[late] = term.args[1 - late] if term.op == "and" else terms.not_(term.args[1 - late])
        for arg, condition in zip(term.args, conditions, strict=True):
            if isinstance(arg, Term) and observed.get(arg) is not True:
                observed[arg] = terms.or_(observed.get(arg, False), terms.and_(observed[term], condition))
    return {term: observed.get(term, False) for term in live}
