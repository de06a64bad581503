"""A system with the conditions that are asked of it, and what of them an engine can observe."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from ..ir.terms import Term, Value
from ..state_layout import Layout, Shape, TuplePart
from ..symbolic.core.concretise import require_data, terms_in
from ..symbolic.core.path_state import AbnormalExits
from ..transition_system import Outcome, System


class Question(NamedTuple):
    """The `outcomes` are all the conditions and scores that an engine evaluates on the system's states or steps."""

    system: System
    outcomes: list[Outcome]

    def observed(self, with_cuts: bool = True) -> list[Value]:
        """Every term that matters to a run, besides the next state. Raises `Unsupported` if some are out of reach.

        A drawn value counts, so that the same script replays from any state that has the same row.
        """
        system, found = self.system, list[Value]()
        for outcome in (system.over, *self.outcomes):
            found += [*terms_in(outcome.value), *_exits(outcome.abnormal, with_cuts)]
        for draw in system.step.draws:
            found += [draw.when, draw.by, *(draw.pick.span or ()), *(draw.pick.weights or ()), draw.pick.legal]
            found += [*draw.signature, *terms_in(require_data(draw.pick.value)), *terms_in(require_data(draw.sees))]
        found += [site.when for _, site in system.step.loops]
        return found + _exits(system.step.abnormal, with_cuts)


# Compiles the game and the outcomes again, with this guess at the state's shape.
Recompile: TypeAlias = Callable[[Shape], Question]


def _exits(abnormal: AbnormalExits, with_cuts: bool) -> list[Value]:
    return [abnormal.fails, abnormal.discards, *([abnormal.cut, abnormal.any] if with_cuts else [])]


def loop_assignments(system: System) -> list[tuple[Term, Value]]:
    """Each value that a variable of one of the step's loops is given, on entry or for the next round."""
    return [pair for _, site in system.step.loops for pair in site.values.items()]


def shapes_in(shape: Shape) -> Iterator[Shape]:
    """The shape and all inside it, outer ones first. A copy of the shape gives its own in the same order."""
    yield shape
    for part in shape.kinds.values():
        for inner in part.shapes():
            yield from shapes_in(inner)


def tuples_in(shape: Shape) -> list[TuplePart]:
    return [part for inner in shapes_in(shape) if isinstance(part := inner.kinds.get(tuple), TuplePart)]


def variables_in(shape: Shape | TuplePart) -> list[Term]:
    shape.lay_out(None, layout := Layout({}), False)
    return list(layout.row)
