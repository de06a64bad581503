"""`always_possible` and `leads_to`, on the graph of states.

For `leads_to`, the game is multiplied by an automaton that remembers whether a response is due. The targets are the
states at which none is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...interpreter.play import holds
from ...interpreter.trace import Trace, replay
from ...language.claims import AlwaysPossible, BoundGame, Invariant, LeadsTo
from ...language.contracts import assume
from ...language.monitors import Always, Condition, Never
from ...results.reasons import Obstacle
from ...results.types import Example
from ..base.compiled_game import compiled_game_of
from ..base.context import CheckContext, ClaimResult, Disagreement, Status
from ..base.counterexample import loop_text, make_example, name_of
from ..base.product import Product
from ..base.wrapping import is_false
from ..exhaustive.explore.backend import explore
from ..exhaustive.explore.game_graph import GOAL
from ..exhaustive.explore.state_space import Plan, StateSpace
from ..exhaustive.explore.state_store import MET_DISCARD
from ..exhaustive.solve.end_components import EndComponent
from ..exhaustive.solve.graph_analysis import Mask
from ..exhaustive.solve.liveness import Doomed, find_violation
from ..native.game import Watch
from ..native.step_codegen import CHECKED
from ..smt.parameter_regions import Cover
from .fuzz_oracle import observe
from .safety import decide_invariant, look_for_crashes, record_cells


@dataclass
class _Liveness:
    """`is_due` says of a state, in CPython, that the `target` has yet to come."""

    bound_game: BoundGame
    watch: Watch
    targets_in: Callable[[StateSpace], Mask]
    is_due: Condition
    target: Condition
    trigger: Condition | None = None
    was_due: bool = False  # in any state that was found

    def decide(self, original: BoundGame, context: CheckContext) -> ClaimResult:
        context.purity_scan.add(self.target, self.trigger)
        observe(compiled_game_of(original, context), context, self.trigger or self.target)
        if not context.uses("exhaustive"):
            return ClaimResult(Status.UNKNOWN, why=Obstacle("trap needs exhaustive"))
        compiled_game, plan = compiled_game_of(self.bound_game, context), Plan(self.watch, forbidden=MET_DISCARD)

        def solve(constants: dict[str, Any]) -> tuple[tuple[Any, Any, StateSpace], Any]:
            (violation, gap), space = explore(
                compiled_game, constants, plan, lambda space: find_violation(space, self.targets_in, bool(self.trigger))
            )
            return (violation, gap, space), space.conditions()

        cover, states, cells, stopped_early = Cover(compiled_game, solve), 0, 0, False
        for region in cover:
            violation, gap, space = region.found
            if violation:
                example = self._replay(space, violation)
                context.add_evidence("exhaustive", "replayed dead end")
                look_for_crashes(original, context)
                return ClaimResult(Status.FALSE, example)
            if gap:
                return ClaimResult(Status.UNKNOWN, why=gap)
            states, cells, stopped_early = states + space.count, cells + 1, stopped_early or space.stopped_early
            self.was_due |= space.has_met(CHECKED)
        if cover.gap:
            return ClaimResult(Status.UNKNOWN, why=cover.gap)
        if stopped_early:
            look_for_crashes(original, context)
        context.add_evidence("exhaustive", "no dead end", state=states)
        record_cells(context, original, cells)
        return ClaimResult(Status.TRUE)

    def _due_since(self, trace: Trace) -> int:
        """The first step of the run's last stretch without the target."""
        answers = [holds(self.is_due, move.state) for move in trace.moves]
        return len(answers) - [*reversed(answers), False].index(False)

    def _replay(self, space: StateSpace, violation: Doomed | EndComponent) -> Example:
        path, target = violation.path, name_of(self.target)
        script = space.script(path) if isinstance(violation, Doomed) else violation.script
        trace = replay(self.bound_game, space.constants, script)
        since, last = self._due_since(trace), len(path) - 1
        lead = f"{name_of(self.trigger)} holds at step {since}, but " if self.trigger else ""
        loop = None if isinstance(violation, Doomed) else path.index(path[-1])
        if trace.fault or not space.passes_through(trace, path) or since > (last if loop is None else loop):
            raise Disagreement(f"a run that should never reach {target} does when CPython replays it")
        if isinstance(violation, EndComponent):
            assert loop is not None
            reason = f"{lead}these choices can put {target} off for ever: the game is {loop_text(trace, loop)}"
            return make_example(trace, reason, "exhaustive", self.target, loop=loop)
        if violation.is_over:
            reason = f"{lead}the game ends without {target}"
        elif last or self.trigger:
            reason = f"{lead}after step {last} no luck and no choice can reach {target}"
        else:
            reason = f"from this start, no luck and no choice can reach {target}"
        reason += f"; after step {last - 1} it could still be reached" * violation.was_possible
        return make_example(trace, reason, "exhaustive", self.target, too_late=last, shortest=True)


def _goals_in(space: StateSpace) -> Mask:
    is_goal: Mask = space.graph.kind[: space.graph.count] == GOAL
    return is_goal


def decide_always_possible(claim: AlwaysPossible, context: CheckContext) -> ClaimResult:
    watch = Watch(goal=claim.goal, reduces=context.options.reductions)
    check = _Liveness(claim.bound_game, watch, _goals_in, lambda state: not holds(claim.goal, state), claim.goal)
    return check.decide(claim.bound_game, context)


def _unchecked_in(space: StateSpace) -> Mask:
    found = np.zeros(space.graph.count, bool)
    found[space.store.nodes[space.states_with(0, among=CHECKED)]] = True
    return found


def _checked_if_due(is_due: bool, _state: Any) -> bool:
    """A search labels CHECKED the states at which a condition's assumptions hold."""
    assume(is_due)
    return True


def _memory(is_due: bool, _state: Any) -> bool:
    return is_due


def decide_leads_to(claim: LeadsTo, context: CheckContext) -> ClaimResult:
    trigger, response = claim.trigger, claim.response

    def update(is_due: bool, state: Any) -> Any:
        return (is_due or not is_false(trigger(state))) and is_false(response(state))

    product = Product(claim.bound_game, False, update, trigger, response)
    watch = Watch(monitor=Always(product.reading(_checked_if_due)), reduces=context.options.reductions)
    check = _Liveness(product.bound_game, watch, _unchecked_in, product.reading(_memory), response, trigger)
    if (result := check.decide(claim.bound_game, context)).status is not Status.TRUE or check.was_due:
        return result
    if decide_invariant(Invariant(claim.bound_game, Never(trigger)), context.child()).status is Status.TRUE:
        return ClaimResult(Status.VACUOUS, why=Obstacle("trigger unreachable"))
    return result
