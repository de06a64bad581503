"""Quantitative model checking of a measure: qualitative precomputation, interval iteration, then strategy iteration.

Interval iteration gives certain bounds, and strategy iteration the exact fraction if that fits the budget.

Every measure is reduced to one problem: the maximiser seeks the expected sum of the rewards passed and the score at the
end. A length is negated, so that each step has the reward -1. A mean is scaled so that the player who optimises it is
the maximiser, scores lie from 0 to 1, and rewards from -1 to 1. A run that never ends is worth 0 for a probability, and
otherwise minus infinity. The values are then the least fixed point of the Bellman operator, unless some end component
has a positive reward, and that case is refused.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ....language.claims import Measure
from ....results.types import Estimate
from ...base.context import NoFigure
from ...base.options import CPYTHON_STATES
from ...native.game import Watch
from ...native.step_codegen import OVER
from ...native.structs import Doubles, Indexes
from ..explore.game_graph import AVERAGE, END, GOAL, MAX, MIN, REWARD, ROOT, STATE, UNEXPLORED, GameGraph, Objective
from ..explore.state_space import Plan, StateSpace
from ..explore.state_store import MET_ANY, MET_CHOICE, MET_DISCARD
from .exact_values import ExactSolver
from .graph_analysis import CYCLIC, Subgame, has_end_component, subgame_of
from .interval_iteration import Iteration, interval_iteration
from .linear_system import CONSTANT, Exact
from .terminal_rewards import scores_of

_QUICK_SWEEPS, _MAX_SWEEPS = 2000, 2_000_000  # for one component
_MAX_VISITS = 2_000_000_000  # updates of nodes in cycles, in all
_PARTIAL_VISITS = 100_000_000  # where unexplored nodes may keep the bounds apart anyway
_EXACT_WORK, _INSIST_FACTOR = 4_000_000, 10


class RewardsUnsupported(Exception):
    """The players can collect a reward that the optimising one wants any number of times, and still end the game."""


def plan_for(measure: Measure) -> Plan:
    watch = Watch(goal=measure.function if measure.kind == "probability" else None)
    return Plan(watch, forbidden=MET_ANY | MET_DISCARD | (0 if measure.push else MET_CHOICE))


def objective_for(measure: Measure, is_negated: bool = False) -> Objective:
    mine = MIN if (measure.push == "min") != is_negated else MAX
    return Objective(by=measure.by, mine=mine, theirs=MAX + MIN - mine, chance=AVERAGE)


class Ends(NamedTuple):
    """The nodes at which a game is over, in rising order. The score at `nodes[k]` is `scores[index[k]]`."""

    nodes: Indexes
    scores: Sequence[Fraction]
    index: Any


def ends_of(space: StateSpace, measure: Measure) -> Ends | None:
    """None unless the measure is a mean."""
    if measure.kind != "mean":
        return None
    assert measure.function is not None
    states = space.states_with(OVER).astype(np.int32)
    return Ends(space.store.nodes[states], *scores_of(space, measure.function, states))


def explore_whole(space: StateSpace) -> None:
    space.explore()
    if space.gap:
        raise NoFigure(space.gap, can_sample=not space.has_met(MET_CHOICE))
    space.compiled_game.context.progress("solving")


def _outward(numbers: Sequence[Fraction]) -> tuple[Doubles, Doubles]:
    """The nearest doubles below and above. Whole numbers are small enough to be exact."""
    nearest = np.array([float(number) for number in numbers], np.float64)
    is_exact = np.array([number.denominator == 1 for number in numbers], bool)
    below, above = (np.where(is_exact, nearest, np.nextafter(nearest, way)) for way in (-math.inf, math.inf))
    return below, above


class Valuation:
    """A REWARD node adds `rewards[tag]` to a mean. For a probability, an UNEXPLORED child is worth from 0 to 1."""

    def __init__(
        self,
        graph: GameGraph,
        large_weights: Mapping[int, Sequence[int]],
        states: int,
        measure: Measure,
        ends: Ends | None,
        rewards: Sequence[Fraction] = (),
    ) -> None:
        self.graph, self.large_weights, self.states, self.measure = graph, large_weights, states, measure
        self.kinds, self.tags = graph.kind[: graph.count], graph.tag[: graph.count]
        self.is_partial = bool((graph.child[: graph.start[graph.count]] == UNEXPLORED).any())
        assert measure.kind == "probability" or not self.is_partial
        self.step_reward = -1 if measure.kind == "length" else 0
        self.offset, self.scale = Fraction(0), Fraction(self.step_reward or 1)
        self.scores: list[Fraction] = []
        self.rewards = [Fraction(0)] * (int(self.tags[self.kinds == REWARD].max(initial=-1)) + 1)
        self.exact: Mapping[Any, Exact] | None = None
        self.excluded: tuple[Fraction | float, ...] = ()
        if ends and measure.kind == "mean":
            self.ends, scores, self.score_index = ends
            least, most = min(scores, default=Fraction(0)), max(scores, default=Fraction(0))
            size = max([most - least, *rewards, *(-reward for reward in rewards)]) or Fraction(1)
            self.offset, self.scale = (most, -size) if measure.push == "min" else (least, size)
            self.scores = [Fraction(score - self.offset, self.scale) for score in scores]
            self.rewards = [Fraction(reward, self.scale) for reward in rewards]
        self.objective = objective_for(measure, is_negated=self.scale < 0)
        self.min_value = -math.inf if min(self.rewards, default=0) < 0 or self.step_reward else 0.0
        self.max_value = math.inf if max(self.rewards, default=0) > 0 else 1.0 + self.step_reward

    def _compute_bounds(self, sweeps: int, everywhere: bool) -> tuple[Subgame, bool]:
        """Bounds on the nodes that affect the root, or on all; and whether more sweeps would narrow them."""
        subgame = self._initial_subgame()
        subgame.prune()
        if subgame.find_sccs(everywhere):
            self._precompute(subgame)
            subgame.prune()
            if subgame.find_sccs(everywhere) and self.max_value == math.inf:
                self._refuse_endless_gain(subgame)
        iteration = Iteration(
            sweeps=sweeps, work=_PARTIAL_VISITS if self.is_partial else _MAX_VISITS, step_reward=self.step_reward
        )
        iteration.reward_low, iteration.reward_high = _outward(self.rewards)
        interval_iteration(subgame, iteration)
        return subgame, bool(iteration.is_exhausted) and iteration.work > 0

    def _initial_subgame(self) -> Subgame:
        subgame = subgame_of(self.graph, self.objective, (self.min_value, self.max_value))
        subgame.settle(subgame.role == 0, 0)
        subgame.settle(self.kinds == GOAL, 1)
        subgame.high[UNEXPLORED] = 1
        if self.scores:
            low, high = _outward(self.scores)
            subgame.low[self.ends] = np.maximum(low, 0)[self.score_index]
            subgame.high[self.ends] = np.minimum(high, 1)[self.score_index]
        return subgame

    def _precompute(self, subgame: Subgame) -> None:
        """Settle the values that follow from the graph alone, which iteration would only approach."""
        if self.measure.kind != "probability":
            subgame.settle(~subgame.qualitative_reachability(self.kinds == END)[1], -math.inf)
            self.excluded = ((math.inf, -math.inf) if any(self.rewards) else (math.inf,)) if subgame.role[ROOT] else ()
            return
        goals = self.kinds == GOAL
        possible, certain = maybe_possible, maybe_certain = subgame.qualitative_reachability(goals)
        if self.is_partial:
            goals[UNEXPLORED] = True
            maybe_possible, maybe_certain = subgame.qualitative_reachability(goals)
        subgame.settle((subgame.role != 0) & ~maybe_possible, 0)
        subgame.settle(certain, 1)
        if subgame.role[ROOT]:
            self.excluded = (Fraction(0),) * bool(possible[ROOT]) + (Fraction(1),) * (not maybe_certain[ROOT])

    def _refuse_endless_gain(self, subgame: Subgame) -> None:
        gains = self.kinds == REWARD
        gains[gains] = np.array([reward > 0 for reward in self.rewards])[self.tags[gains]]
        if has_end_component(self.graph, subgame.scc_numbers() > 0, gains):
            raise RewardsUnsupported

    def estimate(self, insist: bool, everywhere: bool = False) -> Estimate:
        """With `insist`, far more work goes into an exact value. Optimal moves need the values `everywhere`.

        If the game may never end, its mean is infinitely bad for the player who optimises it.
        """
        self.subgame, is_exhausted = subgame, _ = self._compute_bounds(_QUICK_SWEEPS, everywhere)
        if subgame.high[ROOT] == -math.inf:
            return self._unscale(-math.inf, -math.inf)
        is_small = self.states <= CPYTHON_STATES and not (subgame.scc_ends == CYCLIC).any()
        solver = ExactSolver(self.large_weights, subgame, self._reward_at, self._settled_value)
        if everywhere and (value := solver.value(_EXACT_WORK, everywhere)) is not None:
            self._store_exact(solver.values)
            return self._unscale(value, value)
        value = solver.value(_EXACT_WORK * (_INSIST_FACTOR if insist or is_small else 1))
        if is_exhausted and (value is None or everywhere):
            self.subgame = self._compute_bounds(_MAX_SWEEPS, everywhere)[0]
        if value is not None:
            return self._unscale(value, value)
        return replace(self.value_at(ROOT), excluded=self.excluded)

    def bound_everywhere(self, roughly: bool = False) -> None:
        """Prepare `value_at` for every node, whatever the root's value is."""
        self.subgame = self._compute_bounds(_QUICK_SWEEPS // (100 if roughly else 1), everywhere=True)[0]

    def solve_everywhere(self, work: int) -> int:
        """After `bound_everywhere`, make `value_at` exact if that takes at most this much work. Returns the work."""
        solver = ExactSolver(self.large_weights, self.subgame, self._reward_at, self._settled_value)
        solver.values[ROOT] = 0  # in place of an infinite value, which is no fraction and is read from the bounds
        if solver.value(work, everywhere=True) is not None:
            self.exact = solver.values
        return work - solver.budget.left

    def _unscale(self, *bounds: Exact | float) -> Estimate:
        sign = 1 if self.scale > 0 else -1
        low, high = sorted(
            sign * bound if abs(bound) == math.inf else self.offset + self.scale * Fraction(bound) for bound in bounds
        )
        return Estimate(low, high)

    def _store_exact(self, values: Mapping[Any, Exact]) -> None:
        """Keep exact values for every node, and narrow the bounds to match."""
        self.exact = values
        for node, value in values.items():
            if node is not CONSTANT and self.subgame.role[node]:
                self.subgame.low[node] = math.nextafter(float(value), self.min_value)
                self.subgame.high[node] = math.nextafter(float(value), self.max_value)

    def value_at(self, node: int) -> Estimate:
        """The figure for a game that starts at this node, so without the rewards and steps before it."""
        low, high = self.subgame.low[node].item(), self.subgame.high[node].item()
        if self.exact is not None and low != high and node != UNEXPLORED:
            low = high = self.exact[node]
        return self._unscale(low, high)

    def distance_at(self, node: int) -> int:
        return int(self._distances[node]) or self.subgame.count + 1

    @cached_property
    def _distances(self) -> Indexes:
        best_play = subgame_of(self.graph, self.objective)
        best_play.low, best_play.high = self.subgame.low, self.subgame.high
        best_play.prune()
        return best_play.attractor(self.kinds == (GOAL if self.measure.kind == "probability" else END), MAX | AVERAGE)

    def _reward_at(self, node: int) -> Exact:
        if self.kinds[node] == STATE:
            return 0 if node == ROOT else self.step_reward
        reward: Fraction = self.rewards[self.tags[node]]
        return reward

    def _settled_value(self, node: int) -> Exact:
        low = self.subgame.low[node].item()
        if low == self.subgame.high[node]:
            return int(low) if low.is_integer() else Fraction(low)
        score: Fraction = self.scores[self.score_index[np.searchsorted(self.ends, np.int32(node))]]
        return score
