"""A particle filter: runs of the game from its start that would have shown one seat the same history.

A run is a list of draws, each with an address and a label. The seat's own moves are forced, and the open moves of
others count as luck. For each new observation, as in waste-free sequential Monte Carlo:

1. The earlier particles are played on at true odds, and those that match survive.
2. If none does, as with a dealt hand, hill climbing on the number of wrong tokens finds a few that match.
3. Metropolis-Hastings chains start from the survivors. They keep to runs that match, at those runs' true odds.

Its only inputs are the history and the seed, so it cannot know a secret. Poor mixing only makes weaker play.
"""

from typing import NamedTuple

import numpy as np

from ..exhaustive.explore.hash_table import mix
from ..native.jit import call_at, inline, kernel
from ..native.structs import Doubles, Struct, Words
from ..sampling.rng import Stream, below, restart
from .playout_code import DECIDING, WORK
from .probed_code import (
    ABORT,
    EVERY_SEAT,
    STOP,
    Probe,
    ProbedCode,
    digest_of,
    label_at,
    observe,
    odds_of,
    position_of,
    random_position,
    weight_at,
)

# A history has, for each decision: the label that was taken at the one before, and then the words of a `Seen`.
TAKEN, TOKENS, OPTION_COUNT, HEADER = range(4)
MAX_CLIMBING_WORK = 40_000_000_000  # in terms computed, without finding any run that matches

_MAX_DRAWS, _MAX_WORDS = 20_000, 2**21  # of one run, and of one set of particles
_ROUNDS = 6  # in which each particle is played on
_CLIMBS, _FURTHER_CLIMBING_WORK = 4, 30_000_000
_CHAIN_WORK, _STEPS_BEFORE_SEARCH = 100_000_000, 4
_FIRST_PATIENCE = 200  # proposals that bring a climb no nearer, before it starts afresh with more
_MAX_CLUES, _CLUE_TRIES = 256, 4
_REDRAW = -(2**63)  # in place of a label
_LOOSE_WEIGHT, _UNREACHED, _FAR = 64, 2**24, 2**62  # distances
_SEGMENT_SHIFT, _SITE_SHIFT = 40, 20


class Run(Struct):
    """An address is the number of the seat's decisions so far, the site, and how often that has come up since."""

    size: int
    addresses: Words
    labels: Words
    positions: Words
    odds: Doubles
    distance: int  # from the history; 0 if it matches
    extra: Words  # paths and labels, of tokens that the history lacks
    extra_count: int
    missing: Words  # the same, of tokens that the run lacks
    missing_count: int


class Filter(Struct):
    stream: Stream
    code: int
    hook: int
    start: int
    row: Words
    found: Words
    probe: Probe
    max_climbing_work: int

    seat: int
    history: Words
    length: int  # in decisions
    places: Words  # where each decision begins in the history
    digests: Words
    matched: Words  # by token of one decision

    current: Run
    plan: Run  # the draws that a replay follows where it can
    trial: Run
    is_climbing: int
    true_odds: int
    max_distance: int
    segment: int
    segment_start: int  # in the plan, as are the next three
    cursor: int
    first_pick: int
    second_pick: int
    picks_met: int
    ratio: Doubles  # one number: the odds of the draws that were kept, over what they were
    occurrences: Words  # by site, if its stamp is the latest
    stamps: Words
    stamp: int

    seats: Words
    players: int
    recalled: Words  # by player, a digest of their history; only while the probe watches every seat

    survivors: Words  # particles, each of which is its size and then an address and a label for each draw
    survivor_starts: Words
    survivor_count: int
    particles: Words
    starts: Words
    count: int


@inline
def player_of(seats: Words, players: int, seat: int) -> int:
    """The seat's position among those that have a score, or -1."""
    for player in range(players):
        if seats[player] == seat:
            return player
    return -1


@inline
def _add_clue(clues: Words, count: int, tokens: Words, at: int) -> int:
    if count == _MAX_CLUES:
        return count
    clues[2 * count], clues[2 * count + 1] = tokens[at], tokens[at + 1]
    return count + 1


@inline
def _find_token(history: Words, first: int, count: int, path: int, label: int) -> int:
    low, high = 0, count
    while low < high:
        middle = low + high >> 1
        at = first + 3 * middle
        if history[at] == path and history[at + 1] == label:
            return middle
        if history[at] < path or (history[at] == path and history[at + 1] < label):
            low = middle + 1
        else:
            high = middle
    return -1


@kernel
def _compare_tokens(f: Filter) -> int:
    """The weight of the tokens that only one of the probe and the history has. They become clues."""
    run, tokens, history, distance = f.trial, f.probe.tokens, f.history, 1
    first, count = f.places[f.segment] + HEADER, history[f.places[f.segment] + TOKENS]
    f.found[WORK] += 20 * (count + f.probe.token_count)
    for k in range(count):
        f.matched[k] = 0
    for k in range(f.probe.token_count):
        surplus = tokens[3 * k + 2]
        wanted = _find_token(history, first, count, tokens[3 * k], tokens[3 * k + 1]) if surplus else -1
        if wanted >= 0:
            shared = min(surplus, history[first + 3 * wanted + 2] - f.matched[wanted])
            f.matched[wanted], surplus = f.matched[wanted] + shared, surplus - shared
        if surplus > 0:
            distance += surplus * (_LOOSE_WEIGHT if tokens[3 * k] & 1 else 1)
            run.extra_count = _add_clue(run.extra, run.extra_count, tokens, 3 * k)
    for k in range(count):
        at = first + 3 * k
        if history[at + 2] > f.matched[k]:
            distance += (history[at + 2] - f.matched[k]) * (_LOOSE_WEIGHT if history[at] & 1 else 1)
            run.missing_count = _add_clue(run.missing, run.missing_count, history, at)
    return distance


@inline
def _own_move(f: Filter) -> int:
    if observe(f.probe) != f.digests[f.segment]:
        f.trial.distance += _compare_tokens(f) if f.is_climbing else 1
    f.segment, f.stamp = f.segment + 1, f.stamp + 1
    if f.trial.distance > f.max_distance:
        return ABORT
    if f.segment == f.length:
        return STOP
    while f.segment_start < f.plan.size and f.plan.addresses[f.segment_start] >> _SEGMENT_SHIFT < f.segment:
        f.segment_start += 1
    position = position_of(f.probe, f.history[f.places[f.segment] + TAKEN])
    return position if position >= 0 else ABORT


@inline
def _next_address(f: Filter) -> int:
    site = f.probe.site
    f.occurrences[site] = f.occurrences[site] + 1 if f.stamps[site] == f.stamp else 0
    f.stamps[site] = f.stamp
    return int(f.segment << _SEGMENT_SHIFT | site << _SITE_SHIFT | f.occurrences[site])


@inline
def _find_planned(f: Filter, address: int) -> int:
    plan, at = f.plan, f.cursor
    if at < plan.size and plan.addresses[at] == address:
        return at
    for at in range(f.segment_start, plan.size):
        if plan.addresses[at] == address:
            return at
        if plan.addresses[at] >> _SEGMENT_SHIFT > f.segment:
            break
    return -1


@kernel
def _follow_plan(f: Filter) -> int:
    """The hook for every draw of a replay."""
    probe, plan, run = f.probe, f.plan, f.trial
    if probe.is_decision and probe.seat == f.seat:
        return _own_move(f)
    if run.size == _MAX_DRAWS:
        return ABORT
    address = _next_address(f)
    at, position = _find_planned(f, address), -1
    if at >= 0:
        f.cursor, f.picks_met = at + 1, f.picks_met + int(at == f.first_pick) + int(at == f.second_pick)
    is_kept = at >= 0 and plan.labels[at] != _REDRAW
    if is_kept:
        position = (
            plan.positions[at] if plan.positions[at] < probe.size and weight_at(probe, plan.positions[at]) else -1
        )
        if position < 0 or label_at(probe, position) != plan.labels[at]:
            moved = position_of(probe, plan.labels[at])
            if moved < 0 and not f.is_climbing:
                return ABORT
            position = moved if moved >= 0 else position
    if position < 0:
        position = random_position(probe, f.stream, f.true_odds)
    label, odds, k = label_at(probe, position), odds_of(probe, position), run.size
    run.addresses[k], run.labels[k], run.positions[k], run.odds[k], run.size = address, label, position, odds, k + 1
    if is_kept:
        f.ratio[0] *= odds / plan.odds[at]
    if probe.is_decision and probe.watched == EVERY_SEAT:
        player = player_of(f.seats, f.players, probe.seat)
        if player >= 0:
            f.recalled[player] = mix(mix(f.recalled[player], observe(probe)), label)
    return position


@kernel
def _replay(f: Filter, max_distance: int) -> int:
    """Play the plan as the `trial`, and give its distance; or any more than `max_distance`, if it is."""
    run = f.trial
    run.size, run.distance, run.extra_count, run.missing_count = 0, 0, 0, 0
    f.segment, f.segment_start, f.cursor, f.picks_met, f.stamp = 0, 0, 0, 0, f.stamp + 1
    f.max_distance, f.ratio[0], f.row[0] = max_distance, 1.0, f.start
    f.probe.on_decision, f.probe.on_luck = f.hook, f.hook
    if call_at(f.code, f.stream, f.row, f.found, f.probe, f, 0) != DECIDING:
        run.distance += _UNREACHED * max(1, f.length - f.segment)
    return run.distance


@inline
def _accept(f: Filter) -> None:
    f.current, f.trial = f.trial, f.current


@kernel
def _load_plan(f: Filter, particles: Words, start: int) -> None:
    plan = f.plan
    plan.size = particles[start]
    for k in range(plan.size):
        plan.addresses[k], plan.labels[k] = particles[start + 1 + 2 * k], particles[start + 2 + 2 * k]
        plan.positions[k], plan.odds[k] = 0, 1.0


@kernel
def _plan_current(f: Filter) -> None:
    plan, run = f.plan, f.current
    plan.size = run.size
    for k in range(run.size):
        plan.addresses[k], plan.labels[k] = run.addresses[k], run.labels[k]
        plan.positions[k], plan.odds[k] = run.positions[k], run.odds[k]


@kernel
def _store(run: Run, particles: Words, starts: Words, count: int) -> int:
    """Add the run to so many particles, if there is room, and give their number."""
    start = starts[count]
    if start + 1 + 2 * run.size > _MAX_WORDS:
        return count
    particles[start], starts[count + 1] = run.size, start + 1 + 2 * run.size
    for k in range(run.size):
        particles[start + 1 + 2 * k], particles[start + 2 + 2 * k] = run.addresses[k], run.labels[k]
    return count + 1


@inline
def _swap_labels(plan: Run, one: int, other: int) -> None:
    for k in range(plan.size):
        label = plan.labels[k]
        plan.labels[k] = other if label == one else one if label == other else label


@kernel
def _propose(f: Filter) -> int:
    """Plan a change to the current run, which the same kind of change undoes. Gives how many draws it picked."""
    _plan_current(f)
    plan, kind = f.plan, below(f.stream, 10)
    if kind < 2 or not plan.size:  # Each draw is made afresh, or each with even odds.
        for k in range(plan.size):
            if kind == 0 or below(f.stream, 2):
                plan.labels[k] = _REDRAW
        return 0
    one = below(f.stream, plan.size)
    other = one if kind < 5 else below(f.stream, plan.size)
    f.first_pick, f.second_pick = one, other
    if kind < 6:
        plan.labels[one], plan.labels[other] = _REDRAW, _REDRAW
    elif kind < 8:
        plan.labels[one], plan.labels[other] = plan.labels[other], plan.labels[one]
    else:  # Two cards change places, and so do any moves that name them.
        _swap_labels(plan, plan.labels[one], plan.labels[other])
    return 1 if kind < 5 else 2


@inline
def _paired_clue(run: Run, missing: int, extra: int) -> int:
    """The label of the next extra token, from this one on, that has the path of the missing one."""
    for _ in range(run.extra_count):
        if run.extra[2 * extra] != run.missing[2 * missing]:
            extra = extra + 1 if extra + 1 < run.extra_count else 0
    return int(run.extra[2 * extra + 1])


@kernel
def _propose_from_clues(f: Filter) -> None:
    """Plan to get a missing label in place of an extra one, and by preference of one that was drawn."""
    _plan_current(f)
    plan, run = f.plan, f.current
    kind, anywhere, first, last = below(f.stream, 6), below(f.stream, plan.size), -1, -1
    for _ in range(_CLUE_TRIES if kind < 5 else 1):
        missing = below(f.stream, run.missing_count)
        wanted, unwanted = run.missing[2 * missing + 1], _paired_clue(run, missing, below(f.stream, run.extra_count))
        for k in range(plan.size):
            if plan.labels[k] == unwanted:
                first, last = k if first < 0 else first, k
        if last >= 0:
            break
    if kind < 2:
        _swap_labels(plan, wanted, unwanted)
    elif kind < 4 and first < last:  # A player may have had to play that card, so it is dealt elsewhere.
        _swap_labels(plan, unwanted, plan.labels[anywhere] if kind == 2 else _REDRAW)
        plan.labels[last] = wanted
    elif kind < 5:
        plan.labels[last if last >= 0 and below(f.stream, 2) else anywhere] = wanted
    else:  # What is seen may be a sum of draws.
        plan.labels[anywhere] += wanted - unwanted


@kernel
def _climb(f: Filter, patience: int, max_work: int) -> int:
    """From the plan to a `current` run that matches, if it can. Rare luck is tried as often as any."""
    f.true_odds = 1
    _replay(f, _FAR)
    _accept(f)
    # Some climbs seldom take a blind step that gains nothing, since those can undo the steps that follow clues.
    idle, reluctance = 0, 1 << 4 * below(f.stream, 3)
    while f.current.distance and idle < patience and f.current.size and f.found[WORK] < max_work:
        has_clues = f.current.extra_count and f.current.missing_count
        max_distance = f.current.distance
        if has_clues and below(f.stream, 2):
            _propose_from_clues(f)
        else:
            _propose(f)
            max_distance -= int(below(f.stream, reluctance) > 0)
        f.true_odds, idle = below(f.stream, 2), idle + 1
        if _replay(f, max_distance) <= max_distance:
            idle = idle if f.trial.distance == f.current.distance else 0
            _accept(f)
    return int(f.current.distance == 0)


@inline
def _climb_to_survivors(f: Filter, parents: Words, starts: Words, count: int) -> None:
    f.is_climbing, patience, max_work = 1, _FIRST_PATIENCE, f.max_climbing_work
    while f.survivor_count < _CLIMBS and f.found[WORK] < max_work:
        _load_plan(f, parents, starts[below(f.stream, count)])
        if patience > _FIRST_PATIENCE and below(f.stream, 2):
            f.plan.size = 0
        if _climb(f, patience, max_work):
            f.survivor_count = _store(f.current, f.survivors, f.survivor_starts, f.survivor_count)
            max_work = min(max_work, f.found[WORK] + _FURTHER_CLIMBING_WORK)
        else:
            patience += patience >> 2
    f.is_climbing, f.true_odds = 0, 1


@kernel
def _metropolis_step(f: Filter) -> None:
    """A draw that is made afresh comes at its true odds, which cancel. So only those that were kept are weighed."""
    picks = _propose(f)
    if _replay(f, 0) == 0 and (not picks or f.picks_met == 2):
        ratio = f.ratio[0]
        for _ in range(picks):
            ratio *= f.current.size / float(f.trial.size)
        if below(f.stream, 1 << 52) < ratio * (1 << 52):
            _accept(f)


@inline
def _spread(f: Filter, wanted: int, burn_in: int) -> None:
    for k in range(f.survivor_count):
        share = (k + 1) * wanted // f.survivor_count - k * wanted // f.survivor_count
        before = f.found[WORK]
        _load_plan(f, f.survivors, f.survivor_starts[k])
        _replay(f, 0)
        _accept(f)
        steps = max(1, min(4 + f.current.size // 2, _CHAIN_WORK // (wanted * (f.found[WORK] - before))))
        for sample in range(-burn_in, share):
            for _ in range(steps):
                _metropolis_step(f)
            if sample >= 0:
                f.count = _store(f.current, f.particles, f.starts, f.count)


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
            _load_plan(f, parents, starts[k])
            if _replay(f, 0) == 0:
                f.survivor_count = _store(f.trial, f.survivors, f.survivor_starts, f.survivor_count)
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
    _load_plan(f, particles, start)
    _replay(f, 0)
    _accept(f)
    for _ in range(_STEPS_BEFORE_SEARCH):
        _metropolis_step(f)
    f.probe.watched = EVERY_SEAT
    for player in range(f.players):
        f.recalled[player] = player + 1
    _plan_current(f)
    _replay(f, 0)


class Particles(NamedTuple):
    words: Words
    starts: Words
    work: int  # that it took to get them from those of the decision before


BEFORE_THE_GAME = Particles(np.zeros(1, np.int64), np.zeros(1, np.int64), 0)


def _new_run() -> Run:
    run = Run()
    run.lengthen(_MAX_DRAWS, "addresses", "labels", "positions", "odds")
    run.lengthen(2 * _MAX_CLUES, "extra", "missing")
    return run


class ParticleFilter:
    """The memory for one history at a time."""

    def __init__(self, code: ProbedCode, seats: Words, stream: Stream, size: int) -> None:
        self.size = size
        self.filter = f = Filter(stream=stream, code=code.compiled.address, hook=_follow_plan.address)
        f.start, f.probe, f.max_climbing_work = code.numbers[code.automaton.start], code.new_probe(), MAX_CLIMBING_WORK
        f.seats, f.players = seats, len(seats)
        f.current, f.plan, f.trial = self._runs = _new_run(), _new_run(), _new_run()
        f.lengthen(code.width, "row")
        f.lengthen(code.found_size, "found")
        f.lengthen(len(code.paths), "occurrences", "stamps")
        f.lengthen(len(seats) + 1, "recalled", "ratio")
        f.lengthen(_MAX_WORDS, "survivors", "particles")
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
