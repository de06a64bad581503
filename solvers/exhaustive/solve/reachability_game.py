"""Solving a reachability game by its attractor, with chance and the other players as the adversary.

The goal can be forced exactly when the root is in the player's attractor. On a partly explored graph a win is reported
only if it holds with every unexplored node lost, and a loss only if it holds with every one won.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ....interpreter.play import START, holds
from ....interpreter.trace import Script, Trace, replay
from ....language.claims import CanForce
from ....results.reasons import Reason
from ...base.compiled_game import CompiledGame
from ...base.context import Disagreement, NoFigure
from ...native.game import Watch
from ..explore.backend import explore
from ..explore.game_graph import GOAL, MAX, MIN, ROOT, UNEXPLORED, UNLISTED, Objective
from ..explore.lookahead import DrawNode, Lookahead, LookaheadFailed
from ..explore.state_space import INITIAL_STATES, TOO_LONG, Plan, StateSpace
from ..explore.state_store import MET_DISCARD
from ..reduced.expectimax import Expectimax
from ..reduced.game import reduced_game
from ..reduced.search import Abandoned
from .graph_analysis import subgame_of

_MAX_REPLAYS = 200_000  # to reconstruct the run that expectimax has shown to exist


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

    def solve(space: StateSpace) -> tuple[ReachabilityResult, StateSpace | Expectimax]:
        space.partial = True
        space.explore(INITIAL_STATES)
        if (found := _solve_by_attractor(space, objective)).forced is not None or space.is_complete or space.halted:
            return found, space
        with suppress(NoFigure, LookaheadFailed, Abandoned):  # If it is too large, the answer may lie near the start.
            if space.is_native and (game := reduced_game(compiled_game, claim.goal)):
                search = Expectimax(compiled_game, game, constants, plan.forbidden, objective)
                return _principal_variation(search, claim), search
        space.explore()
        return _solve_by_attractor(space, objective), space

    return explore(compiled_game, constants, plan, solve)[0]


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


def _principal_variation(search: Expectimax, claim: CanForce) -> ReachabilityResult:
    """The run that takes, at each draw, the first option that preserves the game's value."""
    lookahead, value = (
        Lookahead(search.compiled_game, search.constants, search.objective, search.value_of, _MAX_REPLAYS),
        search.value(),
    )
    script: Script = []
    state = START
    while state is START or not (holds(claim.goal, state) or holds(claim.bound_game.game.over, state)):
        tree, values = lookahead.tree(state), []
        while isinstance(tree, DrawNode):
            k = next((k for k, child in enumerate(tree.children) if lookahead.value(child) == value), None)
            if k is None:
                raise Disagreement(f"CPython and the native code differ on what can be forced after {state}")
            values.append(tree.point.options[k])
            tree = tree.children[k]
        script.append(values)
        state = tree.state
    return ReachabilityResult(value.exact == 1, replay(claim.bound_game, search.constants, script))
