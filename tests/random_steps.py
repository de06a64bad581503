"""Seeded random games whose steps use loops, generators, closures and shared objects, and a brute-force oracle."""

import random
import textwrap
from fractions import Fraction

HELPERS = """
class State(NamedTuple):
    turn: int = 0
    a: int = 0
    score: int = 0
    log: tuple = ()

class Box:
    @rules
    def __init__(self, n):
        self.n = n

    @rules
    def bump(self, play):
        self.n += play.roll("bump", (0, 1))
        return self.n

@rules
def die(play, sides=2):
    return play.roll("die", range(sides))

@rules
def stream(play, n):
    for k in range(n):
        if play.chance("skip", Fraction(1, 3)):
            continue
        yield k + 1

@rules
def twice(play):
    yield from stream(play, 1)
    yield die(play)

@rules
def countdown(play, n):
    return n and die(play) + countdown(play, n - 1)
"""
DRAWS = (
    'play.roll("r", (0, 1, 1))',
    "die(play)",
    "die(play, sides=3)",
    'int(play.chance("c", Fraction(1, 4)))',
    'play.choose("pick", (0, 2))',
    "box.bump(play)",
    "countdown(play, 2)",
    "sum(stream(play, 2))",
    "max(twice(play))",
    "min((die(play) for _ in range(a % 3)), default=1)",
    "sum(sorted(die(play, 3) for _ in range(2))[1:])",
    "[die(play) + k for k in range(2)][0]",
    "sum(die(play) for k in range(2) for _ in range(k + 1))",
    "int(any(die(play) for _ in range(2)))",
    "len({die(play) for _ in range(2)})",
    "sum(k * v for k, v in enumerate(stream(play, 2)))",
    "{k: die(play) for k in 'x'}['x']",
    "(lambda n: n + die(play))(b)",
    "next(stream(play, 2), 0)",
    "add(die(play))",
    "(box, other)[die(play)].bump(play)",
)
PLAIN = ("a", "b", "1", "2", "len(xs)", "sum(xs)", "box.n", "other.n", "table['x']", "read()")
RARE = ("xs[0]", "ys[-1]", "max(ys)", "xs.count(1)", "sum(1 for x in xs if x)", "sorted(xs)[-1]", "score", "len(log)")
OPERATIONS = (
    "({} + {})",
    "({} - {})",
    "({} or {})",
    "({} and {})",
    "max({}, {})",
    "({} if a % 2 else {})",
    "int({} < {})",
)
SIMPLE = (
    *("a = {}", "b = {}", "a += {}", "b -= {}", "a, b = b, {}", "score += {}", "score += {}", "score = {} + score"),
    *("xs.append({})", "ys.append({})", "box.n = {}", "other.n += {}", "table['xy'[{} % 2]] += 1", "log += ({},)"),
    *("log = (*log, {})", "score -= 2 * {}", "add({})", "score *= 1 + {} % 2"),
)
STILL = ("ys = xs", "ys = list(xs)", "other = box", "box = Box(a)", "xs.sort()", "xs.reverse()")
COMPOUND = (
    "if {e} % 2:\n{0}\nelse:\n{1}",
    "for _ in range(2):\n{0}",
    "for b in stream(play, 2):\n{0}\n    if a % 2:\n        break\nelse:\n{1}",
    "for key, b in table.items():\n{0}",
    "for b in xs[:2]:\n    if b % 2:\n        continue\n{0}",
    "n{n} = 0\nwhile n{n} < 2 and die(play):\n    n{n} += 1\n{0}",
    "try:\n{0}\n    b = 2 // {e}\nexcept ZeroDivisionError:\n{1}\nelse:\n    a += 1",
    "try:\n{0}\nfinally:\n{1}",
    "match {e}:\n    case 0:\n        a += 1\n    case b:\n        score += die(play)",
    "if {e} == 1:\n    return State(s.turn + 1, a % 3, score, log)",
)
GAME = """
class Random(Game[State]):
    def start(self, play):
        return State()

    def step(self, s, play):
        try:
            a, b, score, log = s.a, 1, s.score, s.log
        except KeyError:
            pass
        xs, ys, box, other, table, kept = [1], [0], Box(0), Box(1), {{"x": 0, "y": 1}}, 0

        def add(n):
            nonlocal kept
            kept += n
            return kept

        def read():
            return kept

{body}
        return State(s.turn + 1, (a + {last}) % 3, score, log)

    def over(self, s):
        return s.turn == 2
"""


def random_game(seed):
    """The source of a module with the game `Random`."""
    rng = random.Random(seed)
    draws = 3

    def value(depth=0):
        nonlocal draws
        if depth < 2 and rng.random() < 0.3:
            return rng.choice(OPERATIONS).format(value(depth + 1), value(depth + 1))
        if draws and rng.random() < 0.5:
            draws -= 1
            return rng.choice(DRAWS)
        return rng.choice(RARE if rng.random() < 0.3 else PLAIN)

    def block(size, nested):
        return "\n".join(statement(nested) for _ in range(size))

    def statement(nested):
        if not nested and rng.random() < 0.3:
            arms = (textwrap.indent(block(1, True), "    ") for _ in range(2))
            return rng.choice(COMPOUND).format(*arms, e=value(), n=rng.randrange(99))
        return rng.choice(STILL) if rng.random() < 0.2 else rng.choice(SIMPLE).format(value())

    return HELPERS + GAME.format(body=textwrap.indent(block(4, False), " " * 8), last=value())


class _Draw(BaseException):
    pass


class _Scripted:
    """A `finally` may draw again after the script has run out, so the first such draw is kept."""

    def __init__(self, positions):
        self.positions, self.pending = list(positions), None

    def _next(self, options, odds):
        if self.positions:
            return options[self.positions.pop(0)]
        self.pending = self.pending or (len(options), odds)
        raise _Draw

    def roll(self, name, options):
        return self._next(options, [Fraction(1, len(options))] * len(options))

    def chance(self, name, p):
        return self._next((False, True), [1 - p, p])

    def choose(self, name, options):
        return self._next(options, None)


class TooLarge(Exception):
    pass


def brute_force(game, payoff, best, max_runs):
    """The value of `payoff(last state)`, by expectimax over every sequence of draws."""
    runs, values = 0, {}

    def after(state, positions):
        nonlocal runs
        if (runs := runs + 1) > max_runs:
            raise TooLarge
        play = _Scripted(positions)
        try:
            return value(game.step(state, play))
        except _Draw:
            size, odds = play.pending
        parts = [after(state, (*positions, k)) for k in range(size)]
        return best(parts) if odds is None else sum(share * part for share, part in zip(odds, parts, strict=True))

    def value(state):
        if state not in values:
            values[state] = payoff(state) if game.over(state) else after(state, ())
        return values[state]

    return value(game.start(None))
