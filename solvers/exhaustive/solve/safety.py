"""Safety checking by breadth-first reachability, and step bounds by the longest path in the game graph.

The invariant is evaluated on every reachable state, so a search with no gap and no counterexample proves it.
"""

from dataclasses import dataclass

import numpy as np

from ....interpreter.trace import Trace
from ....language.claims import Invariant
from ....results.reasons import Reason
from ...native.game import Watch
from ...native.jit import kernel
from ...native.step_codegen import CHECKED, OVER
from ...native.structs import Indexes
from ..explore.game_graph import MAX, ROOT, STATE, STEP, Objective
from ..explore.state_space import INITIAL_STATES, MAX_TRACE_STEPS, TOO_LONG, Plan, StateSpace
from .graph_analysis import TRIVIAL, Subgame, subgame_of
from .snapshot_claims import check_invariant

_ENDLESS = 2**31 - 1


@dataclass
class SafetyResult:
    states: int
    gap: Reason | None
    reached: bool = False
    counterexample: Trace | None = None


def safety_plan(claim: Invariant, depth: int | None, reduces: bool) -> Plan:
    """A plan to visit every state, or those within `depth` steps of the start."""
    bound, watch = claim.monitor.step_bound, Watch(monitor=claim.monitor, reduces=reduces)
    return Plan(watch, has_edges=bound is not None, depth=depth if bound is None else bound)


def check_safety(space: StateSpace, claim: Invariant) -> SafetyResult:
    if (bound := claim.monitor.step_bound) is not None:
        return _check_step_bound(space, bound)
    if merged := check_invariant(space):
        return SafetyResult(merged.states, None, merged.reached, merged.counterexample)
    space.explore()
    return SafetyResult(
        space.count, None if space.counterexample else space.gap, space.has_met(CHECKED), space.counterexample
    )


def _check_step_bound(space: StateSpace, steps: int) -> SafetyResult:
    """Look for a run of `steps` steps that is not over, using the longest path from each node."""
    graph, until = space.graph, INITIAL_STATES
    while True:
        space.explore(until)
        subgame = subgame_of(graph, Objective(mine=MAX, theirs=MAX, chance=MAX))
        subgame.find_sccs()
        longest = np.zeros(subgame.count, np.int32)
        _longest_paths(subgame, longest)
        if longest[ROOT] == _ENDLESS or int(longest[ROOT]) - 1 > steps:
            break
        if space.is_complete or space.halted:
            return SafetyResult(space.count, space.gap, space.has_met(OVER))
        until *= 30
    if steps > MAX_TRACE_STEPS:
        return SafetyResult(space.count, TOO_LONG, True)
    path, node = list[int](), ROOT
    while len(path) <= steps:
        node = max(graph.children(node), key=lambda child: int(longest[child]))
        if graph.kind[node] == STATE:
            path.append(int(graph.tag[node]))
    return SafetyResult(space.count, None, True, space.trace_along(path))


@kernel
def _longest_paths(subgame: Subgame, longest: Indexes) -> None:
    """For each node, the most states that are not over on any path from it; `_ENDLESS` in a cycle."""
    graph = subgame.graph
    for k in range(subgame.size):
        node, length = subgame.order[k], 0
        for edge in range(graph.start[node], graph.start[node + 1]):
            length = max(length, longest[graph.child[edge]])
        longest[node] = (
            min(_ENDLESS, length + (subgame.role[node] == STEP)) if subgame.scc_ends[k] == TRIVIAL else _ENDLESS
        )
