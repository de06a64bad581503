"""The quotient of a system by a bisimulation that keeps the answer to one question.

Every state is replaced by a canonical one: variables outside the cone of influence are at their defaults, and symmetric
tuples are sorted. A state and its canonical one give the same outcomes, make the same draws with the same values and
odds, fail alike, and lead to states that have the same canonical one. So verdicts, probabilities and means are kept,
and a script that is found in the quotient replays in the game.
"""

from dataclasses import dataclass, fields, replace
from typing import Any

from ..ir.evaluate import Evaluator, default_of, substitute
from ..ir.terms import Term, Value
from ..state_layout import Shape
from ..symbolic.core.values import Unsupported
from ..transition_system import System, Transition
from .cone_of_influence import cone_of_influence
from .question import Question, Recompile
from .symmetry import find_multisets
from .unread_tuples import drop_unread_tuples


@dataclass
class ReducedSystem(System):
    """`start`, `step` and `row_of` give canonical rows. `state_at` gives one of the states that have that row."""

    canonical: dict[Term, Value]  # each variable's value in the canonical row

    def row_of(self, state: Any) -> dict[Term, Any] | None:
        if (row := super().row_of(state)) is None:
            return None
        evaluate = Evaluator(row)
        return {variable: evaluate(value) for variable, value in self.canonical.items()}


def reduce_states(question: Question, recompile: Recompile) -> Question:
    """The question on the reduced system, or the same question if nothing can be reduced.

    To call it, list in `question.outcomes` every condition and score that the engine evaluates; `over` is always kept.
    `recompile(shape)` must give `compile_game(bound_game, system.constants, (), shape)` and the same outcomes, compiled
    on that system. Afterwards use only the system and the outcomes that are returned: their variables may be new, and
    no other condition is valid on them.
    """

    def recompile_in_full(shape: Shape) -> Question:
        again = recompile(shape)
        for outcome in again.outcomes:  # Wider bounds can bring cuts that the caller has not ruled out.
            for _, reason in outcome.abnormal.cuts:
                raise reason
        return again

    try:
        question, multisets = find_multisets(drop_unread_tuples(question, recompile_in_full), recompile_in_full)
        cone = cone_of_influence(system := question.system, question.observed())
    except Unsupported:
        return question
    canonical: dict[Term, Value] = {v: v if v in cone else default_of(v) for v in system.variables}
    for multiset in multisets:
        canonical |= multiset.sorted_row()
    if all(value is variable for variable, value in canonical.items()):
        return question

    def canonicalise(transition: Transition) -> Transition:
        row = substitute(list(canonical.values()), transition.row)
        return replace(transition, row=dict(zip(canonical, row, strict=True)))

    parts = {field.name: getattr(system, field.name) for field in fields(System)}
    parts |= {"start": canonicalise(system.start), "step": canonicalise(system.step)}
    return Question(ReducedSystem(**parts, canonical=canonical), question.outcomes)
