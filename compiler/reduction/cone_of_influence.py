"""The cone of influence: the variables of the state that what is observed can ever depend on.

It is the least set that has every variable under an observed term, and every variable under the next value of one of
its own. Two states that agree on it therefore offer the same draws, fail alike, and lead to states that agree on it.
"""

from collections import defaultdict

from ..ir.evaluate import in_order
from ..ir.terms import Term, Value
from ..transition_system import System
from .question import loop_assignments, shapes_in, tuples_in, variables_in


def cone_of_influence(system: System, observed: list[Value]) -> set[Term]:
    needs = _enclosing(system)
    for variable, value in (*system.step.row.items(), *loop_assignments(system)):
        needs[variable].append(value)
    found: dict[Term, None] = {}
    while reached := in_order(observed, found):
        found |= dict.fromkeys(reached)
        observed = [value for term in reached for value in needs.get(term, ())]
    return {term for term in found if term.op == "var"}


def _enclosing(system: System) -> defaultdict[Term, list[Value]]:
    """For each variable, the kinds and lengths that say if it is in use, so that a row still reads as a state."""
    guards = [(shape.selector, variables_in(shape)) for shape in shapes_in(system.shape) if shape.selector is not None]
    guards += [(part.size, variables_in(part)) for part in tuples_in(system.shape) if part.size is not None]
    enclosing = defaultdict[Term, list[Value]](list)
    for guard, variables in guards:
        for variable in variables:
            enclosing[variable].append(guard)
    return enclosing
