"""What the searches share as strategies: each search is run once, perhaps on another core, and its work is counted."""

from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Generic, NamedTuple, TypeVar

from ...interpreter.play import ChoicePoint, ConcretePlay
from ...language.core.runtime import runtime
from ...language.players import StrongPlay
from ..sampling.searched_games import SearchedStrategy, Searching
from .effort import simulations_for
from .playout_code import PlayoutCode
from .uct import NO_MOVE

Engine = TypeVar("Engine")

# A decision rolls for one of so many searches. With a single one, a game without luck would always go the same way.
_SEARCHES = 32
_MAX_REMEMBERED = 200_000
_CPYTHON_WORK = 1500  # for each term of the game, to play a step and to find a node


class Job(NamedTuple):
    search: Callable[[], tuple[int, int]]  # gives a move or NO_MOVE, and the work; it may run on another thread
    decode: Callable[[int], int] = int  # gives what is remembered of that move


class MemoisedSearch(SearchedStrategy, Generic[Engine]):
    """`new_engine` is given the number of simulations, and makes the memory for one search at a time."""

    def __init__(self, player: StrongPlay, code: PlayoutCode, seed: int, new_engine: Callable[[int], Engine]) -> None:
        super().__init__()
        self.player, self.code, self._new_engine = player, code, new_engine
        self.simulations = simulations_for(player, code, seed)
        self._known: dict[Hashable, tuple[int | None, int]] = {}
        self._running: dict[Hashable, tuple[Job, Future[tuple[int, int]]]] = {}
        self._idle = SimpleQueue[Engine]()
        self._idle.put(new_engine(self.simulations))

    def roll_number(self, play: ConcretePlay, offer: ChoicePoint) -> int:
        number: int = play._mix(self.player, range(_SEARCHES), None, offer.by)
        return number

    @contextmanager
    def engine(self) -> Iterator[Engine]:
        try:
            engine = self._idle.get_nowait()
        except Empty:
            engine = self._new_engine(self.simulations)
        try:
            yield engine
        finally:
            self._idle.put(engine)

    def move_for(self, key: Hashable, prepare: Callable[[], Job | None]) -> int | None:
        """The result of the job, which must depend only on the `key`."""
        if key not in self._known:
            if len(self._known) > _MAX_REMEMBERED:
                self._known.clear()
            runtime.io_wait = object()  # A search has limits of its own, and must not pass for a rule that never ends.
            try:
                self._known[key] = self._decide(key, prepare)
            finally:
                runtime.io_wait = None
        move, work = self._known[key]
        if self.pool is None and key not in self.counted and len(self.counted) < _MAX_REMEMBERED:
            self.counted.add(key)
            self.work += work + _CPYTHON_WORK * self.code.size
        return move

    def _decide(self, key: Hashable, prepare: Callable[[], Job | None]) -> tuple[int | None, int]:
        if key in self._running:
            job, search = self._running.pop(key)
            move, work = search.result()
        elif (prepared := prepare()) is None:
            return None, 0
        elif self.pool:
            self._running[key] = prepared, self.pool.submit(prepared.search)
            raise Searching(self._running[key][1])
        else:
            job, (move, work) = prepared, prepared.search()
        return None if move == NO_MOVE else job.decode(move), work
