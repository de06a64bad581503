"""Z3 on a contract that returns a bool or asserts: is there any input for which it fails?"""

from typing import Any

from ...compiler import graph
from ...compiler.evaluation import Evaluator
from ...compiler.graph import Truth
from ...compiler.picks import variables_of
from ...compiler.programs import Promise
from ...compiler.values import concrete
from .session import Session
from .simplest import simplest


def find_inputs(session: Session, promise: Promise, condition: Truth, simple: bool = False) -> dict[str, Any] | None:
    """Inputs that meet the condition, or None if there are none. Raises `GaveUp` if Z3 cannot tell."""
    picks = promise.inputs
    variables = variables_of(picks.values())
    unknowns = [(session(variable), variable) for variable in variables]
    formula = session(graph.and_(condition, graph.all_of(pick.legal for pick in picks.values())))
    session.refill()
    model = session.find(formula)
    if model is None:
        return None
    if simple:
        session.refill(0.3)
        model = simplest(lambda *more: session.find(formula, *more), model, unknowns)
    evaluate = Evaluator(session.values(model, variables))
    return {name: concrete(pick.value, evaluate) for name, pick in picks.items()}
