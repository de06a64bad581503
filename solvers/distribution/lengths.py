"""The distribution of a Markov chain's number of steps, by transient analysis: the mass moves one step at a time.

No node holds a count, so the graph stays as small as the game's. Doubles are rounded down, as in `forward`.
"""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..exhaustive.explore.game_graph import AVERAGE, ROOT, STATE, UNEXPLORED
from ..exhaustive.solve.linear_system import BudgetExhausted, Exact
from .forward import MAX_VISITS, SMALLEST, ExactFlow, Masses, absorbing, exact_budget, is_partial, push
from .moments import moments_of
from .tabulation import MAX_RESULTS, Chain, Request, Tabulation

_FAINT = 1e-150  # One more step could take a mass below this to 0, and so hide a length.
_FEW_NODES = 300  # Round the cycles of a larger chain, fractions soon outgrow the budget.
_MAX_SCANS = 3_000_000_000  # of nodes, in all the steps together


class _Step(NamedTuple):
    stopped: dict[int, Exact]  # the mass that has stopped in this step, by node
    moving: Exact | float
    is_lossy: bool = False  # whether some mass may be lost: to underflow, or in a loop within the step


class _Transient:
    """The subgame stops at each state, so one push is one step."""

    def __init__(self, chain: Chain, negligible: float) -> None:
        self.chain, self.negligible, graph = chain, negligible, chain.graph
        self.subgame, self.is_trapped = subgame, _ = absorbing(graph, list(chain.results))
        is_state = (graph.kind[: graph.count] == STATE) & (subgame.role != 0)
        self.stops, self.states = np.flatnonzero(subgame.role == 0), np.flatnonzero(is_state)
        self.next = graph.child[graph.start[self.states]]
        components = subgame.scc_numbers()
        repeats = is_state & (np.bincount(components)[components] > 1)
        counted = np.zeros(graph.count, bool)
        counted[[node for node, counts in chain.results.items() if counts]] = True
        self.is_cyclic, self.is_unbounded = repeats.any(), subgame.attractor(counted, AVERAGE)[repeats].any()
        subgame.role[is_state] = 0
        subgame.find_sccs(everywhere=True)

    def exact_steps(self, insists: bool) -> Iterator[_Step]:
        flow = ExactFlow(self.subgame, self.chain.large_weights, exact_budget(self.chain.graph, insists))
        following, stops = dict(zip(self.states.tolist(), self.next.tolist(), strict=True)), set(self.stops.tolist())
        visits: dict[int, Exact] = {ROOT: 1}
        while True:
            placed: dict[int, Exact] = {}
            for node in visits.keys() & following.keys():
                placed[following[node]] = placed.get(following[node], 0) + visits[node]
                flow.budget.spend(4, visits[node])
            visits = flow.visits(placed)
            moving = sum(visits[node] for node in visits.keys() & following.keys())
            yield _Step({node: visits[node] for node in visits.keys() & stops}, moving)

    def rounded_steps(self) -> Iterator[_Step]:
        count = self.chain.graph.count
        pushed, down = Masses(mass=np.zeros(count), work=0), 1 - np.bincount(self.next).max() * 2.0**-52
        mass, moving = pushed.mass, np.array(self.states == ROOT, np.float64)
        in_loops = np.flatnonzero(
            np.bincount(components := self.subgame.scc_numbers())[components] * (components > 0) > 1
        )
        for _ in range(_MAX_SCANS // count):
            mass[self.states], mass[self.stops], mass[in_loops], pushed.work = 0, 0, 0, MAX_VISITS + count
            np.add.at(mass, self.next, moving * down)
            push(pushed, self.subgame)
            moving, ended = mass[self.states], mass[self.stops]
            is_lossy = any(((each > 0) & (each < _FAINT)).any() for each in (moving, ended)) or mass[in_loops].any()
            moving[moving < SMALLEST] = 0
            reached = zip(self.stops[ended >= SMALLEST].tolist(), ended[ended >= SMALLEST].tolist(), strict=True)
            yield _Step({node: Fraction(odds) for node, odds in reached}, moving.sum(), bool(is_lossy))

    def tabulate(self, steps: Iterator[_Step], is_exact: bool) -> Tabulation:
        chain, failures = self.chain, set(self.chain.failures)
        found = Tabulation(failure=chain.failure, states=chain.states, may_not_end=bool(self.is_trapped.any()))
        found.has_tail, found.is_unbounded = is_partial(chain.graph), bool(self.is_unbounded)
        tail_from, moving = None, 0.0
        for length, step in enumerate(steps):
            for node, mass in step.stopped.items():
                if node in chain.results:
                    found.add((chain.results[node], length), Fraction(mass))
                elif node == UNEXPLORED:
                    found.unexplored += float(mass)
                    tail_from = max(0, length - 1) if tail_from is None else tail_from
                elif node in failures:
                    found.raising += mass
                else:
                    found.endless += mass
            found.has_tail, moving = found.has_tail or step.is_lossy, float(step.moving)
            if not step.moving or (self.is_cyclic and moving < self.negligible) or length >= MAX_RESULTS:
                break
        found.has_tail |= bool(step.moving or self.is_cyclic)
        found.tail_from = (length + 1 if tail_from is None else tail_from) if is_exact else None
        return found


def tabulate_lengths(chain: Chain, request: Request) -> Tabulation:
    transient, found, insists = _Transient(chain, request.negligible), None, request.insists
    if transient.is_trapped[ROOT]:
        return Tabulation(endless=Fraction(1), may_not_end=True, states=chain.states)
    if insists or not (is_partial(chain.graph) or (transient.is_cyclic and chain.graph.count > _FEW_NODES)):
        with suppress(BudgetExhausted):
            found = transient.tabulate(transient.exact_steps(insists), is_exact=True)
    found = found or transient.tabulate(transient.rounded_steps(), is_exact=False)
    if found.has_tail and not is_partial(chain.graph):
        steps = dict.fromkeys(transient.states[transient.states != ROOT].tolist(), 1)
        scores = {node: 0 if counts else None for node, counts in chain.results.items()}
        found.moments = moments_of(chain.graph, chain.large_weights, steps, scores, insists)
    return found
