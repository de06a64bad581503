"""Replaying a planned run from the start of the game, and measuring its distance from one seat's history.

A run is a list of draws, each with an address and a label. The seat's own moves are forced, and the open moves of
others count as luck. A draw that the plan does not have is made afresh.
"""

from ..exhaustive.explore.hash_table import mix
from ..native.jit import call_at, inline, kernel
from ..native.structs import Doubles, Struct, Words
from ..sampling.rng import Stream
from .playout_code import DECIDING, WORK
from .probed_code import (
    ABORT,
    EVERY_SEAT,
    STOP,
    Probe,
    label_at,
    observe,
    odds_of,
    position_of,
    random_position,
    weight_at,
)

# A history has, for each decision: the label that was taken at the one before, and then the words of a `Seen`.
TAKEN, TOKENS, OPTION_COUNT, HEADER = range(4)
_MAX_DRAWS, MAX_WORDS = 20_000, 2**21  # of one run, and of one set of particles
REDRAW = -(2**63)  # in place of a label
_SEGMENT_SHIFT, _SITE_SHIFT = 40, 20
_MAX_CLUES = 256
_LOOSE_WEIGHT, _UNREACHED = 64, 2**24  # the distances for a loose token, and for a decision that a run never got to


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
def follow_plan(f: Filter) -> int:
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
    is_kept = at >= 0 and plan.labels[at] != REDRAW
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
def replay(f: Filter, max_distance: int) -> int:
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
def accept(f: Filter) -> None:
    f.current, f.trial = f.trial, f.current


@kernel
def load_plan(f: Filter, particles: Words, start: int) -> None:
    plan = f.plan
    plan.size = particles[start]
    for k in range(plan.size):
        plan.addresses[k], plan.labels[k] = particles[start + 1 + 2 * k], particles[start + 2 + 2 * k]
        plan.positions[k], plan.odds[k] = 0, 1.0


@kernel
def plan_current(f: Filter) -> None:
    plan, run = f.plan, f.current
    plan.size = run.size
    for k in range(run.size):
        plan.addresses[k], plan.labels[k] = run.addresses[k], run.labels[k]
        plan.positions[k], plan.odds[k] = run.positions[k], run.odds[k]


@kernel
def store(run: Run, particles: Words, starts: Words, count: int) -> int:
    """Add the run to so many particles, if there is room, and give their number."""
    start = starts[count]
    if start + 1 + 2 * run.size > MAX_WORDS:
        return count
    particles[start], starts[count + 1] = run.size, start + 1 + 2 * run.size
    for k in range(run.size):
        particles[start + 1 + 2 * k], particles[start + 2 + 2 * k] = run.addresses[k], run.labels[k]
    return count + 1


def new_run() -> Run:
    run = Run()
    run.lengthen(_MAX_DRAWS, "addresses", "labels", "positions", "odds")
    run.lengthen(2 * _MAX_CLUES, "extra", "missing")
    return run
