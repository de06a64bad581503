"""Topological value iteration for large cyclic games, which keeps the edges of unfinished components only.

Components are solved in reverse topological order, so all that one reads from outside is final. Bounds are rounded
outward, and a component's are accepted only when a sweep shows that they contain its fixed point.
"""

from fractions import Fraction
from typing import Any

import numpy as np

from ....compiler.automaton.locations import Terminal
from ....results.types import Estimate, counted
from ...base.compiled_game import CompiledGame
from ..explore.game_graph import Objective
from ..explore.hash_table import number_of, table_for
from ..explore.state_store import MEMORY_LIMIT
from ..explore.visitor import SHARED_FULL
from . import component_kernels
from .component_kernels import LOST, MAX_NESTING, SOLVED, START, WON, ComponentSolver
from .game import ReducedGame
from .key_layout import FIRST_LOCATION
from .search import FORECAST_AT, PAUSED, Search

_STRETCH = 2**20  # of work between pauses
_SWEPT_PER_STATE = 5000  # times the limit on states, the limit on tokens read in sweeps
_NODE_BYTES = 20  # not counting its key and its slots
_MAX_NODES, _MAX_TOKENS = 2**29, 2**31 - 2


class ComponentSearch(Search):
    """Raises `Abandoned` if a run goes wrong or the values do not settle, and `NoFigure` at a limit."""

    def __init__(
        self,
        compiled_game: CompiledGame,
        game: ReducedGame,
        constants: dict[str, Any],
        forbidden: int,
        objective: Objective,
    ) -> None:
        super().__init__(compiled_game, game, constants)
        self.add_searcher(
            ComponentSolver,
            objective=objective,
            forbidden=forbidden,
            table=self.table,
            heads_end=FIRST_LOCATION + len(game.automaton.heads),
            operations=table_for(3, 1),
            path=np.zeros(3, np.int64),
            forks=np.zeros(4 * MAX_NESTING + 8, np.int64),
            exits=np.zeros(2),
            has_rewards=not game.goal,
            sweeps_left=self.max_states * _SWEPT_PER_STATE,
        )
        self.solver = solver = self.searchers[0]
        self._is_forecast = False
        # These take memory only as they are written, so they need never be copied.
        nodes = min(self.max_bytes // _NODE_BYTES, 8 * self.max_states, _MAX_NODES) + 2 * FORECAST_AT
        solver.token_capacity = min(self.max_bytes // 4, 100 * nodes, _MAX_TOKENS)
        solver.marks, solver.frames = np.zeros(nodes, np.int32), np.zeros(3 * nodes, np.int32)
        solver.bounds, solver.tokens = np.zeros(2 * nodes), np.zeros(solver.token_capacity, np.int32)
        self._make_room(1)
        for terminal in (Terminal.END, Terminal.GOAL):
            number_of(self.table, np.array([terminal, *[0] * (self.table.width - 1)], np.int64), True)
        number_of(self.table, self.key_of(game.automaton.start), True)
        solver.marks[[LOST, WON]], solver.bounds[2 * WON : 2 * WON + 2] = SOLVED, 1

    @property
    def count(self) -> int:
        return int(self.solver.states)

    def equip(self, searcher: Any, room: int) -> None:
        super().equip(searcher, room)
        searcher.operands = np.zeros(room)

    def after_new_code(self) -> None:
        self.solver.table = self.table

    def _bytes_held(self, nodes: int) -> int:
        solver, table = self.solver, self.table
        return int(
            nodes * (_NODE_BYTES + 8 * table.width)
            + table.slots.nbytes
            + 4 * (solver.top + 3 * solver.depth)
            + 80 * solver.operations.capacity
        )

    def _make_room(self, children: int) -> None:
        solver, table = self.solver, self.table
        if solver.operations.count + 4 * children >= solver.operations.capacity:
            solver.operations.reserve(2 * (solver.operations.count + 4 * children))
            solver.lengthen(solver.operations.capacity, "offsets")
            solver.lengthen(4 * solver.operations.capacity, "parameters")
        if solver.top + 4 * children + 4 >= solver.token_capacity or table.count + children >= len(solver.marks):
            raise self.limit_error(MEMORY_LIMIT)
        if table.count + children >= table.capacity:
            if table.capacity >= FORECAST_AT and not self._is_forecast:
                self._is_forecast = True
                self.forecast(*self.states_within(_NODE_BYTES + 16))
            table.reserve(min(1 << (table.count + children).bit_length(), len(solver.marks)))

    def value(self) -> Estimate:
        solver = self.solver
        while True:
            solver.pause_at = solver.work + min(_STRETCH, 4096 + solver.work)
            stop = component_kernels.solve(solver)
            if limit := self.limit_passed(self._bytes_held(self.table.count)):
                raise self.limit_error(limit)
            if not stop:
                return self.value_at(START)
            if stop == SHARED_FULL:
                self._make_room(solver.wanted)
            elif stop == PAUSED:
                self.optimise_when_hot()
                self.compiled_game.context.progress(counted(self.count, "state"))
            else:
                self.recover(solver, stop)

    def value_at(self, number: int) -> Estimate:
        low, high = map(Fraction, self.solver.bounds[2 * number : 2 * number + 2].tolist())
        return Estimate(max(low, Fraction(0)), min(high, Fraction(1))) if self.game.goal else Estimate(low, high)
