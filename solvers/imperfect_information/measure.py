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

from fractions import Fraction
from functools import partial
from typing import Any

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
from .explore import ObservedSpace, explore_observed, may_hide, observed_game
from .graph import ObservedGame
from .knowledge import always_knows
from .mdp import Mdp
from .solution import Solution, TooLarge
from .strategy import describe_strategy
from .two_sides.equilibrium import solve_two_sides
from .two_sides.unfold import unfold


class _Unsolved(Exception):
    def __init__(self, kind: ObstacleKind) -> None:
        self.kind = kind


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

    def solve(space: ObservedSpace) -> Measured | None:
        explore_whole(space)
        try:
            return _HiddenMeasure(space, measure, insists).solve(advises)
        except TooLarge:
            raise NoFigure(Obstacle("too many observations")) from None

    return explore_observed(compiled_game, constants, plan_for(measure), solve) or with_full_sight()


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
        except _Unsolved as unsolved:
            low, high = self._value_with_random(self.raising).low, self._value_with_random(self.lowering).high
            if low != high:
                raise NoFigure(Obstacle(unsolved.kind, (Obstacle("bounds", (low, high)),))) from None
            solution = Solution(Estimate(low, high), self.space.count)
        space = self.space
        found = Measured(solution.value, space.count, True, space.stopped_early, space.conditions())
        if advises and self.measure.kind == "probability":
            found.situations = describe_strategy(solution.strategy(), self.game.observations, self.raising)
            in_view = self._value_with_random([])
            differs = in_view.high < found.value.low or found.value.high < in_view.low
            found.with_full_sight = in_view if differs else None
        return found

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
        return solve_two_sides(form, self.insists, context.progress)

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

    def _value_with_random(self, side: list[int]) -> Estimate:
        """The value if those of this side who lack information choose evenly, and everybody else has full sight."""
        game, graph = self.game, self.game.graph.copy()
        is_decision = graph.kind[: game.count] == CHOICE
        is_random = game.decisions_of(set(side) & set(self.uninformed)) > 0
        players = np.array([seen.player for seen in game.observations], np.int32)
        graph.tag[: game.count][is_decision] = players[graph.tag[: game.count][is_decision]]
        graph.kind[: game.count][is_random], graph.tag[: game.count][is_random] = CHANCE, graph.weights
        widest = max(len(seen.options) for seen in game.observations)
        graph.weight = np.concatenate([graph.weight[: graph.weights], np.ones(widest)])
        return Valuation(graph, self.space.large_weights, self.space.count, self.measure, self.ends).estimate(False)
