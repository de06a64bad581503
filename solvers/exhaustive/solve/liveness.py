"""Whether a target stays reachable, and whether it is reached with probability 1 under all strategies.

A state is doomed if no path leads from it to a target. In a finite game the targets are reached almost surely, from
every state and under all strategies, exactly if no state is doomed and no end component avoids them. Unexplored nodes
count as targets, so what is found in a partly explored graph is real.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ....results.reasons import Reason
from ..explore.game_graph import END, MAX, OUTSIDE, Objective
from ..explore.state_space import INITIAL_STATES, TOO_LONG, StateSpace
from .end_components import EndComponent, component_avoiding
from .graph_analysis import Mask, subgame_of

_ANYBODY = Objective(mine=MAX, theirs=MAX, chance=MAX)


@dataclass
class Doomed:
    """A shortest path to a doomed state. `was_possible` if a target can certainly be reached from the one before."""

    path: list[int]
    was_possible: bool
    is_over: bool


def find_violation(
    space: StateSpace, targets_in: Callable[[StateSpace], Mask], almost_surely: bool
) -> tuple[Doomed | EndComponent | None, Reason | None]:
    """A violation if there is one, or else why one may have been missed."""
    space.partial, until = True, INITIAL_STATES
    while True:
        space.explore(until)
        subgame, kinds = subgame_of(space.graph, _ANYBODY), space.graph.kind[: space.graph.count]
        targets, nodes = targets_in(space), space.store.nodes[1 : space.store.count]
        is_doomed = subgame.attractor(targets | (kinds == OUTSIDE), MAX)[nodes] == 0
        if is_doomed.any():
            if (path := space.path_to(1 + int(np.argmax(is_doomed)))) is None:
                return None, TOO_LONG
            before, last = space.store.nodes[[0, *path][-2:]]
            was_possible = len(path) > 1 and not targets[before] and subgame.attractor(targets, MAX)[before] > 0
            return Doomed(path, bool(was_possible), bool(kinds[last] == END)), None
        if almost_surely and (found := component_avoiding(space, targets | (kinds == OUTSIDE))):
            return found
        if space.is_complete or space.halted:
            return None, space.gap
        until *= 30
