"""How many simulations a decision gets. Work is counted and not timed, so the number is the same on any machine."""

import numpy as np

from ...language.players import StrongPlay
from ...results.reasons import Obstacle
from ..base.context import NoFigure
from ..native.jit import call_at, kernel
from ..native.structs import Words
from ..sampling.rng import Stream, restart
from .playout_code import ENDED, WORK, PlayoutCode

_TRIAL_GAMES = 20
_WORK_PER_DECISION = 4_000_000  # in terms computed


@kernel
def _count_ends(code: int, stream: Stream, start: int, row: Words, found: Words, idle: Words, games: int) -> int:
    ends = 0
    for game in range(games):
        restart(stream, game)
        row[0] = start
        ends += call_at(code, stream, row, found, idle, 0, 0) == ENDED
    return ends


def simulations_for(player: StrongPlay, code: PlayoutCode, seed: int) -> int:
    """As many as there are random games in a fixed amount of work. Raises `NoFigure` if most of those do not end."""
    row, found = np.zeros(code.width, np.int64), np.zeros(code.found_size, np.int64)
    idle = np.zeros(2, np.int64)  # an empty script, or a probe that names no hook
    start = code.numbers[code.automaton.start]
    ends = _count_ends(code.compiled.address, Stream(seed=seed % 2**63), start, row, found, idle, _TRIAL_GAMES)
    if 2 * ends < _TRIAL_GAMES:
        raise NoFigure(Obstacle("strong play without end"))
    return max(player.effort, min(player.max_effort, _WORK_PER_DECISION * _TRIAL_GAMES // int(found[WORK])))
