"""UCT for any number of seats, with a transposition table of decisions. Luck is sampled, and playouts are random.

Each seat picks by an upper confidence bound on its own score, scaled to the range that was seen. Backups are those of
MaxUCT: a move is worth the present values of the nodes that it has led to, and a node that has been visited often is
worth its favourite move, so that neither exploring nor early mistakes bias the nodes above.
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
_SETTLED = 6  # visits for each option, from which a node has a favourite
MAX_DEPTH = 500
_MAX_NODES, _EDGES_PER_NODE = 2**18, 8
_MAX_ROW_WORDS = 2**23
_MAX_OUTCOMES = 24  # of one edge, whose values it follows
_EDGE_WORK = 20


class Tree(Struct):
    stream: Stream
    code: int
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
    rows: Words
    values: Doubles  # by node, then by player
    firsts: Words  # each node's first edge; the next node's is its end
    movers: Words
    node_visits: Words
    max_edges: int
    moves: Words
    visits: Words  # counted on the way down, so that a simulation does not go round one cycle for ever
    samples: Words
    totals: Doubles  # by edge, then by player
    fixed: Doubles  # the part of `totals` that does not follow the value of a child
    certain: Words  # the node that an edge leads to without luck, or -1
    outcomes: Words  # an edge's latest, or 0

    last_outcome: int
    children: Words  # by outcome
    times: Words
    earlier: Words  # the outcome before it on its edge, or 0
    path: Words


@inline
def _find_node(tree: Tree) -> int:
    digest = 0
    for k in range(tree.found[WIDTH]):
        digest = (digest ^ tree.row[k] ^ digest >> 29) * 0x1E3779B97F4A7C15 + 1
    return node_for(tree, digest)


@inline
def node_for(tree: Tree, digest: int) -> int:
    """The node of the decision that was just reached, which is added if it is new. Below 0 if it cannot be."""
    found, slot = tree.found, mix(digest, 1) & tree.mask
    while tree.slots[slot]:
        if tree.digests[tree.slots[slot] - 1] == digest:
            return int(tree.slots[slot] - 1)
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
        tree.certain[first + k], tree.outcomes[first + k] = -1, 0
    for k in range(first * tree.players, tree.firsts[node + 1] * tree.players):
        tree.totals[k], tree.fixed[k] = 0.0, 0.0
    row, rows, at = tree.row, tree.rows, node * tree.width
    for k in range(found[WIDTH]):
        rows[at + k] = row[k]
    return node


@inline
def select(tree: Tree, node: int) -> int:
    """The scan starts at a random edge, so that of equal moves none is favoured for its position."""
    first, end, mover = tree.firsts[node], tree.firsts[node + 1], tree.movers[node]
    span = tree.highs[mover] - tree.lows[mover]
    bonus = tree.bonuses[min(tree.node_visits[node], tree.max_nodes)] * (span if span > 0.0 else 1.0)
    edge, best, most = first + below(tree.stream, end - first), first, -1e300
    tree.found[WORK] += _EDGE_WORK * (end - first)
    for _ in range(end - first):
        if not tree.visits[edge]:
            return int(edge)
        mean = tree.totals[edge * tree.players + mover] / tree.samples[edge] if tree.samples[edge] else tree.lows[mover]
        bound = mean + bonus * tree.scales[min(tree.visits[edge], tree.max_nodes)]
        if bound > most:
            best, most = edge, bound
        edge = edge + 1 if edge + 1 < end else first
    return int(best)


@inline
def favourite(tree: Tree, node: int) -> int:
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
    return int(best)


@inline
def _count_outcome(tree: Tree, edge: int, child: int) -> int:
    """Whether there was room to count that the edge led to this node."""
    outcome, listed = tree.outcomes[edge], 0
    while outcome and tree.children[outcome] != child:
        outcome, listed = tree.earlier[outcome], listed + 1
    if not outcome:
        if listed == _MAX_OUTCOMES or tree.last_outcome + 1 == tree.max_edges:
            return False
        tree.last_outcome += 1
        outcome = tree.last_outcome
        tree.children[outcome], tree.times[outcome], tree.earlier[outcome] = child, 0, tree.outcomes[edge]
        tree.outcomes[edge] = outcome
    tree.times[outcome] += 1
    return True


@inline
def _refresh(tree: Tree, first: int, end: int) -> None:
    """Bring the totals of these edges up to date with the values of their children."""
    players = tree.players
    for edge in range(first, end):
        for k in range(players):
            total, outcome = tree.fixed[edge * players + k], tree.outcomes[edge]
            while outcome:
                total += tree.times[outcome] * tree.values[tree.children[outcome] * players + k]
                outcome = tree.earlier[outcome]
            tree.totals[edge * players + k] = total


@inline
def back_up(tree: Tree, depth: int) -> None:
    players, child = tree.players, -1
    while depth:
        depth -= 1
        node, edge = tree.path[2 * depth], tree.path[2 * depth + 1]
        tree.samples[edge] += 1
        if child < 0 or not _count_outcome(tree, edge, child):
            for k in range(players):
                tree.fixed[edge * players + k] += tree.reward[k]
        first, end = tree.firsts[node], tree.firsts[node + 1]
        if tree.node_visits[node] % (end - first):
            _refresh(tree, edge, edge + 1)
        else:  # Other paths may have changed the values of the other edges' children.
            _refresh(tree, first, end)
        if tree.node_visits[node] >= _SETTLED * (end - first):
            first = favourite(tree, node)
            end = first + 1
        for k in range(players):
            total, samples = 0.0, 0
            for each in range(first, end):
                total, samples = total + tree.totals[each * players + k], samples + tree.samples[each]
            tree.reward[k] = total / samples
            tree.values[node * players + k] = total / samples
        child = node


@inline
def _simulate(tree: Tree) -> None:
    node, depth, status = 0, 0, DECIDING
    while status == DECIDING:
        if node < 0:
            status = call_at(tree.code, tree.stream, tree.row, tree.found, tree.script, 0, 0)
            break
        edge = select(tree, node)
        tree.path[2 * depth], tree.path[2 * depth + 1], tree.script[0], depth = node, edge, tree.moves[edge], depth + 1
        stops = int(tree.node_visits[node] > 0 and depth < MAX_DEPTH)
        tree.node_visits[node], tree.visits[edge] = tree.node_visits[node] + 1, tree.visits[edge] + 1
        if stops and tree.certain[edge] >= 0:
            node = tree.certain[edge]
            continue
        row, rows, at, luck = tree.row, tree.rows, node * tree.width, tree.stream.state
        for k in range(tree.width):
            row[k] = rows[at + k]
        status = call_at(tree.code, tree.stream, row, tree.found, tree.script, 1, stops)
        if status == DECIDING:
            node = _find_node(tree)
            tree.certain[edge] = node if tree.stream.state == luck else -1
    record_scores(tree, status)
    if tree.ended:
        back_up(tree, depth)


@inline
def record_scores(tree: Tree, status: int) -> None:
    """A playout that does not reach an end is worth to each player the least that any has been."""
    for k in range(tree.players):
        score = tree.found[DATA + 2 * k] / float(tree.found[DATA + 2 * k + 1]) if status == ENDED else tree.lows[k]
        tree.reward[k] = score
        tree.lows[k] = min(score, tree.lows[k]) if tree.ended else score
        tree.highs[k] = max(score, tree.highs[k]) if tree.ended else score
    tree.ended += status == ENDED


@inline
def clear(tree: Tree) -> None:
    for k in range(tree.mask + 1):
        tree.slots[k] = 0
    for k in range(tree.players):
        tree.lows[k], tree.highs[k] = 0.0, 0.0
    tree.nodes, tree.last_outcome, tree.ended, tree.found[WORK] = 0, 0, 0, 0


@kernel
def _search(tree: Tree, script: Words, scripted: int, number: int, simulations: int) -> int:
    clear(tree)
    if call_at(tree.code, tree.stream, tree.row, tree.found, script, scripted, 1) != DECIDING or _find_node(tree) < 0:
        return NO_MOVE
    restart(tree.stream, mix(tree.digests[0], number))
    for _ in range(simulations):
        _simulate(tree)
    return int(tree.moves[favourite(tree, 0)])


@lru_cache(maxsize=2)
def _ucb_tables(size: int) -> tuple[Doubles, Doubles]:
    """Kernels have no root. The bonus grows as a power, since a logarithm gives up on moves whose values rise late."""
    visits = np.maximum(np.arange(size + 1.0), 1)
    return _EXPLORATION * np.sqrt(np.sqrt(visits)), 1 / np.sqrt(visits)


def new_tree(code: PlayoutCode, seats: Sequence[int], seed: int, nodes: int, width: int) -> Tree:
    """With room for so many nodes, within limits, each of which keeps `width` words of its row."""
    nodes = min(_MAX_NODES, _MAX_ROW_WORDS // max(width, 1), nodes)
    edges, slots = MAX_OPTIONS + _EDGES_PER_NODE * nodes, 2 << nodes.bit_length()
    tree = Tree(stream=Stream(seed=seed % 2**63), code=code.compiled.address, width=width)
    tree.seats, tree.players = np.array(seats, np.int64), len(seats)
    tree.mask, tree.max_nodes, tree.max_edges = slots - 1, nodes, edges
    tree.bonuses, tree.scales = _ucb_tables(nodes)
    tree.lengthen(width + 16, "row", "script")
    tree.lengthen(code.found_size, "found")
    tree.lengthen(len(seats) + 16, "reward", "lows", "highs")
    tree.lengthen(slots, "slots")
    tree.lengthen(nodes + 1, "digests", "firsts", "movers", "node_visits")
    tree.lengthen(edges, "moves", "visits", "samples", "certain", "outcomes", "children", "times", "earlier")
    tree.lengthen(nodes * width, "rows")
    tree.lengthen(nodes * len(seats), "values")
    tree.lengthen(edges * len(seats), "totals", "fixed")
    tree.lengthen(2 * MAX_DEPTH, "path")
    return tree


class Uct:
    """The memory for one search at a time. `seats` are those whose scores the code gives, in order."""

    def __init__(self, code: PlayoutCode, seats: Sequence[int], seed: int, simulations: int) -> None:
        self.simulations, self.tree = simulations, new_tree(code, seats, seed, simulations + 1, code.width)
        _search.address  # noqa: B018  Reading the address compiles the kernel, before several threads need it.

    def search(self, row: Sequence[int], script: Sequence[int], number: int) -> tuple[int, int]:
        """The move at the decision that the draws lead to from a node, or NO_MOVE; and the work that it took.

        They depend on nothing but that decision's node, the seed and the `number`.
        """
        self.tree.row[: len(row)] = row
        move = _search(self.tree, np.array(script, np.int64), len(script), number, self.simulations)
        return move, int(self.tree.found[WORK])
