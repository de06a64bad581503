"""What the searches of a reduced game share: a table of nodes, the limits, and recovery when the code stops."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ....compiler.automaton.locations import Location
from ....compiler.ir.terms import Truth
from ...base.compiled_game import CompiledGame
from ...base.context import NoFigure
from ...base.memory_limit import memory_budget
from ...base.undefined_odds import no_odds, open_decision
from ...native.arithmetic import values_in
from ...native.jit import inline
from ...native.structs import Words
from ..explore.hash_table import HashTable, number_of, table_for
from ..explore.large_fields import SAMPLE, spread, with_large_fields
from ..explore.lookahead import LookaheadFailed
from ..explore.situations import VISITOR_FULL
from ..explore.state_store import MEMORY_LIMIT, MET_ANY, MET_CHOICE, STATE_LIMIT, limit_reached
from ..explore.visitor import PACKING_TOO_NARROW, met_at
from .codegen import Expander
from .game import Code, ReducedGame, keys_in
from .key_layout import Misfit, hull
from .random_walks import estimate_states, random_keys
from .runs import Run

# Why a search stops, besides the reasons of the code.
PAUSED = -20
FAILED = -21  # it met a FAILURE, a CUT or something forbidden

STOPPED_EARLY = 2048  # set in `met` when a run stops at the goal, or an option is pruned
FORECAST_AT = 2**18  # states; a search that gets this far first estimates how many there are
_HOT_WORK = 2**19  # children listed, after which optimised code repays its compilation
_PROBED_NODES = 20_000
_MAX_RECORDS = 2**25  # words


class Abandoned(Exception):
    """This search cannot give the value. The `run`, if there is one, goes wrong, or else `is_cut`."""

    def __init__(self, run: Run | None = None, is_cut: bool = False) -> None:
        self.run, self.is_cut = run, is_cut


class Searcher(Expander):
    met: int
    forbidden: int
    work: int  # children listed
    pause_at: int


@inline
def is_forbidden(searcher: Searcher, children: int) -> int:
    """Take note of the node that was just expanded."""
    searcher.work += children
    searcher.met |= met_at(searcher.kind, children)
    return searcher.met & searcher.forbidden


class Search(ABC):
    """`table` numbers the nodes that are kept. Each of the `searchers` is for one thread."""

    is_in_order = True  # whether nodes are numbered as they are found

    def __init__(self, compiled_game: CompiledGame, game: ReducedGame, constants: dict[str, Any]) -> None:
        self.compiled_game, self.game, self.constants, self.code = compiled_game, game, constants, game.code
        options = compiled_game.context.options
        self.max_states, self.max_bytes = min(options.state_limit(native=True), 2**30), memory_budget(options)
        self.table: HashTable = table_for(self.code.layout.words, 4096)
        self.searchers: list[Any] = []
        self._counted_work = 0

    @property
    @abstractmethod
    def count(self) -> int:
        """The states between steps that were found, less those that were forgotten."""

    def add_searcher(self, cls: type[Searcher], **fields: Any) -> None:
        self.searchers.append(searcher := self.game.new_expander(cls, self.constants, **fields))
        self.equip(searcher, 2**12)

    def equip(self, searcher: Any, room: int) -> None:
        """Give a searcher the present code, and this much room for records."""
        searcher.code, searcher.width, searcher.room = self.code.children.address, self.code.layout.words, room
        searcher.lengthen(room, "records")

    def has_met(self, flags: int) -> bool:
        return any(searcher.met & flags for searcher in self.searchers)

    @property
    def stopped_early(self) -> bool:
        return self.has_met(STOPPED_EARLY)

    @property
    def work(self) -> int:
        return sum(searcher.work for searcher in self.searchers)

    def conditions(self) -> list[Truth]:
        return self.game.situations.conditions(self.searchers)

    @property
    def keys(self) -> Words:
        return keys_in(self.table.keys, self.table.count, self.table.width)

    def key_of(self, location: Location, row: Sequence[int] = ()) -> Words:
        while True:
            try:
                return self.code.layout.key(location, row)
            except Misfit as misfit:
                self._widen(misfit)

    def recover(self, searcher: Searcher, stop: int) -> None:
        """Remove the cause for which the code stopped, or else give up."""
        if searcher.met & searcher.forbidden:
            raise no_odds(self.compiled_game.bound_game) if searcher.met & MET_ANY else open_decision()
        if stop == PACKING_TOO_NARROW:
            self._widen(Misfit(self.game.columns.all[searcher.column], searcher.misfit))
        elif stop == VISITOR_FULL and not searcher.grow_situations():
            if searcher.room >= _MAX_RECORDS:
                raise Abandoned
            self.equip(searcher, 4 * searcher.room)
        elif stop != VISITOR_FULL:
            raise Abandoned

    def _widen(self, misfit: Misfit) -> None:
        ranges = self.code.layout.capacities
        lo, hi = hull(ranges[misfit.column], misfit.value)
        spare = (hi - lo) * (1 if self.code.is_optimised and hi - lo < 64 else 255)
        lo, hi = (lo - spare, hi) if misfit.value == lo else (lo, hi + spare)
        ranges[misfit.column] = max(lo, misfit.column.lo), min(hi, misfit.column.hi)
        self._adopt(self.game.recompile(ranges, self.code.is_optimised))

    def optimise_when_hot(self) -> None:
        """Switch to optimised code, and to keys that are no wider than the values seen so far need."""
        self.game.work, self._counted_work = self.game.work + self.work - self._counted_work, self.work
        if not self.code.is_optimised and self.game.work > _HOT_WORK:
            sampled = random_keys(self.game, self.code, self.constants, _PROBED_NODES)[0]
            self._adopt(self.game.recompile(self.code.layout.ranges_in(np.concatenate([self.keys, sampled])), True))

    def _adopt(self, code: Code) -> None:
        keys, old, self.code = code.layout.convert(self.keys, self.code.layout), self.table, code
        self.table = HashTable(width=code.layout.words, count=old.count, keys=keys.ravel())
        self.table.reserve(old.capacity)
        for searcher in self.searchers:
            searcher.records = np.zeros(0, np.int64)
            self.equip(searcher, searcher.room)
        self.after_new_code()

    def after_new_code(self) -> None:  # noqa: B027
        """Drop whatever holds keys of the old layout, other than the table."""

    def forecast(self, most: float, reason: int) -> float:
        """The number of states, as random runs estimate it. Stops the search if that is far more than `most`."""
        if (states := estimate_states(self.game, self.code, self.constants)) > 2 * most:
            raise self.limit_error(reason)
        return states

    def states_within(self, bytes_each: int) -> tuple[int, int]:
        """How many states of this size the limits allow, and which limit that is."""
        return min((self.max_states, STATE_LIMIT), (self.max_bytes // bytes_each, MEMORY_LIMIT))

    def limit_passed(self, bytes_held: int) -> int:
        return STATE_LIMIT if self.count > self.max_states else MEMORY_LIMIT if bytes_held > self.max_bytes else 0

    def limit_error(self, reason: int) -> NoFigure:
        limit, layout = limit_reached(reason, self.max_states, self.max_bytes), self.code.layout
        assert limit is not None
        keys = self.keys[spread(self.table.count)]
        if not self.is_in_order:
            keys = np.concatenate(
                [keys, random_keys(self.game, self.code, self.constants, 20 * SAMPLE, True)[0][:SAMPLE]]
            )
        states: list[Any] = []
        for location, row in map(layout.node, keys):
            if location is self.game.state:
                states.append(self.game.system.state_at(values_in(self.game.state.variables, row)))
            elif isinstance(location, Location) and location.names:
                values = values_in(location.variables, row)
                states.append(
                    {name: values[variable] for variable, name in location.names.items() if variable in values}
                )
        return NoFigure(with_large_fields(limit, states, self.is_in_order), not self.has_met(MET_CHOICE))

    def number_of(self, state: Any) -> int:
        """The number of a state at which runs go on. Raises `LookaheadFailed` if it was not found."""
        found = self.game.row_of(state)
        if found and (number := number_of(self.table, self.key_of(self.game.state, found[0]), False)):
            return number
        raise LookaheadFailed
