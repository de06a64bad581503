"""Parallel memoised expectimax for acyclic games. It stores values, and no graph.

In an acyclic game a node's value follows from its children's by backward induction. Values are exact fractions or
outward-rounded intervals, so the result always contains the true value. A value depends on its node alone, so any may
be forgotten and worked out again. A cycle exceeds the depth limit, and the search is abandoned.
"""

from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random
from typing import Any

import numpy as np

from ....compiler.automaton.locations import Location, Terminal
from ....interpreter.user_errors import FAULTS
from ....language.core.errors import Discarded
from ....language.core.runtime import runtime
from ....results.types import Estimate, counted
from ...base.compiled_game import CompiledGame
from ...base.context import NoFigure
from ...base.options import cores
from ...native.machine_numbers import NativeUnsupported
from ...native.structs import Words
from ..explore.game_graph import Objective
from ..explore.lookahead import LookaheadFailed
from ..explore.state_store import STEP_LIMIT
from ..explore.visitor import SHARED_FULL
from . import expectimax_kernels
from .codegen import DRAWN, KEY
from .expectimax_kernels import COUNT, FRAME_SIZE, NUMBERS_RESERVED, OWN, REUSED, Memo, SearchThread
from .game import ReducedGame, keys_in
from .key_layout import FIRST_LOCATION
from .random_walks import new_walker
from .runs import Run, children_of
from .search import FAILED, FORECAST_AT, PAUSED, Abandoned, Search
from .value_stack import STORED_SIZE, estimate_at

_GOALS = (Terminal.GOAL, Terminal.EARLY_GOAL)
_MAX_DEPTH = 2**14  # nodes
_SERIAL_WORK = 2**19  # more threads are started after this much
_FIRST_PAUSE, _MAX_STRETCH = 2**15, 2**26  # of work between pauses
_BYTES_PER_STATE = 8 * STORED_SIZE + 21  # not counting twice the size of its key
# Random runs also count the states that pruning skips, so a pruned search asks later, and gives up less readily.
_PRUNED_FORECAST_AT, _PRUNED_MARGIN = 8 * FORECAST_AT, 10
_CACHE_BITS = 14
_WORK_PER_STATE, _WORK_WHEN_FORGETTING = 60, 1500  # times the limit on states, these are the limit on work
_MAX_FORGOTTEN_COST = 13
_RARE = 0.1  # heads are forgotten if fewer than this share of those as cheap were needed again


class Expectimax(Search):
    """Raises `Abandoned` at a cycle or a run that goes wrong, and `NoFigure` at a limit."""

    is_in_order = False

    def __init__(
        self,
        compiled_game: CompiledGame,
        game: ReducedGame,
        constants: dict[str, Any],
        forbidden: int,
        objective: Objective,
    ) -> None:
        super().__init__(compiled_game, game, constants)
        self.forbidden, self.objective = forbidden, objective
        self.memo = Memo(heads_end=FIRST_LOCATION + len(game.automaton.heads))
        self.forgotten, self.cache_bits, self.is_forecast, self._at_last_pause = 0, 10, False, (0, 0)
        self._reserve(self.table.capacity)
        self._add_thread()

    def _add_thread(self) -> None:
        number, parts = len(self.searchers), (self.game.system.start, self.game.system.step)
        # Pruning could hide a failed `assume` or a draw without odds, and both are errors that must be reported.
        is_error_free = not any(
            p.abnormal.discards is not False or any(d.kind == "any" for d in p.draws) for p in parts
        )
        self.add_searcher(
            SearchThread,
            memo=self.memo,
            objective=self.objective,
            forbidden=self.forbidden,
            may_skip=bool(self.game.goal) and is_error_free,
            frames=np.zeros((_MAX_DEPTH + 1) * FRAME_SIZE, np.int64),
            max_depth=_MAX_DEPTH,
            order_bits=Random(number // 2).getrandbits(63) ^ -(number % 2),
        )
        self._clear_cache(self.searchers[-1])

    def equip(self, searcher: Any, room: int) -> None:
        super().equip(searcher, room)
        searcher.lengthen(room, "words")  # A record is at least as long as a value.
        searcher.doubles = searcher.words.view(np.float64)

    def _clear_cache(self, thread: SearchThread) -> None:
        thread.cache = np.zeros((thread.width + STORED_SIZE) << self.cache_bits, np.int64)
        thread.cache_shift = 64 - self.cache_bits

    def after_new_code(self) -> None:
        self.memo.table = self.table
        for thread in self.searchers:
            self._clear_cache(thread)

    def _reserve(self, capacity: int) -> None:
        memo, self.memo.table = self.memo, self.table
        memo.max_keys = capacity - cores() * NUMBERS_RESERVED
        self.table.reserve(capacity)
        # Values take most of the memory, so their array grows in large steps and is seldom copied.
        if len(memo.costs) < capacity:
            memo.lengthen(max(capacity, min(32 * capacity, self._room[0])), "costs")
            memo.lengthen(len(memo.costs) * STORED_SIZE, "values")

    @property
    def _room(self) -> tuple[int, int]:
        return self.states_within(_BYTES_PER_STATE + 16 * self.table.width)

    @property
    def count(self) -> int:
        return sum(thread.states for thread in self.searchers) - self.forgotten

    def value(self, location: Location | None = None, row: Sequence[int] = ()) -> Estimate:
        """The value of the game, or of one node."""
        started: dict[SearchThread, object] = {}
        while True:
            key = self.key_of(location or self.game.automaton.start, row)
            for thread in self.searchers:
                if started.get(thread) is not self.code:
                    started[thread] = self.code
                    _begin(thread, key)
                thread.pause_at = thread.work + min(_MAX_STRETCH, max(_FIRST_PAUSE, thread.work))
            results, code = self._run_threads(), self.code
            if self.count > self._room[0]:
                raise self.limit_error(self._room[1])
            if 0 in results:
                found = estimate_at(self.searchers[results.index(0)].words, 0)
                if self.game.searches > 1:
                    self.optimise_when_hot()
                return found
            try:
                for thread, stop in zip(self.searchers, results, strict=True):
                    if self.code is code:
                        self._recover(thread, stop)
                self._at_pause()
            except MemoryError:
                runtime.met_machine_limit = True
                raise self.limit_error(self._room[1]) from None

    def _run_threads(self) -> list[int]:
        self.memo.is_cancelled = False
        if len(self.searchers) == 1:
            return [expectimax_kernels.search(self.searchers[0])]
        with ThreadPoolExecutor(len(self.searchers)) as pool:
            return list(pool.map(expectimax_kernels.search, self.searchers))

    def _recover(self, thread: SearchThread, stop: int) -> None:
        if stop == FAILED and thread.failed:
            slots = [*thread.frames[OWN::FRAME_SIZE][1 : thread.depth + 1].tolist(), thread.failed]
            records = thread.records[: (max(slots) + 1) * (KEY + thread.width)].reshape(-1, KEY + thread.width)
            run = Run.along(self.game, records[slots[:-1], KEY:], records[slots[1:], DRAWN])
            raise Abandoned(run, records[thread.failed, KEY] == Terminal.CUT)
        if stop == SHARED_FULL and self.table.count >= self.memo.max_keys:
            self._make_room()
        elif stop not in (PAUSED, SHARED_FULL):
            self.recover(thread, stop)

    def _at_pause(self) -> None:
        work, finished = self.work, sum(thread.finished for thread in self.searchers)
        if work > self.max_states * (_WORK_WHEN_FORGETTING if self.memo.min_work else _WORK_PER_STATE):
            raise self.limit_error(STEP_LIMIT)
        self.optimise_when_hot()
        while work > _SERIAL_WORK and len(self.searchers) < cores():
            self._add_thread()
        if work - self._at_last_pause[0] >= _FIRST_PAUSE:
            # The nodes between two heads must fit in the cache, or they are worked out again and again.
            per_head = (work - self._at_last_pause[0]) // (finished - self._at_last_pause[1] + 1)
            most = self.max_bytes // (16 * cores() * (self.table.width + STORED_SIZE))
            bits = max(_CACHE_BITS, min(2 * per_head, most // 2).bit_length())
            self._at_last_pause = work, finished
            if bits > self.cache_bits:
                self.cache_bits = bits
                self.after_new_code()
            self.compiled_game.context.progress(counted(self.count, "state"))

    def _make_room(self) -> None:
        table, (room, limit) = self.table, self._room
        if table.count >= room + 2 * self._spare:
            raise self.limit_error(limit)
        cost = self._least_useful_cost() if table.capacity >= FORECAST_AT else 0
        is_needed = 2 * table.count >= room or self.memo.min_work > 0
        if table.capacity >= FORECAST_AT and not self.is_forecast and not self.stopped_early:
            self.is_forecast, per_head = True, self.work / sum(thread.finished for thread in self.searchers)
            affordable = self.max_states * _WORK_WHEN_FORGETTING / per_head
            is_needed |= self.forecast(*((affordable, STEP_LIMIT) if cost else (room, limit))) > room
        elif table.capacity >= _PRUNED_FORECAST_AT and not self.is_forecast:
            self.is_forecast, per_head = True, self.work / sum(thread.finished for thread in self.searchers)
            affordable = self.max_states * _WORK_WHEN_FORGETTING / per_head if cost and not self._has_opponent else 0
            self.forecast(max(affordable, _PRUNED_MARGIN * room), limit)
        if cost and is_needed:
            self._forget(cost)
        self._reserve(min(max(4096, 1 << (5 * table.count // 4).bit_length()), room + 4096 + 3 * self._spare))

    @property
    def _has_opponent(self) -> bool:
        """Against one, heads are cheap because they were pruned, and forgetting them makes too little room."""
        draws = (location.draw for location in self.game.automaton.locations)
        return any(
            draw and draw.kind == "choose" and not (type(draw.by) is int and draw.by == self.objective.by)
            for draw in draws
        )

    @property
    def _spare(self) -> int:
        """How many entries may hold a loop's head, or a second copy of a state."""
        return max(4096, self.max_states // 8)

    def _least_useful_cost(self) -> int:
        """The cost below which heads were seldom needed again, if most heads are that cheap; or else 0."""
        costs = self.memo.costs[: self.table.count]
        counts = np.bincount(costs[: -expectimax_kernels.LONG_AFTER], minlength=2 * REUSED)
        reused, written = counts[REUSED:], counts[:REUSED] + counts[REUSED:]
        cost = max(1, self.memo.min_work.bit_length())
        while cost <= _MAX_FORGOTTEN_COST and reused[cost] <= _RARE * written[cost] + 10:
            cost += 1
        return cost if 2 * written[:cost].sum() > written.sum() else 0

    def _forget(self, cost: int) -> None:
        """Drop the heads that cost less, and keep no more like them."""
        memo, table = self.memo, self.table
        costs = memo.costs[: table.count]
        is_kept = costs % REUSED >= cost
        is_kept[0] = True
        keys, values = self.keys[is_kept], keys_in(memo.values, table.count, STORED_SIZE)[is_kept]
        self.forgotten += self.count - int(np.count_nonzero(self.code.layout.numbers_in(keys) == FIRST_LOCATION))
        memo.min_work, table.count, table.keys = 1 << cost - 1, len(keys), keys.ravel()
        memo.values[: values.size], memo.costs[: len(keys)] = values.ravel(), costs[is_kept]

    def principal_variation(self) -> Run:
        """In a game of wins and losses, the run that takes at each draw the first value that keeps the result."""
        run, is_won = Run([], []), self.value().exact == 1
        location: Location | Terminal = self.game.automaton.start
        row: list[int] = []
        while isinstance(location, Location):
            key, layout = self.key_of(location, row), self.code.layout
            if (children := children_of(new_walker(self.game, self.code, self.constants), key)) is None:
                raise Abandoned
            run.locations.append(location)
            for record in children:
                location, row = layout.node(record[KEY:])
                wins = self.value(location, row).exact == 1 if isinstance(location, Location) else location in _GOALS
                if wins == is_won:
                    break
            run.drawn.append(int(record[DRAWN]))
        return run

    def value_of(self, state: Any, key: Hashable) -> Estimate:
        """The value of a state. Raises `LookaheadFailed` if it cannot be computed."""
        with suppress(Abandoned, NoFigure, NativeUnsupported, Discarded, *FAULTS):
            if (stopped := self.game.value_at_stop(self.compiled_game.bound_game.game.over, state)) is not None:
                return Estimate(stopped, stopped)
            if found := self.game.row_of(state):
                value = self.value(self.game.state, found[0])
                return Estimate(value.low + found[1], value.high + found[1])
        raise LookaheadFailed


def _begin(thread: SearchThread, key: Words) -> None:
    thread.frames[:FRAME_SIZE], thread.records[:KEY], thread.depth, thread.failed = 0, 0, 0, 0
    thread.frames[COUNT], thread.records[KEY : KEY + len(key)] = 1, key
