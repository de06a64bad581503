"""What the hybrid end condition promises: first for any base game, then for our stand-in."""

from dataclasses import replace
from typing import Literal

from ruleproof import Claim, contract, one_of

from ..models.end_condition import AnyBaseGame, Ending, Mode, Seat, Stage, Table
from ..models.end_condition_stand_in import (
    Session,
    StandIn,
    cleared,
    collapsed,
    ended_early,
    greedy,
    succeeded,
    unregulated,
)
from .given import Given

SEATS = range(2, 7)
THREE_OR_FOUR = one_of(3, 4)
# The worked examples are for these settings, whatever --set says.
THREE_SEATS = StandIn(max_rounds=5, majority="strict", seats=3, problem_stress="scoped", early_endings=True)
WORKS, FAILS, GROUNDS = {"ground": False, "solve": True}, {"ground": False, "solve": False}, {"ground": True}


@contract(seats=SEATS)
def at_most_five_rounds(seats: int) -> Claim:
    """No game lasts more than five rounds."""
    game = AnyBaseGame(seats=seats)
    return game.ends_within(5) & game.always(lambda table: table.round <= 5)


@contract(seats=SEATS)
def always_ends(seats: int) -> Claim:
    """Every game ends by its last round, and no check hangs or raises."""
    game = AnyBaseGame(seats=seats)
    return game.ends_within(game.max_rounds)


@contract(seats=SEATS)
def clears_exactly_when_empty(seats: int) -> Claim:
    """The game ends in a clear if and only if no problem is left."""
    return AnyBaseGame(seats=seats).always(lambda table: (table.ending is Ending.CLEAR) == (table.problems_left == 0))


@contract(seats=SEATS)
def success_needs_the_threshold(seats: int) -> Claim:
    """The group succeeds if and only if the game is scored with the threshold met."""

    def succeeds_as_scored(table: Table) -> bool:
        scored = table.ending in (Ending.CLEAR, Ending.CEILING)
        return table.success == (scored and table.claimed >= table.threshold)

    return AnyBaseGame(seats=seats).always(succeeds_as_scored)


@contract(seats=SEATS)
def collapses_exactly_when_stated(seats: int) -> Claim:
    """Short of a clear, a round ends in collapse if and only if every seat is past stress 3 or most are in DARVO."""
    game = AnyBaseGame(seats=seats)
    majority = seats // 2 + 1 if game.majority == "strict" else (seats + 1) // 2

    def as_stated(before: Table, after: Table) -> bool:
        in_darvo = len([seat for seat in after.seats if seat.stage is not Stage.OFF])
        broke = min(seat.stress for seat in after.seats) >= 4 or in_darvo >= majority
        return (after.ending is Ending.COLLAPSE) == (broke and after.problems_left > 0)

    return game.each_step(as_stated)


@contract(seats=SEATS)
def collapse_has_no_winners(seats: int) -> Claim:
    """After a collapse the group has failed and nobody wins, in any mode."""
    return AnyBaseGame(seats=seats).always(
        lambda table: table.ending is not Ending.COLLAPSE or not (table.success or table.winners),
        because=lambda table: table.ending is not None or not (table.success or table.winners),
    )


@contract(seats=SEATS)
def ceiling_only_in_the_last_round(seats: int) -> Claim:
    """The ceiling ends no round but the last."""
    game = AnyBaseGame(seats=seats)
    return game.always(lambda table: table.ending is not Ending.CEILING or table.round == game.max_rounds)


@contract(seats=SEATS)
def lead_stays_when_the_game_ends(seats: int) -> Claim:
    """The Lead moves on one seat a round, but not once the game has ended."""
    return AnyBaseGame(seats=seats).each_step(
        lambda before, after: after.lead == (before.lead if after.ending else (before.lead + 1) % seats)
    )


@contract(seats=SEATS)
def one_stressed_seat_is_no_collapse(seats: int) -> Claim:
    """One seat in trouble, however deep, does not break the table."""

    def survives_one(table: Table) -> bool:
        troubled = sum(seat.stress > 3 or seat.stage is not Stage.OFF for seat in table.seats)
        return troubled > 1 or table.ending is not Ending.COLLAPSE

    return AnyBaseGame(seats=seats).always(survives_one)


@contract(seats=SEATS)
def more_stress_never_averts_collapse(seats: int) -> Claim:
    """A table that collapses still does with one more stress on any seat."""
    game = AnyBaseGame(seats=seats)

    def worse(table: Table, k: int) -> bool:
        return game.collapses(tuple(replace(s, stress=s.stress + (at == k)) for at, s in enumerate(table.seats)))

    return game.always(lambda table: not game.collapses(table.seats) or all(worse(table, k) for k in range(seats)))


@contract(seats=SEATS)
def seat_order_does_not_matter(seats: int) -> Claim:
    """Collapse does not depend on who sits where. A rotation and a swap, repeated, give every order."""
    game = AnyBaseGame(seats=seats)

    def in_any_order(table: Table) -> bool:
        first, second, *others = table.seats
        rotated, swapped = (second, *others, first), (second, first, *others)
        return game.collapses(table.seats) == game.collapses(rotated) == game.collapses(swapped)

    return game.always(in_any_order)


@contract(seats=SEATS)
def mode_does_not_change_the_ending(seats: int) -> Claim:
    """The same round ends the same way, with the same success, in every mode."""
    game = AnyBaseGame(seats=seats)

    def alike_in(mode: Mode, before: Table, after: Table) -> bool:
        played = replace(after, mode=mode, round=before.round, ending=None, success=before.success)
        other = game.after_solve(played, frozenset())
        other = other if other.ending else game.after_round(other, frozenset())
        return (other.ending, other.success) == (after.ending, after.success)

    return game.each_step(lambda before, after: all(alike_in(mode, before, after) for mode in Mode))


@contract(seats=SEATS)
def clear_beats_collapse(seats: int) -> Claim:
    """A table that would collapse can still clear the board first."""
    game = AnyBaseGame(seats=seats)
    return game.sometimes(lambda table: table.ending is Ending.CLEAR and game.collapses(table.seats))


@contract(seats=SEATS)
def collapse_beats_the_ceiling(seats: int) -> Claim:
    """A table can collapse in the very last round."""
    game = AnyBaseGame(seats=seats)
    return game.sometimes(lambda table: table.ending is Ending.COLLAPSE and table.round == game.max_rounds)


@contract(seats=SEATS)
def a_clear_can_still_fail(seats: int) -> Claim:
    """An empty board below the threshold is a failure."""
    return AnyBaseGame(seats=seats).sometimes(lambda table: table.ending is Ending.CLEAR and not table.success)


@contract
def winners_example() -> None:
    """A shared game is won by everybody, and any other by its leaders, even with nothing claimed and none needed."""
    game = AnyBaseGame(max_rounds=5, majority="strict", seats=2)
    seats = {"seat 0 stress": 0, "seat 0 stage": Stage.OFF, "seat 1 stress": 5, "seat 1 stage": Stage.DENY}
    board = {"problems": 1, "threshold": 0, "problems left": 0, "claimed": 0}
    for mode, winners in ((Mode.SHARED, {0, 1}), (Mode.SEMI, {1}), (Mode.COALITION, {1})):
        play = Given({**seats, **board, "mode": mode, "seat 0 would win": False, "seat 1 would win": True})
        first = game.start(play)
        assert first == Table((Seat(0), Seat(0)), problems_left=1, threshold=0, claimed=0, mode=mode, round=1, lead=0)
        last = game.step(first, play)
        assert (last.ending, last.winners, last.seats[1]) == (Ending.CLEAR, frozenset(winners), Seat(5, Stage.DENY))


@contract
def majority_examples() -> None:
    """Half of the seats in DARVO collapse the table only if a majority is read as half. Fewer never do."""
    seats = (Seat(0, Stage.DENY),) * 3 + (Seat(0),) * 3
    for majority, collapses in (("strict", [True, False, False]), ("half", [True, True, False])):
        assert [AnyBaseGame(majority=majority).collapses(seats[k : k + 4]) for k in range(3)] == collapses
        assert not AnyBaseGame(majority=majority).collapses(seats[2:5])


@contract
def base_game_is_unconstrained() -> None:
    """In a round the base game may change the threshold and the value claimed, as well as the seats and the board."""
    seat = {"seat 0 stress": 1, "seat 0 stage": Stage.OFF, "seat 0 would win": False}
    play = Given({**seat, "problems left": 4, "claimed": 6, "threshold": 8})
    game = AnyBaseGame(max_rounds=5, majority="strict", seats=1)
    assert game.step(Table((Seat(0),), 1, 0), play) == Table((Seat(1),), 4, threshold=8, claimed=6, round=2)


@contract
def stand_in_setup_examples() -> None:
    """In our stand-in game each seat starts at stress 2 with a problem of its own, beside two shared ones."""
    thresholds: dict[Literal[2, 3, 4, 5, 6], int] = {2: 7, 3: 9, 4: 9, 5: 12, 6: 12}
    for seats, threshold in thresholds.items():
        table = Table((Seat(2),) * seats, seats + 2, threshold)
        assert replace(THREE_SEATS, seats=seats).start(Given({})) == Session(table, (True,) * seats, shared=2)


@contract
def stand_in_action_examples() -> None:
    """In our stand-in game a seat grounds, acts out its DARVO stage, or tries the most valuable problem."""
    table = Table((Seat(1, Stage.DENY), Seat(5, Stage.REVERSE), Seat(4, Stage.ATTACK)), 3, 9)
    s = Session(table, (False, True, True), shared=1)
    assert [THREE_SEATS.act(s, k, Given(GROUNDS)).table.seats[k] for k in range(3)] == [Seat(0), Seat(3), Seat(2)]
    assert THREE_SEATS.act(s, 0, Given(FAILS)) == Session(replace(table, problems_left=2), (False, False, True), 1)
    assert THREE_SEATS.act(s, 1, Given(WORKS)) == s
    assert [seat.stress for seat in THREE_SEATS.act(s, 2, Given(WORKS)).table.seats] == [2, 5, 4]
    s, play = replace(s, table=replace(table, seats=(Seat(2),) * 3)), Given(FAILS)
    assert [seat.stress for seat in THREE_SEATS.act(s, 1, play).table.seats] == [2, 3, 2]
    assert play.offered == {"ground": (False, True), "solve": 0.5}
    for shared, k, claimed, personal in ((1, 2, 3, s.personal), (0, 2, 2, (0, 1, 0)), (0, 0, 2, (0, 0, 1))):
        after = THREE_SEATS.act(replace(s, shared=shared), k, Given(WORKS))
        assert (after.table.claimed, after.personal, after.shared) == (claimed, personal, 0)
    assert THREE_SEATS.act(Session(table, (False,) * 3, shared=2), 0, Given(FAILS)).shared == 1


@contract
def stand_in_round_end_examples() -> None:
    """In our stand-in game open problems add stress, up to 5, which starts DARVO. It moves on a stage a round."""
    seats = (Seat(1), Seat(4), Seat(5, Stage.DENY), Seat(0, Stage.ATTACK), Seat(5, Stage.REVERSE))
    s = Session(Table(seats, 2, 12), (False, True, True, False, False), shared=0)
    after = [Seat(1), Seat(5, Stage.DENY), Seat(5, Stage.ATTACK), Seat(0, Stage.REVERSE), Seat(3)]
    assert [THREE_SEATS.round_end(s, k) for k in range(5)] == after
    assert replace(THREE_SEATS, problem_stress="none").round_end(s, 1) == Seat(4)
    assert replace(THREE_SEATS, problem_stress="flat").round_end(s, 0) == Seat(3)


@contract
def stand_in_round_examples() -> None:
    """In our stand-in game seats act from the Lead on. A clear or a collapse ends it, unless early endings are off."""
    fixed, first = replace(THREE_SEATS, early_endings=False), THREE_SEATS.start(Given({}))
    s = THREE_SEATS.step(replace(first, table=replace(first.table, lead=1), shared=1), Given(WORKS))
    assert (s.personal, [seat.stress for seat in s.table.seats]) == ((False, True, False), [2, 3, 2])
    assert THREE_SEATS.step(first, Given(WORKS)).personal == (True, True, False)
    s = THREE_SEATS.step(first, Given(WORKS))
    cleared_early = THREE_SEATS.step(s, Given(WORKS)).table
    assert (cleared_early.ending, cleared_early.claimed, cleared_early.round) == (Ending.CLEAR, 12, 2)
    assert THREE_SEATS.step(first, Given(FAILS)).table.ending is Ending.COLLAPSE
    assert fixed.step(s, Given(WORKS)).table.ending is fixed.step(first, Given(FAILS)).table.ending is None


@contract
def stand_in_policy_examples() -> None:
    """In our stand-in game a greedy seat grounds at stress 5 or in DARVO, and an unregulated one never does."""
    seats = (Seat(4), Seat(5), Seat(0, Stage.DENY))
    assert [(greedy(seat), unregulated(seat)) for seat in seats] == [(False, False), (True, False), (True, False)]


@contract(seats=THREE_OR_FOUR)
def some_games_end_early(seats: Literal[3, 4]) -> Claim:
    """In our stand-in game with no problem stress, some greedy games end before round 5."""
    game = StandIn(seats=seats, problem_stress="none").playing(greedy)
    return game.probability(ended_early) > 0


@contract(seats=THREE_OR_FOUR)
def mean_length_at_most_five(seats: Literal[3, 4]) -> Claim:
    """In our stand-in game with no problem stress, greedy games last at most 5 rounds on average."""
    return StandIn(seats=seats, problem_stress="none").playing(greedy).length() <= 5


@contract(seats=THREE_OR_FOUR)
def unregulated_play_can_collapse(seats: Literal[3, 4]) -> Claim:
    """In our stand-in game, a table that never grounds can collapse."""
    return StandIn(seats=seats).playing(unregulated).probability(collapsed) > 0


@contract(seats=THREE_OR_FOUR)
def greedy_play_can_clear(seats: Literal[3, 4]) -> Claim:
    """In our stand-in game, a greedy table can clear the board."""
    return StandIn(seats=seats).playing(greedy).probability(cleared) > 0


@contract(seats=THREE_OR_FOUR)
def collapse_leaves_greedy_wins(seats: Literal[3, 4]) -> Claim:
    """In our stand-in game, collapse does not take away every greedy win."""
    return StandIn(seats=seats).playing(greedy).probability(succeeded) > 0
