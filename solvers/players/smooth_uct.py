"""Smooth UCT (Heinrich and Silver, 2015): tree search by self-play from the start, for a game that has been listed.

Decisions that look alike to a seat share one row of statistics, and the strategy is read from that row alone. So it
cannot use what the seat does not see. It does not use what the seat saw earlier, either.
"""

from collections.abc import Mapping
from itertools import accumulate

import numpy as np

from ..native.jit import inline, kernel
from ..native.structs import Doubles, Struct, Words
from ..sampling.rng import Stream, below, restart
from .explicit_game import ExplicitGame, Node

_MIN_ROWS = 2000  # A game with fewer is still given the simulations of so many.
_MAX_NODES, _MAX_DEPTH = 60_000_000, 5000  # of all simulations, and of one
_EXPLORATION = 0.7
_MOST_UCB, _LEAST_UCB, _DECAY = 0.9, 0.1, 0.001  # of the odds that a move is by UCB1, and not by the average so far
_RARE = 50  # A move that is so many times rarer than the commonest was only explored.
_GRID = 2**53


class _Search(Struct):
    stream: Stream
    firsts: Words  # by node, its first edge
    targets: Words
    odds: Doubles  # by edge of luck, the running total
    rows: Words  # by node, where its options' statistics begin; -1 for luck
    movers: Words
    ends: Words  # by node, where its scores begin
    scores: Doubles  # from 0 to 1
    visits: Words
    totals: Doubles
    path: Words


@inline
def _root(square: float) -> float:
    """Within a few percent, which is all that exploring needs."""
    root = 1.0
    while root * root < square:
        root *= 2.0
    while root * root > 4.0 * square + 1e-12:
        root *= 0.5
    root = 0.5 * (root + square / root)
    return 0.5 * (root + square / root)


@inline
def _choose(search: _Search, row: int, size: int) -> int:
    visits, option = 0, below(search.stream, size)
    for _ in range(size):
        if not search.visits[row + option]:
            return option
        visits, option = visits + search.visits[row + option], (option + 1) % size
    if below(search.stream, _GRID) > _GRID * max(_LEAST_UCB, _MOST_UCB / (1.0 + _DECAY * _root(float(visits)))):
        point, option = below(search.stream, visits), 0
        while point >= search.visits[row + option]:
            point, option = point - search.visits[row + option], option + 1
        return option
    logarithm, best, most = 0.0, 0, -1.0
    while visits:
        logarithm, visits = logarithm + 0.693, visits >> 1
    for option in range(size):
        tried = float(search.visits[row + option])
        bound = search.totals[row + option] / tried + _EXPLORATION * _root(logarithm / tried)
        if bound > most:
            best, most = option, bound
    return best


@kernel
def _play(search: _Search, games: int) -> None:
    """A game that does not end scores 0 for every seat."""
    restart(search.stream, 0)
    budget = _MAX_NODES
    while games and budget > 0:
        node, depth, length = 0, 0, 0
        while search.firsts[node + 1] > search.firsts[node] and length < _MAX_DEPTH:
            edge, row = search.firsts[node], search.rows[node]
            size = search.firsts[node + 1] - edge
            if row >= 0:
                option = _choose(search, row, size)
                search.path[depth], search.path[depth + 1] = row + option, search.movers[node]
                search.visits[row + option] += 1
                edge, depth, budget = edge + option, depth + 2, budget - size
            elif size > 1:
                point = below(search.stream, _GRID) / float(_GRID)
                while search.odds[edge] <= point:
                    edge += 1
            node, length = search.targets[edge], length + 1
        while depth and length < _MAX_DEPTH:
            depth -= 2
            search.totals[search.path[depth]] += search.scores[search.ends[node] + search.path[depth + 1]]
        games, budget = games - 1, budget - length


def _lay_out(game: ExplicitGame, seed: int) -> tuple[_Search, dict[Node, int]]:
    """The search, and each decision's row."""
    row_of, shared, size = dict[Node, int](), dict[Node | int, int](), 0
    for node in game.decisions:
        if (key := node if node.observation is None else node.observation) not in shared:
            shared[key], size = size, size + len(node.order)
        row_of[node] = shared[key]
    nodes, numbers, firsts, targets, odds = [game.root], {game.root: 0}, [0], list[int](), list[float]()
    for node in nodes:
        children = node.children if node.seat is None else [node.children[position] for position in node.order]
        for child in children:
            if child not in numbers:
                numbers[child] = len(nodes)
                nodes.append(child)
            targets.append(numbers[child])
        totals = list(accumulate(node.weights or [1] * len(children)))
        odds += [total / totals[-1] for total in totals]
        firsts.append(len(targets))
    spans = [(min(scores), max(scores) - min(scores) or 1) for scores in zip(*game.scores.values(), strict=True)]
    scaled = [(x - low) / span for end in game.scores.values() for x, (low, span) in zip(end, spans, strict=True)]
    ends = {node: k * len(game.seats) for k, node in enumerate(game.scores)}
    search = _Search(
        stream=Stream(seed=seed % 2**63),
        firsts=np.array(firsts, np.int64),
        targets=np.array(targets, np.int64),
        odds=np.array(odds, np.float64),
        rows=np.array([row_of.get(node, -1) for node in nodes], np.int64),
        movers=np.array([0 if node.seat is None else game.seats.index(node.seat) for node in nodes], np.int64),
        ends=np.array([ends.get(node, 0) for node in nodes], np.int64),
        scores=np.array(scaled, np.float64),
    )
    search.lengthen(size, "visits", "totals")
    search.lengthen(2 * _MAX_DEPTH, "path")
    return search, row_of


def learn_moves(game: ExplicitGame, seed: int) -> dict[Node, Mapping[int, int]]:
    """By decision, the weight of each position. A lone seat has nobody to bluff, so it takes its commonest move."""
    search, row_of = _lay_out(game, seed)
    _play(search, min(_MAX_NODES, game.player.effort * max(_MIN_ROWS, len(set(row_of.values())))))
    moves, rarity = dict[Node, Mapping[int, int]](), _RARE if game.seats[1:] else 1
    for node, row in row_of.items():
        visits = search.visits[row : row + len(node.order)].tolist()
        least = max(visits) / rarity
        moves[node] = {position: n or 1 for position, n in zip(node.order, visits, strict=True) if n >= least}
    return moves
