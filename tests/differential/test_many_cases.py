"""Claims over many cases, decided in batches, against the checker of one claim as the oracle."""

import re
from random import Random

import pytest
from support import module_from, results_of

from ruleproof.solvers.base.context import CheckContext, Crash, Status
from ruleproof.solvers.base.options import Options
from ruleproof.solvers.cases import check, family_solver
from ruleproof.solvers.cases.batches import truths_of
from ruleproof.solvers.cases.work import Work
from ruleproof.solvers.dispatch import decide

WALK = """
    class Walk(Game):
        size: int
        odds: float
        stride: int

        def start(self, play):
            return play.roll("first", range(1, self.size))

        def step(self, s, play):
            {uncompiled}
            move = play.choose("move", (1, self.stride), by={by}, sees=s)
            after = s + move if play.chance("luck", self.odds) else {miss}
            return max(0, min(self.size, after))

        def over(self, s):
            return {over}

    @policy("move", below=ints(0, 9))
    def timid(s, below):
        return 1 if s < below else STRIDE

    STRIDE = {stride}

    @rules
    def claims(size, quarters, t):
        game = Walk(size, quarters / 4, STRIDE)
        top, played = lambda s: s == size, game.playing(timid, below=t)
        return [
            game.probability(top).max() >= t / 4,
            game.probability(top).min(by=1) == played.probability(lambda s, n=size: s == n),
            game.mean(lambda s: s * t).max() - 1 > played.mean(lambda s: s),
            game.length().min() < t + 1,
            played.length() == math.inf,
            game.can_force(lambda s: s >= t),
            game.ends() & game.never_stuck(),
            game.ends_within(t),
            ~played.ends_within(t),
            game.always(lambda s: s != t - 1),
            game.each_step(lambda a, b: b - a < t),
            ~(game.sometimes(lambda s: s == t) & ~game.always(lambda s: s) & (t > 1)),
        ]
"""


def alone(claim):
    try:
        status = decide(claim, CheckContext(Options(engine="exhaustive"))).status
    except Crash:
        return None
    return {Status.TRUE: True, Status.VACUOUS: True, Status.FALSE: False}.get(status)


@pytest.mark.parametrize("seed", range(3))
def test_batches_agree_with_each_case_alone(seed, monkeypatch):
    monkeypatch.setattr(family_solver, "_STATES_BEFORE_REDUCING", 1 if seed == 2 else 300)
    random = Random(seed)
    module = module_from(
        WALK.format(
            uncompiled="import math" if seed % 2 else "",
            by=random.choice(("0", "s % 2")),
            miss=random.choice(("s - 1", "s - move", "s")),
            over=random.choice(("s == self.size", "s in (0, self.size)")),
            stride=random.choice((0, 2, 3)),
        )
    )
    cases = [(random.randint(2, 5), random.choice((1, 2, 3, 4, 4)), random.randint(0, 4)) for _ in range(4)]
    for claims in zip(*(module.claims(*case) for case in cases), strict=True):
        context = CheckContext(Options())
        work = Work(context.options)
        for claim, truth in zip(claims, truths_of(claims, context, work), strict=True):
            expected = alone(claim)
            assert truth == expected or (truth is None and not expected)
        assert bool(work.cpython if seed % 2 else work.native)


LOOT = """
    from functools import cached_property

    class Loot(Game):
        sword: object
        shield: int = 2

        def tickets(self):
            return self.sword

        def start(self, play):
            return ""

        def step(self, s, play):
            return "sword" if play.roll("ticket", range(self.tickets() + self.shield)) < self.tickets() else "shield"

        def over(self, s):
            return s != ""

    class Prepared(Loot):
        def __post_init__(self):
            object.__setattr__(self, "extra", self.sword == 27)

        def tickets(self):
            return super().tickets() + self.extra

    class Cached(Loot):
        @cached_property
        def doubled(self):
            return sum(x for x in (self.sword, self.sword, 2 * (self.sword == 27)))

        def tickets(self):
            return self.doubled // 2

    class Typed(Loot):
        def tickets(self):
            return self.sword + (type(self.shield) is bool)

    class Lucky(Loot):
        def tickets(self):
            return self.sword + 1

    class Raising(Loot):
        @property
        def ratio(self):
            return 1 / (self.sword - 27)

        def tickets(self):
            return self.sword + 0 * int(self.ratio)

    class Table(Loot):
        def step(self, s, play):
            return play.roll("drop", weighted(self.sword) if type(self.shield) is int else self.sword)

    @contract(n=ints(1, 40))
    def odds(n):
        return {game}.probability(lambda s: s == "sword") == n / (n + {shields})
"""


@pytest.fixture
def few_cases(monkeypatch):
    monkeypatch.setattr(check, "FEW_CASES", 3)


@pytest.mark.parametrize(
    ("game", "shields"),
    [
        ("Prepared(n)", 2),
        ("Cached(n)", 2),
        ("Typed(n, True if n == 27 else 1)", 1),
        ("(Lucky if n == 27 else Loot)(n)", 2),
        ("Raising(n)", 2),
        ("Table({'sword': n + (n == 27), 'shield': 2})", 2),
        ("Table(weighted({'sword': n + (n == 27), 'shield': 2}), None)", 2),
        ("Loot(Fraction(n) if n == 27 else n)", 2),
    ],
)
def test_the_one_case_that_differs_is_found(few_cases, game, shields):
    result = results_of(LOOT.format(game=game, shields=shields))["odds"]
    assert result.verdict == ("error" if "Fraction" in game else "refuted")  # range() takes no fraction
    assert result.counterexample.inputs == {"n": 27}


def test_means_of_running_totals_are_batched():
    module, context = (
        module_from(SHOP.replace("return False, 0", "return self.points == 3, 7")),
        CheckContext(Options()),
    )
    means = {1: 9, 2: 11, 3: 7, 4: 15}
    claims = [module.Scoring(n).mean(lambda s: s[1]) == mean + off for n, mean in means.items() for off in (0, 1)]
    assert list(truths_of(claims, context, Work(context.options))) == [True, False] * 4


def test_every_case_is_decided(few_cases):
    result = results_of(LOOT.format(game="Loot(n)", shields=2))["odds"]
    assert (result.verdict, result.notes, result.evidence[-1].details) == ("proved", [], (40,))


def test_past_the_limit_of_work_the_hint_gives_a_limit_that_is_enough():
    source = LOOT.format(game="Loot(n, 150)", shields=150).replace("ints(1, 40)", "ints(1, 510)")
    result = results_of(source, max_states=510, runs=5)["odds"]
    assert result.verdict == "tested"
    needed = re.search(r"raise --max-states to ([\d,]+)\.", result.message)[1]
    assert results_of(source, max_states=int(needed.replace(",", "")))["odds"].verdict == "proved"


SHOP = """
    SHARED = {"wage": 3}

    class Shop(Game):
        price: int

        def start(self, play):
            return 0

        def step(self, s, play):
            return s - self.price if s >= self.price and play.choose("buy", (False, True)) else s + SHARED["wage"]

    class Scoring(Game):
        points: int

        def start(self, play):
            return False, 0

        def step(self, s, play):
            return play.chance("done", 0.5), s[1] + self.points

        def over(self, s):
            return s[0]

    class Reroll(Game):
        least: int

        def start(self, play):
            face = 0
            while face < self.least:
                face = play.roll("d20", range(1, 21))
            return face

        def step(self, s, play):
            return s

    class Guess(Game):
        sides: int

        def start(self, play):
            return None

        def step(self, s, play):
            return play.roll("secret", range(self.sides)) == play.choose("guess", range(self.sides), sees=None)

        def over(self, s):
            return s is not None

    class Fragile(Game):
        n: int

        def start(self, play):
            return 0

        def step(self, s, play):
            return s + 1 + 0 // (s + self.n - 15 if s == 2 else 1)

        def over(self, s):
            return s == 3
"""


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("return Shop(n).always(lambda s: s >= 0)", "proved"),
        ("return Shop(n).always(lambda s: n != 13 or s < 30)", "refuted"),
        ("return Fragile(20 + n).always(lambda s: assume(s < 0))", "vacuous"),
        ("return Fragile(20 + n).always(lambda s: assume(n == 13) or s >= 0)", "proved"),
        ("return Scoring(n).ends() & Scoring(n).sometimes(lambda s: s[0])", "proved"),
        ("return Shop(n).sometimes(lambda s: s > 20) & Shop(n).can_force(lambda s: s > 20)", "proved"),
        ("return Shop(n).sometimes(lambda s: s > 20 if n != 13 else s < 0)", "refuted"),
        ("return Scoring(n).mean(lambda s: s[1] + 5) == 2 * n + 5 + (n == 13)", "refuted"),
        ("return Reroll(n).always(lambda s: s >= n + (n == 13))", "refuted"),
        ("return n != 13 and Shop(n).never_stuck()", "refuted"),
        ("return Guess(1 + (n == 13)).probability(lambda s: s).max() == 1", "refuted"),
        ("return Guess(1 + (n == 13)).can_force(lambda s: s)", "refuted"),
        ("return Fragile(n).probability(lambda s: s == 1) == 1", "refuted"),
        ("SHARED['wage'] = -1 if n == 13 else 3; return Shop(n).always(lambda s: s >= 0)", "refuted"),
    ],
)
def test_what_a_batch_must_not_miss(few_cases, body, verdict):
    source = f"{SHOP}\n    @contract(n=ints(1, 14))\n    def claim(n):\n        {body}"
    result = results_of(source, runs=5, max_states=5000)["claim"]
    assert result.verdict == verdict
    assert verdict != "refuted" or result.counterexample.inputs == {"n": 13}


def test_cases_that_no_batch_takes_are_given_up_early(few_cases, monkeypatch):
    monkeypatch.setattr(check, "MAX_CASES", 8)
    source = "    @contract(n=ints(2, {}))\n    def claim(n):\n        return Guess(n).probability(bool).max() == 1 / n"
    assert "narrow the inputs" in results_of(SHOP + source.format(12), runs=5)["claim"].message
    assert results_of(SHOP + source.format(7), runs=5)["claim"].verdict == "proved"
