"""Distributions and conditional figures against brute force, on random games that the oracle reads as tables."""

import math
import random
from collections import Counter
from fractions import Fraction

import pytest
from support import UNCOMPILED, module_from

from ruleproof.results.types import FAILED, OK, UNDECIDED
from ruleproof.solvers.answer import answer
from ruleproof.solvers.base.options import Options
from ruleproof.solvers.distribution import forward

SIZE, HORIZON, NEAR = 5, 400, 1e-9
RULES = """
@dataclass(frozen={is_frozen})
class Walker:
    place: int
    gold: int = 0

class Walk(Game):
    def start(self, play): return Walker(play.roll("start", STARTS))
    def over(self, s): return s.place >= len(MOVES)
    def step(self, s, play):
        {hindrance}
        odds, lucky, unlucky = MOVES[s.place]
        place, gain = lucky if play.chance("luck", odds) else unlucky
        {update}

def gold(s): return s.gold
def marked(s): return s.place == MARK
def goal(s): return s.place == GOAL
"""
# Whether the state is frozen, a line of the step, and the options.
ENGINES = {
    "native": (True, "pass", {}),
    "mutable": (False, "pass", {}),
    "snapshots": (False, UNCOMPILED, {}),
    "whole states": (True, UNCOMPILED, {"reductions": False}),
    "doubles": (True, "pass", {}),
}
SEEDS = dict(zip(ENGINES, (range(9), (1, 10, 13), (0, 1, 4, 7), (0, 1, 4), (0, 1, 2, 4, 7)), strict=True))


def walk(seed, is_frozen=True, hindrance="pass"):
    """A third of the games have no cycle. In the others, a place may be a trap."""
    rng, has_cycles = random.Random(seed), seed % 3 > 0

    def move(n):
        onward = rng.randrange(n + 1, SIZE + 2), rng.randint(0, 2)
        other = rng.randrange(0 if has_cycles else n + 1, SIZE + 2), rng.randint(-1, 1)
        if has_cycles and n and rng.random() < 0.12:
            return Fraction(1), (n, 0), (n, 0)
        return Fraction(rng.choice((2, 3, 3, 4)), 4), onward, other

    tables = f"MOVES = {tuple(map(move, range(SIZE)))!r}\nSTARTS = (0, 0, {rng.randrange(SIZE + 1)})\n"
    tables += f"MARK, GOAL = {rng.sample(range(1, SIZE + 2), 2)}\n"
    update = "return Walker(place, s.gold + gain)" if is_frozen else "s.place, s.gold = place, s.gold + gain"
    return module_from(tables + RULES.format(is_frozen=is_frozen, hindrance=hindrance, update=update))


def runs_of(rules):
    """The odds of each (gold, steps, marked, goal). A run that has not ended has no gold, and infinite steps."""
    now, ends = Counter(), Counter()
    for place in rules.STARTS:
        now[place, 0, place == rules.MARK, place == rules.GOAL] += 1 / 3
    for steps in range(HORIZON):
        later = Counter()
        for (place, gold, marked, goal), odds in now.items():
            if place >= SIZE:
                ends[gold, steps, marked, goal] += odds
            elif odds > 1e-22:
                p, *moves = rules.MOVES[place]
                for share, (to, gain) in zip((p, 1 - p), moves, strict=True):
                    if share:
                        later[to, gold + gain, marked or to == rules.MARK, goal or to == rules.GOAL] += odds * share
        now = later
    for (_, _, marked, goal), odds in now.items():
        ends[None, math.inf, marked, goal] += odds
    return ends


def oracle(runs, column, is_given):
    counted = {run: odds for run, odds in runs.items() if run[2] or not is_given}
    found = Counter()
    for run, odds in counted.items():
        found[run[column]] += odds / sum(counted.values())
    return found


def solved(question, **options):
    return answer(question, Options(runs=1, **options), lambda _: None)


def holds(estimate, value):
    return estimate.low - NEAR <= value <= estimate.high + NEAR


def is_near(estimate, value):
    return holds(estimate, value) and (estimate.low == estimate.high or estimate.high - estimate.low < 1e-6)


def quantiles_of(odds, share):
    """Doubles cannot tell on which side of a tie the share falls, so both are allowed."""
    values = sorted(value for value in odds if value is not None)
    totals = [sum(odds[each] for each in values[: k + 1]) for k in range(len(values))]
    return [next((v for v, t in zip(values, totals, strict=True) if t >= share + e), math.inf) for e in (-NEAR, NEAR)]


def compare(distribution, odds, options, seen):
    found = solved(distribution, **options)
    if not odds:
        assert found.status == FAILED
        return seen.add("impossible")
    assert found.status == OK, found.message
    (histogram,) = found.histograms
    endless, bars = odds.get(None, 0) + odds.get(math.inf, 0), {bar.value: bar.odds for bar in histogram.bars}
    assert all(is_near(bars[value], odds.get(value, 0)) for value in bars)
    assert sum(odds[value] for value in odds.keys() - bars.keys()) == pytest.approx(endless, abs=1e-7)
    assert is_near(histogram.endless, endless) if endless else not histogram.endless or holds(histogram.endless, 0)
    for share, value in histogram.quantiles:
        least, most = quantiles_of(odds, share)
        assert value.low <= most and least <= value.high
    test = solved(distribution.probability(lambda value: value >= 2), **options).figure.value
    assert is_near(test, sum(p for value, p in odds.items() if value is not None and value >= 2))
    mean, sd = (solved(figure, **options) for figure in (distribution.mean(), distribution.sd()))
    if endless:
        assert sd.status == UNDECIDED
        assert mean.status == UNDECIDED or (distribution.function is None and mean.figure.exact == math.inf)
        return seen.add("endless")
    centre = sum(value * p for value, p in odds.items())
    for figure, truth in ((mean, centre), (sd, math.sqrt(sum((v - centre) ** 2 * p for v, p in odds.items())))):
        assert figure.status == OK, figure.message
        value = figure.figure.value
        assert (
            abs(value.sampled - truth) < 1e-5
            if value.is_cut
            else is_near(value, truth) or (not truth and value.low == 0)
        )
    return seen.add("cut" if sd.figure.value.is_cut else "tail" if histogram.left_out else "finite")


@pytest.mark.parametrize("engine", ENGINES)
def test_distributions(engine, monkeypatch):
    is_frozen, hindrance, options = ENGINES[engine]
    if engine == "doubles":
        monkeypatch.setattr(forward, "_EXACT_WORK", 0)
    seen = set()
    for seed in SEEDS[engine]:
        rules = walk(seed, is_frozen, hindrance)
        game, runs = rules.Walk(), runs_of(rules)
        for given in (None, rules.marked):
            for column, distribution in enumerate(
                (game.distribution(rules.gold, given=given), game.lengths(given=given))
            ):
                compare(distribution, oracle(runs, column, bool(given)), options, seen)
        found, odds = solved(game.probability(rules.goal, given=rules.marked), **options), oracle(runs, 3, True)
        assert is_near(found.figure.value, odds[True]) if odds else found.status == FAILED
    assert {"finite", "endless"} <= seen and (engine == "whole states" or seen & {"tail", "cut"})


@pytest.mark.parametrize("hindrance", ["pass", UNCOMPILED])
def test_a_sample_has_its_confidence(hindrance):
    rules = walk(2, hindrance=hindrance)
    game, runs = rules.Walk(), runs_of(rules)
    for given in (None, rules.marked):
        for column, distribution in enumerate((game.distribution(rules.gold, given=given), game.lengths(given=given))):
            odds, (histogram,) = oracle(runs, column, bool(given)), solved(distribution, sample=3000).histograms
            assert histogram.games == pytest.approx(3000 * (oracle(runs, 2, False)[True] if given else 1), rel=0.15)
            assert all(holds(bar.odds, odds[bar.value]) and bar.odds.confidence for bar in histogram.bars)
            assert all(holds(value, quantiles_of(odds, share)[0]) for share, value in histogram.quantiles)
    value = solved(game.probability(rules.goal, given=rules.marked), sample=3000).figure.value
    assert value.confidence and holds(value, oracle(runs, 3, True)[True]) and value.high - value.low < 0.5
