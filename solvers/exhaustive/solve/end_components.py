"""Almost-sure termination, by searching for an end component: states that some choices never leave, whatever the luck.

A finite game ends with probability 1 under all strategies exactly when no end component is reachable. Unexplored nodes
count as exits, so a component found in a partly explored graph is real. The absence of one proves termination only if
the search has no gap.
"""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ....interpreter.trace import Script
from ....results.reasons import Reason
from ....results.types import Estimate
from ...base.context import Disagreement
from ...native.game import Watch
from ..explore.game_graph import AVERAGE, END, MAX, MIN, OUTSIDE, Objective
from ..explore.lookahead import DrawTree, Lookahead, LookaheadFailed, Successor
from ..explore.state_space import INITIAL_STATES, TOO_LONG, Plan, StateSpace
from ..explore.state_store import MET_DISCARD
from .graph_analysis import Mask, subgame_of

_OBJECTIVE = Objective(mine=MIN, theirs=MIN, chance=AVERAGE)
_MAX_REPLAYS = 5000  # steps run in CPython, to find the choices that stay in the component


@dataclass
class EndComponent:
    """`path` enters it at step `entry`, and then goes round a loop. If `avoidable`, other choices may leave it."""

    path: list[int]
    script: Script
    entry: int
    avoidable: bool


def ending_plan(reduces: bool) -> Plan:
    return Plan(Watch(reduces=reduces), forbidden=MET_DISCARD)


def find_end_component(space: StateSpace) -> tuple[EndComponent | None, Reason | None]:
    """An end component if there is one, or else why one may have been missed."""
    space.partial, until = True, INITIAL_STATES
    while True:
        space.explore(until)
        kinds = space.graph.kind[: space.graph.count]
        if found := component_avoiding(space, (kinds == END) | (kinds == OUTSIDE)):
            return found
        if space.is_complete or space.halted:
            return None, space.gap
        until *= 30


def component_avoiding(space: StateSpace, exits: Mask) -> tuple[EndComponent | None, Reason | None] | None:
    """None if the graph so far has no end component outside the `exits`."""
    subgame = subgame_of(space.graph, _OBJECTIVE)
    may_stay = subgame.attractor(exits, AVERAGE) == 0
    if not may_stay[space.store.nodes[1 : space.store.count]].any():
        return None
    component = _build_lasso(space, may_stay, subgame.attractor(exits, AVERAGE | MIN) == 0)
    return component, None if component else TOO_LONG


def _build_lasso(space: StateSpace, may_stay: Mask, must_stay: Mask) -> EndComponent | None:
    """A path to the nearest bottom component and round a loop in it. One that no choice leaves is preferred."""
    nodes = space.store.nodes[1 : space.store.count]
    inside = must_stay if must_stay[nodes].any() else may_stay
    entry = space.path_to(1 + int(np.argmax(_bottom_components(space, inside)[nodes])))
    path = entry and space.extend_path(entry, lambda children: next(child for child in children if inside[child]))
    if not path or not entry:
        return None
    script = space.script(path)
    if inside is must_stay:
        return EndComponent(path, script, int(np.argmax(inside[space.store.nodes[path]])), avoidable=False)
    for k in range(len(entry), len(path)):
        with suppress(LookaheadFailed):
            script[k] = _draws_that_stay(space, inside, path[k - 1], path[k])
    return EndComponent(path, script, len(entry) - 1, avoidable=True)


def _bottom_components(space: StateSpace, inside: Mask) -> Mask:
    """The nodes of the bottom strongly connected components of the subgraph `inside`."""
    graph, subgame = space.graph, subgame_of(space.graph, _OBJECTIVE)
    subgame.role[~inside] = 0
    subgame.find_sccs(everywhere=True)
    part = subgame.scc_numbers()
    sources = part[subgame.edge_sources()]
    targets = part[graph.child[: len(sources)]]
    bottom: Mask = inside & ~np.isin(part, sources[(targets > 0) & (targets != sources)])
    return bottom


def _draws_that_stay(space: StateSpace, inside: Mask, before: int, after: int) -> list[Any]:
    """Draws from one state to the next, with choices after which no luck could have left the component."""

    def stays(state: Any, key: Hashable) -> Estimate:
        number = space.number_of(state, key)
        value = Fraction(int(number is not None and inside[space.store.nodes[number]]))
        return Estimate(value, value)

    def draws_in(tree: DrawTree) -> Iterator[list[Any]]:
        if isinstance(tree, Successor):
            if space.number_of(tree.state, tree.key) == after:
                yield []
        elif lookahead.value(tree).low:
            for option, child in zip(tree.point.options, tree.children, strict=True):
                yield from ([option, *rest] for rest in draws_in(child))

    lookahead = Lookahead(
        space.compiled_game, space.constants, Objective(mine=MAX, theirs=MAX, chance=MIN), stays, _MAX_REPLAYS
    )
    for draws in draws_in(lookahead.tree(space.state(before))):
        return draws
    raise Disagreement(f"CPython has no way to stay in a trap after {space.state(before)}")
