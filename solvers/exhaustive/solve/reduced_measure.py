"""A measure's value from the reduced game: choosing among expectimax, the explicit graph and components."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ....language.claims import Measure
from ....results.types import Estimate
from ...base.compiled_game import CompiledGame
from ...base.context import NoFigure
from ...base.options import CPYTHON_STATES
from ..explore.game_graph import AVERAGE, CHANCE, END, MAX, MIN, REWARD, ROOT
from ..explore.state_store import MET_CHOICE
from ..reduced.components import ComponentSearch
from ..reduced.expectimax import Expectimax
from ..reduced.game import ReducedGame
from ..reduced.graph import ReducedGraph
from ..reduced.search import Abandoned, Search
from .graph_analysis import subgame_of
from .values import Ends, Valuation, objective_for, plan_for

_FIRST_EDGES, _SMALL_EDGES = 20_000, 1_500_000  # a small game gets an attempt at an exact value
# Widths of the bounds from a part of a game: to stop at, to settle for at a limit, and to explore more for.
_NARROW, _USEFUL, _PROMISING = Fraction(1, 10**12), Fraction(1, 1000), Fraction(1, 10)


@dataclass
class Solved:
    """`value_of` and `distance` are of states, for advice."""

    value: Estimate
    search: Search
    value_of: Callable[[Any, Hashable], Estimate]
    distance: Callable[[Any, Hashable], int] = lambda *_: 0
    is_partial: bool = False

    @property
    def width(self) -> Fraction | float:
        return self.value.high - self.value.low


def valuation_of(reduced: ReducedGraph, measure: Measure) -> Valuation:
    graph, scores, rewards = reduced.to_game_graph()
    if len(reduced.game.automaton.heads) > 1:  # A loop that nothing can leave is a fault of the rules.
        subgame, stops = subgame_of(graph, objective_for(measure)), graph.kind < REWARD
        if not subgame.attractor(stops, MAX | MIN | AVERAGE)[graph.kind >= CHANCE].all():
            raise Abandoned
    ends = Ends(np.flatnonzero(graph.kind == END).astype(np.int32), scores, np.arange(len(scores)))
    return Valuation(graph, {}, reduced.count, measure, ends, rewards)


class ReducedMeasure:
    def __init__(
        self, compiled_game: CompiledGame, game: ReducedGame, constants: dict[str, Any], measure: Measure, advises: bool
    ) -> None:
        self.arguments = compiled_game, game, constants, plan_for(measure).forbidden
        self.compiled_game, self.game, self.measure, self.advises = compiled_game, game, measure, advises

    def solve(self, require_exact: bool) -> Solved:
        """Raises `Abandoned` if only the unreduced game can give the value or the error, and `NoFigure` at a limit."""
        self.require_exact = require_exact
        search = Expectimax(*self.arguments, objective_for(self.measure))
        try:
            found = Solved(search.value(), search, search.value_of)
        except Abandoned as abandoned:
            if abandoned.run and not abandoned.is_cut:
                raise
            del search
            return self._with_cycles()
        is_small = found.search.count <= CPYTHON_STATES and found.search.work <= _SMALL_EDGES
        if found.value.exact is None and (is_small or require_exact):
            with suppress(NoFigure, Abandoned):
                return self._by_whole_graph(ReducedGraph(*self.arguments))
        return found

    def _with_cycles(self) -> Solved:
        """The game has a cycle, or no end of states, or reaches code that was not compiled."""
        graph, part, edges = ReducedGraph(*self.arguments), None, _FIRST_EDGES
        while edges <= _SMALL_EDGES or (part and part.width < _PROMISING and not graph.limit):
            graph.explore(edges)
            if graph.is_complete:
                return self._by_whole_graph(graph)
            if self.game.goal and (part is None or part.width < 1):
                earlier, part = part, self._value(graph)
                if part.width <= _NARROW:
                    return part
                if earlier and 2 * part.width > earlier.width:
                    break
            edges = max(_SMALL_EDGES, 4 * edges)
        part, earlier = part if part and part.width <= _USEFUL else None, None  # Their graphs take much memory.
        try:
            if graph.limit or self.require_exact:
                return self._by_whole_graph(graph)
            del graph
            return self._by_components() or self._by_whole_graph(ReducedGraph(*self.arguments))
        except NoFigure:
            if part is None:
                raise
            return part

    def _by_components(self) -> Solved | None:
        search = ComponentSearch(*self.arguments, objective_for(self.measure))
        with suppress(Abandoned):
            value = search.value()
            # Where a player can go round for ever, only the graph tells which of equally good moves gets on.
            if not (self.advises and search.has_met(MET_CHOICE) and search.solver.has_end_component):
                return Solved(value, search, self._of_states(lambda state: search.value_at(search.number_of(state))))
        return None

    def _by_whole_graph(self, graph: ReducedGraph) -> Solved:
        graph.explore()
        if not graph.is_complete or graph.limit:
            raise graph.limit_error(graph.limit)
        if graph.meets_cut and not self.game.goal:
            raise Abandoned
        if (found := self._value(graph)).is_partial and found.width > _NARROW:
            raise Abandoned
        return found

    def _value(self, reduced: ReducedGraph) -> Solved:
        self.compiled_game.context.progress("solving")
        valuation = valuation_of(reduced, self.measure)
        value = valuation.estimate(self.require_exact, everywhere=self.advises and reduced.has_met(MET_CHOICE))

        def distance(state: Any, key: Hashable) -> int:
            if (stopped := self._at_stop(state)) is not None:
                return 1 if stopped else valuation.graph.count + 1
            return valuation.distance_at(ROOT + reduced.number_of(state))

        value_of = self._of_states(lambda state: valuation.value_at(ROOT + reduced.number_of(state)))
        return Solved(value, reduced, value_of, distance, reduced.meets_cut or not reduced.is_complete)

    def _at_stop(self, state: Any) -> Fraction | None:
        return self.game.value_at_stop(self.measure.bound_game.game.over, state)

    def _of_states(self, going_on: Callable[[Any], Estimate]) -> Callable[[Any, Hashable], Estimate]:
        def value_of(state: Any, key: Hashable) -> Estimate:
            stopped = self._at_stop(state)
            return going_on(state) if stopped is None else Estimate(stopped, stopped)

        return value_of
