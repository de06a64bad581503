"""Random two-player games with cycles, against an oracle that tries every pair of strategies."""

import math
from fractions import Fraction
from functools import cache
from itertools import pairwise, product
from random import Random

import pytest
from support import UNCOMPILED, checked, module_from, results_of

from ruleproof import RuleproofError, contract
from ruleproof.solvers.base.options import Options
from ruleproof.solvers.check import answer
from ruleproof.solvers.exhaustive.solve import values

SIZE, SCORES, GAMES = 5, (3, Fraction(-7, 2), 10), 40
RULES = """
class Maze(Game[int]):
    def start(self, play): return 0
    def over(self, n): return n >= len(MOVES)
    def step(self, n, play):
        {hindrance}
        odds, lucky, unlucky = MOVES[n][play.choose("move", range(2), by=OWNERS[n])]
        return lucky if play.chance("luck", odds) else unlucky

def goal(n): return n == GOAL
def score(n): return SCORES[n - len(MOVES)]
"""
WAYS = {"native": "pass", "cpython": UNCOMPILED}


@cache
def maze(seed, way="native"):
    random = Random(seed)

    def move():
        targets = range(SIZE + len(SCORES))
        return Fraction(random.choice((0, 1, 2, 3, 5, 7)), 7), random.choice(targets), random.choice(targets)

    moves = tuple((move(), move()) for _ in range(SIZE))
    owners = tuple(random.choice((0, 0, 1)) for _ in range(SIZE))
    tables = f"MOVES = {moves!r}\nOWNERS = {owners}\nSCORES = {SCORES!r}\nGOAL = {random.randint(SIZE - 1, SIZE + 1)}\n"
    return module_from(tables + RULES.format(hindrance=WAYS[way]))


def outcomes(move):
    odds, lucky, unlucky = move
    return [(p, to) for p, to in ((odds, lucky), (1 - odds, unlucky)) if p]


def total(rules, picks, stops, cost=0, start=0):
    """The mean of the stop that is reached, plus `cost` a step. Where no stop can be reached, counting ends."""
    live = set(stops)
    for _ in range(SIZE):
        live |= {n for n in range(SIZE) if any(to in live for _, to in outcomes(rules.MOVES[n][picks[n]]))}
    unknowns = sorted(live - set(stops))
    rows = [[Fraction(n == m) for m in unknowns] + [Fraction(cost)] for n in unknowns]
    for row, n in zip(rows, unknowns, strict=True):
        for p, to in outcomes(rules.MOVES[n][picks[n]]):
            row[-1] += p * stops.get(to, 0)
            if to in unknowns:
                row[unknowns.index(to)] -= p
    for k in range(len(rows)):
        pivot = [x / rows[k][k] for x in rows[k]]
        rows = [pivot if j == k else [x - r[k] * y for x, y in zip(r, pivot, strict=True)] for j, r in enumerate(rows)]
    return rows[unknowns.index(start)][-1] if start in unknowns else stops.get(start, 0)


def is_sure_to_end(rules, picks):
    return total(rules, picks, dict.fromkeys(range(SIZE, SIZE + len(SCORES)), 1)) == 1


def oracle(rules, kind, push, by, start=0):
    """None for a mean that the player cannot make sure of having."""
    barred = -math.inf if push == "max" else math.inf

    def worth(picks):
        if kind == "probability":
            return total(rules, picks, {rules.GOAL: 1}, start=start)
        if not is_sure_to_end(rules, picks):
            return math.inf if kind == "length" else barred
        stops = {SIZE + k: score * (kind == "mean") for k, score in enumerate(SCORES)}
        return total(rules, picks, stops, cost=kind == "length")

    replies = {}
    for picks in product(range(2), repeat=SIZE):
        own = tuple(pick for pick, owner in zip(picks, rules.OWNERS, strict=True) if owner == by)
        replies.setdefault(own, []).append(worth(picks))
    mine, theirs = (max, min) if push == "max" else (min, max)
    best = mine(map(theirs, replies.values()))
    return None if kind == "mean" and best == barred else best


def asked(rules, kind, push, by):
    given = {"probability": [rules.goal], "mean": [rules.score], "length": []}[kind]
    figure = getattr(getattr(rules.Maze(), kind)(*given), push)(by=by)
    if kind == "probability":
        return answer(figure.terms[0][1], Options(), lambda _: None).figure
    return next(iter(decided(figure >= -100).figures), None)


def decided(claim):
    def promise(claim):
        return claim

    return checked(contract(claim=claim)(promise), engine="exhaustive")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", ["probability", "mean", "length"])
def test_figures_are_exact(kind, way):
    seen = set()
    for seed, push in product(range(GAMES), ("max", "min")):
        rules, by = maze(seed, way), seed % 3 // 2
        expected, figure = oracle(rules, kind, push, by), asked(rules, kind, push, by)
        assert (figure and figure.exact) == expected, (seed, push)
        seen.add(expected)
    assert len(seen) > 10
    assert {"probability": 1, "mean": None, "length": math.inf}[kind] in seen


@pytest.mark.parametrize("kind", ["probability", "mean", "length"])
def test_bounds_hold_the_truth_where_there_is_no_budget_for_fractions(monkeypatch, kind):
    monkeypatch.setattr(values, "_EXACT_WORK", 0)
    intervals = 0
    for seed, push in product(range(GAMES), ("max", "min")):
        if (expected := oracle(maze(seed), kind, push, 0)) is not None:
            value = asked(maze(seed), kind, push, 0).value
            assert value.low <= expected <= value.high, (seed, push)
            assert value.exact is not None or value.high - value.low < 1e-9, (seed, push)
            intervals += value.exact is None
    assert intervals > 10


@cache
def mine(seed, way):
    """A maze whose last room has no way out, and whose loops are left too seldom for the bounds to converge."""
    random = Random(seed)

    def move():
        lucky, unlucky = random.randrange(SIZE + len(SCORES)), random.choice([*range(SIZE - 1), *range(SIZE)])
        return random.choice((0, Fraction(1, 2), *[Fraction(1, 1000)] * 3)), lucky, unlucky

    pit = (0, SIZE - 1, SIZE - 1)
    moves = (*((move(), random.choice((move(), move(), pit))) for _ in range(SIZE - 1)), (pit, pit))
    owners = tuple(random.choice((0, 0, 0, 1)) for _ in range(SIZE))
    tables = f"MOVES = {moves!r}\nOWNERS = {owners}\nSCORES = {SCORES!r}\nGOAL = {SIZE}\n"
    return module_from(tables + RULES.format(hindrance=WAYS[way]))


@pytest.mark.parametrize("is_exact", [True, False], ids=["exact", "bounds"])
@pytest.mark.parametrize("kind", ["probability", "mean", "length"])
def test_figures_beside_an_endless_pit(monkeypatch, kind, is_exact):
    if not is_exact:
        monkeypatch.setattr(values, "_EXACT_WORK", 0)
        monkeypatch.setattr(values, "_MAX_SWEEPS", 5000)
    seen = set()
    for seed, (push, by) in product(range(GAMES), (("min", 0), ("max", 0), ("max", 1))):
        rules = mine(seed, "cpython" if seed % 4 else "native")
        expected, figure = oracle(rules, kind, push, by), asked(rules, kind, push, by)
        if is_exact or expected is None:
            assert (figure and figure.exact) == expected, (seed, push, by)
        else:
            assert figure.value.low <= expected <= figure.value.high, (seed, push, by)
        seen.add(expected)
    assert len(seen) > 5
    assert {"probability": 0, "mean": None, "length": math.inf}[kind] in seen


def test_a_comparison_that_bounds_cannot_settle_is_unknown(monkeypatch):
    monkeypatch.setattr(values, "_EXACT_WORK", 0)
    rules = next(r for r in map(maze, range(GAMES)) if 0 < oracle(r, "probability", "max", 0) < 1)
    odds, truth = rules.Maze().probability(rules.goal).max(), oracle(rules, "probability", "max", 0)
    margin = Fraction(1, 1000)
    claims = (odds == truth, odds > truth + Fraction(1, 10**30), odds > truth - margin, odds > truth + margin)
    assert [decided(claim).verdict for claim in claims] == ["unknown", "unknown", "proved", "refuted"]


@pytest.mark.parametrize("way", WAYS)
def test_ends_and_the_choices_that_its_trap_shows(way):
    seen = set()
    for seed in range(GAMES):
        rules, result = maze(seed, way), decided(maze(seed, way).Maze().ends())
        strategies = list(product(range(2), repeat=SIZE))
        ends = all(is_sure_to_end(rules, picks) for picks in strategies)
        assert result.verdict == ("proved" if ends else "refuted"), seed
        seen.add(ends)
        if not ends:
            loop = result.counterexample.steps[result.counterexample.loop :]
            made = {before.state: after.draws[0].value for before, after in pairwise(loop)}
            stops = dict.fromkeys(range(SIZE, SIZE + len(SCORES)), 1)
            alike = (picks for picks in strategies if all(picks[n] == pick for n, pick in made.items()))
            assert loop[0].state == loop[-1].state
            assert any(total(rules, picks, stops, start=loop[0].state) == 0 for picks in alike), seed
    assert seen == {True, False}


@pytest.mark.parametrize("way", WAYS)
def test_advice_gives_each_moves_worth_and_cost(way):
    shown = 0
    for seed in range(GAMES):
        rules = maze(seed, way)
        question = rules.Maze().probability(rules.goal).max().terms[0][1]
        for situation in answer(question, Options(), lambda _: None).situations:
            worths = [
                sum(p * oracle(rules, "probability", "max", 0, start=to) for p, to in outcomes(move))
                for move in rules.MOVES[situation.state]
            ]
            best = (max, min)[situation.by](worths)
            assert (situation.by, worths[situation.moves[0].option]) == (rules.OWNERS[situation.state], best)
            for move in situation.moves:
                assert move.value.low <= worths[move.option] <= move.value.high
                assert move.cost.low <= abs(best - worths[move.option]) <= move.cost.high
            shown += 1
    assert shown > 30


def test_a_constant_that_never_ends_the_game_is_passed_over_for_a_mean():
    results = results_of("""
        class Farm(Game[tuple]):
            def start(self, play): return 0, False
            def step(self, s, play):
                if play.choose("reap", (False, True), sees=s[0]): return s[0], True
                return min(5, s[0] + 1) if play.chance("grow", 0.5) else 0, False
            def over(self, s): return s[1]
        @policy("reap", k=ints(0))
        def at(crop, k): return crop >= k
        @contract
        def best(): return Farm().playing(at).mean(lambda s: s[0]).max() == 5
        @contract
        def endless(): return Farm().playing(at, k=6).mean(lambda s: s[0]) < 100
    """)
    assert (results["best"].verdict, results["endless"].verdict) == ("proved", "unknown")


def test_the_shape_of_a_game_settles_what_its_bounds_cannot(monkeypatch):
    monkeypatch.setattr(values, "_EXACT_WORK", 0)
    monkeypatch.setattr(values, "_MAX_SWEEPS", 2000)
    game = module_from("""
        class Streak(Game[int]):
            def start(self, play): return 0
            def step(self, n, play): return n + 1 if play.chance("win", 0.25) else 0 if n else play.roll("d", (0, -1))
            def over(self, n): return n in (-1, 2000)
        class Slog(Streak):
            def step(self, n, play): return n + 1 if play.chance("win", 0.25) else 0
        odds, length = Streak().probability(lambda n: n == 2000), Slog().length()
    """)
    claims = (game.odds > 0, game.odds == 0, 1 - game.odds < 1, game.length < math.inf, game.length == math.inf)
    assert [decided(claim).verdict for claim in claims] == ["proved", "refuted", "proved", "proved", "refuted"]
    assert decided(game.odds > Fraction(1, 4**2000)).verdict == "unknown"


def test_infinity_less_infinity_is_refused():
    with pytest.raises(RuleproofError, match="Infinity is taken from infinity"):
        maze(0).Maze().length() + math.inf - math.inf


def test_advice_is_exact_where_iterating_is_too_slow():
    rules = module_from("""
        class Gacha(Game[str]):
            def start(self, play): return "town"
            def step(self, s, play):
                if play.choose("pull", (False, True)):
                    return "won" if play.chance("win", 1e-9) else "lost" if play.chance("ban", 1e-9) else s
                return "won" if play.chance("coin", 0.5) else "lost"
            def over(self, s): return s != "town"
        question = Gacha().probability(lambda s: s == "won").max().terms[0][1]
    """)
    pull, coin = answer(rules.question, Options(), lambda _: None).situations[0].moves
    best = 1 / (2 - Fraction(1, 10**9))
    assert (pull.option, pull.value.exact, coin.cost.exact) == (True, best, best - Fraction(1, 2))
