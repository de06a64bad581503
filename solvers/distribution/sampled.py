"""A distribution by Monte Carlo, in native code where the rules compile."""

import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial
from itertools import islice, repeat
from random import Random
from typing import Any

import numpy as np

from ...compiler.automaton.locations import Terminal
from ...interpreter.play import ChoicePoint
from ...interpreter.trace import play_out, replay
from ...language.core.strict_equality import have_same_contents
from ...results.types import counted
from ..base.context import Disagreement
from ..base.options import cores
from ..exhaustive.reduced.game import ReducedGame
from ..exhaustive.reduced.runs import script_of
from ..sampling.automaton_sampler import TOO_LONG, AutomatonSampler
from ..sampling.monte_carlo import CPYTHON_GAMES, MAX_GAME_STEPS, NATIVE_GAMES, pick_at_true_odds
from ..sampling.searched_games import luck_of_games
from .tabulation import Request, Tabulation, require_odds, require_real_failure

_BATCHES = 32
_NATIVE_DRAWS, _CPYTHON_DRAWS = 1_000_000_000, 1_000_000  # after which no more games are begun
_DRAWS_PER_GAME = 2000  # on average, where a number of games is asked for
_REPLAYED = 3


def sample_natively(request: Request, game: ReducedGame) -> Tabulation | None:
    """None if a game leaves what the machine code covers."""
    context = request.compiled_game.context
    sampler, asked = AutomatonSampler(game.automaton, context.options.seed), context.options.sample
    wanted, budget = asked or NATIVE_GAMES, max(_NATIVE_DRAWS, (asked or 0) * _DRAWS_PER_GAME) // _BATCHES
    firsts = [wanted * k // _BATCHES for k in range(_BATCHES + 1)]
    found, counts = Tabulation(), Counter[tuple[int, ...]]()
    with ThreadPoolExecutor(cores()) as pool:
        batches = pool.map(lambda first, stop: sampler.play(first, stop - first, budget), firsts, firsts[1:])
        for first, rows in zip(firsts, batches, strict=False):
            distinct = _count_rows(rows)
            if any(row[0] not in (Terminal.END, Terminal.FAILURE, TOO_LONG) for row in distinct):
                pool.shutdown(cancel_futures=True)
                return None
            failing = np.flatnonzero(rows[:, 0] == Terminal.FAILURE)[: found.failure is None].tolist()
            for k in (*failing, *range(min(len(rows), _REPLAYED * (not counts)))):
                _replay(request, game, sampler, first + k, rows[k].tolist(), found)
            counts.update(distinct)
            context.progress(counted(counts.total(), "game"))
    found.games = counts.total()
    for (end, *row), times in counts.items():
        if end == Terminal.END:
            found.add(game.result_at(row), Fraction(times, found.games))
        elif end == Terminal.FAILURE:
            found.raising += Fraction(times, found.games)
        else:
            found.endless += Fraction(times, found.games)
    return None if found.raising and found.failure is None else found


def _count_rows(rows: Any) -> dict[tuple[int, ...], int]:
    columns = [np.ascontiguousarray(column) for column in rows.T]
    lows = [int(column.min(initial=0)) for column in columns]
    spans = [int(column.max(initial=0)) - low + 1 for column, low in zip(columns, lows, strict=True)]
    if math.prod(spans) <= len(rows):  # Counting needs no sort.
        counts = np.bincount(np.ravel_multi_index([c - low for c, low in zip(columns, lows, strict=True)], spans))
        distinct = np.transpose(np.unravel_index(met := np.flatnonzero(counts), spans)) + lows
        return dict(zip(map(tuple, distinct.tolist()), counts[met].tolist(), strict=True))
    ordered = rows[np.lexsort(rows.T)]
    firsts = np.flatnonzero(np.concatenate([[True], (ordered[1:] != ordered[:-1]).any(axis=1)])[: len(rows)])
    return dict(zip(map(tuple, ordered[firsts].tolist()), np.diff([*firsts, len(rows)]).tolist(), strict=True))


def _replay(
    request: Request, game: ReducedGame, sampler: AutomatonSampler, number: int, row: list[int], found: Tabulation
) -> None:
    if row[0] == TOO_LONG or (drawn := sampler.draws_of(number)) is None:
        return
    trace = replay(request.compiled_game.bound_game, {}, script_of(game, {}, *drawn), request.monitor)
    if trace.end == "endless step":
        return
    if row[0] == Terminal.FAILURE:
        found.failure = require_real_failure(trace)
    elif trace.end != "over" or not have_same_contents(
        game.result_at(row[1:]), request.function(trace.moves[-1].state)
    ):
        raise Disagreement("a game that was sampled in native code goes otherwise in CPython")


def sample_in_cpython(request: Request) -> Tabulation:
    bound_game, context = request.compiled_game.bound_game, request.compiled_game.context
    asked, found = context.options.sample, Tabulation()
    draws = max(_CPYTHON_DRAWS, (asked or 0) * _DRAWS_PER_GAME)

    def pick(random: Random, point: ChoicePoint) -> Any:
        require_odds(point, bound_game)
        return pick_at_true_odds(random, point)

    for random in islice(luck_of_games(bound_game, context.options, pick_at_true_odds), asked or CPYTHON_GAMES):
        if draws <= 0:
            break
        picks = repeat(partial(pick, random), MAX_GAME_STEPS)
        trace = play_out(bound_game, {}, picks, request.monitor, is_a_search=True)
        found.games, draws = found.games + 1, draws - sum(1 + len(step) for step in trace.draws)
        if trace.end == "over":
            found.add(request.function(trace.moves[-1].state), Fraction(1))
        elif trace.end in ("fault", "discarded"):
            found.failure, found.raising = found.failure or trace, found.raising + 1
            require_real_failure(trace)
        else:
            found.endless += 1
        if found.games % 500 == 0:
            context.progress(counted(found.games, "game"))
    found.weights = {key: times / found.games for key, times in found.weights.items()}
    found.raising, found.endless = found.raising / found.games, found.endless / found.games
    return found
