"""A figure of a game that runs in CPython, from the reduced graph, once plain enumeration has proved large.

A probability whose graph has no end is given as a certain interval, in which what is unexplored counts as anything.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ....interpreter.play import ChoicePoint, holds, size_of
from ....interpreter.trace import Trace
from ....language.claims import Measure
from ....results.types import Estimate
from ..explore.bfs_python import PythonStateSpace
from ..explore.game_graph import END, GOAL, ROOT, STATE
from ..explore.lookahead import LookaheadFailed
from ..explore.state_space import StateSpace
from ..resumable.abstract_values import Total
from ..resumable.frames import NotReducible
from ..resumable.graph import build_graph
from ..resumable.knowledge import hides_nothing
from ..resumable.rewards import rewards_of
from ..resumable.schedule import FIRST_NODES, attempt_reduction, require_gain
from ..resumable.search import Explored, Question, RunFailed, Search
from .terminal_rewards import score_of
from .values import Ends, RewardsUnsupported, Valuation

_NARROW = Fraction(1, 10**12)  # the relative width of an interval at which the search stops
_USEFUL = Fraction(1, 10**6)  # the widest interval that is given when the budget is spent
_NARROWING = Fraction(1, 100)  # an interval below this width is worth narrowing, even if nothing is merged


@dataclass
class SnapshotFigure:
    value: Estimate
    states: int
    is_free: bool
    stopped_early: bool
    _valuation: Valuation
    _search: Search
    _found: Explored

    def value_of(self, state: Any, key: Hashable) -> Estimate:
        return self._valuation.value_at(self._node_of(state))

    def distance(self, state: Any, key: Hashable) -> int:
        return self._valuation.distance_at(self._node_of(state))

    def _node_of(self, state: Any) -> int:
        try:
            return ROOT + self._found.numbers[self._search.transitions.state_node(state)[0]]
        except (KeyError, NotReducible):
            raise LookaheadFailed from None


def solve_from_snapshots(space: StateSpace, measure: Measure, insists: bool, advises: bool) -> SnapshotFigure | None:
    """None if the figure is to be had from `space`, which may have been explored in part."""
    try:
        return attempt_reduction(space, lambda plain: _Solver(space, measure, insists, advises).solve(plain))
    except RunFailed as failure:
        raise failure.as_crash() from None


class _Solver:
    def __init__(self, space: StateSpace, measure: Measure, insists: bool, advises: bool) -> None:
        self.measure, self.insists, self.advises = measure, insists, advises
        self.is_free = self.stops_at_goal = False
        question = Question(
            (measure.function,),
            self._classify,
            self._monitor,
            self._check_draw,
            observes=measure.push is not None,
            tracks_totals=measure.kind == "mean",
        )
        self.search = Search(space.compiled_game, space.constants, question)

    def _classify(self, state: Any) -> tuple[int, Any]:
        function: Any = self.measure.function
        is_over = holds(self.measure.bound_game.game.over, state)
        if self.measure.kind == "probability" and holds(function, state):
            self.stops_at_goal |= not is_over
            return GOAL, None
        if self.measure.kind == "mean" and is_over:
            return END, score if type(score := function(state)) is Total else score_of(function, state)
        return END if is_over else STATE, None

    def _monitor(self, trace: Trace) -> None:
        self._classify(trace.moves[-1].state)

    def _check_draw(self, point: ChoicePoint) -> None:
        self.is_free |= point.kind == "choose" and size_of(point.options) > 1
        if point.kind == "any" or (self.is_free and not self.measure.push):
            raise NotReducible

    def solve(self, plain: PythonStateSpace | None) -> SnapshotFigure:
        """It gives up early if it would be no faster than the `plain` search."""
        search, until = self.search, FIRST_NODES
        while True:
            found = search.explore(until)
            is_last = found.is_finished or search.is_out_of_budget(found)
            if found.is_complete:
                if figure := self._solve_graph(found):
                    return figure
                continue
            width: Fraction | float = 1
            if self.measure.kind == "probability" and (is_last or GOAL in found.kinds):
                figure = self._solve_graph(found)
                assert figure is not None
                width = figure.value.high - figure.value.low
                if width <= (_USEFUL if is_last else 0 if self.insists else _NARROW * figure.value.low):
                    return figure
            if is_last:
                raise NotReducible
            if plain and width > _NARROWING:
                require_gain(search, plain)
            until *= 4

    def _solve_graph(self, found: Explored) -> SnapshotFigure | None:
        """None if more has to be kept in the snapshots."""
        if found.observations and not hides_nothing(found):
            raise NotReducible
        rewards = rewards_of(found) if self.measure.kind == "mean" else None
        if rewards and rewards.conflicting:
            self.search.require(rewards.conflicting)
            return None
        built = build_graph(found, rewards.of_edges if rewards else {})
        scores = [Fraction(constant) for _, constant in found.scores.values()]
        ends = Ends(ROOT + np.array(list(found.scores), np.int32), scores, np.arange(len(scores)))
        valuation = Valuation(built.graph, built.large_weights, found.states, self.measure, ends, built.rewards)
        try:
            value = valuation.estimate(self.insists, everywhere=self.advises and self.is_free)
        except RewardsUnsupported:
            self.search.require(rewards.carried if rewards else [])
            return None
        stopped_early = self.stops_at_goal or not found.is_complete
        return SnapshotFigure(value, found.states, self.is_free, stopped_early, valuation, self.search, found)
