"""Fuzzing at volume: a great many random runs in native code, with every outcome as likely as any other."""

from contextlib import closing
from dataclasses import dataclass
from random import Random

import numpy as np

from ...compiler.evaluation import in_order
from ...language.claims import Invariant
from ..drawing import Drawer
from ..inquiry import Disagreement
from ..native.arithmetic import Unfit
from ..native.games import NativeGame, Watch, native_game
from ..native.writing import CHECKED, FAULTY, MARKED, OVER, OVERFLOWED, TROUBLE
from ..runs import OffScript, Trace, judge_for, replay
from ..subject import Subject
from .playing import UNFINISHED, Player

RUNS_A_RUN = 2000  # for each of Hypothesis's
DEPTH = 1000
_WORK_A_RUN = 20_000_000  # terms evaluated, for each of Hypothesis's runs
_ROUNDS = 100  # each with its own values of the open constants


@dataclass
class Volley:
    runs: int = 0
    unfinished: int = 0
    longest: int = 0
    reached: bool = False
    failure: Trace | None = None


def volley(subject: Subject, claim: Invariant) -> Volley | None:
    """None if the game does not run in native code. A run that overflows or leaves the compiled rules is dropped."""
    try:
        game = native_game(subject, Watch(invariant=claim))
        return _fired(subject, claim, game) if game else None
    except (Unfit, OffScript):
        return None


def _fired(subject: Subject, claim: Invariant, game: NativeGame) -> Volley:
    options, found, is_timed = subject.inquiry.options, Volley(), claim.kind == "ends_within"
    player = Player(game, False, options.seed, min(claim.steps, 10 * DEPTH) if is_timed else DEPTH)
    drawer = Drawer(Random(options.seed).randint, subject.inquiry.survey)
    runs, terms = RUNS_A_RUN * options.runs // _ROUNDS, len(in_order(game.system.step.roots))
    steps = _WORK_A_RUN * options.runs // _ROUNDS // (terms + 100)
    plans = [(drawer.values(subject.lineup.open), k * runs, runs, steps) for k in range(_ROUNDS)]
    plans = [plan for plan in plans if game.has_room_for(plan[0])]
    has_cuts = any(part.trouble.cuts for part, *_ in game.parts)
    subject.inquiry.progress("fuzzing in native code")
    with closing(player.rounds(plans)) as rounds:
        for (constants, first, *_), games in zip(plans, rounds, strict=True):
            ends, lengths = games.ends, games.lengths
            is_sound = (ends >= 0) & (ends < OVERFLOWED)
            is_late = (ends == UNFINISHED) & (is_timed and claim.steps == player.depth)
            wrong = np.flatnonzero((ends == TROUBLE) | (is_sound & (ends & (MARKED | FAULTY) > 0)) | is_late)
            if len(wrong):
                k = int(wrong[np.argmin(lengths[wrong])])
                script = player.script(constants, first + k, int(lengths[k]))
                if (trace := replay(subject.lineup, constants, script, judge_for(claim))).failed:
                    return Volley(failure=trace)
                if not has_cuts:
                    raise Disagreement("a run goes wrong in native code, and not when CPython replays it")
            found.runs += int(np.count_nonzero(is_sound))
            found.unfinished += len(ends) - int(np.count_nonzero(ends == OVER))
            found.longest = max(found.longest, int(lengths.max()))
            found.reached |= bool(games.met & (OVER if is_timed else CHECKED))
    return found
