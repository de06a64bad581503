"""Smooth UCT (Heinrich and Silver, 2015): tree search by self-play from the start, for a game that has been listed.

A row of statistics belongs to a seat's own history of observations and moves, and the strategy is read from rows alone.
So it cannot use what the seat has not seen. Only histories that are often met are extended. Past those, a seat uses the
row of its latest observation, which all histories share.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from ...interpreter.play import Choice, ChoicePoint, ConcretePlay
from ...interpreter.recall import Remembering
from ..exhaustive.explore.hash_table import mix
from ..imperfect_information.observations import key_of
from ..native.jit import inline, kernel
from ..native.structs import Doubles, Struct, Words
from ..sampling.rng import Stream, below, restart
from ..sampling.searched_games import SearchedStrategy
from ..tree_search.opened_game import opened_draws
from .explicit_game import ExplicitGame, Node

_MIN_ROWS = 2000  # A game with fewer is still given the simulations of so many.
_MAX_NODES, _MAX_DEPTH = 60_000_000, 5000  # of all simulations, and of one
_EXPLORATION = 0.7
_MOST_UCB, _LEAST_UCB, _DECAY = 0.9, 0.1, 0.001  # of the odds that a move is by UCB1, and not by the average so far
_RARE = 50  # A move that is so many times rarer than the commonest was only explored.
_GRID = 2**53
_MAX_HISTORIES = 2**20  # in options, of the rows that are not shared
_EXTENDED_FROM = 8  # visits of a history
_EMPTY, _FORGOTTEN = 0, -1  # Any other history is the index of its last option's statistics.


class _Search(Struct):
    stream: Stream
    firsts: Words  # by node, its first edge
    targets: Words
    odds: Doubles  # by edge of luck, the running total
    rows: Words  # by node, where its observation's statistics begin; -1 for luck
    keys: Words  # open addressing, of a history and an observation's row
    own_rows: Words  # by slot; 0 if it is free
    used: int  # of `visits`
    room: int
    histories: Words  # by player
    players: int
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


@inline
def _slot_of(search: _Search, key: int) -> int:
    slot = mix(key, 1) >> 20 & 2 * _MAX_HISTORIES - 1
    while search.own_rows[slot] and search.keys[slot] != key:
        slot = slot + 1 & 2 * _MAX_HISTORIES - 1
    return int(slot)


@inline
def _own_row(search: _Search, history: int, row: int, size: int) -> int:
    """The row of a history with one more observation, or 0."""
    if history == _FORGOTTEN:
        return 0
    slot = _slot_of(search, history << 32 | row)
    is_common = history == _EMPTY or search.visits[history] >= _EXTENDED_FROM
    if not search.own_rows[slot] and is_common and search.used + size <= search.room:
        search.keys[slot], search.own_rows[slot], search.used = history << 32 | row, search.used, search.used + size
    return int(search.own_rows[slot])


@kernel
def _play(search: _Search, games: int) -> None:
    """A game that does not end scores 0 for every seat."""
    restart(search.stream, 0)
    budget = _MAX_NODES
    while games and budget > 0:
        node, depth, length = 0, 0, 0
        for player in range(search.players):
            search.histories[player] = _EMPTY
        while search.firsts[node + 1] > search.firsts[node] and length < _MAX_DEPTH:
            edge, row = search.firsts[node], search.rows[node]
            size = search.firsts[node + 1] - edge
            if row >= 0:
                mover = search.movers[node]
                own = _own_row(search, search.histories[mover], row, size)
                option = _choose(search, own if own else row, size)
                search.histories[mover] = own + option if own else _FORGOTTEN
                for k in range(2 if own else 1):
                    taken = option + (own if k else row)
                    search.path[depth], search.path[depth + 1], depth = taken, mover, depth + 2
                    search.visits[taken] += 1
                edge, budget = edge + option, budget - size
            elif size > 1:
                point = below(search.stream, _GRID) / float(_GRID)
                while search.odds[edge] <= point:
                    edge += 1
            node, length = search.targets[edge], length + 1
        while depth and length < _MAX_DEPTH:
            depth -= 2
            search.totals[search.path[depth]] += search.scores[search.ends[node] + search.path[depth + 1]]
        games, budget = games - 1, budget - length


def _lay_out(game: ExplicitGame, seed: int) -> tuple[_Search, list[Node], dict[Node, int]]:
    """The search, its nodes in order, and each decision's shared row."""
    row_of, shared, size = dict[Node, int](), dict[Node | int, int](), 1
    for node in (node for node in (*game.decisions, *game.forced_decisions) if node.seat in game.seats):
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
        movers=np.array([game.seats.index(node.seat) if node.seat in game.seats else 0 for node in nodes], np.int64),
        ends=np.array([ends.get(node, 0) for node in nodes], np.int64),
        scores=np.array(scaled, np.float64),
    )
    search.used, search.room, search.players = size, size + _MAX_HISTORIES, len(game.seats)
    search.lengthen(search.room, "visits", "totals")
    search.lengthen(2 * _MAX_HISTORIES, "keys", "own_rows")
    search.lengthen(len(game.seats), "histories")
    search.lengthen(4 * _MAX_DEPTH, "path")
    return search, nodes, row_of


class SelfPlay(Remembering, SearchedStrategy):
    """Its memory is the number of the node that the run has reached, and each seat's history."""

    def __init__(self, game: ExplicitGame, seed: int) -> None:
        super().__init__()
        self.game, (search, self.nodes, self.row_of) = game, _lay_out(game, seed)
        _play(search, min(_MAX_NODES, game.player.effort * max(_MIN_ROWS, len(set(self.row_of.values())))))
        slots, self.numbers = np.flatnonzero(search.own_rows), {node: k for k, node in enumerate(self.nodes)}
        self.own_rows = dict(zip(search.keys[slots].tolist(), search.own_rows[slots].tolist(), strict=True))
        self.visits = search.visits[: search.used]

    def _own_row(self, history: int, node: Node) -> int:
        return 0 if history == _FORGOTTEN else int(self.own_rows.get(history << 32 | self.row_of[node], 0))

    def recall(self, memory: tuple[int, ...] | None, state: Any, drawn: Sequence[Choice]) -> tuple[int, ...]:
        number, *histories = memory or (0, *(_EMPTY for _ in self.game.seats))
        node = self.nodes[number].children[0]
        for choice in opened_draws(drawn, self.game.player):
            position = choice.position
            if node in self.row_of and node.seat is not None:
                own = self._own_row(histories[mover := self.game.seats.index(node.seat)], node)
                position = position if position in node.order else _first_alike(choice, node)
                histories[mover] = own + node.order.index(position) if own else _FORGOTTEN
            node = node.children[position]
        return self.numbers[node], *histories

    def __call__(self, play: ConcretePlay, state: Any, offer: ChoicePoint) -> Mapping[int, int]:
        """A lone seat has nobody to bluff, so it takes its commonest move."""
        number, *histories = play.memory_of(self)
        node = self.nodes[number]
        own, size = self._own_row(histories[self.game.seats.index(offer.by)], node), len(node.order)
        row = own if own and self.visits[own : own + size].sum() >= _EXTENDED_FROM * size else self.row_of[node]
        visits = self.visits[row : row + size].tolist()
        least = max(visits) / (_RARE if self.game.seats[1:] else 1)
        return {position: n or 1 for position, n in zip(node.order, visits, strict=True) if n >= least}


def _first_alike(choice: Choice, node: Node) -> int:
    """Of an option that is offered twice, the position that the observation has."""
    return next(k for k in node.order if key_of(choice.offer.options[k]) == key_of(choice.value))
