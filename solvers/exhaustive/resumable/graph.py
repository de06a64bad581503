"""The game graph of a search over snapshots."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from ..explore.game_graph import (
    CHANCE,
    DISCARDED,
    KINDS,
    OUTSIDE,
    REWARD,
    ROOT,
    STATE,
    UNEXPLORED,
    GameGraph,
    ListedNode,
    graph_of,
)
from ..explore.step_tree import UNLISTED, Tree
from .search import Explored


class Built(NamedTuple):
    graph: GameGraph
    large_weights: dict[int, tuple[int, ...]]
    rewards: list[Fraction]


def build_graph(found: Explored, rewards: Mapping[int, Fraction]) -> Built:
    """The node numbered `k` in the search is `ROOT + k` in the graph. `rewards` are by edge."""
    nodes: list[ListedNode] = [(OUTSIDE, 0, [], ())] * (ROOT + len(found.nodes))
    tags: dict[Fraction, int] = {}

    def add(node: ListedNode) -> int:
        nodes.append(node)
        return len(nodes) - 1

    def node_of(tree: Tree) -> int:
        if not isinstance(tree, int):
            return add((KINDS[tree.kind], tree.by, list(map(node_of, tree.children)), tree.weights))
        return targets[tree] if tree >= 0 else UNEXPLORED if tree == UNLISTED else DISCARDED

    targets = [ROOT + edge.target for edge in found.edges]
    for edge, reward in rewards.items():
        targets[edge] = add((REWARD, tags.setdefault(reward, len(tags)), [targets[edge]], ()))
    for number, kind in enumerate(found.kinds):
        child = node_of(found.trees[number]) if number in found.trees else UNEXPLORED
        nodes[ROOT + number] = kind, number, [child] * (kind in (STATE, CHANCE)), (1,) * (kind == CHANCE)
    return Built(*graph_of(nodes), list(tags))
