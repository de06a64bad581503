"""The explicit graph of a reduced game, by breadth-first search: for exact fractions, cycles and endless games."""

from collections import Counter
from fractions import Fraction
from typing import Any

import numpy as np

from ....compiler.automaton.locations import Terminal
from ....results.types import counted
from ...base.compiled_game import CompiledGame
from ...native.arithmetic import distinct_fractions
from ...native.jit import kernel
from ...native.structs import Bytes, Indexes, Words
from ..explore import game_graph
from ..explore.game_graph import CHANCE, END, GOAL, ROOT, STATE, UNEXPLORED, GameGraph
from ..explore.hash_table import HashTable, intern, number_of
from ..explore.visitor import SHARED_FULL
from .codegen import DRAWN, KEY, REWARD, REWARD_DENOMINATOR, WEIGHT, expand
from .game import ReducedGame
from .key_layout import EARLY_GOAL, FAILURE, FIRST_LOCATION
from .random_walks import new_walker
from .runs import Run, children_of
from .search import FAILED, STOPPED_EARLY, Abandoned, Search, Searcher, is_forbidden

_NODE_BYTES, _EDGE_BYTES = 100, 60  # with what solving adds later; and twice the size of a key
_MAX_EDGES = 2**30


class Explorer(Searcher):
    table: HashTable
    next: int  # the first node that has not been expanded
    states: int
    kinds: Bytes
    players: Indexes
    starts: Indexes  # the edges of node `n` are those from `starts[n]` to `starts[n + 1]`
    parents: Indexes
    drawn: Words  # at the parent
    children: Indexes  # the number of a node, or a terminal's with its bits flipped
    weights: Words
    rewards: Words  # a numerator and a denominator for each edge
    edge_capacity: int
    wanted: int  # how many children the next node has, if there is no room for them
    failed: int  # the value drawn on the way to a FAILURE
    passes_failures: int  # whether a FAILURE is a child like any other


@kernel
def _explore(explorer: Explorer) -> int:
    table, records, stride = explorer.table, explorer.records, KEY + explorer.width
    while explorer.next < table.count:
        node, edge = explorer.next, explorer.starts[explorer.next]
        count = expand(explorer, table.keys, node * table.width, 0)
        if count < 0:
            return count
        if table.count + count >= table.capacity or edge + count >= explorer.edge_capacity:
            explorer.wanted = count
            return SHARED_FULL
        if is_forbidden(explorer, count):
            return FAILED
        for k in range(count):
            record, new = k * stride, table.count
            location = records[record + KEY] & explorer.location_mask
            if location == FAILURE and not explorer.passes_failures:
                explorer.failed = records[record + DRAWN]
                return FAILED
            explorer.met |= STOPPED_EARLY if location == EARLY_GOAL else 0
            child = ~location if location < FIRST_LOCATION else intern(table, records, record + KEY)
            if child == new:
                explorer.parents[child], explorer.drawn[child] = node, records[record + DRAWN]
                explorer.states += location == FIRST_LOCATION
            explorer.children[edge + k], explorer.weights[edge + k] = child, records[record + WEIGHT]
            if records[record + REWARD]:
                explorer.rewards[2 * (edge + k)] = records[record + REWARD]
                explorer.rewards[2 * (edge + k) + 1] = records[record + REWARD_DENOMINATOR]
        explorer.kinds[node], explorer.players[node], explorer.starts[node + 1] = (
            explorer.kind,
            explorer.by,
            edge + count,
        )
        explorer.next += 1
    return 0


class ReducedGraph(Search):
    """Node `n` of the table is node `ROOT + n` of the graph."""

    def __init__(
        self, compiled_game: CompiledGame, game: ReducedGame, constants: dict[str, Any], forbidden: int
    ) -> None:
        super().__init__(compiled_game, game, constants)
        self.add_searcher(Explorer, table=self.table, forbidden=forbidden, next=1)
        self.explorer: Explorer = self.searchers[0]
        self.limit = 0  # why the search can go no further
        self._reserve(self.table.capacity, 4 * self.table.capacity)
        number_of(self.table, self.key_of(game.automaton.start), True)

    @property
    def count(self) -> int:
        return self.explorer.states

    @property
    def edges(self) -> int:
        return int(self.explorer.starts[self.explorer.next])

    @property
    def is_complete(self) -> bool:
        return self.explorer.next == self.table.count

    @property
    def meets_cut(self) -> bool:
        return bool((self.explorer.children[: self.edges] == ~Terminal.CUT).any())

    def after_new_code(self) -> None:
        self.explorer.table = self.table

    def _reserve(self, nodes: int, edges: int) -> None:
        explorer = self.explorer
        if nodes >= len(explorer.starts):
            self.table.reserve(nodes)
            explorer.lengthen(nodes + 1, "kinds", "players", "starts", "parents", "drawn")
        if edges > explorer.edge_capacity:
            explorer.edge_capacity = edges
            explorer.lengthen(edges, "children", "weights")
            explorer.lengthen(2 * edges, "rewards")

    def explore(self, edges: int = _MAX_EDGES) -> None:
        """Go on until the graph is complete, has about this many edges, or is at a `limit`."""
        explorer = self.explorer
        while not self.limit and self.edges < edges and (stop := _explore(explorer)):
            if stop == FAILED and not explorer.met & explorer.forbidden:
                raise Abandoned(self.run_to(explorer.next, explorer.failed))
            if stop != SHARED_FULL:
                self.recover(explorer, stop)
                continue
            nodes, wanted = self.table.count + explorer.wanted, self.edges + explorer.wanted
            self.limit = self._limit_at(nodes, wanted)
            if not self.limit:
                nodes = self.table.capacity if nodes < self.table.capacity else nodes * 3 // 2
                self._reserve(nodes, explorer.edge_capacity if wanted < explorer.edge_capacity else wanted * 3 // 2)
                self.optimise_when_hot()
                self.compiled_game.context.progress(counted(self.count, "state"))
        self.limit = self.limit or self._limit_at(self.table.count, self.edges)

    def _limit_at(self, nodes: int, edges: int) -> int:
        held = nodes * (_NODE_BYTES + 16 * self.table.width) + edges * _EDGE_BYTES
        return self.limit_passed(held if edges < _MAX_EDGES else self.max_bytes + 1)

    def _path_to(self, node: int) -> list[int]:
        path = [node]
        while path[-1] != 1:
            path.append(int(self.explorer.parents[path[-1]]))
        return path[::-1]

    def run_to(self, node: int, drawn: int) -> Run:
        """A shortest run to a node, which then draws this value."""
        path = self._path_to(node)
        return Run.along(self.game, self.keys[path], np.append(self.explorer.drawn[path[1:]], drawn))

    def lasso(self, inside: Any) -> Run:
        """A run that stays among these nodes once it meets one, and stops after going round a cycle twice."""
        explorer, path, visits = self.explorer, self._path_to(int(np.argmax(inside))), Counter[int]()
        drawn, walker = explorer.drawn[path[1:]].tolist(), new_walker(self.game, self.code, self.constants)
        while visits[node := path[-1]] < 2:
            visits[node] += 1
            children = explorer.children[explorer.starts[node] : explorer.starts[node + 1]].tolist()
            if (records := children_of(walker, self.keys[node].copy())) is None:
                raise Abandoned
            k = next(k for k, child in enumerate(children) if child > 0 and inside[child])
            path, drawn = [*path, children[k]], [*drawn, records[k, DRAWN]]
        return Run.along(self.game, self.keys[path[:-1]], np.array(drawn))

    def to_game_graph(self) -> tuple[GameGraph, list[Fraction], list[Fraction]]:
        """The graph, the scores of its END nodes, and its rewards. A CUT counts as unexplored."""
        explorer, nodes, done, edges = self.explorer, self.table.count - 1, self.explorer.next - 1, self.edges
        child = explorer.children[:edges].astype(np.int64)
        pairs = explorer.rewards[: 2 * edges].reshape(-1, 2) if self.game.score else np.zeros((edges, 2), np.int64)
        ends, paid = child == ~Terminal.END, (child > 0) & (pairs[:, 0] != 0)
        scores, score_index = distinct_fractions(pairs[ends])
        rewards, reward_index = distinct_fractions(pairs[paid])
        goal, added = ROOT + nodes + 1, np.unique(child[paid] * len(rewards) + reward_index, return_inverse=True)
        child = np.select([child > 0, child == ~Terminal.CUT], [child + ROOT, UNEXPLORED], goal)
        child[ends], child[paid] = goal + 1 + score_index, goal + 1 + len(scores) + added[1]
        targets, tags = np.divmod(added[0], max(1, len(rewards)))

        is_state = self.code.layout.numbers_in(self.keys[1:]) == FIRST_LOCATION
        kinds, starts = explorer.kinds[1 : nodes + 1].copy(), explorer.starts[1 : done + 2] + 1
        kinds[is_state], kinds[done:] = STATE, STATE
        own_tags = np.where(kinds == STATE, np.arange(1, nodes + 1), explorer.players[1 : nodes + 1])
        own_tags[:done] = np.where(kinds[:done] == CHANCE, starts[:-1], own_tags[:done])
        parts = [  # of each group of nodes: their kinds, tags and numbers of children
            ([game_graph.OUTSIDE] * ROOT + [STATE], [0] * (ROOT + 1), [0] * ROOT + [1]),
            (kinds, own_tags, np.concatenate([np.diff(starts), np.ones(nodes - done, np.int32)])),
            ([GOAL, *[END] * len(scores)], [0] * (1 + len(scores)), [0] * (1 + len(scores))),
            (np.full(len(tags), game_graph.REWARD), tags, np.ones(len(tags), np.int32)),
        ]
        kind, tag, sizes = (np.concatenate(column) for column in zip(*parts, strict=True))
        graph = GameGraph(
            kind=kind.astype(np.int8),
            tag=tag.astype(np.int32),
            start=np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32),
            child=np.concatenate([[ROOT + 1], child, np.full(nodes - done, UNEXPLORED), targets + ROOT]).astype(
                np.int32
            ),
            weight=np.concatenate([[1.0], explorer.weights[:edges]]),
            count=len(kind),
            weights=edges + 1,
        )
        return graph, scores, rewards
