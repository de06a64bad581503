"""Solving a reachability game by its attractor, with chance and the other players as the adversary.

The goal can be forced exactly when the root is in the player's attractor. On a partly explored graph a win is reported
only if it holds with every unexplored node lost, and a loss only if it holds with every one won.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ....interpreter.trace import Trace
from ....language.claims import CanForce
from ....results.reasons import Reason
from ...base.compiled_game import CompiledGame
from ...base.context import Disagreement, NoFigure
from ...native.game import Watch
from ...native.machine_numbers import NativeUnsupported
from ..explore.backend import explore
from ..explore.game_graph import GOAL, MAX, MIN, ROOT, UNEXPLORED, UNLISTED, Objective
from ..explore.state_space import INITIAL_STATES, TOO_LONG, Plan, StateSpace
from ..explore.state_store import MET_DISCARD
from ..reduced.expectimax import Expectimax
from ..reduced.game import reduced_game
from ..reduced.query import Query
from ..reduced.search import Abandoned
from .graph_analysis import subgame_of
from .wide_steps import has_wide_steps


@dataclass
class ReachabilityResult:
    """`run` is one under best play: to the goal if it can be forced, else to an end or back to the step `loop`."""

    forced: bool | None
    run: Trace | None = None
    loop: int | None = None
    gap: Reason | None = None


def solve_reachability(
    compiled_game: CompiledGame, constants: dict[str, Any], claim: CanForce
) -> tuple[ReachabilityResult, StateSpace | Expectimax]:
    plan, objective = (
        Plan(Watch(goal=claim.goal, reduces=compiled_game.context.options.reductions), forbidden=MET_DISCARD),
        Objective(by=claim.by, mine=MAX, theirs=MIN, chance=MIN),
    )

    def by_expectimax() -> tuple[ReachabilityResult, Expectimax] | None:
        with suppress(NoFigure, NativeUnsupported, Abandoned):
            if game := reduced_game(compiled_game, Query(claim.goal)):
                search = Expectimax(compiled_game, game, constants, 0, objective)
                run = search.principal_variation().replay(compiled_game, game, constants)
                return ReachabilityResult(search.value().exact == 1, run), search
        return None

    def solve(space: StateSpace) -> tuple[ReachabilityResult, StateSpace | Expectimax]:
        space.partial = True
        space.explore(INITIAL_STATES)
        if (found := _solve_by_attractor(space, objective)).forced is not None or space.is_complete or space.halted:
            return found, space
        if space.is_native and not is_wide and (solved := by_expectimax()):
            return solved
        space.explore()  # In a game that is too large, the answer may still lie near the start.
        return _solve_by_attractor(space, objective), space

    is_wide = has_wide_steps(compiled_game)
    return (by_expectimax() if is_wide else None) or explore(compiled_game, constants, plan, solve)[0]


def _solve_by_attractor(space: StateSpace, objective: Objective) -> ReachabilityResult:
    """Decide on the graph so far. `forced` is None if the answer depends on unexplored nodes."""
    subgame = subgame_of(space.graph, objective)
    goals = space.graph.kind[: subgame.count] == GOAL
    rank = subgame.attractor(goals, MAX)
    if forced := bool(rank[ROOT]):
        path = space.extend_path(
            [], lambda children: min(children, key=lambda child: int(rank[child]) or subgame.count + 1)
        )
    else:
        goals[[UNEXPLORED, UNLISTED]] = True
        rank = subgame.attractor(goals, MAX)
        if rank[ROOT]:
            return ReachabilityResult(None, gap=space.gap)
        path = space.extend_path([], lambda children: next(child for child in children if not rank[child]))
    if path is None:
        return ReachabilityResult(None, gap=TOO_LONG)
    run, loop = space.trace_along(path), path.index(path[-1]) if path[-1] in path[:-1] else None
    if loop is not None and not space.passes_through(run, path):
        raise Disagreement("a run that should loop for ever does not when CPython replays it")
    return ReachabilityResult(forced, run, loop)
