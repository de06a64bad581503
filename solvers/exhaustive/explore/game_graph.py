"""The explicit stochastic game graph, with a node for each state and for each draw within a step."""

import sys
from collections.abc import Sequence

import numpy as np

from ...native.jit import inline
from ...native.structs import Bytes, Doubles, Indexes, Struct

# The kinds of node. A STATE has one child, the first draw of its step; runs stop at an END, and at a GOAL.
# A REWARD has one child too, and adds to the score of each run that passes it.
OUTSIDE, STATE, END, GOAL, REWARD, CHANCE, CHOICE, ANY = range(8)
KINDS = {"chance": CHANCE, "roll": CHANCE, "choose": CHOICE, "any": ANY}

# Reserved nodes. All but ROOT have the kind OUTSIDE.
UNEXPLORED = 0  # the child of a state whose step has not been expanded
DISCARDED = 1  # an `assume` failed
UNLISTED = 2  # stands for the outcomes that could not be listed
ROOT = 3  # the node of state 0, which comes before the start

# Roles: how a node combines its children's values. They are bits, so that a set of roles is one int.
MAX, MIN, AVERAGE, STEP = 1, 2, 4, 8


class GameGraph(Struct):
    """Compressed sparse rows: the children of node `n` are `child[start[n] : start[n + 1]]`."""

    kind: Bytes
    tag: Indexes  # the number of a state or a reward, the player of a CHOICE, or where the weights of a CHANCE begin
    start: Indexes
    child: Indexes
    weight: Doubles
    count: int
    weights: int
    node_capacity: int
    edge_capacity: int
    weight_capacity: int

    def reserve(self, nodes: int, edges: int, weights: int) -> None:
        """Ensure capacity for this many more nodes, edges and weights."""
        edges += int(self.start[self.count]) if self.count else 0
        if self.count + nodes >= self.node_capacity:
            self.node_capacity = 2 * (self.count + nodes)
            self.lengthen(self.node_capacity + 1, "kind", "tag", "start")
        if edges >= self.edge_capacity:
            self.edge_capacity = 2 * edges
            self.lengthen(self.edge_capacity, "child")
        if self.weights + weights >= self.weight_capacity:
            self.weight_capacity = 2 * (self.weights + weights + 1)
            self.lengthen(self.weight_capacity, "weight")

    def copy(self) -> "GameGraph":
        edges = int(self.start[self.count])
        sizes = {"kind": self.count, "tag": self.count, "start": self.count + 1, "child": edges, "weight": self.weights}
        arrays = {name: getattr(self, name)[:size].copy() for name, size in sizes.items()}
        return GameGraph(count=self.count, weights=self.weights, **arrays)

    def children(self, node: int) -> list[int]:
        found: list[int] = self.child[self.start[node] : self.start[node + 1]].tolist()
        return found


ListedNode = tuple[int, int, list[int], Sequence[int]]  # a kind, a tag, the children and their weights
EXACT_WEIGHT = 2**53


def graph_of(nodes: Sequence[ListedNode]) -> tuple[GameGraph, dict[int, tuple[int, ...]]]:
    """The graph, and by node the weights that no double holds exactly."""
    graph, large = GameGraph(), {}
    kinds, tags, children, weights = zip(*nodes, strict=True)
    offsets = np.cumsum([0, *map(len, weights)])
    graph.kind = np.array(kinds, np.int8)
    graph.tag = np.where(graph.kind == CHANCE, offsets[:-1], tags).astype(np.int32)
    graph.start = np.cumsum([0, *map(len, children)]).astype(np.int32)
    graph.child = np.array([child for each in children for child in each], np.int32)
    doubles: list[float] = []
    for node, each in enumerate(weights):
        if (total := sum(each)) > EXACT_WEIGHT:
            large[node] = tuple(each)
        doubles += [max(weight / total, sys.float_info.min) for weight in each] if node in large else each
    graph.weight, graph.count, graph.weights = np.array(doubles, np.float64), len(kinds), len(doubles)
    return graph, large


class Objective(Struct):
    """The roles of player `by`'s choices (`mine`), of all other choices (`theirs`), and of chance nodes."""

    by: int
    mine: int
    theirs: int
    chance: int


@inline
def role_of_draw(kind: int, by: int, objective: Objective) -> int:
    if kind == CHANCE:
        return objective.chance
    return objective.mine if kind == CHOICE and by == objective.by else objective.theirs


@inline
def role_of(graph: GameGraph, node: int, objective: Objective) -> int:
    kind = graph.kind[node]
    if kind < CHANCE:
        return STEP if kind == STATE or kind == REWARD else 0  # noqa: SIM109
    return role_of_draw(kind, graph.tag[node], objective)


@inline
def add_node(graph: GameGraph, kind: int, tag: int, children: int) -> int:
    """Append a node, whose children and weights the caller then writes. Capacity must have been reserved."""
    node = graph.count
    graph.kind[node], graph.tag[node] = kind, graph.weights if kind == CHANCE else tag
    graph.start[node + 1] = graph.start[node] + children
    graph.weights += children if kind == CHANCE else 0
    graph.count += 1
    return node
