"""Absorption probabilities of a Markov chain, by pushing the mass forward from the root, a component at a time.

In doubles each operation is rounded down, so each mass is a certain lower bound, and all that is missing from 1 bounds
every error. In fractions, the expected visits to the nodes of a cycle solve a linear system.
"""

import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache

import numpy as np

from ..exhaustive.explore.game_graph import AVERAGE, CHANCE, ROOT, UNEXPLORED, GameGraph, Objective
from ..exhaustive.solve.graph_analysis import TRIVIAL, Mask, Subgame, subgame_of
from ..exhaustive.solve.linear_system import CONSTANT, Budget, BudgetExhausted, Exact, Row, solve_linear_system
from ..native.jit import kernel
from ..native.structs import Doubles, Struct
from .tabulation import Chain, Tabulation

_EXACT_WORK, _INSIST_FACTOR = 400_000, 50
FAINTEST = 1e-18
SMALLEST = 1e-300  # Below this, rounding errors are no longer relative.
_DOWN = 1 - 2.0**-52  # A product with this undoes the rounding of the operation before it.
MAX_VISITS = 300_000_000  # to the nodes of cycles


class Masses(Struct):
    mass: Doubles
    work: int


@kernel
def push(masses: Masses, subgame: Subgame) -> None:
    graph, mass, last = subgame.graph, masses.mass, subgame.size - 1
    while last >= 0:
        first = last
        while first > 0 and subgame.scc_ends[first - 1] == 0:
            first -= 1
        while True:
            moved = 0.0
            for k in range(last - first + 1):
                node = subgame.order[last - k]
                start, count = graph.start[node], graph.start[node + 1] - graph.start[node]
                held, total = mass[node], 0.0
                if held == 0.0:
                    continue
                mass[node], moved = 0.0, moved + held
                for j in range(count):
                    total += graph.weight[graph.tag[node] + j] if graph.kind[node] == CHANCE else 1.0
                for j in range(count):
                    weight = graph.weight[graph.tag[node] + j] if graph.kind[node] == CHANCE else 1.0
                    share, child = held * weight / total * _DOWN * _DOWN, graph.child[start + j]
                    mass[child] = (mass[child] + share) * _DOWN
            masses.work -= last - first + 1
            if subgame.scc_ends[last] == TRIVIAL or moved < FAINTEST or masses.work < 0:
                break
        last = first - 1


def absorbing(graph: GameGraph, results: Sequence[int]) -> tuple[Subgame, Mask]:
    """The chain in which runs stop at the results, and at the nodes that lead to no stop, which it also returns."""
    subgame = subgame_of(graph, Objective(mine=AVERAGE, theirs=AVERAGE, chance=AVERAGE))
    subgame.role[list(results)] = 0
    is_trapped = subgame.attractor(subgame.role == 0, AVERAGE) == 0
    subgame.role[is_trapped] = 0
    subgame.find_sccs()
    return subgame, is_trapped


def is_partial(graph: GameGraph) -> bool:
    return bool((graph.child[: graph.start[graph.count]] == UNEXPLORED).any())


def exact_budget(graph: GameGraph, insists: bool) -> Budget:
    """Raises `BudgetExhausted` if the graph alone is too large."""
    budget = Budget(_EXACT_WORK * (_INSIST_FACTOR if insists else 1))
    budget.spend(int(graph.start[graph.count]), 0)
    return budget


def tabulate_chain(chain: Chain, insists: bool) -> Tabulation:
    graph, has_tail, masses = chain.graph, is_partial(chain.graph), None
    subgame, is_trapped = absorbing(graph, list(chain.results))
    if insists or not has_tail:
        with suppress(BudgetExhausted):
            masses = ExactFlow(subgame, chain.large_weights, exact_budget(graph, insists)).visits({ROOT: 1})
    if masses is None:
        pushed = Masses(mass=np.zeros(graph.count), work=MAX_VISITS + graph.count)
        pushed.mass[ROOT] = 1
        push(pushed, subgame)
        # The far end of a tail is left to the slack.
        pushed.mass[pushed.mass < (FAINTEST if has_tail else SMALLEST)] = 0
        reached = np.flatnonzero((subgame.role == 0) & (pushed.mass > 0))
        masses = dict(zip(reached.tolist(), map(Fraction, pushed.mass[reached].tolist()), strict=True))
    found = Tabulation(
        failure=chain.failure, has_tail=has_tail, states=chain.states, may_not_end=bool(is_trapped.any())
    )
    for node, result in chain.results.items():
        if node in masses or not has_tail:
            found.add(result, Fraction(masses.get(node, 0)))
    found.unexplored = float(masses.get(UNEXPLORED, 0))
    found.raising = Fraction(sum(masses.get(node, 0) for node in chain.failures))
    found.endless = Fraction(sum(mass for node, mass in masses.items() if is_trapped[node]))
    return found


class ExactFlow:
    """Pushes mass in fractions through the components of a subgame. Raises `BudgetExhausted`."""

    def __init__(self, subgame: Subgame, large_weights: Mapping[int, Sequence[int]], budget: Budget) -> None:
        ends, order = np.flatnonzero(subgame.scc_ends[: subgame.size]).tolist(), subgame.order[: subgame.size].tolist()
        self.graph, self.large_weights, self.budget = subgame.graph, large_weights, budget
        self.components = [
            (order[before + 1 : last + 1], subgame.scc_ends[last] != TRIVIAL)
            for before, last in zip([-1, *ends], ends, strict=False)
        ]
        self.component_of = {node: k for k, (nodes, _) in enumerate(self.components) for node in nodes}
        self._odds_from = cache(self._find_odds)

    def visits(self, placed: Mapping[int, Exact]) -> dict[int, Exact]:
        """The expected visits to each node by the mass that is placed. At a settled node, that is what ends there."""
        masses, component_of = defaultdict[int, Exact](int, placed), self.component_of
        queued = {component_of[node] for node in placed if node in component_of}
        waiting = sorted(-k for k in queued)
        while waiting:
            nodes, is_cyclic = self.components[own := -heapq.heappop(waiting)]
            if is_cyclic:
                masses.update(self._solve_component(nodes, masses))
            for node in nodes:
                self.budget.spend(2 * len(pairs := self._odds_from(node)), mass := masses[node])
                for child, share in pairs:
                    if (k := component_of.get(child)) != own:
                        masses[child] += mass if share == 1 else mass * share
                        if k is not None and k not in queued:
                            queued.add(k)
                            heapq.heappush(waiting, -k)
        return masses

    def _solve_component(self, nodes: list[int], entering: Mapping[int, Exact]) -> dict[int, Exact]:
        self.budget.spend(20 * len(nodes), 0)
        rows: dict[int, Row] = {node: {CONSTANT: entering[node]} for node in nodes}
        for node in nodes:
            for child, share in self._odds_from(node):
                if child in rows:
                    rows[child][node] = rows[child].get(node, 0) + share
        solved = solve_linear_system(rows, self.budget)
        return {node: solved[node] for node in nodes}

    def _find_odds(self, node: int) -> list[tuple[int, Exact]]:
        graph, children = self.graph, self.graph.children(node)
        if graph.kind[node] != CHANCE or len(children) == 1:
            return [(children[0], 1)]
        at = graph.tag[node]
        weights = self.large_weights.get(node) or list(map(int, graph.weight[at : at + len(children)].tolist()))
        total = sum(weights)
        return [(child, Fraction(weight, total)) for child, weight in zip(children, weights, strict=True)]
