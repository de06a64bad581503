"""Monte Carlo estimation of a measure, from independent games at their true odds.

For a bounded score the Chernoff interval holds at any sample size, and an unfinished game counts for either outcome.
For an unbounded score the interval is approximate, so it is marked as rough and refutes nothing.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from itertools import accumulate, chain, islice, pairwise
from random import Random
from typing import Any

import numpy as np

from ...compiler.ir import terms
from ...compiler.symbolic.core.values import Unsupported
from ...compiler.transition_system import compile_score
from ...interpreter.play import ChoicePoint, holds, size_of
from ...interpreter.shrinker import shrink
from ...interpreter.trace import Trace, play_out, scripted
from ...language.claims import Measure
from ...results.reasons import Obstacle
from ...results.types import Estimate, counted
from ..base.compiled_game import CompiledGame
from ..base.context import Disagreement, NoFigure
from ..base.counterexample import crash_of
from ..base.undefined_odds import no_assume, no_odds, open_decision
from ..exhaustive.solve.terminal_rewards import score_of
from ..native.game import Watch, native_game, note_native_unsupported
from ..native.machine_numbers import NativeUnsupported, too_large
from ..native.step_codegen import MARKED, OVER, OVERFLOW, OVERFLOWED, score_code
from .confidence import Tally, chernoff_lower_bound, chernoff_upper_bound
from .searched_games import luck_of_games, searches_in
from .simulator import GAMES_PER_BATCH, UNFINISHED, Batch, Simulator

NATIVE_GAMES, CPYTHON_GAMES = 1_000_000, 10_000  # unless a number is asked for
MAX_GAME_STEPS = 100_000  # steps
_NATIVE_STEPS, _CPYTHON_STEPS = 200_000_000, 300_000  # after which no more games are begun
_SEARCHED_STEPS = 100_000  # the same, where moves come from a search
_STEPS_PER_GAME = 2000  # on average, where a number of games is asked for
_REPLAYED = 3
_NEGLIGIBLE = 10_000  # If more than one game in so many is unfinished, the sample has no mean of its own.
_RANGES: dict[str, tuple[Any, Any]] = {
    "probability": (Fraction(0), Fraction(1)),
    "length": (Fraction(0), terms.INF),
    "mean": (-terms.INF, terms.INF),
}


def pick_at_true_odds(random: Random, offer: ChoicePoint) -> Any:
    if offer.weights is None:
        return offer.options[random.randrange(size_of(offer.options))]
    totals = list(accumulate(offer.weights))
    return offer.options[bisect_right(totals, random.randrange(totals[-1]))]


class _NoOdds(BaseException):
    def __init__(self, offer: ChoicePoint) -> None:
        self.offer = offer


@dataclass
class Sample:
    measure: Measure
    tally: Tally = field(default_factory=Tally)
    unfinished: int = 0
    lowest: Fraction | float = -terms.INF  # the bounds on a score
    highest: Fraction | float = terms.INF

    @property
    def games(self) -> int:
        return self.tally.games + self.unfinished

    @property
    def is_rigorous(self) -> bool:
        """Whether the interval needs no assumption about what the sample missed."""
        return not isinstance(self.lowest, float) and not isinstance(self.highest, float)

    def estimate(self, risk: Fraction, confidence: Fraction) -> Estimate:
        tally, games = self.tally, self.games
        if self.unfinished and (self.measure.kind != "probability" or not tally.games):
            raise NoFigure(Obstacle("unfinished samples", (self.unfinished,)))
        if not self.is_rigorous:
            if (margin := tally.normal_margin(risk / 2)) is None:
                raise NoFigure(Obstacle("too few samples", (games,)))
            if tally.is_heavy_tailed:
                raise NoFigure(Obstacle("heavy tail"))
            ends = max(self.lowest, tally.mean - margin), min(self.highest, tally.mean + margin)
            return Estimate(*ends, confidence, tally.mean, is_rough=True)
        lowest, span = Fraction(self.lowest), Fraction(self.highest - self.lowest)
        share = (tally.total - lowest * tally.games) / (span or 1) / games
        low = chernoff_lower_bound(share, games, risk / 2)
        high = chernoff_upper_bound(share + Fraction(self.unfinished, games), games, risk / 2)
        mean = None if self.unfinished * _NEGLIGIBLE > games else lowest + span * share
        return Estimate(lowest + span * low, lowest + span * high, confidence, mean)


class Sampler:
    def __init__(self, compiled_game: CompiledGame, measure: Measure) -> None:
        self.compiled_game, self.measure, self.context = compiled_game, measure, compiled_game.context
        self.goal = measure.function if measure.kind == "probability" else None
        self.range = _RANGES[measure.kind]
        self.simulator: Simulator | None = None
        try:
            self._compile()
        except Unsupported as reason:
            self.context.note_uncompiled(reason)
        except NativeUnsupported as reason:
            note_native_unsupported(self.context, reason)

    def _compile(self) -> None:
        if game := native_game(self.compiled_game, Watch(goal=self.goal)):
            code = None
            if self.measure.function and self.measure.kind == "mean":
                score = compile_score(self.measure.function, game.system.state)
                code = score_code(game.variables, score)
                if not score.abnormal.cuts and not any(part.abnormal.cuts for part, *_ in game.parts):
                    self.range = terms.low(score.value), terms.high(score.value)
            self.simulator = Simulator(game, True, self.context.options.seed, MAX_GAME_STEPS, code)

    def sample(self, constants: dict[str, Any]) -> Sample:
        try:
            if self.simulator:
                return self._sample_natively(self.simulator, constants)
        except NativeUnsupported as reason:
            note_native_unsupported(self.context, reason)
        return self._sample_in_cpython(constants)

    def _new_sample(self) -> Sample:
        return Sample(self.measure, Tally(), 0, *self.range)

    def _sample_natively(self, simulator: Simulator, constants: dict[str, Any]) -> Sample:
        asked, sample = self.context.options.sample, self._new_sample()
        wanted, steps = asked or NATIVE_GAMES, max(_NATIVE_STEPS, (asked or 0) * _STEPS_PER_GAME)
        # Batches start small, in case the games are very long.
        early = [first for first in (0, 32, 128, 512, 2048, 8192) if first < wanted]
        firsts = chain(early, range(GAMES_PER_BATCH, wanted, GAMES_PER_BATCH), [wanted])
        plans = ((constants, first, last - first, 2**62) for first, last in pairwise(firsts))
        with closing(simulator.batches(plans)) as batches:
            for games in batches:
                self._check(simulator, constants, sample.games, games)
                self._count(games, sample)
                self.context.progress(counted(sample.games, "game"))
                if (steps := steps - int(games.lengths.sum())) < 0 or not sample.tally.games:
                    break
        return sample

    def _check(self, simulator: Simulator, constants: dict[str, Any], first: int, games: Batch) -> None:
        """Replay in CPython a game that went wrong, and a few that did not."""
        ends = games.ends
        wrong = np.flatnonzero((ends < 0) | (ends > OVER | MARKED))
        if len(wrong) and (ends[wrong[0]] == OVERFLOW or ends[wrong[0]] >= OVERFLOWED):
            raise too_large()
        for k in wrong[:1] if len(wrong) else np.argsort(games.lengths)[: _REPLAYED * (first == 0)]:
            if ends[k] != UNFINISHED:
                script = simulator.script(constants, first + int(k), int(games.lengths[k]))
                value = self._play_in_cpython(constants, map(scripted, script), is_a_replay=True)
                if len(wrong) and any(part.abnormal.cuts for part, *_ in simulator.game.parts):
                    raise NativeUnsupported("the game leaves what its compiled rules cover")
                if len(wrong) or value != self._values(games, slice(k, k + 1)).popitem()[0]:
                    raise Disagreement("a game that was sampled in native code goes otherwise in CPython")

    def _values(self, games: Batch, which: Any) -> dict[Fraction, int]:
        """How often each value came up, among these games."""
        if self.goal:
            ends = games.ends[which]
            hits = int(np.count_nonzero(ends & MARKED))
            return {Fraction(value): times for value, times in ((1, hits), (0, len(ends) - hits)) if times}
        if self.measure.kind == "length":
            lengths, counts = np.unique(games.lengths[which], return_counts=True)
            return dict(zip(map(Fraction, lengths.tolist()), counts.tolist(), strict=True))
        values = Counter[Fraction]()
        for pair, times in Counter(
            zip(games.numerators[which].tolist(), games.denominators[which].tolist(), strict=True)
        ).items():
            values[Fraction(*pair)] += times
        return values

    def _count(self, games: Batch, sample: Sample) -> None:
        finished = games.ends != UNFINISHED
        sample.unfinished += len(finished) - int(np.count_nonzero(finished))
        for value, times in self._values(games, finished).items():
            sample.tally.add(value, times)

    def _sample_in_cpython(self, constants: dict[str, Any]) -> Sample:
        asked, sample, bound_game = self.context.options.sample, self._new_sample(), self.compiled_game.bound_game
        steps = max(_SEARCHED_STEPS if searches_in(bound_game) else _CPYTHON_STEPS, (asked or 0) * _STEPS_PER_GAME)

        def picks(random: Random) -> Iterator[Callable[[ChoicePoint], Any]]:
            nonlocal steps
            for _ in range(MAX_GAME_STEPS + 1):
                steps -= 1
                yield partial(pick_at_true_odds, random)

        luck = luck_of_games(bound_game, self.context.options, pick_at_true_odds, self.goal)
        for random in islice(luck, asked or CPYTHON_GAMES):
            if steps <= 0 or sample.unfinished >= 3 + sample.tally.games:
                break
            if (value := self._play_in_cpython(constants, picks(random))) is None:
                sample.unfinished += 1
            else:
                sample.tally.add(value)
            if sample.games % 50 == 0:
                self.context.progress(counted(sample.games, "game"))
        return sample

    def _play_in_cpython(
        self, constants: dict[str, Any], picks: Iterator[Callable[[ChoicePoint], Any]], is_a_replay: bool = False
    ) -> Fraction | None:
        """The value of one game, or None if it does not finish. Raises if it goes wrong."""
        bound_game, measure, goal = self.compiled_game.bound_game, self.measure, self.goal
        scores: list[Fraction] = []

        def monitor(trace: Trace) -> bool:
            last = trace.moves[-1]
            if measure.function and measure.kind == "mean" and last.over:
                scores.append(score_of(measure.function, last.state))
            return goal is not None and holds(goal, last.state)

        def with_odds(pick: Callable[[ChoicePoint], Any]) -> Callable[[ChoicePoint], Any]:
            def checked(offer: ChoicePoint) -> Any:
                if offer.kind == "any" or (offer.kind == "choose" and size_of(offer.options) > 1):
                    raise _NoOdds(offer)
                return pick(offer)

            return checked

        try:
            trace = play_out(bound_game, constants, map(with_odds, picks), monitor, is_a_search=not is_a_replay)
        except _NoOdds as met:
            if met.offer.kind == "any":
                raise no_odds(bound_game) from None
            if measure.push is None:
                raise open_decision() from None
            raise NoFigure(Obstacle("open decision in sample", (met.offer.name,))) from None
        if trace.end == "discarded":
            trace.fault = no_assume(trace.discarded)
        if trace.fault:
            raise crash_of(shrink(trace, monitor) if trace.failed else trace, "sampling")
        if trace.end not in ("over", "broken"):
            return None
        return Fraction(trace.end == "broken" if goal else scores[-1] if scores else len(trace.moves) - 1)
