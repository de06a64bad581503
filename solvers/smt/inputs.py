"""Z3 on a contract that returns a bool or asserts: is there any input for which it fails?"""

from typing import Any, NamedTuple

from ...compiler.ir import terms
from ...compiler.ir.evaluate import Evaluator
from ...compiler.ir.terms import Truth
from ...compiler.symbolic.choice_variables import variables_of
from ...compiler.symbolic.core.concretise import concrete
from ...compiler.transition_system import Promise, are_legal
from .minimize_model import simplest
from .solver import Session


class Found(NamedTuple):
    inputs: dict[str, Any]
    script: list[Any]  # the values of the contract's draws


def find_inputs(
    session: Session, promise: Promise, condition: Truth, simple: bool = False, share: float = 1
) -> Found | None:
    """A run that meets the condition, or None if there is none. Raises `GaveUp` if Z3 cannot tell."""
    picks = promise.inputs
    variables = variables_of([*picks.values(), *(draw.pick for draw in promise.draws)])
    unknowns = [(session(variable), variable) for variable in variables]
    legal = terms.all_of((*(pick.legal for pick in picks.values()), are_legal(promise.draws)))
    formula = session(terms.and_(condition, legal))
    session.refill(share)
    model = session.find(formula)
    if model is None:
        return None
    if simple:
        session.refill(0.3)
        model = simplest(lambda *more: session.find(formula, *more), model, unknowns)
    evaluate = Evaluator(session.values(model, variables))
    script = [concrete(draw.pick.value, evaluate) for draw in promise.draws if evaluate(draw.when)]
    return Found({name: concrete(pick.value, evaluate) for name, pick in picks.items()}, script)
