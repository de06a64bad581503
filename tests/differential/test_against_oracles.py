"""The engines against brute force, on random small games that the oracle reads as tables."""

import random
from fractions import Fraction
from functools import cache

import pytest
from support import UNCOMPILED, checked, module_from

from ruleproof.solvers.base.options import Options
from ruleproof.solvers.check import answer

SIZE, ENDS = 9, 3
RULES = """
class Maze(Game[int]):
    def start(self, play): return 0
    def over(self, n): return n >= len(MOVES)
    def step(self, n, play):
        {hindrance}
        move = play.choose("move", range(2), by={by}, sees=n)
        odds, lucky, unlucky = MOVES[n][move]
        return lucky if play.chance("luck", odds) else unlucky

@policy("move", bar=numbers(0, 1))
def by_bar(n, bar): return int(math.floor(bar * (n + 2)) % 2 == 1)

def goal(n): return n == GOAL
@contract
def avoids(): return Maze().always(lambda n: n != GOAL)
@contract
def descends(): return Maze().each_step(lambda a, b: b - a < 7)
@contract
def quick(): return Maze().ends_within(4)
@contract
def forces(): return Maze().can_force(goal)
@contract
def figures():
    game = Maze()
    odds = game.probability(goal)
    return odds.max() + odds.min(by=1) + game.length().min() + game.mean(lambda n: n).max() >= 0
"""
# The second keeps the rules from compiling, so that they run in CPython.
HINDRANCES = ["pass", UNCOMPILED]


def maze(seed, hindrance="pass", cycles=False, by="OWNERS[n]"):
    rng = random.Random(seed)

    def move(n):
        targets = range(0 if cycles else n + 1, min(n + 8, SIZE + ENDS))
        return Fraction(rng.choice((0, 0, 1, 2, 3, 4, 4)), 4), rng.choice(targets), rng.choice(targets)

    moves = tuple((move(n), move(n)) for n in range(SIZE))
    owners = tuple(rng.choice((0, 0, 1)) for _ in range(SIZE))
    tables = f"MOVES = {moves!r}\nOWNERS = {owners}\nGOAL = {rng.randint(SIZE - 2, SIZE + 1)}\n"
    return module_from(tables + RULES.format(hindrance=hindrance, by=by))


def outcomes(move):
    odds, lucky, unlucky = move
    return [(p, to) for p, to in ((odds, lucky), (1 - odds, unlucky)) if p]


def value(rules, settled, pick, cost=0):
    @cache
    def worth(n):
        if settled(n) is not None:
            return settled(n)
        return cost + pick(n, [sum(p * worth(to) for p, to in outcomes(move)) for move in rules.MOVES[n]])

    return worth(0)


def reaching(rules):
    return lambda n: 1 if n == rules.GOAL else 0 if n >= SIZE else None


def oracle_verdicts(rules):
    def after(states):
        return {(n, to) for n in states if n < SIZE for move in rules.MOVES[n] for _, to in outcomes(move)}

    layers = [{0}]
    for _ in range(SIZE + 1):
        layers.append({to for _, to in after(layers[-1])})
    reached, sure = set().union(*layers), {rules.GOAL}
    for _ in range(SIZE):
        for n in range(SIZE):
            combine = any if rules.OWNERS[n] == 0 else all
            if combine(all(to in sure for _, to in outcomes(move)) for move in rules.MOVES[n]):
                sure.add(n)
    return {
        "avoids": rules.GOAL not in reached,
        "descends": all(to - n < 7 for n, to in after(reached)),
        "quick": all(n >= SIZE for n in layers[4]),
        "forces": 0 in sure,
    }


@pytest.mark.parametrize(
    ("engine", "hindrance"), [("z3", "pass"), *(("exhaustive", h) for h in HINDRANCES), ("auto", "pass")]
)
def test_claims(engine, hindrance):
    seen = set()
    for seed in range(24):
        rules = maze(seed, hindrance, cycles=seed % 3 == 0)
        for name, holds in oracle_verdicts(rules).items():
            verdict = checked(getattr(rules, name), engine=engine, runs=10).verdict
            allowed = {"proved", "tested" if engine == "z3" else "proved"} if holds else {"refuted"}
            assert verdict in allowed, (seed, name)
            seen.add((name, verdict))
    assert {(name, verdict) for name in oracle_verdicts(rules) for verdict in ("proved", "refuted")} <= seen


@pytest.mark.parametrize("hindrance", HINDRANCES)
def test_figures(hindrance):
    for seed in range(16):
        rules = maze(seed, hindrance)

        def up(n, values, rules=rules):
            return (max if rules.OWNERS[n] == 0 else min)(values)

        def down(n, values, rules=rules):
            return (min if rules.OWNERS[n] == 0 else max)(values)

        assert [figure.exact for figure in checked(rules.figures, runs=10).figures] == [
            value(rules, reaching(rules), up),
            value(rules, reaching(rules), up),
            value(rules, lambda n: 0 if n >= SIZE else None, down, cost=1),
            value(rules, lambda n: n if n >= SIZE else None, up),
        ]


def holds(span, x):
    return (span.low < x or (span.low_included and span.low == x)) and (
        x < span.high or (span.high_included and x == span.high)
    )


@pytest.mark.parametrize("hindrance", HINDRANCES)
def test_cells_cover_every_real_constant_once_with_the_right_odds(hindrance):
    edges = sorted({Fraction(k, n) for n in range(1, SIZE + 3) for k in range(n + 1)})
    points = (
        edges + [edge + Fraction(1, 10**9) for edge in edges[:-1]] + [edge - Fraction(1, 10**9) for edge in edges[1:]]
    )
    for seed in range(6):
        rules = maze(seed, hindrance)
        played = rules.Maze().playing(rules.by_bar)
        odds = answer(played.probability(rules.goal).max().terms[0][1], Options(runs=10), lambda _: None)
        alone = maze(seed, hindrance, by=0)  # An opponent would have a constant of their own.
        safety = answer(alone.Maze().playing(alone.by_bar).can_force(alone.goal), Options(runs=10), lambda _: None)
        expected = {
            bar: value(rules, reaching(rules), lambda n, values, bar=bar: values[int(bar * (n + 2)) % 2])
            for bar in points
        }
        for bar, survival in expected.items():
            assert [cell.value.exact for cell in odds.cells if holds(cell.ranges["bar"], bar)] == [survival]
            assert [cell.safe for cell in safety.cells if holds(cell.ranges["bar"], bar)] == [survival == 1]
        assert odds.figure.exact == max(expected.values())
        assert (safety.safe is not None) == (odds.figure.exact == 1)


@pytest.mark.parametrize(
    ("constants", "test", "safe"),
    [
        ("x=numbers(0, 1)", "x * 7919 == 1000", {"x": Fraction(1000, 7919)}),
        ("x=ints(0)", "x - 5 == 10**30", {"x": 10**30 + 5}),
        ("x=ints(0), y=ints(0)", "x + y == 10 and x - y == 4", {"x": 7, "y": 3}),
        ("x=one_of('a', 'b', 'c')", "x == 'c'", {"x": "c"}),
        ("x=numbers(0, 1, step=0.25)", "0.3 < x < 0.45", None),
    ],
)
def test_a_needle_of_a_safe_constant_is_found(constants, test, safe):
    rules = module_from(f"""
        class Door(Game[int]):
            def start(self, play): return 0
            def step(self, n, play): return play.choose("open", (1, 2))
            def over(self, n): return n > 0
        @policy("open", {constants})
        def key(sees, x, y=0): return 2 if {test} else 1
        claim = Door().playing(key).can_force(lambda n: n == 2)
    """)
    found = answer(rules.claim, Options(runs=10), lambda _: None)
    assert (found.status, found.safe) == (0, safe)


def test_a_cell_of_endlessly_many_intervals_is_kept_as_one():
    rules = module_from("""
        class Lanes(Game[int]):
            def start(self, play): return 0
            def step(self, n, play): return 1 + play.choose("lane", range(3))
            def over(self, n): return n > 0
        @policy("lane", k=ints(0))
        def cycle(sees, k): return k % 3
        figure = Lanes().playing(cycle).mean(lambda n: n).max()
    """)
    cells = answer(rules.figure.terms[0][1], Options(runs=10), lambda _: None).cells
    assert sorted((cell.value.exact, cell.whole) for cell in cells) == [(1, False), (2, False), (3, False)]
