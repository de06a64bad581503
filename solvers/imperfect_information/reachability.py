"""Whether a player can make sure of a goal on what they observe.

What the others observe plays no part: against a sure strategy, even a blind opponent may happen on any move. So a goal
that cannot be forced with full sight cannot be forced at all, and only a win needs the subset construction.
"""

from typing import Any

from ...language.claims import CanForce
from ...results.reasons import Obstacle
from ..base.compiled_game import CompiledGame
from ..exhaustive.explore.state_space import INITIAL_STATES, Plan, StateSpace
from ..exhaustive.explore.state_store import MET_DISCARD
from ..exhaustive.reduced.expectimax import Expectimax
from ..exhaustive.solve.reachability_game import ReachabilityResult, solve_reachability
from ..native.game import Watch
from .explore import ObservedSpace, explore_observed, may_be_ambiguous, may_hide, observed_game
from .knowledge import is_sure_to_reach
from .solution import TooLarge


def force_with_sight(
    compiled_game: CompiledGame, constants: dict[str, Any], claim: CanForce
) -> tuple[ReachabilityResult, StateSpace | Expectimax]:
    """A result with no run says that the goal could be forced only with full sight."""
    in_view, space = solve_reachability(compiled_game, constants, claim)
    is_ambiguous = may_be_ambiguous(compiled_game)
    if not (is_ambiguous or (in_view.forced and may_hide(compiled_game))):
        return in_view, space

    def solve(observed: ObservedSpace) -> tuple[ReachabilityResult, StateSpace | Expectimax]:
        observed.partial = True
        try:
            for until in (INITIAL_STATES, 2**62):
                observed.explore(until)  # This raises the error for sight that is left unsaid.
                if not in_view.forced:
                    return in_view, space
                if is_sure_to_reach(observed_game(observed), claim.by):
                    return in_view, observed
                if observed.is_complete or observed.halted:
                    break
        except TooLarge:
            return ReachabilityResult(None, gap=Obstacle("too many observations")), observed
        return (ReachabilityResult(None, gap=observed.gap) if observed.gap else ReachabilityResult(False)), observed

    return explore_observed(compiled_game, constants, Plan(Watch(goal=claim.goal), forbidden=MET_DISCARD), solve)
