"""The subset construction (Reif): the sets of decision nodes that a player cannot tell apart, given perfect recall.

Odds play no part, so there are finitely many sets even in a cyclic game. They show whether a game hides anything, and
they decide sure reachability: a strategy is sure to reach the goal exactly when the first sets lie in the attractor.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

import numpy as np

from ..exhaustive.explore.game_graph import GOAL
from .controller import Advice, Controller, SubsetController
from .graph import ObservedGame
from .solution import TooLarge, evaluate

MAX_SETS = 300_000

Nodes = frozenset[int]


class _Frontier(NamedTuple):
    decisions: Nodes  # the player's next ones
    may_miss: bool  # whether a run can stop short of the goal, or go on for ever, before any of those


class KnowledgeGame:
    def __init__(self, game: ObservedGame, player: int) -> None:
        self.game, self._is_decision = game, game.decisions_of([player]).data
        self._frontiers: dict[int, _Frontier] = {}

    def _frontier(self, source: int) -> _Frontier:
        if source not in self._frontiers:
            decisions, marks, may_miss = set(), dict[int, bool](), False

            def visit(node: int) -> Generator[int, bool, bool]:
                nonlocal may_miss
                children = [] if self._is_decision[node] else self.game.children(node)
                if self._is_decision[node]:
                    decisions.add(node)
                elif not children:
                    may_miss |= self.game.kind[node] != GOAL
                on_path.add(node)
                for child in children:
                    if child in on_path:
                        may_miss = True
                    else:
                        yield child
                on_path.remove(node)
                return True

            on_path: set[int] = set()
            evaluate(source, marks, visit)
            self._frontiers[source] = _Frontier(frozenset(decisions), may_miss)
        return self._frontiers[source]

    def successors(self, nodes: Nodes | None, option: int = 0) -> tuple[list[Nodes], bool]:
        """The sets after an option, or with no nodes after the start; and whether the goal may be missed before."""
        game = self.game
        sources = [game.first] if nodes is None else {game.child[game.start[node] + option] for node in nodes}
        frontiers = [self._frontier(source) for source in sources]
        groups: dict[int, set[int]] = defaultdict(set)
        for frontier in frontiers:
            for node in frontier.decisions:
                groups[game.tag[node]].add(node)
        return list(map(frozenset, groups.values())), any(frontier.may_miss for frontier in frontiers)

    def options(self, nodes: Nodes) -> range:
        return range(len(self.game.observation(next(iter(nodes))).options))

    def sets(self) -> Iterator[Nodes]:
        """Breadth first. Raises `TooLarge`."""
        waiting = deque(self.successors(None)[0])
        seen = set(waiting)
        while waiting:
            yield (nodes := waiting.popleft())
            new = {after for option in self.options(nodes) for after in self.successors(nodes, option)[0]} - seen
            seen |= new
            waiting += new
            if len(seen) > MAX_SETS:
                raise TooLarge


def knowledge_controller(game: ObservedGame, advice_at: Callable[[int], Advice]) -> Controller:
    """For a strategy that gives the same advice at all the nodes that a player cannot tell apart."""
    knowledge = {player: KnowledgeGame(game, player) for player in game.players}

    def successors(player: int, nodes: Nodes | None, option: int) -> Iterator[tuple[int, Nodes]]:
        return ((game.tag[min(after)], after) for after in knowledge[player].successors(nodes, option)[0])

    return SubsetController(game.players, successors, lambda _, nodes: advice_at(min(nodes)))


def always_knows(game: ObservedGame, player: int, fact: Callable[[np.ndarray], np.ndarray]) -> bool:
    """Whether at each of their decisions the player can tell the `fact` of its node. False if that is too costly."""
    nodes = game.postorder[game.decisions_of([player])[game.postorder] > 0]
    observations, facts = game.graph.tag[nodes], fact(nodes)
    shown = np.zeros(len(game.observations), facts.dtype)
    shown[observations] = facts
    if (shown[observations] == facts).all():  # The latest observation is enough.
        return True
    of_node = dict(zip(nodes.tolist(), facts.tolist(), strict=True))
    try:
        return all(len({of_node[node] for node in each}) == 1 for each in KnowledgeGame(game, player).sets())
    except TooLarge:
        return False


def is_sure_to_reach(game: ObservedGame, player: int) -> bool:
    """Whether the player can make sure of the goal. What has not been explored counts as lost. Raises `TooLarge`."""
    knowledge = KnowledgeGame(game, player)
    first, may_miss = knowledge.successors(None)
    if may_miss:
        return False
    # Each option waits for the sets that can follow it. Once all of those are won, so is the set that it belongs to.
    waiting_for: dict[Nodes, list[tuple[Nodes, set[Nodes]]]] = defaultdict(list)
    won, needed, seen, queue = set[Nodes](), set(first), set(first), deque(first)

    def win(nodes: Nodes) -> None:
        pending = [nodes]
        while pending:
            if (each := pending.pop()) not in won:
                won.add(each)
                needed.discard(each)
                for source, missing in waiting_for.pop(each, ()):
                    missing.discard(each)
                    pending += [] if missing else [source]

    while queue and needed:
        nodes = queue.popleft()
        safe = [after for k in knowledge.options(nodes) for after, bad in [knowledge.successors(nodes, k)] if not bad]
        missing_sets = [set(after) - won for after in safe]
        if not all(missing_sets):
            win(nodes)
            continue
        for missing in missing_sets:
            for after in missing:
                waiting_for[after].append((nodes, missing))
            queue += missing - seen
            seen |= missing
        if len(seen) > MAX_SETS:
            raise TooLarge
    return not needed
