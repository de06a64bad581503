"""Lowering a safety monitor to the IR."""

from dataclasses import dataclass

from ..language.monitors import Monitor
from .ir import terms
from .ir.terms import Term, Truth, Value
from .symbolic.core.path_state import AbnormalExits
from .transition_system import Outcome


@dataclass
class SymbolicMonitor:
    """A monitor on one window, in terms of the game's variables, the step's draws and its own `state`."""

    state: Term | None
    next_state: Value | None
    violated: Truth
    checked: Truth  # the condition gave an answer, and the window puts the claim to the test
    exits: AbnormalExits  # of the condition


def lower_to_ir(monitor: Monitor, over: Truth, condition: Outcome | None) -> SymbolicMonitor:
    """`condition` is the monitor's condition as compiled, or None if it has none."""
    answer, exits = (condition.value, condition.abnormal) if condition else (True, AbnormalExits())
    answered = terms.not_(exits.any)
    state = None if monitor.initial is None else terms.variable("int", lo=0)
    return SymbolicMonitor(
        state,
        None if state is None else terms.ite(answered, monitor.update(terms, state, answer), state),
        terms.and_(answered, monitor.violated(terms, state, over, answer)),
        terms.and_(answered, monitor.exercised(terms, state, over)),
        exits,
    )
