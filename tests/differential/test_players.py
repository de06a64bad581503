"""`random_play`, `without` and `best_play` against value iteration, on random games with cycles and two players."""

import random
from fractions import Fraction

import pytest
from support import UNCOMPILED, module_from, results_of

from ruleproof import best_play, random_play
from ruleproof.solvers.answer import answer
from ruleproof.solvers.base.options import Options

SIZE, GOAL = 5, 6
RULES = """
class Maze(Game):
    def start(self, play): return [0]
    def over(self, s): return s[0] >= len(MOVES)
    def step(self, s, play):
        {hindrance}
        wind = play.roll("wind", (0, 1))
        odds, lucky, unlucky = MOVES[s[0]][wind + play.choose("move", range(2 + s[0] % 2), by=OWNERS[s[0]])]
        s[0] = lucky if play.chance("luck", odds) else unlucky
def goal(s): return s[0] == 6
def is_late(move): return move > 0
"""


def maze(seed, hindrance):
    rng = random.Random(seed)
    moves = [
        [(Fraction(rng.randint(1, 3), 3), *rng.choices(range(GOAL + 1), k=2)) for _ in range(4)] for _ in range(SIZE)
    ]
    tables = f"MOVES = {tuple(map(tuple, moves))!r}\nOWNERS = {tuple(rng.choices((0, 0, 1), k=SIZE))}\n"
    return module_from(tables + RULES.format(hindrance=hindrance))


def oracle(rules, pickers, removed=lambda player, move: False):
    def worth(n, wind):
        offered = range(2 + n % 2)
        moves = [rules.MOVES[n][wind + k] for k in [k for k in offered if not removed(rules.OWNERS[n], k)] or offered]
        return pickers[rules.OWNERS[n]]([float(p) * values[a] + float(1 - p) * values[b] for p, a, b in moves])

    values = [0.0] * GOAL + [1.0]
    for _ in range(1500):
        values[:SIZE] = [(worth(n, 0) + worth(n, 1)) / 2 for n in range(SIZE)]
    return pytest.approx(values[0], abs=1e-7)


def mean(values):
    return sum(values) / len(values)


def solved(figure):
    found = answer(figure, Options(runs=1), lambda _: None)
    assert found.figure, found.message
    return found.figure.exact


@pytest.mark.parametrize("hindrance", ["pass", UNCOMPILED])
def test_against_value_iteration(hindrance):
    for seed in range(6):
        rules = maze(seed, hindrance)
        game, goal = rules.Maze(), rules.goal
        best = game.probability(goal).max()
        assert solved(game.playing(random_play).probability(goal)) == oracle(rules, (mean, mean))
        assert solved(game.playing(random_play, by=1).probability(goal).max()) == oracle(rules, (max, mean))
        assert solved(game.without("move", 0).probability(goal).max()) == oracle(rules, (max, min), lambda _, k: k == 0)
        restricted = game.without("move", rules.is_late, by=0).without("move", 0, by=0).playing(random_play, by=1)
        assert solved(restricted.probability(goal).max()) == oracle(rules, (max, mean), lambda p, k: not p and k > 0)
        assert solved(game.playing(best_play(best)).probability(goal)) == solved(best) == oracle(rules, (max, min))
        assert solved(game.playing(best_play(best), by=0).probability(goal).max()) == solved(best)


GAMES = """
class Door(Game):
    def start(self, play): return 0
    def step(self, s, play): return {"wait": 0, "left": 1, "right": 2}[play.choose("go", ("wait", "left", "right"))]
    def over(self, s): return s > 0
class Guess(Game):
    def start(self, play): return play.roll("coin", (1, 2)), None
    def step(self, s, play): return s[0], play.choose("guess", (1, 2), sees=None) == s[0]
    def over(self, s): return s[1] is not None
class Both(Game):
    def start(self, play): return None
    def step(self, s, play): return play.choose("a", (0, 1), by=1) == play.choose("b", (0, 1))
    def over(self, s): return s is not None
class Pennies(Both):
    def step(self, s, play): return play.choose("a", (0, 1), by=1, sees=s) == play.choose("b", (0, 1), sees=s)
class Flag(Both):
    def step(self, s, play): return play.choose("use", (False, 0, 1)) is not False
@policy("a")
def zero(seen): return 0
REPLY = best_play(Pennies().playing(zero).probability(bool).max())
@contract
def c(): return %s
"""


@pytest.mark.parametrize(
    ("claim", "verdict", "text"),
    [
        ("Door().playing(best_play(Door().probability(bool).max())).mean(int) == 1", "proved", ""),
        ("Door().playing(best_play(Door().mean(int).max())).mean(int) == 2", "proved", ""),
        ("Door().playing(best_play(Door().probability(bool).min())).ends()", "refuted", ""),
        ("Door().playing(best_play(Door().probability(bool).max())).probability(bool, given=bool) == 1", "proved", ""),
        ("Pennies().playing(REPLY).probability(bool) == 1", "proved", ""),
        ("Pennies().playing(REPLY).playing(random_play, by=1).probability(bool) == 0.5", "proved", ""),
        ("Door().without('go', 'left').playing(best_play(Door().probability(bool).max())).ends()", "error", "no move"),
        ("Flag().without('use', False).without('use', 1).probability(bool).min() == 1", "proved", ""),
        ("Flag().without('use', 0).without('use', True).probability(bool).max() == 0", "proved", ""),
        ("Door().without('go', 'wait').ends()", "proved", ""),
        ("Door().without('go', 'wiat').ends()", "refuted", "Did you mean 'wait'"),
        ("Door().without('og', 'wait').ends()", "error", "has no such decision"),
        ("Guess().playing(best_play(Guess().probability(lambda s: s[1]).max())).mean(sum) == 2", "proved", ""),
        ("Both().playing(random_play, by=1).probability(bool).max() == 1", "error", "sees"),
    ],
)
def test_ties_slips_and_secrets(claim, verdict, text):
    result = results_of(GAMES % claim, runs=2)["c"]
    assert result.verdict == verdict and text in f"{result.message} {result.notes}"
