"""Absorption probabilities of a Markov chain, by pushing the mass forward from the root, a component at a time.

In doubles each operation is rounded down, so each mass is a certain lower bound, and all that is missing from 1 bounds
every error. In fractions, the expected visits to the nodes of a cycle solve a linear system.
"""

from collections import defaultdict
from fractions import Fraction

import numpy as np

from ..exhaustive.explore.game_graph import AVERAGE, CHANCE, ROOT, UNEXPLORED, GameGraph, Objective
from ..exhaustive.solve.graph_analysis import TRIVIAL, Subgame, subgame_of
from ..exhaustive.solve.linear_system import CONSTANT, Budget, BudgetExhausted, Exact, Row, solve_linear_system
from ..native.jit import kernel
from ..native.structs import Doubles, Struct
from .tabulation import Chain, Tabulation

_EXACT_WORK, _INSIST_FACTOR = 400_000, 50
_FAINTEST = 1e-18
_DOWN = 1 - 2.0**-52  # A product with this undoes the rounding of the operation before it.
_MAX_VISITS = 300_000_000  # to the nodes of cycles


class Masses(Struct):
    mass: Doubles
    work: int


@kernel
def _push(masses: Masses, subgame: Subgame) -> None:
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
                mass[node], moved = 0.0, moved + held
                for j in range(count):
                    total += graph.weight[graph.tag[node] + j] if graph.kind[node] == CHANCE else 1.0
                for j in range(count):
                    weight = graph.weight[graph.tag[node] + j] if graph.kind[node] == CHANCE else 1.0
                    share, child = held * weight / total * _DOWN * _DOWN, graph.child[start + j]
                    mass[child] = (mass[child] + share) * _DOWN
            masses.work -= last - first + 1
            if subgame.scc_ends[last] == TRIVIAL or moved < _FAINTEST or masses.work < 0:
                break
        last = first - 1


def tabulate_chain(chain: Chain, insists: bool) -> Tabulation:
    graph = chain.graph
    subgame = subgame_of(graph, Objective(mine=AVERAGE, theirs=AVERAGE, chance=AVERAGE))
    subgame.role[list(chain.results)] = 0
    is_trapped = subgame.attractor(subgame.role == 0, AVERAGE) == 0
    subgame.role[is_trapped] = 0
    subgame.find_sccs()
    has_tail = bool((graph.child[: graph.start[graph.count]] == UNEXPLORED).any())
    masses = None if has_tail else _exact_masses(chain, subgame, _EXACT_WORK * (_INSIST_FACTOR if insists else 1))
    if masses is None:
        pushed = Masses(mass=np.zeros(graph.count), work=_MAX_VISITS + graph.count)
        pushed.mass[ROOT] = 1
        _push(pushed, subgame)
        # Below 1e-300, rounding errors are no longer relative. The far end of a tail is left to the slack.
        pushed.mass[pushed.mass < (_FAINTEST if has_tail else 1e-300)] = 0
        reached = np.flatnonzero((subgame.role == 0) & (pushed.mass > 0))
        masses = dict(zip(reached.tolist(), map(Fraction, pushed.mass[reached].tolist()), strict=True))
    found = Tabulation(failure=chain.failure, has_tail=has_tail, states=chain.states)
    for node, result in chain.results.items():
        if node in masses or not has_tail:
            found.add(result, Fraction(masses.get(node, 0)))
    found.unexplored = float(masses.get(UNEXPLORED, 0))
    found.raising = sum((masses.get(node, 0) for node in chain.failures), Fraction())  # type: ignore[assignment]
    found.endless = sum((mass for node, mass in masses.items() if is_trapped[node]), Fraction())  # type: ignore[assignment]
    return found


def _exact_masses(chain: Chain, subgame: Subgame, work: int) -> dict[int, Exact] | None:
    """None if that takes more work."""
    graph, budget, masses = chain.graph, Budget(work), defaultdict[int, Exact](int, {ROOT: 1})
    if graph.start[graph.count] > work:
        return None
    ends = np.flatnonzero(subgame.scc_ends[: subgame.size]).tolist()
    order = subgame.order[: subgame.size].tolist()
    try:
        for first, last in reversed(list(zip([-1, *ends], ends, strict=False))):
            odds = {node: _odds_from(graph, chain, node) for node in order[first + 1 : last + 1]}
            visits = {node: masses.pop(node, 0) for node in odds}
            if subgame.scc_ends[last] != TRIVIAL:
                rows: dict[int, Row] = {node: {CONSTANT: mass} for node, mass in visits.items()}
                for node, child, share in ((node, *pair) for node, pairs in odds.items() for pair in pairs):
                    if child in rows:
                        rows[child][node] = rows[child].get(node, 0) + share
                budget.spend(20 * len(rows), 0)
                solved = solve_linear_system(rows, budget)
                visits = {node: solved[node] for node in odds}
            for node, pairs in odds.items():
                budget.spend(2 * len(pairs), visits[node])
                for child, share in pairs:
                    if child not in odds:
                        masses[child] += visits[node] if share == 1 else visits[node] * share
    except BudgetExhausted:
        return None
    return masses


def _odds_from(graph: GameGraph, chain: Chain, node: int) -> list[tuple[int, Exact]]:
    children = graph.children(node)
    if graph.kind[node] != CHANCE or len(children) == 1:
        return [(children[0], 1)]
    at = graph.tag[node]
    weights = chain.large_weights.get(node) or list(map(int, graph.weight[at : at + len(children)].tolist()))
    total = sum(weights)
    return [(child, Fraction(weight, total)) for child, weight in zip(children, weights, strict=True)]
