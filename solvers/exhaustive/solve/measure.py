"""A measure's value at given constants: from the reduced game, or else from the graph of whole states."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ....compiler.ir.terms import Truth
from ....interpreter.trace import Trace
from ....language.claims import Measure
from ....language.core.runtime import runtime
from ....language.simulation.game import Simulation
from ....results.reasons import Limit
from ....results.types import Estimate, Situation
from ...base.compiled_game import CompiledGame
from ...base.context import NoFigure
from ...base.counterexample import crash_of
from ...base.memory_limit import MIB, memory_budget
from ...base.undefined_odds import no_assume
from ...native.machine_numbers import NativeUnsupported
from ..explore.backend import explore
from ..explore.lookahead import Lookahead, LookaheadFailed
from ..explore.state_space import StateSpace
from ..explore.state_store import MET_CHOICE
from ..reduced.game import reduced_game
from ..reduced.query import Query
from ..reduced.runs import cross_check
from ..reduced.search import Abandoned
from .optimal_moves import MAX_REPLAYS, Distance, find_optimal_moves
from .reduced_measure import ReducedMeasure
from .snapshot_measure import solve_from_snapshots
from .values import RewardsUnsupported, Valuation, ends_of, explore_whole, objective_for, plan_for

_SHORTENING_STATES = 20_000  # searched for the shortest run that goes wrong
_CHECKED_EVERY = 3  # searches of one reduced game


@dataclass
class Measured:
    value: Estimate
    states: int
    is_free: bool  # whether a decision was left to a player
    stopped_early: bool
    conditions: list[Truth] | None
    situations: list[Situation] = field(default_factory=list)
    with_full_sight: Estimate | None = None  # the value then, where secrets change it
    hides_nothing: bool = False  # whether it was shown that `sees` leaves out nothing that matters


def solve_measure(
    compiled_game: CompiledGame, constants: dict[str, Any], measure: Measure, require_exact: bool, advises: bool
) -> Measured:
    """Raises `NoFigure` past a limit. A game small enough for CPython to cover always gets an exact attempt."""
    solver = _Solver(compiled_game, constants, measure, require_exact, advises and measure.kind == "probability")
    with suppress(Abandoned, NativeUnsupported):
        try:
            return solver.reduced(carries_totals=True)
        except RewardsUnsupported:
            return solver.reduced(carries_totals=False)
    return solver.unreduced()


@dataclass
class _Solver:
    compiled_game: CompiledGame
    constants: dict[str, Any]
    measure: Measure
    require_exact: bool
    advises: bool

    def _optimal_moves(self, value_of: Callable[[Any, Hashable], Estimate], distance: Distance) -> list[Situation]:
        lookahead = Lookahead(self.compiled_game, self.constants, objective_for(self.measure), value_of, MAX_REPLAYS)
        return find_optimal_moves(lookahead, self.measure, distance)

    def reduced(self, carries_totals: bool) -> Measured:
        compiled_game, measure = self.compiled_game, self.measure
        goal, score = (measure.function if measure.kind == kind else None for kind in ("probability", "mean"))
        if (game := reduced_game(compiled_game, Query(goal, score, carries_totals=carries_totals))) is None:
            raise Abandoned
        game.searches += 1
        try:
            solved = ReducedMeasure(compiled_game, game, self.constants, measure, self.advises).solve(
                self.require_exact
            )
        except Abandoned as abandoned:
            if abandoned.run:
                self._raise_if_faulty(abandoned.run.replay(compiled_game, game, self.constants))
            raise
        except MemoryError:
            runtime.met_machine_limit = True
            raise NoFigure(
                Limit("memory", memory_budget(compiled_game.context.options) // MIB), can_sample=True
            ) from None
        if game.searches % _CHECKED_EVERY == 1:
            cross_check(compiled_game, game, self.constants)
        search = solved.search
        is_free, stopped_early = search.has_met(MET_CHOICE), search.stopped_early or solved.is_partial
        states = search.table.count if isinstance(measure.bound_game.game, Simulation) else search.count
        found = Measured(solved.value, max(1, states), is_free, stopped_early, search.conditions())
        if self.advises and is_free:
            found.situations = self._optimal_moves(solved.value_of, solved.distance)
        return found

    def _raise_if_faulty(self, trace: Trace) -> None:
        if trace.end == "discarded":
            trace.fault = no_assume(trace.discarded)
        if trace.fault:
            context = self.compiled_game.context
            self.compiled_game.context = context.child(
                max_states=min(_SHORTENING_STATES, context.options.state_limit())
            )
            try:
                with suppress(NoFigure):
                    explore(self.compiled_game, self.constants, plan_for(self.measure), explore_whole)
            finally:
                self.compiled_game.context = context
            raise crash_of(trace, "exhaustive")

    def unreduced(self) -> Measured:
        return explore(self.compiled_game, self.constants, plan_for(self.measure), self._solve_graph)[0]

    def _solve_graph(self, space: StateSpace) -> Measured:
        def node_of(state: Any, key: Hashable) -> int:
            if (number := space.number_of(state, key)) is None:
                raise LookaheadFailed
            return int(space.store.nodes[number])

        if merged := solve_from_snapshots(space, self.measure, self.require_exact, self.advises):
            found = Measured(merged.value, merged.states, merged.is_free, merged.stopped_early, None)
            found.hides_nothing = True
            if self.advises and merged.is_free:
                found.situations = self._optimal_moves(merged.value_of, merged.distance)
            return found
        explore_whole(space)
        valuation = Valuation(space.graph, space.large_weights, space.count, self.measure, ends_of(space, self.measure))
        is_free = space.has_met(MET_CHOICE)
        value = valuation.estimate(self.require_exact, everywhere=self.advises and is_free)
        found = Measured(value, space.count, is_free, space.stopped_early, space.conditions())
        if self.advises and is_free:
            found.situations = self._optimal_moves(
                lambda *state: valuation.value_at(node_of(*state)),
                lambda *state: valuation.distance_at(node_of(*state)),
            )
        return found
