"""A particle filter: runs of the game from its start that would have shown one seat the same history.

For each new observation, as in waste-free sequential Monte Carlo:

1. The earlier particles are played on at true odds, and those that match survive.
2. If none does, as with a dealt hand, hill climbing on the number of wrong tokens finds a few that match.
3. Metropolis-Hastings chains start from the survivors. They keep to runs that match, at those runs' true odds.

Its only inputs are the history and the seed, so it cannot know a secret. Poor mixing only makes weaker play.
"""

from typing import NamedTuple

import numpy as np

from ..exhaustive.explore.hash_table import mix
from ..native.jit import inline, kernel
from ..native.structs import Words
from ..sampling.rng import Stream, below, restart
from .playout_code import WORK
from .probed_code import (
    EVERY_SEAT,
    ProbedCode,
    digest_of,
)
from .proposals import propose, propose_from_clues
from .replay import (
    HEADER,
    MAX_WORDS,
    TAKEN,
    TOKENS,
    Filter,
    accept,
    follow_plan,
    load_plan,
    new_run,
    plan_current,
    replay,
    store,
)

MAX_CLIMBING_WORK = 40_000_000_000  # in terms computed, without finding any run that matches

_ROUNDS = 6  # in which each particle is played on
_CLIMBS, _FURTHER_CLIMBING_WORK = 4, 30_000_000
_CHAIN_WORK, _STEPS_BEFORE_SEARCH = 100_000_000, 4
_FIRST_PATIENCE = 200  # proposals that bring a climb no nearer, before it starts afresh with more
_FAR = 2**62  # more than any distance


@kernel
def _climb(f: Filter, patience: int, max_work: int) -> int:
    """From the plan to a `current` run that matches, if it can. Rare luck is tried as often as any."""
    f.true_odds = 1
    replay(f, _FAR)
    accept(f)
    # Some climbs seldom take a blind step that gains nothing, since those can undo the steps that follow clues.
    idle, reluctance = 0, 1 << 4 * below(f.stream, 3)
    while f.current.distance and idle < patience and f.current.size and f.found[WORK] < max_work:
        has_clues = f.current.extra_count and f.current.missing_count
        max_distance = f.current.distance
        if has_clues and below(f.stream, 2):
            propose_from_clues(f)
        else:
            propose(f)
            max_distance -= int(below(f.stream, reluctance) > 0)
        f.true_odds, idle = below(f.stream, 2), idle + 1
        if replay(f, max_distance) <= max_distance:
            idle = idle if f.trial.distance == f.current.distance else 0
            accept(f)
    return int(f.current.distance == 0)


@inline
def _climb_to_survivors(f: Filter, parents: Words, starts: Words, count: int) -> None:
    f.is_climbing, patience, max_work = 1, _FIRST_PATIENCE, f.max_climbing_work
    while f.survivor_count < _CLIMBS and f.found[WORK] < max_work:
        load_plan(f, parents, starts[below(f.stream, count)])
        if patience > _FIRST_PATIENCE and below(f.stream, 2):
            f.plan.size = 0
        if _climb(f, patience, max_work):
            f.survivor_count = store(f.current, f.survivors, f.survivor_starts, f.survivor_count)
            max_work = min(max_work, f.found[WORK] + _FURTHER_CLIMBING_WORK)
        else:
            patience += patience >> 2
    f.is_climbing, f.true_odds = 0, 1


@kernel
def _metropolis_step(f: Filter) -> None:
    """A draw that is made afresh comes at its true odds, which cancel. So only those that were kept are weighed."""
    picks = propose(f)
    if replay(f, 0) == 0 and (not picks or f.picks_met == 2):
        ratio = f.ratio[0]
        for _ in range(picks):
            ratio *= f.current.size / float(f.trial.size)
        if below(f.stream, 1 << 52) < ratio * (1 << 52):
            accept(f)


@inline
def _spread(f: Filter, wanted: int, burn_in: int) -> None:
    for k in range(f.survivor_count):
        share = (k + 1) * wanted // f.survivor_count - k * wanted // f.survivor_count
        before = f.found[WORK]
        load_plan(f, f.survivors, f.survivor_starts[k])
        replay(f, 0)
        accept(f)
        steps = max(1, min(4 + f.current.size // 2, _CHAIN_WORK // (wanted * (f.found[WORK] - before))))
        for sample in range(-burn_in, share):
            for _ in range(steps):
                _metropolis_step(f)
            if sample >= 0:
                f.count = store(f.current, f.particles, f.starts, f.count)


@kernel
def _read_history(f: Filter, words: int) -> int:
    """Find its decisions, and give a digest of it all."""
    at, digest, f.length = 0, mix(1, f.seat), 0
    while at < words:
        f.places[f.length], f.digests[f.length] = at, digest_of(f.history, at + HEADER, f.history[at + TOKENS])
        digest = mix(mix(digest, f.history[at + TAKEN]), f.digests[f.length])
        at, f.length = at + HEADER + 3 * f.history[at + TOKENS], f.length + 1
    f.found[WORK], f.probe.watched, f.is_climbing, f.true_odds = 0, f.seat, 0, 1
    return digest


@kernel
def _advance(f: Filter, parents: Words, starts: Words, count: int, wanted: int) -> None:
    f.survivor_count, f.count, tries, burn_in = 0, 0, 0, 0
    while 2 * f.survivor_count < wanted and tries < _ROUNDS * wanted:
        for k in range(count):
            load_plan(f, parents, starts[k])
            if replay(f, 0) == 0:
                f.survivor_count = store(f.trial, f.survivors, f.survivor_starts, f.survivor_count)
        tries += count
    if not f.survivor_count:
        _climb_to_survivors(f, parents, starts, count)
        burn_in = 2 + (wanted >> 4)
    _spread(f, wanted, burn_in)


@kernel
def play_particle(f: Filter, particles: Words, start: int) -> None:
    """Leave its latest decision in the `row`, and what the other seats remember in `recalled`.

    It first takes a few steps, or all the searches of one history would share one sampling error, and never mix.
    """
    f.probe.watched = f.seat
    load_plan(f, particles, start)
    replay(f, 0)
    accept(f)
    for _ in range(_STEPS_BEFORE_SEARCH):
        _metropolis_step(f)
    f.probe.watched = EVERY_SEAT
    for player in range(f.players):
        f.recalled[player] = player + 1
    plan_current(f)
    replay(f, 0)


class Particles(NamedTuple):
    words: Words
    starts: Words
    work: int  # that it took to get them from those of the decision before


BEFORE_THE_GAME = Particles(np.zeros(1, np.int64), np.zeros(1, np.int64), 0)


class ParticleFilter:
    """The memory for one history at a time."""

    def __init__(self, code: ProbedCode, seats: Words, stream: Stream, size: int) -> None:
        self.size = size
        self.filter = f = Filter(stream=stream, code=code.compiled.address, hook=follow_plan.address)
        f.start, f.probe, f.max_climbing_work = code.numbers[code.automaton.start], code.new_probe(), MAX_CLIMBING_WORK
        f.seats, f.players = seats, len(seats)
        f.current, f.plan, f.trial = self._runs = new_run(), new_run(), new_run()
        f.lengthen(code.width, "row")
        f.lengthen(code.found_size, "found")
        f.lengthen(len(code.paths), "occurrences", "stamps")
        f.lengthen(len(seats) + 1, "recalled", "ratio")
        f.lengthen(MAX_WORDS, "survivors", "particles")
        f.lengthen(2 * size + _CLIMBS + 1, "survivor_starts", "starts")
        _read_history.address, _advance.address  # noqa: B018  This compiles them, before several threads need them.

    def read(self, seat: int, history: bytes) -> int:
        """Make it the history that runs must match, and give its digest."""
        f = self.filter
        f.seat, f.history = seat, np.frombuffer(history, np.int64)
        if len(f.places) < len(f.history):
            f.lengthen(2 * len(f.history), "places", "digests", "matched")
        return _read_history(f, len(f.history))

    def advance(self, seat: int, history: bytes, parents: Particles) -> Particles:
        """From the particles of the history without its last decision. There are none if no run was found to match."""
        f = self.filter
        restart(f.stream, self.read(seat, history))
        _advance(f, parents.words, parents.starts, len(parents.starts), self.size)
        return Particles(f.particles[: f.starts[f.count]].copy(), f.starts[: f.count].copy(), int(f.found[WORK]))
