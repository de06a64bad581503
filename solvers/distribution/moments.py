"""The first two moments of a total that a finite Markov chain collects, exactly, though the total has no bound.

Let `D[k][n]` be the expected sum, over the visits to node `n`, of the k-th power of the total on leaving it. Each `D[k]`
solves the linear system of the expected visits, with what the node's own reward adds to that power as the mass placed.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction

import numpy as np

from ...language.monitors import Condition
from ..base.compiled_game import CompiledGame
from ..base.context import NoFigure
from ..exhaustive.explore.game_graph import END, REWARD, ROOT, GameGraph
from ..exhaustive.explore.state_store import MET_ANY, MET_CHOICE
from ..exhaustive.reduced.game import reduced_game
from ..exhaustive.reduced.graph import ReducedGraph
from ..exhaustive.reduced.query import Query
from ..exhaustive.reduced.runs import cross_check
from ..exhaustive.reduced.search import Abandoned
from ..exhaustive.solve.linear_system import BudgetExhausted, Exact
from ..native.machine_numbers import NativeUnsupported
from .forward import ExactFlow, absorbing, exact_budget
from .tabulation import Moments

_MAX_EDGES = 100_000


def moments_of(
    graph: GameGraph,
    large_weights: Mapping[int, Sequence[int]],
    rewards: Mapping[int, Exact],
    scores: Mapping[int, Exact | None],
    insists: bool,
) -> Moments | None:
    """A run counts if it stops at a node that has a score, which is its last reward. None if it takes too much work."""
    try:
        budget = exact_budget(graph, insists)
        subgame, is_trapped = absorbing(graph, list(scores))
        flow = ExactFlow(subgame, large_weights, budget)
        paid = {node: reward for node, reward in {**rewards, **scores}.items() if reward}
        visits = flow.visits({ROOT: 1})
        first = flow.visits({node: reward * visits[node] for node, reward in paid.items()})
        second = flow.visits(
            {node: reward * (2 * first[node] - reward * visits[node]) for node, reward in paid.items()}
        )
    except BudgetExhausted:
        return None
    ends = [node for node, score in scores.items() if score is not None]
    powers = tuple(Fraction(sum(each[node] for node in ends)) for each in (visits, first, second))
    return Moments(powers, always_ends=not is_trapped.any())


def moments_of_total(
    compiled_game: CompiledGame, score: Condition, is_excluded: Condition | None, insists: bool
) -> Moments | None:
    """None unless the rules compile, and the game is small once its running totals are rewards."""
    with suppress(Abandoned, NativeUnsupported, NoFigure):
        if game := reduced_game(compiled_game, Query(is_excluded, score)):
            reduced = ReducedGraph(compiled_game, game, {}, MET_ANY | MET_CHOICE)
            reduced.explore(_MAX_EDGES)
            if reduced.is_complete and not reduced.meets_cut:
                cross_check(compiled_game, game, {})
                graph, scores, rewards = reduced.to_game_graph()
                paid = {node: rewards[graph.tag[node]] for node in np.flatnonzero(graph.kind == REWARD).tolist()}
                ends = dict(zip(np.flatnonzero(graph.kind == END).tolist(), scores, strict=True))
                return moments_of(graph, {}, paid, ends, insists)
    return None
