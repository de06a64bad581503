"""UCT for any number of seats, with a transposition table of decisions. Luck is sampled, and playouts are random.

Each seat picks by UCB1 on its own score, scaled to the range that was seen. Once a node has a clear favourite, a
simulation that explored another move hands up the favourite's mean, so that exploring does not bias the nodes above.
The search only proposes moves: a poor estimate makes weaker play, and never a wrong figure.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..exhaustive.explore.hash_table import mix
from ..native.jit import call_at, inline, kernel
from ..native.structs import Doubles, Struct, Words
from ..sampling.rng import Stream, below, restart
from .playout_code import DATA, DECIDING, ENDED, MAX_OPTIONS, OPTIONS, SEAT, WIDTH, WORK, PlayoutCode

NO_MOVE = -(2**63)
_EXPLORATION = 0.7
_SETTLED = 16  # visits for each option, from which a node has a favourite
_MAX_DEPTH = 500
_MAX_NODES, _EDGES_PER_NODE = 2**19, 12
_EDGE_WORK = 10


class Tree(Struct):
    stream: Stream
    code: int
    root: Words
    row: Words
    width: int
    found: Words
    script: Words
    seats: Words
    players: int
    reward: Doubles  # by player, as are the next two
    lows: Doubles
    highs: Doubles
    ended: int  # simulations that reached an end
    bonuses: Doubles  # by a node's visits
    scales: Doubles  # by an edge's visits

    slots: Words  # open addressing; a node's number plus 1, or 0
    mask: int
    nodes: int
    max_nodes: int
    digests: Words
    firsts: Words  # each node's first edge; the next node's is its end
    movers: Words
    node_visits: Words
    max_edges: int
    moves: Words
    visits: Words  # counted on the way down, so that a simulation does not go round one cycle for ever
    samples: Words
    totals: Doubles  # by edge, then by player
    path: Words


@inline
def _find_node(tree: Tree) -> int:
    """The node of the decision that was just reached, which is added if it is new. Below 0 if it cannot be."""
    found, digest = tree.found, 0
    for k in range(found[WIDTH]):
        digest = (digest ^ tree.row[k] ^ digest >> 29) * 0x1E3779B97F4A7C15 + 1
    slot = mix(digest, 1) & tree.mask
    while tree.slots[slot]:
        if tree.digests[tree.slots[slot] - 1] == digest:
            return tree.slots[slot] - 1
        slot = slot + 1 & tree.mask
    node, mover = tree.nodes, 0
    while mover < tree.players and tree.seats[mover] != found[SEAT]:
        mover += 1
    first = tree.firsts[node]
    if mover == tree.players or node == tree.max_nodes or first + found[OPTIONS] > tree.max_edges:
        return -1
    tree.slots[slot], tree.nodes, tree.firsts[node + 1] = node + 1, node + 1, first + found[OPTIONS]
    tree.digests[node], tree.movers[node], tree.node_visits[node] = digest, mover, 0
    for k in range(found[OPTIONS]):
        tree.moves[first + k], tree.visits[first + k], tree.samples[first + k] = found[DATA + k], 0, 0
    for k in range(first * tree.players, tree.firsts[node + 1] * tree.players):
        tree.totals[k] = 0.0
    return node


@inline
def _select(tree: Tree, node: int) -> int:
    """The scan starts at a random edge, so that of equal moves none is favoured for its position."""
    first, end, mover = tree.firsts[node], tree.firsts[node + 1], tree.movers[node]
    span = tree.highs[mover] - tree.lows[mover]
    bonus = tree.bonuses[min(tree.node_visits[node], tree.max_nodes)] * (span if span > 0.0 else 1.0)
    edge, best, most = first + below(tree.stream, end - first), first, -1e300
    tree.found[WORK] += _EDGE_WORK * (end - first)
    for _ in range(end - first):
        if not tree.visits[edge]:
            return edge
        mean = tree.totals[edge * tree.players + mover] / tree.samples[edge] if tree.samples[edge] else tree.lows[mover]
        bound = mean + bonus * tree.scales[min(tree.visits[edge], tree.max_nodes)]
        if bound > most:
            best, most = edge, bound
        edge = edge + 1 if edge + 1 < end else first
    return best


@inline
def _favourite(tree: Tree, node: int) -> int:
    """The edge with the best mean, among those that were tried at least half as often as any."""
    first, end, often = tree.firsts[node], tree.firsts[node + 1], 1
    for edge in range(first, end):
        often = max(often, tree.samples[edge])
    edge = first + below(tree.stream, end - first)
    best, most = edge, -1e300
    for _ in range(end - first):
        if 2 * tree.samples[edge] >= often:
            mean = tree.totals[edge * tree.players + tree.movers[node]] / tree.samples[edge]
            if mean > most:
                best, most = edge, mean
        edge = edge + 1 if edge + 1 < end else first
    return best


@inline
def _back_up(tree: Tree, depth: int) -> None:
    players = tree.players
    while depth:
        depth -= 1
        node, edge = tree.path[2 * depth], tree.path[2 * depth + 1]
        tree.samples[edge] += 1
        for k in range(players):
            tree.totals[edge * players + k] += tree.reward[k]
        if depth and tree.node_visits[node] >= _SETTLED * (tree.firsts[node + 1] - tree.firsts[node]):
            best = _favourite(tree, node)
            if best != edge:
                for k in range(players):
                    tree.reward[k] = tree.totals[best * players + k] / tree.samples[best]


@inline
def _simulate(tree: Tree) -> None:
    """A playout that does not reach an end is worth to each player the least that any has been."""
    for k in range(tree.width):
        tree.row[k] = tree.root[k]
    node, depth, status = 0, 0, DECIDING
    while status == DECIDING:
        if node < 0:
            status = call_at(tree.code, tree.stream, tree.row, tree.found, tree.script, 0, 0)
            break
        edge = _select(tree, node)
        tree.path[2 * depth], tree.path[2 * depth + 1], tree.script[0], depth = node, edge, tree.moves[edge], depth + 1
        stops = int(tree.node_visits[node] > 0 and depth < _MAX_DEPTH)
        tree.node_visits[node], tree.visits[edge] = tree.node_visits[node] + 1, tree.visits[edge] + 1
        status = call_at(tree.code, tree.stream, tree.row, tree.found, tree.script, 1, stops)
        if status == DECIDING:
            node = _find_node(tree)
    for k in range(tree.players):
        score = tree.found[DATA + 2 * k] / float(tree.found[DATA + 2 * k + 1]) if status == ENDED else tree.lows[k]
        tree.reward[k] = score
        tree.lows[k] = min(score, tree.lows[k]) if tree.ended else score
        tree.highs[k] = max(score, tree.highs[k]) if tree.ended else score
    tree.ended += status == ENDED
    if tree.ended:
        _back_up(tree, depth)


@kernel
def _search(tree: Tree, script: Words, scripted: int, number: int, simulations: int) -> int:
    for k in range(tree.mask + 1):
        tree.slots[k] = 0
    for k in range(tree.players):
        tree.lows[k], tree.highs[k] = 0.0, 0.0
    tree.nodes, tree.ended, tree.found[WORK] = 0, 0, 0
    if call_at(tree.code, tree.stream, tree.row, tree.found, script, scripted, 1) != DECIDING or _find_node(tree) < 0:
        return NO_MOVE
    for k in range(tree.width):
        tree.root[k] = tree.row[k]
    restart(tree.stream, mix(tree.digests[0], number))
    for _ in range(simulations):
        _simulate(tree)
    return tree.moves[_favourite(tree, 0)]


@kernel
def _count_ends(tree: Tree, start: int, games: int) -> int:
    ends = 0
    for game in range(games):
        restart(tree.stream, game)
        tree.row[0] = start
        ends += call_at(tree.code, tree.stream, tree.row, tree.found, tree.script, 0, 0) == ENDED
    return ends


@lru_cache(maxsize=2)
def _ucb_tables(size: int) -> tuple[Doubles, Doubles]:
    """Kernels have no logarithm and no root."""
    visits = np.maximum(np.arange(size + 1.0), 1)
    return _EXPLORATION * np.sqrt(np.log(visits + 1)), 1 / np.sqrt(visits)


class Uct:
    """The memory for one search at a time. `seats` are those whose scores the code gives, in order."""

    def __init__(self, code: PlayoutCode, seats: Sequence[int], seed: int, simulations: int) -> None:
        self.code, self.simulations = code, simulations
        nodes = min(_MAX_NODES, simulations + 1)
        edges, slots = MAX_OPTIONS + _EDGES_PER_NODE * nodes, 2 << nodes.bit_length()
        self.tree = tree = Tree(stream=Stream(seed=seed % 2**63), code=code.compiled.address, width=code.width)
        tree.seats, tree.players = np.array(seats, np.int64), len(seats)
        tree.mask, tree.max_nodes, tree.max_edges = slots - 1, nodes, edges
        tree.bonuses, tree.scales = _ucb_tables(nodes)
        tree.lengthen(code.width + 16, "root", "row", "script")
        tree.lengthen(DATA + MAX_OPTIONS + 2 * len(seats) + 1, "found")
        tree.lengthen(len(seats) + 16, "reward", "lows", "highs")
        tree.lengthen(slots, "slots")
        tree.lengthen(nodes + 1, "digests", "firsts", "movers", "node_visits")
        tree.lengthen(edges, "moves", "visits", "samples")
        tree.lengthen(edges * len(seats), "totals")
        tree.lengthen(2 * _MAX_DEPTH, "path")
        _search.address  # noqa: B018  Reading the address compiles the kernel, before several threads need it.

    def count_ends(self, games: int) -> int:
        """How many of these random games reach an end."""
        return _count_ends(self.tree, self.code.numbers[self.code.automaton.start], games)

    def search(self, row: Sequence[int], script: Sequence[int], number: int) -> tuple[int, int]:
        """The move at the decision that the draws lead to from a node, or NO_MOVE; and the work that it took.

        They depend on nothing but that decision's node, the seed and the `number`.
        """
        self.tree.row[: len(row)] = row
        move = _search(self.tree, np.array(script, np.int64), len(script), number, self.simulations)
        return move, int(self.tree.found[WORK])
