"""Tree search as a strategy for a game with secrets.

No move can depend on a secret. A search is given only the seat's history, the seed and its own number. The history is
worked out in CPython, from what each decision showed and the set of its options, and the move comes back as an option's
label. So this is a legal strategy however wrong the compiled rules or the particles are, and a bound from it is sound.
"""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from functools import partial
from hashlib import blake2b
from threading import Lock
from typing import Any

import numpy as np

from ...compiler.ir.evaluate import Evaluator
from ...compiler.symbolic.core.values import Unsupported
from ...compiler.transition_system import Outcome
from ...interpreter.play import START, Choice, ChoicePoint, ConcretePlay
from ...interpreter.recall import Remembering
from ...language.players import StrongPlay
from ...results.reasons import Obstacle
from ..base.context import NoMove
from ..base.product import own_state
from .ismcts import Ismcts
from .memoised import Job, MemoisedSearch
from .opened_game import opened_draws
from .particles import BEFORE_THE_GAME, Particles
from .probed_code import ProbedCode
from .replay import HEADER, OPTION_COUNT, TOKENS
from .sight import Seen, Sight
from .uct import NO_MOVE

# Each seat that has decided, with its history and then the label that it took last.
Memory = tuple[tuple[int, bytes], ...]

_NO_HISTORY = bytes(8)
_SETTLED = "settled"  # the memory once the goal is met, after which no move matters
_MAX_CACHED_BYTES = 2**26
_MAX_CACHED_OFFERS = 64


class HiddenSearch(MemoisedSearch[Ismcts], Remembering):
    def __init__(
        self, player: StrongPlay, sight: Sight, scores: dict[int, Outcome], seed: int, goal: Outcome | None
    ) -> None:
        code = ProbedCode(sight, list(scores.values()), goal)
        super().__init__(player, code, seed, partial(Ismcts, code, list(scores), seed))
        self.sight, self.goal = sight, goal
        self._seen: dict[int, tuple[ChoicePoint, Seen]] = {}
        self._tested: tuple[Any, bool] = START, False  # the latest state, and whether it meets the goal
        self._particles, self._cached_bytes, self._lock = OrderedDict[bytes, Particles](), 0, Lock()
        self._has_failed = False

    def recall(self, memory: Any, state: Any, drawn: Sequence[Choice]) -> Memory | str:
        if memory is _SETTLED or self._meets_goal(own_state(state)):
            return _SETTLED
        histories = dict(memory or ())
        for k, choice in enumerate(drawn):
            if choice.assignment and choice.assignment.policy is self.player:
                offer = choice.offer
                words = self._seen_at(offer, state, drawn[:k]).words
                taken = np.int64(self.sight.label_of(choice.value)).tobytes()
                histories[offer.by] = histories.get(offer.by, _NO_HISTORY) + words + taken
        return tuple(sorted(histories.items()))

    def _meets_goal(self, state: Any) -> bool:
        """The compiled game ends there, so no particle could match what comes after."""
        if self.goal and state is not START and state is not self._tested[0]:
            row = self.sight.system.row_of(state)
            self._tested = state, row is not None and Evaluator(row)(self.goal.value)
        return state is not START and self._tested[1]

    def _seen_at(self, offer: ChoicePoint, state: Any, drawn: Sequence[Choice]) -> Seen:
        if id(offer) not in self._seen:
            if len(self._seen) > _MAX_CACHED_OFFERS:
                self._seen.clear()
            try:
                self._seen[id(offer)] = (
                    offer,
                    self.sight.seen_at(offer, own_state(state), opened_draws(drawn, self.player)),
                )
            except Unsupported:
                raise NoMove(Obstacle("strong play with secrets")) from None
        return self._seen[id(offer)][1]

    def __call__(self, play: ConcretePlay, state: Any, offer: ChoicePoint) -> Mapping[int, int]:
        if (memory := play.memory_of(self)) is _SETTLED:
            return {0: 1}
        seen = self._seen_at(offer, state, play.drawn)
        if len(seen.positions) == 1:
            return {0: 1}
        seat, number = offer.by, self.roll_number(play, offer)
        history = dict(memory).get(seat, _NO_HISTORY) + seen.words
        label = self.move_for(
            (_key_of(seat, history), number), lambda: Job(partial(self.search, seat, history, number))
        )
        if label is None or label not in seen.positions:
            self._has_failed |= self.pool is None
            raise NoMove(Obstacle("strong play without a match", (offer.name,)))
        return {seen.positions[label]: 1}

    def search(self, seat: int, history: bytes, number: int) -> tuple[int, int]:
        if self._has_failed:  # The check has no figure by now, and each further failure would take seconds.
            return NO_MOVE, 0
        with self.engine() as engine:
            particles = self._particles_for(engine, seat, history)
            if not len(particles.starts):
                return NO_MOVE, particles.work
            move, work = engine.search(seat, history, particles, number)
        return move, particles.work + work

    def _particles_for(self, engine: Ismcts, seat: int, history: bytes) -> Particles:
        """They are worked out decision by decision, so they are the same whichever earlier ones are still cached."""
        words, stages, at = np.frombuffer(history, np.int64), [], 0
        while at < len(words):
            is_forced, at = words[at + OPTION_COUNT] == 1, at + HEADER + 3 * int(words[at + TOKENS])
            stages.append((8 * at, is_forced))
        done = len(stages)
        while done and (particles := self._cached(_key_of(seat, history[: stages[done - 1][0]]))) is None:
            done -= 1
        found = particles if done and particles else BEFORE_THE_GAME
        for k in range(done, len(stages)):
            if not len(found.starts):
                break
            # A decision with one option has no search of its own, so the next one counts its work.
            uncounted, prefix = found.work if k and stages[k - 1][1] else 0, history[: stages[k][0]]
            found = engine.particle_filter.advance(seat, prefix, found)
            self._cache(_key_of(seat, prefix), found := found._replace(work=found.work + uncounted))
        return found

    def _cached(self, key: bytes) -> Particles | None:
        with self._lock:
            if key in self._particles:
                self._particles.move_to_end(key)
            return self._particles.get(key)

    def _cache(self, key: bytes, particles: Particles) -> None:
        with self._lock:
            if key not in self._particles:
                self._particles[key] = particles
                self._cached_bytes += _bytes_in(particles)
            while self._cached_bytes > _MAX_CACHED_BYTES:
                self._cached_bytes -= _bytes_in(self._particles.popitem(last=False)[1])


def _bytes_in(particles: Particles) -> int:
    return particles.words.nbytes + particles.starts.nbytes


def _key_of(seat: int, history: bytes) -> bytes:
    return blake2b(b"%d " % seat + history, digest_size=16).digest()
