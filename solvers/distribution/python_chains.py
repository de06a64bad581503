"""The Markov chain of a game that runs in CPython: from its snapshots, or else from whole states."""

import math
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from ...interpreter.draw_sequences import DrawSequences
from ...interpreter.heap.guards import read_only
from ...interpreter.play import START, ChoicePoint, ConcretePlay, TooManyDraws, holds, max_draws
from ...interpreter.trace import Trace, free_values, replay
from ...interpreter.user_errors import FAULTS, is_mistake
from ...language.core.errors import Discarded
from ...results.reasons import Limit
from ...results.types import counted
from ..base.context import NoFigure
from ..exhaustive.explore.game_graph import (
    CHANCE,
    DISCARDED,
    END,
    OUTSIDE,
    ROOT,
    STATE,
    UNEXPLORED,
    ListedNode,
    graph_of,
)
from ..exhaustive.explore.large_fields import spread, with_large_fields
from ..exhaustive.explore.successors_python import is_listable, why_unlistable
from ..exhaustive.resumable.abstract_values import require_whole
from ..exhaustive.resumable.graph import build_graph
from ..exhaustive.resumable.schedule import FIRST_NODES
from ..exhaustive.resumable.search import Question, Search
from .tabulation import Chain, NoOdds, Request, require_odds, require_real_failure

_REPORT_EVERY = 2000  # runs


def snapshot_chains(request: Request) -> Iterator[Chain]:
    """Ever more of it. Raises `NotReducible`, or `NoFigure` at a limit."""
    bound_game, results = request.compiled_game.bound_game, list[Any]()

    def classify(state: Any) -> tuple[int, Any]:
        if not holds(bound_game.game.over, state):
            return STATE, None
        results.append(require_whole(request.function(state)))
        return END, len(results) - 1

    def check_draw(point: ChoicePoint) -> None:
        require_odds(point, bound_game)

    question = Question((request.function,), classify, request.monitor, check_draw, counts_failures=True)
    search, until = Search(request.compiled_game, {}, question), FIRST_NODES
    while True:
        found = search.explore(until)
        built = build_graph(found, {})
        ends = {ROOT + number: results[int(index)] for number, (_, index) in found.scores.items()}
        failure = found.failures and require_real_failure(next(iter(found.failures.values())))
        yield Chain(built.graph, built.large_weights, ends, [DISCARDED], failure or None, len(found.nodes))
        if found.is_finished or search.is_out_of_budget(found) or found.size >= search.max_states:
            nodes = [found.nodes[number] for number in spread(len(found.nodes))]
            variables = list(map(search.transitions.variables_at, nodes[1:]))
            raise NoFigure(with_large_fields(Limit("states", search.max_states), variables, True), can_sample=True)
        until = min(3 * until, search.max_states)


def state_chains(request: Request) -> Iterator[Chain]:
    """Each step is run once for each sequence of its draws. Raises `NoFigure` at a limit."""
    search, until = _StateSearch(request), FIRST_NODES
    while True:
        while search.waiting and len(search.nodes) < until:
            search.expand(*search.waiting.popleft())
        graph, large_weights = graph_of(search.nodes)
        yield Chain(graph, large_weights, search.results, [DISCARDED], search.failure, len(search.numbers))
        until *= 3


class _StateSearch:
    def __init__(self, request: Request) -> None:
        self.request, self.context = request, request.compiled_game.context
        self.bound_game = request.compiled_game.bound_game
        self.nodes: list[ListedNode] = [*[(OUTSIDE, 0, [], ())] * ROOT, (STATE, 0, [UNEXPLORED], ())]
        self.numbers: dict[Hashable, int] = {}
        self.results: dict[int, Any] = {}
        self.waiting = deque[tuple[int, Any, Any]]([(ROOT, START, None)])  # with the scripts so far, as a linked list
        self.failure: Trace | None = None
        self.runs = 0

    def _options_of(self, point: ChoicePoint) -> Sequence[Any]:
        require_odds(point, self.bound_game)
        if not is_listable(point):
            raise NoOdds(NoFigure(why_unlistable(point), can_sample=True))
        return point.options

    def expand(self, node: int, state: Any, earlier: Any) -> None:
        sequences, odds = DrawSequences(self._options_of), dict[int, Fraction]()
        play = ConcretePlay(self.bound_game, {}, sequences.pick)
        while True:
            child = self._run(play, state, earlier)
            shares = (
                Fraction(point.weights[k], sum(point.weights)) if point.weights else Fraction(1, len(options))
                for point, options, k in sequences.forks
            )
            odds[child] = odds.get(child, 0) + math.prod(shares, start=Fraction(1))
            if not sequences.advance():
                break
        scale = math.lcm(*(share.denominator for share in odds.values()))
        self.nodes[node] = STATE, 0, [len(self.nodes)], ()
        self.nodes.append((CHANCE, 0, list(odds), [int(share * scale) for share in odds.values()]))

    def _run(self, play: ConcretePlay, state: Any, earlier: Any) -> int:
        self.runs += 1 + len(play.drawn) // 10
        if self.runs > (limit := self.context.options.state_limit()):
            states = [each for _, each, _ in self.waiting]
            raise NoFigure(
                with_large_fields(Limit("outcomes", limit), states[:: 1 + len(states) // 400], True), can_sample=True
            )
        if self.runs % _REPORT_EVERY == 0:
            self.context.progress(counted(self.runs, "run"))
        try:
            after, key = play.move(state)
            if key not in self.numbers:
                is_over = holds(self.bound_game.game.over, after)
                result = read_only(self.request.function, after) if is_over else None
                self.numbers[key] = number = len(self.nodes)
                self.nodes.append((END, 0, [], ()) if is_over else (STATE, 0, [UNEXPLORED], ()))
                if is_over:
                    self.results[number] = result
                else:
                    self.waiting.append((number, after, (free_values(play.drawn), earlier)))
            return self.numbers[key]
        except TooManyDraws:
            raise NoFigure(Limit("draws", max_draws(self.bound_game)), can_sample=True) from None
        except (*FAULTS, Discarded) as fault:
            if self.failure is None or is_mistake(fault) or isinstance(fault, Discarded):
                script = [free_values(play.drawn)]
                while earlier:
                    script, earlier = [earlier[0], *script], earlier[1]
                self.failure = require_real_failure(replay(self.bound_game, {}, script, self.request.monitor))
            return DISCARDED
