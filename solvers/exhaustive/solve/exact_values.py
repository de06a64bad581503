"""Strategy iteration in exact fractions, on the nodes that the bounds leave open and that best play can reach.

Acyclic parts are solved by backward induction. In a cycle, both strategies are fixed, the linear system is solved, and
the strategies are improved until neither can be. The maximiser, who must end the run, starts with an attractor
strategy, which leaves the cycle with probability 1. A switch is made only for a strict gain. Since no end component has
a positive reward, that preserves leaving, so each system has a unique solution.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from ...native.structs import Indexes
from ..explore.game_graph import AVERAGE, MAX, MIN, ROOT, STEP, UNEXPLORED
from .graph_analysis import TRIVIAL, Subgame
from .linear_system import CONSTANT, Budget, BudgetExhausted, Exact, Row, solve_linear_system

_WORK_IN_A_CYCLE = 100  # a low estimate of the work for one node in a cycle


class _Values(dict[Hashable, Exact]):
    def __init__(self, of_settled: Callable[[int], Exact]) -> None:
        self.of_settled = of_settled

    def __missing__(self, node: int) -> Exact:
        value = self[node] = self.of_settled(node)
        return value


class ExactSolver:
    """`reward_at` is for nodes of the role STEP. The subgame has its bounds, and is pruned further."""

    def __init__(
        self,
        large_weights: Mapping[int, Sequence[int]],
        subgame: Subgame,
        reward_at: Callable[[int], Exact],
        of_settled: Callable[[int], Exact],
    ) -> None:
        self.large_weights, self.subgame, self.reward_at = large_weights, subgame, reward_at
        self.values = _Values(of_settled)
        graph = subgame.graph
        self.start, self.child, self.tag = graph.start.data, graph.child.data, graph.tag.data
        self.weight, self.role, self.kept = graph.weight.data, subgame.role.data, subgame.kept.data

    def value(self, work: int, everywhere: bool = False) -> Exact | None:
        """The root's value, or None if it takes more work or an unexplored node. `values` keeps the others."""
        subgame, self.budget = self.subgame, Budget(work)
        subgame.role[subgame.low == subgame.high] = 0
        subgame.prune()
        subgame.find_sccs(everywhere)
        scc_ends = subgame.scc_ends[: subgame.size]
        if self._needs_unexplored():
            return None
        try:
            self.budget.spend(subgame.size + _WORK_IN_A_CYCLE * int(np.count_nonzero(scc_ends != TRIVIAL)), 0)
            component = []
            for node, kind in zip(subgame.order[: subgame.size].data, scc_ends.data, strict=True):
                if kind == TRIVIAL:
                    self.values[node] = self._from_children(node)
                    continue
                component.append(node)
                if kind:
                    self._strategy_iteration(component)
                    component = []
        except BudgetExhausted:
            return None
        return self.values[ROOT]

    def _needs_unexplored(self) -> bool:
        subgame, graph = self.subgame, self.subgame.graph
        edges = np.flatnonzero(graph.child[: len(subgame.kept)] == UNEXPLORED)
        nodes = np.searchsorted(graph.start[: subgame.count + 1], edges[subgame.kept[edges] != 0], "right") - 1
        return bool(len(nodes) and np.isin(nodes, subgame.order[: subgame.size]).any())

    def _options(self, node: int) -> list[int]:
        return [self.child[edge] for edge in range(self.start[node], self.start[node + 1]) if self.kept[edge]]

    def _distribution(self, node: int) -> tuple[list[int], list[int]]:
        first, last, at = self.start[node], self.start[node + 1], self.tag[node]
        weights = self.large_weights.get(node) or map(int, self.weight[at : at + last - first])
        return self.child[first:last].tolist(), list(weights)

    def _from_children(self, node: int) -> Exact:
        role, values = self.role[node], self.values
        if role == STEP:
            value, reward = values[self.child[self.start[node]]], self.reward_at(node)
            return value + reward if reward else value
        if role != AVERAGE:
            parts = [values[child] for child in self._options(node)]
            self.budget.spend(len(parts), parts[0])
            return max(parts) if role == MAX else min(parts)
        (children, weights), numerator, denominator = self._distribution(node), 0, 1
        for child, weight in zip(children, weights, strict=True):
            num, den = values[child].as_integer_ratio()
            if denominator % den:
                numerator, denominator = numerator * den, denominator * den
            numerator += weight * num * (denominator // den)
        value = Fraction(numerator, denominator * sum(weights))
        self.budget.spend(len(children), value)
        return value

    @cached_property
    def _rank(self) -> Indexes:
        return self.subgame.attractor(self.subgame.role == 0, MAX | AVERAGE)

    def _strategy_iteration(self, nodes: list[int]) -> None:
        rank, inside = self._rank, set(nodes)
        assert rank[nodes].all(), "the maximiser can leave any cycle that is not settled"
        options = {node: self._options(node) for node in nodes if self.role[node] in (MAX, MIN)}
        strategy = {node: min(children, key=lambda child: int(rank[child])) for node, children in options.items()}
        while True:
            rows = {node: self._row(node, strategy.get(node), inside) for node in nodes}
            self.values.update(solve_linear_system(rows, self.budget))
            if not any(self._improve_strategy(role, options, strategy) for role in (MIN, MAX)):
                return

    def _row(self, node: int, strategy: int | None, inside: set[int]) -> Row:
        role = self.role[node]
        if role == AVERAGE:
            children, weights = self._distribution(node)
        else:
            children, weights = [self.child[self.start[node]] if strategy is None else strategy], [1]
        row: Row = {CONSTANT: reward} if role == STEP and (reward := self.reward_at(node)) else {}
        total = sum(weights)
        for child, weight in zip(children, weights, strict=True):
            share = 1 if total == 1 else Fraction(weight, total)
            key, term = (child, share) if child in inside else (CONSTANT, share * self.values[child])
            row[key] = row.get(key, 0) + term
            self.budget.spend(6, term)
        return row

    def _improve_strategy(self, role: int, options: dict[int, list[int]], strategy: dict[int, int]) -> bool:
        before = dict(strategy)
        for node, children in options.items():
            if self.role[node] == role:
                strategy[node] = (max if role == MAX else min)((strategy[node], *children), key=self.values.__getitem__)
        return strategy != before
