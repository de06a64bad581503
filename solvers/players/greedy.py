"""An optimal strategy of a game with full sight: one-step lookahead on the value of every state.

Greedy moves alone may keep the value and put the goal off for ever. So in a game with cycles, a player who needs the
game to get somewhere takes the first of the best moves that may bring it nearer, by its rank in the attractor.
"""

import math
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...interpreter.heap.graph import state_key
from ...interpreter.heap.options import Option
from ...interpreter.play import START, ChoicePoint, ConcretePlay, size_of
from ...interpreter.trace import OffScript
from ...language.claims import Measure
from ...language.core.errors import ModelError
from ...results.types import Estimate
from ..base.compiled_game import CompiledGame
from ..base.context import NoFigure
from ..base.options import CPYTHON_STATES
from ..base.product import own_state
from ..exhaustive.explore.backend import explore
from ..exhaustive.explore.game_graph import MAX, ROOT
from ..exhaustive.explore.lookahead import DrawNode, DrawTree, Lookahead, LookaheadFailed, PendingDraw, Successor
from ..exhaustive.explore.state_space import StateSpace
from ..exhaustive.reduced.game import reduced_game
from ..exhaustive.reduced.query import Query
from ..exhaustive.reduced.search import Abandoned
from ..exhaustive.solve.reduced_measure import ReducedMeasure
from ..exhaustive.solve.values import Valuation, ends_of, explore_whole, objective_for, plan_for
from ..imperfect_information.graph_advice import solve_every_node
from ..native.machine_numbers import NativeUnsupported
from .continuation import Continuation, history_of
from .home_game import no_move, require_own_options

_MAX_REPLAYS = 200_000  # of a step, for one decision
_MAX_REMEMBERED = 200_000  # decisions


@dataclass
class StateValues:
    """`distance` is None if the game has no cycle."""

    compiled_game: CompiledGame
    measure: Measure
    value_of: Callable[[Any, Hashable], Estimate]
    distance: Callable[[Any, Hashable], int] | None


def _of_whole_graph(compiled_game: CompiledGame, measure: Measure) -> StateValues:
    def solve(space: StateSpace) -> StateValues:
        explore_whole(space)
        valuation = Valuation(space.graph, space.large_weights, space.count, measure, ends_of(space, measure))
        is_cyclic = solve_every_node(valuation)

        def node_of(state: Any, key: Hashable) -> int:
            if state is START:
                return ROOT
            if (number := space.number_of(state, key)) is None:
                raise LookaheadFailed
            return int(space.store.nodes[number])

        def distance(state: Any, key: Hashable) -> int:
            return valuation.distance_at(node_of(state, key))

        return StateValues(
            compiled_game, measure, lambda *state: valuation.value_at(node_of(*state)), distance if is_cyclic else None
        )

    return explore(compiled_game, {}, plan_for(measure), solve)[0]


def solve_states(compiled_game: CompiledGame, measure: Measure) -> StateValues:
    """With full sight. A small game is solved in fractions, so that only equal moves are taken for equal."""
    context = compiled_game.context
    try:
        compiled_game.context = context.child(max_states=min(CPYTHON_STATES, context.options.state_limit()))
        with suppress(NoFigure):
            return _of_whole_graph(compiled_game, measure)
        compiled_game.context = context.child()
        goal, score = (measure.function if measure.kind == kind else None for kind in ("probability", "mean"))
        with suppress(Abandoned, NativeUnsupported):
            if game := reduced_game(compiled_game, Query(goal, score)):
                solved = ReducedMeasure(compiled_game, game, {}, measure, advises=True).solve(require_exact=False)
                return StateValues(compiled_game, measure, solved.value_of, solved.distance)
        return _of_whole_graph(compiled_game, measure)
    finally:
        compiled_game.context = context


class Greedy:
    """The strategy. With `is_at_home`, the game that is played is the figure's own."""

    def __init__(self, values: StateValues, is_at_home: bool) -> None:
        self.values, self.is_at_home, self.measure = values, is_at_home, values.measure
        self.lookahead = Lookahead(values.compiled_game, {}, objective_for(values.measure), values.value_of, 0)
        self.remembered: dict[Hashable, tuple[int, list[Estimate]]] = {}
        self.is_cyclic = values.distance is not None
        self.replays = self.work = 0  # steps that this decision may still run, and that all have run

    def __call__(self, play: ConcretePlay, state: Any, offer: ChoicePoint) -> Mapping[int, int]:
        require_own_options(self.measure.bound_game, offer)
        return self.advise(play, state, offer)[0]

    def advise(self, play: ConcretePlay, state: Any, offer: ChoicePoint) -> tuple[dict[int, int], list[float]]:
        """The position of the move, with a weight; and each position's regret, unless the goal has been passed."""
        state, history = own_state(state), history_of(play.drawn)
        drawn = tuple(each.position if type(each) is Option else state_key(each) for each in history)
        key = None if state is START else state_key(state), drawn, offer.name, size_of(offer.options)
        if key not in self.remembered:
            if len(self.remembered) > _MAX_REMEMBERED:
                self.remembered.clear()
            self.remembered[key] = self._choose(state, history, offer)
            self.work += _MAX_REPLAYS - self.replays
        taken, values = self.remembered[key]
        return {taken: 1}, [max(0.0, float(values[taken].low - each.high)) for each in values]

    def _tree(self, state: Any, history: tuple[Any, ...], later: tuple[Any, ...] = ()) -> DrawTree:
        remaining = list(later[::-1])

        def pick(point: ChoicePoint) -> Any:
            if remaining:
                return remaining.pop()
            raise PendingDraw(point, [])

        self.replays -= 1
        if self.replays < 0:
            raise ModelError("A step has too many outcomes for best_play() to look through. Split it into more steps.")
        try:
            return Successor(*Continuation(self.measure.bound_game, history, pick).move(state))
        except PendingDraw as pending:
            point = pending.point
        return DrawNode(point, [self._tree(state, history, (*later, option)) for option in point.options])

    def _choose(self, state: Any, history: tuple[Any, ...], offer: ChoicePoint) -> tuple[int, list[Estimate]]:
        self.replays = _MAX_REPLAYS
        try:
            trees = [self._tree(state, (*history, option)) for option in offer.options]
            return self._best(offer, trees, state), list(map(self.lookahead.value, trees))
        except (LookaheadFailed, OffScript):
            if self.is_at_home:
                return 0, []
            raise no_move() from None

    def _best(self, point: ChoicePoint, trees: list[DrawTree], state: Any) -> int:
        values = list(map(self.lookahead.value, trees))
        is_raising = self.lookahead.role(point) == MAX
        if is_raising:
            floor = max(value.low for value in values)
            best = [k for k, value in enumerate(values) if value.high >= floor]
        else:
            ceiling = min(value.high for value in values)
            best = [k for k, value in enumerate(values) if value.low <= ceiling]
        must_get_on = is_raising if self.measure.kind == "probability" else point.by == self.measure.by
        if self.values.distance is None or not must_get_on or not best[1:]:
            return best[0]
        now = math.inf if state is START else self.values.distance(state, state_key(state))
        nearest = {k: self._nearest(trees[k], state) for k in best}
        return next((k for k in best if nearest[k] < now), min(best, key=nearest.__getitem__))

    def _nearest(self, tree: DrawTree, state: Any) -> int:
        assert self.values.distance is not None
        if isinstance(tree, Successor):
            return self.values.distance(tree.state, tree.key)
        if tree.point.kind == "choose" and tree.point.by == self.measure.by:
            return self._nearest(tree.children[self._best(tree.point, tree.children, state)], state)
        return (max if tree.point.kind == "choose" else min)(self._nearest(child, state) for child in tree.children)
