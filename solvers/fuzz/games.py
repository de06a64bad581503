"""Fuzzing the runs of a game under a monitor. Hypothesis runs once for all the claims about one game.

Until a run fails, what Hypothesis draws does not depend on the monitor. So if earlier runs satisfy this monitor too,
they are the very runs that it would draw again.
"""

from dataclasses import dataclass, field, replace

from ...interpreter.random_values import Drawer
from ...interpreter.trace import ConcreteMonitor, Trace
from ...interpreter.user_errors import FAULTS
from ...language.core.errors import Discarded
from ..base.compiled_game import CompiledGame
from ..base.context import CheckContext
from .hypothesis_driver import FuzzResult, fuzz

FUZZ_DEPTH = 60
_SHRINKING_DRAWS = 2000  # for Hypothesis; a run is then shortened further by search


@dataclass
class _Runs:
    found: FuzzResult[Trace] = field(default_factory=FuzzResult)
    passed: list[Trace] = field(default_factory=list)
    is_cut: bool = False  # whether an assume() in the monitor ended one of them
    guides: object = None  # what in the contract's code guided the draws from domains


def fuzz_game(
    compiled_game: CompiledGame, context: CheckContext, trials: int, monitor: ConcreteMonitor
) -> tuple[FuzzResult[Trace], list[Trace]]:
    """What Hypothesis finds, and the runs that did not go wrong."""
    own, has_run = _Runs(), False

    def watch(trace: Trace) -> bool | None:
        try:
            return monitor(trace)
        except Discarded:
            own.is_cut = True
            raise

    def trial(drawer: Drawer) -> tuple[Trace | None, bool]:
        trace = drawer.run(compiled_game.bound_game, FUZZ_DEPTH, watch)
        if not trace.failed:
            own.passed.append(trace)
        return trace if trace.failed else None, bool(trace.moves) or trace.end != "discarded"

    def run() -> _Runs:
        nonlocal has_run
        own.found, has_run = fuzz(context, trials, trial, _SHRINKING_DRAWS), True
        return own

    scan, key = context.purity_scan, ("fuzzed runs", compiled_game.key, context.options.seed, trials)
    own.guides = frozenset(scan.numbers), scan.size_matters
    runs = run() if scan.has_program else context.shared.get(key, run, lambda r: not (r.found.failure or r.is_cut))
    if has_run:
        return own.found, own.passed
    if runs.guides == own.guides or not (compiled_game.bound_game.open or any(map(_draws_any, runs.passed))):
        passed = [followed for trace in runs.passed if (followed := _follow(trace, monitor))]
        if len(passed) == len(runs.passed):
            return runs.found, passed
    return run().found, own.passed


def _draws_any(trace: Trace) -> bool:
    return any(draw.offer.domain is not None for step in trace.draws for draw in step)


def _follow(earlier: Trace, monitor: ConcreteMonitor) -> Trace | None:
    """An earlier run under this monitor, or None if the monitor would have ended it."""
    trace = replace(earlier, moves=[], checked=False)
    for move in earlier.moves:
        trace.moves.append(move)
        try:
            if broken := monitor(trace):
                return None
        except (*FAULTS, Discarded):
            return None
        trace.checked |= broken is not None
    return trace
