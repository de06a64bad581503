"""A measure's value when best play uses only what each player observes: choosing the algorithm.

| Who lacks information | Algorithm |
|---|---|
| Nobody, given perfect recall | those for full sight |
| The only player with choices | `beliefs` |
| Either of two sides, who both know the state at each step | `concurrent` |
| Either of two sides, in an acyclic game | `two_sides` |

Any other game is not solved. Its value is bounded by having the players who lack information play at random, which they
can do blind, against a side with full sight.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...language.claims import Measure
from ...results.reasons import Obstacle, ObstacleKind
from ...results.types import Estimate
from ..base.compiled_game import CompiledGame
from ..base.context import NoFigure
from ..base.memory_limit import memory_budget
from ..exhaustive.explore.game_graph import CHANCE, CHOICE, END, GOAL
from ..exhaustive.solve.measure import Measured, solve_measure
from ..exhaustive.solve.values import Ends, Valuation, ends_of, explore_whole, plan_for
from .beliefs import solve_alone
from .concurrent import solve_by_state
from .controller import Advice, Controller
from .explore import ObservedSpace, explore_observed, may_hide, observed_game
from .graph import ObservedGame
from .graph_advice import GraphAdvice
from .knowledge import always_knows, knowledge_controller
from .mdp import Mdp
from .observations import Observations
from .solution import Solution, TooLarge
from .strategy import describe_strategy
from .two_sides.equilibrium import solve_two_sides
from .two_sides.unfold import unfold

T = TypeVar("T")


class _Unsolved(Exception):
    def __init__(self, kind: ObstacleKind) -> None:
        self.kind = kind

    def within(self, bounds: Estimate) -> NoFigure:
        return NoFigure(Obstacle(self.kind, (Obstacle("bounds", (bounds.low, bounds.high)),)))


class SolvedStrategy(NamedTuple):
    controllers: tuple[Controller, Controller]  # The second has every history, for those with nothing at stake.
    observations: Observations
    is_cyclic: bool
    is_exact: bool


def solve_with_sight(
    compiled_game: CompiledGame, constants: dict[str, Any], measure: Measure, insists: bool, advises: bool
) -> Measured:
    """Raises `NoFigure` past a limit, and for a game that cannot be solved."""
    with_full_sight = partial(solve_measure, compiled_game, constants, measure, insists, advises)
    if measure.push is None:
        return with_full_sight()
    if not may_hide(compiled_game) or compiled_game.system() is None:
        found = with_full_sight()
        if found.hides_nothing or not (found.is_free and may_hide(compiled_game)):
            return found
    return _explored(compiled_game, constants, measure, insists, lambda game: game.solve(advises)) or with_full_sight()


def solve_strategy(compiled_game: CompiledGame, measure: Measure) -> SolvedStrategy:
    """The strategy of every player who has no policy. Raises `NoFigure`."""
    return _explored(compiled_game, {}, measure, True, _HiddenMeasure.strategy)


def _explored(
    compiled_game: CompiledGame,
    constants: dict[str, Any],
    measure: Measure,
    insists: bool,
    use: Callable[["_HiddenMeasure"], T],
) -> T:
    def solve(space: ObservedSpace) -> T:
        explore_whole(space)
        try:
            return use(_HiddenMeasure(space, measure, insists))
        except TooLarge:
            raise NoFigure(Obstacle("too many observations")) from None

    return explore_observed(compiled_game, constants, plan_for(measure), solve)


class _HiddenMeasure:
    def __init__(self, space: ObservedSpace, measure: Measure, insists: bool) -> None:
        self.space, self.measure, self.insists = space, measure, insists
        self.game: ObservedGame = observed_game(space)
        self.ends: Ends | None = ends_of(space, measure)
        self._set_payoffs()
        self.uninformed = [p for p in self.game.players if not always_knows(self.game, p, lambda nodes: nodes)]
        mine = [player for player in self.game.players if player == measure.by]
        theirs = [player for player in self.game.players if player != measure.by]
        self.raising, self.lowering = (mine, theirs) if measure.push == "max" else (theirs, mine)

    def _set_payoffs(self) -> None:
        game, kinds = self.game, self.game.graph.kind[: self.game.count]
        game.counts_steps = self.measure.kind == "length"
        game.payoffs = sorted(set(self.ends.scores)) if self.ends else [Fraction(0), Fraction(1)]
        game.payoff = np.select([kinds == GOAL, kinds == END], [1, 0], -1).astype(np.int32)
        if self.ends:
            rank = {payoff: k for k, payoff in enumerate(game.payoffs)}
            game.payoff[self.ends.nodes] = np.array([rank[score] for score in self.ends.scores], int)[self.ends.index]

    def solve(self, advises: bool) -> Measured | None:
        """None if the game turns out to hide nothing."""
        if not self.uninformed:
            return None
        try:
            solution = self._solution()
            value, strategy = solution.value, solution.strategy
        except _Unsolved as unsolved:
            if (value := self._bounds()).exact is None:
                raise unsolved.within(value) from None
            strategy = partial(iter, ())
        space = self.space
        found = Measured(value, space.count, True, space.stopped_early, space.conditions())
        if advises and self.measure.kind == "probability":
            found.situations = describe_strategy(strategy(), self.game.observations, self.raising)
            in_view = self._with_random([]).estimate(False)
            differs = in_view.high < found.value.low or found.value.high < in_view.low
            found.with_full_sight = in_view if differs else None
        return found

    def strategy(self) -> SolvedStrategy:
        game = self.game
        if self.uninformed:
            try:
                solution = self._solution()
            except _Unsolved as unsolved:
                if (bounds := self._bounds()).exact is not None:
                    raise NoFigure(Obstacle("best play not exact")) from None
                raise unsolved.within(bounds) from None
            controller, is_exact = solution.controller(), solution.value.exact is not None
        else:
            advice = GraphAdvice(self._with_random([]))
            controller, is_exact = knowledge_controller(game, advice.at), advice.valuation.exact is not None
        indifferent = knowledge_controller(game, lambda node: Advice([1] * len(game.children(node)), False))
        return SolvedStrategy((controller, indifferent), self.space.observations, game.is_cyclic, is_exact)

    def _bounds(self) -> Estimate:
        low, high = (self._with_random(side).estimate(False) for side in (self.raising, self.lowering))
        return Estimate(low.low, high.high)

    def _solution(self) -> Solution:
        game, context = self.game, self.space.compiled_game.context
        solve_mdp = partial(Mdp, self.measure, self.insists)
        context.progress("solving with secrets")
        if len(game.players) == 1:
            try:
                return solve_alone(game, game.players[0], 1 if self.raising else -1, solve_mdp)
            except TooLarge:
                raise _Unsolved("endless beliefs" if game.is_cyclic else "too many beliefs") from None
        if any(len(side) > 1 and set(side) & set(self.uninformed) for side in (self.raising, self.lowering)):
            raise _Unsolved("secrets on many sides")
        try:
            if self.raising and self.lowering and (found := self._solve_by_state(solve_mdp)):
                return found
        except TooLarge:
            if game.is_cyclic:  # Otherwise its tree may still fit.
                raise _Unsolved("too many moves at once") from None
        if game.is_cyclic:
            raise _Unsolved("secrets in a cycle")
        game.settle_constant_nodes()
        decisions = game.decisions_of(self.raising), game.decisions_of(self.lowering)
        try:
            form = unfold(game, decisions, memory_budget(context.options))
        except TooLarge:
            raise _Unsolved("too many runs") from None
        return solve_two_sides(form, (self.raising, self.lowering), self.insists, context.progress)

    def _solve_by_state(self, solve_mdp: Any) -> Solution | None:
        seeker: int | None
        pusher = int(self.measure.push == "min")
        if self.measure.kind == "mean":  # The player who pushes it is held to ending the game.
            low, high = min(self.game.payoffs, default=Fraction()), max(self.game.payoffs, default=Fraction())
            seeker, start = pusher, high + (high - low + 1) if pusher else low - (high - low + 1)
        else:
            seeker, start = 0 if self.measure.kind == "probability" else None, Fraction()
        found = solve_by_state(self.game, (self.raising, self.lowering), seeker, start, solve_mdp)
        if found and found.value.exact is None and float in (type(found.value.low), type(found.value.high)):
            raise _Unsolved("secrets in a cycle")  # One side's strategy may never end the game, so it bounds nothing.
        return found

    def _with_random(self, side: list[int]) -> Valuation:
        """The game if those of this side who lack information choose evenly, and everybody else has full sight."""
        game, graph = self.game, self.game.graph.copy()
        is_decision = graph.kind[: game.count] == CHOICE
        is_random = game.decisions_of(set(side) & set(self.uninformed)) > 0
        players = np.array([seen.player for seen in game.observations], np.int32)
        graph.tag[: game.count][is_decision] = players[graph.tag[: game.count][is_decision]]
        graph.kind[: game.count][is_random], graph.tag[: game.count][is_random] = CHANCE, graph.weights
        widest = max(len(seen.options) for seen in game.observations)
        graph.weight = np.concatenate([graph.weight[: graph.weights], np.ones(widest)])
        return Valuation(graph, self.space.large_weights, self.space.count, self.measure, self.ends)
