"""The reductions for rules that run in CPython, against plain enumeration, brute force and known figures."""

from fractions import Fraction

import pytest
from random_steps import TooLarge, brute_force, random_game
from support import file_results, module_from, results_of

from ruleproof.solvers.base.compiled_game import CompiledGame
from ruleproof.solvers.base.context import CheckContext
from ruleproof.solvers.base.options import Options
from ruleproof.solvers.exhaustive.explore.bfs_python import PythonStateSpace
from ruleproof.solvers.exhaustive.resumable import schedule, search
from ruleproof.solvers.exhaustive.solve import snapshot_measure
from ruleproof.solvers.exhaustive.solve.measure import solve_measure
from ruleproof.solvers.exhaustive.solve.values import Valuation, ends_of, explore_whole, plan_for

SEEDS = range(15)


@pytest.fixture(autouse=True)
def _every_game_is_large(monkeypatch):
    monkeypatch.setattr(schedule, "SMALL_WORK", 0)
    monkeypatch.setattr(schedule, "_RUN_RATIO", -1)
    monkeypatch.setattr(snapshot_measure, "FIRST_NODES", 200)


def space_for(figure, **options):
    ((_, measure),) = figure.terms
    compiled_game = CompiledGame(measure.bound_game, CheckContext(Options(**options)))
    return PythonStateSpace(compiled_game, {}, plan_for(measure)), measure


def reduced(figure, insists=True, **options):
    return snapshot_measure.solve_from_snapshots(*space_for(figure, **options), insists, False)


def unreduced(figure):
    space, measure = space_for(figure)
    explore_whole(space)
    return Valuation(space.graph, space.large_weights, space.count, measure, ends_of(space, measure)).estimate(True)


def final_score(s):
    return 3 * s.score - s.a


def is_lucky(s):
    return s.turn == 2 and s.a == 1


@pytest.mark.parametrize("seed", SEEDS)
def test_random_games(seed):
    game = module_from(source := random_game(seed)).Random()
    figure, payoff = (game.mean(final_score), final_score) if seed % 3 else (game.probability(is_lucky), is_lucky)
    figure, best = (figure.max(), max) if seed % 2 else (figure.min(), min)
    try:
        expected = brute_force(game, payoff, best, 3000)
    except TooLarge:
        return
    assert reduced(figure).value.exact == expected == unreduced(figure).exact, source


ONCE = """
class Once(Game):
    def start(self, play):
        {}

    def over(self, s):
        return True
"""


def once(body, before=""):
    return module_from(before + ONCE.format(body.strip().replace("\n", "\n        "))).Once()


def itself(s):
    return s


EXPLODING = """
total = 0
while True:
    total += (face := play.roll("d6", dice(1, 6)))
    if face < 6:
        return total
"""


@pytest.mark.parametrize(
    ("body", "least", "odds"),
    [
        ('return sum(play.roll("d6", dice(1, 6)) for _ in range(20))', 80, Fraction(131031692119795, 1218719480020992)),
        ('return sorted([play.roll("d3", dice(1, 3)) for _ in range(14)])[1]', 2, Fraction(2**17, 3**14)),
        ('xs = [play.roll("d", (0, 1)) for _ in range(30)]\nreturn xs.count(1)', 30, Fraction(1, 2**30)),
        ('xs = [play.roll("d", (0, 1)) for _ in range(30)]\nxs.sort()\nreturn xs.pop()', 1, 1 - Fraction(1, 2**30)),
        ('face = 1\nwhile face == 1:\n    face = play.roll("d6", dice(1, 6))\nreturn face', 6, Fraction(1, 5)),
    ],
)
def test_more_draws_in_one_step_than_could_be_listed(body, least, odds):
    assert reduced(once(body).probability(lambda s: s >= least)).value.exact == odds


def test_a_total_with_no_bound_has_an_exact_mean_and_certain_odds():
    assert reduced(once(EXPLODING).mean(itself)).value.exact == Fraction(21, 5)
    odds = reduced(once(EXPLODING).probability(lambda s: s >= 15), insists=False).value
    assert odds.low <= Fraction(1, 54) <= odds.high < odds.low + 1e-12


def test_recursion_with_no_bound_gives_certain_odds():
    explode = '@rules\ndef explode(play):\n    return 1 + explode(play) if play.chance("again", 0.5) else 0\n'
    odds = reduced(once("return explode(play)", explode).probability(lambda s: s == 2)).value
    assert odds.low <= Fraction(1, 8) <= odds.high < odds.low + 1e-12


def test_a_loop_of_choices_is_not_free_of_steps():
    game = module_from("""
        class Dawdle(Game):
            def start(self, play):
                return 0

            def step(self, s, play):
                while play.choose("wait", (True, False)):
                    pass
                return s + 1

            def over(self, s):
                return s == 3
    """).Dawdle()
    assert reduced(game.length().min()).value.exact == 3
    assert reduced(game.length().max()).value.exact == float("inf")


@pytest.mark.parametrize(
    "reading",
    [
        "type(n) is int",
        "isinstance(n, int)",
        "isinstance(half, float)",
        "isinstance(log, tuple)",
        "pair is same",
        "log is not None",
        "f'{n}' == '1'",
        "n in {1}",
        "(n,) == (1,)",
        "bool(n)",
        "hasattr(n, '__len__')",
        "xs == sorted(xs)",
        "xs[0]",
        "tuple(xs)[0]",
        "[x for x in xs][0]",
        "next(iter(xs))",
        "xs.index(max(xs))",
        "str(xs) < '[1'",
        "max(xs, key=lambda x: 0)",
        "sorted(xs, key=lambda x: 0)[0]",
        "matches(log)",
        "matches(xs)",
        "is_text(log)",
        "grows(xs)",
        "sum(rest) if any(rest := (x for x in xs)) else 0",
    ],
)
def test_whatever_a_rule_reads_is_kept(reading, monkeypatch):
    monkeypatch.setattr(search, "_SAMPLED_RUNS", 0)  # Comparing runs would cover up a mistake.
    helpers = """
@rules
def matches(value):
    match value:
        case [1, *_]:
            return True
    return False

@rules
def is_text(log):
    try:
        return "a".startswith(log[:0]) or True
    except TypeError:
        return False

@rules
def grows(xs):
    for x in xs:
        if x == 1 and len(xs) < 4:
            xs.append(0)
    return len(xs)
"""
    body = f"""
n = play.roll("n", (0, 1))
half, log, pair, xs = n + 0.5, (n,), (n, "x"), [n]
same = pair if play.chance("same", 0.25) else (n, "x")
xs.append(play.roll("x", (0, 1, 1)))
play.roll("later", (0, 1))
return int({reading})
"""
    figure = once(body, helpers).mean(itself)
    found = reduced(figure)
    assert found.value == unreduced(figure)


WALK = """
from typing import NamedTuple
from ruleproof import Game, contract

class Walker(NamedTuple):
    place: int = 0
    score: int = 0
    log: tuple = ()

def arrives(play, odds):
    return play.chance("arrive", odds)

class Walk(Game):
    def start(self, play):
        return Walker()

    def step(self, s, play):
        with memoryview(b''): pass
        place = 2 if arrives(play, 0.1) else 1 - s.place
        return Walker(place, s.score - 10, (*s.log, place))

    def over(self, s):
        return s.place == 2

@contract
def mean_score():
    return Walk().mean(lambda s: s.score) == -100

@contract
def mean_length():
    return Walk().length() == 10
"""


def test_a_running_score_and_a_log(tmp_path):
    (file := tmp_path / "walk.py").write_text(WALK)
    for result in file_results(file).values():
        assert (result.verdict, result.evidence[0].counts) == ("proved", {"state": 3})


def test_reductions_can_be_turned_off():
    assert reduced(once(EXPLODING).mean(itself), reductions=False) is None


def test_a_rare_crash_is_shown_with_whole_states():
    (result,) = results_of("""
        class Rare(Game):
            def start(self, play):
                return (0, 0)

            def step(self, s, play):
                with memoryview(b''): pass
                heads = sum(play.chance("coin", 0.5) for _ in range(40))
                return (s[0] + 1, s[1] + 7 + 0 // (heads - 37) if s[0] else 7)

            def over(self, s):
                return s[0] == 2

        @contract
        def short():
            return Rare().length() == 2
    """).values()
    assert result.verdict == "refuted"
    assert [step.state for step in result.counterexample.steps[:2]] == [[0, 0], [1, 7]]


def test_invariants_and_termination():
    results = results_of(
        """
        class Pool(Game):
            def start(self, play):
                return (0, 0, 0)

            def step(self, s, play):
                with memoryview(b''): pass
                heads = sum(play.chance("coin", 0.5) for _ in range(10))
                while play.chance("again", 0.5):
                    assume(heads != 3)
                return (min(2, s[0] + (heads > 8)), heads > 9, s[2] + 1)

            def over(self, s):
                return s[0] == 2

        class Fair(Pool):
            def step(self, s, play):
                with memoryview(b''): pass
                return (s[0] + play.chance("on", 0.5), 0, s[2] + 1)

        class Idle(Fair):
            def step(self, s, play):
                while play.choose("wait", (False, True)):
                    pass
                return super().step(s, play)

        @contract
        def bounded():
            return Pool().always(lambda s: s[0] <= 2)

        @contract
        def never_perfect_at_the_end():
            return Pool().always(lambda s: not (s[0] == 2 and s[1]))

        @contract
        def ends():
            return Fair().ends()

        @contract
        def may_wait_for_ever():
            return Idle().ends()
        """,
        engine="exhaustive",
        max_states=1000,
    )
    assert [result.verdict for result in results.values()] == ["proved", "refuted", "proved", "unknown"]
    assert [step.state[2] for step in results["never_perfect_at_the_end"].counterexample.steps] == [0, 1, 2]


def test_advice_shows_whole_states():
    game = module_from("""
        class Bet(Game):
            def start(self, play):
                return (0, 5)

            def step(self, s, play):
                with memoryview(b''): pass
                return (1 + play.chance("win", play.choose("odds", (0.25, 0.5))), s[1] + 1)

            def over(self, s):
                return s[0] > 0
    """).Bet()
    space, measure = space_for(game.probability(lambda s: s[0] == 2).max())
    (situation,) = solve_measure(space.compiled_game, {}, measure, False, True).situations
    assert (situation.state, situation.moves[0].value.exact) == ([0, 5], Fraction(1, 2))
