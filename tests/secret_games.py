"""Random games with secrets, and their values by brute force over pure strategies on the whole tree of runs."""

import random
import textwrap
from fractions import Fraction

import highspy
import pytest
from support import checked

from ruleproof import contract

NOTHING = object()
# What a decision shows: the step's luck is `r`, and the state has a secret `a`, a number `b` and the last move `c`.
VIEWS = ["None", "b", "a % 2", "(b, c)", "r", "(a, r)", "c", "s", "(s, r)"]


def game_source(rng, players, steps, views, compiles=True):
    def term():
        return " + ".join(f"{rng.randrange(3)} * {name}" for name in rng.sample(["a", "b", "r", "m", "m", "a * m"], 3))

    choose = "play.choose('move', {}, by={}, sees=v{})"
    options = rng.choice(["(0, 1)", "(0, 1)", "(1, 0) if a == 1 else (0, 1)", "(0, 1, 1)", "range(1 + (a + t) % 2)"])
    return (
        textwrap.dedent(f"""
        PAYOFFS = {tuple(rng.randrange(-2, 4) for _ in range(9))}
        class G(Game[tuple]):
            def start(self, play): return (0, play.roll("secret", {rng.choice(["range(2)", "(0, 1, 1, 2)"])}), 0, 0)
            def step(self, s, play):
                t, a, b, c = s {"" if compiles else "; sorted(iter(s))"}
                r = play.roll("luck", {rng.choice(["(0,)", "(0, 1, 1)"])} if t == {rng.randrange(steps)} else (0,))
                {"; ".join(f"v{k} = {view}" for k, view in enumerate(views))}
                {" ".join(f"if t == {k}: m = {choose.format(options, players[k], k)}@" for k in range(steps))}
                return (t + 1, ({term()}) % 3 if t == {rng.randrange(steps + 1)} else a, ({term()}) % 3, m)
            def over(self, s): return s[0] == {steps} or (s[0] > 1 and s[1] + s[2] == 4)
        def payoff(s): return PAYOFFS[3 * s[1] + s[2]]
        def won(s): return s[0] == {steps} and payoff(s) >= 0
    """)
        .replace("@ ", "\n        ")
        .replace("@", "")
    )


class Pending(Exception):
    pass


class Script:
    """A `play` that follows a list of positions, and notes each player's history."""

    def __init__(self, positions):
        self.positions, self.odds, self.history, self.choices = list(positions), Fraction(1), {0: (), 1: ()}, []

    def take(self, options):
        if not self.positions:
            raise Pending(len(options))
        return options[self.positions.pop(0)]

    def roll(self, name, options):
        self.odds /= len(options)
        return self.take(options)

    def choose(self, name, options, by, sees):
        options = sorted(set(options))
        value, known = self.take(options), (*self.history[by], sees, tuple(options))
        self.choices.append((by, known, value))
        self.history[by] = (*known, value)
        return value


def runs(game, prefix=()):
    play = Script(prefix)
    try:
        state, steps = game.start(play), 0
        while not game.over(state):
            state, steps = game.step(state, play), steps + 1
    except Pending as pending:
        return [run for k in range(pending.args[0]) for run in runs(game, (*prefix, k))]
    return [(play.odds, play.choices, state, steps)]


def pure_strategies(all_runs, player):
    """Each as the set of runs that it allows."""
    sets = sorted({known for run in all_runs for by, known, _ in run[1] if by == player}, key=repr)
    found = {frozenset(range(len(all_runs)))}
    for known in sets:
        taken = [next((v for by, k, v in run[1] if (by, k) == (player, known)), NOTHING) for run in all_runs]
        found = {frozenset(i for i in old if taken[i] in (NOTHING, option)) for old in found for option in known[-1]}
    return list(found)


def value_by_brute_force(game, score):
    all_runs = runs(game)
    worth = [odds * score(state, steps) for odds, _, state, steps in all_runs]
    rows, columns = (pure_strategies(all_runs, player) for player in (0, 1))
    matrix = [[sum(worth[i] for i in row & column) for column in columns] for row in rows]
    if len(rows) == 1 or len(columns) == 1:
        return max(map(min, matrix))
    lp = highspy.Highs()
    lp.silent()
    value, shares = lp.addVariable(-99, 99), [lp.addVariable(0, 1) for _ in rows]
    lp.addConstr(sum(shares) == 1)
    for column in {*zip(*matrix, strict=True)}:
        lp.addConstr(sum(float(entry) * share for entry, share in zip(column, shares, strict=True)) - value >= 0)
    lp.maximize(value)
    return pytest.approx(lp.val(value), abs=1e-7)


def figure(make):
    result = checked(contract(make), runs=4)
    assert result.verdict == "proved", result.message
    return result.figures[0].value


def random_game(seed, two_players):
    rng = random.Random(seed)
    players = [rng.randrange(2) if two_players else seed % 2 for _ in range(3)]
    return rng, players, [rng.choice(VIEWS) for _ in players]


AT_ONCE = """
    NEXT = {table}
    class G(Game[tuple]):
        def start(self, play): return (0, 0)
        def step(self, s, play):
            tip = play.roll("tip", {tips})
            a = play.choose("a", range(2), by=0, sees=(s, tip))
            b = play.choose("b", range({width}), by=1, sees=s)
            return (s[0] + 1, NEXT[s[1]][(a + tip) % 2][b])
        def over(self, s): return s[0] == 2
    def payoff(s): return (0, 1, 5)[s[1]]
"""
HANDS = """
class G(Game):
    def start(self, play): return None
    def over(self, s): return s is not None
    def step(self, s, play):
        return (play.choose("hand", (0, 1, 2), sees=None) - play.choose("hand", (0, 1, 2), by=1, sees=None)) % 3
def score(s, seat): return (s == 1 + seat) - (s == 2 - seat)
"""
