"""Random testing in native code: very many runs or inputs, with every possible outcome equally likely.

It proves nothing. A failure counts only once CPython has replayed it.
"""

from contextlib import closing
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np

from ...compiler.ir import terms
from ...compiler.ir.evaluate import in_order
from ...compiler.state_layout import Shape
from ...compiler.symbolic.core.path_state import AbnormalExits
from ...compiler.symbolic_play import Draw
from ...compiler.transition_system import Outcome, Promise, System, Transition
from ...interpreter.monitors import lower_to_python
from ...interpreter.random_values import Drawer
from ...interpreter.trace import OffScript, Trace, replay
from ...language.claims import Invariant
from ..base.compiled_game import CompiledGame
from ..base.context import Disagreement
from ..base.options import Options
from ..native.game import NativeGame, Watch, native_game
from ..native.machine_numbers import NativeUnsupported
from ..native.step_codegen import CHECKED, FAULTY, MARKED, OVER, OVERFLOWED, STEP_FAILED, Checks
from .simulator import GAMES_PER_BATCH, UNFINISHED, Simulator

NATIVE_RUNS_PER_RUN = 2000  # for each unit of `Options.runs`
DEPTH = 1000
_WORK_PER_RUN = 20_000_000  # terms evaluated, for each unit of `Options.runs`
_BATCHES = 100  # each with its own values of the open constants


@dataclass
class RandomTestResult:
    runs: int = 0
    unfinished: int = 0
    longest: int = 0
    reached: bool = False
    failure: Trace | None = None


def random_test(compiled_game: CompiledGame, claim: Invariant) -> RandomTestResult | None:
    """None if the game does not run in native code. A run that overflows or leaves the compiled rules is dropped."""
    if claim.monitor.needs_history:  # Native code keeps only the game's state.
        return None
    try:
        game = native_game(compiled_game, Watch(monitor=claim.monitor))
        return _run_batches(compiled_game, claim, game) if game else None
    except (NativeUnsupported, OffScript):
        return None


def _run_batches(compiled_game: CompiledGame, claim: Invariant, game: NativeGame) -> RandomTestResult:
    options, found, bound = compiled_game.context.options, RandomTestResult(), claim.monitor.step_bound
    simulator = Simulator(game, False, options.seed, DEPTH if bound is None else min(bound, 10 * DEPTH))
    drawer = Drawer(Random(options.seed).randint, compiled_game.context.purity_scan)
    runs, size = NATIVE_RUNS_PER_RUN * options.runs // _BATCHES, len(in_order(game.system.step.roots))
    steps = _WORK_PER_RUN * options.runs // _BATCHES // (size + 100)
    plans = [(drawer.values(compiled_game.bound_game.open), k * runs, runs, steps) for k in range(_BATCHES)]
    plans = [plan for plan in plans if game.can_represent(plan[0])]
    has_cuts = any(part.abnormal.cuts for part, *_ in game.parts)
    compiled_game.context.progress("fuzzing in native code")
    with closing(simulator.batches(plans)) as batches:
        for (constants, first, *_), games in zip(plans, batches, strict=True):
            ends, lengths = games.ends, games.lengths
            is_sound = (ends >= 0) & (ends < OVERFLOWED)
            is_late = (ends == UNFINISHED) & (bound == simulator.depth)
            wrong = np.flatnonzero((ends == STEP_FAILED) | (is_sound & (ends & (MARKED | FAULTY) > 0)) | is_late)
            if len(wrong):
                k = int(wrong[np.argmin(lengths[wrong])])
                script = simulator.script(constants, first + k, int(lengths[k]))
                if (
                    trace := replay(compiled_game.bound_game, constants, script, lower_to_python(claim.monitor))
                ).failed:
                    return RandomTestResult(failure=trace)
                if not has_cuts:
                    raise Disagreement("a run goes wrong in native code, and not when CPython replays it")
            found.runs += int(np.count_nonzero(is_sound))
            found.unfinished += len(ends) - int(np.count_nonzero(ends == OVER))
            found.longest = max(found.longest, int(lengths.max()))
            found.reached |= bool(games.met & (CHECKED if bound is None else OVER))
    return found


def random_test_inputs(promise: Promise, options: Options) -> tuple[int, dict[str, Any] | None]:
    """How many inputs got as far as a contract's condition, and the shortest of the first few that fail it."""
    finished = terms.not_(promise.abnormal.any)
    wrong = terms.or_(promise.abnormal.fails, terms.and_(finished, terms.not_(promise.holds)))
    unchecked = terms.not_(terms.and_(finished, promise.checked))
    # It is played as a game that draws the inputs at its start, and is then over.
    draws = [Draw("any", True, pick) for pick in promise.inputs.values()]
    start = Transition(draws, {}, AbnormalExits(any=terms.or_(wrong, unchecked), fails=wrong, discards=unchecked))
    system = System(Shape(), None, {}, start, Transition([], {}, AbnormalExits()), Outcome(True, AbnormalExits()), None)
    try:
        simulator = Simulator(NativeGame(system, Checks({OVER: True})), False, options.seed, 0)
    except NativeUnsupported:
        return 0, None
    count = options.runs * min(NATIVE_RUNS_PER_RUN, _WORK_PER_RUN // (len(in_order(start.roots)) + 100))
    checked = 0
    for first in range(0, count, GAMES_PER_BATCH):
        ends = simulator.play({}, first, min(GAMES_PER_BATCH, count - first), 2**62).ends
        checked += int(np.count_nonzero(ends == OVER))
        if len(failed := np.flatnonzero(ends == STEP_FAILED)):
            found = (simulator.script({}, first + int(k), 0)[0] for k in failed[:_BATCHES])
            return checked, dict(zip(promise.inputs, min(found, key=lambda values: len(repr(values))), strict=True))
    return checked, None
