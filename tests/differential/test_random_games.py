"""Random games that draw inside branches, loops and helpers, against an oracle that shares no code with ruleproof."""

import re
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import product
from random import Random

import pytest
from support import UNCOMPILED, checked, module_from

from ruleproof import contract
from ruleproof.solvers.exhaustive.explore import successors_native
from ruleproof.solvers.exhaustive.solve import measure

GAMES, TURNS = 30, 2
RULES = """
def bonus(play, n):
    if n > 1:
        return play.roll("bonus", range(n % 2, 2))
    return 2 if play.chance("bonus", Fraction(1, 3)) else n

def move(state, play):
    turn, a, b = state
{body}
    return turn + 1, a % 4, b % 3
"""
INTS = (
    "a ; b ; turn ; 1 ; 2 ; (<int> + <int>) ; (<int> - <int>) ; (<int> if <bool> else <int>) ; min(<int>, <int>) ; "
    "bonus(play, <int>) ; play.roll('dice', dice(2, 2)) ; play.roll('twice', (a, 1, a)) ; "
    "play.roll('span', range(<int> % 3 + 1)) ; play.roll('loaded', weighted({0: 1, 2: a % 2, 3: 2})) ; "
    "play.roll('left', [k for k in (0, 1, 2) if k != b]) ; play.choose('mine', (<int>, 1)) ; "
    "play.choose('theirs', range(b % 2 + 1), by=1) ; sum(play.roll('each', (0, 1)) for _ in range(a % 3))"
)
BOOLS = (
    "a > b ; b == 1 ; <int> < <int> ; (<bool> and <bool>) ; (<bool> or <bool>) ; (not <bool>) ; "
    "play.chance('luck', Fraction(<int> % 3, 2)) ; play.choose('go', (False, True)) ; "
    "any(play.chance('hit', Fraction(1, 4)) for _ in range(b % 3))"
)
STATEMENTS = (
    "a = <int>",
    "b += <int>",
    "if <bool>:\n    a += <int>\nelse:\n    b = <int>",
    "if <bool>:\n    return turn + 1, <int> % 4, 0",
    "for _ in range(2):\n    if <bool>:\n        break\n    a += 1",
    "tries = 0\nwhile tries < 2 and <bool>:\n    tries += 1\nb += tries",
)


def source_of(seed):
    random = Random(seed)

    def filled(form, depth):
        def part(match):
            forms = (INTS if match[1] == "int" else BOOLS).split(" ; ")
            return filled(random.choice([form for form in forms if depth or "<" not in form]), depth - 1)

        return re.sub(r"<(int|bool)>", part, form)

    lines = "\n".join(filled(random.choice(STATEMENTS), 1) for _ in range(2)).splitlines()
    return RULES.format(body="\n".join(f"    {line}" for line in lines))


class Undrawn(Exception):
    """The step wants one more draw than the script has. Its arguments are the player, or None, and the weights."""


class Script:
    def __init__(self, values):
        self.values = iter(values)

    def _next(self, by, weights):
        for value in self.values:
            return value
        raise Undrawn(by, +Counter(weights))

    def chance(self, _name, odds):
        return self._next(None, {True: odds, False: 1 - odds})

    def roll(self, _name, outcomes):
        return self._next(None, outcomes)

    def choose(self, _name, options, by=0):
        return self._next(by, options)


class Oracle:
    def __init__(self, source):
        names = {"Fraction": Fraction, "weighted": dict}
        names["dice"] = lambda n, sides: [sum(faces) for faces in product(range(1, sides + 1), repeat=n)]
        exec(source, names)
        self.move, self.ends = names["move"], set()

    def best(self, score):
        """The mean score at the end, when player 0 wants it high and player 1 low."""

        @cache
        def worth(state, drawn=()):
            if state[0] == TURNS:
                self.ends.add(state)
                return score(state)
            try:
                after = self.move(state, Script(drawn))
            except Undrawn as draw:
                by, weights = draw.args
            else:
                return worth(after)
            parts = {value: worth(state, (*drawn, value)) for value in weights}
            if by is None:
                return Fraction(sum(parts[value] * weights[value] for value in weights), weights.total())
            return (max, min)[by](parts.values())

        return worth((0, 1, 2))


def game_of(source, compiles):
    hindrance = "pass" if compiles else UNCOMPILED
    return module_from(
        source
        + f"""
class Random(Game[tuple]):
    def start(self, play): return 0, 1, 2
    def step(self, state, play):
        {hindrance}
        return move(state, play)
    def over(self, state): return state[0] == {TURNS}
"""
    ).Random()


def score(state):
    return 7 * state[1] - state[2] ** 2


def compare(seed, engine, compiles=True):
    source = source_of(seed)
    oracle, game = Oracle(source), game_of(source, compiles)
    mean, ends = oracle.best(score), tuple(sorted(oracle.ends))
    missed = Random(seed).choice(ends)
    forced = oracle.best(lambda state: int(state != missed)) == 1
    claims = [
        (game.always(lambda s: s[0] < TURNS or s in ends), "proved"),
        (game.always(lambda s: s != missed), "refuted"),
        (game.can_force(lambda s: s[0] == TURNS and s != missed), "proved" if forced else "refuted"),
    ]
    if engine != "z3":
        claims.append((game.mean(score).max() == mean, "proved"))

    def promise(claim):
        return claim

    results = [checked(contract(claim=claim)(promise), engine=engine, runs=10) for claim, _ in claims]
    assert [result.verdict for result in results] == [verdict for _, verdict in claims], f"Game {seed}:{source}"
    assert any("CPython" in note for result in results for note in result.notes) != compiles, f"Game {seed}:{source}"
    return forced


@pytest.mark.parametrize("engine", ["z3", "exhaustive"])
def test_verdicts_and_means_agree_with_the_oracle(engine):
    assert {compare(seed, engine) for seed in range(GAMES)} == {True, False}


@pytest.mark.parametrize("way", ["in CPython", "from the graph", "in optimised code"])
def test_so_do_the_other_ways_to_list_states(monkeypatch, way):
    if way == "from the graph":
        monkeypatch.setattr(measure, "reduced_game", lambda *_: None)
    if way == "in optimised code":
        visitor_fields = successors_native.SuccessorCode.visitor_fields
        monkeypatch.setattr(
            successors_native.SuccessorCode,
            "visitor_fields",
            lambda code, *rest: code.optimise_when_hot(10**9, ()) or visitor_fields(code, *rest),
        )
    assert {compare(seed, "exhaustive", way != "in CPython") for seed in range(GAMES)} == {True, False}
