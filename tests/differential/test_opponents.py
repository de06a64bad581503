"""Who picks an open constant in `can_force`, against an oracle that tries every value."""

import io
from functools import cache
from itertools import product
from random import Random

import pytest
from support import UNCOMPILED, checked, module_from

from ruleproof import contract
from ruleproof.reports.terminal.console import Terminal
from ruleproof.solvers.answer import answer
from ruleproof.solvers.base.options import Options

SIZE, BARS, GAMES = 6, range(4), 16
WIN, LOSS = SIZE, SIZE + 1
MAZE = """
class Maze(Game[int]):
    def start(self, play): return 0
    def over(self, n): return n >= len(ROOMS)
    def step(self, n, play):
        {hindrance}
        owner, is_free, sign, left, right = ROOMS[n]
        if is_free:
            return left if play.choose("free", (False, True), by=owner) else right
        return left if play.choose("turn", (False, True), by=owner, sees=sign) else right

@policy("turn", bar=ints(0, 3))
def wary(sign, bar): return (sign + bar) % 4 < 2
def won(n): return n == len(ROOMS)
"""
WAYS = {"compiled": "pass", "in CPython": UNCOMPILED}


def decided(claim, **options):
    def promise(claim):
        return claim

    return checked(contract(claim=claim)(promise), runs=5, **options)


def rooms_of(seed, players):
    random = Random(seed)

    def room(n):
        exits = random.sample([*range(n + 1, min(n + 3, SIZE)), WIN, *[LOSS] * (n > 1)], 2)
        return random.randrange(players), random.random() < 0.2, random.randrange(4), *exits

    return tuple(map(room, range(SIZE)))


def safe_bars(rooms, by, players):
    @cache
    def wins(n, bars):
        if n >= SIZE:
            return n == WIN
        owner, is_free, sign, left, right = rooms[n]
        if is_free:
            return (any if owner == by else all)(wins(to, bars) for to in (left, right))
        return wins(left if (sign + bars[owner]) % 4 < 2 else right, bars)

    every = list(product(BARS, repeat=players))
    return [own for own in BARS if all(wins(0, bars) for bars in every if bars[by] == own)]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("handed", ["to all", "to each", "to all, then to one"])
def test_one_value_of_the_players_own_must_beat_every_value_of_the_others(way, handed):
    seen = set()
    for seed in range(GAMES):
        players, by = 2 + (seed % 4 == 3), seed % 2
        rooms = rooms_of(seed, players)
        rules = module_from(f"ROOMS = {rooms}\n{MAZE.format(hindrance=WAYS[way])}")
        game = rules.Maze() if handed == "to each" else rules.Maze().playing(rules.wary)
        for player in {"to all": [], "to each": range(players), "to all, then to one": [1]}[handed]:
            game = game.playing(rules.wary, by=player)
        expected, claim = safe_bars(rooms, by, players), game.can_force(rules.won, by=by)
        found = answer(claim, Options(runs=5), lambda _: None)
        assert (found.status, found.safe is not None) == (0, bool(expected)), (seed, found.message)
        assert set((found.safe or {}).values()) <= set(expected), seed
        assert decided(~claim).verdict == ("refuted" if expected else "proved"), seed
        seen.add(len(expected))
    assert seen > {0, len(BARS)}


DUEL = """
GUARD = 1
class Duel(Game[int]):
    def start(self, play): return 0
    def step(self, s, play): return 2 if play.choose("guard", (False, True), by={by}, sees=3) else 1
    def over(self, s): return s != 0
@policy("guard", at={domain})
def guard(threat, at): return threat >= at
def hit(s): return s == 1
"""


@pytest.mark.parametrize("written", ["1", "GUARD"])
@pytest.mark.parametrize("by", [1, None])
def test_the_refutation_is_a_run_at_the_opponents_constant(written, by):
    rules = module_from(DUEL.format(by=written, domain="numbers(0)"))
    game = rules.Duel().playing(rules.guard, by=by)
    example = decided(game.can_force(rules.hit)).counterexample
    assert (list(example.constants), example.steps[-1].state) == (["at"], 2)
    assert example.constants["at"] <= 3
    assert decided(game.can_force(rules.hit), engine="fuzz").verdict == "refuted"
    assert answer(game.can_force(rules.hit, by=1), Options(), lambda _: None).safe["at"] > 3


@pytest.mark.parametrize(
    ("domain", "line"),
    [
        ("ints(0, 9)", "Player 0 is not sure to reach hit against every at."),
        ("ints(4)", "Safe: player 0 is sure to reach hit against every at."),
    ],
)
def test_safe_says_whose_constant_it_is(domain, line):
    rules, stream = module_from(DUEL.format(by=1, domain=domain)), io.StringIO()
    found = answer(rules.Duel().playing(rules.guard).can_force(rules.hit), Options(), lambda _: None)
    Terminal(stream, plain=True).answer(found, "hit", verbose=False)
    assert stream.getvalue().splitlines()[0] == line


@pytest.mark.parametrize(("most", "safe"), [("4.5", True), ("5", False)])
def test_constants_on_both_sides_may_be_any_number(most, safe):
    rules = module_from(f"""
        class Auction(Game[int]):
            def start(self, play): return 0
            def over(self, price): return price in (-1, 9)
            def step(self, price, play):
                if not play.choose("stay", (False, True), sees=price):
                    return -1
                return price + 1 if play.choose("raise", (False, True), by=1, sees=price) else 9
        @policy("stay", limit=numbers(0, 5.5))
        def stay(price, limit): return price <= limit
        @policy("raise", limit=numbers(0, {most}))
        def push(price, limit): return price <= limit
    """)
    claim = rules.Auction().playing(rules.stay).playing(rules.push).can_force(lambda price: price == 9)
    assert decided(claim).verdict == ("proved" if safe else "refuted")
    assert not safe or answer(claim, Options(), lambda _: None).safe["limit#1"] >= 5
