"""Trying a stored counterexample on today's rules, in CPython."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import repeat
from typing import Any

from ..interpreter.decode_values import ReplayMismatch, Unreadable, option_for, value_for, values_for
from ..interpreter.encode_values import plain_by_name
from ..interpreter.monitors import lower_to_python
from ..interpreter.play import ChoicePoint
from ..interpreter.shrinker import forgiving
from ..interpreter.trace import Trace, play_out
from ..language.claims import BoundGame, Claim, Invariant
from ..language.contracts import Contract
from ..results.evidence import Engine
from ..results.stored_counterexample import StoredCounterexample, StoredDraw
from ..results.types import Outcome, Replay, Result
from .base.context import CheckContext, ClaimResult, Crash, Disagreement, Status
from .base.counterexample import counterexample, crash_of
from .base.options import Options
from .check import check, result_of
from .dispatch import leaves
from .players.prepare import try_to_prepare
from .properties.contract_calls import call, call_with, refutation
from .properties.safety import LONG_RUN

_OUTCOMES: dict[str, Outcome] = {
    "refuted": "still fails",
    "vacuous": "still fails",
    "proved": "mended",
    "error": "error",
}


class _Inconclusive(BaseException):
    """The stored run can be replayed and no longer fails, but that does not show that the claim now holds."""

    def __init__(self, why: str = "No single run settles this claim.") -> None:
        self.why = why


_DISCARDED = "An assume() now discards the stored counterexample."


class _StoredRun:
    """Feeds a stored run's draws to the rules, step by step. Decisions that a policy makes are computed again."""

    def __init__(self, stored: StoredCounterexample) -> None:
        self.stored, self.step, self.pending = stored, 0, deque[StoredDraw]()
        self.mismatch: ReplayMismatch | None = None

    def picks(self, steps: int) -> Iterator[Callable[[ChoicePoint], Any]]:
        """One picker a step. If the game outlasts the stored run, take each first option, up to `steps` steps."""
        for k, step in enumerate(self.stored.steps):
            if self.pending:
                return
            self.step, self.pending = k, deque(draw for draw in step.draws if draw.policy is None)
            yield self._pick
        yield from repeat(forgiving([]), 0 if self.pending else steps + 1 - len(self.stored.steps))

    def _pick(self, offer: ChoicePoint) -> Any:
        try:
            return self._value(offer)
        except ReplayMismatch as mismatch:
            self.mismatch = type(mismatch)(f"at step {self.step}, {mismatch}")
            raise

    def _value(self, offer: ChoicePoint) -> Any:
        if not self.pending:
            raise ReplayMismatch(f"the rules ask for {_describe_draw(offer)}, which the stored run does not have")
        if _describe_draw(draw := self.pending.popleft()) != _describe_draw(offer):
            asked, stored = _describe_draw(offer), _describe_draw(draw)
            raise ReplayMismatch(f"the rules ask for {asked} where the stored run has {stored}")
        if offer.domain is None:
            return option_for(draw.value, offer.options, _describe_draw(offer), draw.type)
        return value_for(draw.value, offer.domain, _describe_draw(offer), draw.type)

    def run(self, bound_game: BoundGame, claim: Invariant | None) -> Trace:
        constants = values_for(self.stored.constants, bound_game.open, "open constant")
        trace = play_out(
            bound_game,
            constants,
            self.picks(0 if claim is None else min(claim.monitor.step_bound or 0, LONG_RUN)),
            (lambda _: None) if claim is None else lower_to_python(claim.monitor),
        )
        if self.mismatch:
            raise self.mismatch
        if self.pending and not trace.failed and trace.end != "discarded":
            raise ReplayMismatch(f"at step {self.step}, the rules no longer ask for {_describe_draw(self.pending[0])}")
        return trace


def _describe_draw(draw: ChoicePoint | StoredDraw) -> str:
    return f"play.{draw.kind}({draw.name!r}{f', by={draw.by}' if draw.by else ''})"


def _replay_contract(contract: Contract, stored: StoredCounterexample, context: CheckContext) -> ClaimResult:
    """FALSE if it still fails, and LIKELY if not. Otherwise raises `ReplayMismatch` or `_Inconclusive`."""
    engine, inputs = stored.engine or "fuzz", values_for(stored.inputs, contract.domains, "input")
    called = call(contract, inputs)
    if called.drawn and not called.failed and stored.steps:
        with suppress(ReplayMismatch):
            called = call_with(contract, inputs, next(_StoredRun(stored).picks(0)))
    context.add_evidence(engine, "replayed stored")
    if called.failed:
        return refutation(contract, called, engine)
    if called.result is None:
        raise _Inconclusive(_DISCARDED)
    if not isinstance(called.result, Claim):
        if stored.steps and not called.drawn:
            raise ReplayMismatch("the contract no longer plays a game")
        return ClaimResult(Status.LIKELY)
    if not stored.steps:
        raise _Inconclusive
    try:
        result = _replay_claim(called.result, stored, engine, context)
    except Crash as crash:
        crash.example = replace(crash.example, inputs=plain_by_name(inputs))
        raise
    return replace(result, example=result.example and replace(result.example, inputs=plain_by_name(inputs)))


def _replay_claim(claim: Claim, stored: StoredCounterexample, engine: Engine, context: CheckContext) -> ClaimResult:
    """A results file does not say which part of a claim its run refuted, so it is replayed on each part."""
    games, mismatches, inconclusive = [(leaf.bound_game, invariant) for leaf, invariant in leaves(claim)], [], None
    for bound_game, invariant in games:
        if not try_to_prepare(bound_game, context):
            raise _Inconclusive
        try:
            trace = _StoredRun(stored).run(bound_game, invariant)
        except ReplayMismatch as mismatch:
            mismatches.append(mismatch)
            continue
        if trace.end == "fault":
            crash = crash_of(trace, engine)
            crash.foreseen = crash.stuck and invariant is not None and invariant.monitor.is_about_deadlock
            raise crash
        if invariant is not None and trace.failed:
            return ClaimResult(Status.FALSE, counterexample(trace, invariant, engine, shortest=False))
        if trace.end == "discarded":
            inconclusive = _DISCARDED
        elif invariant is not None and _stops_early(trace, invariant, len(stored.steps)):
            inconclusive = "The stored run stops before the game is over."
    if mismatches:
        raise mismatches[0]
    if inconclusive:
        raise _Inconclusive(inconclusive)
    if stored.loop is not None or any(invariant is None for _, invariant in games):
        raise _Inconclusive
    return ClaimResult(Status.LIKELY)


def _stops_early(trace: Trace, claim: Invariant, stored_moves: int) -> bool:
    """Whether the claim bounds the length of a run, and the stored moves no longer reach the end of one."""
    return claim.monitor.step_bound is not None and (trace.end != "over" or len(trace.moves) > stored_moves)


def _replay_to_result(contract: Contract, name: str, stored: StoredCounterexample, options: Options) -> Result:
    return result_of(contract, name, lambda: CheckContext(options), lambda c: _replay_contract(contract, stored, c))


def rerun(stored: StoredCounterexample, contract: Contract, options: Options) -> None:
    """Replay a stored run only for its side effects, such as the branches that it covers."""
    with suppress(ReplayMismatch, _Inconclusive):
        _replay_to_result(contract, contract.name, stored, options)


def recheck(
    earlier: Sequence[StoredCounterexample],
    contract: Contract,
    name: str,
    options: Options,
    progress: Callable[[str], None],
) -> Result:
    """A check that starts with earlier counterexamples, so that no seed or budget can lose one.

    The engines still run, since today's rules may have a shorter one.
    """
    kept, mismatch = None, None
    for stored in earlier:
        try:
            if (replayed := _replay_to_result(contract, name, stored, options)).verdict == "refuted":
                kept = replayed
        except ReplayMismatch as reason:
            mismatch = reason
        except _Inconclusive:
            continue
    result = check(contract, name, options, progress)
    if mismatch and result.verdict == "tested":
        result.unconfirmed = True
        result.notes.append(f"An earlier failure may only be hidden. It could not be replayed: {mismatch}.")
    if kept is None or result.verdict in ("refuted", "error"):
        return result
    if result.verdict == "proved" and not kept.raised:
        kept.verdict, kept.message = "error", str(Disagreement("an earlier counterexample refutes what was proved"))
    return kept


def replay_stored(
    stored: StoredCounterexample, contract: Contract, name: str, options: Options, progress: Callable[[str], None]
) -> Replay:
    """What `replay` prints. Where the stored run cannot settle the matter, the engines are asked."""
    try:
        result = _replay_to_result(contract, name, stored, options)
        return Replay(_OUTCOMES.get(result.verdict, "mended"), result)
    except Unreadable as reason:
        why, fits = f"The stored counterexample cannot be replayed: {reason}.", None
    except ReplayMismatch as reason:
        why, fits = f"The rules no longer make the same draws: {reason}.", False
    except _Inconclusive as inconclusive:
        why, fits = inconclusive.why, True
    result = check(contract, name, options, progress)
    # Fuzzing that finds nothing shows no repair unless the stored failing run could be replayed too.
    outcome = "mended" if result.verdict == "tested" and fits else _OUTCOMES.get(result.verdict, "undecided")
    return Replay(outcome, result, why, drifted=fits is False)
