"""Invariants and termination of a game that runs in CPython, from the graph of its snapshots.

Every run of the game is a path in that graph, and the condition reads nothing that a snapshot leaves out. So a finished
search with no violation proves an invariant, and one with no end component proves that the game ends.
"""

from typing import Any, NamedTuple

from ....interpreter.monitors import observe
from ....interpreter.play import holds
from ....interpreter.trace import Trace
from ....language.core.errors import Discarded
from ..explore.bfs_python import PythonStateSpace
from ..explore.game_graph import AVERAGE, END, MIN, OUTSIDE, ROOT, STATE, Objective
from ..explore.state_space import StateSpace
from ..resumable.frames import NotReducible
from ..resumable.graph import build_graph
from ..resumable.schedule import attempt_reduction, explore_in_stages
from ..resumable.search import Question, RunFailed, Search
from .graph_analysis import subgame_of


class InvariantResult(NamedTuple):
    states: int
    reached: bool
    counterexample: Trace | None = None  # none has fewer steps


class _Violated(Exception):
    pass


def _is_over(space: StateSpace, state: Any) -> bool:
    try:
        return holds(space.compiled_game.bound_game.game.over, state)
    except Discarded:
        raise NotReducible from None


def check_invariant(space: StateSpace) -> InvariantResult | None:
    """None if the claim is to be decided on `space`, which may have been explored in part."""
    watch, reached = space.watch, False

    def classify(state: Any) -> tuple[int, None]:
        nonlocal reached
        is_over = _is_over(space, state)
        try:
            violated = observe(watch.marker, None, is_over, (state,))[0]
        except Discarded:
            violated = None
        if violated:
            raise _Violated
        reached |= violated is not None
        return END if is_over else STATE, None

    def solve(plain: PythonStateSpace | None) -> InvariantResult:
        question = Question((watch.condition,), classify, watch.concrete_monitor, allows_assume=True, by_steps=True)
        try:
            *_, found = explore_in_stages(Search(space.compiled_game, space.constants, question), plain)
        except RunFailed as failure:
            return InvariantResult(space.count, True, failure.trace)
        return InvariantResult(found.states, reached)

    applies = not (watch.of_step or space.plan.depth is not None or space.compiled_game.bound_game.open)
    return attempt_reduction(space, solve) if applies else None


def prove_ending_from_snapshots(space: StateSpace) -> int | None:
    """The number of states, if the game ends with probability 1. A trap is left for `space` to find and show."""

    def solve(plain: PythonStateSpace | None) -> int | None:
        question = Question((), lambda state: (END if _is_over(space, state) else STATE, None), lambda _: None)
        try:
            for found in explore_in_stages(Search(space.compiled_game, space.constants, question), plain):
                graph = build_graph(found, {}).graph
                exits = (graph.kind == END) | (graph.kind == OUTSIDE)
                subgame = subgame_of(graph, Objective(mine=MIN, theirs=MIN, chance=AVERAGE))
                if not subgame.attractor(exits, AVERAGE)[ROOT:].all():
                    return None
        except RunFailed as failure:
            raise failure.as_crash() from None
        return found.states

    space.partial = True
    return None if space.compiled_game.bound_game.open else attempt_reduction(space, solve)
