"""Graph algorithms on a game: strongly connected components, attractors and qualitative reachability.

They depend only on which edges exist and not on the probabilities, so rounding cannot affect them.
"""

import sys

import numpy as np
from numpy.typing import NDArray

from ...native.jit import inline, kernel
from ...native.structs import Bytes, Doubles, Indexes, Struct
from ..explore.game_graph import AVERAGE, MAX, MIN, ROOT, STEP, GameGraph, Objective, role_of

Mask = NDArray[np.bool_]

TRIVIAL, CYCLIC = 1, 2  # a component is one node without a self-loop, or has a cycle
_DONE = 2**31 - 1
_MAX_DOUBLE = sys.float_info.max


class Subgame(Struct):
    """A game graph under one objective, with bounds `low` and `high` on each node's value.

    A node whose `role` is 0 is settled: its value is known, and its edges are ignored.
    """

    graph: GameGraph
    count: int
    role: Bytes
    kept: Bytes  # for each edge, whether it has survived pruning
    low: Doubles
    high: Doubles

    order: Indexes  # the unsettled nodes, component by component, in reverse topological order
    scc_ends: Bytes  # at the last node of a component in that order, its kind
    size: int

    first: Indexes  # the nodes with an edge to `n` are `source[first[n] : first[n + 1]]`
    source: Indexes

    def settle(self, nodes: Mask, value: float) -> None:
        self.role[nodes], self.low[nodes], self.high[nodes] = 0, value, value

    def prune(self) -> None:
        """Drop the edges of settled nodes, and each option that is certainly worse than another."""
        _prune(self)
        self.first = np.zeros(0, np.int32)

    def find_sccs(self, everywhere: bool = False) -> bool:
        """Fill `order` with the nodes that the root reaches, or with all. Returns whether there is a cycle."""
        self.order, self.scc_ends, self.size = np.empty(self.count, np.int32), np.zeros(self.count, np.int8), 0
        lowlink, (stack, path, edges, preorder) = np.zeros(self.count, np.int32), np.empty((4, self.count), np.int32)
        _tarjan_all(self, self.count if everywhere else ROOT + 1, lowlink, stack, path, edges, preorder)
        return bool((self.scc_ends[: self.size] == CYCLIC).any())

    def scc_numbers(self) -> Indexes:
        """For each node in `order` the number of its component, from 1; and 0 for any other node."""
        numbers, is_last = np.zeros(self.count, np.int32), self.scc_ends[: self.size] > 0
        numbers[self.order[: self.size]] = 1 + np.cumsum(is_last) - is_last
        return numbers

    def edge_sources(self) -> Indexes:
        return np.repeat(np.arange(self.count, dtype=np.int32), np.diff(self.graph.start[: self.count + 1]))

    def attractor(self, targets: Mask, existential: int, avoid: Mask | None = None) -> Indexes:
        """Each node's rank in the attractor of the targets, or 0 if it is outside. Nodes in `avoid` never join.

        A node whose role is in `existential` joins once any child has, and any other once all its children have.
        """
        if not len(self.first):
            self.first = np.zeros(self.count + 2, np.int32)
            self.source = np.empty(np.count_nonzero(self.kept), np.int32)
            _index_predecessors(self)
        rank = targets.astype(np.int32)
        if avoid is not None:
            rank[avoid] = -1
        _attract(self, existential | STEP, rank, np.zeros(self.count, np.int32), np.empty(self.count, np.int32))
        return np.maximum(rank, 0, out=rank)

    def qualitative_reachability(self, targets: Mask) -> tuple[Mask, Mask]:
        """The nodes from which the maximiser reaches the targets with probability above 0, and 1."""
        positive = almost_sure = self.attractor(targets, MAX | AVERAGE) > 0
        while True:
            lost = self.attractor(~almost_sure, MIN | AVERAGE) > 0
            almost_sure = self.attractor(targets, MAX | AVERAGE, lost) > 0
            if (almost_sure | lost).all():
                return positive, almost_sure


def has_end_component(graph: GameGraph, within: Mask, through: Mask) -> bool:
    """Whether the players together can stay `within` for ever, and pass a node of `through` again and again."""
    subgame = subgame_of(graph, Objective(mine=MAX, theirs=MAX, chance=AVERAGE))
    outside = ~within
    while True:
        outside = subgame.attractor(outside, AVERAGE) > 0
        if outside[through].all():
            return False
        subgame.role[outside] = 0
        subgame.find_sccs(everywhere=True)
        scc, sources = subgame.scc_numbers(), subgame.edge_sources()
        leaving = sources[scc[sources] != scc[graph.child[: len(sources)]]]
        transient = subgame.order[: subgame.size][subgame.scc_ends[: subgame.size] == TRIVIAL]
        removed = np.concatenate([transient, leaving[subgame.role[leaving] == AVERAGE]])
        if not len(removed):
            return True
        outside[removed] = True


def subgame_of(graph: GameGraph, objective: Objective, bounds: tuple[float, float] | None = None) -> Subgame:
    """With `bounds`, every node starts with that lower and that upper bound."""
    count = graph.count
    subgame = Subgame(graph=graph, count=count, role=np.empty(count, np.int8))
    subgame.kept = np.ones(graph.start[count], np.int8)
    if bounds is not None:
        subgame.low, subgame.high = np.full(count, bounds[0]), np.full(count, bounds[1])
    _assign_roles(subgame, objective)
    return subgame


@kernel
def _assign_roles(subgame: Subgame, objective: Objective) -> None:
    for node in range(subgame.count):
        subgame.role[node] = role_of(subgame.graph, node, objective)


@kernel
def _prune(subgame: Subgame) -> None:
    graph = subgame.graph
    for node in range(subgame.count):
        role = subgame.role[node]
        for edge in range(graph.start[node], graph.start[node + 1]):
            if role == MAX:
                # An infinite loss is never the best at an unsettled node, even if its lower bound is still infinite.
                subgame.kept[edge] = subgame.high[graph.child[edge]] >= max(subgame.low[node], -_MAX_DOUBLE)
            elif role == MIN:
                subgame.kept[edge] = subgame.low[graph.child[edge]] <= subgame.high[node]
            else:
                subgame.kept[edge] = role != 0


@inline
def _tarjan(
    subgame: Subgame, root: int, lowlink: Indexes, stack: Indexes, path: Indexes, edges: Indexes, preorder: Indexes
) -> None:
    """Tarjan's strongly connected components algorithm, from one root and without recursion."""
    graph, depth, top, visits = subgame.graph, 0, 0, 1
    path[0], edges[0], preorder[0], lowlink[root] = root, graph.start[root], 1, 1
    while depth >= 0:
        node, edge = path[depth], edges[depth]
        if edge < graph.start[node + 1]:
            child = graph.child[edge]
            if not subgame.kept[edge] or not subgame.role[child]:
                edges[depth] += 1
            elif lowlink[child]:
                lowlink[node] = min(lowlink[node], lowlink[child])
                edges[depth] += 1
            else:
                depth, visits = depth + 1, visits + 1
                path[depth], edges[depth], preorder[depth], lowlink[child] = child, graph.start[child], visits, visits
            continue
        stack[top] = node
        top += 1
        if lowlink[node] == preorder[depth]:
            bottom = top - 1
            while bottom and lowlink[stack[bottom - 1]] >= preorder[depth]:
                bottom -= 1
            for k in range(bottom, top):
                subgame.order[subgame.size], lowlink[stack[k]] = stack[k], _DONE
                subgame.size += 1
            # A node that is its own child has no other.
            is_cyclic = top - bottom > 1 or graph.child[graph.start[node]] == node
            subgame.scc_ends[subgame.size - 1], top = CYCLIC if is_cyclic else TRIVIAL, bottom
        depth -= 1


@kernel
def _tarjan_all(
    subgame: Subgame, end: int, lowlink: Indexes, stack: Indexes, path: Indexes, edges: Indexes, preorder: Indexes
) -> None:
    for root in range(ROOT, end):
        if subgame.role[root] and not lowlink[root]:
            _tarjan(subgame, root, lowlink, stack, path, edges, preorder)


@kernel
def _index_predecessors(subgame: Subgame) -> None:
    graph, first = subgame.graph, subgame.first
    for edge in range(graph.start[subgame.count]):
        if subgame.kept[edge]:
            first[graph.child[edge] + 2] += 1
    for node in range(subgame.count):
        first[node + 2] += first[node + 1]
    for node in range(subgame.count):
        for edge in range(graph.start[node], graph.start[node + 1]):
            if subgame.kept[edge]:
                subgame.source[first[graph.child[edge] + 1]] = node
                first[graph.child[edge] + 1] += 1


@kernel
def _attract(subgame: Subgame, existential: int, rank: Indexes, remaining: Indexes, queue: Indexes) -> None:
    graph, found, head = subgame.graph, 0, 0
    for node in range(subgame.count):
        if rank[node] > 0:
            queue[found] = node
            found += 1
        for edge in range(graph.start[node], graph.start[node + 1]):
            remaining[node] += subgame.kept[edge]
    while head < found:
        for edge in range(subgame.first[queue[head]], subgame.first[queue[head] + 1]):
            node = subgame.source[edge]
            remaining[node] -= 1
            if not rank[node] and (subgame.role[node] & existential or not remaining[node]):
                queue[found] = node
                found += 1
                rank[node] = found
        head += 1
