"""Sampling a game in which some moves come from a search: how many games are played, and on every core.

Rules run in CPython, on one thread. So a batch of games is first rehearsed in turns, each set aside while its search
runs on another core. The real games then find their moves ready. They are the same games with any number of cores.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from random import Random
from typing import Any

from ...interpreter.play import START, ChoicePoint, ConcretePlay, TooManyDraws, holds, size_of
from ...interpreter.trace import OffScript
from ...interpreter.user_errors import FAULTS
from ...language.claims import BoundGame
from ...language.core.errors import Discarded
from ...results.reasons import Obstacle
from ..base.context import NoFigure
from ..base.options import Options, cores

Picker = Callable[[Random, ChoicePoint], Any]

_WORK = 40_000_000_000  # terms computed, after which no more games are begun
_MIN_GAMES, _MAX_BATCH = 40, 64
_REHEARSED_FROM = 10_000_000  # work for each search; a shorter one takes less time than the rules in CPython
_REHEARSED_STEPS = 1000


class Searching(BaseException):
    """In a rehearsal, the move is not yet known."""

    def __init__(self, search: Future[Any]) -> None:
        self.search = search


class SearchedStrategy(ABC):
    """A strategy whose moves may not be the best, so that nothing is proved of it."""

    def __init__(self) -> None:
        self.work = 0  # for the decisions in `counted`, whether or not their moves were ready
        self.counted: set[Hashable] = set()
        self.pool: Executor | None = None  # during a rehearsal

    @abstractmethod
    def __call__(self, play: ConcretePlay, state: Any, offer: ChoicePoint) -> Mapping[int, int]: ...


def searches_in(bound_game: BoundGame) -> list[SearchedStrategy]:
    strategies = map(bound_game.strategies.get, bound_game.players)
    return [strategy for strategy in strategies if isinstance(strategy, SearchedStrategy)]


def require_no_search(bound_game: BoundGame) -> None:
    """An exact figure would be that of one seed's searches, and would pass for that of strong play."""
    if searches_in(bound_game):
        raise NoFigure(Obstacle("tree search"), can_sample=True)


def luck_of_games(
    bound_game: BoundGame, options: Options, pick: Picker, goal: Callable[..., Any] | None = None
) -> Iterator[Random]:
    """The source of each game's luck, for as long as the searches are within their budget."""
    searches, shared = searches_in(bound_game), Random(options.seed)
    while not searches:
        yield shared
    for search in searches:
        search.work, search.counted = 0, set()
    games = 0
    for batch in count(1):
        work, decisions = sum(each.work for each in searches), sum(len(each.counted) for each in searches)
        if games >= _MIN_GAMES and work > _WORK and not options.sample:
            return
        seeds = [f"{options.seed} {games + k}" for k in range(min(_MAX_BATCH, 4 * batch))]
        if cores() > 1 and work > decisions * _REHEARSED_FROM:
            _rehearse(searches, [_rehearsal(bound_game, Random(seed), pick, goal) for seed in seeds])
        yield from map(Random, seeds)
        games += len(seeds)


def _rehearse(searches: list[SearchedStrategy], games: list[Iterator[Future[Any]]]) -> None:
    waiting = deque[tuple[Iterator[Future[Any]], Future[Any] | None]]((game, None) for game in games)
    with ThreadPoolExecutor(cores()) as pool:
        try:
            for each in searches:
                each.pool = pool
            while waiting:
                game, search = waiting.popleft()
                if search:
                    search.result()
                if search := next(game, None):
                    waiting.append((game, search))
        finally:
            for each in searches:
                each.pool = None


def _rehearsal(
    bound_game: BoundGame, random: Random, pick: Picker, goal: Callable[..., Any] | None
) -> Iterator[Future[Any]]:
    """Play one game, and give each search that it waits for. What goes wrong is left for the real game to report."""

    def pick_luck(point: ChoicePoint) -> Any:
        if point.kind == "any" or (point.kind == "choose" and size_of(point.options) > 1):
            raise OffScript
        return pick(random, point)

    play, state = ConcretePlay(bound_game, {}, pick_luck), START
    with suppress(*FAULTS, Discarded, TooManyDraws, OffScript):
        for _ in range(_REHEARSED_STEPS):
            luck = random.getstate()
            try:
                state = play.move(state)[0]
            except Searching as pending:
                search = pending.search
            else:
                if holds(bound_game.game.over, state) or (goal and holds(goal, state)):
                    return
                continue
            random.setstate(luck)
            yield search
