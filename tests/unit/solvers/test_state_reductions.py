"""Which states the breadth-first engine merges, and which it must keep apart."""

import pytest
from support import results_of

WALK = """
class Walker(NamedTuple):
    place: int = 0
    score: int = 0
    log: tuple = ()
    pair: tuple = (0, 0)

class Walk(Game[Walker]):
    def start(self, play): return Walker()
    def over(self, s): return s.place == 2
    def step(self, s, play):
        place, score, log, pair = s
        place = 2 if play.chance("arrive", {odds}) else 1 - place
        {line}
        return Walker(place, score, log, pair)

@contract
def claim(): return Walk().{claim}
"""
POOL = """
class Pool(Game[tuple]):
    def start(self, play): return {start}
    def over(self, dice): return len(dice) == {count}
    def step(self, dice, play):
        die = play.roll("die", {faces})
        return {after}

@contract
def claim(): return Pool().always(lambda dice: len(dice) < {count} or 2 * ({read}) % 2 == 0)
"""


def walk(line, claim="ends()", odds=0.1, **options):
    source = WALK.format(line=line, claim=claim, odds=odds)
    return results_of(source, **{"engine": "exhaustive", "max_states": 300, "runs": 5} | options)["claim"]


def states_of(result):
    assert result.verdict == "proved", result
    return result.evidence[0].counts["state"]


def pool(read, after="(*dice, die)", faces="range(1, 4)", count=4, start="()"):
    source = POOL.format(read=read, after=after, faces=faces, count=count, start=start)
    return states_of(results_of(source, engine="exhaustive", runs=5)["claim"])


@pytest.mark.parametrize(
    "line",
    [
        "score -= 10",
        "log += (place,)",
        "log = (('moved', score), *log); score += 1",
        "log = list(log); log.append('moved'); log = tuple(log)",
        "log = () if place == 0 and play.chance('forget', 0.01) else log + (place,)",
        "log += (1,) if play.chance('rare', 1e-9) else ()",
        "pair = (pair[0] + pair[1], 1)",
    ],
)
def test_what_nothing_reads_is_dropped(line):
    assert states_of(walk(line)) == 3


def test_a_tuple_is_dropped_item_by_item():
    line = "pair = (pair[0] + 1, 1 - pair[1])"
    assert states_of(walk(line, "always(lambda s: s.pair[1] * (s.pair[1] - 1) == 0)")) == 4


def test_without_reductions_a_running_score_is_endless():
    assert walk("score -= 10", reductions=False).verdict == "unknown"


@pytest.mark.parametrize(
    ("line", "claim"),
    [
        ("log += (0,); assert len(log) < 70", "never_stuck()"),
        ("log += (0,)", "always(lambda s: len(s.log) < 70)"),
        ("log += (0,); score = len(log) // 70", "always(lambda s: s.score == 0)"),
        ("pair, log = log + (0,), pair", "always(lambda s: len(s.pair) < 50)"),
        ("log += (0,)", "each_step(lambda a, b: b.log[69:] == ())"),
        ("score += 1; 1 // (score - 70)", "ends()"),
        ("score += 1; place = 0 if score > 70 else place", "ends_within(80)"),
    ],
)
def test_a_read_beyond_every_sampled_run_is_not_lost(line, claim):
    assert walk(line, claim).verdict == "refuted"


def test_a_counterexample_shows_the_dropped_fields():
    result = walk("score -= 10; log += (place,)", "always(lambda s: s.place != 1)")
    assert "-10" in str(result.counterexample.steps[-1].state)


@pytest.mark.parametrize("claim", ["ends()", "can_force(lambda s: s.place == 2)"])
def test_a_lasso_says_what_differs(claim):
    reason = walk("score -= 10; log += (1,)", claim, odds=0).counterexample.reason
    assert reason.startswith("back at step 0 (apart from score, log, which cannot matter here)")
    assert "apart" not in walk("pass", claim, odds=0).counterexample.reason


def test_what_a_player_sees_counts_as_read():
    line = "score = min(score + 1, 2); play.choose('wave', (0, 1), sees={})"
    assert states_of(walk(line.format("place"))) == 3 < states_of(walk(line.format("(place, score)")))


IN_ORDER, AS_COUNTS = 1 + 3 + 9 + 27 + 81, 1 + 3 + 6 + 10 + 15


@pytest.mark.parametrize(
    "read",
    [
        "sum(dice)",
        "sum(sorted(dice)[2:])",
        "sorted(dice, reverse=True)[1]",
        "max(dice) - min(dice)",
        "dice.count(2) + (3 in dice)",
        "sum(d * d for d in dice if d > 1)",
        "any(dice.count(d) == 3 for d in dice)",
        "len(set(dice))",
    ],
)
def test_a_tuple_whose_order_cannot_matter_is_kept_sorted(read):
    assert pool(read) == AS_COUNTS


@pytest.mark.parametrize(
    "read",
    [
        "dice[0]",
        "sum(dice[1:])",
        "max(dice, key=lambda d: d % 2)",
        "dice == (3, 1, 3, 2)",
        "sum(dice) == 11 and dice[2] == 2",
        "dice.index(max(dice))",
        "dice[0] * dice[1] + dice[2] * dice[3]",
        "dice[0] * dice[1] + dice[1] * dice[2] + dice[2] * dice[3] + dice[3] * dice[0]",
    ],
)
def test_any_other_tuple_keeps_its_order(read):
    assert pool(f"({read}) + sum(dice)") == IN_ORDER


def test_so_is_a_tuple_of_names_or_one_that_starts_uneven():
    assert pool("dice.count('axe') - 2 * dice.count('bow')", faces="('axe', 'bow', 'cap')") == AS_COUNTS
    assert pool("sum(dice)", "(die, *dice) if die > 1 else (*dice, 1)", start="(3,)") == 1 + 3 + 6 + 10


def test_the_order_is_kept_if_it_decides_what_is_left():
    after = "(*dice[1:], die, die) if len(dice) == 2 else (*dice, die)"
    assert pool("sum(dice)", after) == 1 + 3 + 9 + 9 + 27


def test_ten_dice_rolled_one_at_a_time():
    assert pool("sum(sorted(dice)[5:])", faces="range(1, 7)", count=10) == 8008
